"""Viterbi on a chain of any kind, where each of some types of span may open only once.

The problem is NP-hard in the number of such types. Each node has a score for every subset of them:
that of the best path to it which opens no other of them, and none twice.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from latticework._jit import inline, inner, kernel
from latticework._jit.simd import LANES, full, load, maximum, store
from latticework.arrays import Floats, Ints

SOURCE, TARGET, COLUMN, SECOND_COLUMN, OPENS = range(5)


class Trellis(NamedTuple):
    """A graph with the same nodes and arcs at each token.

    An arc's source is a node of the same token, or that less `n_nodes` for the token before. Arcs
    into a node come before those out of it. A path begins at `start`, before the first token, and
    ends at `final`. An arc scores its weight, plus up to two columns of its token's scores.
    """

    arcs: Ints  # int32 (arcs, 5): source, target, the two columns, and the type it opens, or -1
    weights: Floats  # (arcs,)
    by_target: Ints  # the arcs, sorted by their targets
    entering: Ints  # (nodes + 1,): the first of those into each node
    n_nodes: int
    start: int
    final: int

    @classmethod
    def of(cls, arcs: Ints, weights: Floats, n_nodes: int, start: int, final: int) -> "Trellis":
        order = np.argsort(arcs[:, TARGET], kind="stable")
        entering = np.searchsorted(arcs[order, TARGET], np.arange(n_nodes + 1))
        return cls(
            arcs.astype(np.int32, order="C"), weights, order, entering, n_nodes, start, final
        )


@inline
def _arc_score(arcs: Ints, weights: Floats, row: Floats, arc: int) -> float:
    first, second = arcs[arc, COLUMN], arcs[arc, SECOND_COLUMN]
    score: float = weights[arc] + (row[uint64(first)] if first >= 0 else 0.0)
    return score + row[uint64(second)] if second >= 0 else score


@inline
def _raise(best: Floats, at: int, score: float) -> None:
    known = best[uint64(at)]
    best[uint64(at)] = score if score > known else known


@inline
def _spread(trellis: Trellis, scores: Floats, bits: Ints, size: int, best: Floats) -> None:
    arcs, weights, stride = trellis.arcs, trellis.weights, trellis.n_nodes * size
    for t in range(len(scores)):
        row, first = scores[t], (t + 1) * stride
        for arc in range(uint64(len(arcs))):
            score, bit = _arc_score(arcs, weights, row, arc), bits[uint64(arcs[arc, OPENS] + 1)]
            source, target = first + arcs[arc, SOURCE] * size, first + arcs[arc, TARGET] * size
            if bit == 0 and size >= LANES:
                for j in range(0, size, LANES):
                    sums = load(best, source + j) + full(best, score)
                    store(best, target + j, maximum(load(best, target + j), sums))
            elif bit == 0:
                for j in range(size):
                    _raise(best, target + j, best[uint64(source + j)] + score)
            else:
                for j in range(size):
                    if j & bit:
                        _raise(best, target + j, best[uint64(source + j - bit)] + score)


@inner
def _forward(trellis: Trellis, scores: Floats, bits: Ints, size: int, best: Floats) -> None:
    for j in range(uint64(len(best))):
        best[j] = -np.inf
    for subset in range(size):
        best[trellis.start * size + subset] = 0.0
    if size == 2:  # the usual case, for which the inner loop is unrolled
        _spread(trellis, scores, bits, 2, best)
    else:
        _spread(trellis, scores, bits, size, best)


@kernel
def best_path(
    trellis: Trellis,
    scores: Floats,  # (tokens, columns), with at least one token
    bits: Ints,  # (1 + types,): 0, then each type's bit in a subset, or 0 if it may repeat
    best: Floats,  # flat (1 + tokens, nodes, subsets), result
    steps: Ints,  # (2, tokens * nodes), result: the token and the arc of each step, last first
) -> int:
    """Returns the number of steps, which is 0 if there is no path."""
    arcs, weights, n_nodes = trellis.arcs, trellis.weights, trellis.n_nodes
    size = len(best) // ((len(scores) + 1) * n_nodes)
    _forward(trellis, scores, bits, size, best)
    t, node, subset, n_steps = len(scores) - 1, trellis.final, size - 1, 0
    while t >= 0:
        # Finding the one predecessor that is needed is cheaper than recording them all.
        row, first, chosen, top = scores[t], (t + 1) * n_nodes, -1, -np.inf
        for k in range(trellis.entering[node], trellis.entering[node + 1]):
            arc = trellis.by_target[k]
            score, bit = _arc_score(arcs, weights, row, arc), bits[arcs[arc, OPENS] + 1]
            if subset & bit == bit:
                reached = best[(first + arcs[arc, SOURCE]) * size + subset - bit] + score
                if reached > top:
                    chosen, top = arc, reached
        if chosen < 0:
            return 0
        steps[0, n_steps], steps[1, n_steps], n_steps = t, chosen, n_steps + 1
        node, subset = arcs[chosen, SOURCE], subset - bits[arcs[chosen, OPENS] + 1]
        if node < 0:
            t, node = t - 1, node + n_nodes
    return n_steps
