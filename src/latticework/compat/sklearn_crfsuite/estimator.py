"""sklearn-crfsuite's estimator."""

import errno
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from latticework.compat.pycrfsuite import BaseTrainer, Tagger
from latticework.compat.pycrfsuite.items import Items, Labels, as_tokens, each_sequence
from latticework.compat.pycrfsuite.log import TrainingLog
from latticework.compat.pycrfsuite.tagger import ModelInfo
from latticework.compat.sklearn_crfsuite.metrics import flat_accuracy_score
from latticework.compat.sklearn_crfsuite.predictions import Predictions
from latticework.compat.sklearn_crfsuite.trainer import LinePerIterationTrainer
from latticework.data.io.output import StrPath, atomic_output
from latticework.metrics.alignment import Sequences
from latticework.models.fitted.crfsuite import chain_to_bytes
from latticework.models.fitted.prediction import CRFPredictor
from latticework.structures.labels import Label

_OWN_ARGUMENTS = ("algorithm", "verbose", "model_filename", "keep_tempfiles", "trainer_cls")
_RENAMED = {
    "min_freq": "feature.minfreq",
    "all_possible_states": "feature.possible_states",
    "all_possible_transitions": "feature.possible_transitions",
    "pa_type": "type",
}
_MISSING: Any = object()


@dataclass(eq=False, repr=False)
class CRF(BaseEstimator):  # type: ignore[misc]
    """A CRF on feature dicts, with sklearn-crfsuite's arguments. None is CRFsuite's default.

    `model_filename` names a CRFsuite file to predict with, or a new one for `fit` to write. Until
    there is a model, the attributes that end in an underscore are None.
    """

    algorithm: str | None = None
    min_freq: float | None = None
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    c1: float | None = None
    c2: float | None = None
    max_iterations: int | None = None
    num_memories: int | None = None
    epsilon: float | None = None
    period: int | None = None
    delta: float | None = None
    linesearch: str | None = None
    max_linesearch: int | None = None
    calibration_eta: float | None = None
    calibration_rate: float | None = None
    calibration_samples: int | None = None
    calibration_candidates: int | None = None
    calibration_max_trials: int | None = None
    pa_type: int | None = None
    c: float | None = None
    error_sensitive: bool | None = None
    averaging: bool | None = None
    variance: float | None = None
    gamma: float | None = None
    verbose: bool = False
    model_filename: StrPath | None = None
    keep_tempfiles: bool = False
    trainer_cls: type[BaseTrainer] | None = None

    training_log_: TrainingLog | None = field(default=None, init=False)
    _tagger: Tagger | None = field(default=None, init=False)
    _cached_info: ModelInfo | None = field(default=None, init=False)
    _written: StrPath | None = field(default=None, init=False)  # by `fit`, which may replace it
    _is_ragged = False  # whether the training sequences differ in length

    @classmethod
    def from_fitted(cls, original: Any) -> Self:
        """The arguments and the model of a fitted `sklearn_crfsuite.CRF`."""
        if original.modelfile.name is None:
            raise NotFittedError("the CRF to convert is not fitted")
        # Pickles of early releases lack some arguments, on which their `get_params` fails.
        names = set(cls._get_param_names()) - {"model_filename", "trainer_cls"}
        converted = cls(**{name: value for name, value in vars(original).items() if name in names})
        converted._tagger = Tagger().open(original.modelfile.name).__enter__()
        return converted

    def fit(
        self,
        X: Iterable[Items],
        y: Iterable[Labels],
        X_dev: Iterable[Items] | None = None,
        y_dev: Iterable[Labels] | None = None,
    ) -> Self:
        """Learn afresh. The development data is scored in `training_log_`, and changes nothing."""
        if (X_dev is None) != (y_dev is None):
            raise ValueError("Pass both X_dev and y_dev to use the holdout data")
        if self._has_file() and self.model_filename != self._written:
            problem = "fit would replace this model. Leave model_filename out, and call save after"
            raise FileExistsError(errno.EEXIST, problem, str(self.model_filename))
        trainer = self._new_trainer()
        _append_all(trainer, X, y, "X", "y")
        if X_dev is not None:
            _append_all(trainer, X_dev, y_dev, "X_dev", "y_dev", 1)
        trainer.train(os.fspath(self.model_filename or ""), holdout=-1 if X_dev is None else 1)
        self._tagger, self._cached_info = Tagger()._use(trainer._trained), None
        self.training_log_, self._written = getattr(trainer, "logparser", None), self.model_filename
        self._is_ragged = trainer._data.is_ragged()
        return self

    def _new_trainer(self) -> BaseTrainer:
        params = {
            _RENAMED.get(name, name.replace("calibration_", "calibration.")): getattr(self, name)
            for name in CRF._get_param_names()
            if name not in _OWN_ARGUMENTS and getattr(self, name) is not None
        }
        make = self.trainer_cls or LinePerIterationTrainer
        trainer: object = make(algorithm=self.algorithm, params=params, verbose=self.verbose)
        if not isinstance(trainer, BaseTrainer):
            raise ValueError("trainer_cls must derive from latticework.compat.pycrfsuite.Trainer")
        return trainer

    def predict(self, X: Iterable[Items]) -> list[list[Label]]:
        return Predictions(self._native().predict(_sequences(X)), self._is_ragged)

    def predict_single(self, xseq: Items) -> list[Label]:
        return self._required_tagger().tag(as_tokens(xseq, 0))

    def predict_marginals(self, X: Iterable[Items]) -> list[list[dict[Label, float]]]:
        """For each token, the probability of each label."""
        return Predictions(self._native().predict_marginals(_sequences(X)), self._is_ragged)

    def predict_marginals_single(self, xseq: Items) -> list[dict[Label, float]]:
        return self.predict_marginals([xseq])[0]

    def score(self, X: Iterable[Items], y: Sequences) -> float:
        """Token accuracy."""
        return flat_accuracy_score(y, self.predict(X))

    def save(self, path: StrPath) -> None:
        """Write a CRFsuite file, which `latticework.load` and CRFsuite both read."""
        with atomic_output(path) as file:
            file.write(chain_to_bytes(self._required_tagger()._opened))

    def _has_file(self) -> bool:
        path = Path(self.model_filename or "")
        return path.is_file() and path.stat().st_size > 0

    @property
    def tagger_(self) -> Tagger | None:
        if self._tagger is None and self.model_filename and self._has_file():
            self._tagger = Tagger().open(self.model_filename).__enter__()
        return self._tagger

    def _required_tagger(self) -> Tagger:
        if self.tagger_ is None:
            absent = f", and {self.model_filename} holds no model" if self.model_filename else ""
            raise NotFittedError(f"this CRF is not fitted{absent}; call fit first")
        return self.tagger_

    def _native(self) -> CRFPredictor:
        return CRFPredictor._of(self._required_tagger()._opened, "crf", {})

    def __sklearn_is_fitted__(self) -> bool:
        return self.tagger_ is not None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_tagger": self.tagger_, "_cached_info": None}

    @property
    def _info(self) -> Any:
        if self._cached_info is None and self.tagger_ is not None:
            self._cached_info = self.tagger_.info()
        return self._cached_info

    @property
    def classes_(self) -> list[Label] | None:
        """The labels, in the order in which training first met them."""
        return None if self.tagger_ is None else self.tagger_.labels()

    @property
    def size_(self) -> int | None:
        """The bytes in the model's CRFsuite file."""
        return None if self._info is None else int(self._info.header["size"])

    @property
    def num_attributes_(self) -> int | None:
        return None if self._info is None else len(self._info.attributes)

    @property
    def attributes_(self) -> list[str] | None:
        """The attributes that have a weight other than 0."""
        return None if self._info is None else list(self._info.attributes)

    @property
    def state_features_(self) -> dict[tuple[str, Label], float] | None:
        return None if self._info is None else self._info.state_features

    @property
    def transition_features_(self) -> dict[tuple[Label, Label], float] | None:
        return None if self._info is None else self._info.transitions


def _sequences(X: Any) -> list[list[Any]]:
    return [as_tokens(sequence, i) for i, sequence in enumerate(each_sequence(X))]


def _append_all(
    trainer: BaseTrainer, X: Any, y: Any, x_name: str, y_name: str, *group: int
) -> None:
    """One sequence at a time, so that a generator's dicts need not all exist at once."""
    pairs = zip_longest(each_sequence(X, x_name), each_sequence(y, y_name), fillvalue=_MISSING)
    for i, (xseq, yseq) in enumerate(pairs):
        if xseq is _MISSING or yseq is _MISSING:
            total = i + 1 + sum(1 for _ in pairs)
            n_x, n_y = (i, total) if xseq is _MISSING else (total, i)
            raise ValueError(f"{x_name} has {n_x} sequences, but {y_name} has {n_y}")
        try:
            trainer.append(xseq, yseq, *group)
        except ValueError as error:
            if group:
                raise ValueError(f"{x_name} and {y_name}, {error}") from None
            raise
