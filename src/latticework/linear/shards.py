"""A linear classifier's training data in shards, and its loss as a sum over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from latticework.arrays import Floats, Ints
from latticework.data.tables.schema import Schema
from latticework.distributed.cluster import Cluster
from latticework.distributed.problem import Part, ShardedProblem, summed
from latticework.linear.columns import KeptColumns, kept_columns
from latticework.linear.model import LinearModel
from latticework.linear.objective.design import design_of
from latticework.linear.objective.inverses import diagonal_inverse
from latticework.linear.objective.problem import LinearProblem
from latticework.linear.training import Targets, linear_problem, weighty_examples
from latticework.models.fitting import Fit
from latticework.models.inputs.array_checks import checked_labels, example_weights
from latticework.models.shards import common_schema, read_rows, training_data
from latticework.optim.problem import LowerBound


class ShardedLinear(ShardedProblem):
    def __init__(
        self, cluster: Cluster, parts: Sequence[Any], shape: tuple[int, int], intercept: bool
    ) -> None:
        """`shape` is (outputs, features)."""
        super().__init__(cluster, parts, shape[0] * (shape[1] + intercept))
        self._shape, self.n_outputs = shape, shape[0]
        (self.floor,) = cluster.total(partial(summed, _floor), parts)

    def features(self) -> Ints:
        return np.repeat(np.arange(self._shape[1]), self._shape[0])

    def lower_bound(self, weights: Floats, loss: float, gradient: Floats) -> LowerBound | None:
        """An intercept's duals must balance over all shards together, which takes two rounds."""
        if not self.n_free:
            return super().lower_bound(weights, loss, gradient)
        (dual_sums,) = self._cluster.total_at(weights, partial(summed, _dual_sums), self._parts)
        add_up = partial(summed, _lower_bound)
        return LowerBound(*self._cluster.total_at(weights, add_up, self._parts, dual_sums))

    def preconditioner(self, l2: float) -> Callable[[Floats], Floats]:
        total, sums, squares = self._cluster.total(partial(summed, _linear_moments), self._parts)
        means = sums / total
        centred = np.maximum(squares - total * means**2, 1e-13 * squares)
        return diagonal_inverse(centred + 2 * l2, means if self.n_free else None, total)


def _floor(part: Part) -> tuple[float]:
    return (part.problem.floor,)


def _linear_moments(part: Part) -> tuple[float, Floats, Floats]:
    hessian = part.problem.bounding_hessian()
    curvatures = hessian.own_curvatures.mean(axis=1)
    (centred, means), total = hessian.moments(curvatures), float(curvatures.sum())
    return total, total * means, centred + total * means**2


def _dual_sums(part: Part, weights: Floats) -> tuple[Floats]:
    problem: LinearProblem
    with part.in_use() as problem:
        duals = problem.multipliers(part.own(weights))
        return (problem.loss.dual_sums(duals, problem.targets, problem.sample_weights),)


def _lower_bound(part: Part, weights: Floats, dual_sums: Floats) -> tuple[float, Floats]:
    with part.in_use() as problem:
        offset, slope = problem.lower_bound_from(problem.multipliers(part.own(weights)), dual_sums)
        return offset, slope


@dataclass
class _Rows:
    matrix: Any
    y: Any
    weights: Floats
    names: list[str] | None

    def __sizeof__(self) -> int:
        return int(12 * self.matrix.size)  # of a sparse matrix, the stored entries


def sharded_linear(
    cluster: Cluster, shards: Sequence[Any], estimator: Any, fit: Fit
) -> tuple[LinearModel, ShardedLinear, Schema | None]:
    """The blank model, the loss, and how the shards that are files were read."""
    schema = common_schema(cluster, shards)
    rows = cluster.spread(partial(_rows, clone(estimator), schema), shards)
    summaries = cluster.gather(cluster.map(_summarise, rows))
    forms, classes, totals, used = zip(*summaries, strict=True)
    for i in [i for i, form in enumerate(forms) if form != forms[0]][:1]:
        raise ValueError(f"shard {i} differs from shard 0 in its features, or its type of label")
    width, names, _ = forms[0]
    # Each class stands as one example with the weight of all of its own.
    known, which = np.unique(np.concatenate(classes), return_inverse=True)
    total = np.bincount(which, np.concatenate(totals))
    targets = estimator.training_targets(known, total)
    factors = replace(targets, weights=targets.weights / np.where(total > 0, total, 1.0))
    intercept = bool(estimator.fit_intercept)
    kept = kept_columns(np.unique(np.concatenate(used)), width, fit.regulariser)
    parts = cluster.map(_part, rows, cluster.hold((known, factors, kept)), intercept, fit.n_threads)
    shape = targets.values.shape[1], len(kept.numbers) if kept else width
    blank = LinearModel(np.zeros(shape), np.zeros(shape[0]), targets.classes, names, kept)
    return blank, ShardedLinear(cluster, parts, shape, intercept), schema


def _rows(estimator: Any, schema: Any, shard: Any) -> _Rows:
    X, y, sample_weight = training_data(shard, partial(read_rows, schema))
    estimator = clone(estimator)  # which `checked_matrix` writes to
    matrix = estimator.checked_matrix(X, reset=True)
    names = getattr(estimator, "feature_names_in_", None)
    n = matrix.shape[0]
    y, weights = checked_labels(y, n, "y"), example_weights(sample_weight, n)
    return _Rows(matrix, y, weights, None if names is None else names.tolist())


def _summarise(rows: _Rows) -> tuple[Any, ...]:
    classes, ids = np.unique(rows.y, return_inverse=True)
    form = rows.matrix.shape[1], rows.names, isinstance(classes[0], str)
    return form, classes, np.bincount(ids, rows.weights), design_of(rows.matrix).used_columns()


def _part(
    rows: _Rows, shared: tuple[Any, Targets, KeptColumns | None], intercept: bool, n_threads: int
) -> Part:
    known, targets, kept = shared
    ids = np.searchsorted(known, rows.y)
    own = replace(targets, values=targets.values[ids], weights=rows.weights * targets.weights[ids])
    return Part(partial(_problem, rows.matrix, own, kept, intercept, n_threads), rows.__sizeof__())


def _problem(
    matrix: Any, targets: Targets, kept: KeptColumns | None, intercept: bool, n_threads: int
) -> LinearProblem:
    return linear_problem(*weighty_examples(matrix, targets, n_threads), kept, intercept)
