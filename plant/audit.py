"""The energy audit, and the results that every vehicle with a battery has."""

from collections.abc import Mapping
from typing import Any

KWH_J = 3.6e6


def audit(
    plant: Any, state: Any, start_mps: float, sources_j: Mapping[str, float], sinks_j: Mapping[str, float]
) -> dict[str, Any]:
    """Adds the battery to the powertrain's own sources, and the road to its own sinks."""
    body, motion, battery = plant.body, state.motion, state.battery
    inertia_kg = body.mass_kg + body.extra_mass_kg + body.rotating_mass_kg
    sources = {**sources_j, "battery": battery.drawn_j}
    sinks = {
        **sinks_j,
        "drag": motion.drag_j,
        "rolling": motion.rolling_j,
        "height": motion.climbing_j,
        "speed": 0.5 * inertia_kg * (motion.speed_mps**2 - start_mps**2),
    }
    turnover_j = sum(map(abs, [*sources.values(), *sinks.values()])) / 2
    return {
        "soc_start": plant.battery.soc_start,
        "soc_end": battery.soc,
        "battery_out_kwh": battery.given_j / KWH_J,
        "battery_in_kwh": battery.taken_j / KWH_J,
        "wheel_traction_kwh": motion.traction_j / KWH_J,
        "wheel_braking_kwh": motion.braking_j / KWH_J,
        "starved_s": state.starved_s,
        "energy_residual": abs(sum(sources.values()) - sum(sinks.values())) / max(turnover_j, 1.0),
        "sources_kwh": {name: float(each / KWH_J) for name, each in sources.items()},
        "sinks_kwh": {name: float(each / KWH_J) for name, each in sinks.items()},
    }
