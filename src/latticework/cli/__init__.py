"""The `latticework` command. A command imports models only when it runs, to start quickly."""

import atexit
import gc
from collections.abc import Sequence

from latticework.cli.messages import run_plainly

__all__: list[str] = []


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, by default this process's own, and return the exit status."""
    if arguments is None:
        _calm_collector()

    def run() -> None:
        from latticework.cli.app import app

        app(arguments, prog_name="latticework")

    return run_plainly(run)


def _calm_collector() -> None:
    """Scanning the libraries' objects, during import and at exit, is a third of a short run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
