import json
from pathlib import Path

import pytest

import latticework as lw
from tests.models.text.test_neighbours import NAMES, NUMBERS, TAGS, WORDS
from tests.models.text.test_strings import PLACES
from tests.models.text.test_strings import WORDS as CHINESE


def write(name, X, y):
    rows = ("".join(map("{}\t{}\n".format, *pair)) for pair in zip(X, y, strict=True))
    Path(name).write_text("\n".join(rows), "utf-8")


def test_text_without_spaces_is_cut_as_the_training_file_was(run):
    write("zh.conll", CHINESE, PLACES)
    Path("new.txt").write_text("我们明天去上海\n", "utf-8")
    Path("dev.jsonl").write_text('{"text": "我们明天去上海", "spans": [[5, 7, "LOC"]]}', "utf-8")
    assert run("train", "crf", "zh.conll", "--dev", "dev.jsonl", "-o", "m.lw").status == 0
    assert lw.load("m.lw").history_[-1]["dev_f1"] == 1
    (span,) = run("predict", "m.lw", "new.txt", "--format", "text").json()["spans"]
    assert [span[key] for key in ("text", "label", "start", "end")] == ["上海", "LOC", 5, 7]
    assert run("evaluate", "m.lw", "dev.jsonl", "--json").json()["f1"] == 1
    assert "--format text" in run("predict", "m.lw", "new.txt").error()
    assert run("predict", "m.lw", "new.txt", "--format", "conll").status == 0


@pytest.mark.parametrize("text", ["Ada left Rome today.\n", "Ada\nAda left Rome.\nRome\n"])
def test_a_file_of_texts_gets_the_advice(run, text):
    write("words.conll", WORDS, NUMBERS)
    run("train", "crf", "words.conll", "-o", "m.lw")
    Path("new.txt").write_text(text)
    assert run("predict", "m.lw", "new.txt").error().endswith("give --format text")


def test_a_model_of_raw_text_refuses_coarser_tokens(run):
    Path("a.jsonl").write_text(json.dumps({"text": "Ada left.", "spans": [[0, 3, "PER"]]}))
    Path("new.conll").write_text("Ada\nleft.\n")
    run("train", "crf", "a.jsonl", "-o", "m.lw")
    assert "--format text" in run("predict", "m.lw", "new.conll").error()


def test_label_names_are_remembered_for_later_files(run):
    write("numbers.conll", WORDS, NUMBERS)
    run("train", "crf", "numbers.conll", "--label-names", ",".join(NAMES), "-o", "flag.lw")
    lw.CRF(label_names=NAMES).fit(WORDS, NUMBERS).save("python.lw")
    for model in "flag.lw", "python.lw":
        assert run("evaluate", model, "numbers.conll", "--json").json()["types"]["PER"]["f1"] == 1
        assert run("predict", model, "numbers.conll", "-o", "out.conll").status == 0
        assert Path("out.conll").read_text().startswith("Ada\t1\tB-PER\n")
    assert run("score", "out.conll", "--label-names", ",".join(NAMES), "--json").json()["f1"] == 1
    failure = run("train", "crf", "numbers.conll", "--label-names", "O,B-PER", "-o", "m.lw")
    assert "line 1: label_names has no name for the label 2" in failure.error()


def test_highlight_shows_the_spans_of_texts_and_of_tokens(run):
    write("words.conll", WORDS, TAGS)
    run("train", "crf", "words.conll", "-o", "m.lw")
    Path("new.txt").write_text("Ada  Byron left Rome\n\n")
    shown = run("predict", "m.lw", "new.txt", "--format", "text", "--highlight").out
    assert shown == "[Ada  Byron PER] left [Rome LOC]\n\n"
    lines = run("predict", "m.lw", "words.conll", "--highlight").out.splitlines()
    assert lines[:2] == ["[Ada Byron PER] left [Rome LOC]", "[Rome LOC] met [Ada PER]"]
