"""The structured learners on tables."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest

import latticework as lw
from tests.cli.files import FILES

FILES = FILES | {"classes.svm": "1 1:1\n2 2:1\n3 1:-1 2:-1\n" * 8}
SETS, CLASSES = ["sets.arff", "--labels", 2], ["classes.csv", "--structure", "multiclass"]


@pytest.fixture(autouse=True)
def _files(write):
    for name, text in FILES.items():
        write(name, text)
        write(f"more-{name}", text)


@pytest.mark.parametrize("kind", ["crf", "svm", "perceptron", "latent-svm"])
@pytest.mark.parametrize(
    ("arguments", "structure"),
    [(SETS, "multilabel"), (CLASSES, "multiclass"), (["classes.svm"], "multiclass")],
    ids=["arff", "csv", "svmlight"],
)
def test_every_learner_learns_a_table(run, kind, arguments, structure):
    assert run("train", kind, *arguments, "-o", "m.lw").status == 0
    assert lw.load("m.lw").structure == structure
    assert run("evaluate", "m.lw", arguments[0], "--json").json()["accuracy"] == 1


def test_the_confidence_of_a_class_is_its_probability(run):
    run("train", "crf", *CLASSES, "-o", "m.lw")
    _, *rows = filter(
        None, csv.reader(run("predict", "m.lw", CLASSES[0], "--confidence").out.splitlines())
    )
    model = lw.load("m.lw")
    wanted = model.predict_proba(lw.read_table(CLASSES[0], like=model).X).max(axis=1)
    assert [row[-2] for row in rows] == list("abc") * 8
    assert [float(row[-1]) for row in rows] == pytest.approx(wanted, abs=1e-3)


def test_the_confidence_of_a_set_is_that_of_the_whole_set(run):
    run("train", "crf", *SETS, "-o", "m.lw")
    assert run("predict", "m.lw", SETS[0], "--confidence", "-o", "out.arff").status == 0
    model, rows = lw.load("m.lw"), Path("out.arff").read_text().partition("@data\n")[2]
    best = model.predict_kbest(lw.read_table(SETS[0], like=model).X, 1)
    found = list(map(float, re.findall(r"confidence=([\d.]+)", rows)))
    assert found == pytest.approx([each.probability for (each,) in best], abs=1e-3)


def test_an_svm_has_no_confidence(run):
    run("train", "svm", *SETS, "-o", "m.lw")
    assert "needs a CRF" in run("predict", "m.lw", SETS[0], "--confidence").error()


@pytest.mark.parametrize("arguments", [SETS, CLASSES], ids=["sets", "classes"])
def test_the_report_of_a_crf_on_a_table(run, arguments):
    flags = "--dev", f"more-{arguments[0]}", "--report", "page.html"
    assert run("train", "crf", *arguments, "-o", "m.lw", *flags).status == 0
    assert "100.00%" in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize("kind", ["crf", "svm"])
@pytest.mark.parametrize("arguments", [SETS, CLASSES], ids=["sets", "classes"])
def test_several_files_train_as_their_union(run, kind, arguments):
    file, flags = arguments[0], [*arguments[1:], "--tol", 1e-6, "--json"]
    both = run("train", kind, file, f"more-{file}", *flags, "-o", "both.lw").json()
    model = lw.load("both.lw")
    table = lw.read_table(file, like=model)
    doubled = model.fit(table.X, table.y, np.full(len(table.y), 2))
    assert both["objective"] == pytest.approx(doubled.objective_, rel=1e-5)


@pytest.mark.filterwarnings(  # Dask leaves sockets for the garbage collector.
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_an_svm_on_a_local_cluster_brackets_the_same_optimum(run):
    arguments = "train", "svm", "more-sets.arff", *SETS, "--json"
    spread = run(*arguments, "--scheduler", "local", "--tol", 0.3, "-o", "spread.lw").json()
    best = run(*arguments, "--tol", 1e-8, "-o", "whole.lw").json()["objective"]
    assert spread["objective"] - spread["gap"] - 1e-6 <= best <= spread["objective"] + 1e-6
    assert run("evaluate", "spread.lw", "sets.arff", "--json").json()["accuracy"] == 1
