"""What a powertrain tells the offline optimum, and what it gets back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

# Energy that no source can give costs this many times the dearest fuel. Any finite price keeps the bound a bound.
SHORTAGE_FACTOR = 3.0
# What a source may do in a stage: go from one mode to another, on the curve so many rows on, for so much extra fuel.
MOVE = np.dtype([("before", np.int64), ("after", np.int64), ("rows", np.int64), ("fuel_kg", float)])


@dataclass(frozen=True)
class Supply:
    """The fuel that a source needs for its power: rows of convex curves that rise from zero power.

    `curve` is the row of each stage. The battery gives what the source and the free power leave of the demand.
    A source with several modes, such as stopped and running, begins in mode 0.
    """

    power_w: np.ndarray
    fuel_kg_per_s: np.ndarray
    curve: np.ndarray
    moves: np.ndarray = field(default_factory=lambda: np.zeros(1, MOVE))

    @property
    def shortage_kg_per_j(self) -> float:
        return SHORTAGE_FACTOR * float(np.max(np.diff(self.fuel_kg_per_s[:, -2:]) / np.diff(self.power_w[:, -2:])))


@dataclass(frozen=True)
class Split:
    """For each stage: its length, mean powers, fuel and move's index. `soc` is one longer: it has the start."""

    dt_s: np.ndarray
    demand_w: np.ndarray
    source_w: np.ndarray
    battery_w: np.ndarray
    fuel_kg: np.ndarray
    move: np.ndarray
    soc: np.ndarray


class Offline(Protocol):
    """Made from the plant's parameters, for one run."""

    def needs(self, trace: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """From the next rows of the trace: `demand_w`, `free_w` that costs no fuel, and whatever `supply` needs."""

    def supply(self, needs: Mapping[str, np.ndarray]) -> Supply:
        """From the stages' means of the `needs`."""

    def adopt(self, state: Any, split: Split) -> dict[str, np.ndarray]:
        """Put the split in place of the run's own in its final state. Returns the trace's powers for each stage."""


def lower_hull(power_w: np.ndarray, fuel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least fuel for each mean power, if the source may alternate between any two of these points."""
    order = np.lexsort((fuel, power_w))
    hull: list[tuple[float, float]] = []
    for x, y in zip(power_w[order].tolist(), fuel[order].tolist(), strict=True):
        if hull and x == hull[-1][0]:
            continue
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append((x, y))
    return np.array([x for x, _ in hull]), np.array([y for _, y in hull])
