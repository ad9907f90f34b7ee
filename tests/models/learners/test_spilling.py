"""A CRF whose corpus passes the memory limit, and so trains from disk."""

from itertools import tee

import numpy as np
import pytest

import latticework as lw
from latticework.cli import main
from latticework.data.io import spool

RECIPES = lw.datasets.load_recipes()
X, y = list(RECIPES.tokens[:150]), list(RECIPES.labels[:150])


@pytest.fixture
def tight(monkeypatch):
    """Returns a function that sets the limit."""
    monkeypatch.setattr(spool, "_CHUNK", 100)
    return lambda megabytes=2: monkeypatch.setenv("LATTICEWORK_MAX_MEMORY_MB", str(megabytes))


@pytest.mark.parametrize("settings", [{}, {"l1": 0.1, "min_count": 2, "class_weight": "balanced"}])
def test_the_model_from_disk_is_the_model_from_memory(tight, settings):
    weights = np.random.default_rng(0).integers(1, 3, len(X)) * (np.arange(len(X)) // 40 != 1)
    exact = lw.CRF(**settings, tol=1e-8).fit(X, y, weights)
    tight()
    crf = lw.CRF(**settings).fit(X, y, weights, dev=(X[:9], y[:9]))
    assert (crf.solver_, crf.converged_) == ("sdca", True)
    assert "pieces on disk" in crf.solver_reason_
    assert -1e-6 <= crf.objective_ - exact.objective_ <= crf.gap_
    assert lw.metrics.accuracy(exact.predict(X), crf.predict(X)) > 0.99
    # A warm start goes on from that very objective.
    reached = crf.objective_
    crf.set_params(warm_start=True, tol=1e-5).fit(X, y, weights)
    assert crf.history_[0]["objective"] == pytest.approx(reached)
    assert crf.objective_ == pytest.approx(exact.objective_, rel=1e-5)


def test_generators_and_files_give_the_model_of_lists(tight, tmp_path, capsys):
    paths = [tmp_path / "all.conll", tmp_path / "a.conll", tmp_path / "b.conll"]
    for path, part in zip(paths, (slice(None), slice(70), slice(70, None)), strict=True):
        rows = (map("{} {}\n".format, *pair) for pair in zip(X[part], y[part], strict=True))
        path.write_text("\n".join(map("".join, rows)), "utf-8")
    tight()
    expected = lw.CRF(tol=0.01).fit(X, y).state_features_
    tokens, labels = tee(zip(X, y, strict=True))
    crf = lw.CRF(tol=0.01).fit((iter(x) for x, _ in tokens), (each for _, each in labels))
    assert crf.state_features_ == expected
    for files in paths[:1], paths[1:]:
        model = str(tmp_path / "model")
        assert main(["train", "crf", *map(str, files), "--tol", "0.01", "-o", model]) == 0
        assert "pieces on disk" in capsys.readouterr().out
        assert sorted(lw.load(model).state_features_.values()) == sorted(expected.values())


def test_unlabelled_stretches_train_from_disk_too(tight):
    partly = [[None] * len(row) if 30 < i < 90 else [None, *row[1:]] for i, row in enumerate(y)]
    settings = {"max_passes": 6, "tol": 0.0}
    with pytest.warns(match="stopped after"):
        expected = lw.CRF(**settings).fit(X, partly).history_[1]["objective"]
    tight()
    with pytest.warns(match="stopped after"):
        crf = lw.CRF(**settings).fit(X, partly)
    assert crf.history_[1]["objective"] == pytest.approx(expected)


def test_mistakes_keep_their_numbers_and_a_model_past_the_limit_is_refused(tight):
    tight()
    with pytest.raises(ValueError, match="sequence 140 has"):
        lw.CRF().fit(X, [*y[:140], y[140][1:], *y[141:]])
    with pytest.raises(ValueError, match="X has 150 sequences, but y has 149"):
        lw.CRF().fit(iter(X), iter(y[:-1]))
    unique = [[[f"{i}.{t}.{k}" for k in range(50)] for t in range(len(x))] for i, x in enumerate(X)]
    with pytest.raises(lw.InputError, match=r"weights would take about .*Raise min_count"):
        lw.CRF().fit(unique, y)


def test_pieces_agree_on_vectors_and_on_lexicons(tight):
    early, late = {"w": "a", "u": np.ones(2)}, {"w": "b", "v": np.ones(3), "u": -np.ones(2)}
    X, y = [[early] * 5] * 300 + [[late] * 5] * 300, [["A"] * 5] * 300 + [["B"] * 5] * 300
    words = [["a"] * 5] * 599 + [["olive", "oil", "a", "a", "a"]]

    def fits():
        return lw.CRF().fit(X, y), lw.CRF(lexicons={"food": ["olive oil"]}).fit(words, y)

    in_memory = fits()
    tight(2)
    from_disk = fits()
    assert "disk" in from_disk[0].solver_reason_
    for expected, found in zip(in_memory, from_disk, strict=True):
        assert abs(found.objective_ - expected.objective_) <= found.gap_ + expected.gap_
