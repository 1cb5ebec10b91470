"""The learned policy: a network sets the wanted gap and the gains of a law that has a rest point whatever it says.

In the paper the network gives the acceleration itself, which nothing would hold to sense beyond its data. Here its
say fades out there, and the nominal law remains.
"""

from dataclasses import dataclass

from wattsplit.controller import block, clamp, exp, log, low_pass, rate_limit, sqrt, zeros
from wattsplit.controller.following.bounds import TOUCHING_M, bounded, free_road_mps2, has_leader, is_usable
from wattsplit.controller.following.records import Calibration, Inputs, State
from wattsplit.controller.inference import Model, model_block
from wattsplit.controller.inference.parts import Kernel

FEATURES = (
    "speed", "gap_ratio", "opening", "inverse_ttc", "lead_trend", "lead_swing", "spacing", "response", "caution",
)  # fmt: skip
OUTPUTS = ("wanted_gap", "gap_gain", "speed_gain", "trend_gain")
FEATURE_LIMIT = 4.0
RECENT_S, EARLIER_S = 1.0, 8.0
NEW_LEADER_M = 3.0

# The nominal law, and how far the network may move it, as logarithms of factors.
GAP_GAIN_MPS2, SPEED_GAIN_PER_S, TREND_GAIN = 1.2, 0.6, 0.2
GAP_REACH, GAIN_REACH = 1.0, 1.6
SOFTENING_M = 5.0
FADE = 0.5

# The least distance of equation 31, kept by staying able to stop behind a leader that brakes as hard.
LEAST_GAP_M, GUARD_BRAKE_MPS2, GUARD_S = 1.0, 3.0, 0.5


@dataclass(frozen=True)
class Spacing:
    """Equation 26 for the typical driver, and how far the training data reached."""

    standstill_m: float
    headway_s: float
    top_speed_mps: float
    top_gap_m: float


@block
def guard_mps2(inputs: Inputs) -> float:
    """The most acceleration that keeps the least distance."""
    lag_mps = GUARD_BRAKE_MPS2 * GUARD_S
    room = lag_mps**2 + max(inputs.lead_speed_mps, 0.0) ** 2 + 2.0 * GUARD_BRAKE_MPS2 * (inputs.gap_m - LEAST_GAP_M)
    return (sqrt(max(room, 0.0)) - lag_mps - inputs.speed_mps) / GUARD_S


@block
def observe(cal: Calibration, state: State, inputs: Inputs, typical_m: float, dt_s: float, x: list[float]) -> None:
    """Write the network's inputs, each scaled to about one."""
    gap_m = max(inputs.gap_m, TOUCHING_M)
    opening_mps = inputs.lead_speed_mps - inputs.speed_mps
    if abs(gap_m - state.gap_m - opening_mps * dt_s) > NEW_LEADER_M:
        # Another vehicle's speed is no acceleration.
        state.lead_recent_mps.started = False
        state.lead_earlier_mps.started = False
    state.gap_m = gap_m
    recent_mps = low_pass(state.lead_recent_mps, inputs.lead_speed_mps, RECENT_S, dt_s)
    earlier_mps = low_pass(state.lead_earlier_mps, inputs.lead_speed_mps, EARLIER_S, dt_s)
    x[0] = inputs.speed_mps / 10.0
    x[1] = 2.0 * log(gap_m / typical_m)
    x[2] = opening_mps
    x[3] = -5.0 * opening_mps / gap_m
    x[4] = (inputs.lead_speed_mps - recent_mps) / RECENT_S
    x[5] = 0.5 * (inputs.lead_speed_mps - earlier_mps)
    x[6] = 2.0 * cal.style.spacing
    x[7] = cal.style.response
    x[8] = cal.style.caution
    for at in range(len(x)):
        x[at] = clamp(x[at], -FEATURE_LIMIT, FEATURE_LIMIT)


@block
def familiarity(value: float, top: float) -> float:
    """One within the training data, falling to zero beyond it."""
    return clamp(1.0 - (value - top) / (FADE * top), 0.0, 1.0)


def policy_block(network: Model, spacing: Spacing) -> Kernel:
    """The network's outputs lie within -1 and 1."""
    schedule = model_block(network, "following_network")
    standstill_m, headway_s = spacing.standstill_m, spacing.headway_s
    top_speed_mps, top_gap_m = spacing.top_speed_mps, spacing.top_gap_m

    @block
    def behind_leader_mps2(cal: Calibration, state: State, inputs: Inputs, dt_s: float) -> float:
        """Steer the errors of equation 27, in gap and in speed, to zero."""
        x = zeros(9)
        y = zeros(4)
        typical_m = standstill_m + headway_s * max(inputs.speed_mps, 0.0)
        observe(cal, state, inputs, typical_m, dt_s, x)
        schedule(x, y)
        say = familiarity(inputs.speed_mps, top_speed_mps) * familiarity(state.gap_m, top_gap_m)
        wanted_m = typical_m * exp(cal.style.spacing + say * GAP_REACH * y[0])
        farness = (state.gap_m + SOFTENING_M) / (wanted_m + SOFTENING_M)
        for_gap = GAP_GAIN_MPS2 * exp(say * GAIN_REACH * y[1]) * (farness - 1.0)
        for_speed = SPEED_GAIN_PER_S * exp(say * GAIN_REACH * y[2]) * (inputs.lead_speed_mps - inputs.speed_mps)
        for_trend = TREND_GAIN * exp(say * GAIN_REACH * y[3]) * x[4]
        return for_gap + (for_speed + for_trend) / farness

    @block
    def imitation(cal: Calibration, state: State, inputs: Inputs, dt_s: float) -> float:
        """The acceleration that a driver of this style would choose. Unusable inputs give moderate braking."""
        wanted_mps2 = free_road_mps2(inputs, cal.max_accel_mps2)
        most_mps2 = cal.max_accel_mps2
        if has_leader(cal, inputs) and is_usable(cal, inputs):
            wanted_mps2 = min(behind_leader_mps2(cal, state, inputs, dt_s), wanted_mps2)
            most_mps2 = guard_mps2(inputs)
        else:
            state.gap_m = cal.max_gap_m
        smooth_mps2 = rate_limit(wanted_mps2, state.accel_mps2, cal.max_jerk_mps3, cal.max_jerk_mps3, dt_s)
        state.accel_mps2 = bounded(cal, inputs, min(smooth_mps2, most_mps2))
        return state.accel_mps2

    return imitation
