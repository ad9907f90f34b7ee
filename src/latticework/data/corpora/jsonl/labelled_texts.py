"""The texts of an export as tagged tokens. Some matters can only be decided by the whole file."""

import warnings
from collections.abc import Iterator
from contextlib import suppress

from latticework.data.corpora.blocks import Block, Layout
from latticework.data.corpora.jsonl.exports import (
    LabelledText,
    Record,
    labelled_text,
    merge_answers,
    spans_under,
)
from latticework.data.corpora.jsonl.records import Piece
from latticework.data.corpora.nesting import depths
from latticework.data.corpora.offset_units import (
    CHARACTERS,
    choose_unit,
    depends_on_unit,
    in_characters,
)
from latticework.data.corpora.offsets import (
    CUT_TOKENS,
    PREDICTED,
    nested_text,
    span_tags,
    tagged_text,
    text_block,
)
from latticework.data.io.text import count
from latticework.errors import InputError, faults_in
from latticework.metrics.label_names import named_type


class LabelledTexts:
    """Takes every text of a file with `add`, and then gives their blocks."""

    def __init__(self, name: str, layout: Layout, with_predicted: bool) -> None:
        self._name, self._layout, self._with_predicted = name, layout, with_predicted
        self._key = None if layout.label_column is None else str(layout.label_column)
        self._pieces: list[Piece] = []
        self._texts: dict[int, LabelledText] = {}
        self._keys: dict[int, str] = {}  # of the records that have no spans, for a message

    def add(self, piece: Piece, record: Record, text: str) -> None:
        place = len(self._pieces)
        self._texts[place] = labelled_text(record, text, self._key)
        if self._texts[place].spans is None:
            self._keys[place] = f"{', '.join(record):.200}"
        predicted = spans_under(record, PREDICTED) if self._with_predicted else []
        self._pieces.append(piece._replace(value=predicted))

    def blocks(self) -> Iterator[tuple[Block, list[str | None]]]:
        """A block for each text that was added, with the predicted tags if they are wanted."""
        is_labelled = self._is_labelled()
        texts = merge_answers(self._texts) if is_labelled else self._texts
        skipped = [place for place, each in texts.items() if is_labelled and each.extent == "none"]
        texts = {place: texts[place] for place in sorted(texts.keys() - set(skipped))}
        unit, cut = self._unit(texts), []
        for place, piece in enumerate(self._pieces):
            if (each := texts.get(place)) is None:
                yield Block(piece.line, piece.text, (), [], []), []
            elif not is_labelled:
                yield self._block(piece, each.text), []
            else:
                with faults_in(self._name, piece.line):
                    block, predicted = self._tagged(piece, each, unit)
                cut += [place] * (block.uncut is not None)
                yield block, predicted
        self._warn(skipped, "left out {} that nobody accepted: ignored, rejected or not labelled")
        self._warn(cut, CUT_TOKENS)

    def _block(self, piece: Piece, text: str) -> Block:
        return text_block(piece.line, piece.text, text, self._layout.cut(text))

    def _tagged(
        self, piece: Piece, each: LabelledText, unit: str
    ) -> tuple[Block, list[str | None]]:
        gold = [
            span._replace(label=named_type(span.label, self._layout.label_names))
            for span in in_characters(each.text, each.spans or (), unit)
        ]
        if self._layout.nested:
            if each.extent == "some":
                problem = "only some of its spans are known, and nested spans need them all"
                raise ValueError(f"{problem}. Label the text in full, or leave it out")
            block = nested_text(self._block(piece, each.text), each.text, gold)
            depths([] if self._layout.may_cross else block.labels, block.tokens)
            return block, []
        # `predict` counts characters unless it is told otherwise, and gives each span's text.
        predicted = None
        if all(span.text is not None for span in piece.value):
            with suppress(ValueError):
                predicted = in_characters(each.text, piece.value, CHARACTERS)
        predicted = predicted or in_characters(each.text, piece.value, unit)
        block = self._block(piece, each.text)
        outside = None if each.extent == "some" else "O"
        block = tagged_text(block, each.text, gold, outside, also_cut=predicted)
        if (marker := self._layout.unlabelled) is not None:
            block = _without(block, {marker, f"B-{marker}", f"I-{marker}"})
        return block, span_tags(block, predicted) if self._with_predicted else []

    def _is_labelled(self) -> bool:
        """Prodigy and Label Studio leave the key out where a labelled text has no span."""
        has_spans = len(self._keys) < len(self._texts)
        if not (has_spans or self._layout.has_labels or self._key):
            return False
        for place, keys in self._keys.items():
            if not has_spans or self._texts[place].extent is None:
                problem = (
                    f'there is no "{self._key or "spans"}" among the keys {keys}. Add it, as '
                    "[] if the text has none, or name the key of the spans with --label-column"
                )
                raise InputError(problem, self._name, self._pieces[place].line)
        return True

    def _unit(self, texts: dict[int, LabelledText]) -> str:
        doubtful = {p: t for p, t in texts.items() if depends_on_unit(t.text, t.spans or ())}
        if self._layout.offsets or not doubtful:
            return self._layout.offsets or CHARACTERS
        usual = {each.unit for each in doubtful.values()}
        pairs = [(each.text, each.spans or ()) for each in doubtful.values()]
        if unit := choose_unit(pairs, usual.pop() if len(usual) == 1 else None):
            return unit
        raise InputError(
            "a span follows an emoji, and nothing tells whether the offsets count that as one or "
            "two. Give --offsets utf-16 if a browser wrote them, or else --offsets characters",
            self._name,
            self._pieces[min(doubtful)].line,
        )

    def _warn(self, places: list[int], message: str) -> None:
        if places:
            texts = count(len(places), "text")
            first = f"{'first ' * (len(places) > 1)}on line {self._pieces[min(places)].line}"
            warnings.warn(f"{self._name}: {message.format(f'{texts} ({first})')}", stacklevel=1)


def _without(block: Block, tags: set[str]) -> Block:
    labels = [None if label in tags else label for label in block.labels]
    return block._replace(labels=labels, uncut=block.uncut and _without(block.uncut, tags))
