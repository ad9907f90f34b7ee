"""A first guess at hidden states. Zero weights cannot give one, since they tie every state."""

import warnings

import numpy as np
from scipy import sparse

from latticework.arrays import Ints
from latticework.features.matrix import TokenMatrix

_LLOYD_STEPS = 20


def clustered_states(
    matrix: TokenMatrix, rows: Ints, labels: Ints, n_states: int, rng: np.random.Generator
) -> Ints:
    """A state for each of these local parts, by k-means on the rows of each label."""
    from sklearn.cluster import KMeans  # slow to import
    from sklearn.exceptions import ConvergenceWarning

    features = matrix.dense
    if len(matrix.indices):
        values = matrix.values if len(matrix.values) else np.ones(len(matrix.indices))
        listed = sparse.csr_matrix((values, matrix.indices, matrix.indptr))
        features = sparse.hstack([listed, sparse.csr_matrix(matrix.dense)], format="csr")
        features.sum_duplicates()
    if not features.shape[1]:
        return rng.integers(n_states, size=len(rows), dtype=np.int32)
    states = np.zeros(len(rows), np.int32)
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        limits = {"n_init": 1, "max_iter": _LLOYD_STEPS, "random_state": rng.integers(2**31)}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # too few distinct rows
            states[own] = KMeans(min(n_states, len(own)), **limits).fit_predict(features[rows[own]])
    return states
