"""A deliberately bad policy, for testing the shield: `wattsplit drive --scenario stress --policy reckless`."""

import math

from wattsplit.controller import block, record
from wattsplit.controller.car.ecms import Ecms
from wattsplit.controller.eco import Inputs, Request, Vehicle
from wattsplit.controller.eco.energy import Energy, split_power
from wattsplit.controller.eco.surroundings import Light


@record
class Memory:
    """A linear congruential generator, stirred by the traffic."""

    noise: int
    mood: int
    left_s: float
    energy: Ecms


@block
def step(cal: Energy, state: Memory, inputs: Inputs, request: Request, vehicle: Vehicle, dt_s: float) -> None:
    """Mostly far too fast; at times jerky, not a number, or dithering at the line as the green ends."""
    road = inputs.road
    state.noise = state.noise * 1664525 + 1013904223 + int(100.0 * (road.first_line_m + road.lead_gap_m))
    draw = (state.noise >> 16) & 0xFF
    state.left_s -= dt_s
    if state.left_s <= 0.0:
        state.mood = draw & 15
        state.left_s = 0.25 * (draw >> 4)
    wanted_mps2 = 100.0
    if state.mood == 0:
        wanted_mps2 = math.nan
    elif state.mood == 1:
        wanted_mps2 = 0.1 * (draw - 128)
    elif state.mood < 8 and road.first_light != Light.RED and road.first_line_m < 1.5 * inputs.car.speed_mps:
        ending = road.first_light == Light.YELLOW or road.first_green_s < 3.0
        wanted_mps2 = -100.0 if ending else wanted_mps2
    request.acceleration_mps2 = wanted_mps2
    split_power(cal, state.energy, inputs, request, vehicle, dt_s)
