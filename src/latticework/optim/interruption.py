"""Ctrl-C as a request to stop, so that a solver can end with its best weights."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from latticework.optim.driver import Result


class Interrupted(KeyboardInterrupt):
    """Raised once the solver has stopped. An estimator keeps the result, and lets it go on."""

    def __init__(self, result: "Result") -> None:
        super().__init__()
        self.result = result

    def __reduce__(self) -> tuple[object, ...]:
        return KeyboardInterrupt, ()


@contextmanager
def on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """Let the first Ctrl-C call `stop`. A second raises KeyboardInterrupt as usual.

    A program's own handler is left alone, and only the main thread can receive signals.
    """
    usual = signal.default_int_handler
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        stop()

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
