"""`train --tune`, `evaluate --folds`, `audit` and `predict --least-sure`."""

import json
from pathlib import Path

import pytest

import latticework as lw
from tests.cli.files import CASES, FILES

LINE = "{} B-QTY\ncups B-UNIT\nof O\n<b>rice\x1b B-NAME\n\n"
WRONG = "".join(map(LINE.format, range(20))).replace(
    "7 B-QTY\ncups B-UNIT", "7 B-QTY\ncups B-QTY", 1
)
TREES = "".join(
    FILES["trees.conllu"].replace("Ada", f"Ada{i}").split("\n\n")[0] + "\n\n" for i in range(12)
)
DISTINCT = {"words.conll": WRONG, "trees.conllu": TREES}


def test_tune_prints_the_table_and_saves_the_chosen_model(run, train, write):
    file = write("wrong.conll", WRONG)
    tuning = train("--tune", "--dev", file, "--l1", 0.5, "--json", file=file).json()["tuning"]
    assert ({trial["l1"] for trial in tuning["trials"]}, tuning["folds"]) == ({0.5}, None)
    model = lw.load("model.lw")
    assert (model.l1, model.l2, model.converged_) == (0.5, tuning["l2"], True)
    assert "dev_f1" in model.history_[-1]
    out = train("--tune", "--folds", 2, file=file).out
    assert all(part in out for part in ("F1 in 2 folds", " l1=0, l2=0.3", "wrote model.lw"))


@pytest.mark.parametrize("case", ["crf", "svm-sets", "parser", "classifier", "regressor", "search"])
def test_folds_take_the_settings_of_any_model(run, write, case):
    kind, name, flags, measure = CASES[case]
    write(name, DISTINCT.get(name, FILES[name]))
    assert run("train", kind, name, "-o", "m.lw", *flags).status == 0
    found = run("evaluate", "m.lw", name, "--folds", 2, "--json").json()
    assert found[measure] > 0.5
    assert [sorted(fold) for fold in found["folds"]] == [sorted(["examples", measure])] * 2


def test_folds_score_as_evaluate_does_and_ignore_the_models_weights(run, train, write):
    assert train("--l2", 0.001, file=write("wrong.conll", WRONG)).status == 0
    seen = run("evaluate", "model.lw", "wrong.conll", "--json").json()
    found = run("evaluate", "model.lw", "wrong.conll", "--folds", 2, "--json").json()
    assert found.keys() - {"folds"} == seen.keys()
    assert (seen["confusions"], found["confusions"][0]["gold"]) == ([], "B-QTY")
    assert found["f1"] <= 59 / 60


def test_folds_name_integer_labels_as_the_model_does(run, train, write):
    file = write("numbers.conll", "".join(f"{n} 1\ncups 2\nof 0\n\n" for n in range(6)))
    assert train("--label-names", "O,B-QTY,B-UNIT", file=file).status == 0
    found = run("evaluate", "model.lw", file, "--folds", 2, "--json").json()
    assert (found["f1"], sorted(found["labels"])) == (1, ["B-QTY", "B-UNIT", "O"])


def test_audit_gives_the_file_and_the_line_and_text_stays_text(run, write):
    file = write("wrong.conll", WRONG)
    (suspect,) = run("audit", file, "--json").json()["suspects"]
    assert (suspect["file"], suspect["given"], suspect["proposed"]) == (file, "QTY", "UNIT")
    assert WRONG.split("\n")[suspect["line"] - 1] == "cups B-QTY"
    out = run("audit", "crf", file, "--folds", 2, "--report", "audit.html").out
    assert out.startswith("wrong.conll:37: QTY (")
    assert "7 [[cups]] of <b>rice\\x1b\n" in out
    assert run("evaluate", "crf", file, "--folds", 2, "--report", "folds.html").status == 0
    for page in ("audit.html", "folds.html"):
        section = Path(page).read_text("utf-8").partition("Likely label errors")[2]
        assert "line 37" in section
        assert "7 <mark>cups</mark> of &lt;b&gt;rice\\x1b" in section


def test_trees_are_audited_by_their_heads_and_picked_as_conllu(run, write):
    wrong = "1\tAda\t_\tPROPN\t_\t_\t0\troot\t_\t_\n2\tleft\t_\tVERB\t_\t_\t1\tnsubj\t_\t_"
    file, flags = write("trees.conllu", TREES + wrong), ("--structure", "projective")
    found = run("audit", file, *flags, "--folds", 2, "--json").json()["suspects"]
    assert sorted((s["line"], s["given"], s["proposed"]) for s in found) == [
        (37, "root", "nsubj of left"),
        (38, "nsubj of Ada", "root"),
    ]
    assert run("train", "crf", file, *flags, "-o", "m.lw").status == 0
    assert run("predict", "m.lw", file, "--least-sure", 2, "-o", "next.conllu").status == 0
    assert len(lw.read_corpus("next.conllu", label_column="HEAD")) == 2


def test_least_sure_writes_what_python_does_with_the_lines(run, train, write):
    model = "model.lw"
    assert train(file=write("wrong.conll", WRONG)).status == 0
    texts = ["2 cups of rice", "", "crème of 3", "Crème of 4", "salt"]
    write("pool.txt", "\n".join(texts), "latin-1")
    flags = "--format", "text", "--encoding", "latin-1", "--least-sure", 3, "-o", "next.jsonl"
    assert run("predict", model, "pool.txt", *flags).status == 0
    found = list(map(json.loads, Path("next.jsonl").read_text("utf-8").splitlines()))
    expected = lw.least_sure(lw.load(model), texts, 3).records()
    assert [each.pop("meta")["line"] for each in found] == [
        e.pop("meta")["example"] + 1 for e in expected
    ]
    assert found == expected
    assert run("train", "crf", "next.jsonl", "-o", "again.lw").status == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train crf train.conll -o m.lw --folds 2", "--folds goes with --tune"),
        ("train crf train.conll -o m.lw --tune --l1 1 --l2 1", "nothing to choose"),
        ("train crf train.conll -o m.lw --tune --warm-start model.lw", "takes no --warm-start"),
        ("evaluate crf train.conll", "add --folds 5"),
        ("evaluate crf train.conll --folds 4", "3 distinct examples"),
        ("audit perceptron train.conll", "an audit needs probabilities"),
        ("audit model.lw train.conll --structure nested", "has its own structure"),
        ("audit train.conll --report train.conll", "would replace"),
        ("predict model.lw train.conll --tool doccano", "--tool goes with --least-sure"),
        ("predict model.lw train.conll --least-sure 1 --tool brat", "must be one of doccano"),
        ("predict model.lw train.conll --least-sure 1 --confidence", "takes no --confidence"),
        ("predict model.lw train.conll --highlight -o out.txt", "Leave -o out"),
    ],
)
@pytest.mark.usefixtures("model")
def test_refusals(run, line, message):
    assert message in run(*line.split()).error()
