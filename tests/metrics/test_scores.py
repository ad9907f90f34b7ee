import json
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from latticework.metrics import evaluate, span_f1, span_precision, span_recall
from tests.metrics.tagged import SCHEMES, read_column, rows, span_lists, write

LENGTH = 10
SPAN_PAIRS = st.lists(st.tuples(span_lists(LENGTH), span_lists(LENGTH)), min_size=1, max_size=4)


def written(pairs, scheme):
    return [[write(pair[side], LENGTH, scheme) for pair in pairs] for side in (0, 1)]


def counts(scores):
    return scores["gold"], scores["predicted"], scores["correct"]


@pytest.fixture
def reference(data_file):
    output = data_file("format-cases/conlleval/output.txt")
    result = data_file("format-cases/conlleval/result.txt").read_text().splitlines()
    return read_column(output, -2), read_column(output, -1), result


def figures(line):
    return re.findall(r"(?<![\w.])\d+(?:\.\d+)?", line)


def test_the_text_report_shows_every_figure_of_conlleval(reference):
    gold, predicted, (totals, overall, *per_type) = reference
    text = str(evaluate(gold, predicted))
    shown = {line.split()[0]: figures(line) for line in text.splitlines() if line}
    accuracy, _, tokens = shown["accuracy:"]
    assert [tokens, *shown["all"][3:]] == figures(totals)
    assert [accuracy, *shown["all"][:3]] == figures(overall)
    for line in per_type:
        precision, recall, f1, _, found, _ = shown[line.split(":")[0].strip()]
        assert [precision, recall, f1, found] == figures(line)
    assert "mode: conlleval" in text


def test_the_dict_and_the_single_scores_agree_with_conlleval(reference):
    gold, predicted, (_, overall, *_) = reference
    scores = json.loads(json.dumps(evaluate(gold, predicted).as_dict()))
    fractions = [scores[key] for key in ("accuracy", "precision", "recall", "f1")]
    assert [f"{100 * value:.2f}" for value in fractions] == figures(overall)
    singles = [score(gold, predicted) for score in (span_precision, span_recall, span_f1)]
    assert singles == fractions[1:]


@given(SPAN_PAIRS, st.sampled_from(SCHEMES), st.sampled_from(["conlleval", "strict"]))
def test_the_same_entities_score_the_same_in_every_scheme(pairs, scheme, mode):
    scores = evaluate(*written(pairs, scheme), mode=mode, scheme=scheme).as_dict()
    gold = Counter(span[2] for left, _ in pairs for span in left)
    predicted = Counter(span[2] for _, right in pairs for span in right)
    correct = Counter(span[2] for left, right in pairs for span in set(left) & set(right))
    assert {name: counts(row) for name, row in scores["types"].items()} == {
        name: (gold[name], predicted[name], correct[name]) for name in gold | predicted
    }
    assert scores["ill_formed"] == {"gold": 0, "predicted": 0}


@given(SPAN_PAIRS, st.sampled_from(SCHEMES))
def test_well_formed_tags_are_not_faulted_when_no_scheme_is_named(pairs, scheme):
    gold, predicted = written(pairs, scheme)
    assert evaluate(gold, predicted).as_dict()["ill_formed"] == {"gold": 0, "predicted": 0}


@given(SPAN_PAIRS, st.sampled_from(SCHEMES))
def test_partial_matching_is_a_largest_one_to_one_matching(pairs, scheme):
    expected = 0
    for gold, predicted in pairs:
        overlaps = [[s == t and a < d and c < b for c, d, t in predicted] for a, b, s in gold]
        table = np.array(overlaps, int).reshape(len(gold), len(predicted))
        expected += table[linear_sum_assignment(table, maximize=True)].sum()
    assert evaluate(*written(pairs, scheme), mode="partial").as_dict()["correct"] == expected


@given(SPAN_PAIRS, st.sampled_from(["conlleval", "strict", "partial"]))
def test_counts_add_up_over_chunks(pairs, mode):
    def count(chunk):
        return counts(evaluate(*written(chunk, "IOB2"), mode=mode, scheme="IOB2").as_dict())

    assert count(pairs) == tuple(np.add(count(pairs[:1]), count(pairs[1:])))


def test_io_tags_merge_only_neighbours_of_one_type():
    scores = evaluate(rows("I-X I-X I-Y O I-X"), rows("I-X I-X I-Y I-X I-X")).as_dict()
    assert (counts(scores), scores["scheme"]) == ((3, 3, 2), "IO")


def test_an_inside_tag_without_a_beginning_counts_by_default_but_not_in_strict_mode():
    gold, predicted = rows("O B-X I-X O B-Y"), rows("O I-X I-X O B-Y")
    for mode, expected in [("conlleval", (2, 2, 2)), ("strict", (2, 1, 1))]:
        report = evaluate(gold, predicted, mode=mode)
        assert counts(report.as_dict()) == expected
        assert report.as_dict()["ill_formed"] == {"gold": 0, "predicted": 1}
        assert f"mode: {mode}" in str(report)


@pytest.mark.parametrize("score", [evaluate, span_f1])
def test_strict_mode_warns_when_it_leaves_out_gold_spans(score):
    tags = rows("S-X O B-X I-X O S-X")
    with pytest.warns(UserWarning, match="ill-formed in IOBES were left out: 1") as caught:
        score(tags, tags, mode="strict")
    assert caught[0].filename == __file__


def test_a_scheme_is_honoured_or_refused_but_never_ignored():
    gold, predicted = rows("O B-X"), rows("O I-X")
    assert evaluate(gold, predicted, scheme="IOB1").as_dict()["ill_formed"]["gold"] == 1
    assert span_f1(gold, predicted, mode="strict", scheme="IOB2") == 0
    with pytest.raises(ValueError, match="add mode='strict'"):
        span_f1(gold, predicted, scheme="IOB2")


@pytest.mark.parametrize("options", [{"mode": "lenient"}, {"scheme": "BIOX"}, {"scheme": ""}])
def test_unknown_options_are_refused_with_the_choices(options):
    with pytest.raises(ValueError, match=r"unknown .* use one of"):
        evaluate(rows("O"), rows("O"), **options)


@pytest.mark.parametrize("labels", [["NOUN", "VERB", "INTJ"], [0, 1, 2]])
def test_labels_that_are_not_tags_get_accuracy_and_no_span_scores(labels):
    report = evaluate([labels], [labels[::-1]])
    assert report.as_dict()["accuracy"] == 1 / 3
    assert "f1" not in report.as_dict()
    assert "not span tags" in str(report)
    with pytest.raises(ValueError, match=f"{labels[0]!r}.*use token accuracy"):
        span_f1([labels], [labels])
    with pytest.raises(ValueError, match="use token accuracy"):
        evaluate([labels], [labels], mode="strict")


def test_a_stray_label_is_named_and_leaves_span_scoring_on():
    gold, predicted = rows("B-X I-X PER O"), rows("B-X I-X O O")
    report = evaluate(gold, predicted)
    assert (report.as_dict()["f1"], report.as_dict()["odd_labels"]) == (1, {"PER": 1})
    assert "'PER'" in str(report)
    with pytest.warns(UserWarning, match="read as O: 'PER'"):
        assert span_f1(gold, predicted) == 1


def test_garbled_predictions_leave_span_scoring_on():
    assert counts(evaluate(rows("B-X O O O"), rows("one two three four")).as_dict()) == (1, 0, 0)


@pytest.mark.parametrize("tags", [[], [[]], rows("O O", "O"), rows("_")])
@pytest.mark.parametrize("mode", ["conlleval", "strict", "partial"])
def test_data_without_spans_has_a_defined_empty_report(tags, mode):
    report = evaluate(tags, tags, mode=mode)
    assert (report.as_dict()["f1"], report.as_dict()["types"]) == (0, {})
    assert "0.00%" in str(report)
    assert span_f1(tags, tags, mode=mode) == 0


@given(SPAN_PAIRS, st.sampled_from(SCHEMES), st.integers(0, LENGTH - 1))
def test_an_unlabelled_token_cuts_both_sides_and_makes_no_span_ill_formed(pairs, scheme, hole):
    def halves(tagged):
        return [half for row in tagged for half in (row[:hole], row[hole + 1 :])]

    gold, predicted = written(pairs, scheme)
    holed = [[*row[:hole], None, *row[hole + 1 :]] for row in gold]
    scores = evaluate(holed, predicted, mode="strict", scheme=scheme).as_dict()
    assert scores["types"] == evaluate(halves(gold), halves(predicted)).as_dict()["types"]
    assert scores["unlabelled_tokens"] == len(pairs)
