"""A linear classifier's training data in shards."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from latticework.arrays import Floats
from latticework.data.tables.reading import read_table
from latticework.data.tables.schema import Schema, Table, joined_schema
from latticework.distributed.cluster import Cluster
from latticework.distributed.problem import Part
from latticework.linear.base import LinearModel, Targets, linear_problem
from latticework.linear.objective.sharded import ShardedLinear
from latticework.models.array_checks import checked_labels, example_weights
from latticework.models.shards import training_data


@dataclass
class _Rows:
    matrix: Any
    y: Any
    weights: Floats
    names: list[str] | None

    def __sizeof__(self) -> int:
        return int(12 * self.matrix.size)  # of a sparse matrix, the stored entries


def sharded_linear(
    cluster: Cluster, shards: Sequence[Any], estimator: Any, n_threads: int
) -> tuple[LinearModel, ShardedLinear, Schema | None]:
    """The blank model, the loss, and how the shards that are files were read."""
    paths = [shard for shard in shards if isinstance(shard, str | os.PathLike)]
    schema = joined_schema(cluster.gather(cluster.spread(_schema_of, paths))) if paths else None
    rows = cluster.spread(partial(_rows, clone(estimator), schema), shards)
    forms, classes, totals = zip(*cluster.gather(cluster.map(_summarise, rows)), strict=True)
    for i in [i for i, form in enumerate(forms) if form != forms[0]][:1]:
        raise ValueError(f"shard {i} differs from shard 0 in its features, or its type of label")
    width, names, _ = forms[0]
    # Each class stands as one example with the weight of all of its own.
    known, which = np.unique(np.concatenate(classes), return_inverse=True)
    total = np.bincount(which, np.concatenate(totals))
    targets = estimator.training_targets(known, total)
    factors = replace(targets, weights=targets.weights / np.where(total > 0, total, 1.0))
    intercept = bool(estimator.fit_intercept)
    parts = cluster.map(_part, rows, cluster.hold((known, factors)), intercept, n_threads)
    coef = np.zeros((targets.values.shape[1], width))
    blank = LinearModel(coef, np.zeros(len(coef)), targets.classes, names)
    return blank, ShardedLinear(cluster, parts, (len(coef), width), intercept), schema


def read_features(estimator: Any, path: Any) -> Any:
    return read_table(path, like=estimator, has_labels=False).X


def _schema_of(path: Any) -> Schema:
    return read_table(path, has_labels=True)._schema


def _read(schema: Schema, path: Any) -> tuple[Any, Any, Any]:
    table = read_table(path, like=Table(None, None, _schema=schema), has_labels=True)
    return table.X, table.y, table.weights


def _rows(estimator: Any, schema: Any, shard: Any) -> _Rows:
    X, y, sample_weight = training_data(shard, partial(_read, schema))
    estimator = clone(estimator)  # which `checked_matrix` writes to
    matrix = estimator.checked_matrix(X, reset=True)
    names = getattr(estimator, "feature_names_in_", None)
    n = matrix.shape[0]
    y, weights = checked_labels(y, n, "y"), example_weights(sample_weight, n)
    return _Rows(matrix, y, weights, None if names is None else names.tolist())


def _summarise(rows: _Rows) -> tuple[Any, ...]:
    classes, ids = np.unique(rows.y, return_inverse=True)
    form = rows.matrix.shape[1], rows.names, isinstance(classes[0], str)
    return form, classes, np.bincount(ids, rows.weights)


def _part(rows: _Rows, by_class: tuple[Any, Targets], intercept: bool, n_threads: int) -> Part:
    known, targets = by_class
    ids = np.searchsorted(known, rows.y)
    own = replace(targets, values=targets.values[ids], weights=rows.weights * targets.weights[ids])
    return Part(partial(linear_problem, rows.matrix, own, intercept, n_threads), rows.__sizeof__())
