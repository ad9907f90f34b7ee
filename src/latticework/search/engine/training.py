"""The passes of a fit, for every algorithm and every task."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from latticework.arrays import Floats
from latticework.search.engine.algorithms import Algorithm
from latticework.search.engine.linear import TableShape, averaged, fit_linear, new_learner
from latticework.search.engine.policy import CostExamples, Tables
from latticework.search.engine.regressors import CostModel, Regressors, fit_regressors
from latticework.search.engine.running import Workload, run_pass

# The cost of the learner's choices in a pass, and a function that gives the policy after it. That
# is valid until the next pass, and is a function because averaging sweeps the whole table.
Pass: TypeAlias = tuple[float, Callable[[], Any]]


def train(
    load: Workload,
    shape: TableShape,
    algorithm: Algorithm,
    weights: Floats,
    rng: np.random.Generator,
) -> Iterator[Pass]:
    def explore(policy: Any, passes_done: int, learner: Any = None) -> tuple[CostExamples, float]:
        order, seed = rng.permutation(np.flatnonzero(weights)), int(rng.integers(2**62))
        exploration = algorithm.exploration(passes_done, load.exact)
        return run_pass(load, policy, exploration, order, weights, seed, learner)

    roll_out = algorithm.recipe.roll_out
    noisy = not (roll_out is None or (roll_out == "reference" and load.exact))
    if algorithm.recipe.training == "online":
        learner = new_learner(shape, noisy)
        for done in range(algorithm.max_passes):
            _, cost = explore(shape.tables(learner.weights), done, learner)
            yield cost, lambda: shape.tables(averaged(learner))
        return

    is_linear, is_mixture = algorithm.regressor is None, algorithm.recipe.training == "mixture"
    fit: Any = partial(fit_linear, shape=shape, noisy=noisy)
    policy: Any = shape.blank()
    if not is_linear:
        fit = partial(fit_regressors, regressor=algorithm.regressor)
        policy = Regressors([CostModel(np.empty(0, np.int32), {}, False)], np.ones(1))
    batches: list[CostExamples] = []
    for done in range(algorithm.max_passes):
        batches = [*([] if is_mixture else batches), explore(policy, done)[0]]
        newest, cost = fit(batches, n_actions=load.task.n_actions, rng=rng)
        policy = _mixed(policy, newest, algorithm.beta, done) if is_mixture and done else newest
        yield cost, partial(_same, policy)


def _same(policy: Any) -> Any:
    return policy


def _mixed(old: Any, new: Any, beta: float, n_old: int) -> Any:
    """SEARN's (1 - beta) * old + beta * new, given that the reference is not drawn."""
    cumulative = np.cumsum((1 - beta) ** np.arange(n_old, -1, -1.0))
    bounds = cumulative / cumulative[-1]
    if isinstance(old, Tables):
        return old._replace(weights=np.concatenate([old.weights, new.weights]), bounds=bounds)
    return Regressors(old.models + new.models, bounds)
