import string
from importlib.resources import files
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latticework.structures.chain.schemes import allowed_tags, infer_scheme
from tests.metrics.tagged import (
    PREFIXES,
    SCHEMES,
    flatten,
    lay_out,
    read_column,
    rows,
    span_lists,
    write,
)

SMALL = [
    lay_out([(1, None), (5, "X"), (1, "X"), (1, None)]),
    lay_out([(1, "Y"), (2, "Y"), (1, None), (2, "X")]),
    lay_out([(2, "X"), (1, "X"), (1, None), (1, "Y"), (1, None)]),
]


def infer(sequences):
    return infer_scheme(*flatten(sequences))


def permits(labels, scheme):
    first, pairs, last = allowed_tags(labels, scheme)

    def is_allowed(tags):
        ids = [labels.index(tag) for tag in tags]
        return first[ids[0]] and last[ids[-1]] and all(pairs[pair] for pair in pairwise(ids))

    return is_allowed


def windows(sequences, size):
    tags = [tag for row in sequences for tag in row]
    return [tags[start : start + size] for start in range(0, len(tags), size)]


def every_segmentation(length):
    if length == 0:
        yield []
    for size, name in product(range(1, length + 1), [None, "X", "Y"]):
        for rest in every_segmentation(length - size):
            yield [(size, name), *rest]


def iob2_spans(tags):
    spans = []
    for position, tag in enumerate(tags):
        if tag != "O":
            extends = tag[0] == "I" and spans and spans[-1][1:] == (position, tag[2:])
            spans.append((spans.pop()[0] if extends else position, position + 1, tag[2:]))
    return spans


@pytest.mark.parametrize("scheme", PREFIXES)
@pytest.mark.parametrize("length", [1, 2, 3, 4])
def test_the_allowed_paths_are_exactly_those_that_the_scheme_writes(scheme, length):
    def written(length):
        return {tuple(write(*lay_out(pieces), scheme)) for pieces in every_segmentation(length)}

    labels = sorted(set().union(*written(3)))
    paths = product(labels, repeat=length)
    assert set(filter(permits(labels, scheme), paths)) == written(length)


def test_labels_that_the_scheme_lacks_stay_available():
    is_allowed = permits(["O", "B-X", "I-X", "S-X", "junk"], "IOB2")
    assert is_allowed(["junk", "B-X", "S-X"])
    assert not is_allowed(["junk", "I-X"])
    assert not is_allowed(["S-X", "I-X"])


@pytest.mark.parametrize("name", ["BIOX", "", None, ["IOB2"]])
def test_an_unknown_scheme_is_refused(name):
    with pytest.raises(ValueError, match="unknown tag scheme"):
        allowed_tags(["O"], name)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_no_single_stray_tag_changes_the_scheme_of_small_data(scheme):
    clean = [write(spans, length, scheme) for spans, length in SMALL]
    assert infer(clean) == scheme
    strays = ["O", "junk", None, "S-NEW", *(f"{prefix}-X" for prefix in "BIESU")]
    for index, row in enumerate(clean):
        for position, stray in product(range(len(row)), strays):
            changed = [*row[:position], stray, *row[position + 1 :]]
            found = infer([*clean[:index], changed, *clean[index + 1 :]])
            assert found == scheme, changed


@pytest.mark.parametrize(
    ("usual", "stray"),
    [("B-X I-X O", "O I-X O"), ("B-X I-X O", "I-X O"), ("O B-X I-X", "O S-X O"), ("B I", "O I")],
)
def test_a_stray_tag_does_not_outvote_spans_at_the_ends_of_sequences(usual, stray):
    assert infer(rows(usual, usual, stray)) == "IOB2"


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("size", [2, 3, 7])
def test_windows_that_cut_entities_keep_the_scheme(scheme, size):
    pieces = [(1, None), (20, "X"), (9, "X"), (1, "X")] * 10 + [(1, None), (30, "RARE")]
    assert infer(windows([write(*lay_out(pieces), scheme)], size)) == scheme


@given(st.lists(span_lists(6), min_size=1, max_size=3), st.sampled_from(list(PREFIXES)))
def test_the_inferred_scheme_permits_all_of_any_consistent_data(sequences, scheme):
    tagged = [write(spans, 6, scheme) for spans in sequences]
    if (found := infer(tagged)) is not None:
        assert all(map(permits(flatten(tagged)[0], found), tagged))


def test_unlabelled_tokens_are_no_evidence_against_a_scheme():
    assert infer(rows("O B-X I-X O", "O B-X _ I-X", "O _ I-X O", "_ I-X _ I-X")) == "IOB2"


def test_data_that_cannot_tell_schemes_apart_gets_no_constraints():
    assert infer(rows("O I-X I-X O I-Y")) == "IO"
    assert infer(rows(*["B-X I-X O"] * 5, *["I-X I-X O"] * 4)) is None
    assert infer(rows("O B-X I-X O", "O S-X O")) is None


def test_a_type_that_is_always_written_another_way_is_not_forbidden():
    assert infer(rows(*["O B-X I-X O"] * 200, *["O I-Y O"] * 3)) is None


def test_a_scheme_that_leaves_some_length_without_a_path_is_not_imposed():
    assert infer(rows("B E B M E B E")) is None


@pytest.mark.parametrize(
    "labels",
    [
        ["NOUN", "VERB", "I", "O", "B", "S"],
        ["I", "O", "B", "S"],
        ["B", "I", "O"],
        ["O", "B-X", "I-X", "B-Y", "I-Y"],
        ["O"],
        list(string.ascii_lowercase),
        [0, 1, 2],
    ],
)
def test_labels_in_random_order_follow_no_scheme(labels):
    assert infer(np.random.default_rng(0).choice(labels, (30, 8)).tolist()) is None


@pytest.mark.parametrize("sequences", [[], [[]], [[None]]])
def test_data_without_labels_follows_no_scheme(sequences):
    assert infer(sequences) is None


@pytest.mark.parametrize("name", ["conll2000/test.txt", "conll2002/esp.testa"])
def test_real_data_keeps_its_scheme_whole_and_in_windows(data_file, name):
    original = read_column(data_file(name), -1)
    assert infer(original) == "IOB2"
    spans = [(iob2_spans(row), len(row)) for row in original]
    for scheme in SCHEMES:
        converted = [write(*sequence, scheme) for sequence in spans]
        assert infer(converted) == infer(windows(converted, 16)) == scheme


def test_real_parts_of_speech_follow_no_scheme(data_file):
    assert infer(read_column(data_file("conll2000/test.txt"), 1)) is None


def test_the_demo_corpus_is_well_formed_iob2():
    tagged = read_column(files("latticework") / "datasets" / "recipes.conll", 1)
    assert infer(tagged) == "IOB2"
    assert all(map(permits(flatten(tagged)[0], "IOB2"), tagged))
