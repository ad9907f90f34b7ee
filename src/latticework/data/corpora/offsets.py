"""Text as tokens with offsets, and spans of characters as tags on those tokens."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from latticework.data.corpora.blocks import Block, CorpusReader, Layout
from latticework.data.corpora.nesting import NAME_THE_STRUCTURE, Triple, in_order
from latticework.data.corpora.offset_units import TextSpan, in_unit
from latticework.data.corpora.tokenising import Offsets
from latticework.data.io.output import StrPath
from latticework.data.io.text import read_lines
from latticework.errors import InputError

PREDICTED = "predicted"
CUT_TOKENS = (
    "a span begins or ends inside a token in {}. Training cuts the token there. "
    "New text is not cut so, and `evaluate` counts such a span as missed"
)


class TokenSpan(NamedTuple):
    label: Any
    start: int
    stop: int  # exclusive
    probability: float | None


def text_block(number: int, line: str, text: str, offsets: Offsets) -> Block:
    tokens = [text[start:end] for start, end in offsets]
    return Block(number, line, (0,), tokens, [None] * len(tokens), offsets, string=text)


def tagged_text(
    block: Block,
    text: str,
    spans: Sequence[TextSpan],
    outside: str | None,
    also_cut: Iterable[TextSpan],
) -> Block:
    """The block with IOB2 tags."""
    cut = _cut(block, text, [*spans, *also_cut])
    cut = cut._replace(labels=span_tags(cut, spans, outside))
    if len(cut.tokens) == len(block.tokens):
        return cut
    return cut._replace(uncut=block._replace(labels=_tags_on_uncut(block, spans, outside)))


def nested_text(block: Block, text: str, spans: Sequence[TextSpan]) -> Block:
    """The block with these spans, counted in tokens, for its labels."""
    cut = _cut(block, text, spans)
    cut = cut._replace(labels=in_order(_in_tokens(cut, span) for span in spans))
    if len(cut.tokens) == len(block.tokens):
        return cut
    return cut._replace(uncut=block._replace(labels=[_on_uncut(block, span) for span in spans]))


def _cut(block: Block, text: str, spans: Iterable[TextSpan]) -> Block:
    """A token is cut wherever a span begins or ends inside it."""
    edges = sorted({edge for span in spans for edge in span[:2]})
    offsets = [
        piece
        for start, end in block.offsets or ()
        for piece in pairwise(
            [start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end]
        )
    ]
    if len(offsets) == len(block.tokens):
        return block
    return block._replace(tokens=[text[start:end] for start, end in offsets], offsets=offsets)


def _in_tokens(block: Block, span: TextSpan) -> Triple:
    first, stop = tokens_of(block, span.start, span.end)
    if first >= stop:
        raise ValueError(f"a span of {span.label!r:.40} holds only white space. Delete it")
    return first, stop, span.label


def span_tags(
    block: Block, spans: Iterable[TextSpan], outside: str | None = "O"
) -> list[str | None]:
    """White space at a span's edge belongs to no token. A fault is a ValueError."""
    tags = [outside] * len(block.tokens)
    for first, stop, label in sorted({_in_tokens(block, span) for span in spans}):
        if tags[first] != outside:
            words = " ".join(block.tokens[first:stop])
            raise ValueError(
                f"the span {words!r:.60} overlaps another. Keep one of the two. If spans lie "
                f"inside each other, {NAME_THE_STRUCTURE}"
            )
        tags[first:stop] = iob2(label, stop - first)
    return tags


def tokens_of(block: Block, start: int, end: int) -> tuple[int, int]:
    """The first token that these characters touch, and the one after the last."""
    offsets = block.offsets or ()
    first = bisect_right(offsets, start, key=itemgetter(1))
    return first, bisect_left(offsets, end, key=itemgetter(0))


def character_spans(block: Block, spans: Iterable[TokenSpan]) -> list[TextSpan]:
    offsets = block.offsets or ()
    return [TextSpan(offsets[a][0], offsets[b - 1][1], label) for label, a, b, _ in spans]


def span_records(
    text: str, block: Block, spans: Sequence[TokenSpan], unit: str | None
) -> list[dict[str, Any]]:
    records = []
    for (start, end, label, _), (*_, p) in zip(character_spans(block, spans), spans, strict=True):
        confidence = None if p is None else round(p, 4)
        place = {"start": in_unit(text, start, unit), "end": in_unit(text, end, unit)}
        records.append(place | {"text": text[start:end], "label": label, "confidence": confidence})
    return records


def _tags_on_uncut(
    block: Block, spans: Sequence[TextSpan], outside: str | None
) -> list[str | None]:
    tags = [outside] * len(block.tokens)
    for first, stop, label in (_on_uncut(block, span) for span in spans):
        tags[first:stop] = iob2(label, stop - first)
    return tags


def _on_uncut(block: Block, span: TextSpan) -> Triple:
    """A span that cuts a token gets a type of its own, so that no prediction matches it."""
    (first, stop), offsets = tokens_of(block, span.start, span.end), block.offsets or ()
    cuts = offsets[first][0] < span.start or span.end < offsets[stop - 1][1]
    return first, stop, span.label + " (in a token)" * cuts


def iob2(label: str, length: int) -> list[str]:
    return [f"B-{label}", *[f"I-{label}"] * (length - 1)]


class PlainText(CorpusReader):
    """A text on each line. Predictions are JSON Lines, which can be corrected and trained on."""

    def __init__(self, path: StrPath, encoding: str, layout: Layout) -> None:
        super().__init__(path, encoding, layout)
        if layout.has_labels:
            problem = "plain text has no labels. Give JSON Lines with its spans, or a CoNLL file"
            raise InputError(problem, self._name)
        if layout.like and 1 not in layout.like.widths:
            problem = f"plain text has only words, but the model needs {layout.like.width} columns"
            raise InputError(f"{problem}. Train a model on words alone", self._name)

    def read(self) -> Iterator[Block]:
        for number, line in enumerate(read_lines(self._path, self._encoding), 1):
            text = line.rstrip("\r\n")
            yield text_block(number, line, text, self._layout.cut(text))

    def annotate(
        self, block: Block, predicted: Sequence[Any], confidences: Sequence[float] | None = None
    ) -> str:
        text = block.text.rstrip("\r\n")
        record = {"text": text, "spans": span_records(text, block, predicted, self._layout.offsets)}
        return json.dumps(record, ensure_ascii=self._encoding != "utf-8") + "\n"

    def read_annotated(self) -> Iterator[tuple[list[Any], list[Any]]]:
        raise InputError("plain text has no labels to score", self._name)
