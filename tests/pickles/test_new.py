"""New pickles hold public names alone, and all that the object had."""

import copy
import pickle
import pickletools
import re
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch
from sklearn.base import BaseEstimator, clone

from latticework import types
from latticework._pickles import FITTED_MODELS, PUBLIC_NAMES, resolve
from latticework.compat import pycrfsuite
from tests.pickles import specimens
from tests.pickles.specimens import DICTS, TAGS, WORDS, estimators, others, specimen

REFERENCE = (Path(__file__).parents[2] / "docs" / "reference.md").read_text("utf-8")
FIRST_CELLS = " ".join(re.findall(r"^\| (.*?) \|", REFERENCE.partition("\n## What")[0], re.M))
LISTED = {f"latticework.{name}" for name in re.findall(r"`([\w.]+)`", FIRST_CELLS)}
STAND_INS = [
    f"latticework.compat.sklearn_crfsuite.{each}" for each in ("metrics", "trainer", "utils")
]


def is_public(module, name):
    """The reference lists the name itself, or a module that exports it."""
    is_exported = module in {*LISTED, *STAND_INS} and name in sys.modules[module].__all__
    return is_exported or f"{module}.{name}" in LISTED


def names_in(content):
    """Protocol 3 spells out each module and name in one opcode."""
    return {tuple(arg.split()) for op, arg, _ in pickletools.genops(content) if op.name == "GLOBAL"}


def inner_names(value):
    content = pickle.dumps(value, 3)
    ours = {each for each in names_in(content) if each[0].startswith("latticework")}
    return {each for each in ours if not is_public(*each)}


def through_torch(value):
    torch.save(value, file := BytesIO())
    return torch.load(BytesIO(file.getvalue()), weights_only=False)


@pytest.fixture(params=["estimators", "others"])
def names(request):
    return {"estimators": estimators, "others": others}[request.param]()


def test_a_pickle_holds_only_public_names(names):
    for name in names:
        value, tell = specimen(name)
        tell(copy.copy(value) if name == "trainer" else value)  # which fills its caches
        assert not inner_names(value), name
        if isinstance(value, BaseEstimator):
            assert not inner_names(clone(value)), name


def test_every_kind_of_fitted_model_has_a_specimen():
    models = [getattr(model, "_model", None) for model, _ in estimators().values()]
    models.append(estimators()["crf"][0]._conventions)
    assert set(map(resolve, FITTED_MODELS.values())) <= set(map(type, models))


def test_every_row_has_its_public_name():
    for public, homes in PUBLIC_NAMES.items():
        for home, names in homes.items():
            for name in names.replace("*", "").split():
                assert not inner_names(value := resolve(home, name))
                assert resolve(public, name) is value


def test_every_way_to_copy_keeps_what_an_object_holds(names, tmp_path):
    for name in names:
        value, tell = specimen(name)
        joblib.dump(value, tmp_path / name)
        copies = [pickle.loads(pickle.dumps(value)), copy.deepcopy(value), through_torch(value)]
        copies.append(joblib.load(tmp_path / name, mmap_mode="r"))
        expected = tell(copy.deepcopy(value) if name == "trainer" else value)
        assert [tell(each) for each in copies] == [expected] * 4, name


def test_a_pickle_keeps_what_no_file_holds():
    svm = copy.deepcopy(estimators()["svm"][0])
    svm.set_params(
        structure="multiclass", n_jobs=2, checkpoint="a.lw", solver=specimens.OwnSolver()
    )
    svm.metadata_["when"], svm.note = {1j}, np.arange(2)
    found = pickle.loads(pickle.dumps(svm))
    assert (found.structure, found.n_jobs, found.checkpoint) == ("multiclass", 2, "a.lw")
    assert isinstance(found.solver, specimens.OwnSolver)
    assert (found.metadata_["when"], found.note.tolist()) == ({1j}, [0, 1])
    assert found.state_features_ == svm.state_features_


def test_a_network_is_unpickled_on_the_cpu_and_keeps_its_device_and_the_random_state():
    tagger = copy.deepcopy(estimators()["neural-words"][0]).set_params(device="cuda:7")
    before = torch.get_rng_state()
    found = pickle.loads(pickle.dumps(tagger))
    assert torch.equal(before, torch.get_rng_state())
    assert (found.device, found._model.device.type) == ("cuda:7", "cpu")


@pytest.mark.parametrize("n_before", [0, 2])
def test_a_trainer_goes_on_collecting(n_before):
    trainer, pairs = pycrfsuite.Trainer(verbose=False), list(zip(DICTS, TAGS, strict=True))
    for pair in pairs[:n_before]:
        trainer.append(*pair)
    weights = []
    for each in trainer, pickle.loads(pickle.dumps(trainer)):
        for pair in pairs[n_before:]:
            each.append(*pair)
        each.train("")
        weights.append(each._trained.state_features())
    assert weights[0] == weights[1]


def test_a_predictor_is_unpickled_without_scikit_learn():
    script = f"""
import pickle, sys
assert pickle.load(sys.stdin.buffer).predict({WORDS}) == {TAGS}
assert not {{"numba", "scipy", "sklearn"}} & {{*sys.modules}}
"""
    predictor = estimators()["crf-predictor"][0]
    predictor.predict(WORDS)
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(predictor), check=True)


def test_a_model_of_a_later_release_is_refused():
    with pytest.raises(ValueError, match="Upgrade latticework"):
        types.fitted_model("new", {}, {}, {})
