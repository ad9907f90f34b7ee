"""The `latticework` command. A command imports models only when it runs, to start quickly."""

import atexit
import gc
import signal
from collections.abc import Sequence
from typing import Any

from latticework.cli.messages import run_plainly

__all__: list[str] = []


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, by default this process's own, and return the exit status."""
    if arguments is None:
        _calm_collector()
        # So that `kill` too removes unfinished files, and keeps a fit's best weights.
        signal.signal(signal.SIGTERM, _interrupt)

    def run() -> None:
        from latticework.cli.app import app

        app(arguments, prog_name="latticework")

    return run_plainly(run)


def _interrupt(number: int, frame: Any) -> None:
    handler = signal.getsignal(signal.SIGINT)  # A shell's background job ignores that signal.
    (handler if callable(handler) else signal.default_int_handler)(number, frame)


def _calm_collector() -> None:
    """Scanning the libraries' objects, during import and at exit, is a third of a short run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
