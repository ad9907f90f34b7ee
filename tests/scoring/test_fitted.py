import numpy as np
import pytest
from scipy import sparse

from latticework.features.matrix import TokenMatrix
from latticework.scoring.fitted import FittedScorer
from latticework.scoring.layout import Shape, WeightLayout


@pytest.mark.parametrize("n_labels", [1, 9, 16, 17, 24, 25, 40, 70])
@pytest.mark.parametrize("n_dense", [0, 3])
def test_scores_are_the_product_of_features_and_weights(n_labels, n_dense):
    rng = np.random.default_rng(n_labels)
    has_weight = rng.random((50, n_labels)) < rng.random((50, 1)) ** 3
    pairs = sparse.csr_array(has_weight * rng.normal(size=has_weight.shape))
    shape = Shape(n_labels, (0, 0), n_dense)
    layout = WeightLayout(shape, pairs.indptr.astype(np.int64), pairs.indices)
    dense_weights, dense = rng.normal(size=(n_dense, n_labels)), rng.normal(size=(30, n_dense))
    rows = sparse.csr_array((rng.random((30, 50)) < 0.1) * rng.normal(size=(30, 50)))
    entries = rows.indptr.astype(np.int64), rows.indices, rows.data
    scorer = FittedScorer(layout, np.append(dense_weights, pairs.data))
    scores = scorer(TokenMatrix(np.array([0, 30]), *entries, dense))
    assert scores[:, :n_labels] == pytest.approx((rows @ pairs).toarray() + dense @ dense_weights)
    assert (scores[:, n_labels:] == -np.inf).all()
