"""Results as text, the same on the terminal and in a report."""

from collections.abc import Mapping, Sequence
from typing import Any

Rows = list[tuple[str, ...]]

_RUN = (
    ("Distance", "{distance_km:.2f} km"),
    ("Travel time", "{travel_time_s:.0f} s"),
    ("Hydrogen", "{fuel_kg:.3f} kg"),
    ("Hydrogen at equal charge", "{fuel_corrected_kg:.3f} kg"),
    ("Charge", "{soc_start:.1%} to {soc_end:.1%}"),
    ("Degradation index", "{degradation_index:.0f} kW²/s"),
    ("Stack starts", "{stack_starts}"),
    ("From the stacks", "{fc_kwh:.1f} kWh"),
    ("From the grid", "{grid_kwh:.1f} kWh"),
    ("Battery out, in", "{battery_out_kwh:.1f}, {battery_in_kwh:.1f} kWh"),
    ("Brake resistor", "{dissipated_kwh:.2f} kWh"),
    ("Speed error, RMS", "{speed_error_rms_mps:.2f} m/s"),
)
HEADLINE = ("Distance", "Hydrogen", "Hydrogen at equal charge", "Gap to the optimum", "Charge", "Degradation index")
_COLUMNS = {
    "fuel_kg": ("H₂ kg", ".3f"),
    "fuel_corrected_kg": ("Corrected", ".3f"),
    "fuel_corrected_normalised": ("Of worst", ".3f"),
    "gap_to_optimum": ("Gap", "z.2%"),
    "worst_gap_to_optimum": ("Worst gap", "z.2%"),
    "soc_end": ("End charge", ".1%"),
    "degradation_index": ("kW²/s", ".0f"),
    "stack_starts": ("Starts", "d"),
    "grid_kwh": ("Grid kWh", ".1f"),
    "travel_time_s": ("Time s", ".0f"),
}


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def route_label(summary: Mapping[str, Any]) -> str:
    return f"{summary['route']}{' (generated)' if summary['route_generated'] else ''}"


def run_title(summary: Mapping[str, Any]) -> str:
    return f"{summary['vehicle']} on {route_label(summary)} with {summary['strategy']}, simulated"


def run_rows(summary: Mapping[str, Any]) -> Rows:
    rows: Rows = [(label, form.format(**summary)) for label, form in _RUN]
    if "demand_from" in summary:
        rows.append(("Power demand from", summary["demand_from"]))
    elif "gap_to_optimum" in summary:
        optimum = "{optimum_fuel_corrected_kg:.3f} ± {optimum_error_kg:.3f} kg".format(**summary)
        rows[4:4] = [
            ("Optimum at equal charge", optimum),
            ("Gap to the optimum", _number(summary["gap_to_optimum"], "z.2%")),
        ]
    return rows


def warnings_of(summary: Mapping[str, Any]) -> list[str]:
    found = []
    if summary["fell_behind"]:
        found.append(f"The vehicle could not always hold the route's speed, and lost {summary['delay_s']:.0f} s.")
    if summary["starved_s"] > 0:
        found.append(f"The motor was short of electric power for {summary['starved_s']:.1f} s.")
    if summary["tank_empty"]:
        found.append("The hydrogen tank ran empty.")
    return found


def stranding(summary: Mapping[str, Any]) -> str:
    return f"The vehicle was stranded after {summary['distance_km']:.2f} km."


def _flags(result: Mapping[str, Any]) -> str:
    starved = (
        f"starved {result['starved_s']:.3g} s" if result["starved_s"] < 10 else f"starved {result['starved_s']:.0f} s"
    )
    flags = {"stranded": "stranded", "tank_empty": "tank empty", "starved": starved}
    return ", ".join(text for key, text in flags.items() if result[key])


def _table(results: Mapping[str, Mapping[str, Any]]) -> tuple[Rows, tuple[str, ...]]:
    columns = {key: each for key, each in _COLUMNS.items() if key in next(iter(results.values()))}
    rows = [
        (name, *(_number(result[key], form) for key, (_, form) in columns.items()), _flags(result))
        for name, result in results.items()
    ]
    return rows, ("Strategy", *(label for label, _ in columns.values()), "Flags")


def comparison_tables(result: Mapping[str, Any]) -> list[tuple[str, Rows, Sequence[str]]]:
    """Title, rows and header: for each route, then for all together."""
    routes: dict[str, dict[str, Any]] = {}
    for run in result["runs"]:
        routes.setdefault(f"{result['vehicle']} on {route_label(run)}, simulated", {})[run["strategy"]] = run
    if len(routes) > 1:
        routes[f"All {len(routes)} routes: sums, and means of the ratios"] = result["strategies"]
    return [(title, *_table(results)) for title, results in routes.items()]


def comparison_notes(result: Mapping[str, Any]) -> list[str]:
    notes = ["Corrected is hydrogen at equal charge. Gap is to the optimum for that run's own demand and end charge."]
    for name in dict.fromkeys(run["demand_from"] for run in result["runs"] if "demand_from" in run):
        notes.append(f"The optimum's row serves the demand of {name}, returns to the starting charge and ignores wear.")
    return notes
