"""What the estimators that learn to search share: their settings and the record of a fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from latticework._jit import clock
from latticework.arrays import Floats
from latticework.models.base import Estimator, M
from latticework.optim.driver import Interrupted, Record, Result, Status, run_and_keep
from latticework.optim.interruption import on_interrupt
from latticework.progress import training_progress
from latticework.search.engine.algorithms import Algorithm
from latticework.search.engine.training import Pass
from latticework.search.policy_model import check_beam_size
from latticework.settings import check_seed, dev_pair, refuse_idle
from latticework.structures.labels import sample_weights

# Scores a model on held-out data: its merit, which is better when higher, and entries for history_.
Judge: TypeAlias = Callable[[M], tuple[float, Record]]


class _PassHistory(Generic[M]):
    """The passes of a fit so far, and the best of them. Without a judge, that is the last."""

    best_model: Callable[[], M]

    def __init__(
        self, model_of: Callable[[Any], M], judge: Judge[M] | None, started: float
    ) -> None:
        self.records: list[Record] = []
        self._model_of, self._judge, self._started = model_of, judge, started
        self._merit, self._cost = 0.0, 0.0

    def add(self, cost: float, policy: Callable[[], Any]) -> Record:
        """Making the `policy` sweeps the whole table, so it is left until it is needed."""
        model = cache(lambda: self._model_of(policy()))
        merit, scores = (0.0, {}) if self._judge is None else self._judge(model())
        if not self.records or merit >= self._merit:
            self._merit, self._cost, self.best_model = merit, cost, model
        record = {"passes": len(self.records) + 1, "seconds": self._seconds, "objective": cost}
        self.records.append(record | {"gap": None} | scores)
        return self.records[-1]

    def result(self, status: Status) -> Result:
        passes = len(self.records)
        return Result(np.empty(0), self._cost, None, passes, self._seconds, status, self.records)

    @property
    def _seconds(self) -> float:
        return clock() - self._started


@dataclass(eq=False, repr=False, kw_only=True)
class SearchEstimator(Estimator[M]):
    """`SearchLearner` describes these arguments."""

    algorithm: str = "online"
    roll_in: str | None = None
    roll_out: str | None = None
    beta: float = 0.5
    horizon: int | None = None
    state_fraction: float = 1.0
    max_actions: int | None = None
    regressor: RegressorMixin | None = None
    beam_size: int = 1
    max_passes: int = 5
    random_state: int | None = 0
    verbose: bool = False

    @property
    def _beam_size(self) -> int:
        return check_beam_size(self.beam_size)

    def _setup(self, dev: Any) -> tuple[Algorithm, np.random.Generator]:
        """Checks the shared settings, before any work."""
        _ = self._beam_size
        if dev is not None:
            dev_pair(dev)
        algorithm = Algorithm.from_settings(self.get_params(deep=False))
        refuse_idle(self, dev is not None)
        return algorithm, check_seed(self.random_state)

    @property
    def _has_exact_costs(self) -> bool:
        """Whether the costs of the reference's roll-outs are known in closed form."""
        return True

    def _idle_settings(self, has_dev: bool) -> dict[str, str]:
        algorithm = Algorithm.from_settings(self.get_params(deep=False))
        return algorithm.idle_settings(self._has_exact_costs)

    def _run(
        self,
        passes: Iterator[Pass],
        model_of: Callable[[Any], M],
        judge: Judge[M] | None,
        started: float,
    ) -> None:
        """Keep the last pass's model, or the one to which `judge` gives the most merit.

        Ctrl-C makes the pass under way the last, and a second one abandons that pass.
        """
        history = _PassHistory(model_of, judge, started)

        def run() -> Result:
            try:
                with training_progress(bool(self.verbose)) as show, on_interrupt() as received:
                    for number, (cost, policy) in enumerate(passes, 1):
                        show(history.add(cost, policy))
                        if received and number < self.max_passes:
                            raise KeyboardInterrupt
            except KeyboardInterrupt:
                if not history.records:
                    raise
                raise Interrupted(history.result("interrupted")) from None
            return history.result("converged")

        run_and_keep(run, lambda result: self._finish(history.best_model(), result))


def example_weights(sample_weight: ArrayLike | None, n_examples: int) -> Floats:
    weights = sample_weights(sample_weight, n_examples)
    if not weights.any():
        cause = "every example has weight 0" if n_examples else "X is empty"
        raise ValueError(f"there is nothing to learn from: {cause}")
    return weights
