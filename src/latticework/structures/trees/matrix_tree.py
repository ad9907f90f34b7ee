"""The marginals of spanning trees with one root, by the matrix-tree theorem (Koo et al. 2007).

Scores are as in `eisner`, and time is cubic. The determinant is found by Gaussian elimination in
which each pivot is the sum of its column's other entries (Grassmann, Taksar and Heyman 1985). That
never subtracts, so it stays exact where a likely cycle makes the Laplacian nearly singular, and it
can run on logarithms. The marginals come from running the elimination backwards.
"""

from typing import NamedTuple

import numpy as np

from latticework._jit import inline, inner
from latticework.arrays import Floats, Ints
from latticework.structures.trees.edmonds import Edmonds, edmonds
from latticework.structures.trees.semirings import (
    LEAST_PLAIN,
    LOG,
    PLAIN,
    as_log,
    as_probability,
    normalise,
    of_probability,
    one,
    over,
    plus,
    times,
    zero,
)


class MatrixTree(NamedTuple):
    """Buffers for sentences up to some length. Node 0 is the root, and the words follow.

    The word that heads the best tree comes first, since it reaches all others: no pivot is zero.
    """

    best: Edmonds
    heads: Ints  # (longest,)
    nodes: Ints  # (longest,): of each word
    arcs: Floats  # (longest, longest)
    weights: Floats  # (nodes, nodes): [h, d] sums the paths from h to d through eliminated nodes
    slopes: Floats  # (nodes, nodes): of the log-partition in those
    pivots: Floats  # (nodes,)
    entering: Floats  # (nodes,): how often a path from each node goes through the eliminated one
    leaving: Floats  # (nodes,): and a path to each

    @inner
    def argmax(self, scores: Floats, n: int, heads: Ints) -> None:
        self.best.argmax(scores, n, heads)

    @inner
    def marginals(self, scores: Floats, n: int, out: Floats) -> float:
        """Fill `out` like `scores`, and return the log-partition."""
        _order(self, scores, n)
        ring, shift, total = PLAIN, 0.0, 0.0
        for ring in range(PLAIN, LOG + 1):
            shift, pivots = normalise(ring, scores, n, self.arcs), _eliminate(self, ring, n)
            total = pivots + as_log(ring, self.weights[0, 1])
            if pivots > LEAST_PLAIN and total > LEAST_PLAIN:
                break
        _restore(self, ring, n)
        for h in range(n):
            for d in range(n):
                slope = self.slopes[self.nodes[h] * (h != d), self.nodes[d]]
                out[h, d] = as_probability(ring, times(ring, slope, self.arcs[h, d]))
        return shift + total if pivots > -np.inf else -np.inf


def matrix_tree(longest: int) -> MatrixTree:
    numbers, size = np.zeros((2, longest), np.int64), longest + 1
    matrices = np.zeros((longest, longest)), *np.zeros((2, size, size))
    return MatrixTree(edmonds(longest), *numbers, *matrices, *np.zeros((3, size)))


@inner
def _order(work: MatrixTree, scores: Floats, n: int) -> None:
    work.best.argmax(scores, n, work.heads)
    for d in range(n):
        work.nodes[d] = d + 1
        if work.heads[d] == d:
            work.nodes[0], work.nodes[d] = d + 1, 1


@inner
def _eliminate(work: MatrixTree, ring: int, n: int) -> float:
    """All words but the first. Returns the log of the pivots' product.

    A pivot leaves the root's arc out, which is the limit in which a second root is infinitely rare.
    """
    weights, total = work.weights, 0.0
    for h in range(n):
        for d in range(n):
            weights[work.nodes[h] * (h != d), work.nodes[d]] = work.arcs[h, d]
    for k in range(n, 1, -1):
        pivot = zero(ring)
        for h in range(1, k):
            pivot = plus(ring, pivot, weights[h, k])
        work.pivots[k], total = pivot, total + as_log(ring, pivot)
        for h in range(k):
            weights[h, k] = step = over(ring, weights[h, k], pivot)
            row, onward = weights[h, 1:k], weights[k, 1:k]
            for d in range(np.uint64(k - 1)):
                row[d] = plus(ring, row[d], times(ring, step, onward[d]))
        for h in range(1, k):
            weights[h, h] = zero(ring)
    return total


@inner
def _restore(work: MatrixTree, ring: int, n: int) -> None:
    """Put the words back in turn. Each slope is a probability over its weight."""
    weights, slopes = work.weights, work.slopes
    slopes[0, 1], slopes[1, 1] = over(ring, one(ring), weights[0, 1]), zero(ring)
    for k in range(2, n + 1):
        n_paths = _count_paths(work, ring, k)
        for h in range(k):
            # Node k has one head, however many paths go through it.
            own = as_probability(ring, weights[h, k]) * (1 - n_paths) if h else 0.0
            weight = times(ring, weights[h, k], work.pivots[k])
            slopes[h, k] = _slope(ring, work.entering[h] + own, weight)
        for d in range(1, k):
            slopes[k, d] = _slope(ring, work.leaving[d], weights[k, d])
        slopes[k, k] = zero(ring)


@inner
def _count_paths(work: MatrixTree, ring: int, k: int) -> float:
    """Fill `entering` and `leaving`, and return the expected number of paths through node k."""
    onward, leaving, total = work.weights[k, 1:k], work.leaving[1:k], 0.0
    for d in range(k - 1):
        leaving[d] = 0.0
    for h in range(k):
        slopes, step, entering = work.slopes[h, 1:k], work.weights[h, k], 0.0
        for d in range(np.uint64(k - 1)):
            path = as_probability(ring, times(ring, slopes[d], times(ring, step, onward[d])))
            entering += path
            leaving[d] += path
        work.entering[h], total = entering, total + entering
    return total


@inline
def _slope(ring: int, probability: float, weight: float) -> float:
    if probability > 0 and weight > zero(ring):
        return over(ring, of_probability(ring, min(probability, 1.0)), weight)
    return zero(ring)
