"""The tagger that learns to search."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from latticework import metrics
from latticework._jit import clock
from latticework.arrays import split
from latticework.features.encoder import FeatureEncoder
from latticework.models.learners.preparation import scaling_hint
from latticework.models.tagger import TaggerEstimator
from latticework.optim.driver import Record
from latticework.scoring.pairs import PairChoice
from latticework.search.base import Judge, SearchEstimator, example_weights
from latticework.search.engine.training import train
from latticework.search.tagging.predictor import SearchPredictor, TaggerModel, Tokens
from latticework.settings import check_switch
from latticework.structures.chain.schemes import infer_scheme
from latticework.structures.labels import Label, distinct_labels, flat_labels, label_ids

Tags: TypeAlias = Iterable[Sequence[Label | None]]

_MAX_WEIGHTS = 2**26  # each attribute has its own row until the table is this large


@dataclass(eq=False, repr=False, kw_only=True)
class SearchTagger(SearchEstimator[TaggerModel], TaggerEstimator[TaggerModel], SearchPredictor):
    """Tags from left to right, from the features of `CRF` and its own last two predictions.

    Args:
        template, min_count, keep_names, tag_constraints, constrain_ends, label_names: As for `CRF`.
            A template without a B line leaves the earlier predictions out.

    The other arguments, and the attributes, are those of `SearchLearner`. The loss is the number of
    wrong tags.
    """

    _model_type = TaggerModel

    template: str | os.PathLike[str] | None = None
    min_count: int = 1
    keep_names: bool = False
    tag_constraints: bool = True
    constrain_ends: bool = True
    label_names: Sequence[str] | Mapping[int, str] | None = None

    def fit(
        self,
        X: Tokens,
        y: Tags | None = None,
        sample_weight: ArrayLike | None = None,
        dev: tuple[Tokens, Tags] | None = None,
    ) -> Self:
        """Learn from sequences of tokens and their labels, or from any data that `CRF.fit` takes.

        `dev` is a pair (X, y). The pass with the best F1 on it, or else accuracy, is kept.
        """
        X, y, sample_weight, dev = self._training_data(X, y, sample_weight, dev)
        algorithm, rng = self._setup(dev)
        pairs = PairChoice.checked(True, self.min_count)
        for name in ("tag_constraints", "constrain_ends"):
            check_switch(name, getattr(self, name))
        encoder, matrix = FeatureEncoder.fit(X, self.template, keep_names=self.keep_names)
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
        return super()._settings() | {"template": self._fitted.encoder.template_text}
