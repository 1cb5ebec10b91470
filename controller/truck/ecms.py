"""Equivalent consumption minimisation for the truck: the stack power with the least hydrogen plus priced charge."""

from typing import Annotated

from wattsplit.controller import Filter, Param, block, clamp, low_pass, record
from wattsplit.controller.switching import Switch, switch
from wattsplit.controller.truck.records import CURVE_POINTS, Inputs, Request, Vehicle, fc_max_w, load_w


@record
class Wear:
    """What a start or a stop must gain, in hydrogen energy, and how gently the stacks follow."""

    start_j: Annotated[float, Param("J", 0, 1e9, "Saving forgone before a start", "tuned", tune=(1e3, 3e6))] = 1420000.0
    stop_j: Annotated[float, Param("J", 0, 1e9, "Saving forgone before a stop", "tuned", tune=(1e3, 3e6))] = 28700.0
    smoothing_s: Annotated[float, Param("s", 0, 600, "Time constant of the request", "tuned", tune=(2, 200))] = 27.5


@record
class Ecms:
    """What the minimisation remembers."""

    stacks: Switch
    request_w: Filter


@block
def charge_cost_w(vehicle: Vehicle, price: float, battery_w: float) -> float:
    return price * battery_w * (1.0 + vehicle.battery.loss_per_w * battery_w)


@block
def minimise(
    cal: Wear, state: Ecms, inputs: Inputs, request: Request, vehicle: Vehicle, factor: float, dt_s: float
) -> None:
    """At a factor of 1, a joule of charge is worth the hydrogen for a joule at a stack's best point."""
    fc = vehicle.fuel_cell
    price = factor / fc.best_efficiency
    needed_w = load_w(inputs)
    idle_w = fc.idle_fraction * fc.stack_power_w
    step_w = (fc_max_w(fc) - idle_w) * (1.0 / (CURVE_POINTS - 1))
    # Charge is worth less with each watt that the stacks add, so the best power is where the two slopes meet.
    fall_per_w = 2.0 * price * vehicle.battery.loss_per_w
    worth = price + fall_per_w * (needed_w - idle_w)
    best_w = idle_w
    hydrogen_w = fc.hydrogen_w[0]
    for point in range(CURVE_POINTS - 1):
        rise_w = fc.hydrogen_w[point + 1] - fc.hydrogen_w[point]
        gain_w = worth * step_w - rise_w
        if not gain_w > 0.0:
            break
        share = min(gain_w / (fall_per_w * step_w * step_w), 1.0)
        best_w += share * step_w
        hydrogen_w += share * rise_w
        worth -= fall_per_w * step_w
    on_w = hydrogen_w + charge_cost_w(vehicle, price, needed_w - best_w)
    switch(state.stacks, on_w, charge_cost_w(vehicle, price, needed_w), cal.start_j, cal.stop_j, dt_s)

    # What the battery cannot take would only heat the resistor.
    target_w = clamp(needed_w + inputs.charge_limit_w, 0.0, best_w) if state.stacks.on else 0.0
    smooth_w = low_pass(state.request_w, target_w, cal.smoothing_s, dt_s)
    if state.stacks.on:
        smooth_w = max(smooth_w, idle_w)
    elif smooth_w < idle_w:
        smooth_w = 0.0
    request.fc_power_w = max(smooth_w, needed_w - inputs.discharge_limit_w)
