import json
import subprocess
import sys
import warnings
from typing import NamedTuple

import pytest

from latticework.cli import main
from latticework.progress.compiling import NOTICE

CORPUS = """\
Ada NNP B-PER
Byron NNP I-PER
visited VBD O
Málaga NNP B-LOC

Rome NNP B-LOC
welcomed VBD O
Ada NNP B-PER

she PRP O
left VBD O
Rome NNP B-LOC

"""


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def error(self):
        """The message of a failure, which is one line and comes with no result."""
        assert (self.status, self.out) == (1, "")
        *_, last = self.err.splitlines()
        assert last.startswith("error: ")
        return last


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in a folder that holds train.conll."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.conll").write_text(CORPUS * 3, "utf-8")

    def run(*arguments):
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return Result(status, out, err.replace(f"{NOTICE}\n", ""))

    return run


@pytest.fixture
def train(run):
    def train(*flags, file="train.conll", output="model.lw"):
        return run("train", "crf", file, "-o", output, *flags)

    return train


@pytest.fixture
def model(train):
    assert train().status == 0
    return "model.lw"


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return name

    return write


@pytest.fixture
def spawn():
    """Runs a command in a process of its own."""

    def spawn(*arguments, python_flags=(), **options):
        command = [sys.executable, *python_flags, "-m", "latticework", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.run(command, encoding="utf-8", **pipes | options)

    return spawn
