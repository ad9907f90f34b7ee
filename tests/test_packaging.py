"""What is built is whole. `python -m benchmarks.install` goes on to clean installs of it."""

import os
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import latticework as lw
from latticework._jit import ahead, machine, store

ROOT, SOURCE = Path(__file__).parents[1], Path(lw.__file__).parent
RECIPES = SOURCE / "datasets" / "recipes.conll"
COMMAND = """
import sys
import latticework.cli
print(latticework.__file__)
sys.exit(latticework.cli.main(sys.argv[1:]))
"""
BUILD_IMPORTS = """
import importlib.metadata, sys
from latticework._jit import ahead, compiler
list(map(ahead.parse, ahead.signatures(ahead.SHIPPED)))
for module, distributions in importlib.metadata.packages_distributions().items():
    if module in sys.modules:
        print(*distributions)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The source archive, the wheel made from it, and that wheel's files in `site`."""
    folder = tmp_path_factory.mktemp("built")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    for name in "numba", "torch", "dask", "distributed", "matplotlib", "jinja2":
        (folder / "site" / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    return folder


def run_installed(built, *arguments, **variables):
    """With no compiler, no extras, and no stored code but the wheel's."""
    variables |= {"PYTHONPATH": str(built / "site"), store.VARIABLE: str(built / "empty")}
    command = [sys.executable, "-B", "-c", COMMAND, *arguments]
    out = subprocess.check_output(command, cwd=built, env=os.environ | variables, encoding="utf-8")
    assert out.startswith(str(built / "site"))
    return out


def files_of(package):
    paths = {path.relative_to(package) for path in package.rglob("*") if path.is_file()}
    return {path for path in paths if not {"__pycache__", "stored"} & set(path.parts)}


def names_of(requirements):
    return {canonicalize_name(Requirement(text).name) for text in requirements}


def test_the_archives_hold_the_source_and_the_wheel_its_kernels(built):
    with tarfile.open(next(built.glob("*.tar.gz"))) as archive:
        assert any(name.endswith("/LICENSE") for name in archive.getnames())
        assert not any(name.endswith(".o") for name in archive.getnames())
    package = built / "site" / "latticework"
    assert files_of(package) == files_of(SOURCE)
    assert Path("py.typed") in files_of(package)
    n_files = len(ahead.signatures(ahead.SHIPPED)) * len(ahead.wheel_targets())
    assert len(list(package.glob("_jit/stored/*.o"))) == n_files


@pytest.mark.parametrize("level", list(machine.LEVELS)[1:])
def test_the_wheel_runs_the_demo_without_compiling(built, level):
    assert "certified gap" in run_installed(built, "demo", **{machine.VARIABLE: level})


def test_shipped_and_freshly_compiled_kernels_give_the_same_model(built):
    run_installed(built, "train", "crf", RECIPES, "-o", "shipped.lw")
    corpus = lw.read_corpus(RECIPES)
    shipped, fresh = lw.load(built / "shipped.lw"), lw.CRF().fit(corpus.tokens, corpus.labels)
    assert (shipped.objective_, shipped.n_passes_) == (fresh.objective_, fresh.n_passes_)
    assert np.array_equal(np.sort(shipped._model.weights), np.sort(fresh._model.weights))


def test_the_build_imports_only_what_it_declares():
    """`built` is made beside every dependency, but pip's build has only its own requirements."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    command = [sys.executable, "-c", BUILD_IMPORTS]
    imported = names_of(subprocess.check_output(command, encoding="utf-8").split())
    needed = imported & names_of(settings["project"]["dependencies"])
    assert needed - names_of(settings["build-system"]["requires"]) == {"llvmlite"}  # with Numba
