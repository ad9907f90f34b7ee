"""A user's modules are copied, saved without their code, and handed back."""

import copy
import json
import pickle
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
import torch
from sklearn.base import clone
from torch import nn

import latticework as lw
from tests.nn.modules import answers, estimator, fitted, own_modules, saved

each_kind = pytest.mark.parametrize("kind", ["seq2seq", "energy"])
TESTS = Path(__file__).parents[1]


def weights(modules):
    states = nn.ModuleDict(modules).state_dict().items()
    return {k: None if nn.parameter.is_lazy(v) else v.tolist() for k, v in states}


@each_kind
def test_fits_clones_and_loads_leave_the_modules_alone(kind):
    modules = own_modules(kind)
    before = weights(modules)
    model, data = estimator(kind, **modules)
    first = answers(model.fit(*data))
    twin, loaded = clone(model).fit(*data), lw.load(saved(model), **modules)
    assert answers(model.fit(*data)) == answers(twin) == answers(loaded) == first
    assert weights(modules) == before
    assert all(part.training for part in nn.ModuleDict(modules).modules())
    trained = weights(model.modules_)
    assert all(trained[name] != before[name] for name in before)
    owners = modules, model.modules_, twin.modules_, loaded.modules_
    places = [id(p) for each in owners for p in nn.ModuleDict(each).parameters()]
    assert len(set(places)) == len(places)


@each_kind
def test_a_file_holds_no_code_and_loads_into_fresh_modules(kind):
    content = saved(fitted(kind))
    with zipfile.ZipFile(BytesIO(content)) as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy"}
        assert not any(b"tests.nn" in archive.read(name) for name in archive.namelist())
    loaded = lw.load(content, **own_modules(kind))
    assert answers(loaded) == answers(fitted(kind))
    assert saved(loaded) == content


@each_kind
def test_a_missing_or_wrong_module_is_named(kind):
    content, modules = saved(fitted(kind)), own_modules(kind)
    for name in modules:
        for wrong, problem in [
            (None, f"needs your own {name}"),
            (nn.Linear(1, 1), f"your {name} is not built like the one that was trained"),
            (nn.Linear, f"{name} must be an instance of torch.nn.Module"),
        ]:
            with pytest.raises(lw.InputError, match=problem):
                lw.load(content, **modules | {name: wrong})


@each_kind
def test_a_pickle_has_the_modules(kind):
    model = fitted(kind)
    for each in pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert answers(each) == answers(model)
        assert not set(each.modules_.values()) & set(model.modules_.values())


@each_kind
def test_a_file_describes_the_fit_and_not_later_settings(kind):
    modules = own_modules(kind)
    model = copy.deepcopy(fitted(kind)).set_params(**dict.fromkeys(modules))
    assert answers(lw.load(saved(model), **modules)) == answers(model)


@each_kind
def test_the_samples_of_an_earlier_release_open(kind):
    path = TESTS / "models" / "samples" / f"{kind}-own-v2.lw"
    expected = pytest.approx(json.loads(path.with_suffix(".json").read_text()), abs=1e-5)
    assert answers(lw.load(path, **own_modules(kind))) == expected
    assert answers(pickle.loads(path.with_suffix(".pickle").read_bytes())) == expected


def test_frozen_weights_stay_and_a_checkpoint_belongs_to_them(tmp_path):
    def fit(encoder):
        model, data = estimator("seq2seq", encoder=encoder, checkpoint=tmp_path / "fit")
        return model.fit(*data)

    encoder = nn.Linear(4, 3).requires_grad_(False)
    first = fit(encoder)
    assert torch.equal(first.modules_["encoder"].weight, encoder.weight)
    assert answers(fit(encoder)) == answers(first)  # though the decoder's cell is a new one
    with pytest.raises(ValueError, match="same data and settings"):
        fit(nn.Linear(4, 3).requires_grad_(False))


class Rounding(nn.Module):
    def forward(self, y):
        return y.argmax(-1).float().sum((1, 2))


@pytest.mark.parametrize(
    ("kind", "settings", "problem"),
    [
        ("seq2seq", {"encoder": nn.GRU(4, 3)}, "batch_first=True"),
        ("seq2seq", {"encoder": nn.Flatten()}, r"\(3, 3, width\), but .* of shape \(3, 12\)"),
        ("seq2seq", {"encoder": "lstm"}, "encoder must be an instance of torch.nn.Module"),
        ("seq2seq", {"decoder_cell": nn.GRU(4, 3)}, "Give a GRUCell"),
        ("seq2seq", {"encoder_layers": 2}, "encoder_layers has no effect"),
        ("seq2seq", {"cell": "gru"}, "cell has no effect"),
        ("energy", {"feature_network": nn.Softmax(0)}, "depends on the others in its batch"),
        ("energy", {"feature_network": nn.Flatten()}, r"must return floats of shape \(3, 2, 3, wi"),
        ("energy", {"energy": nn.Identity()}, r"energy must return floats of shape \(3,\)"),
        ("energy", {"energy": Rounding()}, "energy has no gradient"),
        ("energy", {"dropout": 0.1}, "dropout has no effect"),
        ("energy", {"energy_size": 4}, "energy_size has no effect"),
    ],
)
def test_a_module_that_does_not_fit_is_refused(kind, settings, problem):
    model, data = estimator(kind, **settings)
    with pytest.raises(ValueError, match=problem):
        model.fit(*data)


def test_a_modules_own_error_says_what_it_was_given():
    model, data = estimator("seq2seq", encoder=nn.Linear(7, 2))
    with pytest.raises(RuntimeError) as caught:
        model.fit(*data)
    note = "raised by your encoder, which was given float32 of shape (3, 3, 4)"
    assert caught.value.__notes__ == [note]
