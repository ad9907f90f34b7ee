"""Projective trees with one root: the best one, and the arcs' marginals (Eisner 1996).

`scores[h, d]` is the arc from word h to word d, and the diagonal has the root's arcs. Only the
first n >= 1 rows and columns are read. Minus infinity forbids an arc. Time is cubic in n.

A chart is indexed [width, start], for the words from start to start + width. Items of one width
do not depend on each other, so a vector holds neighbouring starts. Each row has zeros on both
sides, which stand for the items that would reach out of the sentence.
"""

from typing import NamedTuple

import numpy as np

from latticework._jit import inline, inner
from latticework._jit.simd import LANES, load, store
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.structures.semirings import (
    LOG,
    MAX,
    PLAIN,
    add_products,
    as_log,
    as_probabilities,
    as_probability,
    clear,
    one,
    over,
    plus,
    row_stride,
    times,
    zero,
)
from latticework.structures.trees.scaling import LEAST_PLAIN, normalise

# The charts. A rightward item has its head at the start, and a leftward one at the end.
_ARC_RIGHT, _ARC_LEFT = 0, 1  # the arc alone. The outside pass leaves its marginal here
_RIGHT, _LEFT = 2, 3  # complete: a head with all its descendants on one side
_OPEN_RIGHT, _OPEN_LEFT = 4, 5  # incomplete: the arc, with the words between
# The outside scores over the total: of the complete items, and of two that face each other.
_OUT_RIGHT, _OUT_LEFT, _OUT_FACING = 6, 7, 8
_N_CHARTS = 9


class Eisner(NamedTuple):
    """The buffers for sentences up to some length."""

    longest: int
    stride: int  # of a row
    arcs: Floats  # flat (longest + 1, stride): [head, dependent]
    charts: Floats  # flat (charts, longest, stride), after a spare vector and the first margin
    pending: Ints  # (longest + 1, 2): the head and the far end of complete items yet to be traced

    def at(self, chart: int, width: int, start: int) -> int:
        return 2 * LANES + (chart * self.longest + width) * self.stride + start

    @inner
    def argmax(self, scores: Floats, n: int, heads: Ints) -> None:
        """Fill `heads`, in which the root is its own head."""
        normalise(MAX, scores, n, self.arcs, self.stride)
        _inside(self, MAX, n)
        root = 0
        for word in range(1, n):
            root = word if _rooted(self, MAX, n, word) > _rooted(self, MAX, n, root) else root
        _trace_back(self, n, root, heads)

    @inner
    def marginals(self, scores: Floats, n: int, out: Floats) -> float:
        """Fill `out` like `scores`, and return the log-partition."""
        ring, shift, total = PLAIN, 0.0, 0.0
        for ring in range(PLAIN, LOG + 1):
            shift, total = normalise(ring, scores, n, self.arcs, self.stride), zero(ring)
            _inside(self, ring, n)
            for root in range(n):
                total = plus(ring, total, _rooted(self, ring, n, root))
            if as_log(ring, total) > LEAST_PLAIN:
                break
        _outside(self, ring, n, total)
        for width in range(1, n):
            right = self.charts[self.at(_ARC_RIGHT, width, 0) :]
            left, offset = self.charts[self.at(_ARC_LEFT, width, 0) :], np.uint64(width)
            for i in range(np.uint64(n - width)):
                out[i, i + offset], out[i + offset, i] = right[i], left[i]
        for root in range(n):
            out[root, root] = as_probability(ring, over(ring, _rooted(self, ring, n, root), total))
        return shift + as_log(ring, total)


def eisner(longest: int) -> Eisner:
    stride = row_stride(longest)
    sizes = (longest + 1) * stride, _N_CHARTS * longest * stride + 2 * LANES
    arcs, charts = (aligned_zeros(size, np.float64) for size in sizes)
    return Eisner(longest, stride, arcs, charts, np.zeros((longest + 1, 2), np.int64))


@inline
def _rooted(work: Eisner, ring: int, n: int, root: int) -> float:
    """All trees with this root."""
    left, right = work.at(_LEFT, root, 0), work.at(_RIGHT, n - 1 - root, root)
    halves = times(ring, work.charts[left], work.charts[right])
    return float(times(ring, work.arcs[root * (work.stride + 1)], halves))


@inner
def _clear(work: Eisner, ring: int, n: int, first_chart: int, stop_chart: int) -> None:
    for chart in range(first_chart, stop_chart):
        for width in range(n):
            row = work.at(chart, width, 0)
            clear(ring, work.charts, row - LANES, row + n - width + LANES)


@inner
def _start(work: Eisner, ring: int, n: int) -> None:
    charts, step = work.charts, np.uint64(work.stride + 1)
    _clear(work, ring, n, 0, _OUT_RIGHT)
    for i in range(n):
        charts[work.at(_RIGHT, 0, i)] = charts[work.at(_LEFT, 0, i)] = one(ring)
    for width in range(1, n):
        right, left = (
            charts[work.at(_ARC_RIGHT, width, 0) :],
            charts[work.at(_ARC_LEFT, width, 0) :],
        )
        above, below = work.arcs[width:], work.arcs[width * work.stride :]
        for i in range(np.uint64(n - width)):
            right[i], left[i] = above[i * step], below[i * step]


@inner
def _inside(work: Eisner, ring: int, n: int) -> None:
    charts, wider, later = work.charts, work.stride, 1 - work.stride
    _start(work, ring, n)
    for w in range(1, n):
        for i in range(0, n - w, LANES):
            open_right, open_left = work.at(_OPEN_RIGHT, w, i), work.at(_OPEN_LEFT, w, i)
            first, second = work.at(_RIGHT, 0, i), work.at(_LEFT, w - 1, i + 1)
            add_products(ring, charts, open_right, first, wider, second, later, w)
            facing = load(charts, open_right)
            store(charts, open_right, times(ring, facing, load(charts, work.at(_ARC_RIGHT, w, i))))
            store(charts, open_left, times(ring, facing, load(charts, work.at(_ARC_LEFT, w, i))))
            first, second = work.at(_OPEN_RIGHT, 1, i), work.at(_RIGHT, w - 1, i + 1)
            add_products(ring, charts, work.at(_RIGHT, w, i), first, wider, second, later, w)
            first = work.at(_LEFT, 0, i)
            add_products(ring, charts, work.at(_LEFT, w, i), first, wider, open_left, later, w)


@inner
def _outside(work: Eisner, ring: int, n: int, total: float) -> None:
    """Each item gathers from the larger items that it is part of (Eisner 2016)."""
    charts = work.charts
    _clear(work, ring, n, _OUT_RIGHT, _N_CHARTS)
    for root in range(n):
        arc, rest = over(ring, work.arcs[root * (work.stride + 1)], total), n - 1 - root
        charts[work.at(_OUT_LEFT, root, 0)] = times(ring, arc, charts[work.at(_RIGHT, rest, root)])
        charts[work.at(_OUT_RIGHT, rest, root)] = times(ring, arc, charts[work.at(_LEFT, root, 0)])
    for w in range(n - 1, 0, -1):
        for i in range(0, n - w, LANES):
            _gather(work, ring, w, i, n - 1 - w - i, min(i + LANES, n - w) - 1)


@inline
def _gather(work: Eisner, ring: int, w: int, i: int, n_after: int, n_before: int) -> None:
    """One vector of outside scores. Its items have up to so many words after and before them."""
    charts, wider, earlier = work.charts, work.stride, work.stride - 1
    right, left = work.at(_OUT_RIGHT, w, i), work.at(_OUT_LEFT, w, i)
    parent, sibling = work.at(_OUT_FACING, w + 1, i), work.at(_LEFT, 0, i + w + 1)
    add_products(ring, charts, right, parent, wider, sibling, wider, n_after)
    sibling = work.at(_OPEN_RIGHT, 1, i - 1)
    add_products(ring, charts, right, right + earlier, earlier, sibling, earlier, n_before)
    sibling = work.at(_RIGHT, 0, i - 1)
    add_products(ring, charts, left, parent - 1, earlier, sibling, earlier, n_before)
    sibling = work.at(_OPEN_LEFT, 1, i + w)
    add_products(ring, charts, left, left + wider, wider, sibling, wider, n_after)

    # The outside scores of the two incomplete items are needed only here.
    to_right, to_left = work.at(_OUT_FACING, w, i), 0
    clear(ring, charts, to_left, LANES)
    sibling = work.at(_RIGHT, 0, i + w)
    add_products(ring, charts, to_right, right, wider, sibling, wider, n_after + 1)
    add_products(ring, charts, to_left, left, earlier, work.at(_LEFT, 0, i), earlier, n_before + 1)
    arc_right, arc_left = work.at(_ARC_RIGHT, w, i), work.at(_ARC_LEFT, w, i)
    rightward = times(ring, load(charts, to_right), load(charts, work.at(_OPEN_RIGHT, w, i)))
    leftward = times(ring, load(charts, to_left), load(charts, work.at(_OPEN_LEFT, w, i)))
    store(charts, to_right, times(ring, load(charts, to_right), load(charts, arc_right)))
    add_products(ring, charts, to_right, to_left, 0, arc_left, 0, 1)
    store(charts, arc_right, as_probabilities(ring, rightward))
    store(charts, arc_left, as_probabilities(ring, leftward))


@inner
def _trace_back(work: Eisner, n: int, root: int, heads: Ints) -> None:
    """Split each complete item at its head's furthest dependent, and then under that arc."""
    pending, heads[root] = work.pending, root
    size = _push(pending, _push(pending, 0, root, 0), root, n - 1)
    while size:
        size -= 1
        head, end = pending[size, 0], pending[size, 1]
        if head < end:
            word = head + _best_split(work, _OPEN_RIGHT, _RIGHT, head, end, 1, 0)
        else:
            word = end + _best_split(work, _LEFT, _OPEN_LEFT, end, head, 0, 0)
        heads[word], low, high = head, min(head, word), max(head, word)
        middle = low + _best_split(work, _RIGHT, _LEFT, low, high, 0, 1)
        size = _push(pending, _push(pending, size, low, middle), high, middle + 1)
        size = _push(pending, size, word, end)


@inline
def _push(pending: Ints, size: int, head: int, end: int) -> int:
    pending[size, 0], pending[size, 1] = head, end
    return size + (head != end)


@inner
def _best_split(
    work: Eisner, first: int, second: int, start: int, end: int, least: int, gap: int
) -> int:
    """The best width, from `least` on, of the first of two items. The second starts `gap` later."""
    best, top = least, -np.inf
    for width in range(least, least + end - start):
        other = start + width + gap
        score = work.charts[work.at(first, width, start)]
        score += work.charts[work.at(second, end - other, other)]
        if score > top:
            best, top = width, score
    return best
