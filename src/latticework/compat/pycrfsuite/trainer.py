"""python-crfsuite's trainers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from latticework.compat.pycrfsuite.dataset import Dataset, Instance
from latticework.compat.pycrfsuite.items import Items, Labels
from latticework.compat.pycrfsuite.log import TrainingLog
from latticework.compat.pycrfsuite.parameters import (
    ALGORITHMS,
    algorithm_named,
    checked_value,
    parameter_of,
)
from latticework.compat.pycrfsuite.training import Training
from latticework.data.io.output import StrPath
from latticework.features.strings import Strings
from latticework.features.vocabulary import AttributeTable
from latticework.settings import check_choice


class CRFSuiteError(Exception):
    """Never raised here, where each fault has its own error. It lets `except` clauses run."""


class BaseTrainer:
    """Collects sequences, and trains a model on them. Override `message` to receive the log.

    Args:
        algorithm: "lbfgs" (the default), "l2sgd", "ap", "pa" or "arow".
        params: Values for the algorithm's parameters, which `params()` lists.
        verbose: Print the log.
    """

    verbose: bool | None
    _data: Dataset

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        # As in the original, a subclass works without calling __init__.
        self = super().__new__(cls)
        self.verbose, self._data = None, Dataset()
        BaseTrainer.select(self, "lbfgs")
        return self

    def __init__(
        self,
        algorithm: str | None = None,
        params: Mapping[str, Any] | None = None,
        verbose: bool = True,
    ) -> None:
        if algorithm is not None:
            self.select(algorithm)
        if params is not None:
            self.set_params(params)
        self.verbose = verbose

    def __getstate__(self) -> dict[str, Any]:
        """The sequences as plain arrays and lists, so that a pickle names no inner class."""
        names = tuple(self._data.encoder().table.names)
        return {**vars(self), "_data": (names, list(map(tuple, self._data._instances)))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["_data"], tuple):  # else a Dataset, from an earlier release
            (names, instances), self._data = state["_data"], Dataset()
            self._data._table = AttributeTable(Strings(*map(np.array, names)))
            self._data._instances = list(map(Instance._make, instances))

    def message(self, message: str) -> None:
        if self.verbose:
            print(message, end="")

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Choose the algorithm, and give all its parameters their defaults."""
        check_choice("type", type, ["crf1d"])
        self._algorithm = algorithm_named(algorithm)
        self._settings = {name: p.default for name, p in ALGORITHMS[self._algorithm].items()}

    def params(self) -> list[str]:
        return list(self._settings)

    def get(self, name: str) -> Any:
        parameter_of(self._algorithm, name)
        return self._settings[name]

    def set(self, name: str, value: Any) -> None:
        self._settings[name] = checked_value(self._algorithm, name, value)

    def get_params(self) -> dict[str, Any]:
        return dict(self._settings)

    def set_params(self, params: Mapping[str, Any]) -> None:
        for name, value in params.items():
            self.set(name, value)

    def help(self, name: str) -> str:
        return parameter_of(self._algorithm, name).help

    def append(self, xseq: Items, yseq: Labels, group: int = 0) -> None:
        """Add a sequence and its labels. `train` can hold one group out."""
        self._data.append(xseq, yseq, group)

    def clear(self) -> None:
        self._data = Dataset()

    def train(self, model: StrPath, holdout: int = -1) -> None:
        """Train, and write a CRFsuite file unless the name is empty.

        The group `holdout` is scored in the log, and has no effect on the model.
        """
        training = Training(self._algorithm, self._settings, self._new_log(), self._say)
        self._trained = training.run(self._data, holdout, model)

    def _new_log(self) -> TrainingLog:
        return TrainingLog()

    def _say(self, event: str, lines: list[str], *details: Any) -> None:
        for line in lines:
            self.message(f"{line}\n")


class Trainer(BaseTrainer):
    """A `BaseTrainer` that keeps its log in `logparser`, and if verbose hands it to the hooks."""

    logparser: Any = None
    _due: tuple[str, tuple[Any, ...]] | None = None

    def _new_log(self) -> TrainingLog:
        self.logparser = log = TrainingLog()
        return log

    def _say(self, event: str, lines: list[str], *details: Any) -> None:
        # The hook is called from `message`, so that overriding that silences it, as it always has.
        super()._say(event, lines[:-1])
        self._due = f"on_{event}", ("".join(f"{line}\n" for line in lines), *details)
        super()._say(event, lines[-1:])

    def message(self, message: str) -> None:
        self.logparser.log.append(message)
        due, self._due = self._due, None
        if due and self.verbose:
            getattr(self, due[0])(*due[1])

    def on_start(self, log: str) -> None:
        print(log, end="")

    def on_featgen_progress(self, log: str, percent: int) -> None:
        print(log, end="")

    def on_iteration(self, log: str, info: dict[str, Any]) -> None:
        print(log, end="")

    on_featgen_end = on_prepared = on_prepare_error = on_optimization_end = on_end = on_start
