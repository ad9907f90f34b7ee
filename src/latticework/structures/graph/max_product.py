"""The best labelling, by sequential tree-reweighted message passing (TRW-S; Kolmogorov 2006).

It descends on the dual of the linear relaxation, so each sweep gives an upper bound on the best
score. A link keeps one message, which a sweep turns round as it passes. Each function that looks
for a labelling leaves the best so far in `field.best`, and returns its score.
"""

import numpy as np

from latticework._jit import inline, inner
from latticework._jit.rows import lower_to_zero
from latticework.arrays import Ints
from latticework.structures.graph.adjacency import LINK, NEIGHBOUR, REVERSE, SPLIT, START, STOP
from latticework.structures.graph.field import Field, Schedule, gather, leave_out

_ROUNDING = 1e-11  # of a score, relative
_WINDOW = 4  # iterations from one rounding to the next
_PATIENCE = 16  # iterations before the bound can count as stalled
_STALLED = 0.03  # the least fall of the bound over a window, as a share of the slack
_BLENDS = 16  # iterations from TRW-S to belief propagation


@inner
def maximise(
    field: Field, nodes: Ints, slots: Ints, schedule: Schedule, is_forest: bool
) -> tuple[float, float]:
    """Returns the score of `field.best`, and its slack: how far the bound lies above that."""
    for j in range(len(slots) // 2 * field.width):
        field.messages[j] = 0.0
    if is_forest:
        _sweep(field, nodes, slots, True, 1.0)
        _assign(field, nodes, slots, True)
        return _keep(field, nodes, slots, -np.inf), 0.0
    score, bound = _best_constant(field, nodes, slots), np.inf
    if schedule.is_reweighted:
        score, bound = _descend(field, nodes, slots, schedule, score)
    if not _is_enough(schedule, score, bound):
        score = _propagate(field, nodes, slots, schedule, score)
    return score, _slack(score, bound)


@inline
def _slack(score: float, bound: float) -> float:
    return bound - score if bound - score > _ROUNDING * (1 + abs(score)) else 0.0


@inline
def _is_enough(schedule: Schedule, score: float, bound: float) -> bool:
    return _slack(score, bound) <= schedule.tol * max(schedule.ceiling - bound, 0.0)


@inner
def _descend(
    field: Field, nodes: Ints, slots: Ints, schedule: Schedule, score: float
) -> tuple[float, float]:
    """TRW-S, until the bound meets a labelling or stops falling. Also returns the bound."""
    bound = earlier = np.inf
    for iteration in range(schedule.max_iterations):
        if iteration:
            _sweep(field, nodes, slots, False, 0.0)
        bound = _sweep(field, nodes, slots, True, 0.0)
        if iteration % _WINDOW == 0 or iteration == schedule.max_iterations - 1:
            score = _round(field, nodes, slots, score)
            is_stalled = iteration >= _PATIENCE and earlier - bound < _STALLED * (bound - score)
            if is_stalled or _is_enough(schedule, score, bound):
                break
            earlier = bound
    return score, bound


@inner
def _propagate(field: Field, nodes: Ints, slots: Ints, schedule: Schedule, score: float) -> float:
    """Max-product belief propagation, into which the messages of TRW-S are blended slowly.

    Where the relaxation is fractional its beliefs are tied, and rounding them one by one gives a
    patchwork. Propagation counts evidence again and again, so whole regions fall to one side.
    """
    n_iterations = min(_BLENDS * (1 if schedule.is_reweighted else 2), schedule.max_iterations)
    for iteration in range(1, n_iterations + 1):
        blend = (iteration / n_iterations) ** 2 if schedule.is_reweighted else 1.0
        _sweep(field, nodes, slots, False, blend)
        _sweep(field, nodes, slots, True, blend)
        if (n_iterations - iteration) % 2 == 0:
            score = _round(field, nodes, slots, score)
    return score


@inner
def _sweep(field: Field, nodes: Ints, slots: Ints, is_forward: bool, blend: float) -> float:
    """A `blend` of 0 is TRW-S, for which it returns the bound, and 1 is belief propagation."""
    bound = 0.0
    for step in range(len(nodes)):
        node = step if is_forward else len(nodes) - 1 - step
        start, split, stop = nodes[node, START], nodes[node, SPLIT], nodes[node, STOP]
        share = blend + (1 - blend) / max(split - start, stop - split, 1)
        gather(field, node, start, stop, slots, LINK)
        bound += lower_to_zero(field.belief, 0, field.width)
        for slot in range(split if is_forward else start, stop if is_forward else split):
            leave_out(field, slots[slot, LINK], share)
            field.pairs.send(slot, field.cavity, field.messages, slots[slot, LINK] * field.width)
    return bound


@inner
def _round(field: Field, nodes: Ints, slots: Ints, score: float) -> float:
    """After a forward sweep. A round of iterated conditional modes follows (Besag 1986)."""
    _assign(field, nodes, slots, True)
    _assign(field, nodes, slots, False)
    return _keep(field, nodes, slots, score)


@inner
def _assign(field: Field, nodes: Ints, slots: Ints, by_messages: bool) -> None:
    """Give each node its best label, last node first, given the labels of its neighbours.

    With `by_messages`, their messages speak for the neighbours that are yet to come.
    """
    belief, labels = field.belief, field.labels
    for node in range(len(nodes) - 1, -1, -1):
        split = nodes[node, SPLIT if by_messages else START]
        gather(field, node, nodes[node, START], split, slots, LINK)
        for slot in range(split, nodes[node, STOP]):
            field.pairs.add_row(slots[slot, REVERSE], labels[slots[slot, NEIGHBOUR]], belief)
        best, top = 0, belief[0]
        for label in range(1, field.n_labels):
            best, top = (label if belief[label] > top else best), max(top, belief[label])
        labels[node] = best


@inner
def _best_constant(field: Field, nodes: Ints, slots: Ints) -> float:
    """One label for all, by the nodes' scores. Messages are slow to find it under strong edges."""
    best, top = 0, -np.inf
    for label in range(field.n_labels):
        total = 0.0
        for node in range(len(nodes)):
            total += field.scores[node * field.width + label]
        best, top = (label if total > top else best), max(top, total)
    for node in range(len(nodes)):
        field.labels[node] = best
    return _keep(field, nodes, slots, -np.inf)


@inner
def _keep(field: Field, nodes: Ints, slots: Ints, score: float) -> float:
    """Make `field.labels` the best labelling, unless it falls short of `score`."""
    total, labels = 0.0, field.labels
    for node in range(len(nodes)):
        total += field.scores[node * field.width + labels[node]]
        for slot in range(nodes[node, SPLIT], nodes[node, STOP]):
            total += field.pairs.at(slot, labels[node], labels[slots[slot, NEIGHBOUR]])
    if total < score:
        return score
    for node in range(len(nodes)):
        field.best[node] = labels[node]
    return total
