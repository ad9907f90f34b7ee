"""Between a solver's vector and the array that a penalty sees."""

import math
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.optim.penalties.base import Compiled, Penalty
from latticework.optim.penalties.constraints import Constraint


def on_vector(penalty: Penalty, features: Ints, n_outputs: int) -> Penalty:
    """The penalty as a function of a problem's vector, whose weights belong to these features."""
    if isinstance(penalty, Compiled):  # these go by `features`, in any order
        return penalty.on_features(features)
    shaped = penalty.on_features(_as_table(features, n_outputs))
    wrapped = (_ShapedSet if isinstance(penalty, Constraint) else Shaped)(shaped, n_outputs)
    try:
        wrapped.value(np.zeros(len(features)))
    except (ValueError, TypeError, IndexError) as error:
        if n_outputs == 1:
            raise
        name, shape = type(penalty).__name__, (n_outputs, len(features) // n_outputs)
        message = f"{name} must take weights of shape {shape}, as in coef_, and failed: {error}"
        raise ValueError(message) from error
    return wrapped


def _as_table(vector: Any, n_outputs: int) -> Any:
    return vector if n_outputs == 1 else vector.reshape(-1, n_outputs).T.copy()


class Shaped(Penalty):
    """Shows a penalty a vector of (features, outputs) as a matrix of (outputs, features).

    With one output it stays a vector. What the penalty returns is checked.
    """

    def __init__(self, penalty: Any, n_outputs: int) -> None:
        self._penalty, self._n_outputs = penalty, n_outputs
        self.convex = penalty.convex
        is_norm = type(penalty).dual_norm is not Penalty.dual_norm
        self.least_value = max(float(penalty.least_value), 0.0 if is_norm else -math.inf)

    @property
    def has_prox(self) -> bool:
        return bool(self._penalty.has_prox)

    def value(self, weights: Floats) -> float:
        return float(self._penalty.value(_as_table(weights, self._n_outputs)))

    def dual_norm(self, vector: Floats) -> float | None:
        found = self._penalty.dual_norm(_as_table(vector, self._n_outputs))
        return None if found is None else float(found)

    def prox(self, point: Floats, step: float) -> Floats:
        table = _as_table(point, self._n_outputs)
        return self._as_vector(self._penalty.prox(table, step), table)

    def _as_vector(self, found: Any, table: Floats) -> Floats:
        if np.shape(found) not in (table.shape, (table.size,)):
            shapes = f"shape {np.shape(found)} for a point of {table.shape}"
            raise ValueError(f"{type(self._penalty).__name__} returned {shapes}")
        return np.asarray(found, np.float64).reshape(table.shape).T.ravel()


class _ShapedSet(Shaped, Constraint):
    def __init__(self, constraint: Any, n_outputs: int) -> None:
        super().__init__(constraint, n_outputs)
        self.polytope = constraint.polytope

    def linear_oracle(self, gradient: Floats) -> Floats | None:
        table = _as_table(gradient, self._n_outputs)
        found = self._penalty.linear_oracle(table)
        return None if found is None else self._as_vector(found, table)
