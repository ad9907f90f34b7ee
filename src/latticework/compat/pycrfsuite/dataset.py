"""The sequences that a trainer has been given, and the features that CRFsuite makes of them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from latticework.arrays import Ints, offsets_from_lengths
from latticework.compat.pycrfsuite.items import as_labels, learn_attributes
from latticework.distributed.cluster import InProcess
from latticework.features.encoder import FeatureEncoder
from latticework.features.matrix import TokenMatrix
from latticework.features.vocabulary import AttributeTable
from latticework.losses.problem import TrainingSet
from latticework.metrics.alignment import UNLABELLED
from latticework.models.fitted.model import StructuredModel
from latticework.models.learners.preparation import Recipe, Shard, prepare
from latticework.scoring.layout import WeightLayout
from latticework.scoring.pairs import PairChoice
from latticework.structures.chain.structure import Chain
from latticework.structures.labels import Label
from latticework.structures.one_label import Truth
from latticework.structures.parts import Inputs


class Instance(NamedTuple):
    """A sequence as ids, so that the caller may drop or reuse its dicts."""

    counts: Ints  # each token's entries
    attributes: Ints
    values: Any  # float64 (entries,), or None if all are 1
    labels: list[Label]
    group: int


class Part(NamedTuple):
    matrix: TokenMatrix
    labels: list[Label]  # end to end

    @property
    def inputs(self) -> Inputs:
        return Inputs(range(len(self.matrix.offsets) - 1), self.matrix.offsets)


class Dataset:
    def __init__(self) -> None:
        self._table = AttributeTable()
        self._instances: list[Instance] = []

    def append(self, xseq: Any, yseq: Any, group: int) -> None:
        if not self._table.learning:  # a model has the old one
            old, self._table = self._table, AttributeTable()
            self._table.ids_of(old.names)
        index = len(self._instances)
        _, indptr, ids, values, _ = learn_attributes(xseq, self._table, index)
        labels, kept = as_labels(yseq, len(indptr) - 1, index), (values != 1).any()
        counts = indptr[1:] - indptr[:-1]
        self._instances.append(Instance(counts, ids, values if kept else None, labels, group))

    def is_ragged(self) -> bool:
        return len({len(each.labels) for each in self._instances}) > 1

    def encoder(self) -> FeatureEncoder:
        self._table.freeze()
        return FeatureEncoder("attributes", self._table)

    def split(self, holdout: int) -> tuple[Part, Part | None]:
        """The sequences to train on, and those of the group that is held out."""
        held = [each for each in self._instances if each.group == holdout >= 0]
        kept = [each for each in self._instances if not each.group == holdout >= 0]
        if not any(each.labels for each in kept):
            raise ValueError("there is nothing to learn from: no training sequence has a token")
        return _joined(kept), _joined(held) if held else None


def _joined(instances: list[Instance]) -> Part:
    offsets = offsets_from_lengths(np.array([len(each.labels) for each in instances]))
    indptr = offsets_from_lengths(np.concatenate([each.counts for each in instances]))
    attributes = np.concatenate([each.attributes for each in instances])
    values = np.ones(len(attributes) * any(each.values is not None for each in instances))
    for each, start in zip(instances, indptr[offsets[:-1]].tolist(), strict=True):
        if each.values is not None:
            values[start : start + len(each.values)] = each.values
    matrix = TokenMatrix(offsets, indptr, attributes, values, np.empty((offsets[-1], 0)))
    return Part(matrix, [label for each in instances for label in each.labels])


def blank_model(
    encoder: FeatureEncoder, data: Part, settings: Mapping[str, Any]
) -> tuple[StructuredModel, TrainingSet, int]:
    """A model of zeros, its examples, and how many of its weights may be learnt."""
    least = settings["feature.minfreq"]
    # In order of first appearance, which breaks ties.
    classes = [label for label in dict.fromkeys(data.labels) if label != UNLABELLED]
    ids = list(map({label: i for i, label in enumerate(classes)}.get, data.labels))
    # The features that the two switches add never occur, so any threshold removes them again.
    pairs = PairChoice(settings["feature.possible_states"] and not least, 0)
    truth, weights = Truth.of(ids, data.matrix.offsets), np.ones(len(data.inputs.items))
    chain = Chain(share=False)
    shard = Shard(chain, encoder, data.matrix, data.inputs, truth, weights)
    model, (examples,), *_ = prepare(Recipe(chain, pairs=pairs), [shard], InProcess())
    labels = truth.ids[truth.ids >= 0]  # of the examples, which leave out the unlabelled tokens
    layout = (
        _frequent_pairs(examples.matrix, labels, model.layout, least) if least else model.layout
    )
    counts = _transition_counts(labels, examples.matrix.offsets, len(classes))
    kept = counts >= (least or int(not settings["feature.possible_transitions"]))
    layout = layout.keeping_shared(kept)
    model = StructuredModel(
        encoder, layout, np.zeros(layout.n_weights), Chain().with_classes(classes)
    )
    return model, examples, len(layout.labels) + int(kept.sum())


def _transition_counts(labels: Ints, offsets: Ints, n_labels: int) -> Ints:
    pairs = np.delete(labels[:-1].astype(np.int64) * n_labels + labels[1:], offsets[1:-1] - 1)
    return np.bincount(pairs, minlength=n_labels**2).reshape(n_labels, n_labels)


def _frequent_pairs(
    matrix: TokenMatrix, labels: Ints, layout: WeightLayout, least: float
) -> WeightLayout:
    """The pairs of attribute and label that occur so often, with a value other than 0."""
    occurs = matrix.values != 0 if len(matrix.values) else np.ones(len(matrix.indices))
    labels = np.repeat(labels, np.diff(matrix.indptr))
    shape = len(layout.indptr) - 1, layout.n_labels
    counts = sparse.csr_array((occurs.astype(np.float64), (matrix.indices, labels)), shape)
    counts.data[counts.data < least] = 0
    counts.eliminate_zeros()
    counts.sort_indices()
    indptr, kept = counts.indptr.astype(np.int64), counts.indices.astype(np.int32)
    return WeightLayout(layout.shape, indptr, kept)
