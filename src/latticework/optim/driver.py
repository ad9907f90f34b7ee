"""The one loop that owns stopping, history, callbacks and status."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from latticework.arrays import Floats
from latticework.optim.objective import Objective
from latticework.optim.protocols import Penalty, Problem

Record: TypeAlias = dict[str, Any]
Status: TypeAlias = Literal["converged", "out of passes", "stalled"]

# Where no gap exists, the residual is the fall of the objective over this many records.
_WINDOW = 10


class Solver(ABC):
    """A method and its settings. It holds no state, so one object serves many fits."""

    name: ClassVar[str]

    @abstractmethod
    def refusal(self, problem: Problem, penalty: Penalty) -> str | None:
        """What this solver needs and does not get here, or None if it can run."""

    @abstractmethod
    def run(self, objective: Objective, rng: np.random.Generator) -> Iterator[str]:
        """Search from `objective.best_weights`, within `objective.passes_left`.

        Yields the name of the method at work after each round of evaluations, and returns when
        it can make no more progress.
        """


@dataclass(frozen=True)
class Result:
    weights: Floats
    objective: float
    gap: float | None
    passes: int
    seconds: float
    status: Status
    history: list[Record]


def _converged(history: list[Record], tol: float) -> bool:
    value, gap = history[-1]["objective"], history[-1]["gap"]
    if gap is not None:
        return bool(gap <= tol * value)
    # The floor of 1 lets a loss stop that is on its way to zero.
    return len(history) > _WINDOW and history[-1 - _WINDOW]["objective"] - value <= tol * max(
        value, 1
    )


def solve(
    problem: Problem,
    penalty: Penalty,
    solver: Solver,
    start: Floats,
    *,
    tol: float,
    max_passes: int,
    rng: np.random.Generator,
    callback: Callable[[Record, Floats], None] | None = None,
    started: float | None = None,
) -> Result:
    """Minimise the loss plus the penalty until gap <= tol * objective.

    `callback` gets each record of the history, to which it may add, and the best weights so far.
    `started` is the `perf_counter` time from which seconds count, if set-up came before.
    """
    started = time.perf_counter() if started is None else started
    objective = Objective(problem, penalty, start, tol, max_passes)
    history: list[Record] = []
    status: Status = "stalled"
    for name in solver.run(objective, rng):
        record = {
            "passes": objective.passes,
            "seconds": time.perf_counter() - started,
            "objective": objective.best_value,
            "gap": objective.gap,
            "solver": name,
        }
        history.append(record)
        if callback is not None:
            callback(record, objective.best_weights)
        if math.isfinite(objective.best_value) and _converged(history, tol):
            status = "converged"
            break
        if objective.passes_left <= 0:
            status = "out of passes"
            break
    if not math.isfinite(objective.best_value):
        raise ValueError("the objective overflows; scale the features and the weights down")
    if status == "stalled" and objective.gap is None:
        status = "converged"  # nothing falls any more, which is all that the residual asks
    seconds = time.perf_counter() - started
    best, value = objective.best_weights, objective.best_value
    return Result(best, value, objective.gap, objective.passes, seconds, status, history)
