"""Runs the engine over many examples: compiled for a built-in task with a linear policy."""

from typing import Any, NamedTuple

import numpy as np

from latticework._jit.simd import padded
from latticework.arrays import Floats, Ints
from latticework.search.engine.beam import Beam, decode, decode_all
from latticework.search.engine.examples import ExampleList, empty_examples
from latticework.search.engine.learning import Learner, learn
from latticework.search.engine.linear import NO_TABLE, new_learner
from latticework.search.engine.policy import CostExamples, Tables
from latticework.search.engine.python_task import MAX_ACTIONS, PythonTask
from latticework.search.engine.random import draw
from latticework.search.engine.rollouts import Exploration, Work, explore, explore_all

_MEMO_SIZE = 1 << 13


class Workload(NamedTuple):
    """A task on its examples."""

    task: Any
    n_examples: int
    exact: bool = False  # see `Exploration`
    # For a built-in task, each example's states and their features: (examples, 2).
    sizes: Ints = np.empty((0, 2), np.int64)

    @property
    def max_actions(self) -> int:
        return MAX_ACTIONS if isinstance(self.task, PythonTask) else int(self.task.n_actions)

    def is_compiled(self, policy: Any) -> bool:
        return isinstance(policy, Tables) and not isinstance(self.task, PythonTask)


def run_pass(
    load: Workload,
    policy: Any,
    exploration: Exploration,
    order: Ints,
    weights: Floats,
    seed: int,
    learner: Learner | None = None,
) -> tuple[CostExamples, float]:
    """Explore the examples in order, and return the states found.

    A learner learns from them after each example instead, and the cost of its choices is returned.
    """
    n = load.max_actions
    memo, visit = np.full((_MEMO_SIZE, 2), -1, np.int64), np.zeros(1, np.int64)
    work = Work(np.zeros(padded(n), np.float32), np.zeros(n, np.int32), np.zeros(n), memo, visit)
    if load.is_compiled(policy):
        n_states, n_features = load.sizes.sum(0) if learner is None else load.sizes.max(0)
        room, learner = empty_examples(n_states, n_features, n), learner or new_learner(NO_TABLE)
        return room, explore_all(
            load.task, policy, exploration, work, room, order, weights, seed, learner
        )
    found, cost = ExampleList(), 0.0
    for example in order.tolist():
        visit[0] = draw(seed, example)
        explore(load.task, policy, exploration, work, found, example, weights[example])
        if learner is not None:
            cost += learn(learner, found.packed(), order[:0], load.task.n_actions)
            found = ExampleList()
    return found.packed(), cost


def predict(load: Workload, policy: Any, beam_size: int) -> None:
    """Leaves the predictions in the task."""
    states, moves = np.zeros(beam_size, np.int64), np.zeros((beam_size, 2), np.int64)
    scores = np.zeros(padded(load.max_actions), np.float32)
    beam = Beam(states, np.zeros(beam_size), moves, np.zeros(beam_size), scores)
    if load.is_compiled(policy):
        decode_all(load.task, policy, beam)
    else:
        for example in range(load.n_examples):
            decode(load.task, policy, beam, example)
