"""Ctrl-C as a request to stop, so that a learner can end with its best weights.

SIGTERM and SIGHUP are such requests too where they have Ctrl-C's handler, as in the command line.
A program's own handlers are left alone, and only the main thread can receive signals.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@dataclass(frozen=True)
class _Handler:
    received: list[int]
    react: Callable[[list[int]], None]

    def __call__(self, number: int, frame: object) -> None:
        self.received.append(number)
        self.react(self.received)


@contextmanager
def holding_signals(react: Callable[[list[int]], None] = lambda _: None) -> Iterator[list[int]]:
    """Yield a list that collects the signals, which then raise nothing unless `react` does.

    Nested blocks share the list, so no request is lost between two stages of a fit.
    """
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.getsignal(number) for number in _SIGNALS if is_main}
    received = next((old.received for old in before.values() if isinstance(old, _Handler)), [])
    taken = [
        number
        for number, old in before.items()
        if old is signal.default_int_handler or isinstance(old, _Handler)
    ]
    try:
        for number in taken:
            signal.signal(number, _Handler(received, react))
        yield received
    finally:
        for number in taken:
            signal.signal(number, before[number])


@contextmanager
def on_interrupt(stop: Callable[[], None] = lambda: None) -> Iterator[list[int]]:
    """As `holding_signals`, for long work: a signal calls `stop`, and a second Ctrl-C raises.

    The other signals never do, because a closing terminal or a supervisor may send several.
    """

    def react(received: list[int]) -> None:
        if received.count(signal.SIGINT) > 1:
            raise KeyboardInterrupt
        stop()

    with holding_signals(react) as received:
        if received:
            stop()
        yield received
