import io
import json
import pickle
from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy import sparse

import latticework as lw
from latticework.review.duplicates import first_distinct
from latticework.review.selecting import Candidate, Leaders
from tests.pickles.test_new import inner_names
from tests.review.recipes import lines

TEXTS = ["😀 2 cups of crème fraîche", "salt,\u2028or pepper", "1 egg"]


@cache
def tagger():
    return lw.CRF().fit(*lines(0, 80))


def are_alike(first, second):
    a, b = (set(pairwise(["^", *words, "$"])) for words in (first, second))
    return len(a & b) / len(a | b) >= 0.5


@pytest.mark.parametrize("seed", range(10))
def test_the_distinct_ones_are_those_that_comparing_all_pairs_gives(seed):
    rng, expected = np.random.default_rng(seed), []
    X = [rng.choice([*"abc"], rng.integers(1, 9)).tolist() for _ in range(60)]
    for i, words in enumerate(X):
        expected += [i] * (not any(are_alike(words, X[j]) for j in expected))
    assert 5 < len(expected) < 60
    assert (first_distinct(X, 60), first_distinct(X, 5)) == (expected, expected[:5])


def test_the_picks_are_the_least_probable_without_near_duplicates():
    X = lines(200, 260)[0]
    chances = [best.probability for (best,) in tagger().predict_kbest(X, 1)]
    worst = X[np.argmin(chances)]
    picks = lw.least_sure(tagger(), [*X, worst, [], [w.upper() for w in worst]], 8)
    assert [" ".join(pick.input).lower() for pick in picks].count(" ".join(worst).lower()) == 1
    assert [pick.probability for pick in picks[1:]] == pytest.approx(sorted(chances)[1:8])
    assert [pick.prediction for pick in picks] == tagger().predict([pick.input for pick in picks])
    assert not inner_names(picks)
    assert pickle.loads(pickle.dumps(picks)).records("prodigy") == picks.records("prodigy")


def test_numbers_make_no_difference_and_a_small_pool_gives_fewer():
    assert len(lw.least_sure(tagger(), ["2 red eggs", "17 red eggs", "", "salt"], 9)) == 2
    assert lw.least_sure(tagger(), [], 3).records() == []


def test_chunks_give_the_picks_of_the_whole():
    X, leaders = lines(100, 300)[0], Leaders(tagger(), 10)
    for start in range(0, 200, 30):
        leaders.offer([Candidate(i, X[i]) for i in range(200)[start : start + 30]])
    assert leaders.selection() == lw.least_sure(tagger(), X, 10)
    assert not any(are_alike(a.x, b.x) for a, b in combinations(leaders.chosen, 2))


@pytest.mark.parametrize("tool", [None, "doccano", "label-studio", "prodigy"])
def test_what_is_saved_reads_back_once_the_tool_has_accepted_it(tool, tmp_path):
    picks = lw.least_sure(tagger(), TEXTS, 3)
    picks.save(path := tmp_path / "picks.json", tool)
    if tool == "label-studio":
        tasks = json.loads(path.read_text("utf-8"))
        path.write_text(json.dumps([t | {"annotations": t["predictions"]} for t in tasks]))
    else:
        assert len(path.read_text("utf-8").splitlines()) == 3
    corpus = lw.read_corpus(path, has_labels=True)
    assert corpus.texts == [pick.input for pick in picks]
    expected = tagger().predict_text(corpus.texts)
    assert [pick.prediction for pick in picks] == expected
    assert [[s[:4] for s in own] for own in corpus.spans] == [[s[:4] for s in e] for e in expected]


def test_each_tool_gets_offsets_as_it_counts_them():
    picks = lw.least_sure(tagger(), TEXTS[:1], 1)
    spans, ((doccano,), (prodigy,)) = (
        picks[0].prediction,
        map(picks.records, ["doccano", "prodigy"]),
    )
    units = TEXTS[0].encode("utf-16-le")
    covered = [units[2 * a : 2 * b].decode("utf-16-le") for a, b, _ in doccano["label"]]
    assert (covered, "spans" in doccano) == ([span.text for span in spans], False)
    tokens = prodigy["tokens"]
    assert "".join(token["text"] + " " * token["ws"] for token in tokens) == TEXTS[0]
    edges = [
        (tokens[s["token_start"]]["start"], tokens[s["token_end"]]["end"]) for s in prodigy["spans"]
    ]
    assert edges == [span[1:3] for span in spans]


@pytest.mark.parametrize("form", [lambda w: w, lambda w: (w, w[-1]), lambda w: {"w": w}])
def test_tokens_read_back_as_they_were(form, tmp_path):
    X, y = lines(0, 40)
    X = [list(map(form, words)) for words in X]
    picks = lw.least_sure(lw.CRF().fit(X[:30], y[:30]), X[30:], 4)
    picks.save(tmp_path / "picks.jsonl")
    assert list(lw.read_corpus(tmp_path / "picks.jsonl")) == [pick[2:4] for pick in picks]


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_the_rows_of_a_table(form):
    model = lw.LinearClassifier().fit(form([[-2.0], [-1], [1], [2]]), [0, 0, 1, 1])
    picks = lw.least_sure(model, form([[3.0], [0.1], [0.1], [-0.5]]), 2)
    assert [(pick.example, pick.prediction) for pick in picks] == [(1, 1), (3, 0)]
    with pytest.raises(ValueError, match="records are for tags and spans"):
        picks.records()


def test_refusals():
    with pytest.raises(ValueError, match="needs a model with probabilities"):
        lw.least_sure(lw.StructuredPerceptron().fit(*lines(0, 3)), TEXTS, 1)
    with pytest.raises(ValueError, match="n must be a whole number"):
        lw.least_sure(tagger(), TEXTS, 0)
    with pytest.raises(ValueError, match=r"pass \[string\]"):
        lw.least_sure(tagger(), "1 egg", 1)
    with pytest.raises(ValueError, match="tool must be one of doccano"):
        lw.least_sure(tagger(), TEXTS, 1).records("brat")


def test_picks_keep_their_tokens_own_features_and_need_no_real_stdout(tmp_path, monkeypatch):
    X, y = [[("2", {"bold": True}), ("cups", {"bold": False})]], [["B-QTY", "B-UNIT"]]
    monkeypatch.setattr("sys.stdout", io.StringIO())  # as in a notebook
    lw.least_sure(lw.CRF().fit(X, y), X, 1).save(tmp_path / "picks.jsonl")
    assert lw.read_corpus(tmp_path / "picks.jsonl") == lw.Corpus(X, y)
