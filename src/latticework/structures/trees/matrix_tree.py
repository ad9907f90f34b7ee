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
from latticework._jit.simd import LANES, full, load, store
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.structures.semirings import (
    LOG,
    PLAIN,
    add_rows,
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

    A matrix is flat (longest + 3, stride). As a head, the root is number 0 and word k is k + 1. As
    a dependent, word k is k. Words are eliminated from the last, and the first never is, so no
    pivot is zero if it reaches all others. A weight sums the paths through eliminated words.
    """

    best: Edmonds
    stride: int
    heads: Ints  # (longest,)
    arcs: Floats  # [head, dependent]
    steps: Floats  # [k, head]: the weights into word k as it is eliminated, over their pivot
    onward: Floats  # [k, dependent]: and those out of it
    slopes: Floats  # [head, dependent]: of the log-partition in the weights
    mirror: Floats  # [dependent, head]: the same, so that both products run along rows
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
            total = pivots + as_log(ring, self.steps[0])
            if pivots > LEAST_PLAIN and total > LEAST_PLAIN:
                break
        _restore(self, ring, n)
        _write_marginals(self, ring, n, first, out)
        return shift + total if pivots > -np.inf else -np.inf


def matrix_tree(longest: int) -> MatrixTree:
    stride, heads = row_stride(longest), np.zeros(longest, np.int64)
    matrices = aligned_zeros(5 * (longest + 3) * stride, np.float64).reshape(5, -1)
    return MatrixTree(edmonds(longest), stride, heads, *matrices, np.zeros(longest))  # type: ignore[call-arg]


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
    """Fill `arcs`, and return what was taken out of the log-partition."""
    arcs, stride = work.arcs, work.stride
    shift = normalise(ring, scores, n, arcs[stride:], stride)
    for d in range(n):
        arcs[d], arcs[(d + 1) * stride + d] = arcs[(d + 1) * stride + d], zero(ring)
    _swap_with_first(arcs, stride, n, first)
    return shift


@inner
def _eliminate(work: MatrixTree, ring: int, n: int) -> float:
    """All words but the first, from the last. Returns the log of the pivots' product.

    A pivot leaves the root's arc out, which is the limit in which a second root is infinitely rare.
    """
    stride, total = work.stride, 0.0
    for k in range(n - 1, -1, -1):
        steps, onward = work.steps[k * stride :], work.onward[k * stride :]
        later_steps, later_onward = steps[stride:], onward[stride:]
        for h in range(k + 1):
            steps[np.uint64(h)] = work.arcs[np.uint64(h * stride + k)]
        add_rows(ring, steps, k + 1, later_onward[k:], stride, later_steps, stride, n - 1 - k)
        if k == 0:
            break
        copy_rows(work.arcs[(k + 1) * stride :], k, onward)
        add_rows(ring, onward, k, later_steps[k + 1 :], stride, later_onward, stride, n - 1 - k)
        work.pivots[k] = pivot = _sum(ring, steps[1:], k)
        total, inverse = total + as_log(ring, pivot), full(steps, over(ring, one(ring), pivot))
        for h in range(0, k + 1, LANES):
            store(steps, h, times(ring, load(steps, h), inverse))
    return total


@inline
def _sum(ring: int, terms: Floats, size: int) -> float:
    total = zero(ring)
    for j in range(np.uint64(size)):
        total = plus(ring, total, terms[j])
    return total


@inner
def _restore(work: MatrixTree, ring: int, n: int) -> None:
    """Put the words back in turn. A slope times its weight is a probability."""
    slopes, mirror, stride = work.slopes, work.mirror, work.stride
    slopes[0] = mirror[0] = over(ring, one(ring), work.steps[0])
    slopes[stride] = mirror[1] = zero(ring)
    for k in range(1, n):
        steps, onward = work.steps[k * stride :], work.onward[k * stride :]
        leaving, entering = slopes[(k + 1) * stride :], mirror[k * stride :]
        clear(ring, leaving, 0, k)
        clear(ring, entering, 0, k + 1)
        add_rows(ring, leaving, k, steps, 1, slopes, stride, k + 1)
        add_rows(ring, entering, k + 1, onward, 1, mirror, stride, k)
        # Word k has one head, however many paths go through it.
        n_paths, inverse = dot(ring, leaving, onward, k), over(ring, one(ring), work.pivots[k])
        surplus = (n_paths if ring == PLAIN else min(np.exp(n_paths), k)) - 1
        slopes[k] = entering[0] = times(ring, entering[0], inverse)
        for d in range(k):
            slope = times(ring, _less(ring, entering[np.uint64(d + 1)], surplus), inverse)
            slopes[np.uint64((d + 1) * stride + k)] = entering[np.uint64(d + 1)] = slope
            mirror[np.uint64(d * stride + k + 1)] = leaving[np.uint64(d)]
        leaving[k] = entering[k + 1] = zero(ring)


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
