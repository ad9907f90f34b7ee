"""Every kind of model through train, predict, evaluate, inspect and the report."""

from pathlib import Path

import pytest

from latticework.cli.kinds import KINDS, kind_named
from latticework.cli.tasks import scores, tabular, tagging, transducing
from tests.cli.files import CASES, FILES

pytestmark = pytest.mark.usefixtures("files")


@pytest.fixture
def files(write, run):
    for name, text in FILES.items():
        write(name, text)


@pytest.mark.parametrize("name", CASES)
def test_the_commands_of_a_kind(run, monkeypatch, name):
    kind, file, flags, score = CASES[name]
    trained = run("train", kind, file, "-o", "m.lw", "--dev", file, "--json", *flags).json()
    assert set(trained) == {"objective", "gap", "passes", "converged", "seconds"}
    figures = run("evaluate", "m.lw", file, "--json", "--report", "page.html").json()
    assert figures[score] == pytest.approx(0 if score == "wer" else 1, abs=0.02)
    assert "</html>" in Path("page.html").read_text("utf-8")
    assert run("inspect", "m.lw", "--json").json()["kind"] == kind
    assert f"{kind}: a" in run("inspect", "m.lw").out

    predicted = run("predict", "m.lw", file)
    assert (predicted.status, predicted.out.count("\n")) == (0, FILES[file].count("\n"))
    monkeypatch.setattr(tagging, "CHUNK_TOKENS", 3)
    monkeypatch.setattr(tabular, "CHUNK_ROWS", 5)
    monkeypatch.setattr(transducing, "_CHUNK_CHARACTERS", 20)
    if kind != "regressor":  # whose last digit may depend on the rows beside it
        assert run("predict", "m.lw", file) == predicted
    for key, value in run("evaluate", "m.lw", file, "--json").json().items():
        assert figures[key] == (pytest.approx(value) if isinstance(value, float) else value)


def test_pooled_figures_are_those_of_the_whole():
    parts = [{"mean": 1.0, "n": 1}, {"mean": 0.0, "n": 0}, {"mean": 0.5, "n": 4}]
    assert scores.pooled(parts, mean="n") == {"mean": 0.6, "n": 5}


def test_evaluate_lists_labels_and_confusions(run, model, write):
    test = write("test.conll", "Ada NNP B-LOC\nleft VBD O\nRome NNP B-LOC\n")
    figures = run("evaluate", model, test, "--json").json()
    assert figures["confusions"] == [{"gold": "B-LOC", "predicted": "B-PER", "count": 1}]
    assert (figures["labels"]["B-LOC"]["recall"], figures["labels"]["O"]["f1"]) == (0.5, 1)
    assert "commonest confusions" in run("evaluate", model, test).out


def test_seq2seq_takes_a_list_of_words_and_names_a_row_without_a_tab(run, write):
    _, file, flags, _ = CASES["seq2seq"]
    assert "outputs split at spaces" in run("train", "seq2seq", file, "-o", "m.lw", *flags).err
    rows = run("predict", "m.lw", write("words", "ab\n\nba"), "--n-best", 2).out.splitlines()
    cells = [row.split("\t") for row in rows]
    assert [row[0] for row in cells] == ["ab", "ab", "", "ba", "ba"]
    assert cells[0][1] == "AH B"
    assert 1 > float(cells[0][2]) > float(cells[1][2]) > 0
    assert "line 1: the row has no tab" in run("evaluate", "m.lw", "words").error()


def test_compare_races_solvers(run):
    flags = "--solvers", "lbfgs,sdca", "--seeds", 1, "--csv", "runs.csv", "--plot", "race.svg"
    result = run("compare", "crf", "train.conll", *flags)
    assert result.status == 0
    assert all(
        name in text
        for name in ("lbfgs", "sdca")
        for text in (result.out, Path("runs.csv").read_text())
    )
    assert "<svg" in Path("race.svg").read_text()


def test_without_torch_the_message_gives_the_install_command(spawn, tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    done = spawn("train", "neural", "train.conll", "-o", "m.lw", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.endswith('pip install ".[neural]"\n')


def test_a_flag_without_effect_is_refused_even_with_its_default_value(run):
    _, file, flags, _ = CASES["seq2seq"]
    command = "train", "seq2seq", file, "-o", "m.lw", *flags, "--max-passes", 1, "--loss", "kl"
    assert "loss has no effect under teacher forcing" in run(*command).error()
    assert run(*command, "--training", "searnn").status == 0


@pytest.mark.parametrize("name", KINDS)
def test_each_flag_of_a_kind_is_an_argument_of_its_estimator(name):
    kind = kind_named(name)
    assert name == kind.name == kind.estimator_type()._kind
    assert kind.model_flags.keys() <= kind.estimator_type()().get_params().keys()
