"""Models that earlier releases wrote. They are never written again."""

import json
from pathlib import Path

import numpy as np
import pytest

import latticework as lw
from examples.own_structure import Matching
from latticework.cli import main
from tests.search.tasks import Tagging
from tests.structures.own import Ring

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.predicted")), ids=lambda path: path.stem)
def test_a_model_of_each_kind_predicts_as_it_did(path, tmp_path):
    """Beside each model lie a file, and what `predict` made of it."""
    (file,) = set(SAMPLES.glob(f"{path.stem}.input.*"))
    assert (
        main(["predict", str(path.with_suffix(".lw")), str(file), "-o", str(tmp_path / "out")]) == 0
    )
    assert words(tmp_path / "out") == pytest.approx(words(path))


def words(path):
    return [float(w) if w.replace(".", "", 1).isdigit() else w for w in path.read_text().split()]


OWN_CODE = {
    "search-task": {"task": Tagging()},
    "svm-own": {"structure": Matching()},
    "crf-own": {"structure": Ring()},
}


@pytest.mark.parametrize(
    "name", ["search-task-v1", "search-task-v2", "svm-own-v1", "svm-own-v2", "crf-own-v2"]
)
def test_a_model_of_a_users_code_predicts_as_it_did(name):
    code = OWN_CODE[name.rpartition("-v")[0]]
    expected = json.loads((SAMPLES / f"{name}.json").read_text())
    X = np.array(expected["inputs"]) if "structure" in code else expected["inputs"]
    found = lw.load(SAMPLES / f"{name}.lw", **code).predict(list(X))
    assert [list(output) for output in found] == expected["outputs"]
