import gzip
import io
import json
import pickle

import numpy as np
import pytest

import latticework as lw

CONLL = "".join(f"w{i} NN B-X\né VB O\n\n" for i in range(10))
RECORDS = [
    {"text": "Ada Byron left Rome.", "spans": [[0, 9, "PER"], [15, 19, "LOC"]]},
    {"text": " none", "spans": []},
]


@pytest.fixture
def corpus():
    return lw.read_corpus(io.StringIO(CONLL))


def test_an_open_file_gives_what_its_path_does(tmp_path):
    (path := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(json.dumps(RECORDS).encode()))
    for opener, mode in (open, "rb"), (gzip.open, "rb"), (gzip.open, "rt"):
        with opener(path, mode) as file:
            assert lw.read_corpus(file) == lw.read_corpus(path) == lw.read_corpus(RECORDS)
            assert not file.closed
    latin = lw.read_corpus(io.BytesIO(CONLL.encode("latin-1")), encoding="latin-1")
    assert latin == lw.read_corpus(io.StringIO("\ufeff" + CONLL.replace("\n", "\r\n")))
    with pytest.raises(lw.InputError, match="the open file, line 3: the row has 1 column"):
        lw.read_corpus(io.StringIO("a O\nb O\nc\n"))
    with pytest.raises(ValueError, match="a corpus is read from a path, an open file"):
        lw.read_corpus(["a O"])


def test_a_corpus_keeps_its_texts_and_their_offsets():
    corpus = lw.read_corpus(RECORDS)
    assert corpus.texts == [record["text"] for record in RECORDS]
    assert corpus[1:].offsets == [[(1, 5)]]
    for each in corpus, lw.read_corpus(RECORDS, nested=True), pickle.loads(pickle.dumps(corpus)):
        assert each.spans == [[("PER", 0, 9, "Ada Byron", None), ("LOC", 15, 19, "Rome", None)], []]
    with pytest.raises(ValueError, match="predict_text"):
        lw.CRF().fit(corpus.tokens[:1], corpus.labels[:1]).predict([["Rome."]])


def test_a_corpus_is_a_sequence_of_pairs(corpus):
    assert list(corpus) == [corpus[i] for i in range(10)]
    assert corpus[-1] == ([("w9", "NN"), ("é", "VB")], ["B-X", "O"])
    assert list(corpus[2:8:3]) == list(corpus[np.array([2, 5])]) == [corpus[2], corpus[5]]
    assert len(corpus[:0]) == len(corpus[[]]) == 0
    assert corpus[:3].tokens.origin == corpus.tokens[:3].origin == corpus.tokens.origin
    assert lw.Corpus([["a"], ["b"]], [["X"], ["Y"]], [1.0, 2.0])[1:].weights == [2.0]


def test_a_split_is_seeded_and_keeps_copies_together(corpus):
    train, test = corpus.split(0.3)
    assert (len(train), len(test)) == (7, 3)
    assert sorted([*train, *test]) == list(corpus)
    assert corpus.split(3) == (train, test) != corpus.split(3, random_state=1)
    train, test = corpus[[*range(10)] * 2].split(0.5)
    assert len(test) == 10
    assert not any(tokens in train.tokens for tokens in test.tokens)
    for size in 0, 1.0, 20:
        with pytest.raises(ValueError, match="leaves one side"):
            corpus.split(size)
