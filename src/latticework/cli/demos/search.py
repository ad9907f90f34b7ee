"""Learning to search, on a task that is written in plain Python."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

import latticework as lw

_NEW_WORDS = ["saaaltt", "bbutterrr", "onnnion", "pepppper"]


class _State(NamedTuple):
    rest: str
    output: str


class _Unstretch:
    """Keeps or drops each letter of a word that was typed with sticky keys."""

    def start(self, word: str) -> _State:
        return _State(word, "")

    def is_final(self, state: _State) -> bool:
        return not state.rest

    def actions(self, state: _State) -> list[str]:
        return ["keep", "drop"]

    def features(self, state: _State) -> list[str]:
        letter, output = state.rest[0], state.output
        following = state.rest.lstrip(letter)[:1]
        is_repeat = output.endswith(letter)
        return [f"{is_repeat}", *(f"{output[-n:]}+{letter}{following}" for n in (1, 2, 3, 6))]

    def advance(self, state: _State, action: str) -> _State:
        return _State(state.rest[1:], state.output + state.rest[0] * (action == "keep"))

    def output(self, state: _State) -> str:
        return state.output

    def reference(self, state: _State, truth: str) -> str:
        return "keep" if truth.startswith(state.output + state.rest[0]) else "drop"

    def loss(self, state: _State, truth: str) -> float:
        return float(Levenshtein.distance(state.output, truth))


def sections() -> Iterator[tuple[str, Any]]:
    lines = lw.datasets.load_recipes().tokens
    words = [word.lower() for line in lines for word in line if word.isalpha() and len(word) > 3]
    typed = [_stretched(word, i) for i, word in enumerate(words)]
    yield "The task: undo sticky keys, one decision for each letter", _listed(typed[:3], words[:3])
    cut = 4 * len(words) // 5
    learner = lw.SearchLearner(_Unstretch(), max_passes=3).fit(typed[:cut], words[:cut])
    right = sum(map(str.__eq__, learner.predict(typed[cut:]), words[cut:])) / len(words[cut:])
    yield (
        f"SearchLearner on {cut:,} words, with edit distance for its loss",
        f"held-out words that are right: {right:.1%}",
    )
    yield "New strings", _listed(_NEW_WORDS, learner.predict(_NEW_WORDS))


def _stretched(word: str, seed: int) -> str:
    return "".join(letter * (1, 1, 2, 1, 1, 3, 1)[(seed + i) % 7] for i, letter in enumerate(word))


def _listed(inputs: list[str], outputs: list[str]) -> str:
    return "\n".join(map("{} -> {}".format, inputs, outputs))
