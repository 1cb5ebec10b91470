"""Generated drivers whose true model is known: an IDM written here, behind a leader whose speed swings."""

from itertools import pairwise

import numpy as np
import pandas as pd

from wattsplit.learn.following.pairs import Pair

HEADER = ["pair", "time_s", "gap_m", "speed_mps", "lead_speed_mps"]


def generated(number, headway_s=1.5, duration_s=60):
    phase = np.random.default_rng(number).uniform(0, 6, 2)
    time_s = np.arange(duration_s * 10) / 10
    lead = 9 + 4 * np.sin(time_s / 7 + phase[0]) + np.sin(time_s / 2 + phase[1])
    gaps, speeds = [2.5 + headway_s * lead[0]], [lead[0]]
    for now, then in pairwise(lead):
        gap, speed = gaps[-1], speeds[-1]
        wanted = 2.5 + max(speed * headway_s + speed * (speed - now) / (2 * np.sqrt(1.2 * 1.8)), 0)
        speeds.append(speed + 0.12 * (1 - (speed / 30) ** 4 - (wanted / gap) ** 2))
        gaps.append(gap + (now + then - speed - speeds[-1]) * 0.05)
    return Pair(f"pair {number}", str(number), np.array(gaps), np.array(speeds), lead)


def crowd(count):
    """Even drivers keep about 1 s, odd ones about 2.4 s."""
    return [generated(at, (1.0, 2.4)[at % 2] + 0.01 * at) for at in range(count)]


def frame(pairs):
    columns = [(e.driver, np.arange(len(e)) / 10, e.gap_m, e.speed_mps, e.lead_speed_mps) for e in pairs]
    return pd.concat([pd.DataFrame(dict(zip(HEADER, each, strict=True))) for each in columns], ignore_index=True)


def saved(table, path, **options):
    table.to_csv(path, index=False, **options)
    return path
