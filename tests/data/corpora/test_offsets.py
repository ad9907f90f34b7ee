import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import latticework as lw
from latticework.data.corpora.tokenising import token_offsets

TEXT = "Ada Byron left Málaga."


@pytest.fixture
def read(file_with):
    return lambda **record: lw.read_corpus(
        file_with(json.dumps({"text": TEXT} | record), "a.jsonl")
    )


@pytest.mark.parametrize(
    "record",
    [
        {"label": [[0, 9, "PER"], [15, 21, "LOC"]]},
        {"labels": [[14, 21, "LOC"], [0, 10, "PER"], [0, 10, "PER"]]},
        {"entities": [{"start_offset": 0, "end_offset": 9, "label": "PER"}, [15, 21, "LOC"]]},
        {"label": [{"start": 0, "end": 9, "labels": ["PER"]}, [15, 21, "LOC"]]},
        {
            "tokens": [{"text": "Ada", "start": 0, "end": 3}],
            "spans": [{"start": 0, "end": 9, "label": "PER"}, [15, 21, "LOC"]],
            "answer": "accept",
        },
    ],
)
def test_the_exports_of_labelling_tools(read, record):
    tokens, labels = ["Ada", "Byron", "left", "Málaga", "."], ["B-PER", "I-PER", "O", "B-LOC", "O"]
    assert read(**record) == lw.Corpus([tokens], [labels])


def test_the_edges_of_a_span_are_kept(read):
    with pytest.warns(UserWarning, match=r"inside a token in 1 text \(on line 1\)"):
        corpus = read(text="take 250mg daily", label=[[5, 8, "DOSE"], [8, 10, "UNIT"]])
    assert corpus == lw.Corpus([["take", "250", "mg", "daily"]], [["O", "B-DOSE", "B-UNIT", "O"]])


@pytest.mark.parametrize(
    ("faulty", "message", "mended"),
    [
        ([[0, 9, "PER"], [4, 14, "X"]], "'Byron left' overlaps another", [[0, 9, "PER"]]),
        ([[0, 9, "PER"], [0, 9, "X"]], "overlaps another", [[0, 9, "PER"]]),
        ([[0, 40, "PER"]], "text of 22 characters", [[0, 9, "PER"]]),
        ([[0, 9, "PER"], [14, 15, "LOC"]], "only white space", [[0, 9, "PER"]]),
        (["positive"], "a span is", [{"start": 0, "end": 9, "label": "PER"}]),
        (
            [{"start": 4, "end": 13, "text": "Ada Byron", "label": "PER"}],
            "covers 'Byron lef', but its text is 'Ada Byron'",
            [{"start": 0, "end": 9, "text": "Ada Byron", "label": "PER"}],
        ),
    ],
)
def test_a_bad_span_is_named(read, faulty, message, mended):
    with pytest.raises(lw.InputError, match=f"line 1: .*{message}"):
        read(label=faulty)
    assert read(label=mended).labels == [["B-PER", "I-PER", "O", "O", "O"]]


@pytest.mark.parametrize(
    "spelled",
    [
        "It|'|s|\t|$|1,200.50|,| |e|-|mail|!",
        "हिन्दी| |भाषा|।",
        "東|京|に|iPhone15",
        "Cafe\u0301| |می\u200cروم| |서울에",
        "น้|ำ",
    ],
)
def test_tokens_in_many_scripts(spelled):
    text = spelled.replace("|", "")
    assert [text[a:b] for a, b in token_offsets(text)] == spelled.replace("|", " ").split()


@given(st.text(st.characters(exclude_characters="\u200b\ufeff")))
def test_tokens_cover_all_but_white_space(text):
    assert "".join(text[a:b] for a, b in token_offsets(text)) == "".join(text.split())
