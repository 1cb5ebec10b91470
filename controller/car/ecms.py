"""Equivalent consumption minimisation for the car: the engine power with the least fuel plus priced charge."""

from typing import Annotated

from wattsplit.controller import Param, block, clamp, record
from wattsplit.controller.blocks import blend
from wattsplit.controller.car.records import (
    SPEEDS,
    TORQUES,
    Inputs,
    Request,
    Vehicle,
    demand_w,
    engaged_rad_per_s,
    least_engine_w,
    most_engine_w,
)
from wattsplit.controller.switching import Switch, hold, switch


@record
class Drivability:
    """What a change must gain, in fuel energy, before it is made."""

    start_j: Annotated[float, Param("J", 0, 1e6, "Saving forgone before a start", "tuned", tune=(500, 9500))] = 3250.0
    stop_j: Annotated[float, Param("J", 0, 1e6, "Saving forgone before a stop", "tuned", tune=(500, 9500))] = 6620.0
    hold: Annotated[float, Param("", 0, 1, "Saving needed for each watt of change", "tuned", tune=(0, 0.2))] = 0.072


@record
class Costs:
    """The maps at the present speed, and the price of a joule of charge in joules of fuel."""

    price: float
    load_nm: float
    speed_rad_per_s: float
    row: int
    up: float
    fixed_w: float
    linear_w: float
    square_w: float


@record
class Ecms:
    """point is that of the last best torque."""

    engine: Switch
    was_running: bool
    point: int
    costs: Costs


@block
def look_up(vehicle: Vehicle, costs: Costs, speed_rad_per_s: float) -> None:
    """The motor's loss at a speed."""
    motor = vehicle.motor
    position = clamp(speed_rad_per_s * motor.rows_per_rad_per_s, 0.0, SPEEDS - 1.001)
    row = clamp(int(position), 0, SPEEDS - 2)
    up = position - row
    costs.speed_rad_per_s = speed_rad_per_s
    costs.fixed_w = blend(motor.fixed_w[row], motor.fixed_w[row + 1], up)
    costs.linear_w = blend(motor.linear_w[row], motor.linear_w[row + 1], up)
    costs.square_w = blend(motor.square_w[row], motor.square_w[row + 1], up)


@block
def charge_cost_w(vehicle: Vehicle, inputs: Inputs, costs: Costs, motor_nm: float) -> float:
    """The second term of equation 1. A departure: it prices stored energy, so that the battery's loss counts."""
    size_nm = abs(motor_nm)
    loss_w = costs.fixed_w * min(size_nm, 1.0) + size_nm * (costs.linear_w + costs.square_w * size_nm)
    battery_w = motor_nm * costs.speed_rad_per_s + loss_w + inputs.aux_power_w
    return costs.price * battery_w * (1.0 + vehicle.battery.loss_per_w * battery_w)


@block
def cost_w(vehicle: Vehicle, inputs: Inputs, costs: Costs, engine_nm: float) -> float:
    """Equation 1 of the RL paper with the clutch closed; by equation 2, the motor takes the rest."""
    fuel_w = vehicle.engine.fuel_w
    position = clamp(engine_nm * (1.0 / vehicle.engine.step_nm), 0.0, TORQUES - 1.001)
    column = clamp(int(position), 0, TORQUES - 2)
    at = clamp(costs.row, 0, SPEEDS - 2) * TORQUES + column
    lower_w = blend(fuel_w[at], fuel_w[at + TORQUES], costs.up)
    higher_w = blend(fuel_w[at + 1], fuel_w[at + TORQUES + 1], costs.up)
    return blend(lower_w, higher_w, position - column) + charge_cost_w(
        vehicle, inputs, costs, costs.load_nm - engine_nm
    )


@block
def descend(vehicle: Vehicle, inputs: Inputs, state: Ecms, low_nm: float, high_nm: float) -> float:
    """The least cost among the map's torques, held within limits. It is convex, so this walks from the last best."""
    step_nm = vehicle.engine.step_nm
    first = clamp(int(low_nm * (1.0 / step_nm)), 0, TORQUES - 1)
    last = clamp(int(high_nm * (1.0 / step_nm)) + 1, 0, TORQUES - 1)
    point = clamp(state.point, first, last)
    best_w = cost_w(vehicle, inputs, state.costs, clamp(point * step_nm, low_nm, high_nm))
    state.point = point
    for direction in range(-1, 2, 2):
        for _ in range(TORQUES):
            found_w = cost_w(vehicle, inputs, state.costs, clamp((state.point + direction) * step_nm, low_nm, high_nm))
            if not found_w < best_w:
                break
            best_w = found_w
            state.point += direction
        if state.point != point:
            break
    return best_w


@block
def minimise(
    cal: Drivability, state: Ecms, inputs: Inputs, request: Request, vehicle: Vehicle, factor: float, dt_s: float
) -> None:
    """At a factor of 1, a joule of charge is worth the fuel for a joule at the engine's best point."""
    engine = vehicle.engine
    costs = state.costs
    load_w = demand_w(vehicle, inputs)
    # The limiter may have started the engine, for the driver or for the battery.
    if inputs.engine_running and not state.was_running:
        hold(state.engine, True)
    state.was_running = inputs.engine_running
    if load_w <= 0.0 and not state.engine.on:
        hold(state.engine, False)
        return
    costs.price = factor / engine.best_efficiency
    speed_rad_per_s = engaged_rad_per_s(vehicle, inputs)
    per_speed = 1.0 / speed_rad_per_s
    position = clamp((speed_rad_per_s - engine.idle_rad_per_s) * engine.rows_per_rad_per_s, 0.0, SPEEDS - 1.001)
    costs.row = int(position)
    costs.up = position - costs.row
    costs.load_nm = load_w * per_speed
    look_up(vehicle, costs, speed_rad_per_s)

    least_w = least_engine_w(vehicle, inputs)
    high_nm = most_engine_w(vehicle, inputs) * per_speed
    low_nm = min(least_w * per_speed, high_nm)
    on_w = descend(vehicle, inputs, state, low_nm, high_nm)
    engine_nm = clamp(state.point * engine.step_nm, low_nm, high_nm)
    # With the engine alone the motor loses nothing, which makes a dip between the map's points.
    alone_nm = clamp(costs.load_nm, low_nm, high_nm)
    alone_w = cost_w(vehicle, inputs, costs, alone_nm)
    if alone_w < on_w:
        on_w = alone_w
        engine_nm = alone_nm
    if inputs.engine_power_w > 0.0:
        held_nm = clamp(inputs.engine_power_w * per_speed, low_nm, high_nm)
        if cost_w(vehicle, inputs, costs, held_nm) < on_w + cal.hold * abs(engine_nm - held_nm) * speed_rad_per_s:
            engine_nm = held_nm

    if least_w > 0.0:
        hold(state.engine, True)
    else:
        if inputs.shaft_speed_rad_per_s < speed_rad_per_s:
            look_up(vehicle, costs, inputs.shaft_speed_rad_per_s)
        off_w = charge_cost_w(vehicle, inputs, costs, costs.load_nm)
        if off_w + engine.fuel_w[0] < on_w:
            on_w = off_w + engine.fuel_w[0]
            engine_nm = 0.0
        switch(state.engine, on_w, off_w, cal.start_j, cal.stop_j, dt_s)
    request.keep_running = state.engine.on
    if state.engine.on:
        request.engine_power_w = engine_nm * speed_rad_per_s
