"""The class of a forest that averages probabilities, or of boosting, with the same winner as in float64."""

import numpy as np

from wattsplit.controller.inference.columns import column
from wattsplit.controller.inference.doubles import add_double, divide_double, split_doubles
from wattsplit.controller.inference.model import Forest
from wattsplit.controller.inference.parts import Kernel, narrowest
from wattsplit.controller.subset.decorator import block
from wattsplit.controller.subset.primitives import float_from_bits, zeros


@block
def same_number(cell: int) -> int:
    return cell


def scores_block(forest: Forest, find_leaves: Kernel) -> Kernel:
    count, classes, width = forest.trees.count, len(forest.start), forest.rows.shape[1]
    groups, divisor, first = forest.groups, forest.divisor, forest.first_column
    if width == 1:
        numbers, number_of = forest.rows.ravel(), same_number
    else:
        numbers, positions = np.unique(forest.rows.ravel(), return_inverse=True)
        number_of = column(positions, "number_of")
    heads, tails = split_doubles(np.concatenate([numbers, forest.start]))
    tails = narrowest(tails)
    starts = len(numbers)

    sizes = np.where(forest.trees.is_leaf, np.abs(forest.rows).max(axis=1)[forest.trees.value], 0)
    tree_sizes = np.maximum.reduceat(sizes, forest.trees.bounds[:-1])
    largest = np.abs(forest.start).max() + max(tree_sizes[group::groups].sum() for group in range(groups))
    # Two scores may each be off by their truncated terms and by half a unit in the last place at each addition.
    margin = float(2.1 * (count / groups + 4) * 2.0**-24 * largest + 1e-36)

    @block
    def exact_score(leaves: list[int], label: int, score: list[int]) -> None:
        score[0] = heads[starts + label]
        score[1] = tails[starts + label]
        for tree in range(count):
            k = label - first - tree % groups
            if 0 <= k < width:
                number = number_of(leaves[tree] * width + k)
                add_double(score, heads[number], tails[number])
        divide_double(score, divisor)

    @block
    def break_tie(leaves: list[int], scores: list[float], floor: float) -> int:
        """The first class with the highest float64 score, among those that reach the floor in float32."""
        best = -1
        best_head = 0
        best_tail = 0
        score = zeros(2, int)
        for label in range(classes):
            if scores[label] >= floor:
                exact_score(leaves, label, score)
                # These two integers rise with the number.
                head = score[0] ^ 0x7FFFFFFF if score[0] < 0 else score[0]
                tail = -score[1] if score[0] < 0 else score[1]
                if best < 0 or head > best_head or (head == best_head and tail > best_tail):
                    best = label
                    best_head = head
                    best_tail = tail
        return max(best, 0)

    @block
    def best_class(x: list[float]) -> int:
        """Add the leaves' scores in float32; only a result too close to call is worked out again."""
        leaves = zeros(count, int)
        find_leaves(x, leaves)
        scores = zeros(classes)
        for label in range(classes):
            scores[label] = float_from_bits(heads[starts + label])
        for tree in range(count):
            for k in range(width):
                scores[first + tree % groups + k] += float_from_bits(heads[number_of(leaves[tree] * width + k)])
        best = highest(scores)
        floor = scores[best] - margin
        for label in range(classes):
            if label != best and scores[label] >= floor:
                return break_tie(leaves, scores, floor)
        return best

    return best_class


@block
def highest(scores: list[float]) -> int:
    """The first of the highest. If all are NaN, 0."""
    best = 0
    for label in range(1, len(scores)):
        if scores[label] > scores[best]:
            best = label
    return best
