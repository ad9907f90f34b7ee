"""Lexicons, and words with several right outputs."""

import pytest

import latticework as lw
from latticework.cli.tasks import transducing
from tests.data.corpora.test_string_pairs import LEXICON

VARIANTS = "tomo\tt o m o\ntomo\tt ɔ m o\nmata\tm a t a\n"
SMALL = "--hidden-size", 16, "--embedding-size", 8, "--learning-rate", 0.03, "--dropout", 0


@pytest.fixture
def learn(run):
    def learn(file, *flags, passes=1):
        return run("train", "seq2seq", file, "-o", "m.lw", "--max-passes", passes, *SMALL, *flags)

    return learn


def test_any_listed_variant_is_right(run, learn, write, monkeypatch):
    file = write("variants.tsv", VARIANTS)
    learn(file, "--dev", file, passes=40)
    assert "word error rate: 0.00% of 2 words" in run("evaluate", "m.lw", file).out
    monkeypatch.setattr(transducing, "_CHUNK_CHARACTERS", 1)
    apart = write("apart.tsv", "mata\tm a\n" + VARIANTS)
    scores = run("evaluate", "m.lw", apart, "--json").json()
    assert [scores[key] for key in ("wer", "per", "sequences", "symbols")] == [0, 0, 2, 8]
    X, y = zip(*(row.split("\t") for row in VARIANTS.splitlines()), strict=True)
    model = lw.load("m.lw")
    assert model.score(X, [output.split() for output in y]) == 1
    assert max(record["dev_accuracy"] for record in model.history_) == 1


def test_a_lexicon_is_trained_on_scored_and_annotated(run, learn, write):
    file = write("lexicon.dict", ";;; mine\n" + LEXICON)
    assert "5 pairs of 4 words, outputs split at spaces" in learn(file, passes=60).err
    assert "0.00% of 4 words" in run("evaluate", "m.lw", file).out
    rows = run("predict", "m.lw", file).out.splitlines()
    assert (rows[0], rows[-1]) == (";;; mine", "tam T AE1 M # a hat\tT AE1 M")


def test_a_lexicon_with_long_symbols_is_read_with_the_flag_that_its_refusal_names(learn, write):
    file = write("pinyin.txt", "中文 zhong1 wen2\n中 zhong1\n文 wen2\n")
    assert "--format lexicon" in learn(file).error()
    assert "3 pairs, outputs split at spaces" in learn(file, "--format", "lexicon").err


def test_spaced_inputs_alone_are_not_taken_for_a_lexicon(run, learn, write):
    learn(write("spell.tsv", "B AE1 T\tbat\nT AE1 B\ttab\n"), passes=40)
    assert run("predict", "m.lw", write("sounds", "B AE1 T\n")).out == "B AE1 T\tbat\n"


def test_a_long_pair_is_learnt_once_it_is_split_or_the_limit_is_raised(learn, write, monkeypatch):
    monkeypatch.setenv("LATTICEWORK_MAX_SEQ2SEQ_STEPS", "3")
    whole = write("whole.tsv", "abcd\twxyz\n")
    assert "line 1: the input has 4 symbols, and the limit is 3. Split it" in learn(whole).error()
    assert learn(write("split.tsv", "ab\twx\ncd\tyz\n")).status == 0
    monkeypatch.setenv("LATTICEWORK_MAX_SEQ2SEQ_STEPS", "4")
    assert learn(whole).status == 0
    assert lw.load("m.lw").log_probability(["abcd"], ["wxyz"])[0] > -20


def test_searnn_starts_from_a_model_and_reads_the_file_as_that_did(run, write):
    flags = "--hidden-size", 16, "--dropout", 0, "--learning-rate", 0.05, "--max-passes", 20
    first = write("a.tsv", "a\tAH\nab\tAH B\n")
    run("train", "seq2seq", first, "-o", "a.lw", "--symbols", "output", *flags)
    command = "train", "seq2seq", write("b.tsv", "a\tAH\n"), "--warm-start", "a.lw", "-o", "b.lw"
    tuning = "--training", "searnn", "--learning-rate", 1e-4, "--max-passes", 1
    assert "outputs split at spaces" in run(*command, *tuning).err
    assert run("predict", "b.lw", write("words", "ab\n")).out == "ab\tAH B\n"
    assert "has hidden_size=16, not 8" in run(*command, "--hidden-size", 8).error()
