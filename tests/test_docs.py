"""The manual's code runs, a page at a time, in a folder that has the files it names."""

import io
import json
import re
import shlex
import subprocess
import sys
from importlib import resources
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, make_classification

from latticework import CRF, datasets
from latticework.cli import main
from tests.cli.files import FILES

pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(r"\n\n```output\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (
        (resources.files("latticework.datasets") / "recipes.conll").read_text("utf-8").split("\n\n")
    )
    texts = {
        "train.conll": "\n\n".join(lines[:60]),
        **dict.fromkeys(["dev.conll", "test.conll", "new.conll"], "\n\n".join(lines[60:75])),
        "notes.txt": "2 cups of rice\n",
        "words.txt": "abab\n",
        "train.crfsuite.txt": "B\tw=a\nO\tw=b\n",
        **dict.fromkeys(["train.conllu", "test.conllu"], FILES["trees.conllu"]),
        **dict.fromkeys(["train.tsv", "dev.tsv", "test.tsv"], "ab\tAH B\nba\tB AH\n"),
        "train.csv": FILES["classes.csv"],
        "train.arff": FILES["sets.arff"],
        "labels.xml": '<labels><label name="red"/><label name="big"/></labels>',
    }
    for name, text in texts.items():
        Path(name).write_text(text, "utf-8")
    X, y = make_classification(120, 12, random_state=0)
    dump_svmlight_file(X[:80] / np.sqrt(12), y[:80], "train.svm")
    dump_svmlight_file(X[80:] / np.sqrt(12), y[80:], "test.svm")


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_code_of_a_page_runs_and_prints_the_output_below_it(page, capsys):
    names, text = {"__name__": "__main__"}, page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        for line in code.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line, comments=True)
            assert (program, main(arguments)) == ("latticework", 0), line
        printed = capsys.readouterr().out
        if shown := OUTPUT.match(text, block.end()):
            (words, numbers), expected = pieces(printed), pieces(shown[1])
            assert words == expected[0], printed
            assert numbers == pytest.approx(expected[1], rel=0.02, abs=0.011), printed


def pieces(text):
    """Words and fractions. The last digits of those, seconds and passes depend on the machine."""
    found = re.split(r"(\d+\.\d+(?:e-?\d+)?)", re.sub(r"[\d.]+ (s|passes)\b", "", text))
    return [piece.split() for piece in found[::2]], list(map(float, found[1::2]))


@pytest.mark.usefixtures("folder")
def test_the_web_service_answers_text_and_refuses_the_rest():
    CRF().fit(datasets.load_recipes()).save("recipes.lw")
    blocks = BLOCK.findall((ROOT / "docs" / "deployment.md").read_text("utf-8"))
    exec(next(code for _, code in blocks if "def application" in code), names := {})

    def post(body, length=None):
        environ = {"CONTENT_LENGTH": length or str(len(body)), "wsgi.input": io.BytesIO(body)}
        statuses = []
        (answer,) = names["application"](environ, lambda status, _: statuses.append(status))
        return statuses[0], json.loads(answer)

    status, spans = post("2 cups crème fraîche, cold".encode())
    assert status == "200 OK"
    assert [(span["label"], span["start"], span["stop"], span["text"]) for span in spans] == [
        ("QTY", 0, 1, "2"),
        ("UNIT", 2, 6, "cups"),
        ("NAME", 7, 20, "crème fraîche"),
        ("COMMENT", 22, 26, "cold"),
    ]
    assert post(b"") == ("200 OK", [])
    for request in ["crème".encode("latin-1")], [b" " * 100_001], [b"2", "-1"], [b"2", "one"]:
        assert post(*request)[0] == "400 Bad Request"


def test_the_manual_builds_strictly(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
