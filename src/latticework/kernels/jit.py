"""The decorators for compiled code.

Compiled functions never allocate: their callers pass every buffer. That lets Numba drop reference
counting, which otherwise costs more than the arithmetic of a short sequence.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_KERNEL_IMPORT = re.compile(rb"^from [\w.]*\bkernels\.(\w+) import", re.MULTILINE)

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Not full fastmath: minus infinity marks what is forbidden, and has to survive.
    "fastmath": {"contract", "reassoc"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}

# The `jit_options` of an `@overload`.
OVERLOAD = _OPTIONS


@cache
def _digest(path: Path) -> str:
    """A digest of a source file and of the kernel files that it imports, at any depth."""
    source = path.read_bytes()
    imported = [path.with_name(f"{name.decode()}.py") for name in _KERNEL_IMPORT.findall(source)]
    parts = [source, *(_digest(other).encode() for other in imported)]
    return hashlib.sha256(b"".join(parts)).hexdigest()[:12]


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk.

    Numba notices an edit to the function's own file only. The digest in the cached name also
    retires the code when a callee changes. Import callees as `from latticework.kernels.x import y`.
    """
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename))}"
    return cast(F, numba.njit(cache=True, **_OPTIONS)(function))


def inner(function: F) -> F:
    """Compile a function that only other compiled functions call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: F) -> F:
    """As `inner`, for a short function in a hot loop."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
