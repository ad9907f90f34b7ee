"""Step sizes that a user gives: a number, a sequence or a function."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from latticework.arrays import Floats
from latticework.settings import check_number

StepSize: TypeAlias = float | Sequence[float] | Floats | Callable[[int], float] | None


def check_step_size(given: StepSize) -> None:
    if given is not None and not callable(given):
        StepSizes(given)


def is_varying(given: StepSize) -> bool:
    return callable(given) or isinstance(given, Sequence | np.ndarray)


class StepSizes:
    """The sizes of steps 0, 1, 2, ... The last entry of a sequence holds from there on."""

    def __init__(self, given: StepSize) -> None:
        self._function, self._taken = given if callable(given) else None, 0
        if self._function is None:
            listed = np.ravel(np.array(given, object)).tolist() or [given]
            self._listed = np.array([check_number("step_size", x, positive=True) for x in listed])

    def take(self, count: int) -> Floats:
        """Those of the next `count` steps."""
        first, self._taken = self._taken, self._taken + count
        if self._function is None:
            return self._listed.take(np.arange(first, self._taken), mode="clip")
        found = ((t, self._function(t)) for t in range(first, self._taken))
        return np.array([check_number(f"step_size({t})", x, positive=True) for t, x in found])
