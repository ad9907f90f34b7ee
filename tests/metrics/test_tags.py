import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latticework.metrics.tags import TagSet
from tests.metrics.tagged import SCHEMES, flatten, span_lists, write


@given(
    st.lists(span_lists(9, ("PER", "ARGM-LOC", "")), max_size=4),
    st.sampled_from(SCHEMES),
    st.booleans(),
)
def test_spans_written_in_any_scheme_are_read_back(sequences, scheme, lower_case):
    tagged = [write(spans, 9, scheme) for spans in sequences]
    if lower_case:
        tagged = [[tag[0].lower() + tag[1:] for tag in row] for row in tagged]
    labels, ids, offsets = flatten(tagged)
    tags = TagSet(labels)
    starts, stops = tags.spans(ids, offsets)
    assert starts.dtype == stops.dtype == np.int64
    assert [(a, b, tags.types[ids[a]]) for a, b in zip(starts, stops, strict=True)] == [
        (9 * index + start, 9 * index + stop, name)
        for index, spans in enumerate(sequences)
        for start, stop, name in spans
    ]


def test_the_type_is_all_that_follows_the_first_hyphen():
    tags = TagSet(["B-ARGM-LOC", "I", "O", "junk", 3, ""])
    assert tags.types == ["ARGM-LOC", "", None, None, None, None]


def test_only_an_open_span_of_the_same_type_is_continued():
    labels = ["O", "B-X", "I-X", "E-X", "S-X", "I-Y"]
    pairs = {(labels[i], labels[j]) for i, j in np.argwhere(TagSet(labels).continues)}
    assert pairs == {("B-X", "I-X"), ("B-X", "E-X"), ("I-X", "I-X"), ("I-X", "E-X"), ("I-Y", "I-Y")}


def test_spans_stop_at_unlabelled_tokens_and_survive_empty_sequences():
    starts, stops = TagSet(["I-X"]).spans(np.array([0, 0, -1, 0, 0]), np.array([0, 0, 4, 4, 5, 5]))
    assert (starts.tolist(), stops.tolist()) == ([0, 3, 4], [2, 4, 5])


@pytest.mark.parametrize(
    "labels",
    ["O", "B I", "b i o", "B M E S", "B I O junk", "B I O M", "B-X junk", "B-X I-X O [CLS] [SEP]"],
)
def test_span_tags_are_recognised_despite_a_stray_label(labels):
    assert TagSet(labels.split()).is_span_tagging


@pytest.mark.parametrize(
    "labels",
    [
        ["NOUN", "VERB"],
        ["IN", "SYM", "EX", "LS", "MD", "UH", "-LRB-"],
        ["I", "O", "B", "S", "N", "V"],
        ["S", "M", "L"],
        ["M-SG", "M-PL", "F-SG", "F-PL"],
        string.ascii_lowercase,
        [0, 1, 2],
    ],
)
def test_other_labels_are_not_taken_for_span_tags(labels):
    assert not TagSet(labels).is_span_tagging
