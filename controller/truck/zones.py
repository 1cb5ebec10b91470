"""What each zone type says of the energy that a stretch of road takes, and the file that holds it."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from wattsplit.controller import block
from wattsplit.controller.vehicle import BodyData
from wattsplit.inputs.toml import Section, read_toml, validate

MAX_ZONES = 8
Coefficient = Annotated[float, Field(ge=-1e3, le=1e3)]


class Zone(Section):
    """Traction energy per metre = mass * (level + climb * grade) + drag area * drag * speed². The means are a guide."""

    mean_power_w: float
    mean_kwh_per_km: float
    level_j_per_kg_m: Coefficient
    climb_j_per_kg_m: Coefficient
    drag_kg_per_m3: Coefficient


class Zones(Section):
    zone: Annotated[list[Zone], Field(min_length=2, max_length=MAX_ZONES)]

    def table(self) -> Any:
        """Three coefficients a zone, as the array that blocks take for a `list[float]`."""
        rows = [(each.level_j_per_kg_m, each.climb_j_per_kg_m, each.drag_kg_per_m3) for each in self.zone]
        return np.array(rows, np.float32).ravel()


def read_zones(path: Path) -> Zones:
    return validate(Zones, read_toml(path), path)


@block
def zone_j_per_m(energy: list[float], zone: int, body: BodyData, speed_mps: float, grade: float) -> float:
    """Expected traction energy. The paper has one mean a zone; we let it vary with grade, speed and vehicle."""
    by_mass = body.mass_kg * (energy[3 * zone] + energy[3 * zone + 1] * grade)
    return by_mass + body.drag_coefficient * body.frontal_area_m2 * energy[3 * zone + 2] * speed_mps * speed_mps
