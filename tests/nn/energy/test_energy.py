import io

import numpy as np
import pytest
import torch
from scipy import sparse

import latticework as lw
from latticework.metrics import multilabel_scores
from latticework.nn import EnergyNetwork
from latticework.nn.energy.decision import best_rule
from latticework.nn.energy.network import Energy

SMALL = {"hidden_size": 32, "dropout": 0.0, "input_dropout": 0.0, "learning_rate": 0.02}


def exclusive_labels(n, seed):
    """In each block of four labels exactly one is on (Belanger and McCallum 2016, section 7.3)."""
    X = np.random.default_rng(seed).normal(size=(n, 24))
    scores = (X @ np.random.default_rng(0).normal(size=(24, 16))).reshape(n, 4, 4)
    return X, (scores == scores.max(axis=2, keepdims=True)).reshape(n, 16).astype(int)


def test_the_global_energy_beats_independent_labels_that_exclude_each_other():
    train, (X, y) = exclusive_labels(800, 1), exclusive_labels(1000, 2)
    joint, apart = (EnergyNetwork(**SMALL, energy_size=n).fit(*train).predict(X) for n in (128, 0))
    joint, apart = multilabel_scores(y, joint), multilabel_scores(y, apart)
    assert joint["f1"] > apart["f1"]
    assert joint["accuracy"] > apart["accuracy"] + 0.08


def test_margin_training_learns_and_its_file_is_whole():
    train, (X, y) = exclusive_labels(600, 1), exclusive_labels(300, 2)
    model = EnergyNetwork(**SMALL, training="margin", max_passes=12).fit(*train, dev=(X, y))
    assert model.score(X, y) > 0.7
    model.save(file := io.BytesIO())
    loaded = lw.load(file.getvalue())
    assert np.array_equal(loaded.predict(sparse.csr_array(X)), model.predict(X))


def test_the_descent_ends_where_autograd_finds_the_energy_flat():
    torch.manual_seed(0)
    shape = {"n_features": 3, "n_labels": 5, "hidden_size": 4, "energy_size": 6, "n_steps": 60}
    energy = Energy(shape | {"sparse": False, "dropout": 0.0, "input_dropout": 0.0}).double()
    for parameter in energy.joint.parameters():
        torch.nn.init.normal_(parameter, std=0.7)
    scores = torch.randn(4, 5, dtype=torch.double)
    y = energy.descend(scores)[-1].sigmoid().detach().requires_grad_()
    assert torch.autograd.grad(energy(scores, y).sum(), y)[0].abs().max() < 1e-6
    assert (energy(scores, y) < energy(scores, scores.sigmoid())).all()


def test_the_rule_reports_the_f1_that_it_gets():
    rng = np.random.default_rng(0)
    relaxed = rng.random((50, 6)) ** 3
    gold = rng.random((50, 6)) < relaxed
    for keeps_top in (False, True):
        rule, f1 = best_rule(relaxed, gold, keeps_top)
        assert f1 == pytest.approx(multilabel_scores(gold, rule.apply(relaxed))["f1"])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((2, 3)), [[0, 2], [1, 0]], "row 0 holds 2"),
        (np.ones((2, 3)), [[0, 1]], "X has 2 examples, but y has 1"),
        ([[1.0, np.nan]], [[0, 1]], "NaN|finite"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        EnergyNetwork().fit(X, y)
