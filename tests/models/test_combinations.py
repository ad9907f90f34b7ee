"""Structure by loss by solver by penalty, against enumeration and SciPy's solver."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

import latticework as lw
from latticework import optim
from latticework.optim.solvers.choice import SOLVERS
from tests.structures.cases import CASES, plain
from tests.structures.own import Subset

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LEARNERS = {"log": lw.CRF, "hinge": lw.StructuredSVM}


class Term(NamedTuple):
    """A penalty or a constraint: its settings, and what they should mean."""

    settings: dict
    l2: float = 0.0
    l1: float = 0.0
    group: float = 0.0
    room: Callable = lambda w, sizes: np.ones(1)  # not negative inside. `sizes` bound the |w|


TERMS = {
    "l2": Term({"l2": 0.5}, l2=0.5),
    "net": Term({"l1": 0.2, "l2": 0.5}, l2=0.5, l1=0.2),
    "l1": Term({"l1": 0.4, "l2": 0}, l1=0.4),
    "group": Term({"penalty": optim.GroupLasso(0.5)}, group=0.5),
    "l1-ball": Term({"constraint": optim.L1Ball(0.5)}, room=lambda w, s: 0.5 - s.sum()),
    "l2-ball": Term({"constraint": optim.L2Ball(0.3)}, room=lambda w, s: 0.09 - w @ w),
    "box": Term(
        {"constraint": optim.Box(-0.1, 0.2), "l2": 0.5},
        l2=0.5,
        room=lambda w, s: np.r_[w + 0.1, 0.2 - w],
    ),
}


class Enumeration:
    """For each example, every output's joint features less the true one's, and its cost."""

    def __init__(self, case):
        pairs = list(zip(case.X, case.y, strict=True))
        found = [[case.features(x, y) for y in [truth, *case.outputs(x)]] for x, truth in pairs]
        names = {name: 0 for each in found for features in each for name in features}
        self.names = [name for name in names if case.needs_intercept or name[0] != "intercept"]
        tables = [np.array([[f[name] for name in self.names] for f in each]) for each in found]
        self.differences = [table[1:] - table[0] for table in tables]
        self.costs = [np.array([case.cost(t, y) for y in case.outputs(x)], float) for x, t in pairs]
        groups = dict.fromkeys(group for group, _ in self.names)
        self.groups = np.array([[name[0] == group for name in self.names] for group in groups])

    def vector(self, weights):
        assert all(name in self.names for name, w in weights.items() if abs(w) > 1e-9)
        return np.array([weights.get(name, 0.0) for name in self.names])

    def objective(self, loss, term, w):
        if loss == "log":
            value = sum(np.logaddexp.reduce(d @ w) for d in self.differences)
        else:
            value = sum(max(d @ w + c) for d, c in zip(self.differences, self.costs, strict=True))
        norms = np.sqrt(self.groups @ w**2)
        return value + term.l2 * w @ w + term.l1 * abs(w).sum() + term.group * norms.sum()

    def solve(self, loss, term):
        """As a smooth program, with a bound on each |w|, each group's norm and each hinge."""
        n, n_groups, n_examples = len(self.names), len(self.groups), len(self.costs)
        prices = np.repeat([0, term.l1, term.group, 1], [n, n, n_groups, n_examples])
        owners = np.repeat(range(n_examples), list(map(len, self.costs)))
        differences, costs = np.vstack(self.differences), np.concatenate(self.costs)

        def value(z):
            w, total, gradient = z[:n], prices @ z, prices.astype(float)
            gradient[:n] = 2 * term.l2 * w
            for d in self.differences * (loss == "log"):
                total += np.logaddexp.reduce(d @ w)
                gradient[:n] += softmax(d @ w) @ d
            return total + term.l2 * w @ w, gradient

        def slack(z):
            w, sizes, norms, hinges = np.split(z, np.cumsum([n, n, n_groups]))
            margins = hinges[owners] - differences @ w - costs if loss == "hinge" else hinges
            cones = norms - np.sqrt(self.groups @ w**2 + 1e-12) if term.group else []
            return np.r_[sizes - w, sizes + w, cones, margins, term.room(w, sizes)]

        w = minimize(
            value,
            np.full(len(prices), 0.01),
            jac=True,
            method="SLSQP",
            constraints={"type": "ineq", "fun": slack},
            options={"ftol": 1e-11, "maxiter": 500},
        ).x[:n]
        assert np.min(term.room(w, abs(w))) > -1e-7
        return self.objective(loss, term, w)


@cache
def enumeration(name):
    return Enumeration(CASES[name])


@cache
def optimum(name, loss, term):
    return enumeration(name).solve(loss, TERMS[term])


def fit(learner, name, **settings):
    case = CASES[name]
    return learner(structure=case.structure, standardise=False, **settings).fit(case.X, case.y)


def each_solver(fit_with):
    """The models by solver. Each refusal must name exactly the solvers that run."""
    models, named = {}, []
    for solver in SOLVERS:
        try:
            models[solver] = fit_with(solver)
        except ValueError as error:
            if not str(error).startswith(f"the solver {solver} needs "):
                raise
            named.append(set(str(error).partition("These can run: ")[2].split(", ")))
    assert models
    assert all(able == models.keys() for able in named)
    return models


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("loss", LEARNERS)
@pytest.mark.parametrize("name", CASES)
def test_a_convex_cell_reaches_the_optimum_with_a_true_gap(name, loss, term):
    case, listed, best = CASES[name], enumeration(name), optimum(name, loss, term)
    start = listed.objective(loss, TERMS[term], np.zeros(len(listed.names)))
    assert best < 0.99 * start  # or zero weights would pass

    def is_slow(solver):
        return solver in ("sgd", "subgradient") or (solver, loss) == ("saga", "hinge")

    def fit_with(solver):
        limits = {"tol": 0.1 * (start / best - 1), "max_passes": 60 if is_slow(solver) else 5000}
        return fit(LEARNERS[loss], name, solver=solver, **TERMS[term].settings, **limits)

    models = each_solver(fit_with)
    assert "auto" in models
    for solver, model in models.items():
        w = listed.vector(case.weights(model))
        assert np.min(TERMS[term].room(w, abs(w))) > -1e-7, solver
        assert model.objective_ == pytest.approx(listed.objective(loss, TERMS[term], w)), solver
        assert model.objective_ - model.gap_ - 1e-6 <= best <= model.objective_ + 1e-5, solver
        if is_slow(solver):
            assert model.objective_ < start, solver
        else:  # It has proved that it came about nine tenths of the way.
            assert model.gap_ <= model.tol * model.objective_, solver


@pytest.mark.parametrize("loss", LEARNERS)
@pytest.mark.parametrize("name", CASES)
def test_the_automatic_solver_closes_the_gap(name, loss):
    model = fit(LEARNERS[loss], name, **TERMS["l2"].settings, tol=1e-6)
    assert model.converged_
    assert model.objective_ == pytest.approx(optimum(name, loss, "l2"), rel=2e-6)


@pytest.mark.parametrize("loss", LEARNERS)
@pytest.mark.parametrize("name", CASES)
def test_a_penalty_that_is_not_convex_runs_with_no_gap(name, loss):
    listed, settings = enumeration(name), {"penalty": optim.L0(0.01), "max_passes": 20}
    start = listed.objective(loss, Term({}), np.zeros(len(listed.names)))
    models = each_solver(lambda solver: fit(LEARNERS[loss], name, solver=solver, **settings))
    for solver, model in models.items():
        w = listed.vector(CASES[name].weights(model))
        value = listed.objective(loss, Term({}), w) + 0.01 * np.count_nonzero(w)
        assert (model.objective_, model.gap_) == (pytest.approx(value), None), solver
    assert models["ista"].objective_ < start


@pytest.mark.parametrize("term", ["l2", "l1-ball"])
@pytest.mark.parametrize("name", CASES)
def test_the_latent_hinge_runs_with_no_gap(name, term):
    settings = TERMS[term].settings | {"n_states": 2, "max_passes": 20}
    start = sum(map(max, enumeration(name).costs))
    models = each_solver(lambda solver: fit(lw.LatentSVM, name, solver=solver, **settings))
    for solver, model in models.items():
        assert model.gap_ is None, solver
        assert model.objective_ <= start + 1e-9, solver
    assert models["auto"].objective_ < start


@pytest.mark.parametrize("name", CASES)
def test_the_latent_hinge_with_one_state_is_the_hinge(name):
    model = fit(lw.LatentSVM, name, **TERMS["l2"].settings, n_states=1, tol=1e-6)
    assert model.objective_ == pytest.approx(optimum(name, "hinge", "l2"), rel=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_the_perceptron_learns_outputs_that_some_weights_give(name):
    case = CASES[name]
    teacher = fit(lw.CRF, name, l2=0.01)
    y = teacher.predict(case.X)
    settings = {"standardise": False, "average": False, "cost": "hamming", "max_passes": 5000}
    model = lw.StructuredPerceptron(structure=case.structure, **settings).fit(case.X, y)
    assert (model.converged_, model.gap_) == (True, None)
    assert plain(model.predict(case.X)) == plain(y)


class Untouchable(Subset):
    costs = lw.structures.Structure.costs  # Its own would be checked by one call of argmax.

    def argmax(self, x, scores):
        raise AssertionError("the fit began")

    marginals = argmax


@pytest.mark.parametrize("learner", [lw.CRF, lw.StructuredSVM, lw.LatentSVM])
def test_a_refusal_comes_before_any_inference(learner):
    case = CASES["own-subset"]
    with pytest.raises(ValueError, match=r"the solver fw needs .* These can run: auto, "):
        learner(structure=Untouchable(), solver="fw").fit(case.X, case.y)
