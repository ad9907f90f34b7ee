"""Writing a file so that it is either complete or untouched."""

import errno
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from latticework.errors import naming_errors

StrPath: TypeAlias = str | os.PathLike[str]

_DESCRIPTORS = {"/dev/stdout": 1, "/dev/stderr": 2, "/dev/fd/1": 1, "/dev/fd/2": 2}


@contextmanager
def atomic_output(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an exception.

    A symbolic link is followed. A device or a pipe cannot be replaced, and is written directly.
    """
    path = Path(path)
    if is_stream(path):
        with _open_stream(path) as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    temporary = _beside(target)
    try:
        with _create(temporary, path) as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            with naming_errors(path):
                os.fsync(file.fileno())  # Else a power cut can keep the rename but not the content.
        with naming_errors(path):
            temporary.replace(target)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def check_writable(path: StrPath) -> None:
    """Raise the OSError that `atomic_output` would, before any work is spent on the content."""
    path = Path(path)
    if is_stream(path):
        _check_existing(path)
        return
    temporary = _beside(Path(os.path.realpath(path)))
    _create(temporary, path).close()
    temporary.unlink()


def first_bytes(path: StrPath) -> bytes:
    """The start of what `atomic_output` would replace: nothing, for a new file or a pipe."""
    path = Path(path)
    if is_stream(path) or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(1024)


class _Output(io.FileIO):
    """A file whose errors give `path`, which is the name that the user knows."""

    def __init__(self, file: Path | int, mode: str, path: Path) -> None:
        self._path = path
        with naming_errors(path):
            super().__init__(file, mode)

    def write(self, content: Any) -> int:
        with naming_errors(self._path):
            return super().write(content)


def is_stream(path: Path) -> bool:
    return str(path) in _DESCRIPTORS or (path.exists() and not (path.is_file() or path.is_dir()))


def _open_stream(path: Path) -> BinaryIO:
    # Opening a descriptor by name would truncate a file that the shell is appending to.
    file = os.dup(_DESCRIPTORS[str(path)]) if str(path) in _DESCRIPTORS else path
    return io.BufferedWriter(_Output(file, "w", path))


def _beside(target: Path) -> Path:
    return target.parent / f".{target.name[:40]}.{os.urandom(6).hex()}.tmp"


def _create(temporary: Path, path: Path) -> BinaryIO:
    _check_existing(path)
    return io.BufferedWriter(_Output(temporary, "x", path))


def _check_existing(path: Path) -> None:
    if path.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    # A rename would succeed on a read-only file, but its owner meant to protect it.
    if path.exists() and str(path) not in _DESCRIPTORS and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(path))
