"""The perceptron's relatives on chains, which size each step by the features that it changes.

They are passive-aggressive learning (Crammer et al. 2006) and diagonal AROW (Crammer, Kulesza and
Dredze 2009), in CRFsuite's forms: they predict without costs, and only a mistake counts.
"""

from typing import NamedTuple

from latticework._jit import inline, inner, kernel
from latticework._jit.simd import LANES
from latticework.arrays import Floats, Ints
from latticework.losses.hard import add_features, most_violated
from latticework.losses.workspace import Workspace, prefetch_example


class StepRule(NamedTuple):
    """step = min(cap, (the prediction's lead + wrong labels ^ power) / (|change|^2 + softness))."""

    power: float = 0.0
    softness: float = 0.0
    cap: float = float("inf")
    is_perceptron: bool = False  # the step is 1, and the loss is the share of wrong labels


class Change(NamedTuple):
    """The truth's features minus the prediction's. Each array has a table's size."""

    table: Floats  # zero between uses
    places: Ints  # where it is not zero
    amounts: Floats


@inline
def _take(change: Change, size: int, place: int) -> int:
    amount = change.table[place]
    if amount == 0:
        return size
    change.places[size], change.amounts[size], change.table[place] = place, amount, 0.0
    return size + 1


@inner
def _list_change(data: Workspace, i: int, change: Change) -> int:
    """Fill `places` and `amounts` for the output in `data.output`. Returns how many there are."""
    packed, gold, size = data.scorer.packed, data.gold.of(i), 0
    add_features(data, i, data.output, -1.0, change.table)
    for place in range(packed.first_dense):
        if not (packed.masks[place // LANES] >> place % LANES) & 1:
            change.table[place] = 0.0  # a transition that has no weight
        size = _take(change, size, place)
    for t in range(packed.offsets[i + 1] - packed.offsets[i]):
        if gold[t] != data.output[t]:
            token, row = packed.offsets[i] + t, packed.first_dense + t * packed.width
            for k in range(packed.row_indptr[token], packed.row_indptr[token + 1]):
                size = _take(change, size, packed.rows[k] + gold[t] - row)
                size = _take(change, size, packed.rows[k] + data.output[t] - row)
    for k in range(packed.single_indptr[i], packed.single_indptr[i + 1]):
        size = _take(change, size, packed.singles[k, 0] + 0)
    return size


@kernel
def online_pass(
    data: Workspace,
    rule: StepRule,
    change: Change,
    variances: Floats,
    order: Ints,
    clock: int,
    table: Floats,
    accumulator: Floats,
) -> float:
    """As `perceptron_pass`, on unweighted chains with no costs. Returns the loss met on the way.

    `variances` is AROW's table, whose softness is its gamma. For the others it is empty.
    """
    total = 0.0
    for visit, i in enumerate(order):
        prefetch_example(data, order[min(visit + 1, len(order) - 1)])
        lead, gold, n_wrong = most_violated(data, i, table), data.gold.of(i), 0
        length = data.scorer.packed.offsets[i + 1] - data.scorer.packed.offsets[i]
        for t in range(length):
            n_wrong += data.output[t] != gold[t]
        if not n_wrong:
            continue
        size, norm = _list_change(data, i, change), rule.softness
        for k in range(size):
            norm += change.amounts[k] ** 2 * (variances[change.places[k]] if len(variances) else 1)
        loss = n_wrong / length if rule.is_perceptron else lead + n_wrong**rule.power
        step = 1.0 if rule.is_perceptron else min(rule.cap, loss / norm)
        total += loss
        for k in range(size):
            place, move = change.places[k], step * change.amounts[k]
            if len(variances):
                move *= variances[place]
                variances[place] /= 1 + variances[place] * change.amounts[k] ** 2 / rule.softness
            table[place] += move
            if len(accumulator):
                accumulator[place] += move * (clock + visit)
    return total
