"""CoNLL-U, the format of Universal Dependencies. A tagger sees FORM, and a parser UPOS too."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, tee
from typing import Any

from latticework.data.corpora.blocks import Block, CorpusReader, Layout, without_marker
from latticework.data.corpora.joined import cells_by_column, joined_label, label_columns
from latticework.data.corpora.lookalikes import SPAN_TAG
from latticework.data.corpora.trees import tree_fault
from latticework.data.io.output import StrPath
from latticework.data.io.text import (
    BLANKS,
    check_writable_labels,
    count,
    lines_of,
    read_paragraphs,
    split_ending,
)
from latticework.errors import InputError

_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_ID, _FORM, _LEMMA, _UPOS, _XPOS, _FEATS, _HEAD, _DEPREL, _DEPS, _MISC = range(10)
_ABSENT = "|"  # stands for the value of a key that a word lacks, and can be no value
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # A multiword token's range, or an empty node.
_HEAD_NUMBER = re.compile(r"[0-9]{1,9}")


class Conllu(CorpusReader):
    def __init__(self, path: StrPath, encoding: str, layout: Layout) -> None:
        super().__init__(path, encoding, layout)
        first, *others = _joined_columns(layout.label_column)
        self._label, self._key = _label_place(first)
        # A joined label has a reader for each further column.
        self._others = [Conllu(path, encoding, layout._replace(label_column=c)) for c in others]
        if layout.like and (2 if self._label == _HEAD else 1) not in layout.like.widths:
            raise InputError(
                f"CoNLL-U gives a tagger the word alone, but the model needs {layout.like.width} "
                "input columns. Give a CoNLL file with the columns of the training file",
                self._name,
            )

    def read(self) -> Iterator[Block]:
        paragraphs, readers = read_paragraphs(self._path, self._encoding), [self, *self._others]
        if not self._others:
            return self._blocks(paragraphs)
        return map(self._joined, *map(Conllu._blocks, readers, tee(paragraphs, len(readers))))

    def _joined(self, *blocks: Block) -> Block:
        labels = list(map(joined_label, zip(*(block.labels for block in blocks), strict=True)))
        return blocks[0]._replace(labels=without_marker(labels, self._layout.unlabelled))

    def _blocks(self, paragraphs: Iterator[tuple[int, str, str]]) -> Iterator[Block]:
        if self._key is None or self._layout.has_labels is False:
            return self._sentences(paragraphs)
        return self._with_absent_keys(self._sentences(paragraphs))

    def _sentences(self, paragraphs: Iterator[tuple[int, str, str]]) -> Iterator[Block]:
        for start, text, gap in paragraphs:
            rows, words = self._words(start, lines_of(text))
            if self._label == _HEAD:
                tagged = [(word[_FORM], word[_UPOS].strip(" ") or "_") for word in words]
                yield Block(start, text + gap, rows, tagged, self._tree(start, rows, words))
                continue
            labels = list(map(self._label_of, words))
            labels = without_marker(labels, self._layout.unlabelled)
            yield Block(start, text + gap, rows, [word[_FORM] for word in words], labels)

    def annotate(
        self, block: Block, predicted: Sequence[Any], confidences: Sequence[float] | None = None
    ) -> str:
        """Fill in the label column, except where a label is None. Confidences go in MISC.

        New heads or relations empty DEPS, which would still describe the old tree.
        """
        predicted, *further = cells_by_column(predicted, 1 + len(self._others))
        for reader, cells in zip(self._others, further, strict=True):
            block = block._replace(text=reader.annotate(block, cells))
        names = (label[-1] if isinstance(label, tuple) else label for label in predicted)
        check_writable_labels(names, "\t\r\n" if self._key is None else "\t\r\n|", "CoNLL-U")
        lines = lines_of(block.text)
        if self._label in (_HEAD, _DEPREL):
            lines = list(map(_without_deps, lines))
        for position, (row, label) in enumerate(zip(block.rows, predicted, strict=True)):
            content, ending = split_ending(lines[row])
            fields = content.split("\t")
            if isinstance(label, tuple) and self._label == _HEAD:
                fields[_HEAD], fields[_DEPREL] = map(str, label)
            elif label is not None and self._key is not None:
                fields[self._label] = _with_value(fields[self._label], self._key, str(label))
                if self._label == _FEATS:
                    fields[_FEATS] = "|".join(sorted(fields[_FEATS].split("|"), key=str.lower))
            elif label is not None:
                fields[self._label] = str(label)
            if confidences is not None:
                confidence = f"{confidences[position]:.4f}"
                fields[_MISC] = _with_value(fields[_MISC], "Confidence", confidence)
            lines[row] = "\t".join(fields) + ending
        return "".join(lines)

    def read_annotated(self) -> Iterator[tuple[list[Any], list[Any]]]:
        raise InputError(
            "CoNLL-U has no room for both gold and predicted labels. "
            "Use `latticework evaluate` with the model and the gold file",
            self._name,
        )

    def _with_absent_keys(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """A word without the key is outside the spans, or else has the label _. The first value
        says which."""
        waiting, value = [], None
        for block in blocks:
            waiting.append(block)
            values = (label for label in block.labels if label not in (None, _ABSENT))
            if value := next(values, None):
                break
        if value is None and any(block.rows for block in waiting):
            raise InputError(
                f"no word has {self._key}=... in {_COLUMNS[self._label]}. "
                "Give --label-column the key as the file spells it",
                self._name,
            )
        absent = "O" if value and SPAN_TAG.fullmatch(value) else "_"
        for block in chain(waiting, blocks):
            labels = [absent if label == _ABSENT else label for label in block.labels]
            yield block._replace(labels=without_marker(labels, self._layout.unlabelled))

    def _words(self, start: int, lines: list[str]) -> tuple[list[int], list[list[str]]]:
        """Which lines are words, and their fields."""
        rows: list[int] = []
        words: list[list[str]] = []
        for row, line in enumerate(lines):
            if line.startswith("#"):
                continue
            fields = line.rstrip(BLANKS).split("\t")
            if problem := self._problem(fields, len(words) + 1):
                if len(fields) == len(_COLUMNS) and _NOT_A_WORD.fullmatch(fields[_ID]):
                    continue
                raise InputError(problem, self._name, start + row)
            rows.append(row)
            words.append(fields)
        return rows, words

    def _problem(self, fields: list[str], number: int) -> str | None:
        if len(fields) != len(_COLUMNS):
            # The CoNLL reader would send ten columns back here.
            has_ten = len(" ".join(fields).split()) == len(_COLUMNS)
            other = "" if has_ten else ", or give --format conll"
            return (
                f"the row has {count(len(fields), 'column')}, but CoNLL-U has 10. Separate them "
                f"with tabs and write _ in an empty one{other}"
            )
        if fields[_ID] != str(number):
            return (
                f"the word's ID is {fields[_ID]!r}, not {number}. Number the words from 1, "
                "with a blank line after each sentence and none inside it"
            )
        for index in (_FORM, self._label):
            if not fields[index] and (index == _FORM or self._layout.has_labels is not False):
                return f"{_COLUMNS[index]} is empty. Write _ where there is no value"
        return None

    def _tree(self, start: int, rows: list[int], words: list[list[str]]) -> list[Any]:
        """Each word's (head, relation), or None for all if the sentence may go unparsed."""
        texts, has_labels = [word[_HEAD].strip(" ") for word in words], self._layout.has_labels
        if has_labels is False or (has_labels is None and set(texts) == {"_"}):
            return [None] * len(words)
        for row, text in zip(rows, texts, strict=True):
            if not _HEAD_NUMBER.fullmatch(text):
                found = "is missing" if text == "_" else f"is {text!r:.20}"
                problem = f"the head {found}. Give the ID of the word's head, or 0 for the root"
                raise InputError(problem, self._name, start + row)
        heads = list(map(int, texts))
        if fault := tree_fault(heads):
            raise InputError(f"{fault[1]}. Make it one tree", self._name, start + rows[fault[0]])
        return [(h, word[_DEPREL].strip(" ") or "_") for h, word in zip(heads, words, strict=True)]

    def _label_of(self, word: list[str]) -> str | None:
        if self._layout.has_labels is False:
            return None
        label = word[self._label].strip(" ")
        if self._key is not None:
            items = (item.partition("=") for item in label.split("|"))
            return next((value for key, _, value in items if key == self._key and value), _ABSENT)
        # In FEATS and MISC an underscore is the empty set, and it is the lemma of an underscore.
        is_value = self._label in (_FEATS, _MISC) or (self._label == _LEMMA and word[_FORM] == "_")
        return None if label == "_" and not is_value else label


def _joined_columns(label_column: int | str | None) -> list[Any]:
    columns = label_columns(label_column)
    names = [str(column).partition(":")[0].upper() for column in columns]
    if ":" in str(columns[0]) and not set(names) <= set(_COLUMNS):
        return [label_column]  # The + is in a key.
    places = [_label_place(column) for column in columns]
    if len(set(places)) < len(places) or any(key and (at, None) in places for at, key in places):
        raise ValueError(f"the label column {label_column!r} names a column twice. Give each once")
    if len(columns) > 1 and "HEAD" in names:
        raise ValueError("HEAD cannot be joined to another column. Alone, it gives DEPREL too")
    return columns


def _label_place(label_column: int | str | None) -> tuple[int, str | None]:
    """A column, and perhaps one key of it."""
    name, colon, key = ("UPOS" if label_column is None else str(label_column)).partition(":")
    allowed = ("FEATS", "MISC") if key else () if colon else _COLUMNS[_LEMMA:]
    if name.upper() not in allowed:
        raise ValueError(
            f"the label column of CoNLL-U is one of {', '.join(_COLUMNS[_LEMMA:])}, "
            f"or a key such as MISC:name or FEATS:Case, or several joined as in UPOS+FEATS, "
            f"not {label_column!r}"
        )
    return _COLUMNS.index(name.upper()), key or None


def _with_value(field: str, key: str, value: str) -> str:
    """The key keeps its place, or else comes last. The value _ removes it."""
    items = [item for item in field.split("|") if item != "_"]
    at = next((i for i, item in enumerate(items) if item.startswith(f"{key}=")), len(items))
    items[at : at + 1] = [] if value == "_" else [f"{key}={value}"]
    return "|".join(items) or "_"


def _without_deps(line: str) -> str:
    fields = line.split("\t")
    if line.startswith("#") or len(fields) < len(_COLUMNS):
        return line
    return "\t".join([*fields[:_DEPS], "_", *fields[_MISC:]])
