"""What every fitted tagger has, with or without an estimator around it."""

from collections.abc import Mapping
from typing import Any, Generic, Protocol, Self, TypeVar

from latticework.features.encoder import FeatureEncoder
from latticework.models.fitted.text import TextMethods
from latticework.structures.labels import Label
from latticework.structures.rules import SETTINGS


class FittedTagger(Protocol):
    @property
    def encoder(self) -> FeatureEncoder: ...
    @property
    def classes(self) -> list[Label]: ...
    @property
    def scheme(self) -> str | None: ...


M = TypeVar("M", bound=FittedTagger)


class Predictor(Generic[M], TextMethods):
    """A fitted tagger. One object can serve many threads, and survives a fork.

    Attributes:
        tag_constraints, constrain_ends: As for the estimator. They can be changed, as can a chain
            model's `at_most_once`, `forbidden_transitions` and `n_jobs`, and a search tagger's
            `beam_size`.
        metadata_: A dict of JSON values that was saved with the model.
    """

    tag_constraints: bool
    constrain_ends: bool
    template: Any
    metadata_: dict[str, Any]
    kind: str  # as after `latticework train`. An estimator has none
    _model: M

    @classmethod
    def _of(cls, model: M, kind: str, header: Mapping[str, Any]) -> Self:
        """From a model file's header. With none, it knows no tag scheme, as CRFsuite knows none."""
        self, settings = cls(), header.get("settings", {})
        self._model, self.kind, self.metadata_ = model, kind, dict(header.get("metadata", {}))
        self.tag_constraints = settings.get("tag_constraints", False)
        self.constrain_ends = settings.get("constrain_ends", True)
        vars(self).update({name: settings[name] for name in SETTINGS if settings.get(name)})
        self.template = model.encoder.template_text
        return self

    @property
    def _fitted(self) -> M:
        return self._model

    @property
    def classes_(self) -> list[Label]:
        """The labels of the training data, sorted. Those with `label_names` are sorted by name."""
        return list(self._with_numbers([self._fitted.classes])[0])

    @property
    def tag_scheme_(self) -> str | None:
        """The tag scheme that the training data follows, if any."""
        return self._fitted.scheme

    @property
    def n_columns_(self) -> int | None:
        """The columns of a token, if tokens are words or tuples."""
        return self._fitted.encoder.n_columns
