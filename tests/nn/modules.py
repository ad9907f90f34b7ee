"""Modules such as a user writes, and models that hold them."""

import io
from functools import cache

import numpy as np
import torch
from torch import nn

from latticework.nn import EnergyNetwork, Seq2Seq

WORDS = ["ab", "ba", "abc", "", "cab", "cc"]
REVERSED = [word[::-1] for word in WORDS]
_RNG = np.random.default_rng(0)
GRIDS = [_RNG.normal(size=(*shape, 2)).round(2) for shape in [(2, 3), (3, 3)] * 3]
MASKS = [(grid[..., 0] > 0).astype(int) for grid in GRIDS]


class Contrast(nn.Module):
    """An energy on grids that reads the features: neighbours that look alike should agree."""

    def __init__(self):
        super().__init__()
        self.strength = nn.Parameter(torch.tensor(0.5))

    def forward(self, y, features):
        likeness = (-features.diff(dim=1).square().mean(-1)).exp()
        return self.strength * (likeness * y.diff(dim=1).square().sum(-1)).sum((1, 2))


class Pixelwise(nn.Module):
    """It has buffers, and a layer that gets its shape from the first call."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.LazyLinear(3), nn.BatchNorm1d(3), nn.Tanh())

    def forward(self, x):
        return self.layers(x.flatten(0, 2)).unflatten(0, x.shape[:3])


def own_modules(kind):
    if kind == "seq2seq":
        return {"encoder": nn.GRU(4, 3, batch_first=True), "decoder_cell": nn.LSTMCell(4, 5)}
    return {"feature_network": Pixelwise(), "energy": Contrast()}


def estimator(kind, **settings):
    """With its own modules, and its data."""
    settings = own_modules(kind) | {"max_passes": 2, "batch_size": 3} | settings
    if kind == "seq2seq":
        return Seq2Seq(hidden_size=6, embedding_size=4, **settings), (WORDS, REVERSED)
    return EnergyNetwork(output="grid", **settings), (GRIDS, MASKS)


@cache
def fitted(kind):
    model, data = estimator(kind)
    return model.fit(*data)


def answers(model):
    if isinstance(model, Seq2Seq):
        return model.log_probability(WORDS, REVERSED).tolist()
    return np.concatenate([each.ravel() for each in model.predict_relaxed(GRIDS)]).tolist()


def saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()
