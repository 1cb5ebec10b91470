"""The paper's scenario switch (equation 7) and its green-window speed bounds (equations 33 to 35)."""

from enum import IntEnum

from wattsplit.controller import block, record
from wattsplit.controller.eco.shield import HOLD_MPS2, ShieldLimits, ramp_stop_m, slowing_mps2
from wattsplit.controller.eco.surroundings import Light, Scene, StopLine

FOLLOWING_M = 100.0
MAX_DELAY_CYCLES = 4
REACTION_S = 0.6
SHORT_OF_LINE_M = 1.5


class Scenario(IntEnum):
    FREE = 0
    FOLLOWING = 1
    INTERSECTION = 2


@record
class Window:
    """Any steady speed between the bounds reaches the line on green, which lasts from opens_s to closes_s."""

    low_mps: float
    high_mps: float
    opens_s: float
    closes_s: float


@block
def is_following(scene: Scene) -> bool:
    return scene.lead_present and scene.lead_gap_m < FOLLOWING_M


@block
def scenario_of(scene: Scene) -> Scenario:
    """A signal is heard only within the radio's range, the paper's Rc, and then outranks a vehicle ahead."""
    if scene.lines[0].light != Light.NONE:
        return Scenario.INTERSECTION
    return Scenario.FOLLOWING if is_following(scene) else Scenario.FREE


@block
def green_window(line: StopLine, limit_mps: float, window: Window) -> None:
    """The first green that the limit lets the car reach: the paper's delay period k. Without a signal, any speed."""
    window.low_mps = 0.0
    window.high_mps = limit_mps
    window.opens_s = 0.0
    window.closes_s = 0.0
    if line.light == Light.NONE:
        return
    opens_s = line.wait_s
    closes_s = opens_s + line.green_s
    for _ in range(MAX_DELAY_CYCLES):
        if line.line_m < limit_mps * closes_s:
            break
        opens_s = closes_s + line.closed_s
        closes_s = opens_s + line.open_s
    window.opens_s = opens_s
    window.closes_s = closes_s
    if line.line_m < limit_mps * opens_s:
        window.high_mps = line.line_m / opens_s
    if line.line_m < limit_mps * closes_s:
        window.low_mps = line.line_m / closes_s


@block
def spare_m(shield: ShieldLimits, scene: Scene, line: StopLine) -> float:
    """About how far the car may drive on before the shield would begin to brake for the line."""
    return line.line_m - REACTION_S * scene.speed_mps - ramp_stop_m(shield, scene.speed_mps, 0.0)


@block
def stopping_mps2(scene: Scene, line: StopLine, brake_mps2: float, dt_s: float) -> float:
    """The most acceleration with which braking at this rate still stops just short of the line."""
    distance_m = line.line_m - SHORT_OF_LINE_M
    most_mps2 = slowing_mps2(scene.speed_mps, 0.0, distance_m, brake_mps2, dt_s)
    return most_mps2 if distance_m > 0.0 else min(most_mps2, -HOLD_MPS2)


@block
def will_be_closed(shield: ShieldLimits, scene: Scene, line: StopLine) -> bool:
    """Whether, at about this speed, the car meets the line closed, and can still stop for it."""
    left_m = spare_m(shield, scene, line)
    if line.light == Light.GREEN:
        # A car that is moving off gains speed on the way.
        pace_mps = max(scene.speed_mps, min(scene.speed_mps + 0.3 * line.green_s, scene.limit_mps))
        return left_m > 0.0 and line.line_m > pace_mps * line.green_s
    if line.light == Light.YELLOW and not left_m > 0.0:
        return False
    return line.light != Light.NONE and left_m < max(scene.speed_mps, 1.0) * line.wait_s


@block
def approach_mps2(shield: ShieldLimits, scene: Scene, dt_s: float) -> float:
    """The most acceleration that makes a stop at a closed line gentle. It is for comfort: the shield needs none."""
    most_mps2 = shield.accelerate_mps2
    for at in range(len(scene.lines)):
        line = scene.lines[at]
        if will_be_closed(shield, scene, line):
            most_mps2 = min(most_mps2, stopping_mps2(scene, line, shield.gentle_mps2, dt_s))
    return most_mps2
