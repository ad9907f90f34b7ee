"""From a signature to a function: out of the store, or else through the compiler."""

import hashlib
import logging  # noqa: F401  See the hooks below
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from latticework._jit import linking, machine, sources, store
from latticework._jit.signatures import Signature, constants

LOADED: list[Signature] = []

_lock = threading.RLock()
_listeners: list[Callable[[], None]] = []
_paused: tuple[float, float | None] = 0.0, None  # the seconds so far, and the start of this pause

# A fork waits, so that no child inherits a half-finished load. Hooks run in reverse order, and this
# one has to wait before that of `logging` takes a lock that the compiler needs.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Key(NamedTuple):
    symbol: str  # of the entry, in the object code
    is_lasting: bool  # another process would mean the same code by it

    @classmethod
    def of(cls, signature: Signature) -> "Key":
        source = sources.digest(signature.owners())
        digest = hashlib.sha256((source or os.urandom(16)) + str(signature).encode()).hexdigest()
        return cls(f"{signature.owner.__name__}_{digest[:24]}", source is not None)

    def file_name(self, target: machine.Target) -> str:
        digest = hashlib.sha256(str(target).encode()).hexdigest()
        return f"{self.symbol}.{target.cpu}.{digest[:8]}.o"


def load(signature: Signature) -> Callable[..., Any]:
    """A function that runs the kernel, or returns NotImplemented for arguments of other types."""
    with _lock, _pause():
        key, target = Key.of(signature), machine.host()
        code = store.read(key.file_name(target))
        if code is None:
            for listener in _listeners:
                listener()
            from latticework._jit.compiler import object_code

            (code,) = object_code(signature, key.symbol, [target])
            if key.is_lasting:
                store.write(key.file_name(target), code)
        LOADED.append(signature)
        return linking.builtin(key.symbol, code, constants(signature))


def clock() -> float:
    """As `time.perf_counter`, but it stands still while a kernel is compiled or loaded."""
    total, since = _paused
    return (since or time.perf_counter()) - total


@contextmanager
def _pause() -> Iterator[None]:
    global _paused
    total, since = _paused[0], time.perf_counter()
    _paused = total, since
    try:
        yield
    finally:
        _paused = total + time.perf_counter() - since, None


@contextmanager
def on_compile(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` before each kernel that has to be compiled inside the block."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
