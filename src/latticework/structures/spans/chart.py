"""Inference on any spans that do not cross, for scores that a network gives to whole spans.

An example's scores are (tokens, widths): [i, w] is the extent from token i to token i + w. An
extent's score stands for all its types together, each on or off. So exp(score) - 1 is the weight
of having some type, and the score's marginal is the probability that no span crosses the extent.

The charts are laid out as in `trees.eisner`, and hold logarithms. Time is tokens x widths^2.
"""

from typing import NamedTuple, Self

import numpy as np

from latticework._jit import inline, inner
from latticework._jit.simd import LANES
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.structures.parts import NO_PART
from latticework.structures.semirings import (
    LOG,
    MAX,
    add_products,
    as_probability,
    clear,
    plus,
    row_stride,
)

# The charts. An extent's contents split into those of a shorter extent, and a last item.
_CONTENTS = 0  # all that can lie in the extent, the extent itself included
_ITEM = 1  # likewise, where the extent is a span, or else is one token
_OUT_CONTENTS, _OUT_ITEM, _OUT_SPLIT = 2, 3, 4  # the outside scores over the total
_N_CHARTS = 5


class SpanChart(NamedTuple):
    """The buffers of one thread."""

    n_widths: int
    stride: int
    charts: Floats  # flat (charts, widths, stride), after a margin
    before: Floats  # (longest + 1,): the items that fill the first tokens
    after: Floats  # likewise, from a token to the end
    pending: Ints  # (longest, 2): the start and the stop of items yet to be traced

    @classmethod
    def of(cls, longest: int, n_widths: int) -> Self:
        stride, pending = row_stride(longest), np.zeros((longest, 2), np.int64)
        charts = aligned_zeros(_N_CHARTS * n_widths * stride + LANES, np.float64)
        return cls(n_widths, stride, charts, np.zeros(longest + 1), np.zeros(longest + 1), pending)

    def at(self, chart: int, width: int, start: int) -> int:
        return LANES + (chart * self.n_widths + width) * self.stride + start

    @inner
    def argmax(self, i: int, scores: Floats, parts: Ints) -> None:
        """Under the maximum, an extent's score is what its types gain, and 0 if it has none."""
        n = len(scores) // self.n_widths
        _inside(self, MAX, scores, n)
        for k in range(_trace_back(self, scores, n, parts), len(parts)):
            parts[k] = NO_PART

    @inner
    def marginals(self, i: int, scores: Floats, out: Floats) -> float:
        n = len(scores) // self.n_widths
        _inside(self, LOG, scores, n)
        for k in range(len(out)):
            out[k] = 0.0
        _outside(self, scores, n, out)
        return float(self.before[n])


@inline
def _as_item(ring: int, score: float, width: int) -> float:
    """The score, less the case in which a longer extent has no type."""
    if width == 0:
        return score
    if ring == MAX:
        return score if score > 0 else -np.inf
    return float(score + np.log(-np.expm1(-score)))


@inline
def _either(ring: int, a: float, b: float) -> float:
    return max(a, b) if ring == MAX else plus(LOG, a, b)


@inner
def _inside(work: SpanChart, ring: int, scores: Floats, n: int) -> None:
    charts, n_widths, wider = work.charts, min(work.n_widths, n), work.stride
    for chart in range(_OUT_CONTENTS if ring == MAX else _N_CHARTS):
        clear(LOG, charts, work.at(chart, 0, -LANES), work.at(chart, n_widths, -LANES))
    for w in range(n_widths):
        contents, items = work.at(_CONTENTS, w, 0), work.at(_ITEM, w, 0)
        for i in range(0, n - w, LANES):
            first, last = work.at(_CONTENTS, 0, i), work.at(_ITEM, w - 1, i + 1)
            add_products(ring, charts, contents + i, first, wider, last, 1 - wider, w)
        for i in range(n - w):
            split, score = charts[contents + i] if w else 0.0, scores[i * work.n_widths + w]
            charts[contents + i], charts[items + i] = (
                split + score,
                split + _as_item(ring, score, w),
            )
    for stop in range(1, n + 1):
        total = -np.inf
        for start in range(max(stop - n_widths, 0), stop):
            item = charts[work.at(_ITEM, stop - 1 - start, start)]
            total = _either(ring, total, work.before[start] + item)
        work.before[stop] = total


@inner
def _outside(work: SpanChart, scores: Floats, n: int, out: Floats) -> None:
    charts, n_widths, wider = work.charts, min(work.n_widths, n), work.stride
    work.after[n] = -work.before[n]
    for start in range(n - 1, -1, -1):
        total = -np.inf
        for w in range(min(n_widths, n - start)):
            rest = work.after[start + w + 1]
            total = plus(LOG, total, charts[work.at(_ITEM, w, start)] + rest)
            charts[work.at(_OUT_ITEM, w, start)] = work.before[start] + rest
        work.after[start] = total
    for w in range(n_widths - 1, -1, -1):
        contents, items = work.at(_OUT_CONTENTS, w, 0), work.at(_OUT_ITEM, w, 0)
        for i in range(0, n - w, LANES):
            parent, count = work.at(_OUT_SPLIT, w + 1, i), min(n_widths, n - i) - 1 - w
            sibling = work.at(_ITEM, 0, i + w + 1)
            add_products(LOG, charts, contents + i, parent, wider, sibling, wider, count)
            sibling, count = work.at(_CONTENTS, 0, i - 1), min(n_widths - w, i + LANES) - 1
            add_products(LOG, charts, items + i, parent - 1, wider - 1, sibling, wider - 1, count)
        for i in range(n - w):
            part, as_contents, as_item = (
                i * work.n_widths + w,
                charts[contents + i],
                charts[items + i],
            )
            outside = plus(LOG, as_contents, as_item)
            out[part] = as_probability(LOG, outside + charts[work.at(_CONTENTS, w, i)])
            charts[work.at(_OUT_SPLIT, w, i)] = plus(
                LOG, as_contents + scores[part], as_item + _as_item(LOG, scores[part], w)
            )


@inner
def _trace_back(work: SpanChart, scores: Floats, n: int, parts: Ints) -> int:
    """Write the extents that have a type, and return their number."""
    count, stop = 0, n
    while stop:
        start = _last_item(work, -1, stop)
        work.pending[0, 0], work.pending[0, 1], size, stop = start, stop, 1, start
        while size:
            size -= 1
            first, end = work.pending[size, 0], work.pending[size, 1]
            while end > first:
                part = first * work.n_widths + end - first - 1
                if scores[part] > 0:
                    parts[count], count = part, count + 1
                if end == first + 1:
                    break
                middle = _last_item(work, first, end)
                work.pending[size, 0], work.pending[size, 1], size, end = (
                    middle,
                    end,
                    size + 1,
                    middle,
                )
    return count


@inner
def _last_item(work: SpanChart, first: int, stop: int) -> int:
    """Where the best last item starts: of an extent, or with a `first` of -1 of the top level."""
    best, top = stop - 1, -np.inf
    for start in range(stop - 1, max(first, stop - work.n_widths - 1), -1):
        if first < 0:
            score = work.before[start]
        else:
            score = work.charts[work.at(_CONTENTS, start - 1 - first, first)]
        score += work.charts[work.at(_ITEM, stop - 1 - start, start)]
        if score > top:
            best, top = start, score
    return best
