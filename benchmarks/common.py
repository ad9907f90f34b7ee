"""What the benchmarks share. Import it before NumPy, so that every side gets one thread."""

import compileall
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("LATTICEWORK_DATA", ROOT.parent / "shared" / "data"))
COMMAND = [sys.executable, "-m", "latticework"]

# An installed package comes with its bytecode, as the peers do. A clone may lack it.
compileall.compile_dir(ROOT / "src", quiet=1)

# A child's peak memory starts from its parent's, so a small process stands in between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def data_file(name):
    if not (DATA / name).exists():
        sys.exit(f"{DATA / name} is missing; docs/data.md says where to get it")
    return DATA / name


def timed(function, clock=time.perf_counter):
    start = clock()
    result = function()
    return clock() - start, result


def cpu_timed(function):
    """For long runs that measure accuracy, and so need no idle machine."""
    return timed(function, time.process_time)


def process(*command):
    """The seconds and the peak megabytes of a whole process."""
    output = subprocess.check_output([sys.executable, "-c", _MEASURE, *map(str, command)])
    seconds, peak = map(float, output.split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def installed(folder):
    """The command of a new install into this folder, which finds no kernel but its own."""
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", folder, ROOT], check=True, capture_output=True)
    return ["env", f"PYTHONPATH={folder}", f"LATTICEWORK_CACHE={folder / 'empty'}", *COMMAND]


def print_table(header, rows):
    print(f"\n{platform.platform(terse=True)}, Python {platform.python_version()}, one thread\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")


def spread(values):
    return f"{sum(values) / len(values):.2f} ({min(values):.2f} to {max(values):.2f})"
