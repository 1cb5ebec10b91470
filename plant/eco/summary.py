"""The eco-driving car's results: the car's, and how it was driven."""

import math
from dataclasses import replace
from typing import Any

from wattsplit.plant.car import summary as car
from wattsplit.plant.wording import Measure

WORDING = replace(
    car.WORDING,
    rows=(
        *car.WORDING.rows,
        ("Signals passed", "{signals_passed}"),
        ("Red lights run", "{red_lights_run}"),
        ("Collisions", "{collisions}"),
        ("Stops", "{stops}"),
        ("Closest gap", "{closest_gap_m:.1f} m"),
        ("Shield braking", "{shielded_s:.1f} s"),
    ),
    measures=(*car.WORDING.measures, Measure("stops", "Stops", "d", "Stops")),
    flags={
        "collisions": ("collided", "The car ran into the vehicle ahead."),
        "red_lights_run": ("ran red", "The car ran a red light."),
    },
)


def summarise(plant: Any, state: Any, _start_mps: float) -> dict[str, Any]:
    conduct = state.conduct
    return car.summarise(plant, state, state.start_mps) | {
        "collisions": conduct.collisions,
        "red_lights_run": conduct.red_lights_run,
        "signals_passed": conduct.signals_passed,
        "stops": conduct.stops,
        "closest_gap_m": conduct.closest_m if math.isfinite(conduct.closest_m) else None,
        "speeding_mps": conduct.speeding_mps,
        "hardest_braking_mps2": conduct.hardest_mps2,
        "largest_jerk_mps3": conduct.jerk_mps3,
        "shielded_s": conduct.shielded_s,
        "following_s": conduct.following_s,
        "end_speed_mps": state.motion.speed_mps,
    }
