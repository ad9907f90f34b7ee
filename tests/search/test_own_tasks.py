"""Tasks with vectors for features, and tasks without a reference."""

import io
import pickle

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Ridge

import latticework as lw
from tests.search.tasks import Tagging, tagged

LEARNED = {"roll_in": "learned", "roll_out": "learned"}


class Classify(Tagging):
    """One decision for each row. `describe` gives the row's features."""

    def __init__(self, describe=lambda row: row, n_classes=3):
        self.describe, self.n_classes = describe, n_classes

    def actions(self, state):
        return range(self.n_classes)

    def features(self, state):
        return self.describe(state[0][len(state[1])])


def rows(n=30):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2, 3)) * (rng.random((n, 2, 3)) < 0.8)
    return list(X), X.argmax(2).tolist()


def test_a_vector_is_learnt_as_its_named_entries_are():
    def named(row):
        return {"kind": "row"} | {f"v[{i}]": value for i, value in enumerate(row)}

    first, second = (
        lw.SearchLearner(Classify(describe), hash_bits=12).fit(*rows())._fitted.policy.weights
        for describe in (named, lambda row: {"kind": "row", "v": row})
    )
    assert first.any()
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_images_are_classified_nearly_as_by_logistic_regression():
    digits = load_digits()
    X, y = digits.data / 16, digits.target
    peer = LogisticRegression().fit(X[:400], y[:400]).score(X[400:900], y[400:900])
    images = X.reshape(-1, 1, 8, 8)
    learner = lw.SearchLearner(Classify(n_classes=10), algorithm="dagger", max_passes=2)
    learner.fit(images[:400], y[:400, None])
    assert 1 + learner.score(images[400:900], y[400:900, None]) > peer - 0.03


@pytest.mark.parametrize("settings", [{}, {"algorithm": "dagger", "regressor": Ridge(0.01)}])
def test_a_bare_vector_has_an_intercept(settings):
    X, y = [np.zeros((1, 1)), np.ones((1, 1))] * 10, [[2], [1]] * 10
    assert lw.SearchLearner(Classify(), **settings).fit(X, y).predict(X) == y


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ([0, np.nan, 1], "entry 1 of the feature vector is nan"),
        ([0, 1, -1e20], "entry 2 of the feature vector is .* Scale"),
        ([0, 1], "the feature vector has 2 values, but had 3 before"),
    ],
)
def test_a_bad_vector_is_named_by_a_loaded_model_too(row, problem):
    learner = lw.SearchLearner(Classify(np.asarray), hash_bits=8, max_passes=1).fit(*rows(4))
    learner.save(file := io.BytesIO())
    for model in lw.load(file.getvalue(), task=learner.task), pickle.loads(pickle.dumps(learner)):
        with pytest.raises(ValueError, match=f"example 0, step 0: {problem}"):
            model.predict([[row]])


class Unguided(Tagging):
    reference = None


class Declared(Tagging, lw.search.SearchTask):
    reference = lw.search.SearchTask.reference


@pytest.mark.parametrize(
    "settings",
    [{}, {"max_actions": 2, "max_passes": 10}, {"algorithm": "searn"}, {"algorithm": "aggrevate"}],
    ids=str,
)
def test_a_task_without_a_reference_is_learnt_from_its_loss(settings):
    X, y = tagged(1)
    learner = lw.SearchLearner(Unguided(), hash_bits=12, **LEARNED, **settings).fit(*tagged(0))
    assert lw.metrics.accuracy(y, learner.predict(X)) > 0.9


@pytest.mark.parametrize("task", [Unguided(), Declared()])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"roll_in": "mixed", "roll_out": "learned"},
        {"algorithm": "dagger", "roll_in": "learned"},
    ],
    ids=str,
)
def test_a_policy_that_needs_the_reference_is_refused(task, settings):
    with pytest.raises(ValueError, match=r'no reference.* roll_in and roll_out to "learned"'):
        lw.SearchLearner(task, **settings).fit(*tagged(0))
