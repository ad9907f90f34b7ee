"""Weka's ARFF, dense or sparse, with one class or with MULAN's several labels."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from latticework.data.grid import SKIPPED, Codes, Column, Grid
from latticework.data.labelling import truth_values
from latticework.data.output import StrPath
from latticework.data.roles import Roles, assign_roles, find_column
from latticework.data.schema import Request, Table
from latticework.data.text import source_name, split_ending
from latticework.data.transcript import Transcript
from latticework.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_CELL = re.compile(rf",((?:{_QUOTED}|[^,])*+)")
_PLAIN = re.compile(r"""[^\s,'"%{}\\]+""")
_NUMERIC = ("numeric", "real", "integer")
_BINARY = ["0", "1"]


class Attribute(NamedTuple):
    line: int
    type: str
    values: list[str] | None  # of a nominal attribute


class Arff:
    def __init__(self, path: StrPath, encoding: str, request: Request) -> None:
        self._name, self._request = source_name(path), request
        self._text = Transcript(path, encoding, request.keep_text)
        names, self._attributes = self._header(self._statements())
        self._roles = self._assign_roles(names)
        self._grid = Grid(self._name, self._roles, list(self._columns()))

    def read(self, n_rows: int | None = None) -> Table:
        self._grid.clear()
        rows = list(islice(self._statements(), n_rows))
        any_sparse = any(content[0] == "{" for _, content in rows)
        for line, content in rows:
            if any_sparse:
                indices, cells = self._entries(content, line)
                self._grid.add(line, _unquoted(cells, content), indices)
            else:
                self._grid.add(line, _unquoted(_split(content), content))
        return self._grid.table(self._request)

    def annotate(self, predicted: list[Any], confidences: list[float] | None = None) -> str:
        """Fill in the label attributes. A confidence is a comment after the row."""
        columns, outputs = self._roles.columns, self._roles.outputs
        if not outputs or not set(outputs) <= set(columns):
            problem = "it has no attributes for the labels. Declare them, with ? in every row"
            raise InputError(problem, self._name)
        places = [columns.index(column) for column in outputs]
        rows = predicted if self._roles.multilabel else [[label] for label in predicted]
        spellings = [self._spellings(j, {row[k] for row in rows}) for k, j in enumerate(places)]
        text = self._text.kept
        for i, (line, labels) in enumerate(zip(self._grid.lines, rows, strict=True)):
            content, ending = split_ending(text[line])
            data = _without_comment(content)
            cells = dict(zip(places, map(dict.__getitem__, spellings, labels), strict=True))
            note = "" if confidences is None else f" % confidence={confidences[i]:.4f}"
            filled = self._filled(data, line, cells)
            text[line] = f"{content.replace(data, filled, 1)}{note}{ending}"
        return self._text.take(max(self._grid.lines, default=None))

    def _statements(self) -> Iterator[tuple[int, str]]:
        for line, text in self._text:
            if content := _without_comment(text):
                yield line, content

    def _header(self, statements: Iterator[tuple[int, str]]) -> tuple[list[str], list[Attribute]]:
        names: list[str] = []
        attributes: list[Attribute] = []
        for line, content in statements:
            if content.lower() == "@data" and names:
                return names, attributes
            if match := _ATTRIBUTE.fullmatch(content):
                kind, values = match[2].split()[0].lower(), None
                if match[2][0] == "{" and match[2][-1] == "}":
                    kind, values = "nominal", list(map(_unquote, _split(match[2][1:-1])))
                names.append(_unquote(match[1]))
                attributes.append(Attribute(line, kind, values))
            elif not content.lower().startswith("@relation"):
                problem = f"ARFF has `@attribute NAME TYPE` and then `@data`, not {content!r:.40}"
                raise InputError(problem, self._name, line)
        raise InputError("there is no @data line. Give a whole ARFF file", self._name)

    def _assign_roles(self, names: list[str]) -> Roles:
        request = self._request
        is_open = request.labels is None and request.label_column is None and request.like is None
        last_two = [sorted(attribute.values or ()) for attribute in self._attributes[-2:]]
        try:
            if is_open and request.has_labels is not False and last_two == [_BINARY] * 2:
                raise ValueError(
                    "it may have several labels in a row. Name them with --labels, "
                    "as a MULAN XML file or a number, or name the one class with --label-column"
                )
            self._categorical = {find_column(column, names) for column in request.categorical}
            return assign_roles(names, True, request, self._name)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(str(error), self._name) from None

    def _columns(self) -> Iterator[Column]:
        inputs, outputs = set(self._roles.inputs), set(self._roles.outputs)
        for name, (line, kind, values) in zip(self._roles.columns, self._attributes, strict=True):
            if name not in inputs and (name not in outputs or self._request.has_labels is False):
                yield SKIPPED
            elif values is not None:
                # A sparse row leaves out the first declared value, so its number must be 0.
                declared = [*values, "?"] if name in outputs else values
                codes = {value: code for code, value in enumerate(dict.fromkeys(declared))}
                is_number = name in inputs and values == _BINARY
                yield Column(codes.__getitem__, None if is_number else codes)
            elif kind in _NUMERIC and name in inputs and name not in self._categorical:
                yield Column(float)
            elif kind in _NUMERIC:
                yield Column.coded(Codes({"0": 0}))
            elif kind == "string" and (name in outputs or name in self._categorical):
                yield Column.coded(Codes({"": 0}))
            else:
                problem = f"{name!r} is of the type {kind}, not numeric or nominal"
                raise InputError(f"{problem}. Name it in --ignore", self._name, line)

    def _entries(self, content: str, line: int) -> tuple[list[int], list[str]]:
        """The indices and the cells of a row, in a file that has sparse ones."""
        width = len(self._attributes)
        if content[0] != "{" and len(cells := _split(content)) == width:
            return list(range(width)), cells
        if content[0] == "{" and content[-1] == "}":
            if not content[1:-1].strip():
                return [], []
            try:
                numbers, values = zip(
                    *(e.split(None, 1) for e in _split(content[1:-1])), strict=True
                )
                indices = list(map(int, numbers))
            except ValueError:
                pass
            else:
                if min(indices) >= 0 and max(indices) < width and len({*indices}) == len(indices):
                    return indices, list(values)
        raise InputError(
            f"a sparse row is {{INDEX VALUE, ...}}, with each index from 0 to {width - 1} at most "
            "once, and no weight after it",
            self._name,
            line,
        )

    def _spellings(self, j: int, labels: set[Any]) -> dict[Any, str]:
        """How attribute j writes each label. The header must declare it."""
        line, _, values = self._attributes[j]
        if values is None:
            return {label: _quote(str(label)) for label in labels}
        meanings: dict[Any, str] = {_as_number(value): value for value in values}
        meanings |= {value: value for value in values}
        if self._roles.multilabel:
            meanings = dict(zip(truth_values(values).tolist(), values, strict=True))
        for label in labels - meanings.keys():
            problem = f"the predicted label {label!r} is not among these values. Declare it"
            raise InputError(problem, self._name, line)
        return {label: _quote(meanings[label]) for label in labels}

    def _filled(self, content: str, line: int, labels: dict[int, str]) -> str:
        if content[0] != "{":
            return ",".join((dict(enumerate(_split(content))) | labels).values())
        entries = dict(zip(*self._entries(content, line), strict=True))
        for j, label in labels.items():
            entries[j] = label
            if label == (self._attributes[j].values or _BINARY)[0]:
                del entries[j]
        return "{" + ",".join(f"{j} {entries[j]}" for j in sorted(entries)) + "}"


def _without_comment(text: str) -> str:
    match = _BEFORE_COMMENT.match(text) if "%" in text else None
    return (match[0] if match else text).strip()


def _split(content: str) -> list[str]:
    if "'" in content or '"' in content:
        return _CELL.findall(f",{content}")
    return content.split("," if "," in content else "\t")


def _unquoted(cells: list[str], content: str) -> list[str]:
    """Most rows need no work on their cells."""
    marks = ("'", '"', ", ", " ,", " }", "\t")
    return list(map(_unquote, cells)) if any(mark in content for mark in marks) else cells


def _unquote(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", cell[1:-1])
    return cell


def _quote(value: str) -> str:
    return value if _PLAIN.fullmatch(value) else "'" + re.sub(r"['\\]", r"\\\g<0>", value) + "'"


def _as_number(value: str) -> float | str:
    try:
        return float(value)
    except ValueError:
        return value
