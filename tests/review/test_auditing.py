import json
from itertools import product

import numpy as np
import pytest

import latticework as lw
from latticework.metrics.tags import tagged_spans
from latticework.review.disagreements import _differences
from tests.review.recipes import as_texts, lines


def regular(n=40):
    """Lines that a model learns without a mistake."""
    X = [[str(i), ("cups", "tbsp")[i % 2], "of", "brown", "rice"] for i in range(n)]
    return X, [["B-QTY", "B-UNIT", "O", "B-NAME", "I-NAME"] for _ in X]


def test_each_kind_of_error_is_found_and_described():
    X, y = regular()
    y[3][1], y[11][4], y[22][0], y[33][2] = "B-NAME", "O", "O", "B-QTY"
    y[17][3:] = ["B-UNIT", None]  # The span may go on, so it is not judged.
    found = lw.audit(lw.CRF(), X, y)
    assert sorted(suspect[:5] for suspect in found) == [
        (3, 1, 2, "NAME", "UNIT"),
        (11, 3, 5, 'NAME "brown"', "NAME"),
        (22, 0, 1, "(no span)", "QTY"),
        (33, 2, 3, "QTY", "(no span)"),
    ]
    odds = [suspect.probability / max(suspect.given_probability, 1e-300) for suspect in found]
    assert odds == sorted(odds, reverse=True)
    assert "\n    3 [[tbsp]] of brown rice" in str(found)
    assert json.loads(json.dumps(found.as_dict(top=1)))["disagreements"] == 4


def test_the_probabilities_are_sums_over_all_labellings_by_a_model_without_the_example():
    X, y = lines(0, 40)
    X, y = [words[:3] for words in X], [labels[:3] for labels in y]
    folds, found = np.array(lw.cross_validate(lw.CRF(), X, y, folds=2).folds), []
    for fold in (0, 1):
        others = np.flatnonzero(folds != fold)
        found.append(lw.CRF().fit([X[i] for i in others], [y[i] for i in others]))
    suspects = [s for s in lw.audit(lw.CRF(), X, y, folds=2) if s.given_spans and s.proposed_spans]
    assert len(suspects) > 3
    for suspect in suspects:
        words, crf = X[suspect.example], found[folds[suspect.example]]
        every = list(map(list, product(crf.classes_, repeat=len(words))))
        chances, spans = (
            np.exp(crf.log_probability([words] * len(every), every)),
            tagged_spans(every),
        )
        for side, value in (
            (suspect.given_spans, suspect.given_probability),
            (suspect.proposed_spans, suspect.probability),
        ):
            sums = (chances[[span in own for own in spans]].sum() for span in side)
            assert value == pytest.approx(min(sums), rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_the_groups_have_each_differing_span_once_and_do_not_overlap(seed):
    rng = np.random.default_rng(seed)
    gold, predicted = tagged_spans(rng.choice(["O", "B-a", "I-a", "B-b"], (2, 20)).tolist())
    groups = _differences(gold, predicted)
    assert sorted(s for given, _ in groups for s in given) == sorted({*gold} - {*predicted})
    assert sorted(s for _, added in groups for s in added) == sorted({*predicted} - {*gold})
    covered = [{t for a, b, _ in given + added for t in range(a, b)} for given, added in groups]
    assert sum(map(len, covered)) == len(set().union(*covered))


def test_strings_get_characters_and_their_own_spacing():
    texts, spans = as_texts(*regular())
    texts[5], spans[5] = "5  tbsp of brown rice", [(0, 1, "QTY"), (3, 7, "QTY"), (11, 21, "NAME")]
    (suspect,) = lw.audit(lw.CRF(), texts, spans, folds=2)
    assert (suspect.start, suspect.stop, suspect.line) == (3, 7, None)
    assert suspect.context == ("5  ", "tbsp", " of brown rice")
    assert (suspect.given_spans, suspect.proposed_spans) == ([(3, 7, "QTY")], [(3, 7, "UNIT")])


def test_labels_without_spans_are_judged_one_at_a_time_and_a_corpus_gives_the_line(tmp_path):
    X, y = regular()[0], [["NUM", "NOUN", "ADP", "ADJ", "NOUN"] for _ in range(40)]
    y[2][3] = "ADP"
    blocks = ("".join(map("{} {}\n".format, *pair)) for pair in zip(X, y, strict=True))
    (path := tmp_path / "pos.conll").write_text("\n".join(blocks))
    (suspect,) = lw.audit(lw.CRF(), lw.read_corpus(path), folds=2)
    assert (suspect.given, suspect.proposed, suspect.place) == ("ADP", "ADJ", f"{path}:16")
    assert path.read_text().splitlines()[15] == "brown ADP"
    assert suspect.given_probability + suspect.probability == pytest.approx(1, abs=0.02)


def test_nested_spans_are_judged_at_each_level():
    X = regular(20)[0]
    y = [[(0, 2, "AMOUNT"), (0, 1, "QTY"), (1, 2, "UNIT"), (3, 5, "NAME")] for _ in X]
    y[4], y[9] = [*y[4][:2], (1, 2, "QTY"), y[4][3]], y[9][:3]
    found = lw.audit(lw.CRF(structure="nested"), X, y, folds=2)
    assert sorted(s[:5] for s in found) == [
        (4, 1, 2, "QTY", "UNIT"),
        (9, 3, 5, "(no span)", "NAME"),
    ]


def test_the_rows_of_a_table():
    y = np.arange(40) % 2
    X = 4.0 * y[:, None] + np.linspace(0, 1, 40)[:, None]
    y[7] = 0
    assert [s[:5] for s in lw.audit(lw.LinearClassifier(), X, y)] == [(7, 0, 1, "0", "1")]


@pytest.mark.parametrize("estimator", [lw.StructuredSVM(), lw.SearchTagger()])
def test_a_model_without_probabilities_is_refused(estimator):
    with pytest.raises(ValueError, match="an audit needs probabilities"):
        lw.audit(estimator, *regular())
