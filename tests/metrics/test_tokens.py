import numpy as np
import pytest
from sklearn import metrics as flat

from latticework.metrics import accuracy, confusion_matrix


@pytest.mark.parametrize("labels", [["NOUN", "ADJ", "VERB"], [10, -1, 2]])
def test_token_scores_agree_with_scikit_learn_on_flattened_labels(labels):
    gold, predicted = np.random.default_rng(0).choice(labels, (2, 20, 5))
    assert accuracy(gold, predicted) == flat.accuracy_score(gold.ravel(), predicted.ravel())
    found, counts = confusion_matrix(gold.tolist(), [list(row) for row in predicted])
    assert found == sorted(labels)
    assert np.array_equal(counts, flat.confusion_matrix(gold.ravel(), predicted.ravel()))


def test_unlabelled_tokens_are_skipped_with_their_predictions():
    gold, predicted = [["a", None], [None, 1]], [["a", "c"], [None, "a"]]
    assert accuracy(gold, predicted) == 0.5
    labels, counts = confusion_matrix(gold, predicted)
    assert (labels, counts.tolist()) == ([1, "a"], [[0, 1], [0, 1]])
