"""Plans the stacks' power over the previewed route, a few segments a step.

Hydrogen flow is convex in power, so the cheapest plan is the steadiest one that keeps the charge in its window: a
string pulled taut through that corridor. Only its first straight piece is needed, and one pass ahead finds it.
"""

from typing import Annotated

from wattsplit.controller import Integrator, Param, block, clamp, integrate, record
from wattsplit.controller.truck.preview import CATENARY_STEP, GRADE_STEP, SPEED_STEP_MPS, Preview
from wattsplit.controller.truck.records import Inputs, Vehicle, fc_max_w
from wattsplit.controller.truck.zones import zone_j_per_m

SEGMENTS_PER_STEP = 4
# A shorter period does not plan faster, so the results do not depend on it.
SHARE_EVERY_S = 0.1
MOTOR_EFFICIENCY = 0.93
NEAREST_S = 20.0
# The zones' prediction weighs as much as this length of road, varying by this much, before anything is measured.
PRIOR_M = 30000.0
PRIOR_SPREAD_J_PER_KG_M = 0.15
NO_BOUND_W = 1.0e9


@record
class Planning:
    """The charge corridor."""

    arrival_soc: Annotated[float, Param("", 0.05, 0.95, "Charge at the end of the route")] = 0.6
    # Not tuned: it is there for a wrong preview, and a tuner that sees only right ones would give it away.
    reserve: Annotated[float, Param("", 0, 0.4, "Charge kept above the window's floor")] = 0.08
    headroom: Annotated[float, Param("", 0, 0.4, "Room kept below the window's top", "tuned", tune=(0, 0.2))] = 0.158
    margin_s: Annotated[float, Param("s", 1, 1e4, "How far ahead both apply in full", "tuned", tune=(100, 3000))] = (
        1470.0
    )
    finish_s: Annotated[float, Param("s", 20, 3600, "Shortest time over which to reach the arrival charge")] = 240.0
    replan_s: Annotated[float, Param("s", 0, 600, "Pause between two passes over the route")] = 5.0


@record
class Correction:
    """Measured traction energy per kg and metre = gain * predicted + offset, fitted over the segments driven."""

    gain: float = 1.0
    offset: float
    metres: float
    sum_x: float
    sum_y: float
    sum_xx: float
    sum_xy: float
    segment: int = -1
    whole: bool
    entry_mps: float
    used_j: Integrator
    wire_seen: bool
    wire_dead: bool


@record
class Plan:
    """The pass in progress, and the last result: this power, towards this charge."""

    power_w: float
    soc_ref: float
    ready: bool
    scanning: bool
    wait_s: float
    at: int
    part: float
    soc: float
    time_s: float
    running_s: float
    need_j: float
    low_w: float
    high_w: float
    low_soc: float
    high_soc: float


@block
def predicted_j_per_m(energy: list[float], preview: Preview, at: int, vehicle: Vehicle) -> float:
    segment = preview.segments[at]
    return zone_j_per_m(energy, segment.zone, vehicle.body, segment.speed * SPEED_STEP_MPS, segment.grade * GRADE_STEP)


@block
def refit(fit: Correction, predicted: float, measured: float, length_m: float) -> None:
    """Least squares with one more segment, pulled towards a gain of 1 and no offset."""
    fit.metres += length_m
    fit.sum_x += length_m * predicted
    fit.sum_y += length_m * measured
    fit.sum_xx += length_m * predicted * predicted
    fit.sum_xy += length_m * predicted * measured
    pull = PRIOR_M * PRIOR_SPREAD_J_PER_KG_M**2
    metres = fit.metres + PRIOR_M
    covariance = fit.sum_xy + pull - fit.sum_x * fit.sum_y / metres
    fit.gain = clamp(covariance / (fit.sum_xx + pull - fit.sum_x * fit.sum_x / metres), 0.5, 2.0)
    fit.offset = clamp((fit.sum_y - fit.gain * fit.sum_x) / metres, -0.2, 0.2)


@block
def learn(
    fit: Correction, energy: list[float], preview: Preview, at: int, inputs: Inputs, vehicle: Vehicle, dt_s: float
) -> None:
    """Compare each whole segment with its prediction, which finds a wrong payload or a dead catenary."""
    if at != fit.segment:
        if fit.whole and at == fit.segment + 1:
            mass_kg = vehicle.body.mass_kg
            gained_j = 0.5 * mass_kg * (inputs.speed_mps**2 - fit.entry_mps**2)
            measured = (fit.used_j.value - gained_j) / (mass_kg * preview.length_m)
            refit(fit, predicted_j_per_m(energy, preview, fit.segment, vehicle) / mass_kg, measured, preview.length_m)
            fit.wire_dead = fit.wire_dead or (preview.segments[fit.segment].catenary >= 5 and not fit.wire_seen)
        fit.whole = fit.segment >= 0 and at == fit.segment + 1
        fit.segment = at
        fit.entry_mps = inputs.speed_mps
        fit.used_j.value = 0.0
        fit.wire_seen = False
    integrate(fit.used_j, inputs.traction_power_w * dt_s)
    if inputs.catenary:
        fit.wire_seen = True
        fit.wire_dead = False


@block
def add_segment(
    plan: Plan, fit: Correction, energy: list[float], preview: Preview, inputs: Inputs, vehicle: Vehicle
) -> None:
    """Add the next segment's time, and the energy that stacks and battery must supply in it."""
    segment = preview.segments[plan.at]
    length_m = plan.part * preview.length_m
    j_per_m = fit.gain * predicted_j_per_m(energy, preview, plan.at, vehicle) + fit.offset * vehicle.body.mass_kg
    # On a steep climb the motor sets the pace, not the traffic.
    time_s = length_m * max(1.0 / (segment.speed * SPEED_STEP_MPS), j_per_m * MOTOR_EFFICIENCY / vehicle.motor.power_w)
    grid_w = 0.0 if fit.wire_dead else segment.catenary * CATENARY_STEP * vehicle.pantograph.power_w
    need_j = length_m * j_per_m + (inputs.aux_power_w - grid_w) * time_s
    most_in_j = vehicle.battery.charge_power_w * time_s
    plan.need_j += max(need_j, -most_in_j)
    plan.time_s += time_s
    # Where braking alone fills the battery as fast as it can take, the stacks can add nothing.
    plan.running_s += time_s * clamp((most_in_j + need_j) / (max(plan.power_w, 1.0) * time_s), 0.01, 1.0)
    plan.part = 1.0
    plan.at += 1


@block
def finish(plan: Plan, cal: Planning, power_w: float, soc: float, vehicle: Vehicle) -> None:
    """The string runs straight to this charge, unless an earlier corner of the corridor is in its way."""
    plan.soc_ref = plan.high_soc if power_w > plan.high_w else (plan.low_soc if power_w < plan.low_w else soc)
    plan.power_w = clamp(
        clamp(power_w, plan.low_w, plan.high_w), -fc_max_w(vehicle.fuel_cell), fc_max_w(vehicle.fuel_cell)
    )
    plan.ready = True
    plan.scanning = False
    plan.wait_s = cal.replan_s


@block
def narrow(plan: Plan, cal: Planning, count: int, vehicle: Vehicle) -> None:
    """Narrow the range of steady powers that stay in the corridor this far; finish when it closes or the route ends."""
    battery = vehicle.battery
    arrival = clamp(cal.arrival_soc, battery.soc_min, battery.soc_max)
    if plan.at >= count:
        # Near the end, pretend that the road goes on as planned, or each small error would swing the stacks.
        extra_s = max(cal.finish_s - plan.running_s, 0.0)
        wanted_j = plan.need_j + (arrival - plan.soc) * battery.energy_j + extra_s * max(plan.power_w, 0.0)
        finish(plan, cal, wanted_j / (plan.running_s + extra_s), arrival, vehicle)
    elif plan.time_s >= NEAREST_S:
        # The further ahead, the less sure the prediction, and the wider the margins; but never past the arrival.
        doubt = min(plan.time_s / cal.margin_s, 1.0)
        floor = min(battery.soc_min + doubt * cal.reserve, arrival)
        top = max(battery.soc_max - doubt * cal.headroom, arrival)
        low_w = (plan.need_j + (floor - plan.soc) * battery.energy_j) / plan.running_s
        high_w = (plan.need_j + (top - plan.soc) * battery.energy_j) / plan.running_s
        if low_w > plan.high_w:
            finish(plan, cal, low_w, floor, vehicle)
        elif high_w < plan.low_w:
            finish(plan, cal, high_w, top, vehicle)
        if low_w > plan.low_w:
            plan.low_w = low_w
            plan.low_soc = floor
        if high_w < plan.high_w:
            plan.high_w = high_w
            plan.high_soc = top


@block
def replan(
    plan: Plan,
    cal: Planning,
    fit: Correction,
    energy: list[float],
    preview: Preview,
    position: float,
    inputs: Inputs,
    vehicle: Vehicle,
    dt_s: float,
) -> None:
    """One step's share of a pass over the route; position counts segments from its start."""
    plan.wait_s -= dt_s
    if plan.wait_s > 0.5 * dt_s and (plan.ready or plan.scanning):
        return
    plan.wait_s = SHARE_EVERY_S
    if not plan.scanning:
        plan.scanning = True
        plan.at = int(position)
        plan.part = max(1.0 - (position - plan.at), 0.001)
        plan.soc = inputs.soc
        plan.time_s = 0.0
        plan.running_s = 0.0
        plan.need_j = 0.0
        plan.low_w = -NO_BOUND_W
        plan.high_w = NO_BOUND_W
    for _ in range(SEGMENTS_PER_STEP):
        if plan.scanning:
            add_segment(plan, fit, energy, preview, inputs, vehicle)
            narrow(plan, cal, preview.count, vehicle)
