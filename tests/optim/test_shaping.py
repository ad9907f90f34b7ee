"""Penalties that need the weights' shape, in the estimators."""

import pickle

import numpy as np
import pytest

import latticework as lw
from latticework import optim
from latticework.cli.values import with_parts

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 5))
Y = np.digitize(X @ [1, 1, -1, 1, 1] + RNG.normal(size=60), [-1, 1])


class Weighted(optim.Penalty):
    def __init__(self, strengths):
        self.strengths = strengths

    def value(self, weights):
        return float((self.strengths * np.abs(weights)).sum())

    def prox(self, point, step):
        return point - np.clip(point, -step * self.strengths, step * self.strengths)

    def dual_norm(self, vector):
        return float(np.max(np.abs(vector) / self.strengths))


class FirstClassBounded(optim.Constraint):
    def project(self, point):
        return np.vstack([point[0].clip(-0.1, 0.1), point[1:]])


def log_loss(model):
    return -np.log(model.predict_proba(X)[np.arange(len(Y)), Y]).sum()


def test_a_users_penalty_sees_the_weights_as_coef_has_them():
    strengths = np.full((3, 5), 0.1)
    strengths[0, 1:3] = strengths[2, 4] = 99
    model = lw.LinearClassifier(penalty=Weighted(strengths), tol=1e-4).fit(X, Y)
    assert model.converged_
    assert not model.coef_[strengths == 99].any()
    assert model.objective_ == pytest.approx(log_loss(model) + (strengths * abs(model.coef_)).sum())


def test_so_does_a_users_constraint():
    model = lw.LinearClassifier(constraint=FirstClassBounded(), l2=0.5, tol=1e-4).fit(X, Y)
    assert np.abs(model.coef_[0]).max() == 0.1 < np.abs(model.coef_[1:]).max(axis=1).min()


def test_a_penalty_for_another_shape_is_told_the_right_one():
    with pytest.raises(ValueError, match=r"Weighted must take weights of shape \(3, 5\)"):
        lw.LinearClassifier(penalty=Weighted(np.ones(15))).fit(X, Y)


def test_the_nuclear_norm_lowers_the_rank_and_the_fused_lasso_ties_neighbours():
    low = lw.LinearClassifier(penalty=optim.NuclearNorm(12), tol=1e-4).fit(X, Y)
    assert np.linalg.matrix_rank(low.coef_, 1e-9) == 1
    assert low.objective_ == pytest.approx(log_loss(low) + 12 * np.linalg.norm(low.coef_, "nuc"))
    tied = lw.LinearClassifier(penalty=optim.FusedLasso(99), l2=0.1, tol=1e-4).fit(X, Y)
    assert not np.diff(tied.coef_).any()
    assert len(set(tied.coef_[:, 0])) == 3


def test_a_structured_model_has_a_nuclear_norm_once_its_matrix_is_full():
    words, tags = [["a", "b", "c"], ["c", "a"]], [["A", "B", "C"], ["C", "A"]]
    crf = lw.CRF(penalty=optim.NuclearNorm(0.5), template="U:%x[0,0]\nB\n")
    with pytest.raises(ValueError, match="all_pairs=True"):
        crf.fit(words, tags)
    crf.set_params(all_pairs=True).fit(words, tags)
    found = crf.state_features_ | crf.transition_features_
    matrix = [[found[row, tag] for tag in "ABC"] for row in {row for row, _ in found}]
    loss = -np.log([best.probability for best, *_ in crf.predict_kbest(words)]).sum()
    assert crf.objective_ == pytest.approx(loss + 0.5 * np.linalg.norm(matrix, "nuc"), rel=1e-5)
    with pytest.raises(ValueError, match="features in a row"):
        crf.set_params(penalty=optim.FusedLasso(1)).fit(words, tags)


@pytest.mark.parametrize(
    "penalty",
    [optim.MCP(2, 0.5), optim.NuclearNorm(2, (3, 5)) + optim.FusedLasso(1) + optim.Box(-1, 1)],
    ids=["mcp", "sum"],
)
def test_a_penalty_comes_back_from_a_file_and_from_a_pickle(penalty, tmp_path):
    model = lw.LinearClassifier(penalty=penalty, l1=0.5, tol=0.01).fit(X, Y)
    model.save(tmp_path / "model.lw")
    assert lw.load(tmp_path / "model.lw").penalty == penalty
    assert pickle.loads(pickle.dumps(model)).penalty == penalty


def test_a_sum_with_a_users_term_is_saved_without_it(tmp_path):
    model = lw.LinearClassifier(penalty=optim.L1(1) + Weighted(1), tol=0.01).fit(X, Y)
    model.save(tmp_path / "model.lw")
    assert (lw.load(tmp_path / "model.lw").predict(X) == model.predict(X)).all()


def test_flags_add_up_with_a_plus():
    flags = {"penalty": "fused-lasso:1e+2+nuclear-norm:2", "constraint": "box:0:+inf + l1-ball:1"}
    assert with_parts(flags) == {
        "penalty": optim.FusedLasso(100) + optim.NuclearNorm(2),
        "constraint": optim.Box(0) + optim.L1Ball(1),
    }
