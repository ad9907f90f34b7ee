import sys
from collections import OrderedDict
from unittest.mock import patch

import numpy as np
import pycrfsuite
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latticework.features import entries
from latticework.features.encoder import FeatureEncoder

texts = st.text("ab é字\n", max_size=3)
scalars = texts | st.booleans() | st.integers(-3, 3) | st.floats(-1e9, 1e9)
leaves = (
    scalars
    | texts.map(str.encode)
    | st.floats(-9, 9, width=32).map(np.float32)
    | st.lists(texts, unique=True)
    | st.sets(texts)
)
nested = st.recursive(leaves, lambda inner: st.dictionaries(texts, inner), max_leaves=5)
token_kinds = [
    st.lists(texts, unique=True),
    st.dictionaries(texts, scalars),
    st.dictionaries(texts, nested) | st.lists(texts, unique=True),
]


@pytest.mark.parametrize("has_kernel", [entries._HAS_KERNEL, False], ids=["kernel", "python"])
@given(st.one_of([st.lists(kind, min_size=1, max_size=4) for kind in token_kinds]))
def test_agrees_with_python_crfsuite(named_rows, has_kernel, sequence):
    expected = [[], pycrfsuite.ItemSequence(sequence).items()]
    with patch.object(entries, "_HAS_KERNEL", has_kernel):
        encoder, matrix = FeatureEncoder.fit([[], sequence])
        assert named_rows(encoder, matrix) == expected
        assert named_rows(encoder, encoder.transform([[], sequence])) == expected


def test_repeated_attributes_add(named_rows):
    X = [[["a", "a"], {"k": "x", "k:x": 2}]]
    assert named_rows(*FeatureEncoder.fit(X)) == [[{"a": 2}, {"k:x": 3}]]


def test_unseen_attributes_take_their_values_with_them(named_rows):
    encoder, _ = FeatureEncoder.fit([[{"a": 1, "b": 1}]])
    matrix = encoder.transform([[{"new": 5, "b": -1}, {"new": 6}, {"a": 2}]])
    assert named_rows(encoder, matrix) == [[{"b": -1}, {}, {"a": 2}]]


def test_values_of_one_are_not_stored():
    assert len(FeatureEncoder.fit([[{"a": "b", "c": True, "d": 1.0}]])[1].values) == 0


@pytest.mark.parametrize("name", ["", "a\nb", "a ", "\0", "\0a\0", "\ud800", "\ud83d\ude00", "😀"])
def test_any_string_round_trips(name):
    encoder, _ = FeatureEncoder.fit([[[name, "a"]], [{name: name}]])
    restored = FeatureEncoder.from_state(*encoder.state())
    assert restored.attribute_names() == [name, "a", f"{name}:{name}"]
    assert restored.transform([[[name]]]).indices.tolist() == [0]


def test_a_set_is_read_in_sorted_order():
    encoder, _ = FeatureEncoder.fit([[{"k": set("hgfedcba")}]])
    assert encoder.attribute_names() == [f"k:{letter}" for letter in "abcdefgh"]


def test_subclasses_read_like_their_bases(named_rows):
    X = [[OrderedDict({np.str_("k"): np.str_("x"), "n": np.int8(2), "t": np.True_})]]
    assert named_rows(*FeatureEncoder.fit(X)) == [[{"k:x": 1, "n": 2, "t": 1}]]


def test_many_tokens_and_a_large_token(named_rows):
    tokens = [{f"k{i % 700}": float(i)} for i in range(2500)]
    assert named_rows(*FeatureEncoder.fit([tokens])) == [tokens]
    large = {f"{i:0100}": i for i in range(500)}
    assert named_rows(*FeatureEncoder.fit([[large]])) == [[large]]


def test_reading_keeps_no_reference_to_the_input():
    token = {"key": "".join(["va", "lué"]), "number": float("2.5")}
    watched = [token, *token.values()]
    before = list(map(sys.getrefcount, watched))
    FeatureEncoder.fit([[token]])
    assert list(map(sys.getrefcount, watched)) == before


def test_vectors_become_dense_columns(named_rows):
    u, v = np.array([1, 2], np.float32), np.array([3], np.float32)
    encoder, matrix = FeatureEncoder.fit([[{"u": u, "w": "a"}, {"n": {"v": v}}], [{}]])
    assert encoder.dense_names == ["u[0]", "u[1]", "n:v[0]"]
    assert named_rows(encoder, matrix) == [[{"w:a": 1}, {}], [{}]]
    assert matrix.dense.tolist() == [[1, 2, 0], [0, 0, 3], [0, 0, 0]]
    assert matrix.dense.dtype == np.float32
    dense = encoder.transform([[{"n": {"v": np.array([0.1])}, "u": u}]]).dense
    assert dense.tolist() == [[1, 2, 0.1]]
    with pytest.raises(ValueError, match="key 'new': the training data had no vector"):
        encoder.transform([[{"new": u}]])


@pytest.mark.parametrize(
    ("token", "message"),
    [
        ({"k": None}, "key 'k': None"),
        ({"k": ("a", "b")}, r"key 'k': .*\(tuple\)"),
        ({"k": [0.5]}, "key 'k': .*NumPy array"),
        ({"k": {"n": None}}, "key 'k:n': None"),
        ({"k": float("nan")}, "key 'k': .*nan.*finite"),
        ({"k": np.float32("-inf")}, "key 'k': .*-inf.*finite"),
        ({"k": 10**400}, "key 'k'"),
        ({"k": np.complex128(1j)}, "key 'k'"),
        ({"k": np.array("1")}, "key 'k'"),
        ({3: 1.0}, r"3 \(int\) is not a string"),
        (["a", None], "None .* is not a string"),
        ({"v": np.ones(3)}, "key 'v': expected 2 values, not 3"),
        ({"v": np.ones((1, 2))}, "key 'v': a vector is a 1-D array"),
        ({"v": np.array([0, np.nan])}, "key 'v': value 1 is nan"),
        ("word", "of one type"),
        (("a", "b"), "of one type"),
        (None, "a token is a string"),
    ],
)
def test_a_bad_token_is_reported_with_its_place(token, message):
    first = {"v": np.ones(2)} if "key 'v'" in message else {"a": 1}
    with pytest.raises(ValueError, match=f"sequence 2, token 1.*{message}"):
        FeatureEncoder.fit([[first], [], [{}, token]])
