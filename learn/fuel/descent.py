"""Least squares for a small ReLU network by SciPy's L-BFGS, in float32.

scikit-learn's MLP cannot start from given weights, nor be held near them, which fine-tuning needs.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from wattsplit.controller.inference.model import Dense, Model

Weights = list[np.ndarray]
"""For each layer, inputs by outputs, with the biases as a last row."""

_CHUNK_ROWS = 2048  # so that the activations stay in the processor's cache


class Problem:
    """Rows, standardised. Weights in these units are of like size, so one penalty suits them all."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.centre = x.mean(axis=0, dtype=np.float64).astype(np.float32)
        spread = x.std(axis=0, dtype=np.float64)
        self.spread = np.where(spread > 1e-6 * np.abs(self.centre), spread, 1.0)
        self.level, self.size = float(y.mean()), float(y.std()) or 1.0
        self.x = (x.astype(np.float32) - self.centre) / self.spread.astype(np.float32)
        self.y = ((y - self.level) / self.size).astype(np.float32)[:, None]

    def random_weights(self, hidden: Sequence[int], seed: int) -> Weights:
        """Glorot's uniform start."""
        random, sizes = np.random.default_rng(seed), pairwise((self.x.shape[1], *hidden, 1))
        return [random.uniform(-1, 1, (a + 1, b)) * np.sqrt(6 / (a + b)) for a, b in sizes]

    def weights_of(self, network: Model) -> Weights:
        weights = [np.vstack([layer.weights.T, layer.bias]).astype(np.float64) for layer in network.layers]
        weights[0][-1] += (self.centre - (0.0 if network.centre is None else network.centre)) @ weights[0][:-1]
        weights[0][:-1] *= self.spread[:, None]
        weights[-1][-1] -= self.level
        weights[-1] /= self.size
        return weights

    def network(self, weights: Weights, ranges: np.ndarray) -> Model:
        weights = [each.copy() for each in weights]
        weights[-1] *= self.size
        weights[-1][-1] += self.level
        weights[0][:-1] /= self.spread[:, None]
        activations = ["relu"] * (len(weights) - 1) + ["identity"]
        layers = tuple(
            Dense(np.ascontiguousarray(each[:-1].T, np.float32), each[-1].astype(np.float32), activation)
            for each, activation in zip(weights, activations, strict=True)
        )
        return Model(ranges, centre=self.centre, layers=layers)

    def solve(
        self, start: Weights, penalty: float, iterations: int, rows: np.ndarray | None = None, *, anchored: bool = False
    ) -> Weights:
        """Minimises the squared errors plus `penalty` times the squared weights or, if `anchored`, their changes."""
        x, y = (self.x, self.y) if rows is None else (self.x[rows], self.y[rows])
        first, cuts = np.concatenate([each.ravel() for each in start]), np.cumsum([each.size for each in start])[:-1]
        is_weight = np.concatenate([np.arange(each.size) < each[:-1].size for each in start])

        def layers(flat: np.ndarray) -> Weights:
            return [part.reshape(each.shape) for part, each in zip(np.split(flat, cuts), start, strict=True)]

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            held = (flat - first * anchored) * is_weight
            loss, gradient, weights = penalty * float(held @ held), penalty * held, layers(flat.astype(np.float32))
            slopes = layers(gradient)
            for at in range(0, len(x), _CHUNK_ROWS):
                loss += _backpropagate(weights, x[at : at + _CHUNK_ROWS], y[at : at + _CHUNK_ROWS], slopes)
            return loss / (2 * len(x)), gradient / len(x)

        # One thread is the quickest for small layers, and gives the same sums whatever the number of cores.
        with threadpool_limits(1), np.errstate(all="ignore"):
            return layers(minimize(objective, first, jac=True, method="L-BFGS-B", options={"maxiter": iterations}).x)


def _backpropagate(weights: Weights, x: np.ndarray, y: np.ndarray, slopes: Weights) -> float:
    """Returns the sum of squared errors, and adds half its gradient to `slopes`."""
    values, ones = [x], np.ones(len(x), np.float32)
    for each in weights:
        sums = values[-1] @ each[:-1]
        sums += each[-1]
        values.append(sums if each is weights[-1] else np.maximum(sums, 0, out=sums))
    error = values.pop() - y
    loss = float(np.square(error, dtype=np.float64).sum())
    for each, slope, inputs in zip(weights[::-1], slopes[::-1], values[::-1], strict=True):
        slope[:-1] += inputs.T @ error
        slope[-1] += ones @ error
        if inputs is not x:
            error = np.dot(error, each[:-1].T)
            error *= inputs > 0
    return loss
