"""The advice in the refusals of the linear and max-margin learners, followed."""

import numpy as np
import pytest
from sklearn.base import clone

import latticework as lw
from tests.linear.cases import case, fit_quietly
from tests.models.learners.test_own_structure import POINTS, SIGNS, Clusters, Enumerated
from tests.models.learners.test_own_structure import X as CHAINS
from tests.models.learners.test_own_structure import Y as TAGS

X, Y = case("logistic")
SETS, NAMES = np.c_[Y, X[:, 0] > 0], np.array(["no", "yes"])[Y]
CLASSES = lw.StructuredSVM(structure="multiclass")
LABEL_SETS = lw.StructuredSVM(structure="multilabel")


# What is refused, the advice, and the estimator and the data that follow it.
@pytest.mark.parametrize(
    ("refused", "advice", "mended"),
    [
        (
            (lw.LinearClassifier(), X, Y + 0.5),
            "Use LinearRegressor",
            (lw.LinearRegressor(), X, Y + 0.5),
        ),
        ((lw.LinearClassifier(), X, Y + 0.5), "as strings", (lw.LinearClassifier(), X, NAMES)),
        (
            (lw.LinearRegressor(), X, NAMES),
            "Use LinearClassifier",
            (lw.LinearClassifier(), X, NAMES),
        ),
        ((lw.LinearClassifier(), 1e200 * X, Y), "scale X down", (lw.LinearClassifier(), X, Y)),
        ((CLASSES, 1e200 * X, Y), "scale X down", (CLASSES, 1e90 * X, Y)),
        ((CLASSES, X, np.r_[np.nan, Y[1:]]), "Leave out the rows", (CLASSES, X[1:], Y[1:])),
        ((CLASSES, X, Y + 0.5), "as strings or integers", (CLASSES, X, NAMES)),
        ((clone(CLASSES).set_params(cost=None), X, Y), 'such as "hamming"', (CLASSES, X, Y)),
        (
            (lw.LatentSVM(structure="multiclass", n_states=9999), X, Y),
            "Lower n_states",
            (lw.LatentSVM(structure="multiclass", n_states=2), X, Y),
        ),
    ],
)
def test_the_remedy_gives_a_model_that_has_learned(refused, advice, mended):
    with pytest.raises(ValueError, match=advice):
        clone(refused[0]).fit(*refused[1:])
    model, rows, y = mended
    assert clone(model).fit(rows, y).score(rows, y) > (0.3 if y.dtype == float else 0.75)


@pytest.mark.parametrize(
    "settings", [{"loss": "hinge", "solver": "saga"}, {"l1": 1, "solver": "newton"}]
)
def test_each_solver_that_a_refusal_names_can_run(settings):
    with pytest.raises(ValueError, match="These can run") as refusal:
        lw.LinearClassifier(**settings).fit(X, Y)
    best = lw.LinearClassifier(**settings | {"solver": "auto"}).fit(X, Y).objective_
    for solver in str(refusal.value).partition("These can run: ")[2].split(", "):
        model = lw.LinearClassifier(**settings | {"solver": solver}, tol=0.01, max_passes=200)
        assert fit_quietly(model, X, Y).objective_ < 1.05 * best, solver


def test_a_warm_start_on_other_classes_is_switched_off():
    model = lw.LinearClassifier(warm_start=True).fit(X, Y)
    with pytest.raises(ValueError, match="Set warm_start=False"):
        model.fit(X, NAMES)
    assert model.set_params(warm_start=False).fit(X, NAMES).score(X, NAMES) > 0.75


def test_the_best_of_a_path_needs_folds():
    with pytest.raises(ValueError, match="such as cv=5"):
        _ = lw.regularisation_path(lw.LinearClassifier(), X, Y, values=[1, 1e3]).best
    assert lw.regularisation_path(lw.LinearClassifier(), X, Y, values=[1, 1e3], cv=5).best.l1 == 1


def test_own_structures_train_as_advised():
    with pytest.raises(ValueError, match="train it with LatentSVM"):
        lw.StructuredSVM(structure=Clusters()).fit(POINTS, SIGNS)
    assert lw.LatentSVM(structure=Clusters(), l2=0.5).fit(POINTS, SIGNS).score(POINTS, SIGNS) > -0.2
    with pytest.raises(ValueError, match="leave cost out"):
        lw.StructuredSVM(structure=Enumerated(), cost={}).fit(CHAINS, TAGS)
    assert lw.StructuredSVM(structure=Enumerated()).fit(CHAINS, TAGS).converged_
