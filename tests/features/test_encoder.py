import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from latticework.features import defaults
from latticework.features.encoder import FeatureEncoder

CASES = {
    "words": ([["Él", "ran"], [], ["3"]], None),
    "columns": ([[("a", "X"), ("b", "Y")]], None),
    "template": ([[("a", "X"), ("b", "Y")]], "U:%x[0,0]/%x[-1,1]"),
    "dicts": ([[{"a": "b", "v": np.ones(2)}, {"c": 2}]], None),
    "dense": ([np.eye(2)], None),
    "sparse": ([sparse.csr_array(np.eye(2))], None),
}


def through_state(encoder):
    header, arrays = encoder.state()
    arrays = {name: np.frombuffer(array.tobytes(), array.dtype) for name, array in arrays.items()}
    return FeatureEncoder.from_state(json.loads(json.dumps(header)), arrays)


def through_pickle(encoder):
    return pickle.loads(pickle.dumps(encoder))


def same(first, second):
    return all(map(np.array_equal, first, second))


@pytest.mark.parametrize("duplicate", [through_state, through_pickle, copy.deepcopy])
@pytest.mark.parametrize("case", CASES)
def test_a_copy_encodes_alike(case, duplicate):
    encoder, matrix = FeatureEncoder.fit(*CASES[case])
    other = duplicate(encoder)
    assert same(other.transform(CASES[case][0]), matrix)
    assert other.attribute_names() == encoder.attribute_names()
    for name in ("dense_names", "n_columns", "has_transitions", "template_text"):
        assert getattr(other, name) == getattr(encoder, name)


@pytest.mark.parametrize("case", CASES)
def test_input_without_tokens(named_rows, case):
    encoder, _ = FeatureEncoder.fit(*CASES[case])
    assert named_rows(encoder, encoder.transform([])) == []
    assert named_rows(encoder, encoder.transform([[], np.empty((0, 5))])) == [[], []]


def test_new_defaults_do_not_alter_a_saved_encoder(monkeypatch):
    X = CASES["words"][0]
    encoder, matrix = FeatureEncoder.fit(X)
    monkeypatch.setattr(defaults, "WORD_FEATURES", "lower[0]")
    assert same(through_state(encoder).transform(X), matrix)


def test_tokens_unlike_those_of_training_are_refused():
    encoder, _ = FeatureEncoder.fit(*CASES["columns"])
    with pytest.raises(ValueError, match=r"trained on words.*ready-made"):
        encoder.transform([[["a", "X"]]])
    with pytest.raises(ValueError, match=r"2 column.*these have 1"):
        encoder.transform([["a"]])
    with pytest.raises(ValueError, match=r"2 column.*these have 3"):
        encoder.transform([[("a", "X", "label")]])


def test_select_and_ids_in():
    X = [[["a", "b"], ["c", "a"]]]
    encoder, _ = FeatureEncoder.fit(X)
    smaller = encoder.select(np.array([True, False, True]))
    assert smaller.attribute_names() == ["a", "c"]
    assert smaller.transform(X).indices.tolist() == [0, 1, 0]
    assert encoder.ids_in(smaller).tolist() == [0, -1, 1]
    assert smaller.ids_in(encoder).tolist() == [0, 2]
    nothing = through_state(encoder.select(np.zeros(3, bool)))
    assert nothing.transform(X).indptr.tolist() == [0, 0, 0]


@pytest.mark.parametrize("token", [str, lambda word: {"w": word}], ids=["words", "dicts"])
def test_threads_share_an_encoder(token):
    rng = np.random.default_rng(0)
    batches = [[[token(str(n)) for n in rng.integers(900, size=500)]] for _ in range(24)]
    encoder = through_state(FeatureEncoder.fit(batches[0])[0])
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(encoder.transform, batches))
    assert all(map(same, found, map(encoder.transform, batches)))


@pytest.mark.parametrize(
    "change",
    [
        {"tokens": "other"},
        {"tokens": "dense"},
        {"tokens": []},
        {"width": 1},
        {"width": 2.0},
        {"template": None},
        {"template": 5},
        {"template": "U:%x[99,0]"},
        {"recipe": "U:%x[0,0]"},
        {"template": None, "recipe": "U:%other[0,0]"},
        {"vectors": None},
        {"vectors": [["v", 2]]},
        {"tokens": "attributes", "template": None, "vectors": [["v", -1]]},
    ],
)
def test_a_damaged_header_is_refused(change):
    header, arrays = FeatureEncoder.fit(*CASES["template"])[0].state()
    with pytest.raises(ValueError, match=r"features|template"):
        FeatureEncoder.from_state(header | change, arrays)


@pytest.mark.parametrize(
    ("names", "offsets"),
    [
        (b"ab", [0, 1, 3]),
        (b"ab", [-1, 1, 2]),
        (b"ab", [0, 9, 2]),
        (b"ab", [0.0, 2.0]),
        (b"ab", [[0, 2]]),
        (b"ab", np.empty(0, int)),
        (b"aa", [0, 1, 2]),
        (b"\xff", [0, 1]),
        ("é".encode(), [0, 1, 2]),
    ],
)
def test_damaged_names_are_refused(names, offsets):
    header, _ = FeatureEncoder.fit([[["a"]]])[0].state()
    arrays = {"attribute_names": np.frombuffer(names, "u1"), "attribute_offsets": np.array(offsets)}
    with pytest.raises(ValueError, match="attribute name"):
        FeatureEncoder.from_state(header, arrays)
    with pytest.raises(ValueError, match="malformed"):
        FeatureEncoder.from_state(header, {})
