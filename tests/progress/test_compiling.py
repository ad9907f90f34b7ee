import os
import subprocess
import sys

from latticework.progress.compiling import NOTICE

PROGRAM = """
import numba
from latticework.progress import announce_compiling

@numba.njit(cache=True)
def double(x):
    return 2 * x

with announce_compiling():
    print(double(1), double(1.5))
"""


def test_only_the_run_that_compiles_says_so_and_only_once(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (
        subprocess.run([sys.executable, program], env=environment, capture_output=True, text=True)
        for _ in range(2)
    )
    assert (first.stdout, first.stderr) == ("2 3.0\n", f"{NOTICE}\n")
    assert (second.stdout, second.stderr) == ("2 3.0\n", "")
