"""Coordinate descent along a linear model's columns."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.kernels.linear_coordinates import Coordinates, sweep_columns
from latticework.kernels.linear_rows import Rows
from latticework.kernels.vectors import dot
from latticework.objectives.linear_design import Design
from latticework.optim.curvature import Sweeper, factorise
from latticework.optim.regulariser import Regulariser

if TYPE_CHECKING:
    from latticework.objectives.linear_hessian import LinearHessian

_HISTORY = 5  # sweeps to an extrapolation


class Columns(NamedTuple):
    """Some features, and then the intercept's column of ones."""

    features: Ints
    rows: Rows
    means: Floats  # what was taken off each. An uncentred column would fight with the intercept


def columns_of(design: Design, features: Ints, centred: bool) -> Columns:
    (rows, values), means = design.columns(features), np.zeros(len(features) + 1)
    if centred:
        for j in np.flatnonzero(np.diff(rows.indptr[:-1]) == rows.width):
            whole = values[rows.indptr[j] : rows.indptr[j + 1]]
            means[j] = whole.sum() / len(whole)
            whole -= means[j]
    return Columns(features, rows, means)


class ColumnSweeper(Sweeper):
    def __init__(
        self,
        hessian: "LinearHessian",
        chosen: Ints,
        weights: Floats,
        gradient: Floats,
        l1: float,
        l2: float,
    ) -> None:
        problem = hessian.problem
        self._penalty = Regulariser(l1, l2, None, problem.n_free)
        n_penalised = len(chosen) - problem.n_free
        features, outputs = np.divmod(chosen, problem.n_outputs)
        columns = problem.columns(np.unique(features[:n_penalised]))
        places = np.searchsorted(columns.features, features)
        self._means = columns.means[places]
        if problem.n_free:
            gradient = gradient - self._means * gradient[n_penalised:][outputs]
        self._start, self._gradient, self._weights = weights, gradient, weights.copy()
        shares = np.zeros((0, 0)) if hessian.shares is None else hessian.shares.T.copy()
        self._model = Coordinates(
            columns.rows,
            places,
            outputs,
            n_penalised,
            np.ascontiguousarray(hessian.bends.T),
            shares,
            np.full(len(chosen), -1.0),
            np.zeros((problem.n_outputs + 1, problem.n_examples)),
        )
        entries = int(np.diff(columns.rows.indptr)[places].sum())
        self.cost = min(entries / (problem.n_outputs * problem.design.size + 1), 1.0)
        self._history: list[tuple[Floats, Floats]] = []

    def sweep(self, order: Ints) -> float:
        l1, l2 = self._penalty.l1, self._penalty.l2
        return sweep_columns(self._model, order, self._gradient, self._weights, l1, l2)

    def _value(self, weights: Floats, moves: Floats) -> float:
        bend = np.einsum("ki,ki,ki->", self._model.bends, moves[:-1], moves[:-1] - moves[-1])
        linear = dot(self._gradient, weights - self._start)
        return linear + float(bend) / 2 + self._penalty.value(weights)

    def extrapolate(self) -> None:
        """Anderson's, as Bertrand and Massias (2021) apply it to coordinate descent."""
        self._history.append((self._weights.copy(), self._model.moves.copy()))
        if len(self._history) < _HISTORY:
            return
        points, moves = zip(*self._history, strict=True)
        self._history.clear()
        steps = np.diff(points, axis=0)
        shares = factorise(steps @ steps.T)(np.ones(len(steps)))
        shares /= shares.sum()
        weights, moved = shares @ np.array(points[1:]), np.tensordot(shares, moves[1:], 1)
        if self._value(weights, moved) < self._value(points[-1], moves[-1]):
            self._weights[:], self._model.moves[:] = weights, moved
            self.sweep(np.flatnonzero((points[-1] == 0) & (weights != 0)))  # restores the zeros

    def weights(self) -> Floats:
        weights, model = self._weights.copy(), self._model
        if self._penalty.n_free:
            shifts = self._means * (weights - self._start)
            weights[model.n_penalised :] -= np.bincount(model.outputs, shifts)
        return weights
