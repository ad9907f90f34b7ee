import re
from collections import Counter
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from latticework import read_corpus
from latticework.features import expansion
from latticework.features.encoder import FeatureEncoder

cells = st.sampled_from(["", "a", "b", "ab", "a/b", "_B-1"]) | st.text("aé字\0\n/\ud800😀")
corpora = st.lists(st.lists(st.tuples(cells, cells), max_size=12), max_size=5)
macros = st.builds("%x[{},{}]".format, st.integers(-8, 8) | st.just(0), st.integers(0, 1))
lines = st.lists(macros | st.sampled_from(["/", "a", "é:"]), max_size=4).map("".join)
templates = st.lists(lines.map("U{}".format), min_size=1, max_size=5)


def expand(line, sequence, position):
    def cell(match):
        row = position + int(match[1])
        if row < 0:
            return f"_B{row}"
        if row >= len(sequence):
            return f"_B+{row - len(sequence) + 1}"
        return sequence[row][int(match[2])]

    return re.sub(r"%x\[(-?\d),(\d)\]", cell, line)


def expand_all(template, X):
    return [[[expand(line, s, i) for line in template] for i in range(len(s))] for s in X]


def check_against_naive_expansion(named_rows, template, train, test):
    encoder, matrix = FeatureEncoder.fit(train, "\n".join([*template, "B"]))
    expected = expand_all(template, train)
    known = dict.fromkeys(name for sequence in expected for token in sequence for name in token)
    assert encoder.attribute_names() == list(known)
    assert named_rows(encoder, matrix) == [list(map(Counter, sequence)) for sequence in expected]
    assert named_rows(encoder, encoder.transform(test)) == [
        [Counter(name for name in token if name in known) for token in sequence]
        for sequence in expand_all(template, test)
    ]


@given(templates, corpora.filter(any), corpora, st.sampled_from([1, 40, 2**21]))
def test_agrees_with_naive_expansion(named_rows, template, train, test, block):
    with patch.object(expansion, "_BLOCK", block):
        check_against_naive_expansion(named_rows, template, train, test + train)


def test_agrees_with_naive_expansion_on_real_data(named_rows, data_file):
    X = read_corpus(data_file("conll2000/train.txt")).tokens
    template = ["U", "U0:%x[-1,0]", "U1:%x[0,0]/%x[1,0]", "U2:%x[-1,1]/%x[0,1]"]
    check_against_naive_expansion(named_rows, template, X[:300], X[300:500])


def test_a_line_with_more_combinations_than_an_integer_holds(named_rows):
    X = [[(str(i),) for i in range(60)]]
    template = ["U" + "/".join(f"%x[{row},0]" for row in range(-8, 9))]
    check_against_naive_expansion(named_rows, template, X, X)


def test_a_million_tokens_in_one_sequence():
    X = [["a", "b"] * 500_000]
    encoder, matrix = FeatureEncoder.fit(X, "U0:%x[0,0]\nU1:%x[-1,0]\nU2")
    assert encoder.n_attributes == 6
    assert len(matrix.indices) == 3_000_000
    assert np.array_equal(encoder.transform(X).indices, matrix.indices)


def test_a_very_long_word():
    word = "ab" * 200_000
    encoder, _ = FeatureEncoder.fit([[word + "c", word + "d"]], "U%x[0,0]")
    assert encoder.attribute_names() == [f"U{word}c", f"U{word}d"]
    assert encoder.transform([[word, word + "d"]]).indices.tolist() == [1]
