"""The manual's code runs, a page at a time, in a folder that has the files it names."""

import re
import shlex
import subprocess
import sys
from importlib import resources
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, make_classification

from latticework.cli import main
from tests.cli.files import FILES

pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (resources.files("latticework.cli") / "recipes.conll").read_text("utf-8").split("\n\n")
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
def test_the_code_of_a_page_runs(page):
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert (program, main(arguments)) == ("latticework", 0), line


def test_the_manual_builds_strictly(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
