"""What every car-following law reads and remembers. The baselines' defaults are usual values, not calibrated ones."""

from typing import Annotated

from wattsplit.controller import Filter, Param, Size, record

DELAY_SLOTS = 32
DELAY_SLOT_S = 0.1


@record
class Inputs:
    """With no vehicle ahead, gap_m is infinite, or anything from max_gap_m up."""

    speed_mps: float
    gap_m: float
    lead_speed_mps: float
    desired_speed_mps: float


@record
class Style:
    """The latent style of the learned policy. All zero is the typical driver."""

    spacing: Annotated[float, Param("", -1.5, 1.5, "Logarithm of the factor on the typical gap")] = 0.0
    response: Annotated[float, Param("", -1, 1, "Learned trait that shapes the gains")] = 0.0
    caution: Annotated[float, Param("", -1, 1, "k-means style: -1 aggressive, 1 conservative")] = 0.0


@record
class Idm:
    """The intelligent driver model."""

    accel_mps2: Annotated[float, Param("m/s^2", 0.1, 6, "Acceleration from rest")] = 1.4
    brake_mps2: Annotated[float, Param("m/s^2", 0.1, 9, "Comfortable deceleration")] = 2.0
    headway_s: Annotated[float, Param("s", 0.1, 5, "Time gap")] = 1.5
    standstill_m: Annotated[float, Param("m", 0.1, 15, "Gap at rest")] = 2.0


@record
class OptimalVelocity:
    """The optimal velocity model."""

    gain_per_s: Annotated[float, Param("1/s", 0.05, 10, "Sensitivity to the speed error")] = 1.5
    width_s: Annotated[float, Param("s", 0.1, 6, "Width of the transition, over the desired speed")] = 1.0
    form: Annotated[float, Param("", 0, 4, "Place of the steepest rise, in widths")] = 1.0
    standstill_m: Annotated[float, Param("m", 0.1, 15, "Gap at rest")] = 2.0


@record
class StimulusResponse:
    """The Gazis-Herman-Rothery model."""

    gain_per_s: Annotated[float, Param("1/s", 0.01, 8, "Sensitivity at 10 m/s and 20 m")] = 0.6
    speed_exponent: Annotated[float, Param("", -2, 3, "Exponent of the speed")] = 0.0
    gap_exponent: Annotated[float, Param("", -1, 4, "Exponent of the gap")] = 1.0
    delay_s: Annotated[float, Param("s", 0, 3, "Reaction time")] = 0.5


@record
class SafeDistance:
    """Gipps' model."""

    accel_mps2: Annotated[float, Param("m/s^2", 0.1, 6, "Largest acceleration")] = 1.7
    brake_mps2: Annotated[float, Param("m/s^2", 0.3, 9, "Hardest own braking")] = 3.0
    lead_brake_mps2: Annotated[float, Param("m/s^2", 0.3, 9, "Hardest braking expected of the leader")] = 3.2
    reaction_s: Annotated[float, Param("s", 0.1, 4, "Reaction time")] = 0.9
    standstill_m: Annotated[float, Param("m", 0.1, 15, "Gap at rest")] = 2.0


@record
class Calibration:
    """Car following: the bounds of equation 31, the style, and each baseline's parameters."""

    max_accel_mps2: Annotated[float, Param("m/s^2", 0.1, 6, "Largest acceleration asked for")] = 3.0
    max_brake_mps2: Annotated[float, Param("m/s^2", 1, 10, "Largest deceleration asked for")] = 8.0
    max_jerk_mps3: Annotated[float, Param("m/s^3", 0.5, 50, "Jerk of the learned policy, but in danger")] = 3.0
    max_gap_m: Annotated[float, Param("m", 20, 1000, "Gap from which the road counts as free")] = 250.0
    style: Style
    idm: Idm
    optimal_velocity: OptimalVelocity
    stimulus_response: StimulusResponse
    safe_distance: SafeDistance


@record
class State:
    """The memory of one law; all zero at the start."""

    accel_mps2: float
    gap_m: float
    lead_recent_mps: Filter
    lead_earlier_mps: Filter
    stimuli: Annotated[list[float], Size(DELAY_SLOTS)]
    newest: int
    since_newest_s: float
