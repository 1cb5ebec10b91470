"""What a learned policy sees: the paper's equations 11, 13 and 15, each value scaled to about one.

A departure: it does not see how far the destination is, so that it cannot coast to the end of a measured trip.
"""

from wattsplit.controller import block, clamp, sqrt
from wattsplit.controller.eco.scenario import FOLLOWING_M, Window, green_window, is_following
from wattsplit.controller.eco.surroundings import Light, Scene

_OF_A_LINE = ("near", "opens", "early", "high", "low", "go", "hurry")
FEATURES = (
    "speed", "below_limit", "next_limit", "next_limit_near", "slope", "charge", "engine", "acceleration",
    "lead_near", "lead_opening", "lead_acceleration",
    *(f"{line}_{each}" for line in ("first", "second") for each in _OF_A_LINE),
)  # fmt: skip
FIRST_LINE, PER_LINE = FEATURES.index("first_near"), len(_OF_A_LINE)
NEAR_M = 400.0
LIMIT = 4.0
RUN_UP_MPS2 = 1.5


@block
def soonest_s(distance_m: float, speed_mps: float, limit_mps: float) -> float:
    """The time that it takes to cover the distance, speeding up briskly."""
    top_mps = max(max(limit_mps, speed_mps), 1.0)
    end_mps = min(sqrt(speed_mps * speed_mps + 2.0 * RUN_UP_MPS2 * distance_m), top_mps)
    run_up_m = (end_mps * end_mps - speed_mps * speed_mps) / (2.0 * RUN_UP_MPS2)
    return (end_mps - speed_mps) / RUN_UP_MPS2 + (distance_m - run_up_m) / top_mps


@block
def observe(scene: Scene, spare_soc: float, engine_running: bool, window: Window, x: list[float]) -> None:
    """What a scenario lacks is zero. `window` is left as that of the first line."""
    for at in range(len(x)):
        x[at] = 0.0
    speed_mps = scene.speed_mps
    x[0] = 0.2 * speed_mps - 2.0
    x[1] = 0.2 * (scene.limit_mps - speed_mps)
    if scene.next_limit_mps < scene.limit_mps and scene.next_limit_m < 0.5 * NEAR_M:
        x[2] = 0.2 * (scene.next_limit_mps - speed_mps)
        x[3] = 0.01 * (0.5 * NEAR_M - scene.next_limit_m)
    x[4] = 20.0 * scene.slope
    x[5] = 5.0 * spare_soc
    x[6] = float(engine_running)
    x[7] = scene.acceleration_mps2
    if is_following(scene):
        x[8] = 0.025 * (FOLLOWING_M - scene.lead_gap_m)
        x[9] = 0.25 * (scene.lead_speed_mps - speed_mps)
        x[10] = 0.5 * scene.lead_acceleration_mps2
    for back in range(len(scene.lines)):
        which = len(scene.lines) - 1 - back
        line = scene.lines[which]
        green_window(line, scene.limit_mps, window)
        if line.light != Light.NONE:
            first = FIRST_LINE + PER_LINE * which
            x[first] = 0.005 * max(NEAR_M - line.line_m, 0.0)
            x[first + 1] = 0.05 * window.opens_s
            least_s = soonest_s(line.line_m, speed_mps, scene.limit_mps)
            x[first + 6] = clamp(0.4 * (least_s + 5.0 - window.closes_s), 0.0, 3.0)
            if window.opens_s > 0.0:
                x[first + 5] = clamp(0.4 * (window.opens_s + 2.0 - least_s), -1.0, 3.0)
                # By how long the car would be early, counting the distance that the shield keeps from a red light.
                x[first + 2] = clamp(0.15 * (window.opens_s + 2.0 - line.line_m / max(speed_mps, 1.0)), -1.0, 2.0)
            x[first + 3] = 0.2 * (window.high_mps - speed_mps)
            x[first + 4] = 0.2 * (window.low_mps - speed_mps)
    for at in range(len(x)):
        x[at] = clamp(x[at], -LIMIT, LIMIT)
