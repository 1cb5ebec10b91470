"""The reports of `train fuel` and `fuel predict`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from wattsplit.learn.fuel.judging import Estimate, band_names, excess_map
from wattsplit.learn.fuel.quantities import SHOWN_RATE
from wattsplit.reports import figures
from wattsplit.reports.fuel_tables import Summary, prediction_tables, training_notes, training_tables
from wattsplit.reports.page import Figure, Page

MAX_PLOTTED_TRIPS = 6
_MIN_CELL_S = 10
_POINTS = 1500
_SIMULATED = "These trips are simulated. They say nothing about a real engine."


def _cumulative(models: Mapping[str, Estimate], unit: str) -> Figure:
    """One trip's fuel over its distance or, without a road speed, its time."""
    first = next(iter(models.values()))
    km = np.nancumsum(first.trip.column("speed")) / 1000
    x, label = (km, "Distance, km") if km[-1] > 0 else (np.arange(len(km)) / 60, "Time, min")
    rows = np.unique(np.linspace(0, len(x) - 1, _POINTS).astype(int))
    lines = [
        figures.line(name, x[rows], np.cumsum(each.expected)[rows], figures.colour(at))
        for at, (name, each) in enumerate(models.items())
    ]
    if np.isfinite(first.measured).any():
        lines.append(figures.line("measured", x[rows], np.nancumsum(first.measured)[rows], figures.INK, 2, "dot"))
    return figures.figure(lines, 320, xaxis=figures.axis(label), yaxis=figures.axis(f"Fuel, {unit}"), showlegend=True)


def _rates(each: Estimate, unit: str) -> Figure:
    """A long trip is shown as means over several seconds."""
    (rate, factor), starts = SHOWN_RATE[unit], np.arange(0, len(each.trip), -(-len(each.trip) // figures.MAX_POINTS))
    minutes = (each.trip.time_s[starts] - each.trip.time_s[0]) / 60

    def line(name: str, values: np.ndarray, paint: str) -> figures.Trace:
        return figures.line(name, minutes, np.add.reduceat(values, starts) / np.diff(starts, append=len(values)), paint)

    fuel = [
        line("measured", each.measured * factor, figures.GREY),
        line("predicted", each.expected * factor, figures.BLUE),
    ]
    outside = [line("outside the training range", np.where(each.outside.any(axis=1), 100.0, 0.0), figures.RED)]
    panels = [figures.Panel(rate, fuel, 170), figures.Panel("%", outside, 30, {"range": [0, 105]})]
    return figures.linked(panels, "Time, min")


def _grid(values: np.ndarray, columns: Sequence[str], rows: Sequence[str], limit: float, form: str) -> Figure:
    """Blue below zero and red above; NaN is blank."""
    heatmap = {
        "type": "heatmap",
        "z": [[each if np.isfinite(each) else None for each in row] for row in values.tolist()],
        "text": [[format(each, form) if np.isfinite(each) else "" for each in row] for row in values.tolist()],
        "colorscale": [[0, figures.BLUE], [0.5, "#f2f5f8"], [1, figures.RED]],
        **{"texttemplate": "%{text}", "hoverinfo": "text", "zmin": -limit, "zmax": limit},
        **{"xgap": 2, "ygap": 2, "showscale": False},
    }
    x, y = (figures.axis(showgrid=False, ticks="", **figures._named_ticks(names)) for names in (columns, rows))
    return figures.figure([heatmap], 320, xaxis=x, yaxis=y)


def _excess_maps(page: Page, estimates: Sequence[Estimate], of: str) -> None:
    for name, words in (("speed", "road speed"), ("engine_speed", "engine speed")):
        seconds, expected, measured = excess_map(estimates, name)
        if (shown := (seconds >= _MIN_CELL_S) & (expected > 0)).any():
            excess = measured / np.where(shown, expected, np.nan) - 1
            grid = _grid(excess, band_names(name), band_names("engine_load"), 0.4, "+.0%")
            page.figure(f"Excess of {of}, by load and {words}", grid, f"Blank under {_MIN_CELL_S} s.", half=True)


def write_training_report(path: Path, held_out: Mapping[str, Sequence[Estimate]], summary: Summary) -> None:
    chosen, unit = summary["chosen"], summary["fuel_unit"]
    own, score, (rate, factor) = held_out[chosen], summary["models"][chosen], SHOWN_RATE[unit]
    page = Page("Fuel-rate training")
    page.text(*[_SIMULATED] * summary["simulated"], *summary["warnings"], warning=True)
    page.headline([
        ("Model", chosen),
        (f"R², {summary['judged_on']}", f"{score['r2']:.3f}"),
        ("Mean trip error", f"{score['trip_error']:.1%}"),
        ("Flagged from", f"{summary['alarm']['threshold']:+.1%}"),
    ])  # fmt: skip
    page.text(*training_notes(summary))
    *others, models = training_tables(summary)
    page.table(*models)
    pairs = [np.concatenate([getattr(each, name) for each in own]) * factor for name in ("measured", "expected")]
    scatter = figures.scatter({chosen: (pairs[0], pairs[1])}, f"Measured, {rate}", f"Predicted, {rate}")
    ends = [0, pairs[0].max()]
    scatter["data"].append(figures.line("equal", ends, ends, figures.INK, 1, "dot"))
    page.figure("Each held-out second", scatter, half=True)
    names, correlations = list(summary["correlations"]), np.array(list(summary["correlations"].values()))
    page.figure("Correlations", _grid(correlations, names, names, 1, ".2f"), half=True)
    errors = [abs(each.expected.sum() / each.measured.sum() - 1) for each in own]
    ranked = np.argsort(errors)[::-1]
    for at in ranked[np.unique(np.linspace(0, len(own) - 1, MAX_PLOTTED_TRIPS).round().astype(int))]:
        title = f"Cumulative fuel of {own[at].trip.name}{', the worst' * int(at == ranked[0])}"
        page.figure(title, _cumulative({name: each[at] for name, each in held_out.items()}, unit), half=True)
    page.figure(f"Fuel rate of {own[ranked[0]].trip.name}", _rates(own[ranked[0]], unit))
    _excess_maps(page, own, "the held-out trips")
    for each in others:
        page.table(*each)
    page.write(path)


def write_prediction_report(path: Path, estimates: Sequence[Estimate], summary: Summary) -> None:
    unit, trips = summary["fuel_unit"], summary["trips"]
    page = Page("Fuel by trip")
    page.text(*[_SIMULATED] * any(each["simulated"] for each in trips), *summary["warnings"], warning=True)
    page.headline([
        ("Trips", f"{len(trips):,}"),
        ("Flagged", f"{len(summary['flagged']):,}"),
        ("Predicted", f"{summary['predicted']:,.2f} {unit}"),
    ])  # fmt: skip
    for table in prediction_tables(summary):
        page.table(*table)
    if flagged := [each for each, trip in zip(estimates, trips, strict=True) if trip["verdict"] == "high"]:
        _excess_maps(page, flagged, "the flagged trips")
    ranked = sorted((each for each in estimates if len(each.trip)), key=lambda each: -(each.excess or 0))
    if len(ranked) > MAX_PLOTTED_TRIPS:
        page.text(f"The {MAX_PLOTTED_TRIPS} trips with the largest excess:")
    for each in ranked[:MAX_PLOTTED_TRIPS]:
        page.figure(f"Cumulative fuel of {each.trip.name}", _cumulative({"predicted": each}, unit), half=True)
        page.figure(f"Fuel rate of {each.trip.name}", _rates(each, unit), half=True)
    page.write(path)
