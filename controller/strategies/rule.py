"""The car's rules: electric at low demand, and otherwise the engine, leaning towards the charge reference."""

from typing import Annotated

from wattsplit.controller import Debounce, Param, block, debounce, hysteresis, record
from wattsplit.controller.car import Inputs, Request, Vehicle, demand_w


@record
class Calibration:
    """The RL paper gives no rules; these are the usual ones of a charge-sustaining parallel hybrid."""

    soc_ref: Annotated[float, Param("", 0.05, 0.95, "Charge to hold")] = 0.6
    on_w: Annotated[float, Param("W", 0, 3e5, "Demand above which the engine starts", "tuned", tune=(2e3, 25e3))] = (
        16700.0
    )
    off_fraction: Annotated[float, Param("", -1, 1, "Share of on_w below which it stops", "tuned", tune=(0, 1))] = 0.44
    delay_s: Annotated[float, Param("s", 0, 60, "Time beyond a threshold before it acts", "tuned", tune=(0, 2))] = 0.03
    threshold_gain_w: Annotated[
        float, Param("W", 0, 1e6, "Fall of both thresholds per unit of missing charge", "tuned", tune=(0, 2e5))
    ] = 154000.0
    charge_w: Annotated[float, Param("W", -1e5, 1e5, "What the engine adds at soc_ref", "tuned", tune=(-2e3, 12e3))] = (
        4600.0
    )
    charge_gain_w: Annotated[float, Param("W", 0, 1e6, "And per unit of missing charge", "tuned", tune=(0, 2e5))] = (
        139000.0
    )


@record
class State:
    """Whether the demand is high, and whether it has been so for long enough."""

    high: bool
    running: Debounce


@block
def step(cal: Calibration, state: State, inputs: Inputs, request: Request, vehicle: Vehicle, dt_s: float) -> None:
    """The engine never runs only to charge; that is left to the limiter's window."""
    load_w = demand_w(vehicle, inputs)
    missing = cal.soc_ref - inputs.soc
    urge_w = load_w + cal.threshold_gain_w * missing
    state.high = load_w > 0.0 and hysteresis(state.high, urge_w, cal.off_fraction * cal.on_w, cal.on_w)
    request.keep_running = debounce(state.running, state.high, cal.delay_s, dt_s)
    if request.keep_running and load_w > 0.0:
        request.engine_power_w = load_w + cal.charge_w + cal.charge_gain_w * missing
