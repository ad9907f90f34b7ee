"""Arc-hybrid parsing (Kuhlmann et al. 2011), as a task for the search engine.

SHIFT moves the buffer's first word onto the stack. LEFT and RIGHT pop the stack's top word, and
give it as its head the buffer's first word, or the word below it. The last word to be popped is the
root, so every path is one tree. The loss is the number of wrong heads.
"""

from typing import Any, NamedTuple

from latticework._jit import inner
from latticework.arrays import Floats, Ints
from latticework.search.engine.random import draw
from latticework.search.engine.states import (
    FIRST,
    LENGTH,
    OWN,
    TOKEN,
    VALUE,
    extend_row,
    finish,
    is_final,
    loss,
    start_row,
)
from latticework.search.parsing.features import distance_class, join_atoms, set_word

LEFT, RIGHT, SHIFT = range(3)
REFERENCES = ("optimal", "suboptimal", "bad")
_OPTIMAL, _SUBOPTIMAL = 0, 1

# Words count from 1, and 0 is none. A row holds the top of the stack with its two outermost
# dependents on each side, and the buffer's first word with those on its left. BELOW is the row
# whose top lies under this one's; row 0 has the empty stack.
_TOP, _BELOW, _L1, _L2, _N_LEFT, _R1, _R2, _N_RIGHT = range(OWN, OWN + 8)
_NEXT, _NEXT_L1, _NEXT_L2, _NEXT_N_LEFT = range(OWN + 8, OWN + 12)
N_COLUMNS = OWN + 12

# s0 is the top of the stack and b0 the buffer's first word; l and r are outermost dependents.
MOVE_WORDS = (
    *("s0", "s1", "s2", "b0", "b1", "b2", "b3", "s0l", "s0l2", "s0r", "s0r2"),
    *("s1l", "s1l2", "s1r", "s1r2", "b0l", "b0l2", "s0-1", "s0+1", "b0-1", "s1+1"),
)
MOVE_COUNTS = ("s0-b0", "s1-s0", "s0.left", "s0.right", "s1.left", "s1.right", "b0.left")
_N_WORDS, _N_COUNTS = len(MOVE_WORDS), len(MOVE_COUNTS)


@inner
def _cost(states: Ints, gold: Ints, state: int, move: int) -> int:
    """The gold arcs that a move puts out of reach (Goldberg and Nivre 2013)."""
    row = states[state]
    heads = gold[row[FIRST] : row[FIRST] + row[LENGTH]]
    top, coming, cost = row[_TOP], row[_NEXT], 0
    if move == SHIFT:
        head = heads[coming - 1]
        while state > 0 and states[state, _TOP]:
            word = states[state, _TOP]
            cost += (1 if heads[word - 1] == coming else 0) + (1 if top != word == head else 0)
            state = states[state, _BELOW]
        return cost + (1 if head == 0 and top else 0)
    for i in range(coming - 1, len(heads)):
        cost += 1 if heads[i] == top else 0
    head, below = heads[top - 1], states[row[_BELOW], _TOP]
    is_in_reach = head == below or head >= coming
    return cost + (1 if is_in_reach and head != (coming if move == LEFT else below) else 0)


@inner
def _within(word: int, length: int) -> int:
    return word if word <= length else 0


class ParsingTask(NamedTuple):
    offsets: Ints
    words: Ints  # int64 (tokens, views)
    templates: Ints  # uint8 (templates, MAX_ATOMS)
    gold: Ints  # int32 (tokens,): projective trees, or empty for prediction
    quality: int  # of the reference: a position in REFERENCES
    atoms: Ints
    n_actions: int
    states: Ints
    actions: Ints
    keys: Ints
    values: Floats  # all 1
    output: Ints

    is_final = is_final  # type: ignore[misc]
    loss = loss  # type: ignore[misc]
    finish = finish  # type: ignore[misc]

    def start(self, example: int) -> None:
        start_row(self, example, 2)
        self.states[0, _NEXT] = 1

    def fetch(self, example: int, policy: Any) -> None:
        """No feature is known before the moves are."""

    def allow(self, state: int) -> int:
        row, n = self.states[state], 0
        has_buffer, has_below = row[_NEXT] <= row[LENGTH], self.states[row[_BELOW], _TOP] > 0
        if row[_TOP] and has_buffer:
            self.actions[n], n = LEFT, n + 1
        if has_below or not has_buffer:
            self.actions[n], n = RIGHT, n + 1
        if has_buffer:
            self.actions[n], n = SHIFT, n + 1
        return n

    def describe(self, state: int) -> int:
        row = self.states[state]
        below, n = self.states[row[_BELOW]], row[LENGTH]
        s0, s1, b0 = row[_TOP], below[_TOP], row[_NEXT]
        places = (
            s0,
            s1,
            self.states[below[_BELOW], _TOP],
            _within(b0, n),
            _within(b0 + 1, n),
            _within(b0 + 2, n),
            _within(b0 + 3, n),
            row[_L1],
            row[_L2],
            row[_R1],
            row[_R2],
            below[_L1],
            below[_L2],
            below[_R1],
            below[_R2],
            row[_NEXT_L1],
            row[_NEXT_L2],
            s0 - 1,
            _within(s0 + 1, n),
            b0 - 1,
            s1 + 1 if s1 else 0,
        )
        counts = (
            distance_class(b0 - s0) if b0 <= n else 0,
            distance_class(s0 - s1) if s1 else 0,
            row[_N_LEFT],
            row[_N_RIGHT],
            below[_N_LEFT],
            below[_N_RIGHT],
            row[_NEXT_N_LEFT],
        )
        for i in range(_N_WORDS):
            set_word(self.atoms, i, self.words, row[FIRST], places[i])
        for i in range(_N_COUNTS):
            self.atoms[i - _N_COUNTS] = counts[i]
        join_atoms(self.atoms, self.templates, self.keys)
        return len(self.templates)

    def signature(self, state: int) -> int:
        row = self.states[state]
        below = self.states[row[_BELOW]]
        key = draw(self.states[below[_BELOW], _TOP], below[_TOP])
        for column in range(_L1, _NEXT):
            key = draw(key, (row[column] << 32) + below[column])
        key = draw(key, (row[_TOP] << 32) + row[_NEXT])
        return draw(draw(key, (row[_NEXT_L1] << 32) + row[_NEXT_L2]), row[_NEXT_N_LEFT])

    def advance(self, state: int, action: int, into: int) -> None:
        states = self.states
        cost = _cost(states, self.gold, state, action) if len(self.gold) else 0
        extend_row(states, state, into, cost)
        old, new = states[state], states[into]
        if action == SHIFT:
            new[_TOP], new[_BELOW] = old[_NEXT], state
            new[_L1], new[_L2], new[_N_LEFT] = old[_NEXT_L1], old[_NEXT_L2], old[_NEXT_N_LEFT]
            new[_R1] = new[_R2] = new[_N_RIGHT] = 0
            new[_NEXT_L1] = new[_NEXT_L2] = new[_NEXT_N_LEFT] = 0
            new[_NEXT] += 1
            return
        for column in range(_TOP, _NEXT):
            new[column] = states[old[_BELOW], column]
        new[TOKEN], new[VALUE] = old[_TOP] - 1, old[_NEXT] if action == LEFT else new[_TOP]
        if action == LEFT:
            new[_NEXT_L1], new[_NEXT_L2] = old[_TOP], old[_NEXT_L1]
            new[_NEXT_N_LEFT] += 1
        else:
            new[_R1], new[_R2] = old[_TOP], new[_R1]
            new[_N_RIGHT] += 1

    def reference(self, state: int, n: int, seed: int) -> Any:
        if self.quality <= _SUBOPTIMAL:
            best, n_free = 0, 0
            for i in range(n - 1, -1, -1):
                if _cost(self.states, self.gold, state, self.actions[i]) == 0:
                    best, n_free = i, n_free + 1
            if self.quality == _OPTIMAL or n_free == 1:
                return self.actions[best]
        return self.actions[seed % n]

    def exact_costs(self, state: int, n: int, costs: Floats) -> None:
        for i in range(n):
            costs[i] = _cost(self.states, self.gold, state, self.actions[i])
