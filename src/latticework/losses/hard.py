"""The hinge's most violated outputs, and the passes that need nothing else.

An output's violation is its score plus its cost, less the gold output's score.
"""

import numpy as np

from latticework._jit import inner, kernel
from latticework.arrays import Floats, Ints
from latticework.losses.workspace import (
    Workspace,
    note_miss,
    prefetch_example,
    score_with_costs,
    total_score,
)


@inner
def score_difference(places: Ints, gold: Ints, scores: Floats) -> float:
    """The score of an output, less the gold one's. `places` may run on past its end."""
    total = 0.0
    for k in range(np.uint64(len(gold))):
        if places[k] < 0 and gold[k] < 0:
            break
        # No branch asks whether they differ, since it would often be mispredicted.
        own, other = scores[np.uint64(max(places[k], 0))], scores[np.uint64(max(gold[k], 0))]
        total += (own if places[k] >= 0 else 0.0) - (other if gold[k] >= 0 else 0.0)
    return total


@inner
def most_violated(data: Workspace, i: int, table: Floats) -> float:
    """Returns the violation. It leaves the output in `data.output`, and the scores with costs."""
    gold = data.gold.of(i)
    score_with_costs(data, i, table, 0.0)
    data.oracle.argmax(i, data.scores, data.output[: len(gold)])
    violation = score_difference(data.output, gold, data.scores)
    if violation >= 0 or not note_miss(data, i, -violation, total_score(gold, data.scores)):
        return violation
    for k in range(len(gold)):
        data.output[k] = gold[k]
    return 0.0


@inner
def add_difference(data: Workspace, i: int, places: Ints, factor: float, table: Floats) -> bool:
    """Add factor * (an output - the gold one), for `flush`. Returns whether they differ."""
    gold, differ = data.gold.of(i), False
    for k in range(np.uint64(len(gold))):
        if places[k] < 0 and gold[k] < 0:
            break
        if places[k] != gold[k]:
            differ = True
            if places[k] >= 0:
                data.scorer.add_part(places[k], factor, data.spare, table)
            if gold[k] >= 0:
                data.scorer.add_part(gold[k], -factor, data.spare, table)
    return differ


@inner
def add_features(data: Workspace, i: int, places: Ints, factor: float, table: Floats) -> bool:
    """table += factor * (an output's features - the gold one's). Returns whether they differ."""
    differ = add_difference(data, i, places, factor, table)
    if differ:
        data.scorer.flush(i, data.spare, table)
    return differ


@kernel
def hinge_pass(
    data: Workspace, first: int, last: int, table: Floats, gradient: Floats
) -> tuple[float, float]:
    """As `soft_pass`, with a subgradient. No cost is needed, as the tangent is a lower bound."""
    total = 0.0
    for i in range(first, last):
        total += data.weights[i] * most_violated(data, i, table)
        if len(gradient):
            add_features(data, i, data.output, data.weights[i], gradient)
    return total, 0.0


@kernel
def perceptron_pass(
    data: Workspace, order: Ints, clock: int, table: Floats, accumulator: Floats
) -> tuple[float, int]:
    """Returns the loss met on the way, and the number of mistakes (Collins 2002).

    Unless it is empty, `accumulator` sums each update times the visits before it, which start at
    `clock`. The average of the iterates is then table - accumulator / visits (Daume 2006).
    """
    total, mistakes = 0.0, 0
    for k, i in enumerate(order):
        prefetch_example(data, order[min(k + 1, len(order) - 1)])
        total += data.weights[i] * most_violated(data, i, table)
        if add_features(data, i, data.output, -data.weights[i], table):
            mistakes += 1
            if len(accumulator):
                add_features(data, i, data.output, -data.weights[i] * (clock + k), accumulator)
    return total, mistakes


@kernel
def complete_gold(data: Workspace, table: Floats) -> None:
    """Give each gold output its best hidden states."""
    for i in range(len(data.weights)):
        data.scorer.score(i, table, 0.0, data.scores)
        data.oracle.complete(i, data.scores, data.gold.of(i))
