"""A CRF's training data in shards: each is encoded alone, and then all agree on one index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats, Ints, offsets_from_lengths, split
from latticework.data.corpora.blocks import Layout, first_few
from latticework.data.corpora.columns import SAMPLE_TOKENS, InputColumns, informative_columns
from latticework.data.corpora.corpus import read_corpus
from latticework.data.corpora.matching import FileTokens, has_origin, layout_like, tokens_like
from latticework.distributed.cluster import Cluster
from latticework.distributed.problem import Part
from latticework.features.encoder import FeatureEncoder
from latticework.features.matrix import TokenMatrix
from latticework.features.sequences import as_sequences
from latticework.features.template import read_template
from latticework.features.vocabulary import AttributeTable
from latticework.losses.chain_likelihood import ChainLikelihood
from latticework.losses.sharded import ShardedChain
from latticework.models.input_columns import column_metadata
from latticework.models.linear_chain import LinearChain
from latticework.models.shards import training_data
from latticework.models.training_data import PairChoice, attribute_counts
from latticework.scoring.examples import weighted_examples
from latticework.scoring.layout import WeightLayout
from latticework.settings import check_switch
from latticework.structures.chain.schemes import infer_scheme
from latticework.structures.labels import (
    Label,
    class_weights,
    distinct_labels,
    flat_labels,
    label_ids,
    sample_weights,
)

_SCHEME_TOKENS = 2_000_000  # of all shards together, whose labels decide the tag scheme


@dataclass
class _Encoded:
    """A shard on its worker, with its own numbers for attributes and labels."""

    encoder: FeatureEncoder
    matrix: TokenMatrix
    classes: list[Label]
    ids: Ints
    weights: Floats
    head: tuple[Any, Any]  # X and y of the first sequences, if tokens have several columns

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in self.matrix)


class _Summary(NamedTuple):
    """What the other shards must know of one."""

    encoder: FeatureEncoder
    counts: Ints  # of each attribute
    pairs: tuple[Ints, Ints]  # the attributes and the labels that occur together
    classes: list[Label]
    totals: Floats  # the weight of each label
    sample: tuple[Ints, Ints]  # the first sequences' labels and lengths
    head: tuple[Any, Any]


def sharded_chain(
    cluster: Cluster, shards: Sequence[Any], settings: Any, n_threads: int
) -> tuple[LinearChain, ShardedChain, tuple[Any, Any]]:
    """The blank model that `prepare_training` would give for all shards together, the loss, and
    the first shard's `head`."""
    choice = PairChoice.checked(settings.all_pairs, settings.min_count)
    template = None if settings.template is None else read_template(settings.template).text

    def encode(like: InputColumns | None, used: list[int] | None) -> tuple[Any, list[_Summary]]:
        encoded = cluster.spread(partial(_encode, template, like, used), shards)
        n_sampled = _SCHEME_TOKENS // len(encoded)
        return encoded, cluster.gather(cluster.map(_summarise, encoded, n_sampled))

    # Shards that disagree on the order of their columns, or on which to read, are encoded again.
    encoded, summaries = encode(None, None)
    if like := _common_order(head := summaries[0].head, summaries):
        encoded, summaries = encode(like, None)
    if template is None and (used := _common_columns(summaries)):
        encoded, summaries = encode(like, used)
    encoder, attributes = _joined_encoder([summary.encoder for summary in summaries])
    if check_switch("keep_names", settings.keep_names):
        encoder.is_rare = None
    classes = distinct_labels([label for summary in summaries for label in summary.classes])
    number = {label: i for i, label in enumerate(classes)}
    labels = [np.array([*map(number.__getitem__, s.classes), -1]) for s in summaries]

    layout = _joined_layout(summaries, attributes, labels, encoder, len(classes), choice)
    totals = np.concatenate([summary.totals for summary in summaries])
    ids = np.concatenate([own[:-1] for own in labels])
    label_weights = class_weights(settings.class_weight, classes, ids, totals)
    parts = []
    for shard, own_attributes, own_labels in zip(encoded, attributes, labels, strict=True):
        view = cluster.hold((*layout.restricted(own_attributes), own_labels, label_weights))
        parts += cluster.map(_part, [shard], view, n_threads)

    sample = [own[summary.sample[0]] for own, summary in zip(labels, summaries, strict=True)]
    offsets = offsets_from_lengths(np.concatenate([summary.sample[1] for summary in summaries]))
    scheme = infer_scheme(classes, np.concatenate(sample), offsets)
    blank = LinearChain(encoder, classes, scheme, layout, np.zeros(layout.n_weights))
    return blank, ShardedChain(cluster, parts, layout, attributes), head


def read_tokens(estimator: Any, path: Any) -> Any:
    return read_corpus(path, has_labels=False, like=estimator).tokens


def _read(path: Any) -> tuple[Any, ...]:
    corpus = read_corpus(path, has_labels=True)
    return corpus.tokens, corpus.labels, corpus.weights


def _encode(
    template: str | None, like: InputColumns | None, used: list[int] | None, shard: Any
) -> _Encoded:
    X, y, sample_weight = training_data(shard, _read)
    sequences = as_sequences(X := tokens_like(X, like))
    encoder, matrix = FeatureEncoder.fit(sequences, template, used)
    labels = flat_labels(y, matrix.offsets, "y")
    classes = distinct_labels(labels)
    ids = label_ids(labels, classes, matrix.offsets, "y")
    weights = sample_weights(sample_weight, len(matrix.offsets) - 1)
    ids[np.repeat(weights == 0, np.diff(matrix.offsets))] = -1
    first = first_few(iter(sequences), SAMPLE_TOKENS, len) if (encoder.n_columns or 0) > 1 else []
    first_labels = split(labels[: matrix.offsets[len(first)]], matrix.offsets[: len(first) + 1])
    head = FileTokens.of(first, X.source, X.origin) if has_origin(X) else first
    return _Encoded(encoder, matrix, classes, ids, weights, (head, first_labels))


def _common_order(head: tuple[Any, Any], summaries: list[_Summary]) -> InputColumns | None:
    """The first file's columns, if another has them in another order."""
    metadata, labels = column_metadata(*head, {}), summaries[0].classes
    like = layout_like(metadata, labels, Layout(), "").like
    heads = [summary.head[0] for summary in summaries]
    return like if [tokens_like(each, like) for each in heads] != heads else None


def _common_columns(summaries: list[_Summary]) -> list[int] | None:
    """The columns that tell something in all shards together, if some shard reads others."""
    heads = [sequence for summary in summaries for sequence in summary.head[0]]
    if not any(heads) or len({summary.encoder.n_columns for summary in summaries}) > 1:
        return None
    own = [summary.encoder.used_columns for summary in summaries]
    used = sorted(set(informative_columns(heads)).union(*own))
    return used if any(columns != used for columns in own) else None


def _summarise(shard: _Encoded, n_sampled: int) -> _Summary:
    matrix, ids, n_attributes = shard.matrix, shard.ids, shard.encoder.n_attributes
    lengths, n_labels = np.diff(matrix.offsets), len(shard.classes)
    token_weights = np.repeat(shard.weights, lengths)
    seen = WeightLayout.from_data(
        matrix, ids, n_labels, np.ones(n_attributes, bool), all_pairs=False, has_transitions=True
    )
    n_sequences = min(int(np.searchsorted(matrix.offsets, n_sampled)), len(lengths))
    return _Summary(
        shard.encoder,
        attribute_counts(matrix, token_weights, n_attributes),
        (seen.attributes, seen.labels),
        shard.classes,
        np.bincount(ids[ids >= 0], token_weights[ids >= 0], n_labels).astype(np.float64),
        (ids[: matrix.offsets[n_sequences]], lengths[:n_sequences]),
        shard.head,
    )


def _joined_encoder(encoders: list[FeatureEncoder]) -> tuple[FeatureEncoder, list[Ints]]:
    """One encoder for all, and the number in it of each shard's attributes."""
    forms = [(each.kind, each.width, [*each.vector_sizes.items()]) for each in encoders]
    for i in [i for i, form in enumerate(forms) if form != forms[0]][:1]:
        raise ValueError(f"the tokens of shard {i} differ from shard 0's in their kind or columns")
    table = AttributeTable()
    attributes = [table.ids_of(each.table.names) for each in encoders]
    table.freeze()
    if encoders[0].is_rare is None:
        return replace(encoders[0], table=table), attributes
    n_sequences = np.zeros(table.size, np.int64)  # as far as it matters: 1, or more
    for each, ids in zip(encoders, attributes, strict=True):
        n_sequences[ids] += 1 + each.is_named
    return replace(encoders[0], table=table, is_rare=n_sequences < 2), attributes


def _joined_layout(
    summaries: list[_Summary],
    attributes: list[Ints],
    labels: list[Ints],
    encoder: FeatureEncoder,
    n_labels: int,
    choice: PairChoice,
) -> WeightLayout:
    counts, keys = np.zeros(encoder.n_attributes, np.int64), []
    for summary, own_attributes, own_labels in zip(summaries, attributes, labels, strict=True):
        counts[own_attributes] += summary.counts
        pair_attributes, pair_labels = summary.pairs
        keys.append(own_attributes[pair_attributes] * np.int64(n_labels) + own_labels[pair_labels])
    # Each shard's pair stands as one token of one attribute.
    pair_attributes, pair_labels = np.divmod(np.concatenate(keys), n_labels)
    rows, dense = np.arange(len(pair_labels) + 1), np.empty((0, encoder.n_dense))
    return WeightLayout.from_data(
        TokenMatrix(rows, rows, pair_attributes.astype(np.int32), np.empty(0), dense),
        pair_labels.astype(np.int32),
        n_labels,
        counts >= (choice.min_count if choice.min_count > 1 else 0),
        all_pairs=choice.all_pairs,
        has_transitions=encoder.has_transitions,
    )


def _part(shard: _Encoded, view: tuple[Any, ...], n_threads: int) -> Part:
    layout, places, labels, label_weights = view
    ids = labels[shard.ids].astype(np.int32)
    examples = weighted_examples(shard.matrix, ids, shard.weights, label_weights)
    if not len(examples.weights):
        raise ValueError("a shard has nothing to learn from: every labelled token has weight 0")
    problem = partial(ChainLikelihood, examples, layout, n_threads)
    return Part(problem, 2 * shard.__sizeof__(), places)
