"""Exact inference over labels that are on or off, with pair terms along a tree (Pearl 1988).

`pairs` is two padded rows: each label's bias, and its reward for being on with its parent.
"""

from typing import NamedTuple

import numpy as np

from latticework._jit import inline, inner, kernel
from latticework.arrays import Floats, Ints


class Tree(NamedTuple):
    parents: Ints  # int32 (labels,): -1 for a root
    order: Ints  # int32 (labels,): parents before their children


@inline
def _either(gain: float, temperature: float) -> float:
    """max(0, gain), smoothed if the temperature is above 0."""
    if temperature == 0:
        return max(gain, 0.0)
    return float(max(gain, 0.0) + temperature * np.log1p(np.exp(-abs(gain) / temperature)))


@inner
def _collect(tree: Tree, pairs: Floats, width: int, temperature: float, gains: Floats) -> float:
    """Turn each score into what its label's subtree gains by it, with the parent off."""
    total = 0.0
    for k in range(len(tree.order) - 1, -1, -1):
        label = tree.order[k]
        gains[label] += pairs[label]
        alone = _either(gains[label], temperature)
        total += alone
        if tree.parents[label] >= 0:
            together = _either(gains[label] + pairs[width + label], temperature)
            gains[tree.parents[label]] += together - alone
    return total


@inner
def tree_argmax(tree: Tree, pairs: Floats, width: int, scores: Floats, best: Ints) -> float:
    """Write the best 0/1 labelling to `best`, and return its score. Overwrites `scores`."""
    total = _collect(tree, pairs, width, 0.0, scores)
    for label in tree.order:
        parent = tree.parents[label]
        reward = pairs[width + label] if parent >= 0 and best[parent] else 0.0
        best[label] = scores[label] + reward > 0
    return total


@inner
def tree_marginals(
    tree: Tree, pairs: Floats, width: int, temperature: float, scores: Floats, edges: Floats
) -> float:
    """Replace scores by marginals, and return the smoothed maximum. `edges` is like `pairs`."""
    total = _collect(tree, pairs, width, temperature, scores)
    for label in tree.order:
        above = scores[tree.parents[label]] if tree.parents[label] >= 0 else 0.0
        both = above / (1 + np.exp(-(scores[label] + pairs[width + label]) / temperature))
        scores[label] = both + (1 - above) / (1 + np.exp(-scores[label] / temperature))
        edges[label], edges[width + label] = scores[label], both
    return total


@kernel
def batch_tree_argmax(tree: Tree, pairs: Floats, scores: Floats, best: Ints) -> None:
    for i in range(len(scores)):
        tree_argmax(tree, pairs, scores.shape[1], scores[i], best[i])
