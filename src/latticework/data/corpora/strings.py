"""Strings and their spans of characters, as a program holds them. A fault is a ValueError."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from latticework.data.corpora.blocks import Block
from latticework.data.corpora.jsonl.exports import SPAN_SHAPE, as_span
from latticework.data.corpora.marked import CharacterSpan
from latticework.data.corpora.nesting import Triple, depths
from latticework.data.corpora.offset_units import CHARACTERS, TextSpan, in_characters
from latticework.data.corpora.offsets import nested_text, tagged_text, text_block
from latticework.data.corpora.tokenising import Offsets
from latticework.metrics.label_names import named_type


def character_triples(
    texts: list[str], y: Any, names: Mapping[int, str] | None, name: str = "y"
) -> list[list[Triple]]:
    """Each text's (start, stop, label), from tuples, dicts or the spans of `predict_text`."""
    given = list(y) if _is_list(y) else []
    if len(given) != len(texts):
        raise ValueError(f"X has {len(texts)} texts, but {name} has {len(given)} lists of spans")
    found = []
    for i, (text, spans) in enumerate(zip(texts, given, strict=True)):
        with _in_text(i):
            if isinstance(spans, dict) and "entities" in spans:  # as in spaCy's training pairs
                spans = spans["entities"]
            if not _is_list(spans):
                raise ValueError(f"it needs a list of spans, which may be empty, not {spans!r:.60}")
            checked = in_characters(text, map(_span, spans), CHARACTERS)
            found.append([(s.start, s.end, named_type(s.label, names)) for s in checked])
    return found


def labelled_blocks(
    texts: list[str],
    offsets: list[Offsets],
    spans: list[list[Triple]],
    nested: bool,
    may_cross: bool,
) -> list[Block]:
    blocks = []
    for i, (text, own, triples) in enumerate(zip(texts, offsets, spans, strict=True)):
        block, gold = text_block(i, text, text, own), [TextSpan(*triple) for triple in triples]
        with _in_text(i):
            block = (
                nested_text(block, text, gold)
                if nested
                else tagged_text(block, text, gold, "O", ())
            )
            if nested and not may_cross:
                depths(block.labels, block.tokens)
        blocks.append(block)
    return blocks


def _span(span: Any) -> TextSpan:
    if isinstance(span, CharacterSpan):
        span = span._asdict()
    if isinstance(span, dict):
        parts: Any = {"end": span.get("stop")} | span
        parts = {key: int(v) if isinstance(v, Integral) else v for key, v in parts.items()}
    else:
        parts = [int(v) if isinstance(v, Integral) else v for v in span] if _is_list(span) else None
    if (found := as_span(parts)) is None:
        raise ValueError(f"{SPAN_SHAPE}, counted in characters, not {span!r:.60}")
    return found


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


@contextmanager
def _in_text(i: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"text {i}: {error}") from None
