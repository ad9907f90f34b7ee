"""The estimator among its neighbours: scikit-learn, pickle, files and users' mistakes."""

import copy
import gc
import io
import json
import pickle
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import latticework as lw
from latticework.data.modelfile.container import read_model, write_model
from tests.brute_force import random_corpus

X, y = random_corpus(0)
SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="module")
def crf():
    return lw.CRF(l1=0.1, class_weight={"x": 2}, solver=lw.optim.LBFGS(memory=5)).fit(X, y)


def saved(model):
    file = io.BytesIO()
    model.save(file)
    return file.getvalue()


def test_copies_predict_identically(crf, tmp_path):
    joblib.dump(crf, tmp_path / "dump")
    copies = [pickle.loads(pickle.dumps(crf)), copy.deepcopy(crf), lw.load(saved(crf))]
    for other in [*copies, joblib.load(tmp_path / "dump", mmap_mode="r"), clone(crf).fit(X, y)]:
        assert other.predict_marginals(X) == crf.predict_marginals(X)
        assert other.get_params() == crf.get_params()
        assert (other.objective_, other.gap_) == (crf.objective_, crf.gap_)


def test_a_model_holds_its_template_and_predicts_identically_in_a_new_process(tmp_path):
    template, words = tmp_path / "template", [["a", "b"], ["b", "c"]]
    template.write_text("U:%x[-1,0]/%x[0,0]\nB\n")
    crf = lw.CRF(template=template).fit(words, [["x", "y"], ["y", "y"]])
    crf.save(tmp_path / "model.lw")
    template.unlink()
    code = f"import latticework as lw; print(lw.load('model.lw').predict_marginals({words}))"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.strip() == str(crf.predict_marginals(words))
    assert clone(lw.load(tmp_path / "model.lw")).fit(words, crf.predict(words)).converged_


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("crf-*-v1.lw")), ids=lambda path: path.stem)
def test_a_model_from_an_earlier_release_opens_whole(sample):
    expected, crf = json.loads(sample.with_suffix(".json").read_text("utf-8")), lw.load(sample)
    assert crf.predict(expected["tokens"]) == expected["labels"]
    assert crf.log_probability(expected["tokens"], expected["labels"]) == pytest.approx(
        expected["logs"]
    )
    assert (crf.objective_, len(crf.state_features_)) == (
        expected["objective"],
        expected["weights"],
    )


def test_integer_labels_and_odd_names_survive_a_file():
    names = ["a\n", "b ", "\0", "\ud800", ""]
    crf = lw.CRF(class_weight={np.int64(1): np.float32(2)})
    crf.fit([[[name] for name in names]], np.array([[0, 1, 2, 3, 4]]))
    loaded = lw.load(saved(crf))
    assert set(loaded.state_features_) == set(zip(names, range(5), strict=True))
    assert [type(label) for label in loaded.classes_] == [int] * 5
    assert loaded.class_weight == {1: 2}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("pair_labels", lambda a: a + 3),
        ("pair_labels", lambda a: -a),
        ("pair_labels", lambda a: a * 0),
        ("pair_labels", lambda a: a * 0.5),
        ("pair_offsets", lambda a: a[::-1]),
        ("pair_offsets", lambda a: a[:-1]),
        ("pair_offsets", lambda a: a * 2),
        ("pair_weights", lambda a: a[1:]),
        ("pair_weights", lambda a: a * np.nan),
        ("transitions", lambda a: a[1:]),
        ("attribute_offsets", lambda a: a * 9),
    ],
)
def test_arrays_that_disagree_are_refused_before_any_kernel_sees_them(crf, tmp_path, name, damage):
    stored, path = read_model(saved(crf)), tmp_path / "bad.lw"
    write_model(path, "crf", stored.header, stored.arrays | {name: damage(stored.arrays[name])})
    with pytest.raises(lw.InputError, match=r"bad\.lw: the model is damaged"):
        lw.load(path)


def test_saving_into_a_missing_folder_fails(crf, tmp_path):
    with pytest.raises(OSError, match="missing"):
        crf.save(tmp_path / "missing" / "model.lw")


def test_loading_again_and_again_leaves_no_files_and_no_objects(tmp_path, monkeypatch):
    crf = lw.CRF().fit([*X, [{f"g{i}": 1} for i in range(2000)]], [*y, ["x"] * 2000])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    content, pickled, held = saved(crf), pickle.dumps(crf), []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(30):
            assert lw.load(content).predict(X[:1]) == pickle.loads(pickled).predict(X[:1])
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 5 * len(content)
    assert not list(tmp_path.iterdir())


def test_grid_search_works_across_processes_on_ragged_lists():
    search = GridSearchCV(
        lw.CRF(), {"l2": [1e6, 1]}, cv=2, n_jobs=2, scoring=lw.metrics.accuracy_scorer
    )
    assert search.fit(X, y).best_params_ == {"l2": 1}
    assert repr(search.best_estimator_) == "CRF(l2=1)"


def test_an_unfitted_model_says_so(tmp_path):
    crf = lw.CRF()
    assert not hasattr(crf, "classes_")
    for call in crf.predict, crf.predict_marginals, crf.predict_kbest, crf.predict_spans, crf.save:
        with pytest.raises(NotFittedError):
            call(X)


@pytest.mark.parametrize(
    "setting",
    [
        {"l2": "abc"},
        {"l2": -1},
        {"l1": float("nan")},
        {"tol": -1},
        {"max_passes": 0},
        {"min_count": 1.5},
        {"solver": "newton"},
        {"all_pairs": "no"},
        {"tag_constraints": "IOB2"},
        {"random_state": -1},
        {"class_weight": {"x": -1}},
        {"class_weight": {"typo": 1}},
        {"class_weight": "even"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        lw.CRF(**setting).fit(X, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "nothing to learn"),
        (([["a"]], [[None]]), "no token has a label"),
        (([["a"]], [["x"]], [0]), "weight 0"),
        (([["a"]], [["x"]], [1, 1]), "each of the 1 sequences"),
        (([["a"]], [["x"]], [np.nan]), r"sample_weight\[0\]"),
        ((["a", "b"], ["x", "y"]), "list of sequences"),
        (([["a"], ["b"]], ["x", "y"]), "one list of labels for each sequence"),
        (([["a"]] * 3, [["x"]] * 2), "X has 3 sequences, but y has 2"),
        (([["a"], ["a", "b"]], [["x"], ["x"]]), "sequence 1 has 2 tokens, but 1 labels"),
        (([["a", "b"]], [["x", ("y",)]]), "sequence 0, token 1"),
        (([["a", "b"]], [["x", np.nan]]), "sequence 0, token 1"),
        (([[{"k": 1}, {"k": np.nan}]], [["x", "y"]]), "sequence 0, token 1.*'k'"),
        (([[{"k": None}]], [["x"]]), "sequence 0, token 0.*'k'"),
        (([["a"] * 5001], [range(5001)]), "5,001 distinct labels"),
        (([["a"]], [["x"]], None, [["a"]]), "dev must be a pair"),
    ],
)
def test_bad_data_is_refused_with_its_place(arguments, message):
    with pytest.raises(ValueError, match=message):
        lw.CRF().fit(*arguments)


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, latticework; print({'numba', 'sklearn', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
