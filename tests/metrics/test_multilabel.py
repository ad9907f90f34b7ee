import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics as peer

from latticework.metrics import multilabel_scores


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, sparse.csr_matrix, np.float32])
def test_agrees_with_scikit_learn(form):
    gold, predicted = np.random.default_rng(0).random((2, 200, 4)) < 0.4
    filled = (gold | predicted).any(axis=1)
    gold, predicted = gold[filled], predicted[filled]
    averaged = peer.precision_recall_fscore_support(
        gold, predicted, average="samples", zero_division=0
    )
    assert multilabel_scores(form(gold), form(predicted)) == pytest.approx(
        {
            **dict(zip(("precision", "recall", "f1"), averaged, strict=False)),
            "accuracy": peer.accuracy_score(gold, predicted),
            "hamming_loss": peer.hamming_loss(gold, predicted),
            "examples": len(gold),
        }
    )


def test_an_empty_set_is_right_only_against_an_empty_set():
    scores = multilabel_scores([[0, 0], [0, 0], [1, 0], [0, 1]], [[0, 0], [1, 0], [0, 0], [0, 0]])
    assert [scores[name] for name in ("accuracy", "precision", "recall", "f1")] == [0.25] * 4


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ([[0, 1]], r"gold has shape \(2, 2\), but predicted has \(1, 2\)"),
        ([0, 1], r"predicted must be a 0/1 matrix .* shape is \(2,\)"),
        ([[0, 1], [1]], "rows differ in length"),
        ([[0, 1], [0.7, 1]], "row 1 holds 0.7"),
        ([["a", "b"], ["c", "d"]], "row 0 holds 'a'"),
        ([[0, 1], [None, 1]], "row 1 holds None"),
    ],
)
def test_refuses_what_is_no_label_matrix(predicted, message):
    with pytest.raises(ValueError, match=message):
        multilabel_scores([[0, 1], [1, 1]], predicted)
