"""The hinge on joint features. Outputs are kept, and their features computed anew."""

from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from latticework.arrays import Floats, Ints
from latticework.losses.blocks import ActiveSets
from latticework.losses.joint.oracles import Oracles, Output
from latticework.losses.margin import LocalMarginLoss
from latticework.optim.problem import ExampleSteps
from latticework.optim.python_problem import PythonProblem

_ROUNDING = 1e-6  # relative, and wide enough for an oracle that computes in float32
_SMOOTHED = 10  # outputs of an example


class Candidates(NamedTuple):
    """Some outputs of one example. The last is the oracle's."""

    outputs: list[Output]
    costs: Floats
    values: Floats  # the cost plus the score, less the truth's score
    used: Ints  # the weights that they touch
    rows: Floats  # (outputs, used): their features less the truth's


class JointHinge(LocalMarginLoss):
    """With a temperature, the maximum is smoothed over the best outputs that were met so far."""

    def __init__(
        self, oracles: Oracles, truths: list[Output], weights: Floats, augmented: bool
    ) -> None:
        assert oracles.n_features is not None
        self.oracles, self.numbers = oracles, np.flatnonzero(weights).tolist()
        self.weights = weights[self.numbers]
        self.n_weights, self.n_examples = oracles.n_features, len(self.numbers)
        self._augmented = augmented
        self._sizes: Floats | None = None
        self._start_from([truths[i] for i in self.numbers])

    def _start_from(self, truths: list[Output]) -> None:
        self.truths, self._met = truths, [[truth] for truth in truths]
        self._slots = [[truth] for truth in truths]  # of the blocks

    @property
    def is_exact(self) -> bool:
        return self.oracles.is_exact

    def _known(self, k: int) -> list[Output]:
        """The outputs met so far, which expose an inexact oracle and make up for its misses."""
        if self._blocks is not None:
            return [self._slots[k][j] for j in np.flatnonzero(self._blocks.coefficients(k))]
        return self._met[k] if self.temperature or len(self._met[k]) > 1 else []

    def candidates(self, k: int, weights: Floats, known: list[Output]) -> Candidates:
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
        return Candidates(outputs, costs, values, used, rows)

    def _term(self, k: int, weights: Floats) -> tuple[float, float, Ints, Floats]:
        """The weighted loss and expected cost, and the gradient's positions and values."""
        found = self.candidates(k, weights, self._known(k))
        loss = found.values.max()
        mixture = 1.0 * (np.arange(len(found.values)) == found.values.argmax())
        if self.temperature:
            values = found.values.copy()
            if _repeats(found):
                values[-1] = -np.inf
            best = np.argsort(-values, kind="stable")[:_SMOOTHED]
            self._met[k] = [found.outputs[j] for j in best if values[j] > -np.inf]
            loss = self.temperature * logsumexp(values / self.temperature)
            mixture = np.exp((values - loss) / self.temperature)
        mixture *= self.weights[k]
        return (
            self.weights[k] * loss,
            float(mixture @ found.costs),
            found.used,
            mixture @ found.rows,
        )

    def sweep(self, weights: Floats, wanted: bool) -> tuple[float, float, Floats]:
        total, total_cost, gradient = 0.0, 0.0, np.zeros(self.n_weights)
        for k in range(self.n_examples):
            loss, cost, used, slope = self._term(k, weights)
            total, total_cost = total + loss, total_cost + cost
            gradient[used] += slope
        return float(total), total_cost, gradient

    def _new_blocks(self, l2: float) -> ActiveSets:
        point, places = np.zeros(self.n_weights), np.arange(self.n_weights)
        return ActiveSets(JointAtoms(self, self._slots), self.weights, l2, point, places)

    def perceptron_pass(
        self, order: Ints, clock: int, point: Floats, accumulator: Floats
    ) -> tuple[float, int]:
        total, mistakes = 0.0, 0
        for visit, k in enumerate(order.tolist(), clock):
            loss, _, used, slope = self._term(k, point)
            total, mistakes = total + loss, mistakes + bool(slope.any())
            point[used] -= slope
            if len(accumulator):
                accumulator[used] -= visit * slope
        return float(total), mistakes

    def guess_hidden(self, rng: np.random.Generator) -> Self:
        pairs = zip(self.numbers, self.truths, strict=True)
        self._start_from([self.oracles.first_truth(i, truth.label, rng) for i, truth in pairs])
        return self

    def impute(self, weights: Floats) -> Self:
        changed = np.zeros(self.n_examples, bool)
        for k, (i, old) in enumerate(zip(self.numbers, self.truths, strict=True)):
            new = self.oracles.completed(i, old.label, weights)
            used, rows = self.oracles.differences(i, [new], old)
            gain = rows[0] @ weights[used]
            if gain < -_noise(rows, weights[used]):
                self.oracles.report_miss(i, "best_hidden", "an earlier one")
            if gain > 0:
                self.truths[k], changed[k] = new, True
                self._slots[k] = [new if self._is_same(i, o, old) else o for o in self._slots[k]]
        if self._blocks is not None and changed.any():
            self._blocks.atoms = JointAtoms(self, self._slots)  # with no example at hand
            self._blocks.rebuild(changed)
        return self

    def _is_same(self, i: int, output: Output, truth: Output) -> bool:
        differs = self.oracles.differences(i, [output], truth)[1].any()
        return not (differs or self.oracles.cost(i, truth.label, output.label))

    def example_smoothness(self) -> Floats:
        if self._sizes is None:
            zeros = np.zeros(self.n_weights)
            rows = (self.candidates(k, zeros, []).rows for k in range(self.n_examples))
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


class JointAtoms:
    """`blocks.Atoms`. Only the example at hand has its features worked out."""

    def __init__(self, loss: JointHinge, slots: list[list[Output]]) -> None:
        self._loss, self._slots = loss, slots
        self._at_hand: tuple[int, Any] | None = None  # the example, and its slots' differences

    def prefetch(self, k: int) -> None:
        pass

    def most_violated(self, k: int, point: Floats, coefficients: Floats, out: Floats) -> float:
        active, slots = np.flatnonzero(coefficients), self._slots[k]
        self._found = found = self._loss.candidates(k, point, [slots[j] for j in active])
        out[: len(slots)], out[active] = -np.inf, found.values[:-1]
        rows = np.zeros((len(slots) + 1, len(found.used)))
        rows[active] = found.rows[:-1]
        self._at_hand = k, (found.used, rows)
        # A copy of a known output would only split its coefficient.
        return float(found.values[-1] - _ROUNDING**2)

    def _differences(self, k: int) -> Any:
        if self._at_hand is None or self._at_hand[0] != k:
            loss = self._loss
            self._at_hand = (
                k,
                loss.oracles.differences(loss.numbers[k], self._slots[k], loss.truths[k]),
            )
        return self._at_hand[1]

    def keep(self, k: int, slot: int) -> float:
        self._slots[k][slot : slot + 1] = self._found.outputs[-1:]
        self._differences(k)[1][slot] = self._found.rows[-1]
        return float(self._found.costs[-1])

    def products(self, k: int, slot: int, out: Floats) -> None:
        rows = self._differences(k)[1]
        out[:] = rows[: len(out)] @ rows[slot]

    def move(self, k: int, amounts: Floats, point: Floats) -> None:
        used, rows = self._differences(k)
        point[used] += amounts @ rows[: len(amounts)]

    def with_room(self, counts: Ints, room: Ints) -> "JointAtoms":
        return self


def _noise(rows: Floats, weights: Floats) -> Any:
    return _ROUNDING * (1 + (np.abs(rows) @ np.abs(weights)).max())


def _repeats(found: Candidates) -> bool:
    """Whether the oracle's output has the features and the cost of a known one."""
    is_same = (found.rows[:-1] == found.rows[-1]).all(axis=1)
    return bool((is_same & (found.costs[:-1] == found.costs[-1])).any())
