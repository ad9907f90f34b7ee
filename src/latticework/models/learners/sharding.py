"""A structured learner's data on a Dask cluster. Each shard is encoded alone, then all agree."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from latticework.data.corpora.blocks import Layout, first_few
from latticework.data.corpora.columns import SAMPLE_TOKENS, InputColumns, informative_columns
from latticework.data.corpora.corpus import read_corpus
from latticework.data.corpora.matching import FileTokens, has_origin, layout_like, tokens_like
from latticework.distributed.cluster import Cluster
from latticework.distributed.problem import Part
from latticework.features.template import read_template
from latticework.losses.hinge import HingeLoss
from latticework.losses.problem import TrainingSet
from latticework.losses.sharded import ShardedHinge, ShardedLogLoss
from latticework.models.inputs.token_columns import column_metadata
from latticework.models.learners.preparation import Recipe, Setup, Shard, prepare, read_shard
from latticework.models.shards import common_schema, read_rows, training_data
from latticework.structures.labels import items_of

_CUTTING_TOKENS = 300_000  # from which the model learns to cut text


def sharded_setup(
    recipe: Recipe, cluster: Cluster, shards: Sequence[Any], loss_type: Any, n_threads: int
) -> tuple[Setup, Any]:
    """Also returns what the files had: the schema of tables, or the first one's `head` and
    a sample of all their sequences."""
    if recipe.template is not None:  # The workers may not have the file.
        recipe = recipe._replace(template=read_template(recipe.template).text)
    if recipe.structure.takes == "tokens":
        encoded, origin = _encoded_tokens(recipe, cluster, shards)
    else:
        origin = common_schema(cluster, shards) if recipe.structure.takes == "row" else None
        encoded = cluster.spread(partial(_encode_others, recipe, origin), shards)
    return setup_of(recipe, cluster, encoded, loss_type, n_threads), origin


def setup_of(
    recipe: Recipe, cluster: Any, encoded: Sequence[Any], loss_type: Any, n_threads: int
) -> Setup:
    """`encoded` has each `Shard`, on a `Cluster` or `OnDisk`."""
    model, sets, attributes, units = prepare(recipe, encoded, cluster)
    parts = [
        cluster.map(
            _part, [data], cluster.hold(model.layouts.restricted(ids)), loss_type, n_threads
        )[0]
        for data, ids in zip(sets, attributes, strict=True)
    ]
    whole = ShardedHinge if loss_type is HingeLoss else ShardedLogLoss
    new_loss = partial(whole, cluster, parts, model.layouts, cluster.put_aside(attributes))
    return Setup(model, new_loss, str, units)


def read_tokens(estimator: Any, path: Any) -> Any:
    return read_corpus(path, has_labels=False, like=estimator).tokens


def _read(recipe: Recipe, path: Any) -> tuple[Any, ...]:
    label_column = "HEAD" if recipe.structure.task == "trees" else None
    corpus = read_corpus(path, label_column=label_column, has_labels=True)
    return corpus.tokens, corpus.labels, corpus.weights


def _encode_others(recipe: Recipe, schema: Any, shard: Any) -> Shard:
    return read_shard(recipe, *training_data(shard, partial(read_rows, schema)))


def _encoded_tokens(recipe: Recipe, cluster: Cluster, shards: Sequence[Any]) -> tuple[Any, Any]:
    def encode(like: InputColumns | None, used: list[int] | None) -> tuple[Any, list[Any]]:
        encoded = cluster.spread(partial(_encode, recipe, like, used), shards)
        return encoded, cluster.gather(cluster.map(_columns_of, encoded))

    # Shards that disagree on the order of their columns, or on which to read, are encoded again.
    encoded, found = encode(None, None)
    if like := _common_order(head := found[0][0], [each[0][0] for each in found]):
        encoded, found = encode(like, None)
    if recipe.template is None and (used := _common_columns(*zip(*found, strict=True))):
        encoded, found = encode(like, used)
    samples = cluster.gather(cluster.map(_some_words, encoded, _CUTTING_TOKENS // len(shards)))
    return encoded, (*head, [tokens for sample in samples for tokens in sample])


def _some_words(shard: Shard, n_tokens: int) -> list[Any]:
    sequences = shard.inputs.items if shard.encoder.kind == "columns" else []
    return list(sequences[:: 1 + len(shard.matrix.dense) // max(n_tokens, 1)])


def _encode(recipe: Recipe, like: InputColumns | None, used: list[int] | None, data: Any) -> Shard:
    X, y, sample_weight = training_data(data, partial(_read, recipe))
    shard = read_shard(recipe, X := tokens_like(X, like), y, sample_weight, used)
    has_columns = (shard.encoder.n_columns or 0) > 1
    first = first_few(iter(shard.inputs.items), SAMPLE_TOKENS, len) if has_columns else []
    labels = [list(each) for each in items_of(y, "y")[: len(first)]]
    shard.head = FileTokens.of(first, X.source, X.origin) if has_origin(X) else first, labels
    return shard


def _columns_of(shard: Shard) -> tuple[Any, ...]:
    return shard.head, shard.encoder.n_columns, shard.encoder.used_columns


def _common_order(head: tuple[Any, Any], heads: list[Any]) -> InputColumns | None:
    """The first file's columns, if another has them in another order."""
    labels = {label for labels in head[1] for label in labels}
    like = layout_like(column_metadata(*head, {}), labels, Layout(), "").like
    return like if [tokens_like(each, like) for each in heads] != heads else None


def _common_columns(heads: Any, widths: Any, own: Any) -> list[int] | None:
    """The columns that tell something in all shards together, if some shard reads others."""
    sequences = [sequence for head in heads for sequence in head[0]]
    if not any(sequences) or len(set(widths)) > 1:
        return None
    used = sorted(set(informative_columns(sequences)).union(*own))
    return used if any(columns != used for columns in own) else None


def _part(data: TrainingSet, view: tuple[Any, Any], loss_type: Any, n_threads: int) -> Part:
    layout, places = view
    n_bytes = 2 * sum(array.nbytes for matrix in data.blocks for array in matrix)
    return Part(partial(loss_type, data, layout, n_threads), n_bytes, places.astype(np.uint32))
