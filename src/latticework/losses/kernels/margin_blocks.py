"""Block-coordinate Frank-Wolfe on the structured hinge, with labellings as the dual variables."""

from typing import NamedTuple

import numpy as np

from latticework._jit import inline, inner, kernel
from latticework.arrays import Floats, Ints
from latticework.losses.kernels.active_set import cell, pairwise_steps
from latticework.losses.kernels.margin import (
    Margins,
    add_difference,
    add_features,
    advantage,
    find_rival,
    flush_nodes,
    n_nodes,
    path_cost,
    score_example,
)
from latticework.scoring.table import prefetch_sequence

_ROUNDING = 1e-13


class ActiveSets(NamedTuple):
    """Every example's labellings, in slots. A slot whose share falls to zero is used again."""

    counts: Ints  # int64 (examples,): the slots in use
    slot_starts: Ints  # int64 (examples + 1,), as are the other starts
    path_starts: Ints
    gram_starts: Ints
    shares: Floats  # (slots,)
    costs: Floats  # (slots,)
    paths: Ints  # int32: a labelling for each slot
    grams: Floats
    values: Floats  # scratch, as long as the most slots of an example
    old_shares: Floats  # likewise


@inline
def _start(data: Margins, sets: ActiveSets, i: int, slot: int) -> int:
    """Of a slot's labelling, in `paths`."""
    return int(sets.path_starts[i] + slot * n_nodes(data.outputs, i))


@inner
def _fill_gram(data: Margins, sets: ActiveSets, i: int, slot: int, scratch: Floats) -> None:
    """Inner products with one labelling are scores, when its features serve as the weights."""
    path = sets.paths[_start(data, sets, i, slot) :]
    add_features(data, i, path, 1.0, scratch)
    score_example(data, i, scratch, data.spare)
    for k in range(sets.counts[i]):
        other = sets.paths[_start(data, sets, i, k) :]
        product = advantage(data.outputs, i, other, data.spare, scratch)
        sets.grams[sets.gram_starts[i] + cell(slot, k)] = product
    add_features(data, i, path, -1.0, scratch)


@inner
def _free_slot(sets: ActiveSets, i: int) -> int:
    """An idle slot, or else a new one, or else -1."""
    first, count = sets.slot_starts[i], sets.counts[i]
    for k in range(count):
        if sets.shares[first + k] == 0:
            return k
    if first + count == sets.slot_starts[i + 1]:
        return -1
    sets.counts[i] += 1
    return int(count)


@inner
def _move_weights(data: Margins, sets: ActiveSets, i: int, scale: float, table: Floats) -> None:
    """Follow the change from `old_shares` to the shares."""
    shares = sets.shares[sets.slot_starts[i] :]
    for k in range(sets.counts[i]):
        change = shares[k] - sets.old_shares[k]
        if change != 0:
            path = sets.paths[_start(data, sets, i, k) :]
            add_difference(data.outputs, i, path, -scale * change, data.nodes, table)
    flush_nodes(data.tokens, i, data.nodes, table)


@kernel
def visit_blocks(
    data: Margins,
    sets: ActiveSets,
    order: Ints,
    l2: float,
    table: Floats,
    scratch: Floats,  # a table of zeros
    gaps: Floats,  # (examples,), result
) -> int:
    """Returns how many labellings found no slot."""
    outputs, values, crowded = data.outputs, sets.values, 0
    for visit, i in enumerate(order):
        prefetch_sequence(data.tokens, order[min(visit + 1, len(order) - 1)])
        top, known, mean, first = find_rival(data, i, table), -np.inf, 0.0, sets.slot_starts[i]
        for k in range(sets.counts[i]):
            path = sets.paths[_start(data, sets, i, k) :]
            values[k] = sets.costs[first + k] + advantage(outputs, i, path, data.scores, table)
            known, mean = max(known, values[k]), mean + sets.shares[first + k] * values[k]
        gaps[i], noise = data.weights[i] * max(top - mean, 0.0), _ROUNDING * abs(top)
        if not top - mean > noise:
            continue
        if top - known > noise:
            slot = _free_slot(sets, i)
            crowded += slot < 0
            if slot >= 0:
                path = sets.paths[_start(data, sets, i, slot) :]
                for t in range(n_nodes(outputs, i)):
                    path[t] = data.path[t]
                values[slot], sets.costs[first + slot] = top, path_cost(outputs, i, path)
                _fill_gram(data, sets, i, slot, scratch)
        shares, scale = sets.shares[first : first + sets.counts[i]], data.weights[i] / (2 * l2)
        for k in range(len(shares)):
            sets.old_shares[k] = shares[k]
        pairwise_steps(sets.grams[sets.gram_starts[i] :], scale, values, shares)
        _move_weights(data, sets, i, scale, table)
    return crowded


@kernel
def follow_truth(
    data: Margins, sets: ActiveSets, old_truth: Ints, l2: float, table: Floats, scratch: Floats
) -> None:
    """Wherever a labelling agreed with the old truth, make it agree with the new one.

    That changes no cost, and moves the weights far less than keeping the labellings would.
    `table` must be zero, and receives the new weights.
    """
    for i in range(len(data.weights)):
        first, stop = data.outputs.starts[i], data.outputs.starts[i + 1]
        truth, old, changed = data.outputs.truth[first:stop], old_truth[first:], False
        for t in range(len(truth)):
            changed |= old[t] != truth[t]
        for k in range(sets.counts[i]):
            path, sets.old_shares[k] = sets.paths[_start(data, sets, i, k) :], 0.0
            for t in range(len(truth)):
                if path[t] == old[t]:
                    path[t] = truth[t]
        for k in range(sets.counts[i] if changed else 0):
            _fill_gram(data, sets, i, k, scratch)
        _move_weights(data, sets, i, data.weights[i] / (2 * l2), table)
