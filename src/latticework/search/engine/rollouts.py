"""The one engine of learning to search: roll in, try each action, roll out, and record the costs.

Its inner functions run compiled on a built-in task, which is a named tuple of arrays, and as plain
Python on a user's. A state is a slot number, and a step writes to the next slot, so a roll-out uses
those that the roll-in has not reached.
"""

from typing import Any, NamedTuple, Protocol

from latticework._jit import inner, kernel
from latticework.arrays import Floats, Ints
from latticework.search.engine.learning import Learner, learn
from latticework.search.engine.policy import CostExamples, Tables
from latticework.search.engine.random import draw

# What a seed is drawn for.
_COIN, _POLICY, _REFERENCE, _VISIT, _ROLL_OUT, _ROLL_OUT_COIN, _SAMPLE = range(7)


class Task(Protocol):
    """What the engine asks of a task."""

    @property
    def n_actions(self) -> int: ...
    @property
    def actions(self) -> Ints: ...
    @property
    def keys(self) -> Ints: ...
    @property
    def values(self) -> Floats: ...

    def start(self, example: int) -> None:
        """Fill slot 0."""

    def is_final(self, state: int) -> bool: ...

    def allow(self, state: int) -> int:
        """Fill actions[:n], and return n."""

    def describe(self, state: int) -> int:
        """Fill keys[:n] and values[:n], and return n."""

    def signature(self, state: int) -> int:
        """A number that is equal only where the policy sees the same, or -1."""

    def advance(self, state: int, action: int, into: int) -> None: ...

    def reference(self, state: int, n: int, seed: int) -> int:
        """One of actions[:n], or -1 for no opinion."""

    def exact_costs(self, state: int, n: int, costs: Floats) -> None:
        """The costs of actions[:n], up to a constant."""

    def loss(self, state: int) -> float: ...

    def finish(self, state: int) -> None:
        """Keep this state's output."""


class Exploration(NamedTuple):
    """How one pass explores."""

    roll_in: float  # the chance that the reference takes a step
    roll_out: float  # the chance that it takes a whole roll-out, or with `redraw` one step of it
    redraw: bool
    imitate: bool  # no roll-out: every action but the reference's costs 1
    exact: bool  # the reference is optimal, and the task knows its costs in closed form
    horizon: int
    state_fraction: float
    max_actions: int


class Work(NamedTuple):
    scores: Floats  # float32 (actions, padded)
    tried: Ints  # int32 (actions,)
    costs: Floats  # float64 (actions,)
    memo: Ints  # int64 (a power of two, 2): the learned policy's choices, as (key, action)
    visit: Ints  # int64 (1,): the seed of this visit to an example, during which no weight changes


@inner
def _uniform(seed: int, purpose: int) -> float:
    return (draw(seed, purpose) >> 10) / 2.0**53


@inner
def pick_policy(policy: Any, seed: int) -> int:
    """One member of a stochastic mixture."""
    which = 0
    if len(policy.bounds) > 1:
        chance = _uniform(seed, _POLICY)
        while which < len(policy.bounds) - 1 and chance >= policy.bounds[which]:
            which += 1
    return which


@inner
def score_state(task: Task, policy: Any, which: int, state: int, scores: Floats) -> None:
    n_features = task.describe(state)
    policy.score(which, task.keys, task.values, n_features, task.n_actions, scores)


@inner
def _learned_action(task: Task, policy: Any, work: Work, state: int, seed: int) -> Any:
    """The best-scoring action, and of equals the first. Roll-outs soon merge, hence the memo."""
    which, key = pick_policy(policy, seed), task.signature(state)
    if key >= 0:
        key = draw(draw(work.visit[0], which), key)
    entry = work.memo[key & (len(work.memo) - 1)]
    if key >= 0 and entry[0] == key:
        return entry[1]
    n = task.allow(state)
    best = task.actions[0]
    if n > 1:
        score_state(task, policy, which, state, work.scores)
        for i in range(1, n):
            if work.scores[task.actions[i]] > work.scores[best]:
                best = task.actions[i]
    entry[0], entry[1] = key, best
    return best


@inner
def _reference_action(task: Task, state: int, seed: int) -> Any:
    return task.reference(state, task.allow(state), draw(seed, _REFERENCE))


@inner
def _act(task: Task, policy: Any, work: Work, state: int, chance: float, seed: int) -> Any:
    """The reference's action with probability `chance`, and otherwise the learned policy's."""
    if chance > 0 and _uniform(seed, _COIN) < chance:
        action = _reference_action(task, state, seed)
        if action >= 0:
            return action
    return _learned_action(task, policy, work, state, seed)


@inner
def _sample_actions(
    task: Task, policy: Any, work: Work, state: int, n: int, k: int, seed: int
) -> int:
    """Move k of the n actions to the front: the reference's, the policy's, and others at random."""
    tried, kept = work.tried, 0
    wanted = _reference_action(task, state, seed)
    learned = _learned_action(task, policy, work, state, seed)
    for i in range(n):
        if tried[i] == wanted or tried[i] == learned:
            tried[kept], tried[i] = tried[i], tried[kept]
            kept += 1
    for i in range(kept, k):
        j = i + draw(seed, _SAMPLE + i) % (n - i)
        tried[i], tried[j] = tried[j], tried[i]
    return k


@inner
def _measure(
    task: Task, policy: Any, exploration: Exploration, work: Work, state: int, n: int, seed: int
) -> int:
    """Fill `work.tried` and `work.costs` from the n allowed actions, and return how many."""
    for i in range(n):
        work.tried[i] = task.actions[i]
    if exploration.imitate:
        wanted = _reference_action(task, state, seed)
        for i in range(n):
            work.costs[i] = 0.0 if work.tried[i] == wanted else 1.0
        return n
    chance = exploration.roll_out
    if not exploration.redraw:
        chance = 1.0 if _uniform(seed, _ROLL_OUT_COIN) < chance else 0.0
    if chance == 1.0 and exploration.exact:
        task.exact_costs(state, n, work.costs)
        return n
    if n > exploration.max_actions:
        n = _sample_actions(task, policy, work, state, n, exploration.max_actions, seed)
    seed = draw(seed, _ROLL_OUT)  # one for all actions, so that their costs are comparable
    for i in range(n):
        task.advance(state, work.tried[i], state + 1)
        at = state + 1
        while at - state <= exploration.horizon and not task.is_final(at):
            task.advance(at, _act(task, policy, work, at, chance, draw(seed, at)), at + 1)
            at += 1
        work.costs[i] = task.loss(at)
    return n


@inner
def _subtract_least(costs: Floats, n: int) -> bool:
    """Returns whether the costs differ. If they do not, there is nothing to learn."""
    least = most = costs[0]
    for i in range(n):
        least, most = min(least, costs[i]), max(most, costs[i])
    for i in range(n):
        costs[i] -= least
    return bool(most > least)


@inner
def explore(
    task: Task,
    policy: Any,
    exploration: Exploration,
    work: Work,
    found: Any,
    example: int,
    weight: float,
) -> None:
    """Roll in through one example, and add the states on the way to `found`."""
    task.start(example)
    state = 0
    while not task.is_final(state):
        seed, n = draw(work.visit[0], state), task.allow(state)
        if n > 1 and _uniform(seed, _VISIT) < exploration.state_fraction:
            n = _measure(task, policy, exploration, work, state, n, seed)
            if _subtract_least(work.costs, n):
                size = task.describe(state)
                found.add(task.keys[:size], task.values, work.tried[:n], work.costs, weight)
        task.advance(state, _act(task, policy, work, state, exploration.roll_in, seed), state + 1)
        state += 1


@kernel
def explore_all(
    task: Any,
    policy: Tables,
    exploration: Exploration,
    work: Work,
    found: CostExamples,
    order: Ints,
    weights: Floats,
    seed: int,
    learner: Learner,
) -> float:
    """A pass. A learner that has weights learns after each example, and then `found` is emptied."""
    cost = 0.0
    for example in order:
        task.fetch(example, policy)  # a built-in task starts loading its weights
        work.visit[0] = draw(seed, example)
        explore(task, policy, exploration, work, found, example, weights[example])
        if len(learner.weights):
            cost += learn(learner, found, order[:0], task.n_actions)
            found.count[0] = 0
    return cost
