"""Weka's ARFF, dense or sparse, with one class or with the label sets of MULAN and MEKA."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from latticework.data.io.output import StrPath
from latticework.data.io.text import split_ending
from latticework.data.tables.arff.syntax import (
    QUOTED,
    cells,
    quote,
    split_weight,
    unquote,
    unquoted,
    without_comment,
    words,
)
from latticework.data.tables.grid import SKIPPED, CellParser, Codes, Grid
from latticework.data.tables.labelling import truth_values
from latticework.data.tables.roles import FOR_SETS, assign_roles, categorical_columns, find_column
from latticework.data.tables.schema import Request, Table, TableReader, is_number
from latticework.errors import InputError, faults_in

_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
# MEKA's options follow a colon in the relation's name. -C counts labels from the first attribute.
_MEKA = re.compile(r"@(?i:relation)\s[^:]+:(?:.*\s)?-C\s+(-?[1-9]\d*)\b")
_NUMERIC = ("numeric", "real", "integer")
_BINARY = ["0", "1"]


class Attribute(NamedTuple):
    line: int
    type: str
    values: list[str] | None  # of a nominal attribute


class Arff(TableReader):
    def __init__(self, path: StrPath, encoding: str, request: Request) -> None:
        super().__init__(path, encoding, request)
        self._meka_labels = 0
        names, self._attributes = self._header(self._statements())
        with faults_in(self._name):
            self._roles = assign_roles(names, True, self._completed(request, names), self._name)
            self._categorical = categorical_columns(request, self._roles)
        self._grid = Grid(self._name, self._roles, list(self._columns()), self._categorical)

    def read(self, n_rows: int | None = None) -> Table:
        self._grid.clear()
        rows = [(line, *split_weight(text)) for line, text in islice(self._statements(), n_rows)]
        any_sparse, width = any(row[1][0] == "{" for row in rows), len(self._attributes)
        for line, content, _ in rows:
            if any_sparse:
                indices, values = self._entries(content, line)
                self._grid.add(line, unquoted(values, content), indices)
            else:
                self._grid.add(line, unquoted(cells(content, width), content))
        weights = np.array([self._weight(weight, line) for line, _, weight in rows])
        if self._request.has_labels is not False:
            weights = weights[self._grid.keep_labelled()]
        table = self._grid.table(self._request)
        return table if (weights == 1).all() else replace(table, weights=weights)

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
            data = split_weight(without_comment(content))[0]
            values = dict(zip(places, map(dict.__getitem__, spellings, labels), strict=True))
            note = "" if confidences is None else f" % confidence={confidences[i]:.4f}"
            filled = self._filled(data, line, values)
            text[line] = f"{content.replace(data, filled, 1)}{note}{ending}"
        return self._text.take(max(self._grid.lines, default=None))

    @staticmethod
    def declares_label_sets(lines: Iterable[str]) -> bool:
        first = next(filter(None, map(without_comment, lines)), "")
        return bool((match := _MEKA.match(first)) and abs(int(match[1])) > 1)

    def _statements(self) -> Iterator[tuple[int, str]]:
        for line, text in self._text:
            if content := without_comment(text):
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
                    kind, values = "nominal", list(map(unquote, cells(match[2][1:-1])))
                names.append(unquote(match[1]))
                attributes.append(Attribute(line, kind, values))
            elif match := _MEKA.match(content):
                self._meka_labels = int(match[1])
            elif not content.lower().startswith("@relation"):
                problem = f"ARFF has `@attribute NAME TYPE` and then `@data`, not {content!r:.40}"
                raise InputError(problem, self._name, line)
        raise InputError("there is no @data line. Give a whole ARFF file", self._name)

    def _completed(self, request: Request, names: list[str]) -> Request:
        """With the labels that the file names itself."""
        like, n = request.like, self._meka_labels
        if request.labels is not None or (like is not None and like.columns is not None):
            return request
        declared = names[:n] if n >= 0 else names[n:]
        if request.label_column is not None:  # The other labels are no inputs.
            chosen = find_column(request.label_column, names)
            others = [name for name in declared if name != chosen]
            return request._replace(ignore=[*request.ignore, *others])
        if len(declared) == 1:
            return request._replace(label_column=declared[0])
        if declared and request.target in ("class", "number"):
            problem = f"its relation has -C {n}, so a row has several labels"
            raise ValueError(f"{problem}. {FOR_SETS}, or choose one with --label-column")
        if declared:
            return request._replace(labels=declared)
        last_two = [sorted(attribute.values or ()) for attribute in self._attributes[-2:]]
        if like is None and request.has_labels is not False and last_two == [_BINARY] * 2:
            raise ValueError(
                "it may have several labels in a row. Name them with --labels, "
                "as a MULAN XML file or a number, or name the one class with --label-column"
            )
        return request

    def _columns(self) -> Iterator[CellParser]:
        inputs, outputs = set(self._roles.inputs), set(self._roles.outputs)
        like = self._request.like
        for name, (line, kind, values) in zip(self._roles.columns, self._attributes, strict=True):
            has_mean = like is None or name in (like.means or ())
            if name not in inputs and (name not in outputs or self._request.has_labels is False):
                yield SKIPPED
            elif values is not None:
                # A sparse row leaves out the first declared value, so its number must be 0.
                declared = [*values, "?"] if name in outputs else values
                codes = {value: code for code, value in enumerate(dict.fromkeys(declared))}
                if name in inputs and values == _BINARY and name not in self._categorical:
                    yield CellParser(codes.__getitem__, None, has_mean)
                else:
                    yield CellParser(codes.__getitem__, codes, may_be_missing=True)
            elif kind in _NUMERIC and name in inputs and name not in self._categorical:
                yield CellParser(float, None, has_mean)
            elif kind in _NUMERIC:
                yield CellParser.coded(Codes({"0": 0}))
            elif kind == "string" and (name in outputs or name in self._categorical):
                yield CellParser.coded(Codes({"": 0}))
            else:
                problem = f"{name!r} is of the type {kind}, not numeric or nominal"
                raise InputError(f"{problem}. Name it in --ignore", self._name, line)

    def _entries(self, content: str, line: int) -> tuple[list[int], list[str]]:
        """The indices and the cells of a row, in a file that has sparse ones."""
        width = len(self._attributes)
        if content[0] != "{" and len(values := cells(content, width)) == width:
            return list(range(width)), values
        if content[0] == "{" and content[-1] == "}":
            parts = words(content[1:-1])
            if len(parts) % 2 == 0 and all(map(str.isdecimal, parts[::2])):
                indices = list(map(int, parts[::2]))
                if max(indices, default=0) < width and len({*indices}) == len(indices):
                    return indices, parts[1::2]
        form = f"{{INDEX VALUE, ...}}, with each index from 0 to {width - 1} at most once"
        raise InputError(f"a sparse row is {form}", self._name, line)

    def _weight(self, text: str | None, line: int) -> float:
        if text is not None and not (is_number(text) and 0 <= float(text) < math.inf):
            problem = f"the row's weight {text!r:.40} is not a number of at least 0. Correct it"
            raise InputError(problem, self._name, line)
        return 1.0 if text is None else float(text)

    def _spellings(self, j: int, labels: set[Any]) -> dict[Any, str]:
        """How attribute j writes each label. The header must declare it."""
        line, _, values = self._attributes[j]
        if values is None:
            return {label: quote(str(label)) for label in labels}
        meanings: dict[Any, str] = {float(v) if is_number(v) else v: v for v in values}
        meanings |= {value.strip(): value for value in values}
        if self._roles.multilabel:
            meanings = dict(zip(truth_values(values).tolist(), values, strict=True))
        for label in labels - meanings.keys():
            problem = f"the predicted label {label!r} is not among these values. Declare it"
            raise InputError(problem, self._name, line)
        return {label: quote(meanings[label]) for label in labels}

    def _filled(self, content: str, line: int, labels: dict[int, str]) -> str:
        if content[0] != "{":
            given = dict(enumerate(cells(content, len(self._attributes))))
            return ",".join((given | labels).values())
        entries = dict(zip(*self._entries(content, line), strict=True))
        for j, label in labels.items():
            entries[j] = label
            if label == (self._attributes[j].values or _BINARY)[0]:
                del entries[j]
        return "{" + ",".join(f"{j} {entries[j]}" for j in sorted(entries)) + "}"
