"""The marginals of spanning trees with one root, by the matrix-tree theorem (Koo et al. 2007).

Scores are as in `eisner`, and time is cubic. The determinant is found by Gaussian elimination in
which each pivot is the sum of its column's other entries (Grassmann, Taksar and Heyman 1985). That
never subtracts, so it stays exact where a likely cycle makes the Laplacian nearly singular, and it
can run on logarithms. The marginals come from running the elimination backwards.
"""

from typing import NamedTuple

import numpy as np

from latticework._jit import inline, inner
from latticework._jit.rows import copy_rows
from latticework._jit.simd import LANES, load, store
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.structures.semirings import (
    LOG,
    PLAIN,
    add_scaled,
    as_log,
    as_probabilities,
    clear,
    copy,
    dot,
    one,
    over,
    plus,
    row_stride,
    times,
    zero,
)
from latticework.structures.trees.edmonds import Edmonds, edmonds
from latticework.structures.trees.scaling import LEAST_PLAIN, normalise

_SWAMPING = 100.0  # The log of a slope beside which a count of paths is nothing.


class MatrixTree(NamedTuple):
    """Buffers for sentences up to some length.

    A matrix is flat (longest + 3, stride). Its row 0 is the root, and word k has the row k + 1 and
    the column k. The first word is never eliminated, so no pivot is zero if it reaches all others.
    """

    best: Edmonds
    stride: int
    heads: Ints  # (longest,)
    arcs: Floats
    weights: Floats  # [h, d] sums the paths from h to d through eliminated words
    slopes: Floats  # of the log-partition in those
    steps: Floats  # [k, h]: the weight from row h into word k as it is eliminated, over the pivot
    entering: Floats  # (longest + 1,): for each head, the slope of its paths through one word
    pivots: Floats  # (longest,)

    @inner
    def argmax(self, scores: Floats, n: int, heads: Ints) -> None:
        self.best.argmax(scores, n, heads)

    @inner
    def marginals(self, scores: Floats, n: int, out: Floats) -> float:
        """Fill `out` like `scores`, and return the log-partition.

        If the words' own order underflows, the best tree's root goes first. Logarithms come last.
        """
        ring, first, shift, pivots, total = PLAIN, 0, 0.0, 0.0, 0.0
        for attempt in range(3):
            ring = LOG if attempt == 2 else PLAIN
            first = _best_root(self, scores, n) if attempt == 1 else first
            shift = _arrange(self, ring, scores, n, first)
            pivots = _eliminate(self, ring, n)
            total = pivots + as_log(ring, self.weights[0])
            if pivots > LEAST_PLAIN and total > LEAST_PLAIN:
                break
        _restore(self, ring, n)
        _write_marginals(self, ring, n, first, out)
        return shift + total if pivots > -np.inf else -np.inf


def matrix_tree(longest: int) -> MatrixTree:
    stride, heads = row_stride(longest), np.zeros(longest, np.int64)
    matrices = aligned_zeros(4 * (longest + 3) * stride, np.float64).reshape(4, -1)
    return MatrixTree(edmonds(longest), stride, heads, *matrices, *np.zeros((2, longest + 1)))


@inner
def _best_root(work: MatrixTree, scores: Floats, n: int) -> int:
    work.best.argmax(scores, n, work.heads)
    root = 0
    while work.heads[root] != root:
        root += 1
    return root


@inner
def _swap_with_first(matrix: Floats, stride: int, n: int, word: int) -> None:
    if word:
        for at in range(0, (n + 1) * stride, stride):
            matrix[at], matrix[at + word] = matrix[at + word], matrix[at]
        for at in range(stride, stride + n):
            matrix[at], matrix[at + word * stride] = matrix[at + word * stride], matrix[at]


@inner
def _arrange(work: MatrixTree, ring: int, scores: Floats, n: int, first: int) -> float:
    """Fill `arcs` and `weights`, and return what was taken out of the log-partition."""
    arcs, stride = work.arcs, work.stride
    shift = normalise(ring, scores, n, arcs[stride:], stride)
    for d in range(n):
        arcs[d], arcs[(d + 1) * stride + d] = arcs[(d + 1) * stride + d], zero(ring)
    _swap_with_first(arcs, stride, n, first)
    copy_rows(arcs, (n + 1) * stride, work.weights)
    return shift


@inner
def _eliminate(work: MatrixTree, ring: int, n: int) -> float:
    """All words but the first, from the last. Returns the log of the pivots' product.

    A pivot leaves the root's arc out, which is the limit in which a second root is infinitely rare.
    """
    weights, stride, total = work.weights, work.stride, 0.0
    for k in range(n - 1, 0, -1):
        column, onward, pivot = weights[k:], weights[(k + 1) * stride :], zero(ring)
        for h in range(1, k + 1):
            pivot = plus(ring, pivot, column[np.uint64(h * stride)])
        work.pivots[k], total = pivot, total + as_log(ring, pivot)
        clear(ring, onward, k, k + LANES)
        inverse, steps = over(ring, one(ring), pivot), work.steps[k * stride :]
        for h in range(k + 1):
            steps[np.uint64(h)] = step = times(ring, column[np.uint64(h * stride)], inverse)
            add_scaled(ring, weights[h * stride :], step, onward, k)
    return total


@inner
def _restore(work: MatrixTree, ring: int, n: int) -> None:
    """Put the words back in turn. A slope times its weight is a probability."""
    weights, slopes, stride = work.weights, work.slopes, work.stride
    clear(ring, slopes, 0, (n + 1) * stride)
    slopes[0] = over(ring, one(ring), weights[0])
    for k in range(1, n):
        onward, leaving = weights[(k + 1) * stride :], slopes[(k + 1) * stride :]
        inverse, entering = over(ring, one(ring), work.pivots[k]), work.entering
        for h in range(k + 1):
            row, step = slopes[h * stride :], work.steps[np.uint64(k * stride + h)]
            entering[np.uint64(h)] = dot(ring, row, onward, k)
            add_scaled(ring, leaving, step, row, k)
        # Word k has one head, however many paths go through it.
        surplus, column = _count_paths(ring, leaving, onward, k) - 1, slopes[k:]
        column[0] = times(ring, entering[0], inverse)
        for h in range(1, k + 1):
            slope = _less(ring, entering[np.uint64(h)], surplus)
            column[np.uint64(h * stride)] = times(ring, slope, inverse)


@inline
def _count_paths(ring: int, leaving: Floats, onward: Floats, k: int) -> float:
    paths = dot(ring, leaving, onward, k)
    return float(paths if ring == PLAIN else min(np.exp(paths), k))


@inline
def _less(ring: int, a: float, amount: float) -> float:
    """`a` is in the ring, and `amount` a plain number. Rounding must not take it below zero."""
    if ring == PLAIN:
        return max(a - amount, 0.0)
    return a if a > _SWAMPING else float(np.log(max(np.exp(a) - amount, 0.0)))


@inner
def _write_marginals(work: MatrixTree, ring: int, n: int, first: int, out: Floats) -> None:
    found, stride = work.slopes, work.stride
    for row in range(0, (n + 1) * stride, stride):
        for at in range(row, row + n, LANES):
            arcs = times(ring, load(found, at), load(work.arcs, at))
            store(found, at, as_probabilities(ring, arcs))
    _swap_with_first(found, stride, n, first)
    for h in range(n):
        copy(found[(h + 1) * stride :], n, out[h])
        out[h, h] = found[h]
