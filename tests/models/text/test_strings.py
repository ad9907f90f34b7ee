import io
import pickle
from itertools import pairwise

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import latticework as lw

TEXTS = ["Ada Byron left Rome.", "Rome (Italy) welcomed Ada.", "she left, alone", ""] * 3
SPANS = [[(0, 9, "PER"), (15, 19, "LOC")], [(0, 4, "LOC"), (22, 25, "PER")], [], []] * 3
CHINESE = ["我们 明天 去 上海", "他们 昨天 去 北京", "上海 今天 下雨", "北京 明天 下雪"] * 3
WORDS = [line.split() for line in CHINESE]
PLACES = [["B-LOC" if word in ("上海", "北京") else "O" for word in words] for words in WORDS]
TAGGERS = [
    lw.CRF(),
    lw.CRF(structure="segments"),
    lw.CRF(structure="nested"),
    lw.StructuredPerceptron(),
    lw.SearchTagger(),
]


def triples(found):
    return [[(span.start, span.stop, span.label) for span in spans] for spans in found]


def copies(model):
    model.save(file := io.BytesIO())
    predictor = lw.load_predictor(file.getvalue())
    return (
        model,
        lw.load(file.getvalue()),
        predictor,
        *pickle.loads(pickle.dumps([model, predictor])),
    )


@pytest.fixture(scope="module")
def crf():
    return lw.CRF().fit(TEXTS, SPANS)


@pytest.mark.parametrize("tagger", TAGGERS, ids=repr)
def test_every_tagger_goes_from_strings_to_spans_of_characters(tagger):
    model = clone(tagger).fit(TEXTS, SPANS, dev=(TEXTS, SPANS))
    assert model.score(TEXTS, SPANS) == model.history_[-1]["dev_f1"] == 1
    assert model.score(TEXTS[:1], [[(0, 9, "PER"), (15, 18, "LOC")]]) == 0.5
    for each in copies(model):
        found = each.predict_text(TEXTS)
        assert triples(found) == SPANS
        assert [span.text for span in found[0]] == ["Ada Byron", "Rome"]
        assert (found[0][0].probability is None) == (not isinstance(tagger, lw.CRF))
        assert each.predict_text([]) == []
        with pytest.raises(ValueError, match=r"finer than 'Rome\.'.*predict_text"):
            each.predict([TEXTS[0].split()])


def test_a_span_has_the_probability_of_its_tokens(crf):
    tokens = crf.tokenize("  Ada left Rome!")
    assert tokens == [("Ada", 2, 5), ("left", 6, 10), ("Rome", 11, 15), ("!", 15, 16)]
    (expected,) = crf.predict_spans([[token.text for token in tokens]])
    (found,) = crf.predict_text(["  Ada left Rome!"])
    assert [span.probability for span in found] == [span.probability for span in expected]


def test_spans_come_in_many_forms(crf):
    forms = [
        [[{"start": a, "end": b, "label": x} for a, b, x in spans] for spans in SPANS],
        [[{"start": a, "stop": b, "label": x} for a, b, x in spans] for spans in SPANS],
        [{"entities": [[np.int64(a), b, x] for a, b, x in spans]} for spans in SPANS],
        crf.predict_text(TEXTS),
        iter(SPANS),
    ]
    for y in forms:
        assert lw.CRF().fit(iter(TEXTS), y).objective_ == crf.objective_
    assert list(cross_val_score(lw.CRF(), np.array(TEXTS), SPANS, cv=3)) == [1, 1, 1]


@pytest.mark.parametrize(
    ("X", "y", "problem"),
    [
        (TEXTS, SPANS[1:], "12 texts, but y has 11"),
        (["Ada"], [[(0, 4, "PER")]], "text 0: the span 0-4 is empty, or leaves a text of 3"),
        (["a", "Ada Li"], [[], [(0, 6, "A"), (4, 6, "B")]], "text 1: .* overlaps .*nested"),
        (["Ada Li"], [["B-PER", "I-PER"]], "text 0: a span is .*in characters, not 'B-PER'"),
        (["Ada"], [(0, 3, "PER")], "text 0: a span is"),
        (["Ada", None], [[], []], "text 1 is None"),
        (["Ada", "left"], ["B-PER", "O"], "For a single sequence"),
        (TEXTS, None, "y is missing"),
    ],
)
def test_bad_training_strings_are_refused_with_their_place(X, y, problem):
    with pytest.raises(ValueError, match=problem):
        lw.CRF().fit(X, y)


def test_a_span_that_ends_inside_a_token_is_learnt_with_a_warning():
    with pytest.warns(UserWarning, match=r"inside a token in 1 text \(text 1\)"):
        crf = lw.CRF().fit(["a", "250mg"], [[], [(0, 3, "QTY")]])
    assert crf.predict([["250", "mg"]]) == [["B-QTY", "O"]]


def test_what_cannot_be_text_is_refused(crf):
    for strings, problem in ("Ada", r"pass \[string\]"), ([["Ada"]], "Give tokens to predict"):
        with pytest.raises(ValueError, match=problem):
            crf.predict_text(strings)
    with pytest.raises(ValueError, match="Raw strings go to predict_text"):
        crf.predict(TEXTS)
    with pytest.raises(ValueError, match="needs ready-made features"):
        lw.CRF().fit([[{"a": 1}, {"b": 1}]], [["B-X", "O"]]).predict_text(["a"])
    with pytest.raises(ValueError, match="needs 2 columns"):
        lw.CRF().fit([[("a", "x"), ("b", "y")]], [["B-X", "O"]]).predict_text(["a"])


def test_a_model_of_tokens_takes_any_tokens_and_cuts_text_like_its_own():
    X, y = [["@ana", "Smith,", "hi"], ["@bo", "Li,", "ok"]], [["USER", "NAME", "WORD"]] * 2
    crf = lw.CRF().fit(X, y)
    assert crf.predict(X) == y
    (found,) = crf.predict_text(["@cy Wu, hi"])
    assert [(span.text, span.label) for span in found] == list(
        zip(["@cy", "Wu,", "hi"], y[0], strict=True)
    )
    assert found[2].probability == crf.predict_marginals([["@cy", "Wu,", "hi"]])[0][2]["WORD"]


def test_a_failed_fit_leaves_the_model_its_tokeniser():
    crf = lw.CRF().fit(WORDS, PLACES)
    with pytest.raises(ValueError, match="nothing to learn"):
        crf.fit([["a"]], [[None]])
    assert len(crf.tokenize("我们明天")) == 2


@pytest.mark.parametrize("tagger", [lw.CRF(), lw.SearchTagger()], ids=repr)
def test_text_without_spaces_is_cut_into_the_words_of_the_corpus(tagger):
    model = clone(tagger).fit(WORDS, PLACES, dev=(["他们去上海"], [[(3, 5, "LOC")]]))
    assert model.history_[-1]["dev_f1"] == 1
    for each in copies(model):
        assert triples(each.predict_text(["我们明天去上海", " "])) == [[(5, 7, "LOC")], []]
        assert [token.text for token in each.tokenize("北京今 天下雨")][:2] == ["北京", "今"]


def test_spaces_are_tokens_where_the_corpus_has_them():
    X = [["ไป", "ตลาด", " ", "วันนี้"], ["วันนี้", " ", "ไป", "บ้าน"]] * 3
    y = [["O", "B-LOC", "O", "O"], ["O", "O", "O", "B-LOC"]] * 3
    crf = lw.CRF().fit(X, y)
    assert [token.text for token in crf.tokenize("ไปบ้าน วันนี้")] == ["ไป", "บ้าน", " ", "วันนี้"]


def test_a_corpus_of_single_characters_stays_one():
    X = [list(line.replace(" ", "")) for line in CHINESE]
    crf = lw.CRF().fit(X, [["O"] * len(each) for each in X])
    assert [token.text for token in crf.tokenize("上海下雨")] == [*"上海下雨"]


def test_the_segmenter_quotes_no_more_than_the_model():
    crf = lw.CRF().fit([*WORDS, ["秘密", "口令"]], [*PLACES, ["O", "O"]])
    crf.save(file := io.BytesIO())
    assert "上".encode() in file.getvalue()
    assert "秘".encode() not in file.getvalue() + pickle.dumps(crf)


def test_chinese_words_are_found_in_raw_text(data_file):
    train, dev = (
        lw.read_corpus(data_file(f"ud-chinese-gsd/zh-ud-{x}.conllu.gz")) for x in ("train", "dev")
    )
    crf = lw.CRF(tol=0.5).fit(
        train[:1000].tokens, [["X"] * len(words) for words, _ in train[:1000]]
    )
    edges = [np.cumsum([0, *map(len, words)]) for words in dev.tokens]
    gold = [[(a, b, "X") for a, b in pairwise(each)] for each in edges]
    assert crf.score(list(map("".join, dev.tokens)), gold) > 0.85


def test_a_corpus_of_texts_is_scored_as_the_model_cuts_it():
    crf, records = lw.CRF().fit(WORDS, PLACES), [{"text": "我们去上海", "spans": [[3, 5, "LOC"]]}]
    assert crf.score(lw.read_corpus(records)) == 1
    assert crf.predict(lw.read_corpus(records, like=crf)) == [["O", "O", "B-LOC"]]
    with pytest.raises(ValueError, match="like=model"):
        crf.predict(lw.read_corpus(records))
