"""What the built-in tasks share: a state is a row of integers that never changes.

A row points at earlier rows, so a step takes constant time, and neither a roll-out nor a beam
copies a prefix. A task adds columns of its own from `OWN` on.
"""

from typing import Any

from latticework._jit import inner

FIRST = 0  # the sequence's first token, among all tokens
LENGTH = 1
STEPS_LEFT = 2
LOSS = 3  # the mistakes made so far, and those that can no longer be avoided
PARENT = 4  # the row that this one came from
TOKEN, VALUE = 5, 6  # what the last step decided: output[token] = value, unless token is -1
OWN = 7


@inner
def start_row(task: Any, example: int, steps_per_token: int) -> None:
    states, first = task.states, task.offsets[example]
    for column in range(states.shape[1]):
        states[0, column] = 0
    states[0, FIRST], states[0, LENGTH] = first, task.offsets[example + 1] - first
    states[0, STEPS_LEFT] = steps_per_token * states[0, LENGTH]


@inner
def extend_row(states: Any, state: int, into: int, cost: int) -> None:
    for column in range(states.shape[1]):
        states[into, column] = states[state, column]
    states[into, STEPS_LEFT] -= 1
    states[into, LOSS] += cost
    states[into, PARENT], states[into, TOKEN] = state, -1


def is_final(task: Any, state: int) -> Any:
    return task.states[state, STEPS_LEFT] == 0


def loss(task: Any, state: int) -> float:
    return float(task.states[state, LOSS])


def finish(task: Any, state: int) -> None:
    states = task.states
    while state > 0:
        if states[state, TOKEN] >= 0:
            task.output[states[state, FIRST] + states[state, TOKEN]] = states[state, VALUE]
        state = states[state, PARENT]
