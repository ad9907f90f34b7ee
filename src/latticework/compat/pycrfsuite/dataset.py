"""The sequences that a trainer has been given, and the features that CRFsuite makes of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from latticework.arrays import Ints, offsets_from_lengths
from latticework.compat.pycrfsuite.items import as_labels, learn_attributes
from latticework.features.encoder import FeatureEncoder
from latticework.features.matrix import TokenMatrix
from latticework.features.vocabulary import AttributeTable
from latticework.metrics.alignment import UNLABELLED
from latticework.models.linear_chain import LinearChain
from latticework.models.training_data import PairChoice, prepare_encoded
from latticework.scoring.examples import ChainExamples, labelled_runs
from latticework.scoring.layout import WeightLayout
from latticework.structures.labels import Label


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
) -> tuple[LinearChain, ChainExamples, int]:
    """A model of zeros, its examples, and how many of its weights may be learnt."""
    least = settings["feature.minfreq"]
    # In order of first appearance, which breaks ties.
    classes = [label for label in dict.fromkeys(data.labels) if label != UNLABELLED]
    ids = list(map({label: i for i, label in enumerate(classes)}.get, data.labels))
    # The features that the two switches add never occur, so any threshold removes them again.
    pairs = PairChoice(settings["feature.possible_states"] and not least, 0)
    model, examples = prepare_encoded(LinearChain, encoder, data.matrix, ids, None, None, pairs)
    examples = labelled_runs(examples)  # CRFsuite's algorithms need every label
    layout = _frequent_pairs(examples, model.layout, least) if least else model.layout
    counts = _transition_counts(examples, len(classes))
    kept = counts >= (least or int(not settings["feature.possible_transitions"]))
    layout = layout.keeping_transitions(kept)
    weights = np.zeros(layout.n_weights)
    model = replace(model, classes=classes, scheme=None, layout=layout, weights=weights)
    return model, examples, len(layout.labels) + int(kept.sum())


def _transition_counts(examples: ChainExamples, n_labels: int) -> Ints:
    labels = examples.labels.astype(np.int64)
    pairs = np.delete(labels[:-1] * n_labels + labels[1:], examples.matrix.offsets[1:-1] - 1)
    return np.bincount(pairs, minlength=n_labels**2).reshape(n_labels, n_labels)


def _frequent_pairs(examples: ChainExamples, layout: WeightLayout, least: float) -> WeightLayout:
    """The pairs of attribute and label that occur so often, with a value other than 0."""
    matrix = examples.matrix
    occurs = matrix.values != 0 if len(matrix.values) else np.ones(len(matrix.indices))
    labels = np.repeat(examples.labels, np.diff(matrix.indptr))
    shape = len(layout.indptr) - 1, layout.n_labels
    counts = sparse.csr_array((occurs.astype(np.float64), (matrix.indices, labels)), shape)
    counts.data[counts.data < least] = 0
    counts.eliminate_zeros()
    counts.sort_indices()
    indptr, kept = counts.indptr.astype(np.int64), counts.indices.astype(np.int32)
    return WeightLayout(layout.n_labels, True, 0, indptr, kept)
