"""A forest of few inputs as one tree with the same answer everywhere."""

import math
from dataclasses import replace

import numpy as np

from wattsplit.controller.inference.model import Forest
from wattsplit.controller.inference.trees import LEAF, Trees

MAX_AXES = 4
MAX_NUMBERS = 1 << 24  # in memory at once
MAX_ADDITIONS = 3e9
MAX_BOXES = 2_000_000
MAX_SPLITS = 25_000


def merged(forest: Forest, classes: int) -> Forest | None:
    """None if the forest has too many inputs or thresholds, or the tree would be too large."""
    trees = forest.trees
    numbers = math.prod(trees.lattice_shape) * max(classes, 1)
    small = numbers <= MAX_NUMBERS and numbers * trees.count <= MAX_ADDITIONS
    several_outputs = not classes and len(forest.start) > 1
    if several_outputs or not (
        small and 0 < len(trees.cuts) <= MAX_AXES and trees.splits << len(trees.cuts) <= MAX_BOXES
    ):
        return None
    tree = _grow(_answers(forest, classes), trees.cuts)
    if tree is None:
        return None
    return Forest(tree, "votes") if classes else replace(forest, trees=tree)


def _answers(forest: Forest, classes: int) -> np.ndarray:
    """The class, or the sum of the leaves, in each cell of the lattice: the estimator's own sums, in its order."""
    shape = forest.trees.lattice_shape
    if forest.combine == "sum":
        total = np.zeros(shape, np.int32)
        for _, value, cells in forest.trees.boxes():
            total[cells] += value
        return total
    scores = np.zeros((classes, *shape))
    for label, start in enumerate(forest.start):
        scores[label] = start
    for tree, value, cells in forest.trees.boxes():
        if forest.combine == "votes":
            scores[value][cells] += 1
            continue
        for label, term in enumerate(forest.rows[value].tolist(), forest.first_column + tree % forest.groups):
            if term:
                scores[label][cells] += term
    scores /= forest.divisor
    return scores.argmax(axis=0).astype(np.int16)


def _grow(answers: np.ndarray, cuts: dict[int, np.ndarray]) -> Trees | None:
    """Cut where the answer changes along most of the cut's length, since such a border needs only one split."""
    features = list(cuts)
    nodes: list[tuple[int, float, int]] = []
    # With each region, the threshold after each of its slices, by axis. The last two slices are numbers and NaN.
    stack = [(answers, [np.append(values, np.inf) for values in cuts.values()])]
    while stack:
        region, borders = stack.pop()
        best = (0.0, 0, 0)
        for axis in range(region.ndim):
            if region.shape[axis] == 1:
                continue
            lines = region.swapaxes(0, axis)
            changes = (lines[1:] != lines[:-1]).reshape(len(lines) - 1, -1).sum(axis=1)
            kept = np.flatnonzero(changes)
            region, borders[axis] = region.take(np.append(kept, -1), axis), borders[axis][kept]
            if len(kept):
                middle = (np.arange(len(kept)) + 1) / (len(kept) + 1)
                worth = changes[kept] / lines[0].size * (middle * (1 - middle)) ** 0.25
                best = max(best, (float(worth.max()), axis, int(worth.argmax())))
        worth_of_best, axis, at = best
        if not worth_of_best:
            nodes.append((LEAF, 0.0, region.item()))
            continue
        nodes.append((features[axis], borders[axis][at], 0))
        # Every distinct answer needs a leaf.
        if len(nodes) > 2 * MAX_SPLITS or (len(nodes) == 1 and len(np.unique(region)) > MAX_SPLITS):
            return None
        for cells, own_borders in ((slice(at + 1, None), borders[axis][at + 1 :]), (slice(at + 1), borders[axis][:at])):
            stack.append(
                (region[(slice(None),) * axis + (cells,)], [*borders[:axis], own_borders, *borders[axis + 1 :]])
            )
    feature, threshold, value = zip(*nodes, strict=True)
    nan_left = np.zeros(len(nodes), bool)
    return Trees(np.array(feature, np.int32), np.array(threshold, np.float32), nan_left, np.array(value, np.int32))
