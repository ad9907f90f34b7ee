"""The hinge under penalties other than l2, against linear programming."""

import numpy as np
import pytest
from scipy.optimize import linprog

import latticework as lw
from latticework import optim

RNG = np.random.default_rng(0)
X = RNG.normal(0.5, 1, (40, 5))
Y = np.sign(X @ [1, 1, 0, -1, 0.2] + RNG.normal(size=40))


def optimum(l1, fused, bounds):
    """Over the weights, the intercept, the slacks, and the sizes of `rows` @ weights."""
    rows = np.vstack([l1 * np.eye(5), fused * np.diff(np.eye(5), axis=0)])
    margins = np.hstack([-Y[:, None] * X, -Y[:, None], -np.eye(40), np.zeros((40, 9))])
    sizes = [np.hstack([sign * rows, np.zeros((9, 41)), -np.eye(9)]) for sign in (1, -1)]
    limits = [bounds] * 5 + [(None, None)] + [(0, None)] * 49
    costs, tops = np.r_[np.zeros(6), np.ones(49)], np.r_[-np.ones(40), np.zeros(18)]
    return linprog(costs, np.vstack([margins, *sizes]), tops, bounds=limits).fun


@pytest.mark.parametrize(
    ("l1", "fused", "bounds"), [(0, 0, (-0.5, 0.5)), (2, 0, (0, np.inf)), (1, 1, (-np.inf, 0.8))]
)
@pytest.mark.parametrize("settings", [{"solver": "admm", "tol": 1e-3}, {}], ids=["admm", "auto"])
def test_a_linear_hinge_is_certified(l1, fused, bounds, settings):
    terms = {"l1": l1, "penalty": optim.FusedLasso(fused) if fused else None}
    model = lw.LinearClassifier(loss="hinge", constraint=optim.Box(*bounds), **terms | settings)
    model.fit(X, Y)
    assert (model.converged_, model.history_[0]["solver"]) == (True, "admm")
    highest = max(record["objective"] - record["gap"] for record in model.history_)
    assert highest - 1e-9 <= optimum(l1, fused, bounds) <= model.objective_ + 1e-9


def test_the_intercept_moves_although_no_weight_does():
    settings = {"loss": "hinge", "penalty": optim.GroupLasso(1000, 2), "solver": "admm"}
    model = lw.LinearClassifier(**settings, tol=1e-4).fit(X, Y)
    assert model.objective_ == pytest.approx(2 * min(sum(Y > 0), sum(Y < 0)), rel=1e-4)


def test_the_scale_of_the_features_changes_nothing():
    small, large = (
        lw.StructuredSVM(structure="multiclass", penalty=optim.GroupLasso(2 * scale)).fit(
            X * scale, Y
        )
        for scale in (1, 1000)
    )
    assert large.converged_
    assert large.objective_ == pytest.approx(small.objective_, rel=0.01)
    assert large.n_passes_ <= 2 * small.n_passes_


def test_l1_leaves_exact_zeros_although_the_weights_are_averaged():
    found, exact = (
        lw.LinearClassifier(loss="hinge", l1=6, tol=1e-4, solver=solver).fit(X, Y).coef_
        for solver in ("admm", "cd")
    )
    assert (found == 0).any()
    assert ((found == 0) == (exact == 0)).all()
