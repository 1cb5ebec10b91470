"""Training episodes: a stretch of history to infer the style from, and the driving that came after it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from wattsplit.controller.following.policy import EARLIER_S, RECENT_S
from wattsplit.learn.following.pairs import DT_S, HISTORY, LEAST_JUDGED_S, Pair, acceleration_mps2
from wattsplit.learn.following.styles import Histories

STRIDE = 5  # samples to a training step
STEP_S = STRIDE * DT_S
STEPS = 120
_MOST_EPISODES = 12_000


@dataclass(frozen=True, eq=False)
class Episodes:
    """`signals` has gap, speed, acceleration, and the leader's speed, plain and through the policy's two filters."""

    histories: Histories
    signals: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    def take(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Signals by step and episode, and which steps lie within their pair."""
        at = self.starts[chosen] + STRIDE * np.arange(STEPS)[:, None]
        return self.signals[:, np.minimum(at, self.stops[chosen] - 1)], at < self.stops[chosen]


def _low_pass(values: np.ndarray, time_constant_s: float) -> np.ndarray:
    share = DT_S / (time_constant_s + DT_S)
    return values[0] + lfilter([share], [1, share - 1], values - values[0])


def signals_of(pair: Pair) -> np.ndarray:
    filtered = [_low_pass(pair.lead_speed_mps, each) for each in (RECENT_S, EARLIER_S)]
    return np.array([pair.gap_m, pair.speed_mps, acceleration_mps2(pair.speed_mps), pair.lead_speed_mps, *filtered])


def make_episodes(pairs: Sequence[Pair]) -> Episodes:
    """One starts every second, or more rarely in a large data set."""
    spacing = max(round(1 / DT_S), sum(map(len, pairs)) // _MOST_EPISODES)
    bounds = np.cumsum([0, *map(len, pairs)])
    needed = HISTORY + round(LEAST_JUDGED_S / DT_S)
    places = [(at, start) for at, each in enumerate(pairs) for start in range(0, len(each) - needed + 1, spacing)]
    owners, offsets = np.array(places).T
    return Episodes(
        Histories.of([pairs[at].part(start, start + HISTORY) for at, start in places]),
        np.hstack([signals_of(each.cleaned()) for each in pairs]).astype(np.float32),
        bounds[owners] + offsets + HISTORY - 1,
        bounds[owners + 1],
    )
