"""The records of a JSON file: one on each line, or the items of an array in any layout."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from latticework.data.io.output import StrPath
from latticework.data.io.text import BLANKS, read_lines, source_name
from latticework.errors import InputError

SHAPE = (
    'Write one object on each line: {"tokens": [...], "labels": [...]}, '
    'or {"text": "...", "spans": [...]}'
)

_BLANK = re.compile(r"[ \t\r\n]*")
_ARRAY_OF_RECORDS = re.compile(r"[ \t\r\n]*\[[ \t\r\n]*(?=[][{])")
_AFTER_ITEM = re.compile(r"[ \t\r\n]*([],])[ \t\r\n]*")


class Piece(NamedTuple):
    """A record, or what lies between two. The pieces' texts add up to the file."""

    line: int
    text: str
    is_record: bool = False
    value: Any = None


def read_pieces(path: StrPath, encoding: str, shape: str = SHAPE) -> Iterator[Piece]:
    """JSON Lines are read a line at a time. The first record says whether the file is that."""
    lines, name, is_first = read_lines(path, encoding), source_name(path), True
    for number, line in enumerate(lines, 1):
        if not line.strip(BLANKS):
            yield Piece(number, line)
            continue
        try:
            if is_first and not _is_one_record(line):
                yield from _document("".join(chain([line], lines)), number)
                return
            value, is_first = json.loads(line.rstrip(BLANKS)), False
        except json.JSONDecodeError as error:
            problem = f"not JSON at column {error.colno} ({error.msg}). {shape}"
            raise InputError(problem, name, number + error.lineno - 1) from None
        except RecursionError:
            raise InputError(f"it is nested too deeply to be read. {shape}", name, number) from None
        except InputError:
            raise
        except ValueError as error:  # such as an integer of too many digits
            raise InputError(str(error), name, number) from None
        yield Piece(number, line, True, value)


def _is_one_record(line: str) -> bool:
    """An indented document opens with a line that ends in a bracket or a comma."""
    return not (_ARRAY_OF_RECORDS.match(line) or line.rstrip(BLANKS).endswith(("[", "{", ",")))


def _document(text: str, line: int) -> Iterator[Piece]:
    done = 0
    for start, end, value in _records(text):
        yield Piece(line, text[done:start])
        line += text.count("\n", done, start)
        yield Piece(line, text[start:end], True, value)
        line, done = line + text.count("\n", start, end), end
    yield Piece(line, text[done:])


def _records(text: str) -> Iterator[tuple[int, int, Any]]:
    """The start, end and value of each record. Documents may follow each other."""
    decode, at = json.JSONDecoder().raw_decode, 0
    while (at := _BLANK.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if not (opening := _ARRAY_OF_RECORDS.match(text, at)):
            value, end = decode(text, at)
            yield at, (at := end), value
            continue
        at = opening.end()
        is_closed = text[at] == "]"
        at += is_closed
        while not is_closed:
            value, end = decode(text, at)
            yield at, end, value
            if not (after := _AFTER_ITEM.match(text, end)):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, end)
            at, is_closed = after.end(), after[1] == "]"
