import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import logsumexp

import latticework as lw
from latticework.models.fitted import model as fitted_model
from tests.brute_force import labelling_scores, random_corpus

X, y = random_corpus(0)
WORDS = [["Ann", "Lee", "left"], ["she", "met", "Bob", "Lee"], ["Bob", "left"]] * 3
IOB2 = [["B-P", "I-P", "O"], ["O", "O", "B-P", "I-P"], ["B-P", "O"]] * 3
TEMPLATE = "U:%x[0,0]\n"


@pytest.fixture(scope="module")
def crf():
    return lw.CRF().fit(X, y)


def test_every_prediction_follows_from_the_readable_weights(crf):
    pins = [["y", *[None] * (len(tokens) - 1)] for tokens in X]
    for pinned in None, pins:
        found = (
            crf.predict(X, pinned),
            crf.predict_kbest(X, 3, pinned),
            crf.predict_marginals(X, pinned),
        )
        for tokens, best, kbest, marginals in zip(X, *found, strict=True):
            scores = labelling_scores(crf, tokens)
            scores = {path: s for path, s in scores.items() if not pinned or path[0] == "y"}
            total = logsumexp(list(scores.values()))
            ranked = sorted(scores, key=scores.get, reverse=True)[:3]
            assert [best, *(labels for labels, _ in kbest)] == list(map(list, ranked[:1] + ranked))
            assert [log for _, log in kbest] == pytest.approx([scores[p] - total for p in ranked])
            last = sum(math.exp(score - total) for path, score in scores.items() if path[-1] == "x")
            assert marginals[-1]["x"] == pytest.approx(last)


def test_results_do_not_depend_on_the_batches_or_on_threads(crf, monkeypatch):
    data = [[], *X, [], []]
    expected = crf.predict(data), crf.predict_marginals(data), crf.log_probability(X, y)
    monkeypatch.setattr(fitted_model, "_BATCH_SCORES", 16 * 5)
    assert (crf.predict(data), crf.predict_marginals(data), crf.log_probability(X, y)) == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(crf.predict, [data] * 40)) == [expected[0]] * 40


def test_predict_gives_lists_whatever_the_lengths(crf):
    assert crf.predict([]) == crf.predict_marginals([]) == crf.predict_kbest([]) == []
    assert crf.predict([[], []]) == [[], []]
    assert crf.predict_kbest([[]]) == [[([], 0.0)]]
    assert [type(row) for row in crf.predict(iter([X[0], X[0]]))] == [list, list]


@pytest.mark.parametrize("value", [1e4, -1e12, 1e100])
def test_extreme_values_give_finite_marginals_that_sum_to_one(crf, value):
    for row in crf.predict_marginals([[{"f1": 1.0}, {"f0": value}, {"f2": 1.0}]])[0]:
        assert sum(row.values()) == pytest.approx(1)


def test_a_score_that_overflows_is_refused(crf):
    with pytest.raises(ValueError, match="overflows"):
        crf.predict([[{"f0": 1e308, "f1": 1e308}]])


def test_a_long_sequence_has_a_log_probability_where_its_probability_underflows(crf):
    tokens = [X[0][0], X[1][0]] * 5000
    [[best]] = crf.predict_kbest([tokens], k=1)
    assert best.probability == 0
    assert -1e4 * math.log(3) < best.log_probability < -745
    assert crf.log_probability([tokens], [best.labels]) == pytest.approx([best.log_probability])


def test_constraints_hold_at_prediction_and_can_be_switched_off():
    crf, new = lw.CRF(template=TEMPLATE).fit(WORDS, IOB2), [["Lee", "left"], ["met", "Lee"]]
    assert crf.tag_scheme_ == "IOB2"
    assert (
        crf.objective_
        == lw.CRF(template=TEMPLATE, tag_constraints=False).fit(WORDS, IOB2).objective_
    )
    assert crf.predict(new)[0][0] != "I-P"
    assert crf.predict_marginals(new)[0][0]["I-P"] == 0
    assert crf.log_probability(new[:1], [["I-P", "O"]]) == [-math.inf]
    first, second = crf.set_params(constrain_ends=False).predict(new)
    assert first == ["I-P", "O"] != second[::-1]
    assert crf.set_params(tag_constraints=False).predict(new) == [["I-P", "O"], ["O", "I-P"]]


def test_a_label_that_the_model_lacks_has_no_probability():
    crf, X = lw.CRF().fit(WORDS, IOB2), [["she", "left"]] * 4
    found = crf.log_probability(X, [["O", "B-Q"], ["O", "O"], [7, None], [None, None]])
    assert found == [-math.inf, *crf.log_probability(X[:1], [["O", "O"]]), -math.inf, 0]


def test_iob1_data_stays_iob1():
    iob1 = [[tag.replace("B-", "I-") for tag in row] for row in IOB2]
    words, labels = [*WORDS, ["Ann", "Bob"]], [*iob1, ["I-P", "B-P"]]
    crf = lw.CRF(l2=0.01).fit(words, labels)
    assert (crf.tag_scheme_, crf.predict(words)) == ("IOB1", labels)


def test_pins_steer_their_neighbours_and_outrank_the_scheme():
    crf = lw.CRF(template=TEMPLATE).fit(WORDS, IOB2)
    assert crf.predict([["she", "left"]], [[None, "I-P"]]) == [["B-P", "I-P"]]
    with pytest.warns(UserWarning, match="sequence 1 break the tag scheme"):
        found = crf.predict([["she", "left"]] * 2, [[None, "I-P"], ["O", "I-P"]])
    assert found == [["B-P", "I-P"], ["O", "I-P"]]
    with pytest.raises(ValueError, match="sequence 0, token 1: the model has no label 'B-Q'"):
        crf.predict([["a", "b"]], [[None, "B-Q"]])


def test_a_spans_probability_counts_its_boundaries(crf):
    tagger = lw.CRF().fit(WORDS, IOB2)
    [], [span], [short] = tagger.predict_spans([[], WORDS[1], WORDS[2]])
    assert (span[:3], short[:3]) == (("P", 2, 4), ("P", 0, 1))
    endings = tagger.log_probability([WORDS[2]] * 2, [["B-P", "O"], ["B-P", "B-P"]])
    assert short.probability == pytest.approx(np.exp(endings).sum())
    with pytest.raises(ValueError, match="not span tags"):
        crf.predict_spans(X)
