import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import latticework as lw
from latticework.features.tokenising import CuttingRule

NEWS = [
    "Mr. Li 's well-known firm did n't pay $ 1,200.50 , he said .",
    "Mr. Ng 's long-term plan is n't a U.S. plan -- yet .",
    "The U.S. firm , at 10:30 , left .",
    "It left .",
    "So did he .",
    "All did .",
]
TWEETS = [
    "@ana loves #mondays :) http://t.co/x1 !!!",
    "@bo don't go #home ... mail bo@example.org :)",
    "I don't know , @cy",
]
FRENCH = ["l' homme d' ici .", "l' eau d' or , aujourd'hui .", "aujourd'hui , oui ."]
ADDRESSES = ["12 Main St., Apt. #4, Oslo", "7 High Rd., Bergen, N.Y.", "P.O. Box 9, Rome"]


def words(rule, text):
    return [text[start:stop] for start, stop in rule.cut([text])[0]]


def learnt(lines, **settings):
    return CuttingRule.learn([line.split() for line in lines], **settings)


@pytest.mark.parametrize(
    ("corpus", "text", "tokens"),
    [
        (NEWS, "Mr. Wu's far-off bank won't pay $3.", "Mr. Wu 's far-off bank wo n't pay $ 3 ."),
        (NEWS, "At 9:15, the U.S. left--again.", "At 9:15 , the U.S. left -- again ."),
        (NEWS, "Wu\u2019s @bo #tag", "Wu \u2019s @ bo # tag"),
        (TWEETS, "@di: #sun, can't!!!! :)", "@di : #sun , can't !!!! :)"),
        (TWEETS, "(https://a.org/b?c=1), al@b.org.", "( https://a.org/b?c=1 ) , al@b.org ."),
        (FRENCH, "L'ami d'Ana, aujourd'hui.", "L' ami d' Ana , aujourd'hui ."),
        (ADDRESSES, "3 Elm Ave., #9, Paris", "3 Elm Ave., #9, Paris"),
    ],
)
def test_new_text_gets_the_kinds_of_token_that_the_corpus_has(corpus, text, tokens):
    assert words(learnt(corpus), text) == tokens.split()


def test_a_corpus_that_splits_at_hyphens_keeps_only_its_exceptions():
    rule = learnt(["a well - known e-mail", "long - term , far - off e-mail"] * 2 + ["x - y"] * 9)
    assert words(rule, "Short-term e-mail") == ["Short", "-", "term", "e-mail"]


def test_the_rule_quotes_no_token_that_few_sequences_have():
    lines = [*NEWS, "Dr. Zed met Dr. Zed ."]
    assert "Mr." in learnt(lines).abbreviations
    assert "Dr." not in json.dumps(learnt(lines).state())
    assert "Mr." not in json.dumps(learnt(lines, min_sequences=3).state())


TEXTS = st.lists(
    st.sampled_from([*"ab1 \n.-'\u2019@#:/é\u0301\u200b上😀", "n't", "www."]), max_size=20
).map("".join)


@given(st.lists(st.lists(TEXTS, max_size=6), max_size=6), TEXTS)
def test_any_rule_keeps_every_character_once_and_survives_json(corpus, text):
    rule = CuttingRule.learn(corpus * 2)
    (offsets,) = rule.cut([text])
    assert all(start < stop for start, stop in offsets)
    assert all(left[1] <= right[0] for left, right in pairwise(offsets))
    assert "".join(words(rule, text)) == "".join(text.replace("\u200b", "").split())
    assert CuttingRule.from_state(json.loads(json.dumps(rule.state()))) == rule


@given(st.lists(TEXTS, max_size=6), TEXTS)
def test_a_corpus_that_was_cut_in_the_default_way_changes_nothing(texts, text):
    rule = CuttingRule.learn([[token.text for token in lw.tokenize(each)] for each in texts * 2])
    assert words(rule, text) == [token.text for token in lw.tokenize(text)]
