import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import PredefinedSplit, cross_val_score

import latticework as lw
from latticework.review.duplicates import first_copies
from latticework.review.examples import Examples
from latticework.review.folds import make_folds
from tests.review.recipes import as_texts, lines


@pytest.mark.parametrize("seed", range(20))
def test_folds_hold_each_example_out_once_and_never_train_on_a_copy(seed):
    rng = np.random.default_rng(seed)
    size, n_folds = rng.integers(30, 200), rng.integers(2, 6)
    words = rng.zipf(1.3, size) % 50
    X = [[f"w{word}" if rng.random() < 0.5 else f"W{word}"] for word in words]
    groups = np.arange(size) // 5 if seed % 2 else None
    folds = list(make_folds(Examples.of(lw.CRF(), X, [["O"]] * size), n_folds, groups))
    assert sorted(i for fold in folds for i in fold.held_out) == list(range(size))
    for _, training, held_out in folds:
        assert len(held_out)
        assert not set(words[training]) & set(words[held_out])
        if groups is None:
            assert len(training) + len(held_out) == size
        else:
            assert not set(groups[training]) & set(groups[held_out])


def test_neighbours_mostly_share_a_fold_and_each_fold_covers_the_file():
    examples = Examples.of(lw.CRF(), [[str(i)] for i in range(1000)], [["O"]] * 1000)
    for _, _, held_out in make_folds(examples, 5):
        assert np.bincount(held_out // 200).tolist() == [40] * 5
        assert (np.diff(held_out) == 1).mean() > 0.9


def test_the_rows_of_a_table_are_stratified_and_equal_rows_are_not_kept_together():
    y = np.repeat(["a", "b", "c"], [30, 6, 3])
    for _, training, held_out in make_folds(Examples.of(lw.LinearClassifier(), y[:, None], y), 3):
        assert (len(training), sorted(y[held_out])) == (26, [*"a" * 10, *"bbc"])


def test_copies_are_found_in_every_kind_of_input():
    large, other = np.zeros((2000, 2)), np.zeros((2000, 2))
    other[1000] = 1  # where `repr` leaves it out
    for X in (
        [[("1", "Ada", "N")], [("1", "left", "N")], [("1", "ada", "X")]],
        [[{"a": 1, "b": large}], [{"a": 1, "b": other}], [{"b": large.copy(), "a": 1}]],
        [large, other, large.copy()],
        [sparse.csr_array(each) for each in (large, other, large)],
        [(large, [(0, 1)]), (large, [(0, 2)]), (large, [(0, 1)])],
    ):
        assert first_copies(X).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "estimator", [lw.CRF(), lw.StructuredPerceptron(max_passes=2), lw.SearchTagger(max_passes=1)]
)
def test_the_scores_are_scikit_learns_on_the_same_folds(estimator):
    X, y = lines(0, 60)
    found = lw.cross_validate(estimator, X, y, folds=3)
    cv = PredefinedSplit(found.folds)
    expected = cross_val_score(estimator, X, y, cv=cv, scoring=lw.metrics.span_f1_scorer)
    assert (found.metric, found.scores) == ("f1", pytest.approx(expected))
    assert found.predictions == lw.metrics.cross_val_predict(estimator, X, y, cv=cv)
    assert found.score == lw.metrics.span_f1(y, found.predictions) > 0.5
    assert not hasattr(estimator, "objective_")
    assert pickle.loads(pickle.dumps(found)) == found


def test_copies_do_not_raise_the_score():
    """The labels are random, so only a leak could beat chance."""
    rng = np.random.default_rng(0)
    X = [[str(number)] for number in rng.integers(10**9, size=60)]
    y = rng.choice(["a", "b", "c"], (60, 1)).tolist()
    assert lw.cross_validate(lw.CRF(), X * 3, y * 3, folds=3).score < 0.6


def test_strings_are_scored_as_new_text_would_be():
    texts, spans = as_texts(*lines(0, 40))
    texts += [f"{n}g rice" for n in range(1, 9)]
    spans += [[(0, 1, "QTY"), (1, 2, "UNIT"), (3, 7, "NAME")]] * 8
    found = lw.cross_validate(lw.CRF(), texts, spans, folds=2)
    assert found.score == pytest.approx(lw.metrics.nested_scores(spans, found.predictions)["f1"])
    assert not [s for each in found.predictions[40:] for s in each if s.text == "g"]


def test_integer_labels_are_scored_by_their_names():
    X, y = lines(0, 40)
    names = sorted({label for labels in y for label in labels})
    numbers = [[names.index(label) for label in labels] for labels in y]
    found = lw.cross_validate(lw.CRF(label_names=names), X, numbers, folds=2)
    assert found == lw.cross_validate(lw.CRF(), X, y, folds=2)


def test_a_setting_may_name_a_label_that_one_fold_lacks_but_not_one_that_all_lack():
    X, y = lines(0, 30)
    y[0][0] = "B-RARE"
    crf = lw.CRF(class_weight={"B-RARE": 2}, forbidden_transitions=[("RARE", "QTY")])
    assert lw.cross_validate(crf.set_params(at_most_once=["RARE"]), X, y, folds=2).score > 0.3
    with pytest.raises(ValueError, match=r"in fold 1 of 2.*RAER"):
        lw.cross_validate(lw.CRF(at_most_once=["RAER"]), X, y, folds=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"folds": 1}, "folds must be a whole number of at least 2"),
        ({"folds": 3}, "2 distinct examples, which is too few for 3 folds"),
        ({"groups": [1, 1, 1]}, "1 group, which is too few"),
        ({"groups": [1]}, "groups has 1"),
        ({"y": None}, "y is missing"),
        ({"y": [["O"]]}, "X has 3 examples, but y has 1"),
        ({"y": [["O"], ["O"], []]}, "^sequence 2 has 1 tokens, but 0 labels"),
        ({"X": [[("a", "b")], [("b", "b")], [("c",)]]}, "^sequence 2, token 0"),
        ({"estimator": "crf"}, "needs an estimator"),
        ({"estimator": lw.CRF(checkpoint="a.lw")}, "a checkpoint follows one fit"),
    ],
)
def test_refusals(arguments, message):
    usual = {"estimator": lw.CRF(), "X": [["a"], ["b"], ["a"]], "y": [["O"]] * 3, "folds": 2}
    with pytest.raises(ValueError, match=message):
        lw.cross_validate(**usual | arguments)


def test_a_fold_without_a_lexicons_words_draws_no_warning():
    X, y = [[str(n), "cups"] for n in range(5)] + [["1", "sugar"]], [["B-QTY", "O"]] * 6
    assert lw.cross_validate(lw.CRF(lexicons={"food": ["sugar"]}), X, y, folds=2).score == 1
