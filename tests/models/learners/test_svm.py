"""The chain SVM against enumeration, and against an independent solver."""

import io
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import latticework as lw
from latticework.optim.solvers.bcfw import BCFW
from tests.brute_force import labelling_scores, random_corpus
from tests.margin_checks import chain_objective, chain_optimum

X, Y = random_corpus(0, n_sequences=12, longest=3)
COSTS = {("x", "y"): 3.0, ("z", "x"): 0.25, ("y", "z"): 0.0}


@pytest.fixture(scope="module")
def optimum():
    return chain_optimum(X, Y, l2=1, costs=COSTS)


@pytest.mark.parametrize(
    ("solver", "tol"),
    [
        ("auto", 1e-7),
        (BCFW(average=False, gap_sampling=False, check_every=1), 1e-5),
        ("sgd", 0.3),
        ("catalyst-svrg", 1e-3),
    ],
)
def test_every_solver_brackets_the_optimum(solver, tol, optimum):
    svm = lw.StructuredSVM(l2=1, cost=COSTS, all_pairs=True, solver=solver, tol=tol).fit(X, Y)
    assert svm.objective_ == pytest.approx(chain_objective(svm, X, Y, COSTS))
    assert svm.gap_ <= tol * svm.objective_
    for record in svm.history_:
        assert record["objective"] - record["gap"] - 1e-6 <= optimum <= record["objective"] + 1e-6


def test_sgd_comes_closer_than_its_gap_can_show(optimum):
    svm = lw.StructuredSVM(l2=1, cost=COSTS, all_pairs=True, solver="sgd", max_passes=300)
    with pytest.warns(UserWarning, match="relative gap"):
        assert svm.fit(X, Y).objective_ < 1.01 * optimum


def test_predicts_the_best_labelling():
    svm, (tokens, _) = lw.StructuredSVM().fit(*random_corpus(1)), random_corpus(2)
    for sequence, labels in zip(tokens, svm.predict(tokens), strict=True):
        scores = labelling_scores(svm, sequence)
        assert scores[tuple(labels)] == pytest.approx(max(scores.values()))


def test_an_l1_penalty_is_part_of_the_objective():
    svm = lw.StructuredSVM(l1=1, l2=1, tol=0.03).fit(X, Y)
    assert svm.objective_ == pytest.approx(chain_objective(svm, X, Y))


def objective(X, y, sample_weight=None, **settings):
    svm = lw.StructuredSVM(**{"l2": 1, "tol": 1e-7, "all_pairs": True} | settings)
    return svm.fit(X, y, sample_weight).objective_


def test_weights_equal_repeats():
    counts = np.arange(len(X)) % 3
    rows = np.repeat(np.arange(len(X)), counts)
    assert objective(X, Y, counts) == pytest.approx(
        objective([X[i] for i in rows], [Y[i] for i in rows])
    )


def test_a_cost_matrix_equals_its_dict():
    matrix = [[0, 3, 1], [1, 0, 0], [0.25, 1, 0]]
    assert objective(X, Y, cost=matrix) == pytest.approx(objective(X, Y, cost=COSTS))


def test_unlabelled_tokens_cut_their_sequence():
    tokens, labels = [[*X[0], {"f1": 9.0}, *X[1]], *X[2:]], [[*Y[0], None, *Y[1]], *Y[2:]]
    assert objective(tokens, labels) == pytest.approx(objective(X, Y))


@pytest.mark.parametrize(("filled", "is_binary"), [(1.0, False), (0.2, False), (0.2, True)])
def test_dense_and_sparse_rows_give_one_optimum(filled, is_binary):
    rng = np.random.default_rng(0)
    dense = [(rng.random((len(y), 9)) < filled) * rng.normal(size=9) ** (not is_binary) for y in Y]
    expected = objective(list(map(sparse.csr_array, dense)), Y)
    assert objective(dense, Y) == pytest.approx(expected)
    mixed = [[{"a": 1.0 * row[0], "v": row[1:]} for row in rows] for rows in dense]
    assert objective(mixed, Y) == pytest.approx(expected)


def test_a_template_without_transitions_weighs_each_token_by_its_class():
    words = [[max(token) for token in tokens] for tokens in X]
    heavy, labels = {"x": 3.0, "y": 1.0, "z": 1.0}, [label for y in Y for label in y]
    rows = [[word] for sentence in words for word in sentence]
    weights = [heavy[label] for label in labels]
    flat = objective(rows, labels, weights, structure="multiclass", standardise=False)
    assert objective(words, Y, template="U0:%x[0,0]\n", class_weight=heavy) == pytest.approx(flat)


def test_predictions_obey_the_tag_scheme_and_pins():
    tokens, tags = [["a", "b", "c"], ["c", "a"]] * 5, [["B-X", "I-X", "O"], ["O", "B-X"]] * 5
    svm = lw.StructuredSVM(l2=0.1, template="U0:%x[0,0]\n").fit(tokens, tags)
    assert svm.predict([["b"]]) != [["I-X"]]
    assert svm.predict([["c", "c"]], pinned=[[None, "I-X"]]) == [["B-X", "I-X"]]
    assert svm.set_params(tag_constraints=False).predict([["b"]]) == [["I-X"]]


def test_a_warm_start_reaches_the_same_optimum(optimum):
    svm = lw.StructuredSVM(l2=3, cost=COSTS, all_pairs=True, tol=1e-6, warm_start=True).fit(X, Y)
    first = chain_objective(svm.set_params(l2=1), X, Y, COSTS)
    assert svm.fit(X, Y).history_[0]["objective"] == pytest.approx(first)
    assert svm.objective_ == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize("name", ["StructuredSVM", "StructuredPerceptron", "LatentSVM"])
def test_saves_pickles_and_repeats(name):
    model, file = getattr(lw, name)(cost=COSTS), io.BytesIO()
    with pytest.raises(NotFittedError):
        model.predict(X)
    model.fit(X, Y, dev=(X, Y)).save(file)
    assert model.history_[-1]["dev_accuracy"] == model.score(X, Y)
    for other in (
        lw.load(file.getvalue()),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(X, Y),
    ):
        assert other.get_params() == model.get_params()
        assert other.state_features_ == model.state_features_
        assert other.predict([*X, []]) == model.predict([*X, []])


def test_stopping_short_warns():
    with pytest.warns(ConvergenceWarning, match="after 2 passes"):
        assert not lw.StructuredSVM(tol=1e-9, max_passes=2).fit(X, Y).converged_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"structure": "grid"}, "structure must be one of chain, .*multiclass, multilabel"),
        ({"cost": None}, "needs a cost"),
        ({"cost": "f1"}, 'cost must be "hamming"'),
        ({"cost": {("x", "w"): 1}}, "label that the data lacks: 'w'"),
        ({"cost": {"x": 1}}, "is a pair"),
        ({"cost": {("x", "x"): 1}}, "predicting 'x' correctly must be 0"),
        ({"cost": -np.ones((3, 3))}, r"cost\[0, 0\] must be a finite number"),
        ({"cost": np.ones((2, 2))}, "3 by 3 matrix"),
        ({"solver": BCFW(), "l1": 1}, "bcfw needs l2 above 0, and no other penalty"),
    ],
)
def test_refuses_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        lw.StructuredSVM(**settings).fit(X, Y)
