"""Four classic car-following laws. Each returns an acceleration; `bounded` says what NaN does."""

from wattsplit.controller import block, clamp, exp, isfinite, log, sqrt, tanh
from wattsplit.controller.blocks import blend
from wattsplit.controller.following.bounds import (
    CRAWL_MPS,
    SLOWING_MPS2,
    TOUCHING_M,
    bounded,
    free_road_mps2,
    has_leader,
)
from wattsplit.controller.following.records import DELAY_SLOT_S, DELAY_SLOTS, Calibration, Inputs, State


@block
def idm(cal: Calibration, state: State, inputs: Inputs, dt_s: float) -> float:
    """Treiber, Hennecke and Helbing (2000), with the exponent 4."""
    accel_mps2 = free_road_mps2(inputs, cal.idm.accel_mps2)
    if has_leader(cal, inputs):
        closing_s = (inputs.speed_mps - inputs.lead_speed_mps) / (2.0 * sqrt(cal.idm.accel_mps2 * cal.idm.brake_mps2))
        wanted_m = cal.idm.standstill_m + max(inputs.speed_mps * (cal.idm.headway_s + closing_s), 0.0)
        accel_mps2 -= cal.idm.accel_mps2 * (wanted_m / max(inputs.gap_m, TOUCHING_M)) ** 2
    return bounded(cal, inputs, accel_mps2)


@block
def optimal_velocity(cal: Calibration, state: State, inputs: Inputs, dt_s: float) -> float:
    """Bando and others (1995). The width grows with the desired speed, so that one calibration suits any road."""
    optimal_mps = max(inputs.desired_speed_mps, 0.0)
    if has_leader(cal, inputs):
        width_m = cal.optimal_velocity.width_s * max(optimal_mps, CRAWL_MPS)
        widths = max(inputs.gap_m - cal.optimal_velocity.standstill_m, 0.0) / width_m
        offset = tanh(cal.optimal_velocity.form)
        optimal_mps *= (tanh(widths - cal.optimal_velocity.form) + offset) / (1.0 + offset)
    gain_per_s = min(cal.optimal_velocity.gain_per_s, 1.0 / dt_s)  # more would overshoot within a step
    return bounded(cal, inputs, gain_per_s * (optimal_mps - inputs.speed_mps))


@block
def delayed(state: State, stimulus: float, delay_s: float, dt_s: float) -> float:
    """The stimulus of delay_s ago, from a ring with a slot every 0.1 s. A non-finite one counts as zero."""
    state.since_newest_s += dt_s
    slots = int(state.since_newest_s / DELAY_SLOT_S + 0.001)
    state.since_newest_s -= slots * DELAY_SLOT_S
    for _ in range(min(slots, DELAY_SLOTS)):
        state.newest = (state.newest + 1) % DELAY_SLOTS
        state.stimuli[state.newest] = stimulus if isfinite(stimulus) else 0.0
    back = clamp(delay_s / DELAY_SLOT_S, 0.0, DELAY_SLOTS - 2.0)
    later = state.newest - int(back)
    return blend(state.stimuli[later % DELAY_SLOTS], state.stimuli[(later - 1) % DELAY_SLOTS], back - int(back))


@block
def stimulus_response(cal: Calibration, state: State, inputs: Inputs, dt_s: float) -> float:
    """Gazis, Herman and Rothery (1961). It answers only a difference in speed, so it keeps no particular gap."""
    stimulus_mps = 0.0
    if has_leader(cal, inputs):
        nearness = exp(-cal.stimulus_response.gap_exponent * log(max(inputs.gap_m, TOUCHING_M) / 20.0))
        stimulus_mps = (inputs.lead_speed_mps - inputs.speed_mps) * nearness
    seen_mps = delayed(state, stimulus_mps, cal.stimulus_response.delay_s, dt_s)
    accel_mps2 = free_road_mps2(inputs, cal.max_accel_mps2)
    if has_leader(cal, inputs):
        # Without the floor, the model could never leave a standstill.
        pace = exp(cal.stimulus_response.speed_exponent * log(max(inputs.speed_mps, 1.0) / 10.0))
        accel_mps2 = min(cal.stimulus_response.gain_per_s * pace * seen_mps, accel_mps2)
    return bounded(cal, inputs, accel_mps2)


@block
def safe_distance(cal: Calibration, state: State, inputs: Inputs, dt_s: float) -> float:
    """Gipps (1981), as the acceleration that reaches his next speed in one reaction time."""
    reaction_s = cal.safe_distance.reaction_s
    brake_mps2 = cal.safe_distance.brake_mps2
    ratio = max(inputs.speed_mps, 0.0) / max(inputs.desired_speed_mps, CRAWL_MPS)
    accel_mps2 = max(2.5 * cal.safe_distance.accel_mps2 * (1.0 - ratio) * sqrt(0.025 + ratio), -SLOWING_MPS2)
    if inputs.desired_speed_mps < CRAWL_MPS:
        accel_mps2 = -SLOWING_MPS2
    if has_leader(cal, inputs):
        room_m = 2.0 * (inputs.gap_m - cal.safe_distance.standstill_m) - inputs.speed_mps * reaction_s
        room_m += inputs.lead_speed_mps**2 / cal.safe_distance.lead_brake_mps2
        lag_mps = brake_mps2 * reaction_s
        safe_mps = sqrt(max(lag_mps**2 + brake_mps2 * room_m, 0.0)) - lag_mps
        accel_mps2 = min((safe_mps - inputs.speed_mps) / reaction_s, accel_mps2)
    return bounded(cal, inputs, accel_mps2)


BASELINES = {
    "optimal-velocity": optimal_velocity,
    "idm": idm,
    "stimulus-response": stimulus_response,
    "safe-distance": safe_distance,
}
