"""Marginals, by tree-reweighted belief propagation (Wainwright, Jaakkola and Willsky 2005).

Let each node pick one of its later neighbours at random. That gives a spanning forest, so a link
appears with probability 1 / (the later neighbours of its earlier node). With these weights the
solution is unique, and its value is a convex upper bound on the log-partition. On a forest they
are all 1, and one iteration is exact. Each slot keeps the message that it sends, as logarithms.
"""

import numpy as np

from latticework._jit import inline, inner
from latticework._jit.rows import best_sum, log_sum_exp, lower_to_zero
from latticework._jit.simd import LANES, exp, full, load, spread, store
from latticework.arrays import Floats, Ints
from latticework.structures.graph.adjacency import NEIGHBOUR, REVERSE, SPLIT, START, STOP
from latticework.structures.graph.anderson import Anderson
from latticework.structures.graph.field import Field, Schedule, gather, leave_out

_SETTLED = 1e-6  # the largest change of a message. The value's error is about its square
_UNDAMPED = 20  # iterations of loopy belief propagation, which may then be going in circles


@inner
def settle(
    field: Field, nodes: Ints, slots: Ints, schedule: Schedule, is_forest: bool, mixer: Anderson
) -> bool:
    """Pass messages from those in `mixer.point`. Returns whether they reached a fixed point.

    Under strong edges the reweighted iteration creeps, so it is extrapolated. Loopy belief
    propagation is not, since that would find its unstable fixed points too.
    """
    size, count = len(slots) * field.n_labels, 0
    for iteration in range(schedule.max_iterations):
        step = 1.0 if schedule.is_reweighted or iteration < _UNDAMPED else 0.5
        mixer.begin(count, size)
        _unpack(mixer.point, len(slots), field)
        change = _sweep(field, nodes, slots, schedule, True, step)
        change = max(change, _sweep(field, nodes, slots, schedule, False, step))
        _pack(field, len(slots), mixer.point)
        if is_forest or not change > _SETTLED:
            return True
        if schedule.is_reweighted:
            count = mixer.extrapolate(count, size)
    return False


@inline
def _pack(field: Field, n_slots: int, out: Floats) -> None:
    for slot in range(n_slots):
        for label in range(field.n_labels):
            out[slot * field.n_labels + label] = field.messages[slot * field.width + label]


@inline
def _unpack(packed: Floats, n_slots: int, field: Field) -> None:
    for slot in range(n_slots):
        for label in range(field.n_labels):
            field.messages[slot * field.width + label] = packed[slot * field.n_labels + label]


@inline
def _appearance(nodes: Ints, earlier: int, schedule: Schedule) -> float:
    n_later = nodes[earlier, STOP] - nodes[earlier, SPLIT]
    return float(1 / n_later) if schedule.is_reweighted else 1.0


@inner
def _sweep(
    field: Field, nodes: Ints, slots: Ints, schedule: Schedule, is_forward: bool, step: float
) -> float:
    change = 0.0
    for k in range(len(nodes)):
        node = k if is_forward else len(nodes) - 1 - k
        start, split, stop = nodes[node, START], nodes[node, SPLIT], nodes[node, STOP]
        gather(field, node, start, stop, slots, REVERSE)
        lower_to_zero(field.belief, 0, field.width)
        for slot in range(split if is_forward else start, stop if is_forward else split):
            weight = _appearance(nodes, min(node, slots[slot, NEIGHBOUR]), schedule)
            leave_out(field, slots[slot, REVERSE], weight)
            change = max(change, _send(field, slot, weight, step))
    return change


@inline
def _send(field: Field, slot: int, weight: float, step: float) -> float:
    """A soft maximum at the temperature `weight`. Returns how far the old message was from it."""
    n, width, table, spare = field.n_labels, field.width, field.pairs.scores, field.spare
    for j in range(0, width, LANES):
        first, total = slot * n * n + j, full(table, 0)
        top = best_sum(field.cavity, 0, n, table, first, n)
        for own in range(n):
            terms = spread(field.cavity, own) + load(table, first + own * n)
            total += exp((terms - top) * full(top, 1 / weight))
        store(spare, j, top)
        store(spare, width + j, total)
    change, at = 0.0, slot * width
    for label in range(1, n):  # The first label's entry stays 0.
        new = spare[label] - spare[0] + weight * np.log(spare[width + label] / spare[width])
        change = max(change, abs(new - field.messages[at + label]))
        field.messages[at + label] += step * (new - field.messages[at + label])
    return change


@inner
def conclude(field: Field, nodes: Ints, slots: Ints, schedule: Schedule) -> float:
    """Returns the log-partition. Node scores become log-marginals, and tables become marginals."""
    log_partition, width = 0.0, field.width
    for node in range(len(nodes)):
        gather(field, node, nodes[node, START], nodes[node, STOP], slots, REVERSE)
        own = log_sum_exp(field.belief, 0, width)
        log_partition += own
        for label in range(field.n_labels):
            field.scores[node * width + label] = field.belief[label] - own
    for node in range(len(nodes)):
        for slot in range(nodes[node, SPLIT], nodes[node, STOP]):
            weight = _appearance(nodes, node, schedule)
            log_partition += weight * _link_marginals(field, node, slot, slots, weight)
    return float(log_partition)


@inner
def _link_marginals(field: Field, node: int, slot: int, slots: Ints, weight: float) -> float:
    """Fills the tables of both slots. Returns the log of the sum that normalises them."""
    n, width, reverse = field.n_labels, field.width, slots[slot, REVERSE]
    table, mirror = field.pairs.scores[slot * n * n :], field.pairs.scores[reverse * n * n :]
    own, other = field.scores[node * width :], field.scores[slots[slot, NEIGHBOUR] * width :]
    to_own, to_other = field.messages[reverse * width :], field.messages[slot * width :]
    top, total = -np.inf, 0.0
    for a in range(n):
        for b in range(n):
            cell = (table[a * n + b] - to_own[a] - to_other[b]) / weight + own[a] + other[b]
            table[a * n + b], top = cell, max(top, cell)
    for k in range(n * n):
        table[k] = np.exp(table[k] - top)
        total += table[k]
    for a in range(n):
        for b in range(n):
            table[a * n + b] = mirror[b * n + a] = table[a * n + b] / total
    return float(top + np.log(total))
