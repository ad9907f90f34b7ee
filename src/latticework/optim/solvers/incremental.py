"""What the solvers that visit one example at a time share."""

import math
from dataclasses import dataclass

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.optim.finite_sum import STORE, Touched, dense_step, touch_probabilities
from latticework.optim.objective import Objective
from latticework.optim.penalties.prox import NONE, Prox
from latticework.optim.problem import summing
from latticework.optim.solvers.method import Method, Subproblem
from latticework.settings import check_count

_NOTHING = np.zeros(0)


@dataclass(kw_only=True)
class IncrementalMethod(Method):
    """Measuring the gap takes a pass of its own, so by default it is done only when the fit may be
    near its end. `check_every` asks for it after a fixed number of passes."""

    check_every: int | None = None

    def __post_init__(self) -> None:
        if self.check_every is not None:
            check_count("check_every", self.check_every)

    def catalyst_kappa(self, objective: Objective, mu: float, rng: np.random.Generator) -> float:
        # (mean L - mu) / (n + 1) - mu of Lin, Mairal and Harchaoui, for a sum in place of a mean.
        smoothness = objective.problem.example_smoothness()
        return (float(smoothness.sum()) - mu) / (len(smoothness) + 1) - mu


def mixed_probabilities(sizes: Floats, fraction: float) -> Floats:
    """In proportion to `sizes` for a fraction of the draws, and else uniform."""
    total = float(sizes.sum())
    if not 0 < total < math.inf:
        return np.full(len(sizes), 1 / len(sizes))
    return sizes * (fraction / total) + (1 - fraction) / len(sizes)


def draw(sizes: Floats, fraction: float, rng: np.random.Generator) -> Ints:
    """A pass's worth of examples in random order, by systematic sampling, which wastes no draws."""
    n = len(sizes)
    if not sizes.any():
        return rng.permutation(n)
    expected = np.cumsum(n * mixed_probabilities(sizes, fraction))
    counts = np.diff(np.floor(expected + rng.random()).astype(np.int64), prepend=0)
    return rng.permutation(np.repeat(np.arange(n), counts))


class Stepper:
    """Takes stochastic proximal steps on a subproblem.

    Under l1 and l2 a step costs as much as its example's non-zeros. Other penalties touch every
    weight, and a user's own code brings the loop into Python.
    """

    def __init__(
        self, problem: Subproblem, probabilities: Floats, mode: int, batch_size: int
    ) -> None:
        self._problem, objective = problem, problem.objective
        self._regulariser = regulariser = objective.regulariser
        self._examples = objective.problem.example_steps(memory=mode != 0)
        n_weights, touched = objective.problem.n_weights, self._examples.touched
        n_penalised = n_weights - regulariser.n_free
        prox = (
            Prox(NONE)
            if regulariser.other is None
            else regulariser.other.compiled_prox(n_penalised)
        )
        self._in_python = prox is None or touched is None
        self._python_prox = prox is None
        inverses: Floats = _NOTHING
        self._untouched = np.zeros(n_weights, bool)
        if touched is not None and regulariser.other is None:
            inverses, self._untouched = _inverse_probabilities(
                touched, probabilities, batch_size, n_weights
            )
        blank = summing(_NOTHING, np.zeros(n_weights))
        self._steps = blank._replace(
            total=np.zeros(n_weights),
            mode=mode,
            batch_size=int(batch_size),
            importance_weights=1 / probabilities,
            touched=touched or blank.touched,
            inverse_probabilities=inverses,
            n_penalised=n_penalised,
            l1=regulariser.l1,
            l2=regulariser.l2,
            kappa=float(problem.kappa),
            prox=prox or blank.prox,
        )

    def run(self, weights: Floats, order: Ints, sizes: Floats) -> Floats:
        """The weights after a step of each size, on consecutive batches of `order`."""
        steps = self._steps._replace(weights=weights.copy(), centre=self._problem.centre)
        if self._regulariser.l1 or self._regulariser.l2:
            steps.weights[self._untouched] = 0.0  # where only the penalty acts
        if not self._in_python:
            self._examples.run(steps._replace(sizes=sizes), order)
            return steps.weights
        for number, size in enumerate(sizes.tolist()):
            batch = order[number * steps.batch_size :][: steps.batch_size]
            self._examples.run(steps, batch)
            prox_size = dense_step(steps, size, steps.importance_weights[batch[0]] / len(batch))
            if self._python_prox:
                part = self._regulariser.penalised(steps.weights)
                part[:] = self._regulariser.other_prox(part, prox_size)
        return steps.weights

    def refresh(self, weights: Floats) -> tuple[float, Floats]:
        """Remember every example's gradient here. Returns the loss and its gradient."""
        total = self._steps.total
        total.fill(0.0)
        steps = self._steps._replace(weights=weights, change=total, mode=STORE)
        return self._examples.run(steps, np.arange(len(steps.importance_weights))), total.copy()


def _inverse_probabilities(
    touched: Touched, probabilities: Floats, batch_size: int, n_weights: int
) -> tuple[Floats, Floats]:
    """1 / each block's chance of being touched, and which weights never are."""
    sizes = (
        np.full(n_weights // touched.size, touched.size)
        if touched.size
        else np.diff(touched.starts)
    )
    chances = np.zeros(len(sizes))
    touch_probabilities(touched, probabilities, chances)
    if batch_size * float(chances @ sizes) >= n_weights / 2:  # then a dense step is no dearer
        return _NOTHING, np.zeros(n_weights, bool)
    return 1 / np.where(chances > 0, chances, 1.0), np.repeat(chances == 0, sizes)
