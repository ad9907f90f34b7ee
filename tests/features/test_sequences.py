from collections import namedtuple

import numpy as np
import pytest
from scipy import sparse

from latticework.features.encoder import FeatureEncoder


class Frame:
    """Like a DataFrame, it has two dimensions and iterates over its column names."""

    ndim = 2

    def __iter__(self):
        return iter(["word", "tag"])


@pytest.mark.parametrize(
    "X",
    [
        "a sentence",
        None,
        ["a", "flat", "list"],
        [{"a": 1}, {"b": 1}],
        [{"a", "b"}],
        [None],
        [[0.5, 1.5]],
        np.ones((3, 2)),
        list(np.ones((3, 2))),
        sparse.csr_array(np.eye(2)),
        Frame(),
        list(Frame()),
    ],
)
def test_wrong_nesting_says_what_is_expected(X):
    with pytest.raises(ValueError, match="X must be a list of sequences"):
        FeatureEncoder.fit(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "no tokens"),
        ([[], []], "no tokens"),
        ([["a"], [], [{"a": 1}]], "sequence 2 are ready-made.*sequence 0 are words"),
        ([np.ones((1, 1)), ["a"]], "sequence 1 are words"),
        ([["a"], ["b", ("c",)]], "sequence 1, token 1 .*of one type"),
        ([[("a", "b"), "cd"]], "sequence 0, token 1 .*of one type"),
        ([[("a", "b"), ["c", "d"]]], "sequence 0, token 1 .*of one type"),
        ([["a", None]], "sequence 0, token 1 is None"),
        ([["a", b"b"]], r"sequence 0, token 1 .*\(bytes\)"),
        ([[("a", "b"), ("c",), ("d", "e", "f")]], "token 1: .*1 column.*first token has 2"),
        ([[("a", 1.5)]], "sequence 0, token 0: column 1 is 1.5"),
        ([[()]], "the tuple is empty"),
        ([[np.ones(2)]], "Stack a sequence's vectors"),
        ([np.array([["a", "b"]])], "list of tuples"),
    ],
)
def test_bad_tokens_are_reported_with_their_place(X, message):
    with pytest.raises(ValueError, match=message):
        FeatureEncoder.fit(X)


def test_other_containers_read_like_lists(named_rows):
    expected = named_rows(*FeatureEncoder.fit([["a", "b"]]))
    word = namedtuple("word", "form")
    for X in (
        [("a", "b")],
        [iter("ab")],
        np.array([["a", "b"]]),
        [list(np.array(["a", "b"]))],
        [[word("a"), word("b")]],
    ):
        assert named_rows(*FeatureEncoder.fit(X)) == expected
