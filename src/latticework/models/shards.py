"""What the estimators that run on a Dask cluster share."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sklearn.utils.validation import check_is_fitted

from latticework.data.tables.reading import read_table
from latticework.data.tables.schema import Schema, Table, joined_schema
from latticework.distributed.cluster import Cluster


def training_data(shard: Any, read: Callable[[Any], tuple[Any, ...]]) -> tuple[Any, Any, Any]:
    """X, y and the sample weights. `read` takes a path."""
    data = _opened(shard, read)
    if not (isinstance(data, tuple) and len(data) in (2, 3)):
        raise ValueError(
            "a shard is a path, a tuple (X, y) or (X, y, sample_weight), or a function or future "
            f"that gives one, not {data!r:.60}"
        )
    return data[0], data[1], data[2] if len(data) == 3 else None


def common_schema(cluster: Cluster, shards: Sequence[Any]) -> Schema | None:
    """How to read all the shards that are files of tables."""
    paths = [shard for shard in shards if isinstance(shard, str | os.PathLike)]
    return joined_schema(cluster.gather(cluster.spread(_schema_of, paths))) if paths else None


def _schema_of(path: Any) -> Schema:
    return read_table(path, has_labels=True)._schema


def read_rows(schema: Any, path: Any) -> tuple[Any, Any, Any]:
    table = read_table(path, like=Table(None, None, _schema=schema), has_labels=True)
    return table.X, table.y, table.weights


def read_features(estimator: Any, path: Any) -> Any:
    return read_table(path, like=estimator, has_labels=False).X


def predict_shards(
    estimator: Any, client: Any, shards: Sequence[Any], read: Callable[[Any, Any], Any]
) -> list[Any]:
    """`read` takes the estimator and a path."""
    check_is_fitted(estimator)
    cluster = Cluster(client)
    inputs = cluster.spread(_same, shards)
    return cluster.map(partial(_predict, read), inputs, cluster.hold(estimator))


def _same(shard: Any) -> Any:
    return shard


def _predict(read: Callable[[Any, Any], Any], shard: Any, estimator: Any) -> Any:
    return estimator.predict(_opened(shard, partial(read, estimator)))


def _opened(shard: Any, read: Callable[[Any], Any]) -> Any:
    if isinstance(shard, str | os.PathLike):
        return read(shard)
    return shard() if callable(shard) else shard
