"""Norms of the weights, and the count of those that are not zero."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.optim.penalties import prox as kinds
from latticework.optim.penalties.base import Compiled, Penalty, Scaled
from latticework.optim.penalties.prox import Prox
from latticework.settings import check_count, check_number


def soft_threshold(point: Floats, level: float) -> Floats:
    return point - np.clip(point, -level, level) if level else point


@dataclass
class ElasticNet(Penalty):
    """l1 * sum|w| + l2 * sum(w^2)

    Args:
        l1, l2: The factors, as an estimator's arguments of those names.
    """

    l1: float
    l2: float
    least_value = 0.0

    def __post_init__(self) -> None:
        self.l1, self.l2 = check_number("l1", self.l1), check_number("l2", self.l2)

    def value(self, weights: Floats) -> float:
        return float(self.l1 * np.abs(weights).sum() + self.l2 * np.square(weights).sum())

    def prox(self, point: Floats, step: float) -> Floats:
        return soft_threshold(np.asarray(point), step * self.l1) / (1 + 2 * step * self.l2)


class _NetPart(Scaled):
    @abstractmethod
    def _net(self) -> ElasticNet: ...

    def value(self, weights: Floats) -> float:
        return self._net().value(weights)

    def prox(self, point: Floats, step: float) -> Floats:
        return self._net().prox(point, step)


class L1(_NetPart):
    """strength * sum|w|

    Args:
        strength: The factor, as an estimator's `l1`.
    """

    def _net(self) -> ElasticNet:
        return ElasticNet(self.strength, 0.0)


class SquaredL2(_NetPart):
    """strength * sum(w^2)

    Args:
        strength: The factor, as an estimator's `l2`.
    """

    def _net(self) -> ElasticNet:
        return ElasticNet(0.0, self.strength)


def as_elastic_net(penalty: Penalty) -> ElasticNet | None:
    """A subclass may have changed the value, so only the built-in classes count."""
    if isinstance(penalty, _NetPart) and type(penalty) in (L1, SquaredL2):
        return penalty._net()
    return penalty if type(penalty) is ElasticNet else None


class L2Norm(Scaled, Compiled):
    """strength * sqrt(sum(w^2))

    Args:
        strength: The factor. Above some value, all weights vanish together.
    """

    def value(self, weights: Floats) -> float:
        return self.strength * float(np.linalg.norm(weights))

    def dual_norm(self, vector: Floats) -> float | None:
        return float(np.linalg.norm(vector)) / self.strength if self.strength else None

    def compiled_prox(self, n_weights: int) -> Prox:
        return Prox(kinds.L2_NORM, self.strength)


class L0(Scaled, Compiled):
    """strength * count(w != 0). It is not convex, so a fit has no gap.

    Args:
        strength: How much a weight must lower the loss to be kept.
    """

    convex = False

    def value(self, weights: Floats) -> float:
        return self.strength * np.count_nonzero(weights)

    def compiled_prox(self, n_weights: int) -> Prox:
        return Prox(kinds.L0, self.strength)


@dataclass
class GroupLasso(Scaled, Compiled):
    """strength * the sum over groups of the L2 norm of the group's weights.

    Args:
        strength: The factor, which is the same for groups of every size.
        groups: A group name for each feature, or lists of feature numbers that cover each feature
            once, or the size of consecutive groups. By default each feature is a group. A feature
            brings its weights for all labels.
    """

    groups: int | Sequence[Any] | Ints | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.groups, Integral):
            check_count("groups", self.groups)

    def value(self, weights: Floats) -> float:
        return self.strength * float(self._norms(weights).sum())

    def dual_norm(self, vector: Floats) -> float | None:
        return float(self._norms(vector).max(initial=0)) / self.strength if self.strength else None

    def _norms(self, weights: Floats) -> Floats:
        return np.sqrt(np.bincount(self._ids(np.size(weights)), np.square(weights).ravel()))

    def on_features(self, features: Ints) -> Self:
        return replace(self, groups=self._ids(int(features.max(initial=-1)) + 1)[features])

    def compiled_prox(self, n_weights: int) -> Prox:
        ids = self._ids(n_weights)
        return Prox(kinds.GROUPS, self.strength, ids, np.empty(ids.max(initial=-1) + 1))

    def _ids(self, n_features: int) -> Ints:
        if self.groups is None or isinstance(self.groups, Integral):
            return np.arange(n_features) // int(self.groups or 1)
        if len(self._listed) != n_features:
            raise ValueError(f"groups covers {len(self._listed)} features of {n_features}")
        return self._listed

    @cached_property
    def _listed(self) -> Ints:
        groups: Any = self.groups
        if not len(groups) or np.ndim(groups[0]) == 0:
            return np.unique(groups, return_inverse=True)[1].astype(np.int64)
        members = np.concatenate([np.asarray(group) for group in groups])
        if not np.array_equal(np.sort(members), np.arange(len(members))):
            raise ValueError("groups must hold each feature number, from 0, exactly once")
        ids = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        return ids[np.argsort(members)]
