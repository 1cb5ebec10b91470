"""What `compare` and `tune` share: the case's options over several routes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from wattsplit.commands.case_options import CaseOptions

Routes = Annotated[
    list[str] | None, Option("--route", metavar="NAME|FILE", help="Repeat it. By default, the vehicle's own.")
]


def refuse_overwriting(options: CaseOptions, output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    options.refuse_overwriting(output)
    for source in filter(None, inputs):
        replace(options, route=str(source)).refuse_overwriting(output)


def api_arguments(options: CaseOptions, routes: Sequence[str]) -> dict[str, Any]:
    from wattsplit.inputs.settings import parse_assignments

    return {
        "vehicle": options.vehicle,
        "routes": [options.load_route(each) for each in dict.fromkeys(routes)],
        "settings": parse_assignments(options.assignments or ()),
        "calibration": options.calibration,
        "period_s": options.period,
        "dbc": options.dbc,
        "signal_map": options.signal_map,
    }
