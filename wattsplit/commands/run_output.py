"""The options and the output that `simulate` and `hil` share."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wattsplit.commands.output import note, print_json, print_table
from wattsplit.inputs.errors import CheckError

Trace = Annotated[Path | None, Option(metavar="OUT.csv", help="Write one row a step.")]
Duration = Annotated[float | None, Option(metavar="S", help="Stop after this much simulated time.")]
NoJit = Annotated[bool, Option("--no-jit", help="Interpret the controller, so that a debugger can stop in it.")]

_ROWS = (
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


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """On stderr: a bar on a terminal, otherwise one line."""
    if not sys.stderr.isatty():
        note(label)
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(label), total=1.0)
        yield lambda fraction: bar.update(task, completed=fraction)


def warnings_of(summary: Mapping[str, Any]) -> list[str]:
    found = []
    if summary["fell_behind"]:
        found.append(f"The vehicle could not always hold the route's speed, and lost {summary['delay_s']:.0f} s.")
    if summary["starved_s"] > 0:
        found.append(f"The motor was short of electric power for {summary['starved_s']:.1f} s.")
    if summary["tank_empty"]:
        found.append("The hydrogen tank ran empty.")
    return found


def print_run(summary: Mapping[str, Any], as_json: bool, more: Sequence[tuple[str, str]] = ()) -> None:
    """Raises CheckError, after printing, if the vehicle was stranded."""
    if as_json:
        print_json(summary)
    else:
        route = f"{summary['route']}{' (generated)' if summary['route_generated'] else ''}"
        rows = [(label, form.format(**summary)) for label, form in _ROWS]
        print_table(f"{summary['vehicle']} on {route} with {summary['strategy']}, simulated", [*rows, *more])
        for warning in warnings_of(summary):
            print(warning)
    if summary["stranded"]:
        raise CheckError(f"The vehicle was stranded after {summary['distance_km']:.2f} km.")
