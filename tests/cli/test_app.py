import os
import re
import warnings

import pytest

import latticework
from latticework.cli.kinds import KINDS
from latticework.cli.messages import run_plainly


def test_version(run):
    assert run("--version") == (0, f"latticework {latticework.__version__}\n", "")


@pytest.mark.parametrize("command", ["demo", "train", "train crf", "predict", "evaluate", "score"])
def test_every_command_has_help(run, command):
    result = run(*command.split(), "--help")
    assert result.status == 0
    assert f"latticework {command}" in result.out


@pytest.mark.parametrize(
    ("group", "names"),
    [
        ([], "demo train predict evaluate score audit inspect compare convert compile"),
        (["train"], " ".join(KINDS)),
        (["compare"], "crf svm latent-svm classifier regressor"),
    ],
)
def test_help_lists_every_command(run, group, names):
    listed = run(*group, "--help").out.partition("Commands")[2]
    assert re.findall(r"^  (\S+)", listed, re.MULTILINE) == names.split()


def test_help_has_a_section_for_each_sort_of_flag(run):
    parts = re.split(r"^(\w+):$", run("train", "crf", "-h").out, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert list(sections) == ["Arguments", "Options", "Data", "Model"]
    assert "standard input" in sections["Arguments"]
    assert "--encoding NAME" in sections["Data"]
    assert "--all-pairs / --no-all-pairs" in sections["Model"]


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("train crf a.conll", "--output"),
        ("train crf -o m.lw", "FILE"),
        ("train crf a.conll -o m.lw --l2 much", "--l2"),
        ("train crf a.conll -o m.lw --seed 1.5", "--seed"),
        ("train crf a.conll -o m.lw --templat t", "--template"),
        ("inspect m.lw --top 0", "--top"),
        ("train", "crf"),
        ("", "predict"),
    ],
)
def test_a_malformed_command_line_names_its_fault(run, typed, named):
    result = run(*typed.split())
    assert result.status == 2
    assert named in result.err


@pytest.mark.parametrize("typed", ["predic", "train crg", "compare perceptron"])
def test_an_unknown_command_is_named(run, typed):
    result = run(*typed.split())
    assert result.status == 2
    assert f"No such command '{typed.split()[-1]}'" in result.err


@pytest.mark.parametrize("arguments", [["--help"], ["score", "-"]])
def test_light_commands_load_no_heavy_library(spawn, arguments):
    result = spawn(*arguments, python_flags=["-X", "importtime"], input="O O\n")
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "click" in imported
    assert imported.isdisjoint({"numba", "scipy", "sklearn", "torch"})


def test_users_text_is_not_markup(run):
    assert run("score", "[/red]:smile:").error().startswith("error: [/red]:smile:: No such file")
    result = run("[/red]")
    assert result.status == 2
    assert "[/red]" in result.err


def test_a_closed_pipe_ends_quietly(spawn):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        result = spawn("score", "-", input="O O\n", stdout=closed)
    assert (result.returncode, result.stderr) == (1, "")


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (ValueError("l2 is negative"), 1, "error: l2 is negative\n"),
        (OSError(28, "No space left", "m.lw"), 1, "error: m.lw: No space left\n"),
        (MemoryError(), 1, "error: out of memory. "),
        (KeyboardInterrupt(), 130, "interrupted\n"),
    ],
)
def test_failures_are_one_line(capsys, failure, status, message):
    def fail():
        raise failure

    assert run_plainly(fail) == status
    err = capsys.readouterr().err
    assert err.startswith(message)
    assert err.count("\n") == 1


@pytest.mark.filterwarnings("always")
def test_a_warning_is_one_line(capsys):
    assert run_plainly(lambda: warnings.warn("two\nlines", stacklevel=1)) == 0
    assert capsys.readouterr().err == "warning: two lines\n"
