"""The tagger that learns to search."""

import os
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np

from latticework import metrics
from latticework._jit import clock
from latticework.arrays import split
from latticework.features.encoder import FeatureEncoder
from latticework.models.training_data import PairChoice, scaling_hint
from latticework.optim.driver import Record
from latticework.search.base import (
    SearchEstimator,
    example_weights,
)
from latticework.search.engine.training import train
from latticework.search.tagging.predictor import SearchPredictor, TaggerModel
from latticework.settings import check_switch
from latticework.structures.chain.schemes import infer_scheme
from latticework.structures.labels import distinct_labels, flat_labels, label_ids

_MAX_WEIGHTS = 2**26  # each attribute has its own row until the table is this large


class SearchTagger(SearchEstimator[TaggerModel], SearchPredictor):
    """Tags from left to right, from the features of `CRF` and its own last two predictions.

    Args:
        template, min_count, keep_names, tag_constraints, constrain_ends: As for `CRF`. A template
            without a B line leaves the earlier predictions out.

    The other arguments, and the attributes, are those of `SearchLearner`. The loss is the number of
    wrong tags.
    """

    _model_type = TaggerModel
    keep_names: bool = False  # for a pickle that lacks it

    def __init__(
        self,
        *,
        algorithm: str = "online",
        roll_in: str | None = None,
        roll_out: str | None = None,
        beta: float = 0.5,
        horizon: int | None = None,
        state_fraction: float = 1.0,
        max_actions: int | None = None,
        regressor: Any = None,
        beam_size: int = 1,
        template: str | os.PathLike[str] | None = None,
        min_count: int = 1,
        keep_names: bool = False,
        tag_constraints: bool = True,
        constrain_ends: bool = True,
        max_passes: int = 5,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.template = template
        self.min_count = min_count
        self.keep_names = keep_names
        self.tag_constraints = tag_constraints
        self.constrain_ends = constrain_ends
        self.algorithm = algorithm
        self.roll_in = roll_in
        self.roll_out = roll_out
        self.beta = beta
        self.horizon = horizon
        self.state_fraction = state_fraction
        self.max_actions = max_actions
        self.regressor = regressor
        self.beam_size = beam_size
        self.max_passes = max_passes
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, dev: Any = None) -> Self:
        """Learn from sequences of tokens and their labels. A label of None is unknown.

        `dev` is a pair (X, y). The pass with the best F1 on it, or else accuracy, is kept.
        """
        algorithm, rng = self._setup(dev)
        pairs = PairChoice.checked(True, self.min_count)
        for name in ("tag_constraints", "constrain_ends"):
            check_switch(name, getattr(self, name))
        dev = self._note_columns(X, y, dev)
        encoder, matrix = FeatureEncoder.fit(X, self.template, keep_names=self.keep_names)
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

    def score(self, X: Any, y: Any) -> float:
        """Token accuracy."""
        return metrics.accuracy(y, self.predict(X))

    def _judge(self, encoder: FeatureEncoder, X: Any, y: Any) -> Any:
        matrix = encoder.transform(X)
        gold = split(flat_labels(y, matrix.offsets, "dev's y"), matrix.offsets)

        def judge(model: TaggerModel) -> tuple[float, Record]:
            scores = metrics.evaluate(gold, self._decode(model, matrix)).as_dict()
            record = {f"dev_{name}": scores[name] for name in ("accuracy", "f1") if name in scores}
            return record.get("dev_f1", record["dev_accuracy"]), record

        return judge

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"template": self._fitted.encoder.template_text}
