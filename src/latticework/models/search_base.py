"""What the estimators that learn to search share: their settings and the record of a fit."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats
from latticework.kernels.search_policy import Tables
from latticework.limits import check_labels
from latticework.models.base import Estimator, M
from latticework.models.labels import Label, sample_weights
from latticework.optim.driver import Record, Result
from latticework.progress import training_progress
from latticework.search.algorithms import Algorithm
from latticework.search.training import Pass
from latticework.settings import check_count, check_seed, dev_pair

_WIDEST_BEAM = 1000  # A step takes time in proportion to its square.


class PolicyModel:
    """A fitted model with a policy. It pickles as its file, without the zeros, where it can."""

    policy: Any

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        if isinstance(self.policy, Tables):
            return type(self).from_state, self.state()
        return object.__reduce_ex__(self, protocol)


class Setup(NamedTuple):
    algorithm: Algorithm
    rng: np.random.Generator


class SearchEstimator(Estimator[M]):
    beam_size: int
    random_state: int | None
    verbose: bool

    @property
    def _beam_size(self) -> int:
        if (size := check_count("beam_size", self.beam_size)) > _WIDEST_BEAM:
            raise ValueError(f"beam_size must be at most {_WIDEST_BEAM:,}, not {size:,}")
        return size

    def _setup(self, dev: Any) -> Setup:
        """Checks the shared settings, before any work."""
        _ = self._beam_size
        if dev is not None:
            dev_pair(dev)
        algorithm = Algorithm.from_settings(self.get_params(deep=False))
        return Setup(algorithm, check_seed(self.random_state))

    def _run(
        self,
        passes: Iterator[Pass],
        model_of: Callable[[Any], M],
        judge: Callable[[M], tuple[float, Record]] | None,
        started: float,
    ) -> None:
        """Keep the last pass's model, or the one to which `judge` gives the most merit."""
        history: list[Record] = []
        best: tuple[float, M, float] | None = None
        with training_progress(bool(self.verbose)) as show:
            for number, (cost, policy) in enumerate(passes, 1):
                scores: Record = {}
                if judge is not None:
                    merit, scores = judge(model := model_of(policy()))
                    if best is None or merit >= best[0]:
                        best = merit, model, cost
                seconds = time.perf_counter() - started
                record = {"passes": number, "seconds": seconds, "objective": cost, "gap": None}
                history.append(record | scores)
                show(history[-1])
        _, model, cost = best or (0.0, model_of(policy()), cost)
        seconds = time.perf_counter() - started
        result = Result(np.empty(0), cost, None, len(history), seconds, "converged", history)
        self._finish(model, result)


def example_weights(sample_weight: Any, n_examples: int) -> Floats:
    weights = sample_weights(sample_weight, n_examples)
    if not weights.any():
        cause = "every example has weight 0" if n_examples else "X is empty"
        raise ValueError(f"there is nothing to learn from: {cause}")
    return weights


def stored_classes(stored: Any) -> list[Label]:
    classes = list(stored)
    are_plain = all(isinstance(label, str | int) for label in classes)
    check_labels(len(classes), "labels in the model")
    if not (are_plain and 0 < len(set(classes)) == len(classes)):
        raise ValueError("the labels are malformed")
    return classes
