import pytest

from latticework.metrics import accuracy, confusion_matrix, evaluate, span_f1

pytestmark = pytest.mark.parametrize("score", [accuracy, confusion_matrix, evaluate, span_f1])


def test_misaligned_sequences_of_equal_total_length_are_refused(score):
    with pytest.raises(ValueError, match="sequence 1 has 2 gold labels but 1 predicted"):
        score([["O"], ["O", "O"], ["O"]], [["O"], ["O"], ["O", "O"]])


def test_different_numbers_of_sequences_are_refused(score):
    with pytest.raises(ValueError, match="2 gold sequences but 1 predicted"):
        score([["O"], []], [["O"]])


@pytest.mark.parametrize("labels", [["O", "B-X"], [0, 1], "OO", None, [{"O": 1.0}]])
def test_labels_that_are_not_nested_are_refused_with_the_expected_form(score, labels):
    with pytest.raises(TypeError, match="one list of labels per sequence"):
        score(labels, labels)


@pytest.mark.parametrize("label", [float("nan"), ["O"], {"O": 1.0}, b"O"])
def test_a_label_of_the_wrong_type_is_located(score, label):
    with pytest.raises(TypeError, match="predicted sequence 1, token 0"):
        score([["O"], ["O"]], [["O"], [label]])


def test_a_missing_prediction_is_located(score):
    with pytest.raises(ValueError, match="sequence 2, token 1 is None"):
        score([["O"], [], ["O", "O"]], [["O"], [], ["O", None]])
