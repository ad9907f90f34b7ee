"""The default cost-sensitive learner, and its policies in a model file."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from latticework._jit.simd import padded
from latticework.arrays import Floats
from latticework.search.engine.learning import Learner, learn
from latticework.search.engine.policy import CostExamples, Tables

MAX_BITS = 28

# AdaGrad's step and damping, chosen on development data. Roll-outs give noisy costs.
_BOLD, _CAREFUL = (0.3, 1.0), (0.15, 4.0)
_EPOCHS = 5  # of each fit in a batch algorithm
_MAX_WEIGHTS = 2**32  # of a whole mixture


class TableShape(NamedTuple):
    bits: int  # of a key that pick its row
    stride: int
    n_actions: int
    n_keys: int = 2**31  # keys are below this

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @property
    def size(self) -> int:
        return min(self.n_keys, self.mask + 1) * self.stride + padded(self.n_actions)

    def tables(self, weights: Floats, bounds: Floats | None = None) -> Tables:
        bounds = np.ones(1) if bounds is None else bounds
        return Tables(weights, self.size, self.mask, self.stride, bounds)

    def blank(self) -> Tables:
        return self.tables(np.zeros(self.size, np.float32))


NO_TABLE = TableShape(0, 0, 0)  # of a learner that has no weights


def new_learner(shape: TableShape, noisy: bool = True) -> Learner:
    weights, squares, accumulator = (np.zeros(shape.size, np.float32) for _ in range(3))
    scores, rows = np.zeros(padded(shape.n_actions), np.float32), np.zeros((2, shape.n_actions))
    state = weights, squares, accumulator, np.zeros(2), *(_CAREFUL if noisy else _BOLD)
    return Learner(*state, shape.mask, shape.stride, scores, *rows)


def averaged(learner: Learner) -> Floats:
    weights: Floats = learner.accumulator * np.float32(-1 / max(learner.clock[0], 1))
    weights += learner.weights
    if not np.isfinite(weights).all():
        raise ValueError("the weights overflow; scale the features and the sample weights down")
    return weights


def fit_linear(
    batches: Sequence[CostExamples],
    shape: TableShape,
    noisy: bool,
    n_actions: int,
    rng: np.random.Generator,
) -> tuple[Tables, float]:
    """A fresh policy, and the cost of its choices on the newest batch in the last epoch."""
    learner, costs = new_learner(shape, noisy), np.zeros(len(batches))
    for _ in range(_EPOCHS):
        for i in rng.permutation(len(batches)):
            costs[i] = learn(learner, batches[i], rng.permutation(batches[i].count[0]), n_actions)
    return shape.tables(averaged(learner)), float(costs[-1])


def policy_arrays(policy: Any, name: str) -> dict[str, Any]:
    """The weights that are not zero, for a model file."""
    if not isinstance(policy, Tables):
        raise ValueError("a model file cannot hold a scikit-learn regressor. Use pickle instead")
    places = np.flatnonzero(policy.weights != 0)
    return {
        f"{name}_places": places.astype(np.uint32),
        f"{name}_weights": policy.weights[places],
        f"{name}_bounds": policy.bounds,
    }


def stored_policy(arrays: Mapping[str, Any], name: str, shape: TableShape) -> Tables:
    """Checks everything that a kernel would index with, and raises ValueError."""
    places, values, bounds = (arrays[f"{name}_{part}"] for part in ("places", "weights", "bounds"))
    if not (
        type(shape.bits) is int
        and 0 <= shape.bits <= MAX_BITS
        and (places.dtype, values.dtype, bounds.dtype) == (np.uint32, np.float32, np.float64)
        and places.ndim == bounds.ndim == 1
        and places.shape == values.shape
        and places.max(initial=0) < len(bounds) * shape.size <= _MAX_WEIGHTS
        and np.isfinite(values).all()
        and (np.diff(bounds, prepend=0) >= 0).all()
    ):
        raise ValueError("the policy's weights do not fit their table")
    weights = np.zeros(len(bounds) * shape.size, np.float32)
    weights[places] = values
    return shape.tables(weights, bounds.copy())
