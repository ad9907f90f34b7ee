"""Word from a solver to whoever shows its fit: a pass has begun.

A solver may take ten passes between two measurements, and one may run inside another. So this
does not travel with the records.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_WATCHER: ContextVar[Callable[[], None]] = ContextVar("watcher", default=lambda: None)


def note_pass() -> None:
    _WATCHER.get()()


@contextmanager
def on_pass(watcher: Callable[[], None]) -> Iterator[None]:
    """Call `watcher` for each pass that this thread begins inside the block."""
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)
