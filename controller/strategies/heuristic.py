"""EMS 3 of the truck paper: the stacks stay near their best point, leaning towards the load and a set charge."""

from typing import Annotated

from wattsplit.controller import Param, block, hysteresis, rate_limit, record
from wattsplit.controller.truck import Inputs, Request, Vehicle, fc_max_w, load_w


@record
class Calibration:
    """The gains of the paper's equations 11 and 12, for which it gives no values."""

    soc_ref: Annotated[float, Param("", 0.05, 0.95, "Charge to hold")] = 0.6
    load_gain: Annotated[
        float, Param("", 0, 1, "r1: share of the load that the stacks follow", "tuned", tune=(0, 1))
    ] = 0.04
    soc_gain_per_s: Annotated[
        float, Param("1/s", 0, 0.1, "r2: share of the missing energy made up each second", "tuned", tune=(2e-5, 5e-3))
    ] = 0.000499
    ramp_w_per_s: Annotated[
        float, Param("W/s", 50, 1e6, "r3: fastest change of the request", "tuned", tune=(50, 2e4))
    ] = 535.0
    on_fraction: Annotated[
        float, Param("", 0, 2, "Share of one stack's best power above which to run", "tuned", tune=(0.4, 1.5))
    ] = 0.8
    off_fraction: Annotated[float, Param("", -2, 2, "Share of it below which to stop", "tuned", tune=(-1, 0.4))] = 0.1


@record
class State:
    """The last request."""

    request_w: float
    running: bool
    started: bool


@block
def step(cal: Calibration, state: State, inputs: Inputs, request: Request, vehicle: Vehicle, dt_s: float) -> None:
    """Equations 11 and 12, and the rule of section 2.8.3 that low loads are left to the battery."""
    fc = vehicle.fuel_cell
    best_w = fc.best_fraction * fc_max_w(fc)
    missing_j = (cal.soc_ref - inputs.soc) * vehicle.battery.energy_j
    wanted_w = best_w + cal.load_gain * (load_w(inputs) - best_w) + cal.soc_gain_per_s * missing_j
    stack_best_w = fc.best_fraction * fc.stack_power_w
    state.running = hysteresis(state.running, wanted_w, cal.off_fraction * stack_best_w, cal.on_fraction * stack_best_w)
    target_w = min(max(wanted_w, fc.idle_fraction * fc.stack_power_w), fc_max_w(fc)) if state.running else 0.0
    previous_w = state.request_w if state.started else inputs.fc_power_w
    state.request_w = rate_limit(target_w, previous_w, cal.ramp_w_per_s, cal.ramp_w_per_s, dt_s)
    state.started = True
    request.fc_power_w = state.request_w
