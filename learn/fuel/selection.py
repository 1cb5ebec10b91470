"""Choosing inputs as the paper does: screen out the collinear ones, then rank the rest by recursive elimination."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE

from wattsplit.controller.fuel_model import FUEL
from wattsplit.inputs.errors import InputError
from wattsplit.learn.fuel.quantities import PAPER_INPUTS
from wattsplit.learn.fuel.trips import Trip

COLLINEAR = 0.85  # the paper's section 2.1
KEPT = 3
_ROWS = 8000


@dataclass(frozen=True)
class Selection:
    """`inputs` are the units of those kept. `rows` tell what became of each candidate."""

    inputs: dict[str, str]
    rows: list[dict[str, Any]]
    correlations: dict[str, list[float]]


def select(trips: Sequence[Trip], candidates: Mapping[str, str], seed: int, *, keep_all: bool = False) -> Selection:
    """With `keep_all`, the candidates are only ranked."""
    columns = {name: np.concatenate([trip.values[name] for trip in trips]) for name in (*candidates, FUEL)}
    varying = [name for name, values in columns.items() if np.ptp(values) > 0]
    if FUEL not in varying or len(varying) < 2:
        raise InputError(f"{'No input' if FUEL in varying else 'The fuel rate never'} changes: nothing can be learnt.")
    matrix = dict(zip(varying, np.corrcoef([columns[name] for name in varying]).tolist(), strict=True))
    dropped = {name: "constant" for name in candidates if name not in varying}
    ranked: list[str] = []
    for at, name in enumerate(varying[:-1]):
        # Engine and road speed may go together, but their ratio is the gear.
        rivals = [] if keep_all or name in PAPER_INPUTS else ranked
        if twin := next((each for each in rivals if abs(matrix[each][at]) >= COLLINEAR), None):
            dropped[name] = f"collinear with {twin} (r = {matrix[twin][at]:.2f})"
        else:
            ranked.append(name)
    ranks = _ranks(columns, ranked, seed)
    dropped |= {name: "eliminated" for name, rank in ranks.items() if rank > KEPT}
    inputs = {name: unit for name, unit in candidates.items() if keep_all or name not in dropped}
    rows = [
        {
            "input": name,
            "correlation": matrix[name][-1] if name in matrix else None,
            "rank": ranks.get(name),
            "use": "used" if name in inputs else dropped[name],
        }
        for name in candidates
    ]
    return Selection(inputs, rows, matrix)


def _ranks(columns: Mapping[str, np.ndarray], names: list[str], seed: int) -> dict[str, int]:
    if len(names) == 1:
        return {names[0]: 1}
    rows = np.random.default_rng(seed).permutation(len(columns[FUEL]))[:_ROWS]
    # Large leaves, or a slow signal such as distance would rank high by telling the trips apart.
    forest = RandomForestRegressor(20, min_samples_leaf=30, random_state=seed)
    x, y = np.column_stack([columns[name][rows] for name in names]), columns[FUEL][rows] / columns[FUEL].std()
    return dict(zip(names, RFE(forest, n_features_to_select=1).fit(x, y).ranking_.tolist(), strict=True))
