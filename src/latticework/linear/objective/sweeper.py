"""Coordinate descent along a linear model's columns."""

import math
from collections.abc import Iterator

import numpy as np

from latticework._jit.vectors import dot
from latticework.arrays import Floats, Ints
from latticework.linear.kernels.coordinates import Coordinates, sweep_columns
from latticework.linear.kernels.rows import add_transposed, times
from latticework.linear.objective.summed_loss import SummedLoss
from latticework.optim.curvature import Sweeper, factorise
from latticework.optim.regulariser import Regulariser

_HISTORY = 5  # sweeps to an extrapolation


class ColumnSweeper(Sweeper):
    """`curvatures` and `probabilities` are those of `LinearHessian`."""

    def __init__(
        self,
        problem: SummedLoss,
        curvatures: Floats,
        probabilities: Floats | None,
        chosen: Ints,
        weights: Floats,
        gradient: Floats,
        penalty: Regulariser,
    ) -> None:
        self._penalty = penalty
        n_penalised = len(chosen) - problem.n_free
        features, outputs = np.divmod(chosen, problem.n_outputs)
        columns = problem.columns(np.unique(features[:n_penalised]))
        places = columns.places[features]
        self._means = columns.means[places]
        if problem.n_free:
            gradient = gradient - self._means * gradient[n_penalised:][outputs]
        self._start, self._gradient, self._weights = weights, gradient, weights.copy()
        self._model = Coordinates(
            columns.rows,
            places,
            outputs,
            n_penalised,
            np.ascontiguousarray(curvatures.T),
            np.zeros((0, 0)) if probabilities is None else probabilities.T.copy(),
            np.full(len(chosen), -1.0),
            np.zeros((problem.n_outputs + 1, problem.n_examples)),
            np.zeros(1),
        )
        entries = int(np.diff(columns.rows.indptr)[places].sum())
        self.cost = min(entries / (problem.n_outputs * problem.design.size + 1), 1.0)
        self._history: list[tuple[Floats, Floats]] = []

    def sweep(self, order: Ints) -> float:
        l1, l2 = self._penalty.l1, self._penalty.l2
        worst = sweep_columns(self._model, order, self._gradient, self._weights, l1, l2)
        self.fall = float(self._model.fall[0])
        return worst

    def _value(self, weights: Floats, moves: Floats) -> float:
        curvature = np.einsum(
            "ki,ki,ki->", self._model.curvatures, moves[:-1], moves[:-1] - moves[-1]
        )
        linear = dot(self._gradient, weights - self._start)
        return linear + float(curvature) / 2 + self._penalty.value(weights)

    def extrapolate(self) -> None:
        """Anderson's, as Bertrand and Massias (2021) apply it to coordinate descent."""
        self._history.append((self._weights.copy(), self._model.moves.copy()))
        if len(self._history) < _HISTORY:
            return
        points, moves = zip(*self._history, strict=True)
        self._history.clear()
        steps = np.diff(points, axis=0)
        mixture = factorise(steps @ steps.T)(np.ones(len(steps)))
        mixture /= mixture.sum()
        weights, moved = mixture @ np.array(points[1:]), np.tensordot(mixture, moves[1:], 1)
        if self._value(weights, moved) < self._value(points[-1], moves[-1]):
            self._weights[:], self._model.moves[:] = weights, moved
            self.sweep(np.flatnonzero((points[-1] == 0) & (weights != 0)))  # restores the zeros

    def conjugate_steps(self) -> Iterator[float]:
        model, weights, l1, l2 = self._model, self._weights, self._penalty.l1, self._penalty.l2
        is_penalised = np.arange(len(weights)) < model.n_penalised
        signs, ridge = np.sign(weights) * is_penalised * bool(l1), 2 * l2 * is_penalised
        is_moving = ((weights != 0) | ~is_penalised) & (model.diagonal > 0)
        scales = np.divide(1, model.diagonal + ridge, out=np.zeros_like(weights), where=is_moving)
        slopes = self._gradient + self._pulled_back(model.moves) + ridge * weights + l1 * signs
        direction, last_size = np.zeros_like(weights), math.inf
        while (size := dot(slopes, scales * slopes)) > 0:
            direction = size / last_size * direction - scales * slopes
            moves = self._moves(direction)
            product = self._pulled_back(moves) + ridge * direction
            falling = np.flatnonzero(signs * direction < 0)
            limits = -weights[falling] / direction[falling]  # the steps at which they reach zero
            curvature, last_size = dot(direction, product), size
            step = min(
                size / curvature if curvature > 0 else math.inf, limits.min(initial=math.inf)
            )
            if not math.isfinite(step):
                return
            weights += step * direction
            slopes += step * product
            model.moves[:] += step * moves
            if len(stopped := falling[limits <= step]):  # begin again, without them
                weights[stopped], scales[stopped], last_size = 0.0, 0.0, math.inf
            yield float(np.abs(slopes[scales > 0]).max(initial=0))

    def _moves(self, change: Floats) -> Floats:
        """What a change of the chosen weights adds to `Coordinates.moves`."""
        model = self._model
        table = np.zeros((len(model.columns.indptr) - 1, len(model.curvatures)))
        table[model.places, model.outputs] = change
        scores = np.zeros(model.curvatures.shape[::-1])
        add_transposed(model.columns, table, scores.reshape(-1))
        moves = np.pad(scores.T, ((0, 1), (0, 0)))
        if len(model.probabilities):
            moves[-1] = np.einsum("ki,ik->i", model.probabilities, scores)
        return moves

    def _pulled_back(self, moves: Floats) -> Floats:
        """What such moves add to the slopes of the chosen weights."""
        model = self._model
        table = np.empty((len(model.columns.indptr) - 1, len(model.curvatures)))
        times(model.columns, (model.curvatures * (moves[:-1] - moves[-1])).T.ravel(), table)
        return np.asarray(table[model.places, model.outputs])

    def weights(self) -> Floats:
        weights, model = self._weights.copy(), self._model
        if self._penalty.n_free:
            shifts = self._means * (weights - self._start)
            weights[model.n_penalised :] -= np.bincount(model.outputs, shifts)
        return weights
