"""A digest of all the source that a kernel's machine code can depend on.

Files are read when their module is imported. One that is edited later, under a running program,
must not lend its digest to the code of its earlier text.
"""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

_IMPORT = re.compile(r"^(?:from (\.*)([\w.]*) import (\([^)]*|.*)|import ([\w.]+))", re.MULTILINE)


class _Source(NamedTuple):
    spec: Any  # reloading a module replaces it
    digest: bytes
    imports: list[str]


_SOURCES: dict[str, _Source] = {}
_WITH_COMPILED_CODE: set[str] = set()


def note(function: Callable[..., Any]) -> None:
    _WITH_COMPILED_CODE.add(function.__module__)
    _read(function.__module__)


def _read(name: str) -> None:
    """Read a module, and what it imports from its own package or from other compiled code."""
    module = sys.modules.get(name)
    spec, path = getattr(module, "__spec__", None), getattr(module, "__file__", None)
    if name in _SOURCES and _SOURCES[name].spec is spec:
        return
    try:
        content = Path(path or "").read_bytes()
    except OSError:  # typed at a prompt, or in an archive
        return
    _SOURCES[name] = source = _Source(spec, hashlib.sha256(content).digest(), [])
    for other in _imports(content.decode(errors="replace"), getattr(spec, "parent", "")):
        is_kin = other.partition(".")[0] == name.partition(".")[0]
        if other in sys.modules and (is_kin or other in _WITH_COMPILED_CODE):
            source.imports.append(other)
            _read(other)


def _imports(text: str, package: str) -> Iterable[str]:
    """Every name in a top-level import that might be a module."""
    for dots, origin, names, plain in _IMPORT.findall(text):
        if dots:
            origin = f"{package.rsplit('.', len(dots) - 1)[0]}.{origin}".rstrip(".")
        yield plain or origin
        yield from (f"{origin}.{name}" for name in re.findall(r"\w+", names))


def digest(owners: Iterable[Any]) -> bytes | None:
    """For these functions and classes. None if one cannot be told apart by its file and name."""
    waiting = []
    for owner in owners:
        _read(owner.__module__)
        if owner.__module__ not in _SOURCES or "<locals>" in owner.__qualname__:
            return None
        if isinstance(owner, type) and _reads_globals(owner):
            return None
        waiting.append(owner.__module__)
    found: dict[str, bytes] = {}
    while waiting:
        if (name := waiting.pop()) not in found and name in _SOURCES:
            found[name] = _SOURCES[name].digest
            waiting += _SOURCES[name].imports
    return hashlib.sha256(b"".join([_OWN, *map(found.__getitem__, sorted(found))])).digest()


def _reads_globals(owner: type) -> bool:
    """Whether a user's methods read a value that no source need show, as from the command line."""
    if owner.__module__.partition(".")[0] == __name__.partition(".")[0]:
        return False
    methods = [each for each in vars(owner).values() if isinstance(each, FunctionType)]
    own = [each for each in methods if each.__module__ == owner.__module__]
    values = (m.__globals__[n] for m in own for n in m.__code__.co_names if n in m.__globals__)
    return not all(callable(v) or getattr(v, "__name__", "") in ("numpy", "math") for v in values)


# This package's own files, of which the compiler's are imported late or never.
_OWN = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).digest()
