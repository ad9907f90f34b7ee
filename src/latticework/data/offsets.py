"""Text with spans given by character offsets, as labelling tools export it."""

import json
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from latticework.data.blocks import Block, Layout
from latticework.data.output import StrPath
from latticework.data.text import read_lines, source_name
from latticework.data.tokenising import token_offsets
from latticework.errors import InputError

SPAN_KEYS = ("spans", "entities", "label", "labels")

_SHAPE = 'a span is [start, end, "LABEL"] or {"start": 0, "end": 3, "label": "LABEL"}'
_CUTS_SHOWN = 10


class TokenSpan(NamedTuple):
    label: Any
    start: int
    stop: int  # exclusive
    probability: float | None


def has_offsets(record: dict[str, Any]) -> bool:
    """Prodigy adds its own tokens, as objects with offsets."""
    tokens = record.get("tokens")
    first = tokens[0] if isinstance(tokens, list) and tokens else None
    are_placed = isinstance(first, dict) and "start" in first
    return isinstance(record.get("text"), str) and (tokens is None or are_placed)


def text_block(number: int, line: str, text: str) -> Block:
    offsets = token_offsets(text)
    tokens = [text[start:end] for start, end in offsets]
    return Block(number, line, (0,), tokens, [None] * len(tokens), offsets=offsets)


def span_records(text: str, block: Block, spans: Sequence[TokenSpan]) -> list[dict[str, Any]]:
    records, offsets = [], block.offsets or []
    for label, first, stop, probability in spans:
        start, end = offsets[first][0], offsets[stop - 1][1]
        confidence = None if probability is None else round(probability, 4)
        place = {"start": start, "end": end, "text": text[start:end]}
        records.append(place | {"label": label, "confidence": confidence})
    return records


class SpanReader:
    """Turns the spans of one file into IOB2 tags, and reports those that cut a token."""

    def __init__(self, name: str) -> None:
        self._name, self._n_cuts = name, 0

    def tags(self, record: dict[str, Any], key: str, block: Block) -> list[str]:
        """A fault is a ValueError."""
        text, offsets = record["text"], block.offsets or []
        if not isinstance(spans := record.get(key), list):
            raise ValueError(f'"{key}" must be an array, which may be empty, and {_SHAPE}')
        if record.get("answer", "accept") != "accept":
            raise ValueError(f"its answer is {record['answer']!r:.20}. Export accepted texts only")
        starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
        tags = ["O"] * len(offsets)
        for start, end, label in sorted(set(map(_span, spans))):
            first, stop = bisect_right(ends, start), bisect_left(starts, end)
            if not 0 <= start < end <= len(text) or first >= stop:
                raise ValueError(
                    f"the span {start}-{end} holds no token of a text of {len(text)} characters, "
                    "or leaves it. Count characters from 0, with the end after the last"
                )
            shown = f"the span {start}-{end}, {text[start:end]!r:.40},"
            if tags[first] != "O":
                raise ValueError(f"{shown} shares a token with another. Keep one of the two")
            if starts[first] < start or end < ends[stop - 1]:
                whole = text[starts[first] : ends[stop - 1]]
                self._report(f"{shown} cuts a token, and is widened to {whole!r:.60}", block.line)
            tags[first:stop] = [f"B-{label}", *[f"I-{label}"] * (stop - first - 1)]
        return tags

    def finish(self) -> None:
        if self._n_cuts > _CUTS_SHOWN:
            warnings.warn(f"{self._name}: {self._n_cuts:,} spans in all cut a token", stacklevel=1)

    def _report(self, problem: str, line: int) -> None:
        self._n_cuts += 1
        if self._n_cuts <= _CUTS_SHOWN:
            warnings.warn(f"{self._name}, line {line}: {problem}", stacklevel=1)


def _span(span: Any) -> tuple[int, int, str]:
    """As doccano, Prodigy, spaCy and Label Studio write it."""
    parts = span
    if isinstance(span, dict):
        label = span.get("label", span.get("labels", span.get("type")))
        label = label[0] if isinstance(label, list) and len(label) == 1 else label
        parts = [span.get(key, span.get(f"{key}_offset")) for key in ("start", "end")] + [label]
    match parts:
        case [int(start), int(end), str(label) | int(label)] if label != "":
            return start, end, str(label)
    raise ValueError(f"{_SHAPE}, not {span!r:.60}")


class PlainText:
    """A text on each line. Predictions are JSON Lines, which can be corrected and trained on."""

    def __init__(self, path: StrPath, encoding: str, layout: Layout) -> None:
        self._path, self._encoding = path, encoding
        if layout.has_labels:
            problem = "plain text has no labels. Give JSON Lines with its spans, or a CoNLL file"
            raise InputError(problem, source_name(path))
        if layout.n_columns not in (None, 1):
            problem = f"plain text has only words, but the model needs {layout.n_columns} columns"
            raise InputError(f"{problem}. Train a model on words alone", source_name(path))

    def read(self) -> Iterator[Block]:
        for number, line in enumerate(read_lines(self._path, self._encoding), 1):
            yield text_block(number, line, line)

    def annotate(
        self, block: Block, predicted: Sequence[Any], confidences: Sequence[float] | None = None
    ) -> str:
        text = block.text.rstrip("\r\n")
        record = {"text": text, "spans": span_records(text, block, predicted)}
        return json.dumps(record, ensure_ascii=self._encoding != "utf-8") + "\n"

    def read_annotated(self) -> Iterator[tuple[list[Any], list[Any]]]:
        raise InputError("plain text has no labels to score", source_name(self._path))
