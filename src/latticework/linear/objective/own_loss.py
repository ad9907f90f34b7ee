"""A user's loss as a linear model's problem. All else follows from its values and derivatives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.linear.loss import LinearLoss
from latticework.linear.objective import tangents
from latticework.linear.objective.design import Design
from latticework.linear.objective.losses import Loss
from latticework.linear.objective.problem import LinearProblem
from latticework.optim.driver import Solver
from latticework.optim.finite_sum import STORE, SUBTRACT, Steps
from latticework.optim.problem import ExampleSteps
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.multipliers import Multipliers
from latticework.optim.solvers.proximal import FISTA


class OwnLoss(Loss):
    """The user's loss on one problem's targets. It checks all that their code returns."""

    def __init__(self, code: LinearLoss, targets: Floats) -> None:
        self._code, self._name = code, type(code).__name__
        self.convex, self.smooth = bool(code.convex), bool(code.smooth)
        known, which = np.unique(targets, return_inverse=True)
        values, slopes = self.evaluate(0 * known, known)
        for target in known[~np.isfinite([values, slopes]).all(axis=0)][:1]:
            raise ValueError(
                f"{self._name} is not finite at a score of 0 with the target {target:g}. "
                "It must take any score"
            )
        floors: Floats = np.zeros_like(known)
        if self.convex:
            self._check_convexity(known)
            near = np.where(self.evaluate(known, known)[0] < values, known, 0.0)
            floors = -tangents.conjugate(self.evaluate, 0 * known, known, near, 1e-6)
        self.floors = floors[which].reshape(targets.shape)  # the least that each term can be

    def _check_convexity(self, targets: Floats) -> None:
        if place := tangents.dip(self.evaluate, targets):
            raise ValueError(
                f"{self._name} dips below its tangent at a score of {place[0]:g} with the target "
                f"{place[1]:g}, so its derivative is wrong or it is not convex. Correct the "
                "derivative, or set convex = False in the class"
            )

    def evaluate(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):  # searches try wild scores
            found = self._code.value_and_derivative(scores.flatten(), targets.flatten())
        is_pair = isinstance(found, tuple | list) and len(found) == 2
        if not is_pair or any(np.shape(each) != (scores.size,) for each in found):
            raise ValueError(
                f"{self._name}.value_and_derivative must return two arrays, each with a number "
                "for every score"
            )
        values, slopes = (np.array(each, np.float64).reshape(scores.shape) for each in found)
        return values, slopes

    def conjugate(self, duals: Floats, targets: Floats, near: Floats) -> Floats:
        flat = duals.ravel(), targets.ravel(), near.ravel()
        return tangents.conjugate(self.evaluate, *flat, 0.01).reshape(duals.shape)

    def heights(self, scores: Floats, targets: Floats) -> Floats:
        """How far each term is above its least value, or from zero where that is not known."""
        floors = np.where(np.isfinite(self.floors), self.floors, 0.0)
        return np.asarray(np.abs(self.evaluate(scores, targets)[0] - floors))

    def curvatures(self, scores: Floats, targets: Floats, duals: Floats, damping: float) -> Floats:
        heights = self.heights(scores, targets)
        distance = float(heights.sum() / (np.abs(duals).sum() or 1.0))  # to a typical minimum
        step = 1e-5 * (distance or 1.0) + 1e-12 * np.abs(scores)
        rise = self.evaluate(scores + step, targets)[1] - self.evaluate(scores - step, targets)[1]
        return np.asarray(np.fmax(rise / (2 * step), damping * _parabolas(duals, heights)))


def _parabolas(slopes: Floats, heights: Floats) -> Floats:
    """The curvature of the parabola that has this slope at this height above its minimum."""
    return np.asarray(np.square(slopes) / (2 * heights + 1e-9 * heights.mean() + 1e-300))


@dataclass
class Envelope(Loss):
    """A loss's augmented Lagrangian: its conjugate gains width / 2 * (dual - centre)^2."""

    loss: OwnLoss
    centre: Floats
    width: float

    def evaluate(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        points = np.ravel(scores + self.width * self.centre)
        found = tangents.proximal_slopes(self.loss.evaluate, points, targets.ravel(), self.width)
        duals, values = (each.reshape(scores.shape) for each in found)
        return values + self.width / 2 * np.square(duals), duals

    def conjugate(self, duals: Floats, targets: Floats, near: Floats) -> Floats:
        own = self.loss.conjugate(duals, targets, near + self.width * (self.centre - duals))
        return np.asarray(own + self.width * duals * (duals / 2 - self.centre))

    def curvatures(self, scores: Floats, targets: Floats, duals: Floats, damping: float) -> Floats:
        inner = scores + self.width * (self.centre - duals)
        own = self.loss.curvatures(inner, targets, duals, 0.2 * damping)
        return own / (1 + self.width * own)


class OwnProblem(LinearProblem):
    """No kernel knows the loss, so there is no SDCA, and stochastic steps run in Python."""

    loss: OwnLoss

    def __init__(
        self, design: Design, code: LinearLoss, targets: Floats, weights: Floats, intercept: bool
    ) -> None:
        super().__init__(design, OwnLoss(code, targets), targets, weights, intercept)
        self.convex, self.floor = self.loss.convex, self._total(self.loss.floors)
        self.dual_bytes = None

    def largest_curvature(self) -> float:
        return self._curvature

    @cached_property
    def _curvature(self) -> float:
        """A guess, from the best model without features. With kinks, the mean of parabolas."""
        _, scores, _, duals = self._at(self.null_weights())
        if self.smooth:
            return float(self.loss.curvatures(scores, self.targets, duals, 1.0).max()) or 1.0
        height = float(self.loss.heights(scores, self.targets).sum())
        return float(np.square(duals).sum()) / (height or 1.0) or 1.0

    def smoothed(self, centre: Floats | None, width: float) -> LinearProblem:
        centre = np.zeros_like(self.targets) if centre is None else centre
        loss, intercept = Envelope(self.loss, centre, width / self._curvature), self.n_free
        problem = LinearProblem(self.design, loss, self.targets, self.sample_weights, intercept > 0)
        problem.floor = self.floor
        return problem

    def automatic(self, regulariser: Regulariser) -> Solver | None:
        smoothing = Multipliers(FISTA())
        if regulariser.other is not None and not smoothing.refusal(self, regulariser):
            return smoothing
        return super().automatic(regulariser)

    def example_steps(self, memory: bool) -> ExampleSteps:
        remembered, width = np.zeros_like(self.targets), self.design.shape[1]

        def run(steps: Steps, order: Ints) -> float:
            table, change = (a.reshape(-1, self.n_outputs) for a in (steps.weights, steps.change))
            total = 0.0
            for i in order.tolist():
                (columns, row), weight = self.design.row(i), self.sample_weights[i]
                scores = row @ table[columns] + table[width:].sum(axis=0)
                terms, fresh = self.loss.evaluate(scores, self.targets[i])
                factors = weight * (fresh - remembered[i] if steps.mode & SUBTRACT else fresh)
                if steps.mode & STORE:
                    remembered[i] = fresh
                change[columns] += np.outer(row, factors)
                change[width:] += factors
                total += weight * terms.sum()
            return float(total)

        return ExampleSteps(run, None)
