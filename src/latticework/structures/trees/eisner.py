"""Projective trees with one root: the best one, and the arcs' marginals (Eisner 1996).

`scores[h, d]` is the arc from word h to word d, and the diagonal has the root's arcs. Only the
first n >= 1 rows and columns are read. Minus infinity forbids an arc. Time is cubic in n.
"""

from typing import NamedTuple

import numpy as np

from latticework._jit import inner
from latticework.arrays import Floats, Ints
from latticework.structures.trees.semirings import (
    LEAST_PLAIN,
    LOG,
    MAX,
    PLAIN,
    as_log,
    as_probability,
    dot,
    normalise,
    one,
    times,
)


class Eisner(NamedTuple):
    """The charts for sentences up to some length. Each matrix is float64 (longest, longest)."""

    arcs: Floats
    complete: Floats  # [h, e]: h with all its descendants on one side, of which e is the furthest
    incomplete: Floats  # [h, d]: the arc, with the words between
    facing: Floats  # [i, j]: two complete halves that fill i to j, before an arc joins them
    complete_flows: Floats  # the probability that the tree has each such item
    arc_flows: Floats
    root_flows: Floats  # (longest,)
    rooted: Floats  # (longest,): the root's arc to a word, with all words before it

    @inner
    def argmax(self, scores: Floats, n: int, heads: Ints) -> None:
        """Fill `heads`, in which the root is its own head."""
        normalise(MAX, scores, n, self.arcs)
        _outside(self, MAX, n, _inside(self, MAX, n), self.arc_flows)
        for h in range(n):
            for d in range(n):
                if self.arc_flows[h, d] > 0:
                    heads[d] = h

    @inner
    def marginals(self, scores: Floats, n: int, out: Floats) -> float:
        """Fill `out` like `scores`, and return the log-partition."""
        ring, shift, total = PLAIN, 0.0, 0.0
        for ring in range(PLAIN, LOG + 1):
            shift, total = normalise(ring, scores, n, self.arcs), _inside(self, ring, n)
            if as_log(ring, total) > LEAST_PLAIN:
                break
        _outside(self, ring, n, total, out)
        return shift + as_log(ring, total)


def eisner(longest: int) -> Eisner:
    return Eisner(*np.zeros((6, longest, longest)), *np.zeros((2, longest)))


@inner
def _inside(charts: Eisner, ring: int, n: int) -> float:
    arcs, complete, incomplete = charts.arcs, charts.complete, charts.incomplete
    for i in range(n):
        complete[i, i] = one(ring)
    for width in range(1, n):
        for i in range(n - width):
            j = i + width
            charts.facing[i, j] = facing = dot(ring, complete[i, i:j], complete[j, i + 1 : j + 1])
            incomplete[i, j] = times(ring, facing, arcs[i, j])
            incomplete[j, i] = times(ring, facing, arcs[j, i])
            complete[i, j] = dot(ring, incomplete[i, i + 1 : j + 1], complete[i + 1 : j + 1, j])
            complete[j, i] = dot(ring, incomplete[j, i:j], complete[i:j, i])
    for root in range(n):
        charts.rooted[root] = times(ring, arcs[root, root], complete[root, 0])
    return dot(ring, charts.rooted[:n], complete[:n, n - 1])


@inner
def _outside(charts: Eisner, ring: int, n: int, total: float, out: Floats) -> None:
    """Pass each item's probability down to the pairs of items that make it (Eisner 2016)."""
    complete, incomplete, flows = charts.complete, charts.incomplete, charts.complete_flows
    for i in range(n):
        charts.root_flows[i] = 0.0
        for j in range(n):
            flows[i, j] = out[i, j] = 0.0
    before, after = charts.rooted[:n], complete[:n, n - 1]
    _split(ring, 1.0, total, before, after, charts.root_flows, flows[:, n - 1])
    for root in range(n):
        out[root, root] = charts.root_flows[root]
        flows[root, 0] += out[root, root]
    for width in range(n - 1, 0, -1):
        for i in range(n - width):
            j = i + width
            for head, end, first in ((i, j, i + 1), (j, i, i)):
                if flows[head, end] > 0:
                    a, b = incomplete[head, first : first + width], complete[first:, end]
                    a_flows, b_flows = out[head, first:], flows[first:, end]
                    _split(ring, flows[head, end], complete[head, end], a, b, a_flows, b_flows)
            flow = out[i, j] + out[j, i]
            if flow > 0:
                left, right, facing = complete[i, i:j], complete[j, i + 1 :], charts.facing[i, j]
                _split(ring, flow, facing, left, right, flows[i, i:], flows[j, i + 1 :])


@inner
def _split(
    ring: int, flow: float, total: float, a: Floats, b: Floats, a_flows: Floats, b_flows: Floats
) -> None:
    """Share `flow` among the terms of total = dot(a, b). Under MAX, the first best takes all."""
    if ring == PLAIN:
        factor = flow / total
        for k in range(np.uint64(len(a))):
            share = a[k] * b[k] * factor
            a_flows[k] += share
            b_flows[k] += share
        return
    rest = flow  # Rounding must not let more flow out than came in.
    for k in range(np.uint64(len(a))):
        term = a[k] + b[k]
        if term < total:
            share = 0.0 if ring == MAX else min(flow * as_probability(LOG, term - total), rest)
        else:
            share = min(flow, rest)
        a_flows[k] += share
        b_flows[k] += share
        rest -= share
