"""SDCA's blocks for the log loss: their size, their merging, and the choice of that solver."""

import numpy as np
import pytest

import latticework as lw
from latticework.losses import duals
from latticework.losses.log import LogLoss
from latticework.models.learners.preparation import Recipe, local_setup, read_shard
from latticework.structures import Chain
from latticework.structures.parts import Options

RECIPES = lw.datasets.load_recipes()


def loss_of(X, y, weights=None, n_threads=1):
    recipe = Recipe(Chain(share=False), Options(sums_unknown=True))
    return local_setup(recipe, read_shard(recipe, X, y, weights), LogLoss, n_threads).new_loss()


def short_sequences(n, n_labels):
    rng = np.random.default_rng(0)
    y = [rng.integers(n_labels, size=rng.integers(1, 5)).tolist() for _ in range(n)]
    return [[[f"w{(label + rng.integers(2)) % n_labels}"] for label in row] for row in y], y


def test_duals_grow_with_the_labels_and_not_with_their_square():
    X, y = short_sequences(3000, 400)
    assert loss_of(X, y).dual_bytes < 2.1 * 4 * 400 * sum(map(len, y))


@pytest.mark.parametrize("l1", [0, 0.2])
def test_examples_that_pool_their_shared_parts_reach_the_optimum(monkeypatch, l1):
    monkeypatch.setattr(duals, "_SMALL", 0)
    X, y = short_sequences(200, 12)
    weights = np.random.default_rng(1).uniform(0.2, 3, len(X))
    assert len(duals.group_starts(loss_of(X, y))) < 60
    pooled = lw.CRF(l1=l1, solver="sdca", tol=1e-5).fit(X, y, weights)
    exact = lw.CRF(l1=l1, solver="lbfgs", tol=1e-9).fit(X, y, weights)
    assert pooled.converged_
    assert pooled.objective_ == pytest.approx(exact.objective_, rel=1e-5)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_adopted_duals_sum_to_the_gradient(n_threads):
    X, y, rng = RECIPES.tokens * 4, RECIPES.labels * 4, np.random.default_rng(0)
    loss = loss_of(X, y, rng.uniform(0.5, 2, len(X)), n_threads)
    weights = rng.normal(size=loss.n_weights) / 10
    implied = weights + loss.duals(0.0, 0.25, False).adopt(weights)
    assert loss.n_threads == n_threads
    assert implied == pytest.approx(-2 * loss.value_and_gradient(weights)[1], rel=1e-3, abs=1e-2)


@pytest.mark.parametrize("has_vectors", [False, True])
def test_summing_the_duals_afresh_undoes_any_drift(has_vectors):
    X, y, rng = RECIPES.tokens[:60], RECIPES.labels[:60], np.random.default_rng(0)
    if has_vectors:
        X = [rng.normal(size=(len(x), 3)) for x in X]
    loss = loss_of(X, y, rng.uniform(0.5, 2, len(X)))
    running = loss.duals(0.0, 1.0, False)
    running._point += 0.1
    for _ in range(80):
        running.visit(rng.permutation(len(X)), 1.0)
    weights = running.weights()
    assert loss.value_and_gradient(weights)[1] == pytest.approx(-2 * weights, abs=0.01)


def test_threads_on_copies_of_one_text_need_few_more_passes():
    """Each thread meets the very mistakes that the others are mending."""
    X, y = RECIPES.tokens[:60] * 30, RECIPES.labels[:60] * 30
    one, four = (lw.CRF(n_jobs=n).fit(X, y) for n in (1, 4))
    assert (four.solver_, four.converged_) == ("sdca", True)
    assert "4 threads" in four.solver_reason_
    assert four.n_passes_ <= 2 * one.n_passes_
    assert four.objective_ == pytest.approx(one.objective_, rel=2e-4)


def test_the_fit_says_which_solver_ran_and_why(tmp_path):
    X, y = RECIPES.tokens[:60], RECIPES.labels[:60]
    cases = [
        (lw.CRF().fit(X, y), "sdca", "it is the quickest for a CRF"),
        (lw.CRF(l1=1, l2=0).fit(X, y), "lbfgs", "SDCA needs l2 above 0"),
        (lw.CRF().fit(X[:9], y[:9]), "lbfgs", "SDCA is slower on fewer than 50 examples"),
        (lw.CRF(solver="lbfgs").fit(X, y), "lbfgs", ""),
    ]
    for crf, solver, reason in cases:
        crf.save(tmp_path / "model")
        for each in crf, lw.load(tmp_path / "model"):
            assert (each.solver_, each.solver_reason_) == (solver, reason)


def test_duals_past_the_memory_limit_give_way_or_are_refused(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 2)), rng.integers(100, size=5000)
    monkeypatch.setenv("LATTICEWORK_MAX_MEMORY_MB", "1")
    crf = lw.CRF(structure="multiclass", tol=0.01).fit(X, y)
    assert (crf.solver_, crf.converged_) == ("lbfgs", True)
    assert "LATTICEWORK_MAX_MEMORY_MB" in crf.solver_reason_
    for solver in "sdca", "saga":
        with pytest.raises(lw.InputError, match=r"would take about \d+ MB.*Use the solver"):
            crf.set_params(solver=solver).fit(X, y)
