"""The hinge of a user's own structure. Outputs are kept, and their features computed anew."""

from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from latticework.arrays import Floats, Ints
from latticework.losses.joint.oracles import Oracles, Output
from latticework.losses.kernels.active_set import pairwise_steps
from latticework.losses.margin import MarginLoss
from latticework.optim.problem import ExampleSteps, LowerBound
from latticework.optim.python_problem import PythonProblem
from latticework.optim.solvers.bcfw import Blocks

_ROUNDING = 1e-6  # relative, and wide enough for an oracle that computes in float32
_SMOOTHED = 10  # outputs of an example


class Rivals(NamedTuple):
    """Some outputs of one example. The last is the oracle's."""

    outputs: list[Output]
    costs: Floats
    values: Floats  # the cost plus the score, less the truth's score
    used: Ints  # the weights that they touch
    rows: Floats  # (outputs, used): their features less the truth's


class PythonHinge(MarginLoss):
    """With a temperature, the maximum is smoothed over the best outputs that were met so far."""

    _blocks: "PythonBlocks | None"

    def __init__(
        self, oracles: Oracles, truths: list[Output], weights: Floats, augmented: bool
    ) -> None:
        assert oracles.n_features is not None
        self.oracles, self.numbers = oracles, np.flatnonzero(weights).tolist()
        self.truths, self.weights = [truths[i] for i in self.numbers], weights[self.numbers]
        self.n_weights, self.n_examples = oracles.n_features, len(self.numbers)
        self._augmented = augmented
        self._met = [[truth] for truth in self.truths]
        self._sizes: Floats | None = None

    @property
    def is_exact(self) -> bool:
        return self.oracles.is_exact

    def _known(self, k: int) -> list[Output]:
        """The outputs met so far, which expose an inexact oracle and make up for its misses."""
        if self._blocks is not None:
            return self._blocks.outputs[k]
        return self._met[k] if self.temperature or len(self._met[k]) > 1 else []

    def rivals(self, k: int, weights: Floats, known: list[Output]) -> Rivals:
        oracles, i, truth = self.oracles, self.numbers[k], self.truths[k]
        outputs = [*known, oracles.best(i, weights, truth, self._augmented)]
        costs = np.zeros(len(outputs))
        if self._augmented:
            costs[:] = [oracles.cost(i, truth.label, output.label) for output in outputs]
        used, rows = oracles.differences(i, outputs, truth)
        values = costs + rows @ weights[used]
        enough = values[-1] + _noise(rows, weights[used])
        if enough < values.max(initial=0.0):
            method = "loss_augmented_argmax" if self._augmented else "argmax"
            oracles.report_miss(i, method, "the truth" if enough < 0 else "an earlier one")
        if values[-1] < 0:
            outputs[-1], costs[-1], values[-1], rows[-1] = truth, 0.0, 0.0, 0.0
        return Rivals(outputs, costs, values, used, rows)

    def _term(self, k: int, weights: Floats) -> tuple[float, float, Ints, Floats]:
        """The weighted loss and expected cost, and the gradient's positions and values."""
        found = self.rivals(k, weights, self._known(k))
        loss = found.values.max()
        shares = 1.0 * (np.arange(len(found.values)) == found.values.argmax())
        if self.temperature:
            values = found.values.copy()
            if _repeats(found):
                values[-1] = -np.inf
            best = np.argsort(-values, kind="stable")[:_SMOOTHED]
            self._met[k] = [found.outputs[j] for j in best if values[j] > -np.inf]
            loss = self.temperature * logsumexp(values / self.temperature)
            shares = np.exp((values - loss) / self.temperature)
        shares *= self.weights[k]
        return self.weights[k] * loss, float(shares @ found.costs), found.used, shares @ found.rows

    def _sweep(self, weights: Floats, wanted: bool) -> tuple[float, LowerBound]:
        total, total_cost, gradient = 0.0, 0.0, np.zeros(self.n_weights)
        for k in range(self.n_examples):
            loss, cost, used, slope = self._term(k, weights)
            total, total_cost = total + loss, total_cost + cost
            gradient[used] += slope
        return float(total), LowerBound(total_cost, gradient)

    def _new_blocks(self, l2: float) -> Blocks:
        return PythonBlocks(self, l2)

    def perceptron_pass(
        self, order: Ints, clock: int, point: Floats, lags: Floats
    ) -> tuple[float, int]:
        total, mistakes = 0.0, 0
        for visit, k in enumerate(order.tolist(), clock):
            loss, _, used, slope = self._term(k, point)
            total, mistakes = total + loss, mistakes + bool(slope.any())
            point[used] -= slope
            if len(lags):
                lags[used] -= visit * slope
        return float(total), mistakes

    def impute(self, weights: Floats) -> Self:
        for k, (i, old) in enumerate(zip(self.numbers, self.truths, strict=True)):
            new = self.oracles.completed(i, old.label, weights)
            used, rows = self.oracles.differences(i, [new], old)
            gain = rows[0] @ weights[used]
            if gain < -_noise(rows, weights[used]):
                self.oracles.report_miss(i, "best_hidden", "an earlier one")
            if gain > 0:
                self.truths[k] = new
                if self._blocks is not None:
                    self._blocks.follow_truth(k, old)
        return self

    def example_smoothness(self) -> Floats:
        if self._sizes is None:
            zeros = np.zeros(self.n_weights)
            rows = (self.rivals(k, zeros, []).rows for k in range(self.n_examples))
            self._sizes = self.weights * [np.square(row).sum() for row in rows]
        return self._sizes / (4 * self.temperature or 1.0)

    def example_steps(self, memory: bool) -> ExampleSteps:
        def term(weights: Floats, k: int) -> tuple[float, Floats]:
            loss, _, used, slope = self._term(k, weights)
            return loss, np.bincount(used, slope, self.n_weights).astype(np.float64)

        terms = SimpleNamespace(example=term, n_examples=self.n_examples)
        return PythonProblem(terms, np.zeros(self.n_weights), True, self.smooth, 0).example_steps(
            memory
        )


class PythonBlocks(Blocks):
    def __init__(self, loss: PythonHinge, l2: float) -> None:
        self._loss, self._scales = loss, loss.weights / (2 * l2)
        self.point, self.gaps = np.zeros(loss.n_weights), np.zeros(loss.n_examples)
        self.outputs = [[truth] for truth in loss.truths]
        self._shares: list[Floats] = [np.ones(1)] * loss.n_examples
        self._costs = np.zeros(loss.n_examples)

    def visit(self, order: Ints) -> None:
        for k in order.tolist():
            outputs, costs, values, used, rows = self._loss.rivals(k, self.point, self.outputs[k])
            old = np.append(self._shares[k], 0.0)
            self.gaps[k] = self._loss.weights[k] * max(values.max() - old @ values, 0.0)
            shares, gram = old.copy(), (rows @ rows.T)[np.tri(len(rows), dtype=bool)]
            if values[-1] <= values[:-1].max() + _ROUNDING**2:
                values[-1] = -np.inf  # nothing new, and a copy would split its share
            pairwise_steps(gram, self._scales[k], values, shares)
            self.point[used] -= self._scales[k] * (shares - old) @ rows
            self.outputs[k] = [outputs[j] for j in np.flatnonzero(shares)]
            self._shares[k], self._costs[k] = shares[shares != 0], shares @ costs

    def offset(self) -> float:
        return float(self._costs @ self._loss.weights)

    def follow_truth(self, k: int, old: Output) -> None:
        """The old truth's share passes to the new one, and the other outputs keep theirs."""
        loss, outputs = self._loss, self.outputs[k]
        i, new = loss.numbers[k], loss.truths[k]
        used, rows = loss.oracles.differences(i, [new, *outputs], old)
        is_old = ~np.asarray(rows[1:].any(axis=1)) & [
            not loss.oracles.cost(i, old.label, o.label) for o in outputs
        ]
        self.point[used] += self._scales[k] * self._shares[k][~is_old].sum() * rows[0]
        self.outputs[k] = [new if was else o for o, was in zip(outputs, is_old, strict=True)]


def _noise(rows: Floats, weights: Floats) -> Any:
    return _ROUNDING * (1 + (np.abs(rows) @ np.abs(weights)).max())


def _repeats(found: Rivals) -> bool:
    """Whether the oracle's output has the features and the cost of a known one."""
    is_same = (found.rows[:-1] == found.rows[-1]).all(axis=1)
    return bool((is_same & (found.costs[:-1] == found.costs[-1])).any())
