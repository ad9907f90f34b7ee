"""The notice that explains a slow first run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

NOTICE = "Compiling kernels for this machine. This happens once; later runs load them from disk."


@contextmanager
def announce_compiling() -> Iterator[None]:
    """Print a notice, at most once, if Numba compiles anything inside the block."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                self.announced = True
                print(NOTICE, file=sys.stderr, flush=True)

        def on_end(self, _: object) -> None:
            pass

    # Numba sends this event only after it has looked in its disk cache and found nothing.
    with event.install_listener("numba:compile", Announcer()):
        yield
