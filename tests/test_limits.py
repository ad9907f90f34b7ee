from functools import reduce

import numpy as np
import pytest
from scipy import sparse

import latticework as lw
from latticework.limits import _usable_megabytes


def nested(depth):
    return reduce(lambda inner, _: {"k": inner}, range(depth), 1.0)


def test_a_limit_refuses_until_its_variable_raises_it(monkeypatch):
    X, y = [[nested(40)]], [["a"]]
    with pytest.raises(lw.InputError, match=r"token 0: .*nested 33 deep.*LATTICEWORK_MAX_NESTING"):
        lw.CRF().fit(X, y)
    monkeypatch.setenv("LATTICEWORK_MAX_NESTING", "40")
    assert lw.CRF().fit(X, y).predict(X) == y
    monkeypatch.setenv("LATTICEWORK_MAX_NESTING", "many")
    with pytest.raises(ValueError, match="LATTICEWORK_MAX_NESTING must be a number"):
        lw.CRF().fit(X, y)


@pytest.mark.parametrize("depth", [40, 100_000])
def test_deep_json(tmp_path, depth):
    token = '{"k":' * depth + "1" + "}" * depth
    (tmp_path / "a.jsonl").write_text(f'{{"tokens": [{token}], "labels": ["a"]}}')
    with pytest.raises(lw.InputError, match=r"line 1: .*nested"):
        lw.read_corpus(tmp_path / "a.jsonl")


def test_a_long_line(tmp_path, monkeypatch):
    monkeypatch.setenv("LATTICEWORK_MAX_LINE_LENGTH", "1e5")
    (tmp_path / "a").write_text("a O\n" * 50_000 + "a" * 100_001)
    with pytest.raises(lw.InputError, match=r"line 50001: .*LATTICEWORK_MAX_LINE_LENGTH"):
        lw.read_corpus(tmp_path / "a")


def test_many_labels():
    with pytest.raises(lw.InputError, match=r"5,001 distinct labels.*LATTICEWORK_MAX_LABELS"):
        lw.CRF().fit([["a"] * 5001], [list(range(5001))])


def test_memory_is_estimated_before_it_is_taken():
    X = sparse.csr_array((np.ones(2000), (np.arange(2000), np.arange(2000))), (2000, 2**30))
    with pytest.raises(lw.InputError, match=r"would take about .*LATTICEWORK_MAX_MEMORY_MB"):
        lw.LinearClassifier(constraint=lw.optim.Simplex()).fit(X, np.arange(2000))


def test_all_pairs_count_toward_memory(monkeypatch):
    monkeypatch.setenv("LATTICEWORK_MAX_MEMORY_MB", "5")
    X, y = [[[f"a{i}"]] for i in range(5000)], [[i % 20] for i in range(5000)]
    assert lw.CRF().fit(X, y).converged_
    with pytest.raises(lw.InputError, match="leave all_pairs off"):
        lw.CRF(all_pairs=True).fit(X, y)


def test_a_large_model_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setenv("LATTICEWORK_MAX_MODEL_MB", "1")
    (tmp_path / "m").write_bytes(b"PK" * 1_500_000)
    with pytest.raises(lw.InputError, match=r"has 3 MB.*LATTICEWORK_MAX_MODEL_MB"):
        lw.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("groups", "limits", "megabytes"),
    [
        ("0::/", {"memory.max": 5e6}, 5),
        ("0::/job/step", {"job/memory.max": 7e6, "job/step/memory.max": "max"}, 7),
        ("0::/job/step", {"job/memory.max": 7e6, "job/step/memory.max": 6e6}, 6),
        ("4:memory:/job:1\n1:cpu:/\n0::/", {"memory/job:1/memory.limit_in_bytes": 8e6}, 8),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 9e6}, 9),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, None),
        ("0::/mine", {"other/memory.max": 5e6}, None),
    ],
    ids=["container", "parent", "own", "v1", "v1-container", "v1-unlimited", "another-group"],
)
def test_the_default_memory_limit_is_the_cgroups(tmp_path, groups, limits, megabytes):
    installed = _usable_megabytes(tmp_path)
    files = {f"sys/fs/cgroup/{name}": value for name, value in limits.items()}
    for name, value in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value if isinstance(value, str) else int(value)}\n")
    assert _usable_megabytes(tmp_path) == (megabytes or installed)
