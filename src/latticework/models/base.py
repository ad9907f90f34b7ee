"""What all estimators share: the fitted state, the record of the fit, and the model file."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Generic, Protocol, Self, TypeVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from latticework.data.io.output import atomic_output
from latticework.data.modelfile.container import StoredModel, write_model
from latticework.errors import InputError
from latticework.models.kinds import RegisteredKind
from latticework.models.saved_settings import from_json, to_json
from latticework.optim.driver import Result


class Model(Protocol):
    """The fitted part of an estimator."""

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]: ...


M = TypeVar("M", bound=Model)

USER_CODE = "<user's code>"

_LOCAL = ("checkpoint", "n_jobs")  # arguments that belong to a machine, and are not saved

_FIT_RECORD = ("objective", "gap", "n_passes", "converged", "seconds", "history")


class Estimator(BaseEstimator, Generic[M]):  # type: ignore[misc]
    _kind = RegisteredKind()  # the name in the model file and after `latticework train`
    _model_type: Any  # whose `from_state` is the inverse of `state`
    _model: M
    solver_reason_ = ""  # why `solver_` ran, where that was not the user's choice
    _input_metadata: Mapping[str, Any] = {}  # see `_remembering`
    _column_metadata: Mapping[str, Any] = {}  # what a fit found of its inputs' columns

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    @property
    def _fitted(self) -> M:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"this {type(self).__name__} is not fitted; call fit or load first"
            )
        return self._model

    @property
    def solver_(self) -> str:
        """The name of the solver that ended the fit. Learners without a solver have none."""
        if not (history := getattr(self, "history_", None)) or "solver" not in history[-1]:
            raise AttributeError("solver_ needs a fit by a solver")
        return str(history[-1]["solver"])

    def _finish(self, model: M, result: Result) -> None:
        self._model = model
        self.objective_, self.gap_, self.n_passes_ = result.objective, result.gap, result.passes
        self.converged_, self.seconds_ = result.status == "converged", result.seconds
        self.history_, self.solver_reason_ = result.history, result.reason
        self.metadata_: dict[str, Any] = {**self._input_metadata, **self._column_metadata}

    @contextmanager
    def _remembering(self, metadata: Mapping[str, Any]) -> Iterator[None]:
        """A fit in this block has `metadata` from the start, so its checkpoints have it too."""
        before, self._input_metadata = self._input_metadata, {**self._input_metadata, **metadata}
        try:
            yield
        finally:
            self._input_metadata = before

    def save(self, path: str | os.PathLike[str] | BinaryIO) -> None:
        """Write the model to one file, which `latticework.load` reads. It holds no pickle.

        Args:
            path: A path or a binary file. A name that ends in .crfsuite gives CRFsuite's format.

        Raises:
            OSError: If the file cannot be written. An earlier file of that name is then intact.
        """
        if isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == ".crfsuite":
            from latticework.models.fitted.crfsuite import export_crfsuite

            content = export_crfsuite(self)
            with atomic_output(path) as file:
                file.write(content)
        else:
            self._write(path)

    def _write(self, path: str | os.PathLike[str] | BinaryIO, is_checkpoint: bool = False) -> None:
        content, arrays = self._content()
        header = {
            "settings": {name: to_json(value) for name, value in self._settings().items()},
            "fit": {name: getattr(self, f"{name}_") for name in _FIT_RECORD},
            "solver_reason": self.solver_reason_,
            "metadata": self.metadata_,
            "checkpoint": is_checkpoint,
        }
        write_model(path, self._kind, header | content, arrays)

    def _content(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What the fit has made: entries of the file's header, and its arrays."""
        model, arrays = self._fitted.state()
        return {"model": model}, arrays

    def _settings(self) -> dict[str, Any]:
        """The arguments to save. USER_CODE stands for one that `load` must be handed."""
        return {k: v for k, v in self.get_params(deep=False).items() if k not in _LOCAL}

    @classmethod
    def _restore(cls, stored: StoredModel, code: dict[str, Any]) -> Self:
        header = stored.header
        needed = {name for name, value in header["settings"].items() if value == USER_CODE}
        for name in needed - code.keys():
            problem = f"the model needs your own {name}. Load it with load(path, {name}=...)"
            raise InputError(problem, stored.name)
        for name in code.keys() - needed:
            raise InputError(f"the model takes no {name}. Leave that argument out", stored.name)
        settings = {k: from_json(v) for k, v in header["settings"].items() if k not in needed}
        estimator = cls(**settings, **code)
        estimator._model = estimator._restored_model(stored)
        for name in _FIT_RECORD:
            setattr(estimator, f"{name}_", header["fit"][name])
        estimator.solver_reason_ = str(header.get("solver_reason", ""))
        estimator.metadata_ = dict(header["metadata"])
        return estimator

    def _restored_model(self, stored: StoredModel) -> Any:
        return self._model_type.from_state(stored.header["model"], stored.arrays)
