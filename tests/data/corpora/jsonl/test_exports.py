"""The exports of labelling tools, in the shapes that their own code writes."""

import json
import random
import warnings

import pytest

import latticework as lw
from latticework.data.corpora.blocks import Layout
from latticework.data.corpora.jsonl.format import JsonLines

TEXTS = ["The ferry left Bergen", "Snow in La Paz", "It rains"]
SPANS = [[(15, 21, "LOC")], [(8, 14, "LOC")], []]
EXPECTED = lw.Corpus(
    [text.split() for text in TEXTS],
    [["O", "O", "O", "B-LOC"], ["O", "O", "B-LOC", "I-LOC"], ["O", "O"]],
)


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.fixture
def read(file_with):
    return lambda *records, **options: lw.read_corpus(
        file_with(lines(records), "a.jsonl"), **options
    )


def found(corpus):
    """The words of each span."""
    spans = []
    for tokens, labels in zip(corpus.tokens, corpus.labels, strict=True):
        for token, label in zip(tokens, labels, strict=True):
            if label not in (None, "O"):
                spans.append(token if label[0] == "B" else f"{spans.pop()} {token}")
    return spans


def objects(spans):
    return [{"start": start, "end": end, "label": label} for start, end, label in spans]


def regions(text, spans):
    return [{"start": a, "end": b, "text": text[a:b], "labels": [label]} for a, b, label in spans]


def annotation(text, spans, **more):
    kind = {"from_name": "ner", "to_name": "text", "type": "labels"}
    choice = {"from_name": "mood", "type": "choices", "value": {"choices": ["calm"]}}
    results = [kind | {"value": region} for region in regions(text, spans)]
    return {"id": 4, "result": [*results, choice], "was_cancelled": False} | more


def prodigy(text, spans, **more):
    tokens = [{"text": text.split()[0], "start": 0, "end": len(text.split()[0]), "id": 0}]
    record = {"text": text, "_input_hash": len(text), "tokens": tokens, "answer": "accept"}
    return record | ({"spans": objects(spans)} if spans else {}) | more


TOOLS = {
    "doccano": lambda text, spans: {"id": 1, "text": text, "label": spans, "Comments": []},
    "early doccano": lambda text, spans: {"id": 1, "data": text, "label": spans},
    "doccano with intents": lambda text, spans: {"text": text, "entities": spans, "cats": ["a"]},
    "doccano with relations": lambda text, spans: {
        "text": text,
        "entities": [
            {"id": 0, "label": t, "start_offset": a, "end_offset": b} for a, b, t in spans
        ],
        "relations": [],
    },
    "Label Studio": lambda text, spans: {
        "id": 1,
        "data": {"review": text, "stars": 3},
        "annotations": [
            annotation(text, spans),
            annotation(text, [(0, 2, "X")], was_cancelled=True),
        ],
        "predictions": [annotation(text, [(0, 2, "X")])],
    },
    "Label Studio, labelled twice": lambda text, spans: {
        "data": {"text": text},
        "annotations": [
            annotation(text, spans, ground_truth=True),
            annotation(text, [(0, 2, "X")]),
        ],
    },
    "Label Studio's JSON-MIN": lambda text, spans: (
        {"review": text, "id": 1, "annotator": "ann", "annotation_id": 4, "created_at": "2024"}
        | ({"ner": regions(text, spans)} if spans else {})
    ),
    "Prodigy": prodigy,
    "spaCy's Doc": lambda text, spans: {
        "text": text,
        "ents": objects(spans),
        "sents": [{"start": 0, "end": len(text)}],
        "tokens": [{"id": 0, "start": 0, "end": 2}],
    },
    "spaCy's span group": lambda text, spans: {"text": text, "spans": {"sc": objects(spans)}},
    "spaCy's pairs": lambda text, spans: [text, {"entities": spans}],
}
LAYOUTS = {
    "lines": lines,
    "array": json.dumps,
    "indented array": lambda records: json.dumps(records, indent=2).replace("\n", "\r\n"),
    "array of lines": lambda records: "[" + ",\n".join(map(json.dumps, records)) + "]\n\n",
    "two arrays": lambda records: lines([records[:1], [], records[1:]]),
    "indented records": lambda records: "\n".join(json.dumps(r, indent=1) for r in records),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_each_tools_export_is_read_and_takes_predictions(file_with, tool):
    for layout in LAYOUTS.values():
        content = layout(list(map(TOOLS[tool], TEXTS, SPANS)))
        path = file_with(content, "a.json")
        assert lw.read_corpus(path) == lw.read_corpus(path, has_labels=True) == EXPECTED
        reader = JsonLines(path, "utf-8", Layout(has_labels=False))
        blocks = list(reader.read())
        assert "".join(block.text for block in blocks) == content
        written = "".join(reader.annotate(block, [("X", 1, 2, 0.5)]) for block in blocks)
        scored = JsonLines(file_with(written), "utf-8", Layout(has_labels=True)).read_annotated()
        assert list(scored) == [(g, ["O", "B-X", "O", "O"][: len(g)]) for g in EXPECTED.labels]


def test_a_fault_in_an_array_has_its_line(file_with):
    text = json.dumps([{"text": "a", "label": []}, {"text": "b", "label": [[0, 5, "X"]]}], indent=1)
    with pytest.raises(lw.InputError, match="line 6: the span 0-5"):
        lw.read_corpus(file_with(text, "a.json"))
    with pytest.raises(lw.InputError, match="line 5: not JSON at column 3"):
        lw.read_corpus(file_with(text.replace("},", "}"), "a.json"))


def test_spacys_training_json(file_with):
    tokens = [
        {"id": 0, "orth": "Oslo", "tag": "NNP", "ner": "U-LOC"},
        {"orth": "-", "tag": ":", "ner": "-"},
    ]
    paragraph = {"raw": "Oslo - Oslo", "sentences": [{"tokens": tokens}, {"tokens": tokens[:1]}]}
    path = file_with(json.dumps([{"id": 0, "paragraphs": [paragraph]}], indent=2), "a.json")
    assert lw.read_corpus(path) == lw.Corpus(
        [["Oslo", "-"], ["Oslo"]], [["U-LOC", None], ["U-LOC"]]
    )
    assert lw.read_corpus(path, label_column="tag").labels == [["NNP", ":"], ["NNP"]]
    with pytest.raises(lw.InputError, match="--format text"):
        lw.read_corpus(path, has_labels=False)
    assert lw.read_corpus(file_with(paragraph["raw"]), format="text").tokens == [
        ["Oslo", "-", "Oslo"]
    ]


def test_words_are_tokens(read):
    record = {"text": "a-b c", "words": ["a-b", "c"], "labels": ["B-X", "O"]}
    assert read(record) == lw.Corpus([["a-b", "c"]], [["B-X", "O"]])


@pytest.mark.parametrize(
    "skipped",
    [
        prodigy("zzz", [], answer="ignore"),
        prodigy("zzz", [(0, 3, "X")], answer="reject"),
        prodigy("zzz", [(0, 3, "X")], answer="reject", _view_id="ner"),
        {"data": {"text": "zzz"}, "annotations": []},
        {"data": {"text": "zzz"}, "annotations": [{"result": [], "was_cancelled": True}]},
        {"text": "zzz", "annotator": "", "annotation_id": None},
    ],
)
def test_a_text_that_nobody_accepted_is_left_out(read, skipped):
    first, *rest = map(prodigy, TEXTS, SPANS)
    with pytest.warns(UserWarning, match=r"left out 1 text \(on line 2\)"):
        assert read(first, skipped, *rest) == EXPECTED


def test_a_rejected_span_is_none(read):
    mira, boats = objects([(0, 4, "PER"), (12, 17, "PER")])
    record = prodigy("Mira paints boats", []) | {"spans": [mira, boats | {"answer": "reject"}]}
    assert read(record).labels == [["B-PER", "O", "O"]]


def test_the_binary_answers_on_a_text_make_one_partly_labelled_sequence(read):
    text, binary = "Mira greets Tomas", {"_is_binary": True, "_view_id": "ner"}
    corpus = read(
        prodigy(text, [(0, 4, "PER")], **binary),
        prodigy("It rains", [], **binary),
        prodigy(text, [(5, 11, "PER")], **binary, answer="reject"),
        prodigy(text, [(12, 17, "PER")], **binary),
    )
    assert corpus.labels == [["B-PER", None, "B-PER"], ["O", "O"]]


def test_a_type_or_the_outside_can_stand_for_no_label(read):
    record = {"text": "Oslo or Ur", "spans": [[0, 4, "LOC"], [8, 10, "?"]]}
    assert read(record, unlabelled="?").labels == [["B-LOC", "O", None]]
    assert read(record, unlabelled="O").labels == [["B-LOC", None, "B-?"]]


def test_texts_without_spans_have_no_labels(read):
    assert read({"text": "a b"}, prodigy("c", [])).labels == [[None, None], [None]]


def test_a_missing_key_is_refused_unless_the_tool_says_that_the_text_was_labelled(read):
    first = {"text": "Oslo", "spans": [[0, 4, "LOC"]]}
    with pytest.raises(lw.InputError, match=r'line 2: there is no "spans".*as \[\]'):
        read(first, {"text": "rain"})
    assert read(first, {"text": "rain", "spans": []}).labels == [["B-LOC"], ["O"]]


def test_one_of_several_keys_of_spans_must_be_chosen(read):
    record = {"text": "Oslo rain", "places": [[0, 4, "LOC"]], "weather": [[5, 9, "WET"]]}
    with pytest.raises(lw.InputError, match=r'"places", "weather".*--label-column'):
        read(record)
    assert read(record, label_column="weather").labels == [["O", "B-WET"]]


def test_one_of_several_texts_must_be_named(read):
    task = {"annotations": [annotation("Oslo", [(0, 4, "LOC")])]}
    with pytest.raises(lw.InputError, match='Rename its key to "text"'):
        read(task | {"data": {"title": "News", "body": "Oslo"}})
    assert found(read(task | {"data": {"title": "News", "text": "Oslo"}})) == ["Oslo"]


AMBIGUOUS = {"text": "🎉🎉🎉🎉 Ana and Bob met us today", "label": [[9, 12, "PER"]]}


@pytest.mark.parametrize(
    ("records", "words"),
    [
        ([AMBIGUOUS | {"Comments": []}], ["Ana"]),
        ([[AMBIGUOUS["text"], {"entities": AMBIGUOUS["label"]}]], ["and"]),
        ([prodigy(AMBIGUOUS["text"], AMBIGUOUS["label"])], ["and"]),
        ([AMBIGUOUS | {"label": [{"start": 9, "end": 12, "text": "Ana", "label": "X"}]}], ["Ana"]),
        ([AMBIGUOUS | {"label": [{"start": 9, "end": 12, "text": "and", "label": "X"}]}], ["and"]),
        ([AMBIGUOUS, {"text": "🎉 we met Mira", "label": [[10, 14, "PER"]]}], ["Ana", "Mira"]),
        ([AMBIGUOUS, {"text": "🎉🎉 a kettle today", "label": [[7, 13, "X"]]}], ["Ana", "kettle"]),
        ([AMBIGUOUS, {"text": "🎉🎉 a kettle today", "label": [[5, 11, "X"]]}], ["and", "kettle"]),
        (
            [
                {
                    "text": "🎉 a kettle, a pan",
                    "label": [[4, 10, "X"], [14, 17, "X"]],
                    "Comments": [],
                }
            ],
            ["kettle", "pan"],
        ),
        ([{"text": "Ana 🎉", "label": [[0, 3, "PER"]]}], ["Ana"]),
    ],
)
def test_the_whole_file_decides_what_offsets_count(read, records, words):
    assert found(read(*records)) == words


def test_offsets_that_nothing_decides_are_refused(read):
    with pytest.raises(lw.InputError, match=r"line 2: .*--offsets utf-16.*--offsets characters"):
        read({"text": "a", "label": []}, AMBIGUOUS)
    assert found(read(AMBIGUOUS, offsets="utf-16")) == ["Ana"]
    assert found(read(AMBIGUOUS, offsets="characters")) == ["and"]


def test_a_unit_that_cannot_apply_is_refused(read, file_with):
    with pytest.raises(ValueError, match="characters or utf-16, not 'bytes'"):
        read(AMBIGUOUS, offsets="bytes")
    with pytest.raises(ValueError, match="conll has no offsets"):
        lw.read_corpus(file_with("a O\n"), offsets="utf-16")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32-le"])
def test_random_exports_give_the_labelled_words(read, encoding):
    rng, vocabulary = random.Random(0), ["🎉", "👩‍🚒", "𠮷", "Ana", "kettle", "of", "é", "lamps"]

    def size(text):
        return len(text.encode(encoding)) // len("a".encode(encoding))

    for _ in range(30):
        records, labelled = [], []
        for _ in range(8):
            words = rng.choices(vocabulary, k=6)
            words[(at := rng.randrange(6))] = word = rng.choice(vocabulary[3:])
            start = size("".join(each + " " for each in words[:at]))
            records.append({"text": " ".join(words), "label": [[start, start + size(word), "X"]]})
            labelled.append(word)
        with warnings.catch_warnings(action="error"):
            assert found(read(*records)) == labelled


@pytest.mark.parametrize("options", [{}, {"unlabelled": -100}, {"unlabelled": "-100"}])
def test_minus_100_is_no_label_among_integers(read, file_with, options):
    record = {"tokens": ["[CLS]", "os", "##lo", "in"], "labels": [-100, 1, -100, 0]}
    assert read(record, **options).labels == [[None, 1, None, 0]]
    for name, text in ("a.conll", "os 1\n##lo -100\n"), ("a.csv", "word,tag\nos,1\n##lo,-100\n"):
        assert lw.read_corpus(file_with(text, name), **options).labels == [["1", None]]


def test_minus_100_is_a_label_among_words(file_with):
    assert lw.read_corpus(file_with("fell fall\n-100 -100\n")).labels == [["fall", "-100"]]
