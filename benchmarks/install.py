"""Clean installs from each kind of package: `python -m benchmarks.install [lowest | REVISION]`.

Each goes into a new environment with no extras, is made read-only, and runs the demo twice with an
empty, read-only home and no compiler on PATH. A git revision is installed and compiled beside this
one. `lowest` runs the tests on the oldest dependencies that pyproject.toml allows.
"""

from benchmarks.common import ROOT, print_table, timed  # isort: skip

import os
import re
import subprocess
import sys
import tomllib
import venv
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

_NOBODY = 65534
_FITS = """
import time, latticework as lw
X, y = [["a", "b"], ["c"]] * 30, [["B-x", "I-x"], ["O"]] * 30
for crf in lw.CRF(), lw.CRF(l1=1, l2=1, solver="lbfgs"):
    crf.fit(X, y).predict(X), crf.predict_marginals(X), crf.predict_spans(X), crf.predict_kbest(X)
print(time.process_time())
"""


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def environment(folder, *requirements):
    venv.create(folder, with_pip=True)
    if requirements:
        run(folder / "bin/pip", "install", "--quiet", *requirements)
    return folder / "bin"


def install_and_demo(folder, requirement, read_only=True):
    """The seconds of the install, of the first demo and of the second."""
    scripts = environment(folder / "environment")
    install = partial(run, scripts / "pip", "install", "--quiet", requirement, capture_output=True)
    seconds, user = [timed(install)[0]], {}
    (home := folder / "home").mkdir()
    if read_only:
        run("chmod", "-R", "a-w", scripts.parent, home)
        user = {"user": _NOBODY} if os.geteuid() == 0 else {}  # root would write there anyway
    options = {"env": {"HOME": str(home), "PATH": ""}, "cwd": home, "capture_output": True}
    demo = partial(run, scripts / "latticework", "demo", **options, **user)
    return [*seconds, timed(demo)[0], timed(demo)[0]]


def compile_seconds(python, source):
    """CPU time of a CRF's fits and predictions from bare source, less that of a second run."""
    variables = os.environ | {"PYTHONPATH": str(source)}
    run("git", "clean", "-dfqx", cwd=source)
    run(python, "-m", "compileall", "-q", source)
    first, second = (
        float(subprocess.check_output([python, "-c", _FITS], env=variables)) for _ in "12"
    )
    return first - second


def beside(revision, folder):
    columns, sides = [], []
    for i, name in enumerate([revision, "HEAD"]):
        run("git", "clone", "--quiet", ROOT, clone := folder / f"clone{i}")
        run("git", "checkout", "--quiet", name, cwd=clone)
        install, first, _ = install_and_demo(folder / str(i), clone, read_only=False)
        sides.append((folder / str(i) / "environment/bin/python", clone / "src"))
        columns.append([install, first, install + first])
    rounds = [[compile_seconds(*side) for side in sides] for _ in range(3)]
    for column, seconds in zip(columns, zip(*rounds, strict=True), strict=True):
        column.append(median(seconds))
    cases = "`pip install .`", "First demo", "Both", "CPU time to compile the CRF's kernels"
    rows = zip(cases, *columns, strict=True)
    cells = [[case, f"{old:.1f} s", f"{new:.1f} s", f"{new / old:.2f}"] for case, old, new in rows]
    print_table(["Case", revision, "Now", "Ratio"], cells)


def lowest(folder):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [r for name in ("plot", "distributed") for r in project["optional-dependencies"][name]]
    pins = [re.sub(">=", "==", requirement) for requirement in project["dependencies"] + extras]
    tools = "pytest", "hypothesis", "python-crfsuite", "sklearn-crfsuite"
    scripts = environment(folder, *pins, *tools, ROOT)
    parts = (
        "cli data distributed features linear metrics models losses optim scoring search structures"
    )
    paths = [f"tests/{part}" for part in parts.split()]
    without_torch = "not (neural or energy or seq2seq)"
    quiet = "-q", "--tb=short", "-W", "ignore::DeprecationWarning"  # old releases meet newer ones
    run(scripts / "pytest", *quiet, "-k", without_torch, *paths, cwd=ROOT)


def main():
    with TemporaryDirectory() as name:
        folder, rows = Path(name), []
        folder.chmod(0o755)
        if sys.argv[1:] == ["lowest"]:
            return lowest(folder)
        if sys.argv[1:]:
            return beside(sys.argv[1], folder)
        run(sys.executable, "-m", "build", "--outdir", folder, ROOT, capture_output=True)
        packages = {
            "Wheel": next(folder.glob("*.whl")),
            "Source archive": next(folder.glob("*.tar.gz")),
            "Git URL": f"git+{ROOT.as_uri()}",
        }
        for i, (kind, requirement) in enumerate(packages.items()):
            seconds = install_and_demo(folder / str(i), requirement)
            rows.append([kind, *(f"{s:.1f} s" for s in seconds), f"{seconds[1] / seconds[2]:.2f}"])
        header = ["Installed from", "Install", "First demo", "Second demo", "Ratio"]
        return print_table(header, rows)


if __name__ == "__main__":
    main()
