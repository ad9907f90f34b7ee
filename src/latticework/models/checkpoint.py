"""A model file that follows a long fit, so that the same fit can go on from it."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from latticework.data.output import check_writable
from latticework.errors import InputError
from latticework.models.loading import load

_LEAST_SECONDS = 10.0  # between two writes
_MOST_SHARE = 0.05  # of a fit's time that goes to writing


class Checkpoint:
    """A convex fit has one optimum, so whatever weights it finds here are only a head start."""

    def __init__(self, path: object, estimator: Any) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be the path of a file, not {path!r}")
        self._path, self._estimator = Path(path), estimator
        self._due = 0.0
        check_writable(self._path)

    def model(self, **code: Any) -> Any:
        """The fitted part of the estimator in the file, or None if there is no file yet."""
        if not self._path.exists():
            return None
        remedy = "Give another checkpoint path, or delete the file to start afresh"
        try:
            found = load(self._path, **code)
        except InputError:
            raise InputError(f"no fit can go on from it. {remedy}", self._path) from None
        if type(found) is not type(self._estimator):
            raise InputError(f"it holds a {type(found).__name__}. {remedy}", self._path)
        return found._model

    def write(self) -> None:
        self._estimator.save(self._path)

    def write_if_due(self, keep: Callable[[], None]) -> None:
        """`keep` gives the estimator the weights to write."""
        if (started := time.monotonic()) >= self._due:
            keep()
            self.write()
            cost = time.monotonic() - started
            self._due = started + max(_LEAST_SECONDS, cost / _MOST_SHARE)
