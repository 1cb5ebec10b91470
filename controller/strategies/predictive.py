"""EMS 4 of the truck paper: zones predicted from a preview set the stacks' power and the charge reference."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from wattsplit.controller import Filter, Param, Traced, block, clamp, hysteresis, low_pass, record, zeros
from wattsplit.controller.inference import load_model
from wattsplit.controller.strategies import heuristic
from wattsplit.controller.truck import Inputs, Request, Vehicle, fc_max_w, load_w
from wattsplit.controller.truck.planner import Correction, Plan, Planning, learn, replan
from wattsplit.controller.truck.preview import GRADE_STEP, SPEED_STEP_MPS, Navigation, Preview, store_segment
from wattsplit.controller.truck.zones import read_zones
from wattsplit.inputs.params import Untuned

STANDING_MPS = 0.1
SHIPPED_ZONES = Path(__file__).with_name("data")


@record
class Predictive:
    """The predictive strategy, and the heuristic that it falls back to."""

    plan: Planning
    smoothing_s: Annotated[float, Param("s", 0, 600, "Time constant of the request", "tuned", tune=(5, 300))] = 101.0
    back_off_s: Annotated[
        float, Param("s", 0, 600, "The same while the battery takes no more", "tuned", tune=(1, 100))
    ] = 41.5
    follow_gain: Annotated[float, Param("", 0, 1, "Share of the load's swings to follow", "tuned", tune=(0, 0.4))] = (
        0.071
    )
    start_fraction: Annotated[
        float, Param("", 0, 2, "Planned share of one stack's best power above which to run", "tuned", tune=(0.3, 1.2))
    ] = 0.8
    stop_fraction: Annotated[
        float, Param("", -2, 2, "Share of it below which to stop", "tuned", tune=(-0.5, 0.3))
    ] = -0.12
    fallback: Annotated[heuristic.Calibration, Untuned()]


@record
class Memory:
    """zone is that of the road here, or -1 while the heuristic drives."""

    zone: Annotated[int, Traced()] = -1
    soc_ref: Annotated[float, Traced()]
    planned_w: Annotated[float, Traced()]
    running: bool
    request_w: Filter
    plan: Plan
    correction: Correction
    preview: Preview
    fallback: heuristic.State


@block
def follow_plan(cal: Predictive, state: Memory, inputs: Inputs, vehicle: Vehicle, dt_s: float) -> float:
    """The request. A plan below one stack's best power is met by running at that power for part of the time."""
    fc = vehicle.fuel_cell
    best_w = fc.best_fraction * fc.stack_power_w
    idle_w = fc.idle_fraction * fc.stack_power_w
    planned_w = state.plan.power_w
    state.running = hysteresis(state.running, planned_w, cal.stop_fraction * best_w, cal.start_fraction * best_w)
    # The plan knows of no stops. Standing under a wire, the grid charges the battery for nothing.
    state.running = state.running and not (inputs.grid_power_w > 0.0 and inputs.speed_mps < STANDING_MPS)
    room_w = inputs.charge_limit_w + load_w(inputs)
    if room_w < max(state.request_w.output.value, idle_w):
        # Braking fills the battery as fast as it can take, so the stacks' power would only heat the resistor.
        return low_pass(state.request_w, max(room_w, 0.0), cal.back_off_s, dt_s)
    if not state.running:
        request_w = low_pass(state.request_w, 0.0, cal.smoothing_s, dt_s)
        return request_w if request_w > idle_w else 0.0
    # Following the load a little saves battery losses.
    target_w = max(planned_w, best_w) + cal.follow_gain * (load_w(inputs) - planned_w)
    state.request_w.output.value = max(state.request_w.output.value, idle_w)
    return low_pass(state.request_w, clamp(target_w, idle_w, fc_max_w(fc)), cal.smoothing_s, dt_s)


def with_zones(folder: Path) -> Callable[..., None]:
    """The strategy's step, with the zone model that `wattsplit train zones` wrote to a folder."""
    classify = load_model(folder / "zones.npz")
    zone_energy = read_zones(folder / "zones.toml").table()

    @block
    def predictive(
        cal: Predictive,
        state: Memory,
        inputs: Inputs,
        extra: Navigation,
        request: Request,
        vehicle: Vehicle,
        dt_s: float,
    ) -> None:
        """Equation 8. Until the whole preview is here, and off its end, the heuristic drives."""
        preview = state.preview
        if store_segment(preview, extra):
            segment = preview.segments[extra.preview_segment]
            road = zeros(2)
            road[0] = segment.speed * SPEED_STEP_MPS
            road[1] = segment.grade * GRADE_STEP
            segment.zone = classify(road)
        position = extra.distance_m / preview.length_m
        if preview.missing == 0 and 0.0 <= position < preview.count + 1.0 and preview.count > 0:
            here = min(int(position), preview.count - 1)
            learn(state.correction, zone_energy, preview, here, inputs, vehicle, dt_s)
            position = min(position, preview.count - 0.001)
            replan(state.plan, cal.plan, state.correction, zone_energy, preview, position, inputs, vehicle, dt_s)
            state.zone = preview.segments[here].zone
        else:
            state.plan.ready = False
            state.plan.scanning = False
            state.correction.segment = -1
            state.correction.whole = False
        # Whichever is idle tracks the other, so that changing over causes no step.
        if state.plan.ready:
            request.fc_power_w = follow_plan(cal, state, inputs, vehicle, dt_s)
            state.soc_ref = state.plan.soc_ref
            state.planned_w = state.plan.power_w
            state.fallback.started = False
        else:
            heuristic.step(cal.fallback, state.fallback, inputs, request, vehicle, dt_s)
            state.zone = -1
            state.soc_ref = cal.fallback.soc_ref
            state.planned_w = request.fc_power_w
            state.running = inputs.stacks_running > 0
            state.request_w.output.value = inputs.fc_power_w
            state.request_w.started = True

    return predictive


step = with_zones(SHIPPED_ZONES)
