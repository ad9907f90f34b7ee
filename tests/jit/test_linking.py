"""Compiled code and its definitions outlive the modules that Python takes apart as it exits."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import gc, sys
import numpy as np
from latticework._jit import linking
from latticework.features.strings import Strings

if sys.argv[1] == "llvm":
    linking._link_elf = lambda symbol, code: None
words = Strings.pack(["one", "two"])
first = words.take(np.array([1])).unpack()

# What exiting does to a module, in an order that leaves the kernels for later.
vars(linking).clear()
gc.collect()
assert words.take(np.array([1])).unpack() == first == ["two"]
"""


@pytest.mark.parametrize("linker", ["own", "llvm"])
def test_a_kernel_outlives_the_module_that_linked_it(linker):
    variables = os.environ | {"PYTHONMALLOC": "debug"}  # which overwrites what is freed
    subprocess.run([sys.executable, "-c", PROGRAM, linker], env=variables, check=True)
