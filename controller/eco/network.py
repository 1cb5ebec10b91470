"""A policy's networks, and their file. The weights are calibration, so all policies share one compiled controller."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wattsplit.controller import block, zeros
from wattsplit.controller.eco.features import FEATURES
from wattsplit.controller.eco.scenario import Scenario
from wattsplit.controller.inference.scores import highest
from wattsplit.inputs.errors import InputError
from wattsplit.inputs.model_file import pack_arrays, read_arrays

# The accelerations to choose from, in m/s². At town speeds, -0.15 is about coasting.
ACTIONS = (-1.5, -0.9, -0.45, -0.15, 0.0, 0.4, 0.9, 1.5, 2.5)
INPUTS, OUTPUTS = len(FEATURES), len(ACTIONS)
# Three narrow networks have about as many weights as one wide one.
LAYERED_UNITS, FLAT_UNITS = 32, 64
KIND = "eco-policy"
SHIPPED = Path(__file__).with_name("data")
ALGORITHMS = ("ppo", "a2c", "a3c", "dqn")
TRAINED = tuple(name + suffix for name in ALGORITHMS for suffix in ("", "-flat"))


def shape_of(layered: bool) -> tuple[int, int, int]:
    """The number of networks, the units in each of their two hidden layers, and the weights of one."""
    units = LAYERED_UNITS if layered else FLAT_UNITS
    return len(Scenario) if layered else 1, units, units * (INPUTS + 1) + (units + OUTPUTS) * (units + 1)


LAYERED_SIZE = shape_of(True)[2]
CAPACITY = max(len(Scenario) * LAYERED_SIZE, shape_of(False)[2])


@dataclass(frozen=True, eq=False)
class Policy:
    """`weights` has network after network, layer after layer, and for each unit its bias and then its weights."""

    layered: bool
    weights: np.ndarray

    def padded(self) -> np.ndarray:
        return np.pad(self.weights.astype(np.float32), (0, CAPACITY - len(self.weights)))

    def to_bytes(self, origin: str) -> bytes:
        header = {"kind": KIND, "origin": origin, "layered": self.layered, "features": FEATURES, "actions": ACTIONS}
        return pack_arrays(header, {"weights": self.weights.astype(np.float32)})


def read_policy(source: str | Path) -> Policy:
    """A shipped policy by its name, or a file."""
    path = SHIPPED / f"{source}.npz" if source in TRAINED else Path(source)
    header, arrays = read_arrays(path)
    layered, weights = header.get("layered"), arrays.get("weights")
    if header.get("kind") != KIND or not isinstance(layered, bool) or weights is None:
        raise InputError(f"{path}: not an eco-driving policy. `wattsplit train eco --out DIR` writes them.")
    networks, _, size = shape_of(layered)
    if [header.get("features"), header.get("actions")] != [list(FEATURES), list(ACTIONS)]:
        raise InputError(f"{path}: was trained on other features or actions than this release has. Train it again.")
    if weights.shape != (networks * size,) or weights.dtype != np.float32 or not np.isfinite(weights).all():
        raise InputError(f"{path}: the policy is damaged: it needs {networks * size} finite float32 weights.")
    return Policy(layered, weights)


@block
def layer(weights: list[float], start: int, x: list[float], inputs: int, y: list[float], units: int) -> int:
    """The weighted sums of one layer. Returns where the next layer starts."""
    at = start
    for unit in range(min(units, len(y))):
        total = weights[at]
        for i in range(min(inputs, len(x))):
            total += weights[at + 1 + i] * x[i]
        y[unit] = total
        at += inputs + 1
    return at


@block
def rectify(x: list[float]) -> None:
    for at in range(len(x)):
        x[at] = max(0.0, x[at])


@block
def best_action(weights: list[float], layered: bool, scenario: Scenario, x: list[float]) -> int:
    """The action with the highest score."""
    units = LAYERED_UNITS if layered else FLAT_UNITS
    first = zeros(FLAT_UNITS)
    second = zeros(FLAT_UNITS)
    scores = zeros(OUTPUTS)
    at = layer(weights, scenario * LAYERED_SIZE if layered else 0, x, INPUTS, first, units)
    rectify(first)
    at = layer(weights, at, first, units, second, units)
    rectify(second)
    layer(weights, at, second, units, scores, OUTPUTS)
    return highest(scores)
