"""From a user's sequences and labels to the examples and the blank model that a learner fits."""

from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from latticework.arrays import Bools, Floats, Ints
from latticework.features.encoder import FeatureEncoder
from latticework.features.matrix import TokenMatrix
from latticework.models.linear_chain import LinearChain
from latticework.scoring.examples import ChainExamples, weighted_examples
from latticework.scoring.layout import WeightLayout
from latticework.settings import check_count, check_switch
from latticework.structures.chain.schemes import infer_scheme
from latticework.structures.labels import (
    class_weights,
    distinct_labels,
    flat_labels,
    label_ids,
    sample_weights,
)

_LARGE_VALUE = 1e3

M = TypeVar("M", bound=LinearChain)


class PairChoice(NamedTuple):
    """Which pairs of attribute and label get a weight."""

    all_pairs: bool
    min_count: int

    @classmethod
    def checked(cls, all_pairs: object, min_count: object) -> Self:
        return cls(check_switch("all_pairs", all_pairs), check_count("min_count", min_count, 0))

    def frequent(self, matrix: TokenMatrix, token_weights: Floats, n_attributes: int) -> Bools:
        if self.min_count <= 1:
            return np.ones(n_attributes, bool)
        return attribute_counts(matrix, token_weights, n_attributes) >= self.min_count


def attribute_counts(matrix: TokenMatrix, token_weights: Floats, n_attributes: int) -> Ints:
    counted = matrix.indices[np.repeat(token_weights > 0, np.diff(matrix.indptr))]
    return np.bincount(counted, minlength=n_attributes)


def prepare_training(
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    template: Any,
    all_pairs: bool,
    min_count: int,
    class_weight: Any,
    keep_names: bool = False,
) -> tuple[LinearChain, ChainExamples]:
    pairs = PairChoice.checked(all_pairs, min_count)
    encoder, matrix = FeatureEncoder.fit(X, template, keep_names=keep_names)
    labels = flat_labels(y, matrix.offsets, "y")
    return prepare_encoded(LinearChain, encoder, matrix, labels, sample_weight, class_weight, pairs)


def prepare_encoded(
    model_type: type[M],
    encoder: FeatureEncoder,
    matrix: TokenMatrix,
    labels: list[Any],
    sample_weight: Any,
    class_weight: Any,
    pairs: PairChoice,
) -> tuple[M, ChainExamples]:
    classes = distinct_labels(labels)
    ids = label_ids(labels, classes, matrix.offsets, "y")
    weights = sample_weights(sample_weight, len(matrix.offsets) - 1)
    token_weights = np.repeat(weights, np.diff(matrix.offsets))
    ids[token_weights == 0] = -1  # a sequence of weight 0 is as good as absent
    label_weights = class_weights(class_weight, classes, ids, token_weights)
    examples = weighted_examples(matrix, ids, weights, label_weights)
    if not len(examples.weights):
        raise ValueError("there is nothing to learn from: every labelled token has weight 0")
    usable = pairs.frequent(matrix, token_weights, encoder.n_attributes)
    layout = WeightLayout.from_data(
        matrix,
        ids,
        len(classes),
        usable,
        all_pairs=pairs.all_pairs,
        has_transitions=encoder.has_transitions and model_type.may_have_pairs,
    )
    scheme = infer_scheme(classes, ids, matrix.offsets)
    return model_type(encoder, classes, scheme, layout, np.zeros(layout.n_weights)), examples


def scaling_hint(matrix: TokenMatrix, encoder: FeatureEncoder) -> str:
    """Names the feature with the largest values, if they are large enough to slow a solver."""
    sparse, dense = np.abs(matrix.values), np.abs(matrix.dense).max(axis=0, initial=0)
    largest = max(sparse.max(initial=0), dense.max(initial=0))
    if largest < _LARGE_VALUE:
        return ""
    if largest in dense:
        name = encoder.dense_names[dense.argmax()]
    else:
        name = encoder.attribute_names()[matrix.indices[sparse.argmax()]]
    return f" The feature {name!r} reaches {largest:.3g}; scaling it to about 1 will help."
