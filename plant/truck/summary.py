"""The truck's results: the paper's metrics and the energy audit."""

from typing import Any

import numpy as np

from wattsplit.plant.truck.fuel_cell import HYDROGEN_J_PER_KG, POINTS

KWH_J = 3.6e6


def battery_kg_per_j(truck: Any) -> float:
    """The one rule for correcting fuel: stored energy costs hydrogen at a stack's mean efficiency over its range."""
    fc, load = truck.fuel_cell, np.linspace(0, 1, POINTS)
    running = load >= fc.idle_fraction
    return float(1 / np.mean(load[running] * fc.stack_power_w / fc.flow_kg_per_s[running]))


def summarise(truck: Any, state: Any, start_mps: float) -> dict[str, Any]:
    body, motion, battery, stacks = truck.body, state.motion, state.battery, state.stacks
    inertia_kg = body.mass_kg + body.extra_mass_kg + body.rotating_mass_kg
    sources = {"hydrogen": stacks.used_kg * HYDROGEN_J_PER_KG, "grid": state.grid_j, "battery": battery.drawn_j}
    sinks = {
        "fuel_cell_loss": stacks.loss_j,
        "pantograph_loss": state.pantograph_loss_j,
        "battery_loss": battery.loss_j,
        "auxiliaries": state.aux_j,
        "resistor": state.resistor_j,
        "motor_loss": state.motor_loss_j,
        "gear_loss": state.gear_loss_j,
        "friction_brakes": state.friction_j,
        "drag": motion.drag_j,
        "rolling": motion.rolling_j,
        "height": motion.climbing_j,
        "speed": 0.5 * inertia_kg * (motion.speed_mps**2 - start_mps**2),
    }
    turnover_j = sum(map(abs, [*sources.values(), *sinks.values()])) / 2
    return {
        "fuel_kg": stacks.used_kg,
        "fuel_corrected_kg": stacks.used_kg + battery.drawn_j * battery_kg_per_j(truck),
        "soc_start": truck.battery.soc_start,
        "soc_end": battery.soc,
        "degradation_index": stacks.change_w2 / 1e6,
        "stack_starts": stacks.starts,
        "dissipated_kwh": state.resistor_j / KWH_J,
        "fc_kwh": stacks.energy_j / KWH_J,
        "grid_kwh": state.grid_j / KWH_J,
        "battery_out_kwh": battery.given_j / KWH_J,
        "battery_in_kwh": battery.taken_j / KWH_J,
        "wheel_traction_kwh": motion.traction_j / KWH_J,
        "wheel_braking_kwh": motion.braking_j / KWH_J,
        "starved_s": state.starved_s,
        "tank_empty": stacks.empty,
        "energy_residual": abs(sum(sources.values()) - sum(sinks.values())) / max(turnover_j, 1.0),
        "sources_kwh": {name: float(each / KWH_J) for name, each in sources.items()},
        "sinks_kwh": {name: float(each / KWH_J) for name, each in sinks.items()},
    }
