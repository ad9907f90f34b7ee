"""Segments, against the spans that `metrics` reads in every tagging of a short sequence."""

import io
import warnings
from collections import Counter

import numpy as np
import pytest

import latticework as lw
from latticework.metrics.tags import TagSet

WORDS = [list("abcdefg"), list("gdb"), list("abgg")]
# Two neighbours of one type, a span of three, and a single one.
TAGS = {
    "IOB2": "B-A I-A I-A B-A O B-B O | O B-A O | B-B I-B O O",
    "IOB1": "I-A I-A I-A B-A O I-B O | O I-A O | I-B I-B O O",
    "IOE2": "I-A I-A E-A E-A O E-B O | O E-A O | I-B E-B O O",
    "IOE1": "I-A I-A E-A I-A O I-B O | O I-A O | I-B I-B O O",
    "IO": "I-A I-A I-A I-B O I-B O | O I-A O | I-B I-B O O",
    "IOBES": "B-A I-A E-A S-A O S-B O | O S-A O | B-B E-B O O",
    "BILOU": "P-B P-I P-L P-U O Q-U O | O P-U O | Q-B Q-L O O",
    "BMES": "B M E S S B E | S B E | B M M E",
    "GROBID": "I-<a> <a> <a> I-<a> <other> I-<b> <b> | <other> I-<a> <a> | I-<b> <b> <b> I-<a>",
}


def tags_of(scheme):
    return [part.split() for part in TAGS[scheme].split("|")]


def fitted(scheme="IOB2", **settings):
    return lw.CRF(structure="segments", **settings).fit(WORDS, tags_of(scheme))


def spans_of(tags, model):
    read = TagSet(model.classes_)
    ids = np.array(list(map(model.classes_.index, tags)))
    starts, stops = read.spans(ids, np.array([0, len(ids)]))
    return [(read.types[ids[a]], a, b) for a, b in zip(starts, stops, strict=True)]


@pytest.mark.parametrize("scheme", TAGS)
def test_each_scheme_comes_back_as_it_went_in(scheme):
    model = fitted(scheme, l2=0.01)
    model.save(file := io.BytesIO())
    assert model.tag_scheme_ == scheme
    assert lw.load_predictor(file.getvalue()).predict([*WORDS, []]) == [*tags_of(scheme), []]


@pytest.mark.parametrize("scheme", TAGS)
def test_probabilities_are_sums_over_all_taggings(scheme):
    model, x = fitted(scheme, l2=2), list("abcd")
    (every,) = model.predict_kbest([x], 10_000)
    taggings, by_tag, by_span = [each.labels for each in every], Counter(), Counter()
    assert len(set(map(tuple, taggings))) == len(taggings)
    assert sum(each.probability for each in every) == pytest.approx(1)
    logs = model.log_probability([x] * len(every), taggings)
    assert logs == pytest.approx([each.log_probability for each in every])
    for each in every:
        by_tag.update(dict.fromkeys(enumerate(each.labels), each.probability))
        by_span.update(dict.fromkeys(spans_of(each.labels, model), each.probability))
    for t, row in enumerate(model.predict_marginals([x])[0]):
        assert row == pytest.approx({tag: by_tag[t, tag] for tag in model.classes_})
    found = {span[:3]: span.probability for span in model.predict_spans([x])[0]}
    assert found == pytest.approx({span: by_span[span] for span in spans_of(taggings[0], model)})


@pytest.mark.parametrize("scheme", ["IO", "IOE1", "BMES"])
def test_the_invariants_hold(scheme):
    lw.structures.check("segments", zip(WORDS, tags_of(scheme), strict=True))


def test_a_span_is_told_by_its_words_together():
    """No chain on single words can learn this exclusive or of a span's ends."""
    X = [[first, "-", last] for first in "ab" for last in "ab"] * 5
    y = [["B-P", "I-P", "I-P"] if x[0] == x[2] else ["B-Q", "I-Q", "I-Q"] for x in X]
    assert lw.CRF(template="U:%x[0,0]\nB").fit(X, y).score(X, y) < 1
    assert lw.CRF(structure="segments", template="U:%x[0,0]\nB").fit(X, y).score(X, y) == 1


def test_a_span_beyond_max_length_is_learned_with_a_warning():
    model = lw.CRF(structure="segments:max_length=2", l2=0.01)
    with pytest.warns(UserWarning, match="1 of the spans are longer than max_length=2.* has 3"):
        assert model.fit(WORDS, tags_of("IOB2")).predict(WORDS) == tags_of("IOB2")


def test_by_default_a_very_long_span_needs_no_setting():
    X, y = [["(", *"a" * 3000, ")", "b"]], [["B-A", *["I-A"] * 3001, "O"]]
    with warnings.catch_warnings(action="error"):
        model = lw.CRF(structure="segments", tol=0.01).fit([*X, []], [*y, []])
    assert model.predict(X) == y


def test_an_unknown_type_has_no_probability():
    assert fitted().log_probability([["a"]], [["B-Z"]]) == [-np.inf]


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, ["B-A", None], "sequence 0, token 1 has no label"),
        ({}, ["NOUN", "VERB"], "segments need span tags.*'NOUN'"),
        ({}, ["O", "O"], "y has no span"),
        ({}, [(0, 2, "A")], 'structure="nested"'),
        ({"class_weight": "balanced"}, ["B-A", "O"], "class_weight applies only to chains"),
        ({"structure": "segments:max_length=0"}, ["B-A", "O"], "max_length must be a whole"),
        ({"tag_constraints": False}, ["B-A", "O"], "tag_constraints has no effect"),
    ],
)
def test_what_segments_cannot_do_is_refused(settings, y, message):
    with pytest.raises(ValueError, match=message):
        lw.CRF(**{"structure": "segments"} | settings).fit([["a", "b"]], [y])
