"""Left-to-right tagging under Hamming loss, as a task for the search engine."""

from typing import Any, NamedTuple

from latticework._jit import inner
from latticework.arrays import Bools, Floats, Ints
from latticework.search.engine.policy import Tables, fetch_rows
from latticework.search.engine.states import (
    FIRST,
    LENGTH,
    OWN,
    STEPS_LEFT,
    TOKEN,
    VALUE,
    extend_row,
    finish,
    is_final,
    loss,
    start_row,
)

# The last two labels, plus one. 0 is the start of the sequence.
_LAST, _BEFORE_LAST = OWN, OWN + 1
N_COLUMNS = OWN + 2


def history_keys(n_labels: int) -> int:
    """How many keys the last label and the last pair take."""
    return (n_labels + 1) * (n_labels + 2)


@inner
def _token(states: Ints, state: int) -> Any:
    return states[state, FIRST] + states[state, LENGTH] - states[state, STEPS_LEFT]


class TaggingTask(NamedTuple):
    offsets: Ints  # this and the next three are a TokenMatrix, with its dense columns as entries
    indptr: Ints
    indices: Ints
    entries: Floats  # empty when every value is 1
    first_history_key: int  # -1 for no history
    gold: Ints  # int32 (tokens,), -1 where unknown
    follows: Bools  # (labels + 1, labels): what may come at the start, and after each label
    kinds: Ints  # int32 (tokens,): rows of `permits`
    permits: Bools  # (kinds, labels)
    n_actions: int
    states: Ints
    actions: Ints
    keys: Ints
    values: Floats
    output: Ints

    is_final = is_final  # type: ignore[misc]
    loss = loss  # type: ignore[misc]
    finish = finish  # type: ignore[misc]

    def start(self, example: int) -> None:
        start_row(self, example, 1)

    def fetch(self, example: int, policy: Tables) -> None:
        first, last = self.offsets[example], self.offsets[example + 1]
        fetch_rows(policy, self.indices[self.indptr[first] : self.indptr[last]], self.n_actions)

    def allow(self, state: int) -> int:
        last, kind, n = self.states[state, _LAST], self.kinds[_token(self.states, state)], 0
        for label in range(self.n_actions):
            self.actions[n] = label
            n += 1 if self.follows[last, label] & self.permits[kind, label] else 0
        return max(n, 1)  # a damaged model may leave none, and then gets the last label

    def describe(self, state: int) -> Any:
        token = _token(self.states, state)
        first = self.indptr[token]
        n = self.indptr[token + 1] - first
        for i in range(n):
            self.keys[i] = self.indices[first + i]
            self.values[i] = self.entries[first + i] if len(self.entries) else 1.0
        if self.first_history_key < 0:
            return n
        key = self.first_history_key + self.states[state, _LAST]
        self.keys[n] = key
        self.keys[n + 1] = key + (self.states[state, _BEFORE_LAST] + 1) * (self.n_actions + 1)
        self.values[n] = self.values[n + 1] = 1.0
        return n + 2

    def signature(self, state: int) -> Any:
        row = self.states[state]
        return (row[STEPS_LEFT] << 28) + (row[_LAST] << 14) + row[_BEFORE_LAST]

    def advance(self, state: int, action: int, into: int) -> None:
        states, token = self.states, _token(self.states, state)
        extend_row(states, state, into, 1 if 0 <= self.gold[token] != action else 0)
        states[into, TOKEN], states[into, VALUE] = token - states[state, FIRST], action
        states[into, _LAST], states[into, _BEFORE_LAST] = action + 1, states[state, _LAST]

    def reference(self, state: int, n: int, seed: int) -> Any:
        """Training allows every label, so the gold one is always there to take."""
        return self.gold[_token(self.states, state)]

    def exact_costs(self, state: int, n: int, costs: Floats) -> None:
        gold = self.gold[_token(self.states, state)]
        for i in range(n):
            costs[i] = 0.0 if self.actions[i] == gold else 1.0
