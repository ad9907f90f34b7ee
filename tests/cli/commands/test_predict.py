import json
from pathlib import Path

import pytest

import latticework as lw
from latticework.cli.tasks import tagging

CONLLU = """\
# text = Don't go
1-2|Don't|_|_|_|_|_|_|_|_
1|Do|do|AUX|VB|_|3|aux|_|_
2|n't|not|PART|RB|_|3|advmod|_|_
3|go|go|VERB|VB|_|0|root|_|_

""".replace("|", "\t")


def test_the_gold_column_is_optional(run, model, write):
    with_gold = write("gold", "-DOCSTART-\r\nRome\tNNP\tO\r\nwelcomed\tVBD\tO\r\n\r\n")
    assert run("predict", model, with_gold) == (
        0,
        "-DOCSTART-\r\nRome\tNNP\tO\tB-LOC\r\nwelcomed\tVBD\tO\tO\r\n\r\n",
        "",
    )
    without = write("plain", "Rome NNP\nwelcomed VBD")
    assert run("predict", model, without).out == "Rome NNP B-LOC\nwelcomed VBD O"


@pytest.mark.parametrize("row", ["Rome", "Rome NNP O O"])
def test_other_columns_are_an_error(run, model, write, row):
    message = run("predict", model, write("new", f"\n{row}\n")).error()
    assert "new, line 2" in message
    assert "needs 2 input columns" in message


@pytest.mark.parametrize("content", ["", "\n\n", "-DOCSTART-\n"])
def test_a_file_without_tokens_comes_back_as_it_is(run, model, write, content):
    assert run("predict", model, write("new", content), "--confidence") == (0, content, "")


def test_confidences_are_the_marginals_of_the_predicted_labels(run, model, write):
    out = run("predict", model, write("new", "Oslo NNP\nAda NNP\n"), "--confidence").out
    (marginals,) = lw.load(model).predict_marginals([[("Oslo", "NNP"), ("Ada", "NNP")]])
    for line, token in zip(out.splitlines(), marginals, strict=True):
        *_, label, confidence = line.split()
        assert confidence == f"{token[label]:.4f}"


def test_chunks_do_not_change_the_output(run, model, monkeypatch):
    whole = run("predict", model, "train.conll", "--confidence")
    monkeypatch.setattr(tagging, "CHUNK_TOKENS", 5)
    assert run("predict", model, "train.conll", "--confidence") == whole


def test_the_output_has_the_encoding_of_the_input(run, model, write):
    file = write("new", "Málaga NNP\n", "latin-1")
    assert run("predict", model, file, "--encoding", "latin-1", "-o", "out") == (0, "", "")
    assert Path("out").read_bytes() == b"M\xe1laga NNP B-LOC\n"


def test_a_late_fault_leaves_the_old_output(run, model, write, monkeypatch):
    monkeypatch.setattr(tagging, "CHUNK_TOKENS", 1)
    file = write("new", "a DT\n\nb\n")
    assert "line 3" in run("predict", model, file, "-o", write("out", "old")).error()
    assert Path("out").read_text() == "old"


def test_inputs_are_never_the_output(run, model):
    for output in (model, "./train.conll"):
        assert "also an input" in run("predict", model, "train.conll", "-o", output).error()


def test_a_damaged_model_is_named(run, model):
    Path(model).write_bytes(Path(model).read_bytes()[:-50])
    assert "model.lw: the model is damaged" in run("predict", model, "train.conll").error()


def test_conllu_has_the_remembered_column_filled_in(run, train, write):
    train("--label-column", "XPOS", file=write("train.conllu", CONLLU * 3))
    blank = write("new.conllu", CONLLU.replace("\tVB", "\t_").replace("\tRB", "\t_"))
    assert run("predict", "model.lw", blank).out == CONLLU
    assert "\tnot\tRB\t_\t" in run("predict", "model.lw", blank, "--label-column", "UPOS").out
    assert run("predict", "model.lw", write("words", "Do\nn't\n")).out == "Do VB\nn't RB\n"


def test_json_lines_with_features_and_integer_labels(run, train, write):
    record = {"id": 7, "tokens": [{"w": "a", "v": [1, 0]}, {"v": [0, 1]}], "labels": [4, 9]}
    file = write("a.jsonl", f"{json.dumps(record)}\n" * 3)
    train(file=file)
    first, *_ = run("predict", "model.lw", file).out.splitlines()
    assert json.loads(first) == record | {"predicted": [4, 9]}
    assert "ready-made features" in run("predict", "model.lw", "train.conll").error()
    wrong = write("wrong.jsonl", '{"tokens": [{"v": [1, 0, 0]}]}')
    assert "wrong.jsonl" in run("predict", "model.lw", wrong).error()


def test_a_new_process_reads_standard_input(model, spawn):
    result = spawn("predict", model, "-", input="Rome NNP\nwelcomed VBD\n")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "Rome NNP B-LOC\nwelcomed VBD O\n"


def test_a_key_of_misc_is_remembered(run, train, write):
    tagged = CONLLU.replace("aux\t_\t_", "aux\t_\tSpaceAfter=No|ne=B-X")
    train("--label-column", "MISC:ne", file=write("train.conllu", tagged * 3))
    assert run("evaluate", "model.lw", "train.conllu", "--json").json()["correct"] == 3
    rows = run("predict", "model.lw", write("new.conllu", CONLLU)).out.splitlines()[2:5]
    assert [row.split("\t")[9] for row in rows] == ["ne=B-X", "ne=O", "ne=O"]


def test_too_long_a_list_is_refused_before_the_model_is_read(run, monkeypatch):
    assert (
        "the limit is 1,000" in run("predict", "none.lw", "train.conll", "--n-best", 1001).error()
    )
    assert "none.lw" in run("predict", "none.lw", "train.conll", "--n-best", 1000).error()
    monkeypatch.setenv("LATTICEWORK_MAX_N_BEST", "2000")
    assert "none.lw" in run("predict", "none.lw", "train.conll", "--n-best", 1001).error()


def test_the_advice_on_a_file_of_the_wrong_sort_works(run, model, train, write):
    text = write("a.txt", "Rome")
    assert "Train a model on words alone" in run("predict", model, text, "--format", "text").error()
    assert "Give a CoNLL file" in run("predict", model, write("a.conllu", CONLLU)).error()
    assert run("predict", model, write("a.conll", "Rome NNP")).out == "Rome NNP B-LOC"
    train("--ignore", 1)
    assert run("predict", model, text, "--format", "text").json()["spans"][0]["label"] == "LOC"


def test_a_sheet_takes_new_predictions_once_the_old_are_deleted(run, model, write):
    sheet = write("a.csv", "word,pos,predicted\nRome,NNP,O\n")
    assert "'predicted' already. Delete it" in run("predict", model, sheet).error()
    again = run("predict", model, write("a.csv", "word,pos\nRome,NNP\n"))
    assert again.out == "word,pos,predicted\nRome,NNP,B-LOC\n"
