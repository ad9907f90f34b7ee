"""Clean installs from each kind of package: `python -m benchmarks.install [lowest]`.

Each goes into a new environment with no extras, is made read-only, and runs the demo twice with no
compiler on PATH. `lowest` runs the tests on the oldest dependencies that pyproject.toml allows.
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
from tempfile import TemporaryDirectory

_NOBODY = 65534


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def environment(folder, *requirements):
    venv.create(folder, with_pip=True)
    run(folder / "bin/pip", "install", "--quiet", *requirements)
    return folder / "bin"


def demo_seconds(folder, requirement):
    scripts = environment(folder / "environment", requirement)
    (home := folder / "home").mkdir()
    home.chmod(0o777)
    run("chmod", "-R", "a-w", scripts.parent)
    user = {"user": _NOBODY} if os.geteuid() == 0 else {}  # root would write there anyway
    options = {"env": {"HOME": str(home), "PATH": ""}, "cwd": home, "stdout": subprocess.DEVNULL}
    demo = partial(run, scripts / "latticework", "demo", **options, **user)
    return [f"{timed(demo)[0]:.1f} s" for _ in range(2)]


def lowest(folder):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [r for name in ("plot", "distributed") for r in project["optional-dependencies"][name]]
    pins = [re.sub(">=", "==", requirement) for requirement in project["dependencies"] + extras]
    tools = "pytest", "hypothesis", "python-crfsuite", "sklearn-crfsuite"
    scripts = environment(folder, *pins, *tools, ROOT)
    parts = "cli data distributed features metrics models objectives optim search structures"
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
        run(sys.executable, "-m", "build", "--outdir", folder, ROOT, capture_output=True)
        packages = {
            "Wheel": next(folder.glob("*.whl")),
            "Source archive": next(folder.glob("*.tar.gz")),
            "Git URL": f"git+{ROOT.as_uri()}",
        }
        for i, (kind, requirement) in enumerate(packages.items()):
            rows.append([kind, *demo_seconds(folder / str(i), requirement)])
        return print_table(["Installed from", "First demo", "Second demo"], rows)


if __name__ == "__main__":
    main()
