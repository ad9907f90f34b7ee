"""The online cost-sensitive learner: averaged AdaGrad on a softmax over the actions tried.

The loss is the integral over t > 0 of -log P(cost <= t). It bounds the expected cost, leaves the
policy free to choose among equally good actions, and with one right action is the log-loss.
"""

import math
from typing import NamedTuple

from numpy import float32, uint64

from latticework._jit import inner, kernel
from latticework.arrays import Floats, Ints
from latticework.search.engine.policy import CostExamples, score_actions

_NEGLIGIBLE = 0.01  # a smaller gradient, as a fraction of the smallest regret, moves no weight
_FLOOR = -200.0  # for scores less the best, so that no probability is 0


class Learner(NamedTuple):
    """AdaGrad's state. The average of the iterates is `weights - accumulator / clock[0]`."""

    weights: Floats  # float32 (size,)
    squares: Floats  # the summed squared gradients
    accumulator: Floats  # for averaging: the sum of each weight's changes, times their clock
    clock: Floats  # float64 (2,): the examples seen, and the sum of their smallest regrets
    step: float
    damping: float  # added to the squares: plain AdaGrad trusts a rare feature far too much
    mask: int
    stride: int
    scores: Floats  # float32: room for every action, padded
    odds: Floats  # float64 (actions,): the softmax, not normalised
    descent: Floats  # float64 (actions,): minus the gradient in the scores


@inner
def _fill_descent(odds: Floats, costs: Floats, descent: Floats) -> None:
    """Fill `descent` with minus the gradient in the scores."""
    total = level = 0.0
    for j in range(len(costs)):
        total += odds[j]
        descent[j] = 0.0
    while True:
        within, following = 0.0, math.inf
        for j in range(len(costs)):
            if costs[j] <= level:
                within += odds[j]
            elif costs[j] < following:
                following = costs[j]
        if following == math.inf:
            return
        up, down = (following - level) / within, (following - level) / total
        for j in range(len(costs)):
            descent[j] += odds[j] * (up - down if costs[j] <= level else -down)
        level = following


@inner
def _descent_bound(
    scores: Floats, actions: Ints, costs: Floats, chosen: int
) -> tuple[float, float]:
    """The smallest positive cost, and a bound on every entry of the gradient."""
    regret, bound, best = math.inf, 0.0, scores[actions[chosen]]
    for j in range(len(actions)):
        regret = min(regret, costs[j] if costs[j] > 0 else math.inf)
        # (1 + lead / 32) ** -32 is near exp(-lead), and never below it.
        root = 1 / (1 + (best - scores[actions[j]]) / 32)
        square = root * root
        fourth = square * square
        eighth = fourth * fourth
        bound += costs[j] * (eighth * eighth) * (eighth * eighth)
    return regret, bound if costs[chosen] == 0 else math.inf


@inner
def _move(learner: Learner, keys: Ints, values: Floats, action: int, amount: float) -> None:
    now = float32(learner.clock[0])
    for i in range(len(keys)):
        at = uint64((keys[i] & learner.mask) * learner.stride + action)
        gradient = float32(amount) * values[i]
        square = learner.squares[at] + gradient * gradient
        change = float32(learner.step) * gradient / math.sqrt(square + float32(learner.damping))
        learner.squares[at] = square
        learner.weights[at] += change
        learner.accumulator[at] += change * now


@kernel
def learn(learner: Learner, examples: CostExamples, order: Ints, width: int) -> float:
    """One step on each example. Returns the weighted cost of the choices made before the steps.

    An empty `order` stands for the examples' own.
    """
    scores, clock, total = learner.scores, learner.clock, 0.0
    for k in range(examples.count[0]):
        i = order[k] if len(order) else k
        keys = examples.keys[examples.starts[i] : examples.starts[i + 1]]
        values, weight = examples.values[examples.starts[i] :], examples.weights[i]
        first, end = examples.action_starts[i], examples.action_starts[i + 1]
        actions, costs = examples.actions[first:end], examples.costs[first:end]
        score_actions(learner.weights, learner.mask, learner.stride, keys, values, width, scores)
        chosen = 0
        for j in range(len(actions)):
            if scores[actions[j]] > scores[actions[chosen]]:
                chosen = j
        total += weight * costs[chosen]
        regret, bound = _descent_bound(scores, actions, costs, chosen)
        clock[1] += weight * regret
        if bound > _NEGLIGIBLE * regret:  # Most states are settled, and need no exponential.
            best = scores[actions[chosen]]
            for j in range(len(actions)):
                learner.odds[j] = math.exp(max(scores[actions[j]] - best, _FLOOR))
            _fill_descent(learner.odds, costs, learner.descent)
            scale = weight * (clock[0] + 1) / clock[1]  # so the units of the loss do not matter
            for j in range(len(actions)):
                if abs(learner.descent[j]) > _NEGLIGIBLE * regret:
                    _move(learner, keys, values, actions[j], scale * learner.descent[j])
        clock[0] += 1
    return total
