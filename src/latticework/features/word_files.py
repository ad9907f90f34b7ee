"""The files of lexicons and of word clusters, as plain Python values."""

import csv
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from latticework.data.io.cells import guess_separator
from latticework.data.io.output import StrPath
from latticework.data.io.text import BLANKS, lines_of, read_paragraphs, without_compression
from latticework.errors import InputError

_NUMBER = re.compile(r"\s*([-+]?[\d.,]+(e[-+]?\d+)?)?\s*", re.IGNORECASE)
_JSON = re.compile(r'[\[{]\s*"')
_QUOTED = re.compile(r'("[^"]+")?')
_BITS = re.compile(r"[01]+")
_SPACES = re.compile(" +")


def list_name(path: StrPath) -> str:
    return without_compression(path).stem


def read_word_lists(path: StrPath) -> dict[str, Any]:
    """A JSON object of lists, a folder of word lists, or one list. A list's name is its file's."""
    if Path(path).is_dir():
        files = sorted(p for p in Path(path).iterdir() if p.is_file() and p.name[0] != ".")
        if len(named := {list_name(file): file for file in files}) < len(files) or not files:
            raise InputError("a folder of lexicons needs one file for each name", path)
        return named
    if _is_json(path) and isinstance(lists := _read_json(path), dict):
        for name in (name for name, entries in lists.items() if not isinstance(entries, list)):
            raise InputError(f"the lexicon {name!r:.40} must be an array of strings", path)
        return lists
    return {list_name(path): path}


def read_word_list(path: StrPath) -> list[Any]:
    """An entry on each line, perhaps with numbers in further columns, or a JSON array."""
    if _is_json(path):
        if not isinstance(entries := _read_json(path), list):
            raise InputError("one lexicon in JSON is an array of strings", path)
        return entries
    entries = []
    for number, cells in _rows(path):
        if _JSON.match("".join(cells[:1])):
            problem = "the line is JSON. Give an entry on each line, or an array in a file .json"
            raise InputError(problem, path, number)
        if all(map(_NUMBER.fullmatch, cells[1:])):
            entries += cells[:1]
        elif number > 1 or not _is_table(path):  # The first row of a table may be its header.
            raise InputError(
                f"{cells[0][:40]!r} has further columns. Keep one entry on each line, "
                "with nothing after it but numbers, and make a file for each lexicon",
                path,
                number,
            )
    is_quoted = all(map(_QUOTED.fullmatch, entries))  # as R writes a column of strings
    return [entry[1:-1] for entry in entries] if is_quoted else entries


def _is_table(path: StrPath) -> bool:
    return _suffix(path) in (".csv", ".tsv")


def _rows(path: StrPath) -> Iterator[tuple[int, list[str]]]:
    """Only a file that is called .csv has quotes, and columns that no tab divides."""
    lines = lines_of(_text(path))
    if _suffix(path) != ".csv":
        yield from enumerate((line.strip(BLANKS).split("\t") for line in lines), 1)
        return
    delimiter = guess_separator("".join(lines[:100]), ",", by_count=True)
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(f"{error}. Check its quotes", path, reader.line_num) from None


def read_cluster_file(path: StrPath) -> dict[str, Any]:
    """A JSON object, rows of a path, a word and a count, or rows of a word and its cluster."""
    if _is_json(path):
        if not isinstance(clusters := _read_json(path), dict):
            raise InputError('clusters in JSON are an object such as {"dog": "0110"}', path)
        return clusters
    rows = [(number, _fields(cells)) for number, cells in _rows(path) if "".join(cells).strip()]
    if [any(map(str.isdigit, row)) for _, row in rows[:2]] == [False, True]:
        del rows[0]  # a header
    # A word may be spelt in bits too, so the column with more of them has the paths.
    counts = [sum(len(r) > 1 and bool(_BITS.fullmatch(r[j])) for _, r in rows) for j in (0, 1)]
    word = int(counts[0] > counts[1] and 2 * counts[0] > len(rows))
    clusters = {}
    for number, row in rows:
        if problem := _row_problem(row, word, clusters):
            raise InputError(problem, path, number)
        clusters[row[word]] = row[1 - word]
    return clusters


def _fields(cells: list[str]) -> list[str]:
    return [cell.strip(BLANKS) for cell in cells] if len(cells) > 1 else _SPACES.split(cells[0])


def _row_problem(row: list[str], word: int, clusters: dict[str, str]) -> str | None:
    has_columns = len(row) in (2, 3) and all(row[:2]) and _NUMBER.fullmatch("".join(row[2:]))
    if not has_columns or (word and not _BITS.fullmatch(row[0])):
        return (
            f"{' '.join(row)[:60]!r} is no row of clusters. Write a path, a word and its count, "
            "as in 0110 dog 25, or on every line a word and its cluster"
        )
    if clusters.get(row[word], row[1 - word]) != row[1 - word]:
        return f"{row[word][:40]!r} is in another cluster on an earlier line. Keep one of them"
    return None


def _suffix(path: StrPath) -> str:
    return without_compression(path).suffix.lower()


def _is_json(path: StrPath) -> bool:
    return _suffix(path) == ".json"


def _read_json(path: StrPath) -> Any:
    try:
        return json.loads(_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"the JSON is malformed: {error.msg}", path, error.lineno) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply", path) from None


def _text(path: StrPath) -> str:
    try:
        pieces = read_paragraphs("./-" if os.fspath(path) == "-" else path, "utf-8")
        return "".join(text + gap for _, text, gap in pieces)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", path) from None
    except InputError as error:  # --encoding is that of the corpus.
        problem = re.sub("Name the file's encoding.*", "Save it as UTF-8", str(error))
        raise InputError(problem) from None
