"""Text files as lines and paragraphs: plain, compressed, or a standard stream."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from latticework.data.io.output import StrPath, atomic_output
from latticework.errors import InputError, naming_errors
from latticework.limits import LINE_LENGTH

STANDARD_STREAM = "-"
# Only ASCII white space. Any other character, U+2028 or U+3000 too, can be a token.
BLANKS = " \t\r\n"

_PIECE_BYTES = 1 << 16
_GAP = re.compile(r"\n([ \t\r\n]+)(?:(?<=\n)|\Z)")  # The blank lines after a line.
_NAME_THE_ENCODING = "Name the file's encoding with --encoding, such as latin-1, cp1252 or utf-16"
# From an open file and a mode. gzip's header gets no name and no time, so that output repeats.
_COMPRESSIONS: dict[str, Callable[[Any, Any], Any]] = {
    ".gz": lambda file, mode: gzip.GzipFile("", mode, 6, file, mtime=0),
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}


@dataclass(frozen=True)
class OpenFile:
    """A user's file object. It passes for a path, so that every reader takes it."""

    file: Any
    name: str

    @classmethod
    def of(cls, file: Any) -> "OpenFile":
        name = getattr(file, "name", None)
        if not (isinstance(name, str | os.PathLike) and name):
            return cls(file, "the open file")
        # One that gives text, or that a decompressor opened, is unpacked already.
        unpacks = isinstance(file, gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile)
        return cls(file, str(without_compression(name) if unpacks or _is_text(file) else name))

    def __fspath__(self) -> str:
        return self.name


def _is_text(file: Any) -> bool:
    return isinstance(file.read(0), str)


def without_compression(path: StrPath) -> Path:
    """The name of a file once it is unpacked."""
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


def source_name(path: StrPath) -> str:
    """What messages call an input."""
    return "standard input" if os.fspath(path) == STANDARD_STREAM else os.fspath(path)


def read_lines(path: StrPath, encoding: str) -> Iterator[str]:
    for piece in _read_pieces(path, encoding):
        yield from lines_of(piece)


def read_paragraphs(path: StrPath, encoding: str) -> Iterator[tuple[int, str, str]]:
    """Runs of filled lines: the number of the first, their text, and the blank lines after them."""
    line = 1
    pending = ["\n"]  # With a newline in front, blank lines at the start are a gap like any other.
    for piece in _read_pieces(path, encoding):
        pending.append(piece)
        if _GAP.search("\n" + piece):
            text, start = "".join(pending), 1
            for gap in _GAP.finditer(text):
                yield line, text[start : gap.start(1)], gap[1]
                line += text.count("\n", start, gap.end())
                start = gap.end()
            pending = ["\n", text[start:]]
    if rest := "".join(pending[1:]):
        yield line, rest, ""


def lines_of(text: str) -> list[str]:
    """Lines with their endings. Only LF ends a line, which rules out `str.splitlines`."""
    return io.StringIO(text, newline="\n").readlines()


def split_ending(line: str) -> tuple[str, str]:
    """A line's content, and the white space and line ending after it."""
    content = line.rstrip(BLANKS)
    return content, line[len(content) :]


def check_writable_labels(labels: Iterable[object], separators: str, format_name: str) -> None:
    """Refuse a label that would shift the columns of its row."""
    for label in set(labels):
        if label == "" or any(separator in str(label) for separator in separators):
            raise ValueError(
                f"the label {label!r} cannot be a {format_name} column. "
                "Use a JSON Lines file, or for a label with a space, tabs between the columns"
            )


def count(n: int, noun: str) -> str:
    """For a message, as in "1 row" and "1,200 rows"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


@contextmanager
def text_output(path: StrPath, encoding: str) -> Iterator[Callable[[str], None]]:
    """Yields a function that writes text as it is. A file appears only once it is complete."""
    check_encoding(encoding)
    encoder = codecs.getincrementalencoder(encoding)()
    with ExitStack() as stack:
        is_stream = os.fspath(path) == STANDARD_STREAM  # A notebook's stream has no buffer.
        file: Any = sys.stdout.buffer if is_stream else stack.enter_context(atomic_output(path))
        if compression := _COMPRESSIONS.get(Path(path).suffix.lower()):
            file = stack.enter_context(compression(file, "wb"))

        def write(text: str) -> None:
            try:
                content = encoder.encode(text)
            except UnicodeEncodeError as error:
                raise ValueError(
                    f"{error.object[error.start]!r} cannot be written in {encoding}, the encoding "
                    "of the input. Convert the input to UTF-8"
                ) from None
            with naming_errors("standard output" if is_stream else path):
                file.write(content)
                file.flush()

        yield write


def _read_pieces(path: StrPath, encoding: str) -> Iterator[str]:
    """The text without a byte-order mark, in pieces of whole lines."""
    is_first = True
    for piece in _whole_lines(_decode(path, encoding), source_name(path)):
        if is_first:
            piece, is_first = piece.removeprefix("\ufeff"), False
            _check_first_line(piece.partition("\n")[0], source_name(path))
        yield piece


def _whole_lines(pieces: Iterator[str], name: str) -> Iterator[str]:
    pending: list[str] = []
    number, length = 1, 0  # of the line that is pending
    for piece in pieces:
        lines, newline, rest = piece.rpartition("\n")
        length += piece.index("\n") if newline else len(piece)
        problem = "the line has {} characters or more"
        LINE_LENGTH.check(length, problem, "Check that it is the right file", name, number)
        if newline:
            yield "".join([*pending, lines, newline])
            pending, number, length = [], number + piece.count("\n"), len(rest)
        pending.append(rest)
    if last := "".join(pending):
        yield last


def _decode(path: StrPath, encoding: str) -> Iterator[str]:
    check_encoding(encoding)
    name, line = source_name(path), 1
    pieces = codecs.iterdecode(_read_bytes(path), encoding)
    if isinstance(path, OpenFile) and _is_text(file := path.file):
        pieces = iter(lambda: file.read(_PIECE_BYTES), "")  # type: ignore[assignment]
    try:
        for piece in pieces:
            line += piece.count("\n")
            yield piece
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        problem = f"byte 0x{error.object[error.start]:02x} is not valid {encoding}"
        raise InputError(f"{problem}. {_NAME_THE_ENCODING}", name, line) from None
    except UnicodeError as error:
        raise InputError(f"{error}. {_NAME_THE_ENCODING}", name, line) from None


def _read_bytes(path: StrPath) -> Iterator[bytes]:
    suffix = Path(path).suffix
    with ExitStack() as stack:
        file: Any = path.file if isinstance(path, OpenFile) else None
        if file is None:
            is_stream = os.fspath(path) == STANDARD_STREAM
            file = sys.stdin.buffer if is_stream else stack.enter_context(Path(path).open("rb"))
        if compression := _COMPRESSIONS.get(suffix.lower()):
            file = stack.enter_context(compression(file, "rb"))
        try:
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if not compression:
                raise
            remedy = f"Copy it again, or drop {suffix} if it is plain text"
            raise InputError(f"cannot unpack it ({error}). {remedy}", source_name(path)) from None


def check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}. Try utf-8, latin-1 or utf-16") from None


def _check_first_line(line: str, name: str) -> None:
    """Refuse two kinds of file that decode without an error, but into nonsense."""
    if "\0" in line:
        raise InputError(f"the text has NUL characters. {_NAME_THE_ENCODING}", name, 1)
    if "\r" in line.rstrip(BLANKS):
        raise InputError("lines end with CR alone. Convert the endings to LF or CRLF", name, 1)
