"""The errors for a file that cannot be used."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message gives the file and the line where they are known, and the remedy.

    Args:
        message: The fault and its remedy.
        source: The name of the file.
        line: The line's number, from 1.
    """

    def __init__(self, message: str, source: object = None, line: int | None = None) -> None:
        place = [] if source is None else [str(source)]
        if line is not None:
            place.append(f"line {line}")
        super().__init__(f"{', '.join(place)}: {message}" if place else message)


@contextmanager
def faults_in(source: object, line: int | None = None) -> Iterator[None]:
    """Adds the place to a ValueError from code that knows no file. An InputError has its own."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error), source, line) from None


@contextmanager
def naming_errors(name: str | os.PathLike[str]) -> Iterator[None]:
    """The system's error for a full disk names no file, and others name a temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(name)) from None
