"""JSON with a record for each sequence: "tokens" and "labels", or "text" and spans."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from latticework.data.corpora.blocks import Block, CorpusReader, Layout, without_marker
from latticework.data.corpora.columns import width_of
from latticework.data.corpora.joined import joined_label, label_columns
from latticework.data.corpora.jsonl.exports import (
    Record,
    as_record,
    has_spans,
    spacy_sentences,
    text_of,
)
from latticework.data.corpora.jsonl.labelled_texts import LabelledTexts
from latticework.data.corpora.jsonl.records import SHAPE, Piece, read_pieces
from latticework.data.corpora.jsonl.tokens import tokens_from_json, without_columns, words_kind
from latticework.data.corpora.nesting import NAME_THE_STRUCTURE, checked_spans
from latticework.data.corpora.offsets import PREDICTED, span_records, text_block
from latticework.data.io.output import StrPath
from latticework.data.io.text import count, split_ending
from latticework.errors import InputError

_CONFIDENCES = "confidences"

_Read: TypeAlias = tuple[Block, list[Any]]  # with the predicted labels, if they are wanted


class JsonLines(CorpusReader):
    def __init__(self, path: StrPath, encoding: str, layout: Layout) -> None:
        super().__init__(path, encoding, layout)
        self._key = "labels" if layout.label_column is None else str(layout.label_column)
        # What is not known yet, the first sequence fixes for the whole file.
        self._has_labels = layout.has_labels
        if layout.has_labels is None and layout.label_column is not None:
            self._has_labels = True
        self._token_kinds: list[str] = []  # Those that are allowed.
        self._kind_origin = "the model needs"
        self._label_types: set[type] = set()
        if layout.like is not None:
            self._token_kinds = list(map(words_kind, layout.like.widths))

    def read(self) -> Iterator[Block]:
        return (block for block, _ in self._read(with_predicted=False))

    def annotate(
        self, block: Block, predicted: Sequence[Any], confidences: Sequence[float] | None = None
    ) -> str:
        """Add "predicted" and "confidences", in place of those of an earlier prediction."""
        if not block.rows:
            return block.text
        if block.offsets is None and self._layout.nested:
            predicted = [[start, stop, label] for label, start, stop, _ in predicted]
        if block.offsets is None:
            return with_predictions(block.text, predicted, confidences)
        text = text_of(_record(json.loads(block.text))) or ""
        spans = span_records(text, block, predicted, self._layout.offsets)
        return with_predictions(block.text, spans, None)

    def read_annotated(self) -> Iterator[tuple[list[Any], list[Any]]]:
        return ((b.labels, found) for b, found in self._read(with_predicted=True) if b.rows)

    def _read(self, with_predicted: bool) -> Iterator[_Read]:
        """From the first text whose spans are read, blocks wait for the end of the file."""
        texts = LabelledTexts(self._name, self._layout, with_predicted)
        waiting: list[_Read | None] = []
        for piece in self._pieces():
            try:
                read = self._block(piece, texts, with_predicted)
            except (ValueError, OverflowError) as error:
                raise InputError(str(error), self._name, piece.line) from None
            if read is None or waiting:
                waiting.append(read)
            else:
                yield read
        if waiting:
            tagged = texts.blocks()
            yield from (read or next(tagged) for read in waiting)
            yield from tagged  # There are no more, but its warnings come at its end.

    def _pieces(self) -> Iterator[Piece]:
        for piece in read_pieces(self._path, self._encoding):
            if (sentences := spacy_sentences(piece.value)) is None:
                yield piece
            elif self._layout.has_labels is False:
                problem = "spaCy's training JSON has no place for predictions. Give its texts"
                raise InputError(f"{problem} with --format text", self._name, piece.line)
            else:
                yield from (Piece(piece.line, "", True, sentence) for sentence in sentences)
                yield Piece(piece.line, piece.text)

    def _block(self, piece: Piece, texts: LabelledTexts, with_predicted: bool) -> _Read | None:
        """None if the piece went to `texts`."""
        if not piece.is_record:
            return Block(piece.line, piece.text, (), [], []), []
        record = _record(piece.value)
        if (tokens := _tokens_of(record)) is not None:
            block = Block(
                piece.line, piece.text, (0,), self._tokens(tokens, record, piece.line), []
            )
            read_labels = self._spans if self._layout.nested else self._labels
            block = block._replace(labels=read_labels(record, len(tokens)))
            return block, label_array(record, PREDICTED, len(tokens)) if with_predicted else []
        if (text := text_of(record)) is None:
            if "node_features" in record:
                raise ValueError(
                    "this is a graph. Train with --structure graph, and score with evaluate"
                )
            raise ValueError(f'there is no "tokens" array, and no "text". {SHAPE}')
        if self._layout.ignore:
            raise ValueError("a text has no columns. Leave --ignore out")
        self._check_kind(words_kind(1), piece.line)
        if self._layout.has_labels is False:
            return text_block(piece.line, piece.text, text, self._layout.cut(text)), []
        texts.add(piece, record, text)
        return None

    def _tokens(self, values: list[Any], record: Record, number: int) -> Any:
        if not values:
            return []
        tokens, kind = tokens_from_json(values, record.get("columns"))
        like, width = self._layout.like, width_of(tokens[0])
        was_wider = like is not None and width == like.width + len(like.ignored)
        if ignore := self._layout.ignore or (like.ignored if like and was_wider else ()):
            tokens, kind = without_columns(tokens, ignore)
        self._check_kind(kind, number)
        return tokens

    def _check_kind(self, kind: str, number: int) -> None:
        if not self._token_kinds:
            self._kind_origin = f"line {number} has"
        elif kind not in self._token_kinds:
            expected = f"{self._kind_origin} {self._token_kinds[0]}"
            raise ValueError(f"the tokens are {kind}, but {expected}. Use one kind")
        self._token_kinds = [kind]

    def _spans(self, record: Record, n_tokens: int) -> list[Any]:
        key = "spans" if self._layout.label_column is None else self._key
        spans = record[key] if self._is_labelled(record, key) else []
        return checked_spans(spans, n_tokens, self._layout.may_cross)

    def _is_labelled(self, record: Record, key: str) -> bool:
        if self._has_labels is None:
            self._has_labels = key in record
        if self._has_labels and key == "labels" and key not in record and "spans" in record:
            raise ValueError(
                f'it has "spans" and no "labels". Add a tag for each token, or {NAME_THE_STRUCTURE}'
            )
        if self._has_labels and key not in record:
            raise ValueError(
                f'there is no "{key}" among the keys {", ".join(record):.200}. '
                "Add it, or name the key of the labels with --label-column"
            )
        if not self._has_labels and self._layout.has_labels is None and key in record:
            raise ValueError(
                f'it has "{key}", but the first sequence has none. '
                "Give every sequence labels, with null for an unlabelled token"
            )
        return self._has_labels

    def _labels(self, record: Record, n_tokens: int) -> list[Any]:
        keys = [self._key] if self._key in record else label_columns(self._key)
        if not all(self._is_labelled(record, key) for key in keys):
            return [None] * n_tokens
        arrays = (label_array(record, key, n_tokens) for key in keys)
        labels, *others = (without_marker(each, self._layout.unlabelled) for each in arrays)
        if others:
            labels = list(map(joined_label, zip(labels, *others, strict=True)))
        self._label_types.update(map(type, labels))
        if self._label_types >= {str, int}:
            raise ValueError("the file's labels mix strings and integers. Use one of the two")
        return labels


def _record(value: Any) -> Record:
    return as_record(value) or {}


def _tokens_of(record: Record) -> list[Any] | None:
    """None for a text, which Prodigy and spaCy give with tokens of their own."""
    tokens = record.get("tokens", record.get("words"))
    if not isinstance(tokens, list):
        return None
    if not isinstance(record.get("text"), str):
        return tokens
    if tokens and isinstance(tokens[0], dict) and "start" in tokens[0]:
        return None
    return None if not record.get("tokens") and has_spans(record) else tokens


def with_predictions(
    text: str, predicted: Sequence[Any], confidences: Sequence[float] | None
) -> str:
    """A record's text, with the keys that `predict` adds."""
    (content, ending), added = split_ending(text), {PREDICTED: list(predicted)}
    if confidences is not None:
        added[_CONFIDENCES] = [round(confidence, 4) for confidence in confidences]
    return _with_keys(content, added) + ending


def _with_keys(content: str, added: Record) -> str:
    escape = content.isascii()
    if content.endswith("}") and not any(f'"{key}"' in content for key in added):
        # Splicing the text keeps the spelling of every number and string.
        before, closing = split_ending(content[:-1])
        return f"{before}, {json.dumps(added, ensure_ascii=escape)[1:-1]}{closing}}}"
    value = json.loads(content)
    record = value[1] if isinstance(value, list) else value
    if PREDICTED in record:
        record.pop(_CONFIDENCES, None)  # They belong to the labels that are replaced.
    record.update(added)
    return json.dumps(value, ensure_ascii=escape)


def label_array(record: Record, key: str, n_tokens: int, noun: str = "token") -> list[Any]:
    labels = record.get(key)
    if not isinstance(labels, list) or not set(map(type, labels)) <= {str, int, type(None)}:
        raise ValueError(f'"{key}" must be an array of strings or integers, one for each {noun}')
    if len(labels) != n_tokens:
        raise ValueError(
            f'there are {count(n_tokens, noun)}, but "{key}" has {len(labels)}. '
            f"Give one for each {noun}, with null for an unlabelled one"
        )
    if "" in labels:
        raise ValueError(f'"{key}" has an empty string. Write null for an unlabelled {noun}')
    return labels
