"""CRFsuite's data format: a token on each line, as a label and attributes with tabs between."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from latticework.data.corpora.blocks import Block, CorpusReader, Label, Layout, without_marker
from latticework.data.io.output import StrPath
from latticework.data.io.text import check_writable_labels, lines_of, read_paragraphs
from latticework.errors import InputError

_FIELD = re.compile(r"((?:\\[:\\]|[^:])*+)(?::(.*))?", re.DOTALL)
_ESCAPE = re.compile(r"\\([:\\])")
_WEIGHT = "@weight:"


class CrfsuiteText(CorpusReader):
    def __init__(self, path: StrPath, encoding: str, layout: Layout) -> None:
        super().__init__(path, encoding, layout)
        if layout.label_column is not None:
            raise ValueError("in CRFsuite's format the label is first. Leave --label-column out")
        if layout.like is not None:
            problem = "it holds ready-made features, but the model was trained on words"
            raise InputError(f"{problem}. Give a file like the training file", self._name)

    def read(self) -> Iterator[Block]:
        is_first = True
        for start, text, gap in read_paragraphs(self._path, self._encoding):
            rows, tokens, labels, weight = [], [], [], 1.0
            for row, line in enumerate(lines_of(text)):
                try:
                    if line.startswith(_WEIGHT):
                        weight = _number(line[len(_WEIGHT) :], line.strip())
                        continue
                    label, token = _parse(line.rstrip("\r\n"), is_first)
                except ValueError as error:
                    raise InputError(str(error), self._name, start + row) from None
                is_first = False
                rows.append(row)
                tokens.append(token)
                labels.append(None if self._layout.has_labels is False else label)
            labels = without_marker(labels, self._layout.unlabelled)
            yield Block(start, text + gap, rows, tokens, labels, weight=weight)

    def annotate(
        self, block: Block, predicted: Sequence[Label], confidences: Sequence[float] | None = None
    ) -> str:
        """Put the prediction in place of the label, with a confidence as in `crfsuite tag -i`."""
        check_writable_labels(predicted, "\t\r\n", "CRFsuite")
        lines = lines_of(block.text)
        for i, (row, label) in enumerate(zip(block.rows, predicted, strict=True)):
            field = re.sub(r"[:\\]", r"\\\g<0>", str(label))
            field += "" if confidences is None else f":{confidences[i]:.4f}"
            lines[row] = field + lines[row][len(lines[row].rstrip("\r\n").partition("\t")[0]) :]
        return "".join(lines)

    def read_annotated(self) -> Iterator[tuple[list[Any], list[Any]]]:
        problem = "CRFsuite's format has room for one label only. Use `latticework evaluate`"
        raise InputError(problem, self._name)


def _parse(line: str, is_first: bool) -> tuple[str | None, dict[str, float]]:
    label, *fields = line.split("\t")
    # A label alone is a token with no attributes. In the first row it is likelier a title, or a
    # row with another separator.
    if not fields and (is_first or " " in label.strip()):
        remedy = "Put one after the label, and between the attributes"
        raise ValueError(f"the row has no tab. {remedy}{', or delete a title' * is_first}")
    token: dict[str, float] = {}
    for field in filter(None, fields):
        name, weight = _field(field) if ":" in field or "\\" in field else (field, 1.0)
        token[name] = token.get(name, 0.0) + weight
    # CRFsuite would read the tag ":" as an empty one.
    return (label if label == ":" else _field(label)[0]) or None, token


def _field(field: str) -> tuple[str, float]:
    name, weight = _FIELD.fullmatch(field).groups()  # type: ignore[union-attr]
    return _ESCAPE.sub(r"\1", name), _number(weight, field) if weight else 1.0


def _number(text: str, field: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(
        f"in {field!r:.40}, what follows the colon is a weight, and must be a finite number. "
        "Write \\: for a colon in a name"
    )
