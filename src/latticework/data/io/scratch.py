"""Values that wait on disk, in temporary files that only this process can read.

They hold users' data. A file has no name from the start, or on Windows is deleted on closing, so
none is left behind however the process ends. It is closed once no value in it is referred to.
"""

import io
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import numpy as np

from latticework.arrays import aligned_zeros

_ALIGNMENT = 64  # a cache line, as the kernels like it
_SMALLEST_FILE = 1 << 26


class _File:
    def __init__(self) -> None:
        self.size, self._lock = 0, threading.Lock()
        with _explained():
            self._file = tempfile.TemporaryFile(prefix="latticework-")  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)

    def write(self, start: int, content: Any) -> None:
        with self._lock, _explained():
            self._file.seek(start)
            self._file.write(content)
            self._file.flush()

    def read(self, start: int, out: Any) -> None:
        with self._lock, _explained():
            self._file.seek(start)
            self._file.readinto(out)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            error.errno,
            f"the data passes LATTICEWORK_MAX_MEMORY_MB, and its temporary files failed "
            f"({error.strerror}). Name another folder in TMPDIR, or raise the limit",
            tempfile.gettempdir(),
        ) from None


class Stored:
    """A value on disk: its pickle, and then the content of each of its arrays."""

    def __init__(self, file: _File, pieces: list[Any], kept: list[Any]) -> None:
        self._file, self._start, self._kept = file, file.size, kept
        self._sizes = [piece.nbytes for piece in pieces]
        self._offsets = [0, *accumulate(size + -size % _ALIGNMENT for size in self._sizes)]
        file.size += self._offsets[-1]
        for offset, piece in zip(self._offsets, pieces, strict=False):
            file.write(self._start + offset, piece)

    def load(self) -> Any:
        """A copy of the value."""
        return self.open()[0]

    def open(self) -> tuple[Any, Any]:
        """A copy of the value, and the memory that its arrays lie in, which `save` takes."""
        memory = aligned_zeros(self._offsets[-1], np.uint8)
        self._file.read(self._start, memory)
        pieces = zip(self._offsets, self._sizes, strict=False)
        head, *buffers = (memory[start : start + size].data for start, size in pieces)
        return _Unpickler(head, buffers, self._kept).load(), memory

    def save(self, memory: Any) -> None:
        """Keep the changes that were made, in place, to the arrays of an opened copy."""
        self._file.write(self._start, memory)


class Scratch:
    """Puts values on disk. Objects of the types `kept` stay in memory, and are not copied."""

    def __init__(self, kept: tuple[type, ...] = ()) -> None:
        self._kept, self._file, self._total = kept, _File(), 0

    def put(self, value: Any) -> Stored:
        # Several files, so that space comes back as values go. Growing ones, so that they are few.
        if self._file.size > max(_SMALLEST_FILE, self._total // 32):
            self._file, self._total = _File(), self._total + self._file.size
        head, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        kind = _KeepingPickler if self._kept else pickle.Pickler
        pickler: Any = kind(head, 5, buffer_callback=buffers.append)
        kept: list[Any] = []
        if self._kept:
            pickler.types, pickler.kept = self._kept, kept
        pickler.dump(value)
        return Stored(self._file, [head.getbuffer(), *(each.raw() for each in buffers)], kept)


class _KeepingPickler(pickle.Pickler):
    types: tuple[type, ...]
    kept: list[Any]

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, self.types):
            return None
        self.kept.append(value)
        return len(self.kept) - 1


class _Unpickler(pickle.Unpickler):
    def __init__(self, head: Any, buffers: list[Any], kept: list[Any]) -> None:
        super().__init__(io.BytesIO(head), buffers=buffers)
        self._kept = kept

    def persistent_load(self, number: int) -> Any:
        return self._kept[number]
