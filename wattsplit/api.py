"""The Python interface to the simulation."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wattsplit.inputs.route_model import Route
from wattsplit.plant.vehicles import DEFAULT
from wattsplit.sim import loop
from wattsplit.sim.case import DEFAULT_PERIOD_S, DEFAULT_ROUTE, make_case
from wattsplit.sim.ends import InterpretedEcu
from wattsplit.sim.trace import Recorder

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Result:
    """`summary` is what `wattsplit simulate --json` prints; `trace` has one row a step."""

    summary: dict[str, Any]
    trace: "pd.DataFrame | None" = None


def simulate(
    vehicle: str | Path = DEFAULT,
    route: str | Path | Route = DEFAULT_ROUTE,
    strategy: str | Path | None = None,
    trace: bool = False,
    *,
    settings: Mapping[str, Any] | None = None,
    calibration: str | Path | None = None,
    period_s: float = DEFAULT_PERIOD_S,
    duration_s: float | None = None,
    dbc: str | Path | None = None,
    signal_map: str | Path | None = None,
    jit: bool = True,
) -> Result:
    """Drive one route. `settings` are those of `--set`; bad input raises `wattsplit.InputError`."""
    case = make_case(
        vehicle,
        route,
        strategy,
        settings=settings,
        calibration=calibration,
        period_s=period_s,
        dbc=dbc,
        signal_map=signal_map,
    )
    recorder = Recorder()
    summary = loop.run(
        case, [recorder] if trace else [], ecu=None if jit else InterpretedEcu(case), duration_s=duration_s
    )
    if not trace:
        return Result(summary)
    import pandas as pd

    return Result(summary, pd.DataFrame(recorder.columns(), copy=False))
