"""Pickles that earlier releases wrote. Beside each lies what it gave then."""

import json
import pickle
import subprocess
import sys
import zipfile
from io import BytesIO
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch
from sklearn.base import BaseEstimator, clone

from latticework._pickles import OLD_NAMES, resolve
from tests.pickles.specimens import leaves, specimen

SAMPLES = Path(__file__).parent / "samples"
PATHS = sorted(path for path in SAMPLES.iterdir() if path.suffix in (".pickle", ".joblib"))
ARCHIVED = [
    path
    for archive in sorted(SAMPLES.glob("*.zip"))
    for path in zipfile.Path(BytesIO(archive.read_bytes())).iterdir()
    if path.suffix == ".pickle"
]
ROWS = [
    (f"latticework{module}", name, target)
    for module, row in OLD_NAMES.items()
    for names, target in row.items()
    for name in names.split()
]
FORMS = {
    "list": list,
    "array": np.array,
    "arrays": lambda inputs: list(np.array(inputs)),
    "tuples": lambda inputs: [list(map(tuple, sequence)) for sequence in inputs],
    "tensor": torch.tensor,
}


def check_estimator(model):
    if isinstance(model, BaseEstimator):  # it has a value for each argument added since
        assert repr(clone(model)).startswith(type(model).__name__)


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_a_pickle_predicts_as_it_did(path):
    call = json.loads(path.with_suffix(".json").read_text())
    model = joblib.load(path)
    for each in model, pickle.loads(pickle.dumps(model)):
        found = getattr(each, call["method"])(FORMS[call["form"]](call["inputs"]))
        assert leaves(found) == pytest.approx(leaves(call["outputs"]))
        check_estimator(each)


@pytest.mark.parametrize("path", ARCHIVED, ids=lambda path: path.stem)
def test_an_object_of_every_kind_holds_what_it_did(path):
    expected = json.loads((path.parent / f"{path.stem}.json").read_bytes())
    found, tell = pickle.loads(path.read_bytes()), specimen(path.stem)[1]
    for each in pickle.loads(pickle.dumps(found)), found:
        assert tell(each) == pytest.approx(expected)
        check_estimator(each)


def test_torch_loads_a_module_that_holds_the_layers():
    module = torch.load(SAMPLES / "layers-v1.pt", weights_only=False)
    assert module.crf.decode(torch.zeros(1, 2, 3)).tolist() != [[0, 0]]  # which it forbids


@pytest.mark.parametrize(("module", "name", "target"), ROWS, ids=[f"{m}:{n}" for m, n, _ in ROWS])
def test_every_row_resolves(module, name, target):
    """It fails too if the old module still has another object of that name."""
    assert pickle.loads(f"c{module}\n{name}\n.".encode()) is resolve(target, name)


def test_old_names_open_in_a_fresh_process_and_disturb_no_name():
    script = r"""
import pickle, sys
pickle.loads(b"clatticework.errors\nInputError\n.")
assert not {"numpy", "sklearn", "torch"} & {*sys.modules}
found = pickle.loads(b"clatticework.optim.cccp\ncccp\n.")
from latticework import optim
assert optim.cccp is found and not hasattr(optim.penalties, "L3")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
