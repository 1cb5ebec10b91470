"""What the tuner minimises, in kg of fuel. No way of using less fuel by doing less of the job lowers it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from wattsplit.inputs.errors import InputError
from wattsplit.sim import loop
from wattsplit.sim.case import Case
from wattsplit.sim.optimum import Demand

SOC_STEP = SOC_BAND = 0.05
# A starved second withholds at most the motor's whole power. It costs this many times the shortage price of that, so
# that neither fuel nor wear is worth starving for.
STARVING_FACTOR = 5.0
FAILED_KG = 1e6
MAX_WEIGHT = 100.0


@dataclass(frozen=True)
class Weights:
    """In kg of fuel: for a kW²/s of the degradation index, for a stack's start, for a kWh from the grid, and for a kWh
    by which the final charge is further than `SOC_BAND` from the first."""

    degradation: float = 1e-5
    start: float = 0.01
    grid: float = 0.0
    drift: float = 0.03

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self)):
            if not 0 <= getattr(self, name) <= MAX_WEIGHT:
                raise InputError(f"The {name} weight is {getattr(self, name):g}, outside 0 to {MAX_WEIGHT:g}.")


class Judge:
    """Scores calibrations on one route.

    The rule that corrects fuel has one rate, so a tuner would learn to end empty where fuel is dearer than that, and
    full where it is cheaper or a catenary gives charge away. A change of charge is therefore also valued at what it
    costs the optimum on this route, and the run gets the worse of the two.
    """

    def __init__(self, case: Case, weights: Weights) -> None:
        self.case, self.weights = case, weights
        self._demand: Demand | None = None
        self._optima: dict[int, float] = {}
        self._shortage_kg_per_s = 0.0

    def _optimum_kg(self, demand: Demand, soc_change: float) -> float:
        """Interpolated between final charges `SOC_STEP` apart, each solved when first needed."""
        cells = soc_change / SOC_STEP
        ends = sorted({math.floor(cells), math.ceil(cells)})
        for end in (each for each in ends if each not in self._optima):
            self._optima[end] = demand.solve(self.case.values["battery.soc_start"] + end * SOC_STEP).fuel_kg
        return float(np.interp(cells, ends, [self._optima[each] for each in ends]))

    def score(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The run's summary, with `score_kg` and whether it `failed` to drive the route on its tank."""
        case = self.case.with_values(values)
        demand = self._demand or Demand(case)
        run = loop.run(case, [] if self._demand else [demand])
        if run["stranded"] or run["tank_empty"]:
            undone = 1 - run["distance_km"] * 1000 / max(self.case.course.length_m, 1.0)
            return run | {"score_kg": FAILED_KG * (1 + max(undone, 0.0)) + run["starved_s"], "failed": True}
        if not self._demand:
            self._demand = demand
            self._shortage_kg_per_s = STARVING_FACTOR * demand.shortage_kg_per_j() * case.values["motor.power_w"]
        change = run["soc_end"] - run["soc_start"]
        change_kg = self._optimum_kg(demand, change) - self._optimum_kg(demand, 0.0)
        score_kg = (
            max(run["fuel_corrected_kg"], run["fuel_kg"] - change_kg)
            + self._shortage_kg_per_s * run["starved_s"]
            + self.weights.degradation * run["degradation_index"]
            + self.weights.start * run["stack_starts"]
            + self.weights.grid * run["grid_kwh"]
            + self.weights.drift * max(abs(change) - SOC_BAND, 0.0) * case.values["battery.energy_j"] / 3.6e6
        )
        return run | {"score_kg": score_kg, "failed": False}
