"""The reward for one decision, in grams of fuel: equation 44 without its extra term."""

import numpy as np

from wattsplit.controller.eco.scenario import Scenario
from wattsplit.plant.eco.traffic import NOWHERE_M
from wattsplit.sim.eco.cost import Cost

# A missed green would drown the grams that everything else is about.
MOST_G = 8.0
# Both of the paper's boundary points. Only at 1 do the pieces of equation 36 meet.
BOUNDARY = 1.0
_LINE = ("place_m", "cycle_s", "green_s", "offset_s")


def signal_penalty(speed_mps: np.ndarray, low_mps: np.ndarray, high_mps: np.ndarray) -> np.ndarray:
    """Equation 36: zero within the green window, then the square of the speed's excess, then its logarithm."""
    squared = np.maximum(np.maximum(speed_mps - high_mps, low_mps - speed_mps), 0) ** 2
    return np.where(squared <= BOUNDARY, squared, BOUNDARY + np.log(np.maximum(squared, BOUNDARY)))


class Before:
    """The cars before a decision takes effect.

    Speed, height and distance are credited at once with the fuel that they will save or need, and time is charged as
    lateness after the signals that are heard. So a missed green costs when it is missed, waiting costs nothing more,
    and discounting does not reward a rush to a red light.
    """

    def __init__(self, cost: Cost, states: np.ndarray) -> None:
        self._cost, self._moment, outlook = cost, cost.moment(states), states["outlook"]
        self._limit_mps = outlook["zone_mps"].copy()
        self._lines = [{key: outlook["lines"][key][:, at].copy() for key in _LINE} for at in (0, 1)]
        for line in self._lines:
            line["place_m"][line["place_m"] - self._moment.place_m > cost.car.traffic.radio_m] = -NOWHERE_M
        self._balance_g = self._balance(states)

    def _balance(self, states: np.ndarray) -> np.ndarray:
        cost, now = self._cost, self._cost.moment(states)
        covered_g = cost.cruise_g_per_m(self._limit_mps) * (now.place_m - self._moment.place_m)
        late_g = cost.time_g_per_s * now.lateness_s(self._limit_mps, self._lines)
        return cost.stored_g(states) + covered_g - cost.spent_g(states) - late_g

    def reward(self, states: np.ndarray, memories: np.ndarray, signal_g: float) -> np.ndarray:
        """`memories` are the strategies' own, with the window as the controller sees it."""
        window = memories["window"]
        penalty = signal_penalty(memories["scene"]["speed_mps"], window["low_mps"], window["high_mps"])
        at_signal = memories["scenario"] == Scenario.INTERSECTION
        return (self._balance(states) - self._balance_g).clip(-MOST_G, MOST_G) - signal_g * penalty * at_signal
