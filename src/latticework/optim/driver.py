"""The one loop that owns stopping, history, callbacks and status."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from latticework._jit import clock
from latticework.arrays import Floats
from latticework.optim.interruption import holding_signals, on_interrupt
from latticework.optim.objective import Objective, OutOfPasses
from latticework.optim.problem import Problem
from latticework.optim.regulariser import Regulariser

Record: TypeAlias = dict[str, Any]
Callback: TypeAlias = Callable[[Record, Floats], None]
Status: TypeAlias = Literal["converged", "out of passes", "stalled", "diverged", "interrupted"]

# Where no gap exists, the residual is the fall of the objective over this many records.
_WINDOW = 10
_NOTHING = 1e-15  # a gap this small ends a fit whose optimum is zero, where no relative one can

_REMEDIES = {
    "out of passes": "Raise max_passes or tol",
    "stalled": "Rounding stops the solver there, so raise tol",
    "diverged": "The solver diverged, so lower its step_size",
}


class Diverged(Exception):
    """Ends a solver whose weights have run away."""


class Solver(ABC):
    """A method and its settings. It holds no state, so one object serves many fits."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def refusal(self, problem: Problem, regulariser: Regulariser) -> str | None:
        """What this solver needs and does not get here, or None if it can run."""
        return None

    @abstractmethod
    def _run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        """Search from `objective.best_weights`.

        Yields the name of the method at work after each round of evaluations, and returns when
        it can make no more progress.
        """


@dataclass(frozen=True)
class Result:
    """What a solver found.

    Attributes:
        weights: The best weights that it measured.
        objective: Their value, with the penalty.
        gap: An upper bound on `objective` minus the optimum, or None where there is none.
        passes: The gradients of the whole function that it took, or their worth in examples.
        seconds: The time that it took, without compiling.
        status: "converged", "out of passes", "stalled", "diverged" or "interrupted".
        history: A dict for each measurement, with passes, seconds, objective, gap and solver.
        reason: Why the last solver ran, where that was not the user's choice.
    """

    weights: Floats
    objective: float
    gap: float | None
    passes: int
    seconds: float
    status: Status
    history: list[Record] = field(repr=False)
    reason: str = ""

    @property
    def converged(self) -> bool:
        """Whether the solver met its tolerance."""
        return self.status == "converged"


class Interrupted(KeyboardInterrupt):
    """Raised once the solver has stopped. An estimator keeps the result, and lets it go on."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result

    def __reduce__(self) -> tuple[object, ...]:
        return KeyboardInterrupt, ()


def _converged(history: list[Record], tol: float) -> bool:
    value, gap = history[-1]["objective"], history[-1]["gap"]
    if not math.isfinite(value):
        return False
    if gap is not None:
        nothing = _NOTHING * min(abs(history[0]["objective"]), 1)
        return bool(gap <= tol * abs(value) or (tol and max(gap, abs(value)) <= nothing))
    recent = [record["objective"] for record in history[-1 - _WINDOW :]]
    # The floor of 1 lets a loss stop that is on its way to zero.
    return len(recent) > _WINDOW and max(recent) - min(recent) < tol * max(abs(value), 1)


def solve(
    problem: Problem,
    regulariser: Regulariser,
    solver: Solver,
    start: Floats,
    *,
    tol: float,
    max_passes: int,
    rng: np.random.Generator,
    callback: Callback | None = None,
    started: float | None = None,
) -> Result:
    """Minimise the loss plus the regulariser, already `on` it, until gap <= tol * |objective|.

    `callback` gets each record of the history, to which it may add, and the best weights so far.
    `started` is the `clock` time from which seconds count, if set-up came before.
    Ctrl-C ends the pass under way, and then raises `Interrupted`, which holds the result. A
    second Ctrl-C raises it at once.
    """
    started = clock() if started is None else started
    start = regulariser.feasible(start)
    objective = Objective(problem, regulariser, start, tol, max_passes)
    history: list[Record] = []

    def note(name: str) -> bool:
        record = {
            "passes": objective.passes,
            "seconds": clock() - started,
            "objective": objective.best_value,
            "gap": objective.gap,
            "solver": name,
        }
        history.append(record)
        if callback is not None:
            callback(record, objective.best_weights)
        return _converged(history, tol)

    try:
        with on_interrupt(objective.interrupt):
            status = _drive(solver._run(objective, rng), objective, note)
    except KeyboardInterrupt:
        if not math.isfinite(objective.best_value):
            raise
        figures = objective.best_value, objective.gap, objective.passes
        seconds, reason = clock() - started, objective.reason
        result = Result(objective.best_weights, *figures, seconds, "interrupted", history, reason)
        raise Interrupted(result) from None
    if status == "diverged" or not (problem.keeps_last or status == "converged"):
        objective.measure(start)  # a solver that failed may never have been this low
    if not math.isfinite(objective.best_value):
        raise ValueError("the objective is not finite; scale the features and the weights down")
    best, value, gap = objective.best_weights, objective.best_value, objective.gap
    last = history[-1] if history else {"solver": solver.name}
    if (last.get("passes"), last.get("objective")) != (objective.passes, value):
        status = "converged" if note(last["solver"]) and gap is not None else status
    if status == "stalled" and gap is None:
        status = "converged"  # nothing falls any more, which is all that the residual asks
    seconds = clock() - started
    result = Result(best, value, gap, objective.passes, seconds, status, history, objective.reason)
    if objective.interrupted:
        raise Interrupted(result if result.converged else replace(result, status="interrupted"))
    return result


def _drive(rounds: Iterator[str], objective: Objective, note: Callable[[str], bool]) -> Status:
    try:
        for name in rounds:
            if note(name):
                return "converged"
            if objective.passes_left <= 0:
                return "out of passes"
    except OutOfPasses:
        return "out of passes"
    except Diverged:
        return "diverged"
    return "stalled"


def run_and_keep(run: Callable[[], Result], keep: Callable[[Result], None]) -> Result:
    """Give `keep` the result of `run`, finished or not, and only then raise for a signal."""
    with holding_signals() as received:
        try:
            with on_interrupt():
                result = run()
        except Interrupted as stop:
            keep(stop.result)
            raise
        keep(result)
    if received:
        raise Interrupted(result)
    return result


def warn_if_short(
    result: Result, tol: float, hint: Callable[[], str] = str, *, stacklevel: int
) -> None:
    if result.converged:
        return
    from sklearn.exceptions import ConvergenceWarning  # slow to import, and rarely needed

    state = "the objective had not settled"
    if result.gap is not None:
        relative = result.gap / (abs(result.objective) or 1.0)
        state = f"the relative gap is {relative:.2g}, above tol={tol:g}"
    message = f"the fit stopped after {result.passes} passes, and {state}. "
    warnings.warn(f"{message}{_REMEDIES[result.status]}.{hint()}", ConvergenceWarning, stacklevel)
