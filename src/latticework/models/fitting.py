"""The way from an estimator's shared arguments to a solved problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from latticework.arrays import Floats
from latticework.models.checkpoint import Checkpoint
from latticework.optim.driver import (
    Callback,
    Record,
    Result,
    Solver,
    run_and_keep,
    solve,
    warn_if_short,
)
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser
from latticework.optim.solvers.choice import check_pairing, named_solver
from latticework.progress import training_progress
from latticework.settings import check_count, check_number, check_seed, check_switch
from latticework.threads import thread_count


@dataclass(frozen=True)
class Fit:
    """Checked settings, so that a bad one is refused before any data is read."""

    regulariser: Regulariser
    solver: Solver
    tol: float
    max_passes: int
    rng: np.random.Generator
    verbose: bool
    n_threads: int = 1
    checkpoint: Checkpoint | None = None

    @classmethod
    def of(cls, estimator: Any, default_l2: float) -> Self:
        names = ("l0", "l1", "l2", "penalty", "constraint")
        terms = {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
        path = getattr(estimator, "checkpoint", None)
        return cls(
            Regulariser.from_settings(**terms, default_l2=default_l2),
            named_solver(estimator.solver),
            check_number("tol", estimator.tol),
            check_count("max_passes", estimator.max_passes),
            check_seed(estimator.random_state),
            bool(estimator.verbose),
            thread_count(estimator.n_jobs),
            None if path is None else Checkpoint(path, estimator),
        )

    def earlier_model(self, estimator: Any, **code: Any) -> Any:
        """The model to start from: the checkpoint's, or that of a warm start, or None."""
        is_warm = check_switch("warm_start", estimator.warm_start)
        if self.checkpoint and (model := self.checkpoint.model(**code)) is not None:
            return model
        return estimator._model if is_warm and estimator.__sklearn_is_fitted__() else None

    def solve(
        self,
        problem: Problem,
        start: Floats,
        keep: Callable[[Result], None],
        started: float,
        score_dev: Callable[[Floats], Record],
    ) -> Result:
        """`keep` gives the estimator a result: the last, and on the way those of checkpoints.

        `started` is the `clock` time before the problem was set up.
        """
        regulariser = self.regulariser.on(problem)
        check_pairing(self.solver, problem, regulariser)
        self.check_start(lambda: problem, start)

        def run(report: Callback) -> Result:
            limits: dict[str, Any] = {"tol": self.tol, "max_passes": self.max_passes}
            options: dict[str, Any] = {"rng": self.rng, "callback": report, "started": started}
            return solve(problem, regulariser, self.solver, start, **limits, **options)

        return self.follow(run, keep, score_dev)

    def check_start(self, problem: Callable[[], Problem], start: Floats) -> None:
        """If `start` came from a checkpoint, refuse one of another problem."""

        def objective() -> float:
            regulariser = self.regulariser.on(loss := problem())
            weights = regulariser.feasible(start)
            return loss.value(weights) + regulariser.value(weights)

        if self.checkpoint:
            self.checkpoint.check_data(objective)

    def follow(
        self,
        run: Callable[[Callback], Result],
        keep: Callable[[Result], None],
        score_dev: Callable[[Floats], Record],
    ) -> Result:
        """Show and checkpoint what `run` reports to its callback, and keep its result."""
        history: list[Record] = []

        def finish(result: Result) -> None:
            keep(result)
            if self.checkpoint:
                self.checkpoint.write(result.objective)

        with training_progress(self.verbose, self.tol) as show:

            def report(record: Record, weights: Floats) -> None:
                record.update(score_dev(weights))
                history.append(record)
                if self.checkpoint:
                    self.checkpoint.write_if_due(
                        record["objective"], lambda: keep(_so_far(weights, history))
                    )
                show(record)

            return run_and_keep(lambda: run(report), finish)

    def warn_if_short(self, result: Result, hint: Callable[[], str] = str, depth: int = 0) -> None:
        """`hint` gives a sentence to add. `depth` counts the calls between `fit` and this one."""
        warn_if_short(result, self.tol, hint, stacklevel=4 + depth)


def _so_far(weights: Floats, history: list[Record]) -> Result:
    figures = {name: history[-1][name] for name in ("objective", "gap", "passes", "seconds")}
    return Result(weights, **figures, status="interrupted", history=history.copy())
