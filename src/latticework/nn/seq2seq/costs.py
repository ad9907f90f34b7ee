"""What an output costs, and how the reference would finish it.

Outputs are (examples, outputs of each, steps) and gold (examples, steps), both padded with `end`.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.nn.seq2seq.edits import align
from latticework.nn.seq2seq.symbols import spell
from latticework.settings import check_choice


@dataclass(frozen=True)
class Cost:
    measure: str | Callable[[Any, Any], float]
    spec: Mapping[str, Any]

    @property
    def end(self) -> int:
        return len(self.spec["outputs"])

    def __call__(self, outputs: Ints, gold: Ints) -> Floats:
        if callable(self.measure):
            return self._ask(self.measure, outputs, gold)
        if self.measure == "edit":
            return self._align(outputs, gold)[0].astype(np.float64)
        steps = max(outputs.shape[2], gold.shape[1])
        differs = self._widened(outputs, steps) != self._widened(gold, steps)[:, None]
        return np.asarray(differs.sum(2), np.float64)

    def next_symbols(self, prefixes: Ints, gold: Ints) -> Ints:
        """What the reference writes after each prefix."""
        points = self._resume_points(prefixes, gold)
        return np.take_along_axis(gold, np.minimum(points, self._last(gold)), 1)

    def completed(self, prefixes: Ints, gold: Ints) -> Ints:
        """Each prefix, followed by all that the reference writes after it."""
        written = (prefixes != self.end).sum(2, keepdims=True)
        shifts = self._resume_points(prefixes, gold)[..., None] - written
        steps = np.arange(max(prefixes.shape[2], gold.shape[1] - int(shifts.min())))
        places = np.clip(steps + shifts, 0, self._last(gold)[..., None])
        rest = np.take_along_axis(gold[:, None], places, 2)
        if self.spec["same_length"]:
            rest = np.where(steps <= self._last(gold)[..., None], rest, self.end)
        return np.where(steps < written, self._widened(prefixes, len(steps)), rest)

    def _last(self, gold: Ints) -> Ints:
        """The last place to copy from. Where an output may not end early, that symbol repeats."""
        return np.asarray((gold != self.end).sum(1, keepdims=True) - self.spec["same_length"])

    def _resume_points(self, prefixes: Ints, gold: Ints) -> Ints:
        """Where in the gold output the reference goes on copying."""
        by_position = self.spec["same_length"] if callable(self.measure) else self.measure != "edit"
        if by_position:
            return np.asarray((prefixes != self.end).sum(2))
        return self._align(prefixes, gold)[1]

    def _align(self, outputs: Ints, gold: Ints) -> tuple[Ints, Ints]:
        distances, points = np.empty((2, *outputs.shape[:2]), np.int64)
        table = np.empty((outputs.shape[2] + 1, gold.shape[1]), np.int64)
        outputs, gold = (np.ascontiguousarray(x, np.int64) for x in (outputs, gold))
        align(outputs, gold, self.end, self.spec["same_length"], table, distances, points)
        return distances, points

    def _ask(self, function: Callable[[Any, Any], float], outputs: Ints, gold: Ints) -> Floats:
        """A user's function is slow, so it sees each distinct output of an example once."""
        costs = np.empty(outputs.shape[:2])
        for i, truth in enumerate(gold):
            rows, places = np.unique(outputs[i], axis=0, return_inverse=True)
            wanted, *guesses = (spell(x[x != self.end].tolist(), self.spec) for x in (truth, *rows))
            values = [checked_cost(function, wanted, guess) for guess in guesses]
            costs[i] = np.array(values)[places.ravel()]
        return costs

    def _widened(self, symbols: Ints, steps: int) -> Ints:
        wide = np.full((*symbols.shape[:-1], steps), self.end)
        wide[..., : symbols.shape[-1]] = symbols
        return wide


def check_measure(setting: Any, same_length: bool) -> Any:
    if setting is None:
        return "hamming" if same_length else "edit"
    return setting if callable(setting) else check_choice("cost", setting, ("hamming", "edit"))


def checked_cost(function: Callable[[Any, Any], float], gold: Any, predicted: Any) -> float:
    value = function(gold, predicted)
    if not (isinstance(value, Real | np.bool_) and math.isfinite(value)):
        raise ValueError(
            f"cost({gold!r:.60}, {predicted!r:.60}) must be a finite number, not {value!r:.60}"
        )
    return float(value)
