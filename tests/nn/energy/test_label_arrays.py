"""Sequences and grids of labels, and a user's modules."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.stats import norm
from torch import nn
from torch.nn import functional

import latticework as lw
from latticework.cli import main
from latticework.nn import EnergyNetwork
from latticework.nn.energy.network import Energy
from latticework.nn.energy.windows import Window
from tests.nn.modules import GRIDS, MASKS, Contrast, answers, fitted, saved

QUICK = {"max_passes": 6, "batch_size": 8, "learning_rate": 0.3}
NOISE = 0.7
SAMPLE = Path(__file__).parents[2] / "models" / "samples" / "energy-grid-v2.lw"


def noisy(shapes, seed):
    """Each example has one label throughout, which each position shows through noise."""
    rng = np.random.default_rng(seed)
    y = [np.full(shape, rng.integers(2)) for shape in shapes]
    return [labels[..., None] + rng.normal(0, NOISE, (*labels.shape, 1)) for labels in y], y


class Smoothness(nn.Module):
    def __init__(self):
        super().__init__()
        self.strength = nn.Parameter(torch.zeros(()))

    def forward(self, y):
        return -self.strength * (y[:, 1:] * y[:, :-1]).flatten(1).sum(1)


@pytest.mark.parametrize(
    ("output", "shapes", "settings"),
    [
        ("sequence", [(6,), (9,)], {"energy_size": 8}),
        ("sequence", [(6,), (9,)], {"energy": Smoothness()}),
        ("sequence", [(6,), (9,)], {"energy": Smoothness(), "training": "margin"}),
        ("grid", [(4, 3), (3, 5)], {"energy_size": 8}),
    ],
    ids=["sequence", "own", "own-margin", "grid"],
)
def test_the_energy_beats_the_best_rule_for_one_position(output, shapes, settings):
    """The features see one position, so only the energy can bring in its neighbours."""
    X, y = noisy(shapes * 100, 1)
    alone = norm.cdf(0.5 / NOISE)
    model = EnergyNetwork(output=output, feature_network=nn.Identity(), **QUICK | settings)
    assert model.fit(*noisy(shapes * 24, 0)).score(X, y) > alone + 0.05


@pytest.mark.parametrize("n_axes", [1, 2])
def test_a_window_is_a_convolution(n_axes):
    window, x = Window(n_axes, 2, 3), torch.randn(2, *(4, 5)[:n_axes], 2)
    weight = window.linear.weight.view(3, -1, 2).flip(1).mT.unflatten(2, [3] * n_axes)
    convolve = functional.conv1d if n_axes == 1 else functional.conv2d
    expected = convolve(x.movedim(-1, 1), weight, window.linear.bias, padding=1)
    torch.testing.assert_close(window(x), expected.movedim(1, -1))


def network(output, **modules):
    torch.manual_seed(0)
    spec = {"output": output, "shape": [], "n_labels": 3, "hidden_size": 2, "energy_size": 4}
    spec |= {"n_steps": 60, "dropout": 0.0, "input_dropout": 0.0, "modules": modules}
    energy = Energy(spec).double()
    for parameter in energy.joint.parameters():
        nn.init.normal_(parameter, std=0.4)
    return energy


@pytest.mark.parametrize(
    ("output", "positions", "modules"),
    [("sequence", (4,), {}), ("grid", (2, 3), {}), ("grid", (3, 2), {"energy": Contrast()})],
)
def test_the_descent_ends_where_the_energy_is_flat_on_the_simplex(output, positions, modules):
    energy = network(output, **modules)
    scores, features = torch.randn(2, 2, *positions, 3, dtype=torch.double)
    logits = energy.descend(scores, features)[-1].detach().requires_grad_()
    lowest = energy(scores, logits.softmax(-1), features)
    assert torch.autograd.grad(lowest.sum(), logits)[0].abs().max() < 1e-6
    assert (lowest < energy(scores, scores.softmax(-1), features)).all()


def test_the_loss_through_an_own_energy_agrees_with_finite_differences():
    energy = network("grid", energy=Contrast())
    energy.spec["n_steps"] = 3
    inputs = [torch.randn(1, 2, 1, 3, dtype=torch.double, requires_grad=True) for _ in range(2)]
    gold = torch.eye(3)[[0, 2]].view(1, 2, 1, 3)
    assert torch.autograd.gradcheck(
        lambda scores, features, _: energy.unrolled_loss(scores, features, gold),
        [*inputs, energy.joint.module.strength],
    )


def test_a_prediction_depends_on_neither_its_batch_nor_inference_mode():
    model = fitted("energy")
    with torch.inference_mode():
        together = model.predict_relaxed(GRIDS)
    for grid, found in zip(GRIDS, together, strict=True):
        np.testing.assert_allclose(found, model.predict_relaxed([grid])[0], atol=1e-6)
    assert [each.shape for each in model.predict(GRIDS)] == [mask.shape for mask in MASKS]


def test_ragged_partly_labelled_sequences_and_their_file():
    X = [[0.0, 1.0, 2.0], [], [2.0, 0.0], [1.0]] * 4
    y = [["a", 7, "c"], [], ["c", "a"], [7]] * 4
    partial = [[None, *labels[1:]] if labels else [] for labels in y[:4]] + y[4:]
    model = EnergyNetwork(
        output="sequence", hidden_size=8, energy_size=2, dropout=0, input_dropout=0
    )
    dev = X[:3], [["a", None, "new"], [], ["c", "a"]]
    model.set_params(**QUICK | {"max_passes": 15, "learning_rate": 0.05}).fit(
        iter(X), iter(partial), dev=dev
    )
    loaded = lw.load(saved(model))
    assert (loaded.predict(X), loaded.predict([]), loaded.classes_) == (y, [], [7, "a", "c"])
    assert loaded.score(*dev) == model.history_[-1]["dev_accuracy"] == 3 / 4
    assert not hasattr(loaded, "threshold_")
    with pytest.raises(ValueError, match='Set training to "end-to-end"'):
        model.set_params(training="margin").fit(X, partial)


def test_a_grid_model_of_an_earlier_release_predicts_as_it_did():
    expected = json.loads(SAMPLE.with_suffix(".json").read_text())
    assert answers(lw.load(SAMPLE)) == pytest.approx(expected, abs=1e-5)


def test_the_commands_say_that_they_cannot_run_it(capsys):
    assert main(["predict", str(SAMPLE), str(SAMPLE.with_name("energy-v2.input.arff"))]) == 1
    assert "on a grid. Use Python" in capsys.readouterr().err


def test_sets_from_images_and_from_sparse_rows_with_own_modules():
    X = np.random.default_rng(0).normal(size=(64, 2, 2))
    y = (X[:, 0] > 0).astype(int)
    torch.manual_seed(0)
    energy = nn.Sequential(nn.Linear(2, 3), nn.Softplus(), nn.Linear(3, 1))
    model = EnergyNetwork(feature_network=nn.Flatten(), energy=energy, **QUICK)
    assert model.fit(X, y).score(X, y) > 0.9
    with pytest.raises(ValueError, match="X has 4 features, but the model has 2 x 2"):
        model.predict(X.reshape(-1, 4))
    from_images, rows = model.predict_relaxed(X), sparse.csr_array(X.reshape(-1, 4))
    np.testing.assert_allclose(model.fit(rows, y).predict_relaxed(rows), from_images, atol=1e-6)


@pytest.mark.parametrize(
    ("output", "X", "y", "problem"),
    [
        ("tree", [[1]], [[1]], "output must be one of set, sequence, grid"),
        ("set", np.ones((1, 2, 2)), [[0, 1]], "Give a feature_network"),
        ("set", [[1, 2]], [["a", "b"]], 'set output to "sequence"'),
        ("sequence", [["a", "b"]], [[0, 1]], r"X\[0\] must be an array of numbers"),
        ("sequence", [[[1], [1, 2]]], [[0, 1]], "its rows differ in shape"),
        ("sequence", [[1], [np.inf]], [[0], [1]], r"X\[1\] has a value that is NaN"),
        ("sequence", [[[1]], [[1, 2]]], [[0], [1]], r"X\[1\] has values of shape \(2,\)"),
        ("sequence", [[1, 2]], [[0]], r"y\[0\] has shape \(1,\)"),
        ("sequence", [[1]], [[0], [1]], "X has 1 examples, but y has 2"),
        ("sequence", [[1]], [[0.5]], "a label is a string, an integer or None"),
        ("sequence", [], [], "nothing to learn from"),
        ("grid", np.ones((2, 3)), np.ones((2, 3), int), r'"grid", but its shape is \(3,\)'),
        ("grid", np.ones((1, 2, 3)), np.ones((1, 3, 2), int), "each of 2 x 3 positions"),
    ],
)
def test_bad_input_is_named(output, X, y, problem):
    with pytest.raises(ValueError, match=problem):
        EnergyNetwork(output=output).fit(X, y)
