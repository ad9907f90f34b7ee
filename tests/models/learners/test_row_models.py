"""The multiclass and multi-label structures."""

import io
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import latticework as lw
from latticework.structures.label_set import learn_tree, top_down
from tests.margin_checks import hamming, penalty

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 5))
CLASSES = (X[:, :3] + RNG.normal(size=(60, 3))).argmax(axis=1)
SETS = (X[:, :4] + RNG.normal(size=(60, 1)) > 0.3).astype(int)
FORMS = {
    "array": np.asarray,
    "lists": np.ndarray.tolist,
    "sparse": sparse.csr_matrix,
    "dicts": lambda rows: [{f"f{j}": v for j, v in enumerate(row)} for row in rows.tolist()],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_multiclass_reaches_the_crammer_singer_optimum(form):
    peer = LinearSVC(
        multi_class="crammer_singer",
        C=0.25,
        fit_intercept=False,
        tol=1e-8,
        max_iter=10**6,
        random_state=0,
    )
    scores = peer.fit(X, CLASSES).decision_function(X)
    losses = (scores + 1 - np.eye(3)[CLASSES]).max(axis=1) - scores[np.arange(60), CLASSES]
    svm = lw.StructuredSVM(structure="multiclass", l2=2, all_pairs=True, tol=1e-7)
    svm.set_params(standardise=False).fit(form(X), CLASSES)
    assert svm.objective_ == pytest.approx(losses.sum() + 2 * np.square(peer.coef_).sum())
    # At the optimum, two wrong classes can tie.
    assert scores[np.arange(60), svm.predict(form(X))] == pytest.approx(
        scores.max(axis=1), abs=1e-3
    )


def set_scores(model, row):
    state, pairs = model.state_features_, model.transition_features_
    alone = [sum(v * state[f"x[{j}]", c] for j, v in enumerate(row)) for c in model.classes_]
    return {
        y: np.dot(y, alone + model.intercept_) + sum(w * y[a] * y[b] for (a, b), w in pairs.items())
        for y in product((0, 1), repeat=len(alone))
    }


def test_multilabel_matches_enumeration_with_every_solver():
    costs, bounds, values = {(1, 0): 2.0, (0, 1): 0.5}, [], []
    for solver, tol in ("auto", 1e-5), ("sgd", 0.3), ("catalyst-svrg", 1e-3):
        svm = lw.StructuredSVM(structure="multilabel", l2=2, cost=costs, solver=solver, tol=tol)
        svm.set_params(standardise=False)
        loss = 0.0
        for row, truth, guess in zip(X, SETS, svm.fit(X, SETS).predict(X), strict=True):
            scores = set_scores(svm, row)
            assert scores[tuple(guess)] == pytest.approx(max(scores.values()))
            loss += max(s + hamming(truth, y, costs) for y, s in scores.items())
            loss -= scores[tuple(truth)]
        assert svm.objective_ == pytest.approx(loss + penalty(svm))
        assert sum(a != b for a, b in svm.transition_features_) == 3
        bounds.append(svm.objective_ - svm.gap_)
        values.append(svm.objective_)
    assert max(bounds) <= min(values)


def test_the_tree_follows_a_planted_one():
    parents, labels = [-1, 3, 0, 0, 3], np.zeros((2000, 6), bool)
    labels[:, 0] = RNG.random(2000) < 0.4
    for label in 2, 3, 1, 4:
        labels[:, label] = labels[:, parents[label]] ^ (RNG.random(2000) < 0.15)
    found = learn_tree(labels.T @ (labels / 2000))  # the last label is never on
    assert found[:5].tolist() == parents
    assert sorted(top_down(found)) == list(range(6))


@pytest.mark.parametrize("parents", [[-1, 2, 1], [0, 0, 0], [-1, 0, 7], [-1, -1, 0]])
def test_refuses_parents_that_are_no_tree(parents):
    with pytest.raises(ValueError, match="do not form a tree"):
        top_down(np.array(parents))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(
    ("structure", "y"), [("multiclass", np.array(["a", "b", "c"])[CLASSES]), ("multilabel", SETS)]
)
def test_saves_and_scores(form, structure, y):
    rows, weights = form(X), np.arange(60) % 5
    svm = lw.StructuredSVM(structure=structure).fit(rows, y, weights, dev=(rows, y))
    svm.save(file := io.BytesIO())
    predicted = lw.load(file.getvalue()).predict(rows)
    accuracy = (predicted == y).reshape(60, -1).all(axis=1).mean()
    assert svm.score(rows, y) == svm.history_[-1]["dev_accuracy"] == accuracy > 0.2
    assert svm.predict(form(X[:0])).shape == (0, *y.shape[1:])


@pytest.mark.parametrize(("structure", "y"), [("multiclass", 1.0 * CLASSES), ("multilabel", SETS)])
def test_works_in_a_grid_search(structure, y):
    svm, grid = lw.StructuredSVM(structure=structure), {"l2": [1, 1e4]}
    search = GridSearchCV(svm, grid, scoring="f1_micro", cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.5


@pytest.mark.parametrize(
    ("structure", "rows", "y", "message"),
    [
        ("multiclass", X, CLASSES[1:], "X has 60 examples, but y has 59"),
        ("multiclass", X, SETS, "one label for each example"),
        ("multiclass", X, CLASSES + 0.5, "continuous values such as"),
        ("multiclass", ["a", "b"], [0, 1], "X must be a 2-D array"),
        ("multiclass", [[1.0], [np.nan]], [0, 1], r"X\[1, 0\] is NaN"),
        ("multiclass", X[:, :, None], CLASSES, "dim 3"),
        ("multilabel", X, 2 * SETS, "0/1 matrix"),
        ("multilabel", X[:2], [[0], [0, 1]], "0/1 matrix"),
    ],
)
def test_refuses_bad_data(structure, rows, y, message):
    with pytest.raises(ValueError, match=message):
        lw.StructuredSVM(structure=structure).fit(rows, y)


@parametrize_with_checks([lw.StructuredSVM(structure=s) for s in ("multiclass", "multilabel")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
