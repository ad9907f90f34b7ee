"""The way from an estimator's shared arguments to a solved problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from latticework.arrays import Floats
from latticework.optim.choice import check_pairing, named_solver
from latticework.optim.driver import Record, Result, Solver, solve, warn_if_short
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.progress import training_progress
from latticework.settings import check_count, check_number, check_seed


@dataclass(frozen=True)
class Fit:
    """Checked settings, so that a bad one is refused before any data is read."""

    regulariser: Regulariser
    solver: Solver
    tol: float
    max_passes: int
    rng: np.random.Generator
    verbose: bool

    @classmethod
    def of(cls, estimator: Any, default_l2: float) -> Self:
        names = ("l0", "l1", "l2", "penalty", "constraint")
        terms = {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
        return cls(
            Regulariser.from_settings(**terms, default_l2=default_l2),
            named_solver(estimator.solver),
            check_number("tol", estimator.tol),
            check_count("max_passes", estimator.max_passes),
            check_seed(estimator.random_state),
            bool(estimator.verbose),
        )

    def solve(
        self,
        problem: Problem,
        start: Floats,
        started: float | None = None,
        score_dev: Callable[[Floats], Record] = lambda weights: {},
    ) -> Result:
        """`started` is the `perf_counter` time before the problem was set up."""
        regulariser = self.regulariser.on(problem)
        check_pairing(self.solver, problem, regulariser)
        with training_progress(self.verbose, self.tol) as show:

            def report(record: Record, weights: Floats) -> None:
                record.update(score_dev(weights))
                show(record)

            limits: dict[str, Any] = {"tol": self.tol, "max_passes": self.max_passes}
            return solve(
                problem,
                regulariser,
                self.solver,
                start,
                **limits,
                rng=self.rng,
                callback=report,
                started=started,
            )

    def warn_if_short(self, result: Result, hint: Callable[[], str] = str) -> None:
        """Call it from `fit`, once the model is kept. `hint` gives a sentence to add."""
        warn_if_short(result, self.tol, hint, stacklevel=4)
