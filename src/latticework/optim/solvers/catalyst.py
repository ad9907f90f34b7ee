"""Catalyst (Lin, Mairal and Harchaoui 2018): the accelerated, inexact proximal point method."""

import math
import warnings
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from latticework.arrays import Floats
from latticework.optim.driver import Solver
from latticework.optim.objective import Objective
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.frank_wolfe import FrankWolfe
from latticework.optim.solvers.method import Method, Run, Subproblem, advance
from latticework.optim.solvers.proximal import ISTA
from latticework.settings import check_choice, check_count, check_number

_MOST_INNER_STEPS = 200  # a rule may ask for more than rounding allows


def momenta(q: float) -> Iterator[float]:
    """beta_1, beta_2, ... for q = mu / (mu + kappa)."""
    alpha = math.sqrt(q) if q else 1.0
    while True:
        following = (q - alpha**2 + math.sqrt((q - alpha**2) ** 2 + 4 * alpha**2)) / 2
        yield alpha * (1 - alpha) / (alpha**2 + following)
        alpha = following


@dataclass
class Catalyst(Solver):
    """Accelerates a method that converges linearly, by running it on better conditioned problems.

    Args:
        inner: ISTA, SAGA, SVRG, SDCA, AwayFrankWolfe, or your own `Method`.
        kappa: The weight of the proximal term kappa / 2 * |w - centre|^2, beside the summed loss.
            By default it follows the smoothness, and a well conditioned problem runs without it.
        mu: The objective's strong convexity, if more is known than the 2 * l2 of the penalty. It
            sets the momentum, so a wrong one slows the fit, but cannot make the gap wrong.
        inner_steps: The inner method's steps on each subproblem. By default that is one pass, or
            three vertex steps. Under a rule that certifies it is a limit, by default of 200.
        rule: When the inner method stops. "one-pass" takes `inner_steps` unchecked, which is the
            quickest and has no guarantee. "absolute" and "relative" certify each subproblem, as
            the paper's C1 and C2 do.
    """

    inner: Method = field(default_factory=ISTA)
    kappa: float | None = field(default=None, kw_only=True)
    rule: str = field(default="one-pass", kw_only=True)
    mu: float | None = field(default=None, kw_only=True)
    inner_steps: int | None = field(default=None, kw_only=True)
    _extrapolates = True

    def __post_init__(self) -> None:
        if not isinstance(self.inner, Method) or type(self.inner) is FrankWolfe:
            raise ValueError(
                "inner must be a solver object that converges linearly: ISTA, SAGA, SVRG, SDCA, "
                f"AwayFrankWolfe or your own Method, not {self.inner!r}"
            )
        if self.kappa is not None:
            check_number("kappa", self.kappa, positive=True)
        if self.mu is not None:
            check_number("mu", self.mu)
        if self.inner_steps is not None:
            check_count("inner_steps", self.inner_steps)
        check_choice("rule", self.rule, ("one-pass", "absolute", "relative"))

    @property
    def name(self) -> str:
        return f"catalyst-{self.inner.name}"

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        if not regulariser.convex:
            return "a convex penalty"
        # The proximal term makes every subproblem strongly convex.
        return self.inner.refusal(problem, replace(regulariser, l2=regulariser.l2 + 1))

    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        if objective.best_weights.any():  # a warm start may be good enough already
            objective.evaluate(objective.best_weights)
            yield self.name
        mu = max(self.mu or 0.0, 2 * objective.regulariser.l2)
        kappa = self.kappa or self._default_kappa(objective, mu, rng)
        if kappa <= 0 < mu:
            yield from self.inner._run(objective, rng)
            return
        run = self.inner.begin(Subproblem(objective, kappa if kappa > 0 else 1.0), rng)
        for _ in _Outer(run, mu, self).rounds():
            yield self.name

    def _default_kappa(self, objective: Objective, mu: float, rng: np.random.Generator) -> float:
        return self.inner.catalyst_kappa(objective, mu, rng)


@dataclass
class ProximalPoint(Catalyst):
    """The proximal point method: Catalyst without momentum. Its step size is 1 / kappa.

    Args:
        inner, mu, inner_steps: As for `Catalyst`.
        kappa: As there, and by default a hundredth of that.
        rule: As there. By default each subproblem is certified.
    """

    rule: str = field(default="relative", kw_only=True)
    name = "proximal-point"
    _extrapolates = False

    def _default_kappa(self, objective: Objective, mu: float, rng: np.random.Generator) -> float:
        return 0.01 * self.inner.catalyst_kappa(objective, 0.0, rng) or 1.0


class _Outer:
    def __init__(self, run: Run, mu: float, settings: Catalyst) -> None:
        self._run, self._objective, self._problem = run, run.objective, run.problem
        self._rule, self._extrapolates = settings.rule, settings._extrapolates
        usual_steps = run.inner_steps if self._rule == "one-pass" else _MOST_INNER_STEPS
        self._mu, self._inner_steps = mu, settings.inner_steps or usual_steps
        self._retunes = settings.kappa is None and self._rule == "one-pass" and self._extrapolates
        self._momenta = self._fresh_momenta()
        self._weights = self._objective.best_weights
        self._old_centre = self._problem.centre
        self._value = self._objective.measure(self._weights)[1]  # at the last outer point measured
        self._first_error = self._value - max(
            self._objective.problem.floor, self._value - abs(self._value) - 1
        )
        self._runaways = 0

    @property
    def _q(self) -> float:
        return self._mu / (self._mu + self._problem.kappa)

    def _fresh_momenta(self) -> Iterator[float]:
        if self._run.curvature is None:
            return momenta(self._q)
        # Along a face of a polytope the objective may be far more convex than mu says, and the
        # momentum for mu too much. So it builds up from zero after each restart, with that limit.
        return (min(beta, 2 / (1 + math.sqrt(self._q)) - 1) for beta in momenta(0.0))

    def rounds(self) -> Iterator[None]:
        problem, objective = self._problem, self._objective
        for k in range(1, objective.max_passes + 2):
            passes, previous = objective.passes, self._weights
            value = yield from self._solve_subproblem(k)
            if value is None and self._run.follows_start:
                value = objective.measure(self._weights)[1]
            if value is not None:
                previous = self._guard(value, previous)
            if self._retunes and (curvature := self._run.curvature):
                problem.kappa = max(curvature - self._mu, curvature / 100)
            beta = next(self._momenta) if self._extrapolates else 0.0
            self._old_centre = problem.centre
            problem.centre = self._weights + beta * (self._weights - previous)
            self._run.follow_centre(beta)
            if objective.passes == passes and np.array_equal(problem.centre, self._old_centre):
                return

    def _solve_subproblem(self, k: int) -> Generator[None, None, float | None]:
        """Moves `_weights`, and returns their value if it was checked."""
        self._weights, has_news = self._start(), False
        for _ in range(self._inner_steps):
            self._weights, value, gap_updated = advance(self._run, self._weights)
            is_checked = self._rule != "one-pass"
            has_news |= gap_updated or is_checked
            # Without a gap, ten records on one level end the fit, so a subproblem makes only one.
            if has_news and self._objective.gap is not None:
                has_news = False
                yield
            if is_checked and not self._run.error(self._weights) > self._accuracy(k):
                break
        if has_news:
            yield
        return self._run.value if value is None else value

    def _accuracy(self, k: int) -> float:
        root, noise = math.sqrt(self._q), 1e-14 * abs(self._objective.best_value)
        if self._rule == "absolute":
            decay = (1 - 0.9 * root) ** k if root else (k + 1) ** -4.1
            return max(decay * self._first_error / 2, noise)
        delta = root / (2 - root) if root else (k + 1) ** -2.0
        return max(delta * self._problem.proximal_term(self._weights), noise)

    def _start(self) -> Floats:
        """The warm start that goes with the rule."""
        problem, objective, last = self._problem, self._objective, self._weights
        if not self._run.follows_start:
            return last
        guess = problem.centre
        if self._rule != "relative":
            guess = last + (1 - self._q) * (problem.centre - self._old_centre)
        if objective.regulariser.other is not None:
            guess = objective.regulariser.feasible(guess)
        if self._rule != "one-pass":
            return guess
        value = objective.measure(guess)[1] + problem.proximal_term(guess)
        return guess if value < self._value + problem.proximal_term(last) else last

    def _guard(self, value: float, previous: Floats) -> Floats:
        """Drops the momentum when the objective rises, and for good if it runs away twice.

        Returns the point from which momentum is taken.
        """
        objective, rose = self._objective, not value <= self._value + 1e-14 * abs(self._value)
        self._value = value
        if not rose:
            return previous
        self._momenta = self._fresh_momenta()
        allowed = max(abs(objective.best_value), 0.1 * self._first_error)
        if not value - objective.best_value <= allowed:
            self._runaways += 1
            if self._run.follows_start:
                self._weights, self._value = objective.best_weights, objective.best_value
            if self._runaways == 2 and self._extrapolates:
                message = "Catalyst's objective ran away, so the fit goes on without its momentum"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
            self._extrapolates &= self._runaways < 2
        return self._weights
