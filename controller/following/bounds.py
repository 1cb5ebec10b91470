"""What all the laws share: which inputs are usable, the free road, and the bounds on the result."""

from wattsplit.controller import block, clamp, isfinite
from wattsplit.controller.following.records import Calibration, Inputs

BLIND_BRAKE_MPS2 = 2.0
SLOWING_MPS2 = 1.5
TOUCHING_M = 0.1
CRAWL_MPS = 0.1


@block
def has_leader(cal: Calibration, inputs: Inputs) -> bool:
    return inputs.gap_m < cal.max_gap_m


@block
def is_usable(cal: Calibration, inputs: Inputs) -> bool:
    """On a free road the leader's speed may be anything."""
    ahead = inputs.gap_m >= cal.max_gap_m or (isfinite(inputs.gap_m) and isfinite(inputs.lead_speed_mps))
    return ahead and isfinite(inputs.speed_mps) and isfinite(inputs.desired_speed_mps)


@block
def free_road_mps2(inputs: Inputs, accel_mps2: float) -> float:
    """The free term of the IDM. Above the desired speed it slows gently, and to a halt if that is zero."""
    ratio = inputs.speed_mps / max(inputs.desired_speed_mps, CRAWL_MPS)
    if inputs.desired_speed_mps < CRAWL_MPS:
        return -SLOWING_MPS2
    return max(accel_mps2 * (1.0 - ratio**4), -SLOWING_MPS2)


@block
def bounded(cal: Calibration, inputs: Inputs, accel_mps2: float) -> float:
    """Always finite: unusable inputs give moderate braking, and a NaN result the hardest."""
    wanted_mps2 = accel_mps2 if is_usable(cal, inputs) else -BLIND_BRAKE_MPS2
    return clamp(wanted_mps2, -cal.max_brake_mps2, cal.max_accel_mps2)
