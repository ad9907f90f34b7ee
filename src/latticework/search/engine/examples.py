"""Room for the cost-sensitive examples that a pass collects."""

import numpy as np

from latticework.arrays import Floats, Ints, offsets_of
from latticework.search.engine.policy import CostExamples


def empty_examples(n_states: int, n_features: int, n_actions: int) -> CostExamples:
    """Room for states with this many features in all, and this many actions each."""
    return CostExamples(
        np.zeros(1, np.int64),
        np.zeros(n_states + 1, np.int64),
        np.empty(n_features, np.int32),
        np.empty(n_features, np.float32),
        np.zeros(n_states + 1, np.int64),
        np.empty(n_states * n_actions, np.int32),
        np.empty(n_states * n_actions),
        np.empty(n_states),
    )


class ExampleList:
    """Collects examples when the engine runs as Python, and their number is not known ahead."""

    def __init__(self) -> None:
        self._rows: list[tuple[Ints, Floats, Ints, Floats, float]] = []

    def add(self, keys: Ints, values: Floats, actions: Ints, costs: Floats, weight: float) -> None:
        values, costs = values[: len(keys)], costs[: len(actions)]
        self._rows.append((keys.copy(), values.copy(), actions.copy(), costs.copy(), weight))

    def packed(self) -> CostExamples:
        if not self._rows:
            return empty_examples(0, 0, 0)
        keys, values, actions, costs, weights = zip(*self._rows, strict=True)
        return CostExamples(
            np.array([len(keys)], np.int64),
            offsets_of(keys),
            np.concatenate(keys),
            np.concatenate(values),
            offsets_of(actions),
            np.concatenate(actions),
            np.concatenate(costs),
            np.array(weights, np.float64),
        )
