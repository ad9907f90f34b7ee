"""Nested spans, against every set of spans on a short sequence."""

import io
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

import latticework as lw
from latticework.data.modelfile.container import parse_model
from latticework.structures import NestedSpans

X = [list("abc"), list("d"), list("cab"), list("bdd"), list("dd")]
# Each type lies in the other, one lies in itself, and two share an extent.
Y = [
    [(0, 3, "A"), (0, 1, "A"), (2, 3, "B")],
    [(0, 1, "A"), (0, 1, "B")],
    [(0, 2, "B"), (1, 2, "A")],
    [(0, 3, "A")],
    [],
]
NESTINGS = {"A", "B", "AA", "AB", "BA"}


def every_output(n):
    """The sets of spans that do not cross, and whose nestings training saw."""
    spans = [(a, b, name) for a in range(n) for b in range(n, a, -1) for name in "AB"]
    for chosen in (each for size in range(2 * n + 1) for each in combinations(spans, size)):
        crosses = any(a < c < b < d for (a, b, _), (c, d, _) in combinations(chosen, 2))
        nestings = (
            "".join(name for a, b, name in chosen[: k + 1] if a <= start and stop <= b)
            for k, (start, stop, _) in enumerate(chosen)
        )
        if not crosses and NESTINGS.issuperset(nestings):
            yield list(chosen)


@pytest.fixture(scope="module")
def model():
    return lw.CRF(structure="nested").fit(X, Y)


def test_the_invariants_hold():
    lw.structures.check("nested", zip(X, Y, strict=True))


@pytest.mark.parametrize("scale", [1, 300])  # The second needs log space.
def test_each_set_of_spans_counts_once(model, scale):
    model = lw.CRF(structure="nested").fit(X, Y)
    model._model = model._model.with_weights(scale * model._model.all_weights)
    outputs, by_span = list(every_output(3)), Counter()
    probabilities = np.exp(model.log_probability([X[0]] * len(outputs), outputs))
    assert probabilities.sum() == pytest.approx(1)
    assert sorted(each.labels for each in model.predict_kbest(X[:1], 999)[0]) == sorted(outputs)
    for output, probability in zip(outputs, probabilities, strict=True):
        by_span.update(dict.fromkeys(output, probability))
    found = {(s.start, s.stop, s.label): s.probability for s in model.predict_spans(X[:1])[0]}
    assert found == pytest.approx({span: by_span[span] for span in Y[0]})


@pytest.mark.parametrize("learner", [lw.CRF, lw.StructuredSVM])
def test_the_training_spans_come_back_from_a_file(learner):
    learner(structure="nested", l2=0.01).fit([*X, []], [*Y, []]).save(file := io.BytesIO())
    assert lw.load_predictor(file.getvalue()).predict([*X, []]) == [*Y, []]


def test_the_order_of_the_spans_and_repeats_do_not_matter(model):
    other = lw.CRF(structure="nested").fit(X, [[*map(list, y[::-1]), *y] for y in Y])
    assert other.state_features_ == pytest.approx(model.state_features_)


def test_a_nesting_that_training_lacked_has_no_probability(model):
    y = [[(0, 2, "B"), (0, 1, "B")], [(0, 1, "C")], [(0, 2, "C"), (0, 1, "A")]]
    assert model.log_probability(X[:1] * 3, y) == [-np.inf] * 3


def test_a_long_sequence_takes_linear_time(model):
    (spans,) = model.predict_spans([list("abc") * 3000])
    assert all(0 < span.probability <= 1 for span in spans)


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, 2, "A"), (1, 3, "B")], r"y, sequence 1: the spans \(0, 2, 'A'\) and .* cross"),
        ([(1, 4, "A")], "0 <= start < stop <= 3"),
        ([(1, 1, "A")], "0 <= start < stop <= 3"),
        (["B-A", "I-A", "O"], r"a span is \(start, stop, label\)"),
        ([(0, 1, None)], r"a span is \(start, stop, label\)"),
        (None, "it needs a list"),
        ([(0, 1, k) for k in range(40)], "nested 40 deep.*LATTICEWORK_MAX_SPAN_DEPTH"),
    ],
)
def test_bad_spans_are_refused(spans, message):
    with pytest.raises(ValueError, match=message):
        lw.CRF(structure="nested").fit([X[0]] * 2, [[], spans])


def test_too_many_types_meet_a_limit():
    with pytest.raises(ValueError, match="LATTICEWORK_MAX_SPAN_STEPS"):
        lw.CRF(structure="nested").fit([["a"]] * 500, [[(0, 1, k)] for k in range(500)])


def test_a_flat_learner_names_the_structure():
    with pytest.raises(ValueError, match='structure="nested"'):
        lw.CRF().fit(X, Y)


@pytest.mark.parametrize(
    "damage", [{"types": ["A"]}, {"nestings": [[[0, 1], 1]]}, {"nestings": [[[0], 0], [[1], 1]]}]
)
def test_a_damaged_grammar_is_refused(model, damage):
    model.save(file := io.BytesIO())
    header = parse_model(io.BytesIO(file.getvalue()), "model").header["model"]
    with pytest.raises(ValueError, match=r"disagree|a length must be"):
        NestedSpans().restored(header | damage, {})


def test_scores_count_the_spans_of_all_levels():
    predicted = [[(0, 3, "A"), (0, 1, "B")], [(0, 1, "B")], [], [], []]
    scores = lw.metrics.nested_scores(Y, predicted)
    assert (scores["precision"], scores["recall"]) == (2 / 3, 2 / 8)
    assert scores["types"]["B"]["f1"] == 2 / 5
    with pytest.raises(ValueError, match="only one of gold and predicted has a sequence 1"):
        lw.metrics.nested_scores(Y, predicted[:1])
