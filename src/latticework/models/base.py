"""What all estimators share: the fitted state, the record of the fit, and the model file."""

import dataclasses
import os
import warnings
from collections.abc import Mapping
from typing import Any, BinaryIO, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from latticework.data.container import StoredModel, write_model
from latticework.errors import InputError
from latticework.optim.choice import named_solver
from latticework.optim.driver import Result, Solver


class Model(Protocol):
    """The fitted part of an estimator."""

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]: ...

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self: ...


M = TypeVar("M", bound=Model)

USER_CODE = "<user's code>"

_FIT_RECORD = ("objective", "gap", "n_passes", "converged", "seconds", "history")


class Estimator(BaseEstimator, Generic[M]):  # type: ignore[misc]
    _kind: ClassVar[str]  # the name in the model file and after `latticework train`
    _model_type: type[M]
    _model: M

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    @property
    def _fitted(self) -> M:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"this {type(self).__name__} is not fitted; call fit or load first"
            )
        return self._model

    def _finish(self, model: M, result: Result) -> None:
        self._model = model
        self.objective_, self.gap_, self.n_passes_ = result.objective, result.gap, result.passes
        self.converged_, self.seconds_ = result.status == "converged", result.seconds
        self.history_ = result.history
        self.metadata_: dict[str, Any] = {}

    def save(self, path: str | os.PathLike[str] | BinaryIO) -> None:
        """Write the model to one file, which `latticework.load` reads. It holds no pickle."""
        model, arrays = self._fitted.state()
        header = {
            "settings": {name: _to_json(value) for name, value in self._settings().items()},
            "fit": {name: getattr(self, f"{name}_") for name in _FIT_RECORD},
            "metadata": self.metadata_,
            "model": model,
        }
        write_model(path, self._kind, header, arrays)

    def _settings(self) -> dict[str, Any]:
        """The arguments to save. USER_CODE stands for one that `load` must be handed."""
        return dict(self.get_params(deep=False))

    @classmethod
    def _restore(cls, stored: StoredModel, code: dict[str, Any]) -> Self:
        header = stored.header
        needed = {name for name, value in header["settings"].items() if value == USER_CODE}
        for name in needed - code.keys():
            problem = f"the model needs your own {name}. Load it with load(path, {name}=...)"
            raise InputError(problem, stored.name)
        for name in code.keys() - needed:
            raise InputError(f"the model takes no {name}. Leave that argument out", stored.name)
        settings = {k: _from_json(v) for k, v in header["settings"].items() if k not in needed}
        estimator = cls(**settings, **code)
        estimator._model = estimator._model_type.from_state(header["model"], stored.arrays)
        for name in _FIT_RECORD:
            setattr(estimator, f"{name}_", header["fit"][name])
        estimator.metadata_ = dict(header["metadata"])
        return estimator


def warn_unconverged(result: Result, tol: float, hint: str) -> None:
    if result.gap is None:
        state = "the objective was still falling"
    else:
        state = f"the relative gap is {result.gap / result.objective:.2g}, above tol={tol:g}"
    remedy = "Raise max_passes or tol" if result.status == "out of passes" else "Raise tol"
    message = f"the fit stopped after {result.passes} passes, and {state}. {remedy}.{hint}"
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _to_json(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):  # as pairs, because JSON would turn integer keys to strings
        return {"pairs": [[_to_json(key), _to_json(item)] for key, item in value.items()]}
    if isinstance(value, Solver) and dataclasses.is_dataclass(value):
        return {"solver": value.name, "settings": _to_json(dataclasses.asdict(value))}
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    return value


def _from_json(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return dict(value["pairs"])
    return type(named_solver(value["solver"]))(**_from_json(value["settings"]))
