import bz2
import gc
import gzip
import lzma

import pytest

from latticework import Corpus, read_corpus
from latticework.data.corpora.blocks import Block, chunks
from latticework.errors import InputError

CONLLU = "1\tGo\t_\tVERB\t_\t_\t_\t_\t_\t_\n"
GO = Corpus([["Go"]], [["VERB"]])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("esp.train", "Go VERB"),
        ("A.CONLLU", CONLLU),
        ("a.jsonl", '{"tokens": ["Go"], "labels": ["VERB"]}'),
    ],
)
def test_the_format_comes_from_the_name_once_it_is_unpacked(file_with, name, content):
    assert read_corpus(str(file_with(content, name))) == GO
    for packer, suffix in (gzip, "gz"), (bz2, "bz2"), (lzma, "XZ"):
        assert read_corpus(file_with(packer.compress(content.encode()), f"{name}.{suffix}")) == GO


def test_a_given_format_wins(file_with):
    path = file_with(CONLLU, "a.csv")
    assert read_corpus(path, format="conllu") == GO
    with pytest.raises(InputError, match="no header"):
        read_corpus(path)
    with pytest.raises(ValueError, match="conll, conllu, jsonl, csv, crfsuite, text, not 'xml'"):
        read_corpus(path, format="xml")


@pytest.mark.parametrize("format", ["conll", "conllu", "jsonl"])
@pytest.mark.parametrize("content", ["", "\ufeff", "\n \n"])
def test_an_empty_file_is_refused_when_labels_are_needed(file_with, format, content):
    assert read_corpus(file_with(content), format=format) == Corpus([], [])
    with pytest.raises(InputError, match=r"corpus\.conll: there are no tokens"):
        read_corpus(file_with(content), format=format, has_labels=True)


def test_a_column_of_underscores_is_refused_when_labels_are_needed(file_with):
    with pytest.raises(InputError, match="no token has a label"):
        read_corpus(file_with(CONLLU, "a.conllu"), label_column="XPOS", has_labels=True)


def test_the_garbage_collector_runs_again_after_a_failure(file_with):
    with pytest.raises(InputError):
        read_corpus(file_with("a O\nb\n"))
    assert gc.isenabled()


def test_chunks_keep_every_block_in_order():
    blocks = [Block(line, "", (0,), ["a"] * size, []) for line, size in enumerate([2, 2, 9, 0, 1])]
    assert [[block.line for block in chunk] for chunk in chunks(blocks, 4)] == [[0, 1], [2], [3, 4]]


def test_real_corpora_have_their_published_sizes(data_file):
    chunking = read_corpus(data_file("conll2000/train.txt"))
    assert repr(chunking) == "<Corpus of 8,936 sequences, 211,727 tokens>"
    assert (chunking.tokens[0][0], chunking.labels[0][0]) == (("Confidence", "NN"), "B-NP")
    spanish = read_corpus(data_file("conll2002/esp.testb"), encoding="latin-1")
    assert repr(spanish) == "<Corpus of 1,517 sequences, 51,533 tokens>"
