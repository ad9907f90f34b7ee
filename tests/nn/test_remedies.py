"""Each refusal's advice is followed, and gives what the user wanted."""

import numpy as np
import pytest

import latticework as lw

pytest.importorskip("torch")

QUICK = {"hidden_size": 8, "dropout": 0, "max_passes": 8, "learning_rate": 0.05}
TAGS = [["B-X", "I-X", "O"]] * 8
VECTORS = [np.eye(3)] * 8


@pytest.mark.parametrize(
    ("mistake", "advice", "remedy"),
    [
        ({"device": "gpu"}, 'Try "cpu"', {"device": "cpu"}),
        ({"learning_rate": 1e30}, "Lower learning_rate", {"learning_rate": 0.05}),
        ({"random_state": None, "checkpoint": "fit"}, "whole number", {"random_state": 1}),
    ],
)
def test_advice_on_settings(tmp_path, monkeypatch, mistake, advice, remedy):
    monkeypatch.chdir(tmp_path)
    model = lw.nn.NeuralTagger("mlp", **QUICK | mistake)
    with pytest.raises(ValueError, match=advice):
        model.fit(VECTORS, TAGS)
    assert model.set_params(**remedy).fit(VECTORS, TAGS).predict(VECTORS) == TAGS


def test_ready_made_features_are_for_the_crf():
    X = [[{"place": str(i)} for i in range(3)]] * 8
    with pytest.raises(ValueError, match="use CRF"):
        lw.nn.NeuralTagger().fit(X, TAGS)
    assert lw.CRF().fit(X, TAGS).predict(X) == TAGS


@pytest.mark.parametrize(
    ("X", "y", "mistake", "advice", "remedy"),
    [
        (["a"], ["b" * 201], {"training": "searnn"}, 'training to "mle"', {"training": "mle"}),
        (VECTORS[:1], ["b"], {"normalize": "NFC"}, "Leave it out", {"normalize": "NFD"}),
    ],
)
def test_advice_on_a_transducer(X, y, mistake, advice, remedy):
    model = lw.nn.Seq2Seq(**QUICK | mistake | {"max_passes": 2})
    with pytest.raises(ValueError, match=advice):
        model.fit(X, y)
    first, second = model.set_params(**remedy).fit(X, y).history_
    assert second["objective"] < first["objective"]
