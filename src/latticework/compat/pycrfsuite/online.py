"""The perceptron's relatives on chains, which size each step by the features that it changes.

They are passive-aggressive learning (Crammer et al. 2006) and diagonal AROW (Crammer, Kulesza and
Dredze 2009), in CRFsuite's forms: the rival is the plain best labelling, and only a mistake counts.
"""

from typing import NamedTuple

from latticework._jit import inline, inner, kernel
from latticework._jit.simd import LANES
from latticework.arrays import Floats, Ints
from latticework.losses.kernels.margin import Margins, add_features, find_rival, n_nodes
from latticework.scoring.table import prefetch_sequence


class StepRule(NamedTuple):
    """step = min(cap, (the rival's lead + wrong labels ^ power) / (|change|^2 + softness))."""

    power: float = 0.0
    softness: float = 0.0
    cap: float = float("inf")
    is_perceptron: bool = False  # the step is 1, and the loss is the share of wrong labels


class Change(NamedTuple):
    """The truth's features minus the rival's. Each array has a table's size."""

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
def _list_change(data: Margins, i: int, change: Change) -> int:
    """Fill `places` and `amounts` for the rival in `data.path`. Returns how many there are."""
    tokens, size = data.tokens, 0
    add_features(data, i, data.path, -1.0, change.table)
    for place in range((tokens.n_labels + tokens.dense.shape[1]) * tokens.width):
        if not (tokens.masks[place // LANES] >> place % LANES) & 1:
            change.table[place] = 0.0  # a transition that has no weight
        size = _take(change, size, place)
    for t in range(tokens.offsets[i], tokens.offsets[i + 1]):
        true, predicted = data.outputs.truth[t], data.path[t - tokens.offsets[i]]
        if true != predicted:
            for k in range(tokens.row_indptr[t], tokens.row_indptr[t + 1]):
                size = _take(change, size, tokens.rows[k] + true)
                size = _take(change, size, tokens.rows[k] + predicted)
    for k in range(tokens.single_indptr[i], tokens.single_indptr[i + 1]):
        size = _take(change, size, tokens.singles[k, 0] + 0)
    return size


@kernel
def online_pass(
    data: Margins,
    rule: StepRule,
    change: Change,
    variances: Floats,
    order: Ints,
    clock: int,
    table: Floats,
    lags: Floats,
) -> float:
    """As `perceptron_pass`, on unweighted chains with no costs. Returns the loss met on the way.

    `variances` is AROW's table, whose softness is its gamma. For the others it is empty.
    """
    total = 0.0
    for visit, i in enumerate(order):
        prefetch_sequence(data.tokens, order[min(visit + 1, len(order) - 1)])
        lead, length, n_wrong = find_rival(data, i, table), n_nodes(data.outputs, i), 0
        for t in range(length):
            n_wrong += data.path[t] != data.outputs.truth[data.outputs.starts[i] + t]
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
            if len(lags):
                lags[place] += move * (clock + visit)
    return total
