"""A user's encoder and decoder cell."""

import numpy as np
import pytest
import torch
from torch import nn

from latticework.nn import Seq2Seq
from tests.nn.seq2seq.test_seq2seq import TINY, reversals


class Masked(nn.Module):
    """Each step beside the mean of the real steps."""

    def forward(self, x, mask):
        mean = (x * mask[..., None]).sum(1, keepdim=True) / mask.sum(1)[:, None, None]
        return torch.cat([x, mean.expand_as(x)], -1)


class Stacked(nn.Module):
    """A state of two parts, which differ in size."""

    def __init__(self):
        super().__init__()
        self.lower, self.upper = nn.GRUCell(8, 5), nn.RNNCell(5, 7)

    def forward(self, x, state):
        upper, lower = state or (None, None)
        lower = self.lower(x, lower)
        return self.upper(lower, upper), lower


def transformer():
    layer = nn.TransformerEncoderLayer(8, 2, 8, dropout=0.0, batch_first=True)
    return nn.TransformerEncoder(layer, 1)


def test_learns_to_reverse_with_both():
    torch.manual_seed(0)
    modules = {
        "encoder": nn.GRU(8, 12, batch_first=True, bidirectional=True),
        "decoder_cell": nn.GRUCell(8, 20),
    }
    model = Seq2Seq(**TINY, **modules, max_passes=10, learning_rate=0.02)
    assert model.fit(*reversals(200)).score(*reversals(60, seed=1)) > 0.7


@pytest.mark.parametrize(
    "settings",
    [
        {"encoder": Masked(), "decoder_cell": Stacked()},
        {"encoder": transformer(), "decoder_cell": nn.LSTMCell(8, 5), "attention": False},
        {"encoder": nn.LSTM(8, 3, batch_first=True, bidirectional=True).double()},
        {"decoder_cell": nn.RNNCell(8, 3), "training": "searnn"},
    ],
    ids=["masked", "transformer", "bidirectional", "cell"],
)
def test_a_batch_of_beams_scores_as_each_output_does_alone(settings):
    model = Seq2Seq(**TINY, **settings, max_passes=1, max_length=4).fit(*reversals(16))
    X = ["", "a", "abcabc", "cb", "ba"]
    for x, found in zip(X, model.predict_kbest(X, 6), strict=True):
        alone = [model.log_probability([x], [h.output])[0] for h in found]
        assert [h.log_probability for h in found] == pytest.approx(alone, abs=1e-4)


def test_arrays_reach_the_encoder_as_they_were_given():
    X, seen = list(np.arange(24.0).reshape(2, 2, 2, 3)), []
    encoder = nn.Flatten(2)
    encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].tolist()))
    model = Seq2Seq(**TINY, encoder=encoder, max_passes=1).fit(X, ["a", "b"])
    model.predict(X[1:])
    assert seen[-1] == [X[1].tolist()]
    with pytest.raises(ValueError, match=r"steps of shape \(2, 3\), but X has \(3, 2\)"):
        model.predict([np.ones((2, 3, 2))])
