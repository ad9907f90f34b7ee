"""A file that follows a long fit, so that the same fit can go on from it."""

import math
import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from latticework.data.io.output import check_writable, first_bytes
from latticework.data.modelfile.container import StoredModel, read_model
from latticework.errors import InputError
from latticework.features.knowledge import UNSAVED_SETTINGS
from latticework.features.template import read_template
from latticework.models.base import USER_CODE
from latticework.models.loading import load
from latticework.models.saved_settings import to_json
from latticework.structures.names import as_structure, name_of

_LEAST_SECONDS = 10.0  # between two writes
_MOST_SHARE = 0.05  # of a fit's time that goes to writing

# These leave the optimum as it is, so they may change between two runs of one fit.
_OF_THE_RUN = (
    "at_most_once",
    "forbidden_transitions",
    "keep_names",
    "solver",
    "tol",
    "max_passes",
    "n_restarts",
    "random_state",
    "verbose",
    "warm_start",
)


class CheckpointFile:
    """A checkpoint is a precaution, so trouble in writing it never ends the fit."""

    def __init__(self, path: object) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be the path of a file, not {path!r}")
        self.path = Path(path)
        if self.path.suffix.lower() == ".crfsuite":
            raise InputError("a checkpoint cannot be in CRFsuite's format. End it in .lw", path)
        check_writable(self.path)
        self._version, self._has_warned = self._current_version(), False

    @property
    def has_content(self) -> bool:
        return bool(first_bytes(self.path))

    def refusal(self, problem: str) -> InputError:
        remedy = "Give another checkpoint path, or delete the file to start afresh"
        return InputError(f"{problem}. {remedy}", self.path)

    def write(self, save: Callable[[Path], None]) -> None:
        try:
            if self._current_version() not in (None, self._version):
                self._warn("something else has written this file since the fit began")
                return
            save(self.path)
            self._version, self._has_warned = self._current_version(), False
        except OSError as error:
            self._warn(error.strerror or str(error))

    def _current_version(self) -> tuple[int, ...] | None:
        if not self.path.is_file():
            return None
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _warn(self, cause: str) -> None:
        if not self._has_warned:
            message = f"{self.path}: the checkpoint was not written ({cause}). The fit goes on"
            warnings.warn(message, stacklevel=2)
        self._has_warned = True


class Checkpoint:
    """An ordinary model with the best weights so far, which are a head start for the same fit.

    The fit is the same if its settings are, and if the weights give the objective that the file
    records. So the file needs no digest of the data, wherever and whatever the data is.
    """

    def __init__(self, path: object, estimator: Any) -> None:
        self._file, self._estimator = CheckpointFile(path), estimator
        self._objective = math.inf  # of the weights in the file
        self._signature: float | None = None  # of the file's data, if its oracle was inexact
        self._is_marked, self._due = False, 0.0

    def model(self, **code: Any) -> Any:
        """The fitted part of the estimator in the file, or None if there is none yet."""
        if not self._file.has_content:
            return None
        try:
            stored, found = read_model(self._file.path), load(self._file.path, **code)
        except InputError:
            raise self._file.refusal("no fit can go on from it") from None
        if type(found) is not type(self._estimator):
            raise self._file.refusal(f"it holds a {type(found).__name__}")
        # The first checkpoints had no mark. Unlike the models of `train`, they had no metadata.
        if not stored.header.get("checkpoint", not found.metadata_) or found.objective_ is None:
            raise self._file.refusal("it is a saved model, which a checkpoint would replace")
        for name in self._changed_settings(stored)[:1]:
            raise self._file.refusal(f"it belongs to a fit with another {name}")
        self._objective, self._is_marked = found.objective_, "checkpoint" in stored.header
        if not getattr(found._model, "is_exact", True):
            self._objective, self._signature = math.inf, found._model.signature
        return found._model

    def check_data(self, objective_at_start: Callable[[], float]) -> None:
        """Refuse weights that came from the file, but were fitted on other data."""
        if self._objective == math.inf or _is_close(objective_at_start(), self._objective):
            return
        if self._is_marked:
            raise self._file.refusal("it belongs to a fit on other data")
        # It may be this very command's, from a release whose defaults gave another objective.
        self._objective = -math.inf
        warnings.warn(
            f"{self._file.path} is from an earlier release, and its objective is not this fit's. "
            "The fit starts from it, but leaves it as it is. Give another path for checkpoints",
            stacklevel=2,
        )

    def check_signature(self, signature: float) -> None:
        """In place of `check_data`, since an inexact oracle need not give an objective again."""
        if self._signature is not None and not _is_close(signature, self._signature):
            raise self._file.refusal("it belongs to a fit on other data")

    def write(self, objective: float, keep: Callable[[], None] = lambda: None) -> None:
        """Unless the file has better weights. `keep` gives the estimator those to write."""
        if objective < self._objective or _is_close(objective, self._objective):
            keep()
            self._file.write(lambda path: self._estimator._write(path, is_checkpoint=True))
            self._objective = objective

    def write_if_due(self, objective: float, keep: Callable[[], None]) -> None:
        if math.isfinite(objective) and (started := time.monotonic()) >= self._due:
            self.write(objective, keep)
            cost = time.monotonic() - started
            self._due = started + max(_LEAST_SECONDS, cost / _MOST_SHARE)

    def _changed_settings(self, stored: StoredModel) -> list[str]:
        own = self._estimator.get_params(deep=False)
        if own.get("template") is not None:
            own["template"] = read_template(own["template"]).text
        own |= UNSAVED_SETTINGS  # If they differ, so does the objective.
        if isinstance(own.get("structure"), str):  # A name can be spelt in several ways.
            own["structure"] = name_of(as_structure(own["structure"]))
        return [
            name
            for name, value in stored.header["settings"].items()
            if name not in _OF_THE_RUN and value not in (USER_CODE, to_json(own.get(name)))
        ]


def _is_close(first: float, second: float) -> bool:
    """Equal but for rounding, which depends on the machine and on the number of threads."""
    return math.isclose(first, second, rel_tol=1e-6, abs_tol=1e-9)
