"""The tagger that learns to search."""

import os
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from latticework import metrics
from latticework._jit import clock
from latticework.arrays import split
from latticework.features.encoder import FeatureEncoder
from latticework.features.knowledge import (
    UNSAVED_SETTINGS,
    ClustersSetting,
    Knowledge,
    LexiconsSetting,
    settings_of,
)
from latticework.models.learners.preparation import scaling_hint
from latticework.models.tagger import TaggerEstimator
from latticework.optim.driver import Record
from latticework.scoring.pairs import PairChoice
from latticework.search.base import Judge, SearchEstimator, example_weights
from latticework.search.engine.training import train
from latticework.search.tagging.predictor import SearchPredictor, TaggerModel, Tokens
from latticework.structures.chain.schemes import infer_scheme
from latticework.structures.labels import Label, distinct_labels, flat_labels, label_ids
from latticework.structures.rules import Rules, Transition

Tags: TypeAlias = Iterable[Sequence[Label | None]]

_MAX_WEIGHTS = 2**26  # each attribute has its own row until the table is this large


@dataclass(eq=False, repr=False, kw_only=True)
class SearchTagger(SearchEstimator[TaggerModel], TaggerEstimator[TaggerModel], SearchPredictor):
    """Tags from left to right, from the features of `CRF` and its own last two predictions.

    Args:
        template, lexicons, clusters, min_count, keep_names, label_names: As for `CRF`. A template
            without a B line leaves the earlier predictions out.
        tag_constraints, constrain_ends, forbidden_transitions: As for `CRF`.
        algorithm, roll_in, roll_out, beta, horizon, state_fraction: As for `SearchLearner`.
        max_actions, regressor, beam_size, max_passes, random_state, verbose: Likewise.

    The attributes are those of `SearchLearner`. The loss is the number of wrong tags.

    Examples:
        >>> import latticework as lw
        >>> X = [["Ada", "left", "Rome"], ["Rome", "met", "Ada"]]
        >>> y = [["B-PER", "O", "B-LOC"], ["B-LOC", "O", "B-PER"]]
        >>> lw.SearchTagger().fit(X, y).predict([["Ada", "met", "Rome"]])
        [['B-PER', 'O', 'B-LOC']]
    """

    _model_type = TaggerModel

    template: str | os.PathLike[str] | None = None
    lexicons: LexiconsSetting = None
    clusters: ClustersSetting = None
    min_count: int = 1
    keep_names: bool = False
    tag_constraints: bool = True
    constrain_ends: bool = True
    forbidden_transitions: Collection[Transition] | None = None
    label_names: Sequence[str] | Mapping[int, str] | None = None

    def fit(
        self,
        X: Tokens,
        y: Tags | None = None,
        sample_weight: ArrayLike | None = None,
        dev: tuple[Tokens, Tags] | None = None,
    ) -> Self:
        """Learn from sequences of tokens and their labels.

        Args:
            X, y, sample_weight: As for `CRF.fit`.
            dev: A pair (X, y). The pass with the best F1 on it, or else accuracy, is kept.

        Returns:
            This estimator.
        """
        X, y, sample_weight, dev = self._training_data(X, y, sample_weight, dev)
        algorithm, rng = self._setup(dev)
        pairs = PairChoice.checked(True, self.min_count)
        rules, knowledge = Rules.of(self), Knowledge.read(self.lexicons, self.clusters)
        encoder, matrix = FeatureEncoder.fit(
            X, self.template, keep_names=self.keep_names, knowledge=knowledge
        )
        if encoder.knowledge:
            encoder.knowledge.warn_if_idle(encoder.table)
        if encoder.template:
            encoder.template.refuse_pair_lines()
        offsets = matrix.offsets
        labels = flat_labels(y, offsets, "y")
        classes, weights = distinct_labels(labels), example_weights(sample_weight, len(offsets) - 1)
        token_weights = np.repeat(weights, np.diff(offsets))
        gold = label_ids(labels, classes, offsets, "y")
        gold[token_weights == 0] = -1
        # Now, and not on saving, because a policy's weights cannot be put in another order.
        keep = pairs.frequent(matrix, token_weights, encoder.n_attributes)
        encoder, kept = (encoder if keep.all() else encoder.select(keep)).anonymous()
        matrix = matrix.renumbered(np.flatnonzero(keep)[kept], len(keep))
        if hint := scaling_hint(matrix, encoder):
            warnings.warn(f"large values drown the other features.{hint}", stacklevel=2)
        bits = (_MAX_WEIGHTS // len(classes)).bit_length() - 1
        blank = TaggerModel(encoder, classes, infer_scheme(classes, gold, offsets), bits)
        blank.allowed_under(rules)  # A misspelt name should not wait for the fit to end.
        judge = None if dev is None else self._judge(encoder, *dev)
        passes = train(blank.workload(matrix, None, gold), blank.shape, algorithm, weights, rng)
        self._run(passes, lambda policy: replace(blank, policy=policy), judge, clock())
        return self

    def _judge(self, encoder: FeatureEncoder, X: Any, y: Any) -> Judge[TaggerModel]:
        matrix = encoder.transform(X)
        gold = split(flat_labels(y, matrix.offsets, "dev's y"), matrix.offsets)

        def judge(model: TaggerModel) -> tuple[float, Record]:
            scores = metrics.evaluate(gold, self._decode(model, matrix)).as_dict()
            record = {f"dev_{name}": scores[name] for name in ("accuracy", "f1") if name in scores}
            return record.get("dev_f1", record["dev_accuracy"]), record

        return judge

    def _settings(self) -> dict[str, Any]:
        own = {"template": self._fitted.encoder.template_text}
        own["forbidden_transitions"] = Rules.of(self).saved()["forbidden_transitions"]
        return super()._settings() | own | UNSAVED_SETTINGS

    def _restored_model(self, stored: Any) -> Any:
        model = super()._restored_model(stored)
        self.set_params(**settings_of(model.encoder.knowledge))
        return model
