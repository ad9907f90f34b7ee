"""The linear policy on hashed features, and its online cost-sensitive learner."""

from typing import NamedTuple

import numpy as np
from numba import float32, uint64

from latticework.arrays import Floats, Ints
from latticework.kernels.jit import inline, kernel
from latticework.kernels.simd import LANES, full, load, spread, store

STEP = 0.1


class Tables(NamedTuple):
    """Linear policies end to end. A weight is at `(key & mask) * stride + action` of its table.

    A stride below the number of actions lets rows overlap, so that each weight is hashed alone.
    """

    weights: Floats  # float32 (policies * size,)
    size: int
    mask: int
    stride: int
    bounds: Floats  # (policies,): the running sum of their probabilities

    def score(
        self, which: int, keys: Ints, values: Floats, n: int, width: int, out: Floats
    ) -> None:
        table = self.weights[which * self.size :]
        score_actions(table, self.mask, self.stride, keys[:n], values, width, out)


class Examples(NamedTuple):
    """Cost-sensitive examples: the features of states, and the costs of the actions tried there."""

    count: Ints  # int64 (1,): how many there are; the arrays may have room for more
    starts: Ints  # int64 (examples + 1,), into keys and values
    keys: Ints  # int32
    values: Floats  # float32
    action_starts: Ints  # int64 (examples + 1,), into actions and costs
    actions: Ints  # int32
    costs: Floats  # float64; each example's smallest is 0
    weights: Floats  # float64 (examples,)

    def add(self, keys: Ints, values: Floats, actions: Ints, costs: Floats, weight: float) -> None:
        i = self.count[0]
        first, first_action = self.starts[i], self.action_starts[i]
        for j in range(len(keys)):
            self.keys[first + j], self.values[first + j] = keys[j], values[j]
        for j in range(len(actions)):
            self.actions[first_action + j], self.costs[first_action + j] = actions[j], costs[j]
        self.starts[i + 1] = first + len(keys)
        self.action_starts[i + 1] = first_action + len(actions)
        self.weights[i], self.count[0] = weight, i + 1


class Learner(NamedTuple):
    """AdaGrad's state. The average of the iterates is `weights - lags / clock`."""

    weights: Floats  # float32 (size,)
    squares: Floats  # the summed squared gradients
    lags: Floats  # each change of a weight, times the clock when it was made
    clock: Floats  # float64 (1,): the examples seen
    mask: int
    stride: int
    scores: Floats  # float32: room for every action, padded
    tune: Floats


@kernel
def score_actions(
    table: Floats, mask: int, stride: int, keys: Ints, values: Floats, width: int, out: Floats
) -> None:
    """Score the first `width` actions. `out` and the table's last row need padding."""
    if width <= 3:  # a whole vector would fetch a second cache line for nothing
        a = b = c = float32(0)
        for i in range(len(keys)):
            at, value = (keys[i] & mask) * stride, values[i]
            a += value * table[uint64(at)]
            b += value * table[uint64(at + 1)]
            c += value * table[uint64(at + 2)]
        out[0], out[1], out[2] = a, b, c
        return
    for j in range(0, width, LANES):
        total = full(out, 0)
        for i in range(len(keys)):
            total += spread(values, i) * load(table, (keys[i] & mask) * stride + j)
        store(out, j, total)


@inline
def _move(learner: Learner, keys: Ints, values: Floats, action: int, push: float) -> None:
    for i in range(len(keys)):
        at = uint64((keys[i] & learner.mask) * learner.stride + action)
        gradient = push * values[i]
        square = (
            learner.squares[at] + gradient * gradient + learner.tune[2] * (learner.squares[at] == 0)
        )
        if square > 0:
            change = learner.tune[0] * gradient / np.sqrt(square)
            learner.squares[at] = square
            learner.weights[at] += change
            learner.lags[at] += change * learner.clock[0]


@kernel
def learn(learner: Learner, examples: Examples, order: Ints, width: int) -> float:
    """One step on each example. Returns the weighted cost of the choices made before the steps."""
    scores, total = learner.scores, 0.0
    for k in range(examples.count[0]):
        i = order[k] if len(order) else k
        keys = examples.keys[examples.starts[i] : examples.starts[i + 1]]
        values = examples.values[examples.starts[i] :]
        actions = examples.actions[examples.action_starts[i] : examples.action_starts[i + 1]]
        costs, weight = examples.costs[examples.action_starts[i] :], examples.weights[i]
        score_actions(learner.weights, learner.mask, learner.stride, keys, values, width, scores)
        chosen, good = 0, -1
        for j in range(len(actions)):
            if scores[actions[j]] > scores[actions[chosen]]:
                chosen = j
            if costs[j] == 0 and (good < 0 or scores[actions[j]] > scores[actions[good]]):
                good = j
        total += weight * costs[chosen]
        v = learner.tune[1]
        if v == 0:
            bad, worst = -1, 0.0
            for j in range(len(actions)):
                x = costs[j] * (1 + scores[actions[j]] - scores[actions[good]])
                if x > worst:
                    bad, worst = j, x
            if bad >= 0:
                _move(learner, keys, values, actions[good], weight * costs[bad])
                _move(learner, keys, values, actions[bad], -weight * costs[bad])
        elif v == 1 or v == 2:
            push = 0.0
            for j in range(len(actions)):
                d = scores[actions[good]] - scores[actions[j]]
                g = (1.0 if d < 1 else 0.0) if v == 1 else (1 - d if d < 1 else 0.0)
                if costs[j] * g > 0:
                    push += costs[j] * g
                    _move(learner, keys, values, actions[j], -weight * costs[j] * g)
            if push > 0:
                _move(learner, keys, values, actions[good], weight * push)
        elif v == 3:
            for j in range(len(actions)):
                push = 0.0
                for m in range(len(actions)):
                    d = scores[actions[j]] - scores[actions[m]]
                    c = costs[m] - costs[j]
                    if (c > 0 and d < 1) or (c < 0 and d > -1):
                        push += c
                if push != 0:
                    _move(learner, keys, values, actions[j], weight * push)
        else:
            top = scores[actions[chosen]]
            z = zg = 0.0
            for j in range(len(actions)):
                e = np.exp(scores[actions[j]] - top)
                if costs[j] == 0:
                    zg += e
                else:
                    z += e * costs[j]
            if z > 0.01 * zg:
                for j in range(len(actions)):
                    e = np.exp(scores[actions[j]] - top)
                    g = (
                        e / (zg + 1e-30) * z / (z + zg)
                        if costs[j] == 0
                        else -e * costs[j] / (z + zg)
                    )
                    if abs(g) > 0.005:
                        _move(learner, keys, values, actions[j], weight * g)
        learner.clock[0] += 1
    return total
