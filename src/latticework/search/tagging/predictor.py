"""A fitted search tagger, and its prediction, which needs no scikit-learn."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from latticework.arrays import Ints, split
from latticework.data.corpora.matching import for_model
from latticework.features.encoder import FeatureEncoder
from latticework.features.matrix import TokenMatrix
from latticework.metrics.tags import TagSet
from latticework.models.fitted.predictor import Predictor
from latticework.search.engine.linear import TableShape, policy_arrays, stored_policy
from latticework.search.engine.running import Workload, predict
from latticework.search.policy_model import PolicyModel, check_beam_size, stored_classes
from latticework.search.tagging.moves import history_keys
from latticework.search.tagging.setup import Limits, tagging_workload, without_dense
from latticework.structures.chain.rules import allowed_under
from latticework.structures.chain.schemes import AllowedTags, allowed_tags
from latticework.structures.labels import Label
from latticework.structures.rules import Rules, Transition, no_output

# Sequences of words, tuples of columns, feature dicts or rows of numbers.
Tokens: TypeAlias = Iterable[Iterable[object]]


@dataclass(frozen=True, eq=False, repr=False)
class TaggerModel(PolicyModel):
    encoder: FeatureEncoder
    classes: list[Label]
    scheme: str | None
    bits: int
    policy: Any = None

    @property
    def shape(self) -> TableShape:
        n_labels = len(self.classes)
        n_keys = self.encoder.n_attributes + self.encoder.n_dense + history_keys(n_labels)
        return TableShape(self.bits, n_labels, n_labels, n_keys)

    def allowed_under(self, rules: Rules) -> AllowedTags | None:
        """None if the rules allow everything."""
        if rules.at_most_once:
            raise ValueError("a search tagger cannot keep at_most_once. Use a CRF")
        if rules not in self._known:
            self._known[rules] = allowed_under(TagSet(self.classes), self.scheme, rules)
        return self._known[rules]

    @cached_property
    def _known(self) -> dict[Rules, AllowedTags | None]:
        return {}

    def workload(
        self, matrix: TokenMatrix, limits: Limits | None, gold: Ints | None, beam_size: int = 1
    ) -> Workload:
        encoder = self.encoder
        history = encoder.n_attributes + encoder.n_dense if encoder.has_transitions else -1
        limits = limits or Limits.none(matrix.offsets[-1], len(self.classes))
        matrix = without_dense(matrix, encoder.n_attributes)
        return tagging_workload(matrix, limits, history, gold, beam_size)

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        features, arrays = self.encoder.state()
        header = {"classes": self.classes, "scheme": self.scheme, "bits": self.bits}
        return header | {"features": features}, arrays | policy_arrays(self.policy, "policy")

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        encoder = FeatureEncoder.from_state(header["features"], arrays)
        model = cls(encoder, stored_classes(header["classes"]), header["scheme"], header["bits"])
        if model.scheme is not None:
            allowed_tags(model.classes, model.scheme)  # refuses a name that it does not know
        return replace(model, policy=stored_policy(arrays, "policy", model.shape))


class SearchPredictor(Predictor[TaggerModel]):
    beam_size: int
    at_most_once = None
    forbidden_transitions: Collection[Transition] | None = None

    @classmethod
    def _of(cls, model: Any, kind: str, header: Mapping[str, Any]) -> Self:
        self = super()._of(model, kind, header)
        self.beam_size = header["settings"]["beam_size"]
        return self

    def predict(self, X: Tokens) -> list[list[Label]]:
        """Tag sequences, with a beam of `beam_size`.

        Args:
            X: The inputs, as `fit` took them.

        Returns:
            The labels of each sequence.
        """
        matrix = self._fitted.encoder.transform(for_model(self._given(X), self))
        labels: list[list[Label]] = self._with_numbers(self._decode(self._fitted, matrix))
        return labels

    def _decode(self, model: TaggerModel, matrix: TokenMatrix) -> list[list[Label]]:
        beam_size = check_beam_size(self.beam_size)
        load = model.workload(matrix, self._limits(model, matrix.offsets), None, beam_size)
        predict(load, model.policy, beam_size)
        return split(np.array(model.classes, object)[load.task.output].tolist(), matrix.offsets)

    def _limits(self, model: TaggerModel, offsets: Ints) -> Limits | None:
        if (allowed := model.allowed_under(rules := Rules.of(self))) is None:
            return None
        limits = Limits.of_tags(allowed, offsets)
        if rules.forbidden_transitions:
            starts = offsets[(filled := np.flatnonzero(np.diff(offsets)))]
            for i in filled[~(limits.permits[limits.kinds[starts]] @ allowed.first)][:1]:
                raise no_output(int(i), rules, is_pinned=False)
        return limits
