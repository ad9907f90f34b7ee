"""Prediction: beam search on the sum of the actions' log-softmax scores. Width 1 is greedy."""

import math
from typing import Any, NamedTuple

from latticework._jit import inner, kernel
from latticework.arrays import Floats, Ints
from latticework.search.engine.policy import Tables
from latticework.search.engine.random import draw
from latticework.search.engine.rollouts import Task, pick_policy, score_state

_FROZEN = -1  # the action of a finished hypothesis, which keeps its place but is not extended


class Beam(NamedTuple):
    """The hypotheses, best first, and the best extensions of them found so far."""

    states: Ints  # int64 (width,)
    totals: Floats  # float64 (width,)
    moves: Ints  # int64 (width, 2): state and action
    move_totals: Floats  # float64 (width,)
    scores: Floats  # float32 (actions, padded)


@inner
def _offer(beam: Beam, size: int, total: float, state: int, action: int) -> int:
    """Insert a move among the `size` sorted ones, after its equals. Returns the new size."""
    totals, moves, at = beam.move_totals, beam.moves, size
    while at > 0 and total > totals[at - 1]:
        if at < len(totals):
            totals[at] = totals[at - 1]
            moves[at, 0], moves[at, 1] = moves[at - 1, 0], moves[at - 1, 1]
        at -= 1
    if at < len(totals):
        totals[at], moves[at, 0], moves[at, 1] = total, state, action
    return min(size + 1, len(totals))


@inner
def _log_partition(beam: Beam, actions: Ints, n: int) -> float:
    top, total = -math.inf, 0.0
    for i in range(n):
        top = max(top, float(beam.scores[actions[i]]))
    for i in range(n):
        total += math.exp(float(beam.scores[actions[i]]) - top)
    return top + math.log(total)


@inner
def _extend(task: Task, policy: Any, which: int, beam: Beam, i: int, size: int) -> int:
    """Offer every move from hypothesis i."""
    state, total = beam.states[i], beam.totals[i]
    if task.is_final(state):
        return _offer(beam, size, total, state, _FROZEN)
    n = task.allow(state)
    if n == 1:
        return _offer(beam, size, total, state, task.actions[0])
    score_state(task, policy, which, state, beam.scores)
    total = total - _log_partition(beam, task.actions, n) if len(beam.states) > 1 else 0.0
    for action in task.actions[:n]:
        size = _offer(beam, size, total + float(beam.scores[action]), state, action)
    return size


@inner
def decode(task: Task, policy: Any, beam: Beam, example: int) -> None:
    """Totals only fall, so a finished hypothesis in first place cannot be overtaken."""
    task.start(example)
    beam.states[0], beam.totals[0] = 0, 0.0
    n_live, step, slot = 1, 0, 1
    while not task.is_final(beam.states[0]):
        # A mixture's draws depend on the step alone, so a prediction is the same in any batch.
        which, size = pick_policy(policy, draw(step, step)), 0
        for i in range(n_live):
            size = _extend(task, policy, which, beam, i, size)
        for i in range(size):
            beam.states[i], beam.totals[i] = beam.moves[i, 0], beam.move_totals[i]
            if beam.moves[i, 1] != _FROZEN:
                task.advance(beam.states[i], beam.moves[i, 1], slot)
                beam.states[i] = slot
                slot += 1
        n_live, step = size, step + 1
    task.finish(beam.states[0])


@kernel
def decode_all(task: Any, policy: Tables, beam: Beam) -> None:
    for example in range(len(task.offsets) - 1):
        decode(task, policy, beam, example)
