"""The linear policy on hashed features, and the examples that it learns from."""

from typing import NamedTuple

from numpy import float32, uint64

from latticework._jit import inner, kernel
from latticework._jit.simd import LANES, full, load, prefetch, spread, store
from latticework.arrays import Floats, Ints

_MOST_FETCHED = 2000  # rows, which then still fit the cache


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


class CostExamples(NamedTuple):
    """Cost-sensitive examples: the features of states, and the costs of the actions tried there."""

    # int64 (1,): how many there are; the arrays may have room for more
    count: Ints  # type: ignore[assignment]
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


@inner
def fetch_rows(policy: Tables, keys: Ints, width: int) -> None:
    """Start loading a sequence's rows together, so that its tokens do not each wait for memory."""
    for key in keys[:_MOST_FETCHED]:
        at = (key & policy.mask) * policy.stride
        for j in range(0, width + LANES - 1, LANES):
            prefetch(policy.weights, at + j)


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
