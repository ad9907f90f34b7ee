"""A first guess at hidden states. Zero weights cannot give one, since they tie every state."""

import warnings

import numpy as np
from scipy import sparse

from latticework.arrays import Ints
from latticework.scoring.examples import ChainExamples

_LLOYD_STEPS = 20


def clustered_states(examples: ChainExamples, n_states: int, rng: np.random.Generator) -> Ints:
    """Split each label's tokens by k-means on their features. Returns label * n_states + state."""
    states = examples.labels * n_states
    if n_states == 1:
        return states
    from sklearn.cluster import KMeans  # slow to import
    from sklearn.exceptions import ConvergenceWarning

    matrix = examples.matrix
    features = matrix.dense
    if len(matrix.indices):
        values = matrix.values if len(matrix.values) else np.ones(len(matrix.indices))
        rows = sparse.csr_matrix((values, matrix.indices, matrix.indptr))
        features = sparse.hstack([rows, sparse.csr_matrix(matrix.dense)], format="csr")
        features.sum_duplicates()
    if not features.shape[1]:
        return states + rng.integers(n_states, size=len(states))
    for label in np.unique(examples.labels):
        tokens = np.flatnonzero(examples.labels == label)
        limits = {"n_init": 1, "max_iter": _LLOYD_STEPS, "random_state": rng.integers(2**31)}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # too few distinct tokens
            clusters = KMeans(min(n_states, len(tokens)), **limits).fit_predict(features[tokens])
        states[tokens] += clusters
    return states
