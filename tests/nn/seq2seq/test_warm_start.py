"""A fit that starts from an earlier one."""

import copy

import numpy as np
import pytest
from torch import nn

import latticework as lw
from latticework.nn import Seq2Seq
from tests.nn import modules
from tests.nn.seq2seq.test_seq2seq import TINY, reversals, saved

STILL = {"warm_start": True, "max_passes": 1, "learning_rate": 1e-9}
TEST = reversals(60, seed=1)


@pytest.fixture(scope="module")
def content():
    return saved(Seq2Seq(**TINY, max_passes=4, learning_rate=0.02).fit(*reversals(200)))


def test_searnn_improves_on_its_start_and_on_a_cold_fit(content):
    def error(model):
        return lw.metrics.edit_scores(TEST[1], model.predict(TEST[0]))["per"]

    tuning = {"training": "searnn", "max_passes": 2, "learning_rate": 0.01}
    warm, cold = (
        error(lw.load(content).set_params(**tuning, warm_start=is_warm).fit(*reversals(128)))
        for is_warm in (True, False)
    )
    assert warm < min(error(lw.load(content)), cold)


def test_less_data_loses_nothing_and_the_earlier_network_is_not_touched(content):
    model = lw.load(content)
    earlier = copy.copy(model)
    model.set_params(**STILL).fit(["c"], ["c"])
    np.testing.assert_allclose(*(m.log_probability(*TEST) for m in (model, earlier)), atol=1e-4)
    assert model._fitted.spec == earlier._fitted.spec
    model.set_params(learning_rate=0.1).fit(["c"], ["a"])
    assert saved(earlier) == content


@pytest.mark.parametrize("same_length", [False, True])
def test_new_symbols_leave_the_old_ones_as_they_were(same_length):
    X, y = ["bc", "cb", "b"], ["xy", "yx", "x"]
    model = Seq2Seq(**TINY, same_length=same_length, max_passes=2).fit(X, y)

    def scores():
        """Of the old symbols and the end, also after an unknown input."""
        network, (inputs, outputs) = model._fitted, model._numbered([*X, "?"], [*y, "y"])
        memory = network.encode(*inputs.padded(np.arange(4), 0, "cpu"))
        found = network.follow(memory, outputs.padded(np.arange(4), network.end, "cpu")[0])[0]
        return found[..., [0, 1] if same_length else [0, 1, -1]].detach()

    before = scores()
    model.set_params(**STILL).fit(["ab"], ["wx"])
    np.testing.assert_allclose(scores(), before, atol=1e-5)
    model.set_params(max_passes=20, learning_rate=0.03).fit(["ab", "ba"], ["wx", "xw"])
    assert lw.load(saved(model)).predict(["ab", "ba"]) == ["wx", "xw"]


def test_searnns_limit_is_on_the_new_outputs():
    model = Seq2Seq(**TINY, max_passes=1).fit(["a"], ["b" * 201])
    assert model.set_params(**STILL, training="searnn").fit(["a"], ["b"]).converged_


def test_own_modules_go_on_from_their_trained_weights():
    model = lw.load(saved(modules.fitted("seq2seq")), **modules.own_modules("seq2seq"))
    model.set_params(**STILL).fit(["a"], ["a"])
    assert modules.answers(model) == pytest.approx(modules.answers(modules.fitted("seq2seq")))
    with pytest.raises(ValueError, match="modules that are built otherwise"):
        model.set_params(decoder_cell=nn.LSTMCell(4, 2)).fit(["a"], ["a"])


@pytest.mark.parametrize(
    ("settings", "X", "problem"),
    [
        ({"hidden_size": 4}, ["a"], "has hidden_size=24, not 4"),
        ({"normalize": "NFC"}, ["a"], "has normalize='NFD', not 'NFC'"),
        ({"encoder": nn.Identity()}, ["a"], "has the built-in encoder"),
        ({}, [np.ones((1, 3))], "reads symbols, not 3 values a step"),
    ],
)
def test_another_network_is_refused(content, settings, X, problem):
    model = lw.load(content).set_params(**STILL, **settings)
    with pytest.raises(ValueError, match=f"{problem}.* leave warm_start out"):
        model.fit(X, ["a"])
    assert model.set_params(warm_start=False).fit(X, ["a"])._fitted.spec["outputs"] == ["a"]


def test_a_checkpoint_belongs_to_its_start(content, tmp_path):
    settings = {"warm_start": True, "max_passes": 1, "checkpoint": tmp_path / "fit"}
    first, second = (lw.load(content).set_params(**settings).fit(*TEST) for _ in range(2))
    assert first.history_ == second.history_  # with the seconds, so it was not trained again
    with pytest.raises(ValueError, match="same data and settings"):
        first.fit(*TEST)
