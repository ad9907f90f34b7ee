"""What is built is whole. `python -m benchmarks.install` goes on to clean installs of it."""

import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import latticework

ROOT = Path(__file__).parents[1]
DEMO = """
import sys
import latticework.cli
print(latticework.__file__)
sys.exit(latticework.cli.main(["demo"]))
"""


def test_the_wheel_of_the_source_archive_runs_the_demo_without_extras(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        assert any(name.endswith("/LICENSE") for name in archive.getnames())
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = {name for name in wheel.namelist() if name.startswith("latticework/")}
    source = Path(latticework.__file__).parent
    files = (
        path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    assert packed == {path.relative_to(source.parent).as_posix() for path in files}
    assert "latticework/py.typed" in packed

    for name in "torch", "dask", "distributed", "matplotlib", "jinja2":
        (tmp_path / "site" / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-c", DEMO]
    out = subprocess.check_output(command, cwd=tmp_path, env=environment, encoding="utf-8")
    assert out.startswith(str(tmp_path / "site"))
    assert "certified gap" in out
