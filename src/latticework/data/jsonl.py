"""JSON Lines: one object for each sequence, with "tokens" and "labels" or "text" and spans."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from latticework.data.blocks import Block, Layout, count, without_marker
from latticework.data.json_tokens import tokens_from_json, words_kind
from latticework.data.offsets import SPAN_KEYS, SpanReader, has_offsets, span_records, text_block
from latticework.data.output import StrPath
from latticework.data.text import BLANKS, read_lines, source_name, split_ending
from latticework.errors import InputError

_PREDICTED, _CONFIDENCES = "predicted", "confidences"
_SHAPE = (
    'Write one object on each line: {"tokens": [...], "labels": [...]}, '
    'or {"text": "...", "spans": [...]}'
)


class JsonLines:
    def __init__(self, path: StrPath, encoding: str, layout: Layout) -> None:
        self._path, self._encoding, self._layout = path, encoding, layout
        self._name = source_name(path)
        self._key = "labels" if layout.label_column is None else str(layout.label_column)
        # What is not known yet, the first sequence fixes for the whole file.
        self._has_labels = layout.has_labels
        if layout.has_labels is None and layout.label_column is not None:
            self._has_labels = True
        self._token_kind: tuple[str, str] | None = None  # The kind, and where it comes from.
        self._label_types: set[type] = set()
        self._spans = SpanReader(self._name)
        if layout.n_columns is not None:
            self._token_kind = words_kind(layout.n_columns), "the model needs"

    def read(self) -> Iterator[Block]:
        for number, line in enumerate(read_lines(self._path, self._encoding), 1):
            if not line.strip(BLANKS):
                yield Block(number, line, (), [], [])
                continue
            try:
                block = self._block(_parse(line), number, line)
            except (ValueError, OverflowError) as error:
                raise InputError(str(error), self._name, number) from None
            yield block
        self._spans.finish()

    def annotate(
        self, block: Block, predicted: Sequence[Any], confidences: Sequence[float] | None = None
    ) -> str:
        """Add "predicted" and "confidences", in place of those of an earlier prediction."""
        content, ending = split_ending(block.text)
        if not block.rows:
            return content + ending
        added: dict[str, Any] = {_PREDICTED: list(predicted)}
        if block.offsets is not None:
            added[_PREDICTED] = span_records(json.loads(content)["text"], block, predicted)
        elif confidences is not None:
            added[_CONFIDENCES] = [round(confidence, 4) for confidence in confidences]
        escape = content.isascii()
        if any(f'"{key}"' in content for key in added):
            record = json.loads(content)
            if _PREDICTED in record:
                record.pop(_CONFIDENCES, None)  # They belong to the labels that are replaced.
            return json.dumps(record | added, ensure_ascii=escape) + ending
        # Splicing the text keeps the spelling of every number and string.
        return f"{content[:-1]}, {json.dumps(added, ensure_ascii=escape)[1:]}{ending}"

    def read_annotated(self) -> Iterator[tuple[list[Any], list[Any]]]:
        for block in self.read():
            if block.rows:
                try:
                    record = json.loads(block.text)
                    if block.offsets is None:
                        predicted = _label_array(record, _PREDICTED)
                    else:
                        predicted = self._spans.tags(record, _PREDICTED, block)
                except ValueError as error:
                    raise InputError(str(error), self._name, block.line) from None
                yield block.labels, predicted

    def _block(self, record: dict[str, Any], number: int, line: str) -> Block:
        if not has_offsets(record):
            return Block(number, line, (0,), self._tokens(record, number), self._labels(record))
        self._check_kind(words_kind(1), number)
        block, key = text_block(number, line, record["text"]), self._key
        if self._layout.label_column is None:
            key = next((key for key in SPAN_KEYS if isinstance(record.get(key), list)), "spans")
        if not self._is_labelled(record, key):
            return block
        return block._replace(labels=self._spans.tags(record, key, block))

    def _tokens(self, record: dict[str, Any], number: int) -> Any:
        if not record["tokens"]:
            return []
        tokens, kind = tokens_from_json(record["tokens"], record.get("columns"))
        self._check_kind(kind, number)
        return tokens

    def _check_kind(self, kind: str, number: int) -> None:
        self._token_kind = self._token_kind or (kind, f"line {number} has")
        expected, origin = self._token_kind
        if kind != expected:
            raise ValueError(f"the tokens are {kind}, but {origin} {expected}. Use one kind")

    def _is_labelled(self, record: dict[str, Any], key: str) -> bool:
        if self._has_labels is None:
            self._has_labels = key in record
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

    def _labels(self, record: dict[str, Any]) -> list[Any]:
        if not self._is_labelled(record, self._key):
            return [None] * len(record["tokens"])
        labels = without_marker(_label_array(record, self._key), self._layout.unlabelled)
        self._label_types.update(map(type, labels))
        if self._label_types >= {str, int}:
            raise ValueError("the file's labels mix strings and integers. Use one of the two")
        return labels


def _parse(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line.rstrip(BLANKS))
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON at column {error.colno} ({error.msg}). {_SHAPE}") from None
    except RecursionError:
        raise ValueError(f"it is nested too deeply to be read. {_SHAPE}") from None
    if isinstance(record, dict) and (isinstance(record.get("tokens"), list) or has_offsets(record)):
        return record
    raise ValueError(f'there is no "tokens" array, and no "text". {_SHAPE}')


def _label_array(record: dict[str, Any], key: str) -> list[Any]:
    labels = record.get(key)
    if not isinstance(labels, list) or not set(map(type, labels)) <= {str, int, type(None)}:
        raise ValueError(f'"{key}" must be an array of strings or integers, one for each token')
    if len(labels) != len(record["tokens"]):
        raise ValueError(
            f'there are {count(len(record["tokens"]), "token")}, but "{key}" has {len(labels)}. '
            "Give one for each token, with null for an unlabelled one"
        )
    if "" in labels:
        raise ValueError(f'"{key}" has an empty string. Write null for an unlabelled token')
    return labels
