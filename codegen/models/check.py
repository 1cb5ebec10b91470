"""Comparing an export with the estimator. What differs by more than is promised is refused."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wattsplit.codegen.models import reference
from wattsplit.codegen.models.convert import predictions
from wattsplit.codegen.models.pipelines import kind_of
from wattsplit.codegen.models.probes import probes
from wattsplit.codegen.models.run import Runner
from wattsplit.controller.inference.model import Model
from wattsplit.inputs.errors import CheckError

TOLERANCE = 1e-5  # of an output's range
TOLERANCE_OUT_OF_RANGE = 1e-3  # for layers, whose float32 error grows with the inputs


@dataclass(frozen=True)
class Verdict:
    inputs: dict[str, int]  # how many of each kind
    error: float  # the largest within the ranges, as a share of the output's range; 0 for a classifier
    within_margin: int  # inputs that differ, but lie within the rounding margin of a threshold or a class border


def check(model: Model, estimator: Any, run: Runner) -> Verdict:
    """`model` is `estimator` converted, and not yet pruned or merged. `estimator` may itself be a `Model`."""
    sets = probes(model)
    expected = {kind: _expected(model, estimator, x) for kind, x in sets.items()}
    is_dense = not model.forest
    if not model.labels:
        values = np.concatenate([expected[kind] for kind in ("random", "thresholds") if kind in sets])
    else:
        values = reference.layer_outputs(model, sets["random"]) if is_dense else np.zeros((1, 1))
    span = np.ptp(values, axis=0)
    worst, excused = 0.0, 0
    for kind, x in sets.items():
        got, wanted = run(x), expected[kind]
        allowed = TOLERANCE * span
        if is_dense and kind == "out of range":
            far = reference.layer_outputs(model, x)
            allowed = TOLERANCE_OUT_OF_RANGE * np.maximum(span, np.abs(far))
        if model.labels:
            wrong = got != wanted
        else:
            with np.errstate(all="ignore"):
                nearest = wanted.astype(np.float32)
                error = np.where((got == nearest) | (np.isnan(got) & np.isnan(wanted)), 0, np.abs(got - wanted))
                wrong = ~(error <= np.fmax(allowed, 0) + np.nan_to_num(np.spacing(np.abs(nearest)))).all(axis=1)
            if kind == "random":
                worst = float((error[~wrong] / np.where(span > 0, span, np.inf)).max(initial=0))
        rows = np.flatnonzero(wrong)
        if is_dense and model.labels:
            limits = np.broadcast_to(allowed, (len(x), len(span)))[rows].max(axis=1)
            near = _near_border(model, x[rows], got[rows], wanted[rows], limits)
        else:
            near = _near_threshold(model, x[rows])
        excused += int(near.sum())
        if not near.all():
            row = rows[~near][0]
            hint = " Scale its inputs and outputs, or state narrower ranges." if is_dense else ""
            raise CheckError(
                f"This {kind_of(estimator).rpartition('.')[2]} cannot be reproduced in float32: {(~near).sum():,} of "
                f"{len(x):,} inputs ({kind}) differ. For x = {x[row].tolist()[:12]} the export gives "
                f"{got[row].tolist()}, and the model {wanted[row].tolist()}.{hint}"
            )
    return Verdict({kind: len(x) for kind, x in sets.items()}, worst, excused)


def _expected(model: Model, estimator: Any, x: np.ndarray) -> np.ndarray:
    x = model.grid.snap(x) if model.grid else x
    if isinstance(estimator, Model):
        return reference.evaluate(estimator, x)
    try:
        return predictions(estimator, x)
    except ValueError as error:
        if not np.isnan(x).any():
            raise CheckError(f"The {kind_of(estimator)} itself fails: {str(error).splitlines()[0]}") from None
        return reference.evaluate(model, x)  # it refuses NaN, so the documented answer applies


def _near_border(model: Model, x: np.ndarray, got: np.ndarray, wanted: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Whether the two classes' scores are as close as two outputs may be off."""
    scores, rows = reference.layer_outputs(model, x), np.arange(len(x))
    if scores.shape[1] == 1:
        return np.abs(scores[:, 0]) <= limits
    return np.abs(scores[rows, got] - scores[rows, wanted]) <= 2 * limits


def _near_threshold(model: Model, x: np.ndarray) -> np.ndarray:
    near = np.zeros(len(x), bool)
    if model.forest and model.layers:
        values, margins = reference.layer_outputs(model, x), reference.rounding_margins(model, x)
        for feature, cuts in model.forest.trees.cuts.items():
            low, high = (values[:, feature] + side * margins[:, feature] for side in (-1, 1))
            near |= np.searchsorted(cuts, low) < np.searchsorted(cuts, high, side="right")
    return near
