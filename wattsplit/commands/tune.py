"""`wattsplit tune`."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wattsplit.commands.case_options import CaseOptions, with_case_options
from wattsplit.commands.many_routes import Routes, api_arguments, refuse_overwriting
from wattsplit.commands.output import Json, print_json, print_table
from wattsplit.commands.run_output import progress_bar

Params = Annotated[
    list[str] | None, Option(metavar="KEY[=LOW:HIGH]", help="Tune only these. By default, all that declare tune.")
]

_ROWS = (
    ("Score, kg", "{score_kg:.3f}"),
    ("Hydrogen at equal charge, kg", "{fuel_corrected_kg:.3f}"),
    ("Degradation index, kW²/s", "{degradation_index:.0f}"),
    ("Stack starts", "{stack_starts}"),
    ("From the grid, kWh", "{grid_kwh:.1f}"),
    ("Travel time, s", "{travel_time_s:.0f}"),
    ("Largest change of charge", "{worst_soc_drift:.1%}"),
    ("Starved, s", "{starved_s:.1f}"),
)


def _print(summary: Mapping[str, Any], out: Path | None) -> None:
    def text(value: Any) -> str:
        return f"{value:g}" if isinstance(value, float) else str(value)

    rows = [
        (key, text(summary["start"][key]), text(summary["values"][key]), f"{low:g} to {high:g}")
        for key, (low, high) in summary["ranges"].items()
    ]
    rows += [(label, form.format(**summary["before"]), form.format(**summary["after"]), "") for label, form in _ROWS]
    title = f"{summary['strategy']} on {summary['vehicle']}, simulated and summed over {', '.join(summary['routes'])}"
    print_table(title, rows, ("", "Before", "After", "Searched"))
    print(f"Wrote {out}. Use it with --calibration." if out else "To keep these values, add --out FILE.toml.")


@with_case_options(without=("route",))
def command(
    options: CaseOptions,
    routes: Routes = None,
    param: Params = None,
    out: Annotated[Path | None, Option(metavar="OUT.toml", help="Write the calibration.")] = None,
    trials: Annotated[int | None, Option(help="Calibrations to try; by default 300.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0,
    degradation_weight: Annotated[float | None, Option(metavar="KG", help="Per kW²/s; by default 1e-5.")] = None,
    start_weight: Annotated[float | None, Option(metavar="KG", help="Per stack start; by default 0.01.")] = None,
    grid_weight: Annotated[float | None, Option(metavar="KG", help="Per kWh from the grid; by default 0.")] = None,
    drift_weight: Annotated[
        float | None, Option(metavar="KG", help="Per kWh of final charge beyond ±5% of the first; by default 0.03.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Calibrate a strategy over routes, for corrected fuel with weights on wear."""
    refuse_overwriting(options, out, routes or ())
    from wattsplit import api
    from wattsplit.inputs.files import atomic_path
    from wattsplit.sim.tune_space import parse_ranges

    given: dict[str, Any] = {"trials": trials, "degradation_weight": degradation_weight}
    given |= {"start_weight": start_weight, "grid_weight": grid_weight, "drift_weight": drift_weight}
    arguments = api_arguments(options, routes) | {key: each for key, each in given.items() if each is not None}
    with ExitStack() as stack:
        # Opened first: a folder that cannot be written should not cost a whole search.
        scratch = stack.enter_context(atomic_path(out)) if out else None
        progress = stack.enter_context(progress_bar("Tuning"))
        tuning = api.tune(
            strategy=options.strategy, params=parse_ranges(param or ()), seed=seed, progress=progress, **arguments
        )
        if scratch:
            scratch.write_bytes(tuning.toml.encode())
    if as_json:
        print_json(tuning.summary)
    else:
        _print(tuning.summary, out)
