"""`wattsplit zones`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wattsplit.commands.case_options import CaseOptions, with_case_options
from wattsplit.commands.output import Json, print_json, print_table


@with_case_options(without=("strategy", "period", "catenary", "dbc", "signal_map", "calibration"))
def command(
    options: CaseOptions,
    model: Annotated[Path | None, Option(metavar="DIR", help="A folder that `train zones` wrote.")] = None,
    as_json: Json = False,
) -> None:
    """Split a route into zones, with the power and energy expected in each."""
    case = options.case()
    from wattsplit.controller.strategies.predictive import SHIPPED_ZONES
    from wattsplit.sim.zonify import zonify

    stretches = zonify(case, model or SHIPPED_ZONES)
    if as_json:
        print_json({"route": case.route.name, "segments": stretches})
        return
    rows = [
        (
            "{start_km:.1f} to {end_km:.1f}".format(**each),
            str(each["zone"]),
            f"{each['power_w'] / 1000:.0f}",
            f"{each['kwh_per_km']:.2f}",
        )
        for each in stretches
    ]
    print_table(f"Expected traction on {case.route.name}", rows, ("km", "Zone", "kW", "kWh/km"))
