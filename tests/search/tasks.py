"""Tasks in plain Python, written apart from the built-in ones, and data for them."""

import numpy as np

from latticework.search.engine.algorithms import ALGORITHMS, Algorithm
from latticework.search.engine.linear import TableShape
from latticework.search.engine.python_task import MAX_ACTIONS, PythonTask
from latticework.search.engine.running import Workload, run_pass


class Maze:
    """A tree of states. `moves` maps a state to {action: the next state, or the final loss}."""

    def __init__(self, moves, plays, looks=None):
        self.moves, self.plays, self.looks = moves, plays, looks or {}

    def start(self, x):
        return "s1"

    def is_final(self, state):
        return state not in self.moves

    def actions(self, state):
        return list(self.moves[state])

    def features(self, state):
        return self.looks.get(state, [state])

    def advance(self, state, action):
        return self.moves[state][action]

    def output(self, state):
        return state

    def reference(self, state, y):
        return self.plays[state]

    def loss(self, state, y):
        return state


class Tagging:
    """Hamming loss over the tags 0, 1 and 2. A state is (words, tags so far)."""

    def start(self, words):
        return words, ()

    def is_final(self, state):
        return len(state[1]) == len(state[0])

    def actions(self, state):
        return range(3)

    def features(self, state):
        return [f"word={state[0][len(state[1])]}", f"last={state[1][-1:]}"]

    def advance(self, state, action):
        return state[0], (*state[1], action)

    def output(self, state):
        return list(state[1])

    def reference(self, state, y):
        return y[len(state[1])]

    def loss(self, state, y):
        return sum(tag != right for tag, right in zip(state[1], y, strict=False))


class ArcHybrid:
    """Actions 0, 1 and 2 are left, right and shift. The reference searches exhaustively."""

    def __init__(self):
        self.least = {}

    def start(self, words):
        return (), 1, (None,) * len(words)

    def is_final(self, state):
        return None not in state[2]

    def actions(self, state):
        stack, coming, heads = state
        if coming > len(heads):
            return [1]
        return [move for move, needs in enumerate((1, 2, 0)) if len(stack) >= needs]

    def features(self, state):
        return [f"{state[0][-1:]} {state[1]}"]

    def advance(self, state, action):
        stack, coming, heads = state
        if action == 2:
            return (*stack, coming), coming + 1, heads
        head = coming if action == 0 else (0, *stack)[-2]
        return stack[:-1], coming, (*heads[: stack[-1] - 1], head, *heads[stack[-1] :])

    def output(self, state):
        return list(state[2])

    def reference(self, state, y):
        return min(self.actions(state), key=lambda move: self.best(self.advance(state, move), y))

    def loss(self, state, y):
        return sum(head != right for head, right in zip(state[2], y, strict=True))

    def best(self, state, y):
        """The least loss of any way to finish."""
        if self.is_final(state):
            return self.loss(state, y)
        if (key := (state, tuple(y))) not in self.least:
            self.least[key] = self.best(self.advance(state, self.reference(state, y)), y)
        return self.least[key]


def tagged(seed, n_sequences=40):
    """The word "same" repeats the tag before it, so a tagger needs its own history."""
    rng, X, y = np.random.default_rng(seed), [], []
    for _ in range(n_sequences):
        words, tags = [], []
        for _ in range(rng.integers(2, 6)):
            repeats = bool(tags) and rng.random() < 0.4
            tags.append(tags[-1] if repeats else int(rng.integers(3)))
            words.append("same" if repeats else "abc"[tags[-1]])
        X.append(words)
        y.append(tags)
    return X, y


def random_tree(rng, n):
    """Heads of any tree, projective or not."""
    order, heads = rng.permutation(n) + 1, [0] * n
    for i in range(1, n):
        heads[order[i] - 1] = int(order[rng.integers(i)])
    return heads


def is_projective(heads):
    arcs = [sorted(arc) for arc in enumerate(heads, 1)]
    return not any(a < c < b < d for a, b in arcs for c, d in arcs)


def python_workload(task, X, y, exact=False):
    return Workload(PythonTask(task, X, y, range(3), 1000), len(X), exact)


def plan(roll_in, roll_out, exact=False, **limits):
    recipe = ALGORITHMS["lols"]._replace(roll_in=roll_in, roll_out=roll_out)
    return Algorithm(recipe, 1, **limits).exploration(1, exact)


def random_policy(seed):
    shape = TableShape(10, 3, MAX_ACTIONS)
    return shape.tables(np.random.default_rng(seed).normal(size=shape.size).astype(np.float32))


def costs_met(load, policy, plan, seed=0):
    """For each state that one pass learns from, {action: cost}."""
    n = load.n_examples
    found, _ = run_pass(load, policy, plan, np.arange(n), np.ones(n), seed)
    ends = found.action_starts[: found.count[0] + 1]
    pairs = list(zip(found.actions[: ends[-1]].tolist(), found.costs.tolist(), strict=False))
    assert pairs
    return [dict(pairs[ends[i] : ends[i + 1]]) for i in range(len(ends) - 1)]
