"""The values of l1 and l2 that tuning tries: a few around the default, and ways onward."""

from itertools import permutations
from typing import Any, NamedTuple, Self

import numpy as np

from latticework.settings import check_count, check_number

Penalties = tuple[float, float]  # l1 and l2

_ROUND_VALUES = [float(f"{digit}e{power}") for power in range(-12, 13) for digit in (1, 3)]
_REACH = 10  # round values on each side of the centre


class Ladder(NamedTuple):
    """The values of one penalty, in rising order."""

    values: list[float]
    first: list[float]  # those that are tried in any case

    @classmethod
    def given(cls, name: str, values: Any) -> Self:
        found = sorted({check_number(f"each {name}", v) for v in np.ravel(values).tolist()})
        check_count(f"the number of values for {name}", len(found))
        return cls(found, found)

    @classmethod
    def for_l2(cls, centre: float, is_wide: bool) -> Self:
        values, reach = _around(centre), 4 if is_wide else 1
        return cls(values, values[_REACH - reach : _REACH + reach + 1])

    @classmethod
    def for_l1(cls, l2: float, is_wide: bool) -> Self:
        """Zero, and from a tenth of l2 upward."""
        values = [0.0, *_around(l2)[_REACH - 2 :]]
        return cls(values, values[:8:2] if is_wide else values[:3])

    def beside(self, value: float) -> list[float]:
        """The next value below and the next above, if it has both."""
        below, above = ([v for v in self.values if side * v > side * value] for side in (-1, 1))
        return [below[-1], above[0]] if below and above else []


class Grid(NamedTuple):
    l1: Ladder
    l2: Ladder
    own: Penalties | None  # the estimator's, unless the given values rule it out
    is_sparing: bool  # Then l1 starts with the weakest l2 alone, since it does some of l2's work.

    @property
    def first(self) -> list[Penalties]:
        """Each lies beside the one before, which is its warm start."""
        l1s, l2s = self.l1.first, self.l2.first
        points = [
            (l1, l2)
            for k, l1 in enumerate(l1s)
            for l2 in (l2s if k % 2 else l2s[::-1])
            if not (self.is_sparing and k) or l2 == l2s[0]
        ]
        return points if self.own is None or self.own in points else [*points, self.own]

    def steps_through(self, point: Penalties) -> list[tuple[Penalties, Penalties]]:
        """For each direction, the neighbour behind the point and the one ahead."""
        l1, l2 = point
        lines = [(l1, v) for v in self.l2.beside(l2)], [(v, l2) for v in self.l1.beside(l1)]
        return [pair for line in lines for pair in permutations(line, 2)]


def _around(centre: float) -> list[float]:
    """Round values, with the centre in place of the nearest."""
    distances = np.abs(np.log(_ROUND_VALUES) - np.log(centre))
    at = int(np.clip(distances.argmin(), _REACH, len(_ROUND_VALUES) - _REACH - 1))
    return sorted([*_ROUND_VALUES[at - _REACH : at], centre, *_ROUND_VALUES[at + 1 :][:_REACH]])
