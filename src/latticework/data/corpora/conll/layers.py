"""CoNLL with several columns of span tags, which together give nested spans."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from latticework.arrays import offsets_of
from latticework.data.corpora.blocks import Block, CorpusReader, Layout, chunks, column_number
from latticework.data.corpora.columns import columns_of, token_from, width_of
from latticework.data.corpora.conll.format import Conll
from latticework.data.corpora.nesting import Triple, depths, in_order
from latticework.data.corpora.offsets import TokenSpan, iob2
from latticework.data.io.output import StrPath
from latticework.data.io.text import BLANKS, check_writable_labels, count, lines_of, split_ending
from latticework.errors import InputError, faults_in
from latticework.metrics.tags import TagSet

_CHUNK_TOKENS = 20_000


class Layers(CorpusReader):
    """A block's labels are its spans. It does not matter which layer has which."""

    def __init__(self, path: StrPath, encoding: str, layout: Layout) -> None:
        super().__init__(path, encoding, layout)
        self._cells = Conll(path, encoding, Layout(has_labels=False))
        known = layout.like.label if layout.like else None
        given = known if layout.label_column is None else layout.label_column
        self._given = [] if given is None else [each.strip() for each in str(given).split(",")]
        self._width = 0
        self._tags: dict[int, dict[str, int]] = {}  # of each layer, numbered as they come

    def read(self) -> Iterator[Block]:
        inputs: list[int] = []
        for chunk in chunks(self._cells.read(), _CHUNK_TOKENS):
            filled = [block for block in chunk if block.rows]
            if filled and not inputs:
                self._width = width_of(filled[0].tokens[0]) or 0
                with faults_in(self._name, filled[0].line + filled[0].rows[0]):
                    layers, inputs = self._arrange(self._width)
                self._tags = {j: {} for j in layers if self._layout.has_labels is not False}
            found = iter(self._spans(filled))
            yield from (self._with(b, inputs, next(found)) if b.rows else b for b in chunk)

    def annotate(
        self, block: Block, predicted: Sequence[TokenSpan], confidences: Any = None
    ) -> str:
        """Add IOB2 columns, the outermost first, and then each one's confidences."""
        n_layers, n_tokens = max(self._layout.depth, len(self._given)), len(block.tokens)
        tags, shown = ([[blank] * n_tokens for _ in range(n_layers)] for blank in "O-")
        levels = depths([(start, stop, label) for label, start, stop, _ in predicted])
        for (label, start, stop, p), level in zip(predicted, levels, strict=True):
            tags[level][start:stop] = iob2(label, stop - start)
            shown[level][start:stop] = [f"{p or 0:.4f}"] * (stop - start)
        columns = tags if confidences is None else tags + shown
        if not block.rows:  # A document marker gets as many columns as a token.
            for column in columns:
                block = block._replace(text=self._cells.annotate(block, column))
            return block.text
        lines = lines_of(block.text)
        has_tabs = self._width == 1 or all("\t" in lines[row] for row in block.rows)
        check_writable_labels(set(chain(*tags)), "\t\r\n" if has_tabs else BLANKS, "CoNLL")
        for row, cells in zip(block.rows, zip(*columns, strict=True), strict=True):
            content, ending = split_ending(lines[row])
            lines[row] = ("\t" if has_tabs else " ").join((content, *cells)) + ending
        return "".join(lines)

    def read_annotated(self) -> Iterator[tuple[list[Any], list[Any]]]:
        raise InputError("nested spans are scored by `latticework evaluate`", self._name)

    def _arrange(self, width: int) -> tuple[list[int], list[int]]:
        """The columns of the layers, and those of the tokens."""
        layout, like = self._layout, self._layout.like
        is_told = layout.has_labels or layout.label_column is not None or layout.ignore
        if not is_told and width in (like.widths if like else [1]):
            return [], list(range(width))
        ignore = layout.ignore or (like.ignored if like else ())
        ignored = {column_number(j, width) for j in ignore}
        kept = [j for j in range(width) if j not in ignored]
        if like and len(kept) in like.widths and not layout.has_labels:
            return [], kept
        layers = [column_number(j, width) for j in self._given]
        layers = layers or kept[like.width if like else -1 :]
        inputs = [j for j in kept if j not in layers]
        if not (layers and inputs) or (like and len(inputs) not in like.widths):
            wanted = count(like.width, "input column") if like else "a token"
            raise ValueError(
                f"the row has {count(width, 'column')}, but {wanted} and columns of tags are "
                "needed. Name those of the tags, as in --label-column 1,2"
            )
        return layers, inputs

    def _spans(self, blocks: list[Block]) -> list[list[Triple]]:
        found: list[list[Triple]] = [[] for _ in blocks]
        if not (blocks and self._tags):
            return found
        offsets = offsets_of([block.tokens for block in blocks])
        columns = columns_of(list(chain.from_iterable(block.tokens for block in blocks)))
        for j, numbers in self._tags.items():
            ids = np.array([numbers.setdefault(tag, len(numbers)) for tag in columns[j]])
            tags = TagSet(numbers)
            for at in np.flatnonzero(tags.is_odd[ids])[:1]:
                block = blocks[i := offsets.searchsorted(at, "right") - 1]
                problem = f"column {j} has {columns[j][at]!r}, which is no span tag such as B-PER"
                line = block.line + block.rows[at - offsets[i]]
                raise InputError(f"{problem} or O. Check --label-column", self._name, line)
            starts, stops = tags.spans(ids, offsets)
            owners = offsets.searchsorted(starts, "right") - 1
            table = np.column_stack([owners, starts - offsets[owners], stops - starts, ids[starts]])
            for i, start, length, tag in table.tolist():
                found[i].append((start, start + length, tags.types[tag]))
        return found

    def _with(self, block: Block, inputs: list[int], spans: list[Triple]) -> Block:
        tokens, spans = block.tokens, in_order(spans)
        if len(inputs) != self._width:
            tokens = [token_from(row, inputs) for row in tokens]
        with faults_in(self._name, block.line + block.rows[0]):
            depths([] if self._layout.may_cross else spans, tokens)
        return block._replace(tokens=tokens, labels=spans)
