"""The nuclear norm, whose prox shrinks singular values (Cai, Candes and Shen 2010)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.optim.penalties.base import Penalty, Scaled
from latticework.settings import check_count


@dataclass
class NuclearNorm(Scaled):
    """strength * the sum of the singular values of the weights' matrix, which lowers its rank.

    In a model, that matrix has a weight for each class and feature. A structured model on sparse
    features needs `all_pairs=True` for that, and its previous labels count as features.

    Args:
        strength: The factor.
        shape: For `minimize` and joint features, the (rows, columns) that the vector fills, row
            by row.
    """

    shape: Sequence[int] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shape is not None:
            if np.shape(self.shape) != (2,):
                raise ValueError(f"shape must be (rows, columns), not {self.shape!r}")
            self.shape = tuple(check_count("each of shape", side) for side in self.shape)

    def value(self, weights: Floats) -> float:
        matrix = self._matrix(weights)
        if not np.isfinite(matrix).all():
            return math.inf
        return self.strength * float(np.linalg.svd(matrix, compute_uv=False).sum())

    def dual_norm(self, vector: Floats) -> float | None:
        if not self.strength:
            return None
        matrix = self._matrix(vector)
        gram = matrix.T @ matrix
        largest = np.linalg.eigvalsh(gram)[-1] if np.isfinite(gram).all() else math.inf
        return math.sqrt(largest) / self.strength

    def prox(self, point: Floats, step: float) -> Floats:
        matrix = self._matrix(point)
        if not np.isfinite(matrix).all():  # a wild trial, which the solver will reject
            return np.array(point, np.float64)
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        result = np.empty(np.shape(point))
        self._matrix(result)[:] = (left * np.maximum(values - step * self.strength, 0)) @ right
        return result

    def _matrix(self, weights: Floats) -> Floats:
        """A view that is at least as tall as it is wide."""
        matrix = np.reshape(weights, self.shape) if self.shape else np.atleast_2d(weights)
        return matrix if len(matrix) >= matrix.shape[1] else matrix.T

    def on_features(self, features: Ints) -> Penalty:
        if self.shape is not None:
            fits = features.shape == self.shape or features.shape == (math.prod(self.shape),)
            if not fits:
                raise ValueError(f"shape is {self.shape}, but the weights' is {features.shape}")
            return self
        counts = np.unique(features, return_counts=True)[1]
        if counts.min() != counts.max():
            raise ValueError(
                "NuclearNorm needs a weight for every feature and label. Set all_pairs=True"
            )
        if counts[0] == 1:
            raise ValueError(
                "NuclearNorm needs a matrix: three classes or more, or else its shape argument"
            )
        return self if features.ndim == 2 else NuclearNorm(self.strength, (len(counts), counts[0]))
