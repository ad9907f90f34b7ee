"""What a process imports is most of the time that a short command takes."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

LISTING = """
import sys
before = set(sys.modules)
from latticework.cli import main
status = main()
print(*set(sys.modules) - before, file=open("modules.txt", "w"), flush=True)
sys.exit(status)
"""


@pytest.fixture
def imported_by(run, tmp_path):
    def imported_by(*arguments):
        assert run(*arguments).status == 0  # which stores any kernel that is not compiled yet
        subprocess.run([sys.executable, "-c", LISTING, *arguments], check=True, capture_output=True)
        return set((tmp_path / "modules.txt").read_text().split())

    return imported_by


TRAINING = {
    "words.conll": "Ada B-PER\nleft O\n\nRome B-LOC\n",
    "dicts.jsonl": '{"tokens": [{"w": "Ada"}, {"w": "left"}], "labels": ["B-PER", "O"]}\n',
}
HEAVY = {
    *("compat", "distributed", "linear", "losses", "nn", "optim", "report", "search"),
    *("_jit.compiler", "models.base", "cli.commands.train", "cli.tasks.tabular", "review"),
    *("data.tables", "data.corpora.sheet", "data.corpora.conllu"),
}
NOT_FOR_A_CRF = {"cli.tasks.tabular", "data.corpora.jsonl.format", "models.svm"}


def ours(names):
    return {f"latticework.{name}" for name in names}


def test_the_modules_that_must_not_be_imported_exist():
    """A stale name would make its check pass for ever."""
    assert [name for name in ours(HEAVY | NOT_FOR_A_CRF) if find_spec(name) is None] == []


def libraries(modules):
    """Without the standard library, and the modules that a build of it or Cython makes up."""
    names = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    return {name for name in names if not name.startswith(("_", "cython"))}


@pytest.mark.parametrize(
    ("kind", "file", "arguments"),
    [
        ("crf", "words.conll", "words.conll --confidence"),
        ("crf", "words.conll", "notes.txt --format text"),
        ("crf", "dicts.jsonl", "dicts.jsonl"),
        ("perceptron", "words.conll", "words.conll"),
    ],
)
def test_what_predict_imports(imported_by, run, write, kind, file, arguments):
    write("notes.txt", "Ada left Rome.\n")
    assert run("train", kind, write(file, TRAINING[file]), "-o", "m.lw").status == 0
    modules = imported_by("predict", "m.lw", *arguments.split())
    assert libraries(modules) == {"click", "latticework", "lazy_loader", "llvmlite", "numpy"}
    assert not modules & {"numpy.random", *ours(HEAVY)}


def test_training_a_crf_imports_no_statistics_and_no_other_learner(imported_by):
    modules = imported_by("train", "crf", "train.conll", "-o", "m.lw", "--quiet")
    assert {"sklearn.base", "latticework.models.learners.crf"} <= modules
    others = ours(NOT_FOR_A_CRF)
    assert not modules & {"scipy.stats", "numba", "rapidfuzz", "rich", "torch", *others}


def test_scipys_statistics_still_load_when_they_are_wanted():
    code = """
from latticework.cli.importing import import_scikit_learn
import_scikit_learn()
import scipy
assert scipy.stats.mode([1, 2, 2]).mode == 2
from sklearn.neighbors import KNeighborsClassifier
assert KNeighborsClassifier(1).fit([[0], [1]], [5, 7]).predict([[0.9]]) == [7]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_scikit_learn_that_needs_them_at_once_gets_the_real_ones(tmp_path):
    (tmp_path / "sklearn").mkdir()
    (tmp_path / "sklearn" / "base.py").write_text("from scipy.stats import rankdata")
    (tmp_path / "sklearn" / "__init__.py").touch()
    code = """
from latticework.cli.importing import import_scikit_learn
import_scikit_learn()
import scipy.stats, sklearn.base
assert sklearn.base.rankdata is scipy.stats.rankdata
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
