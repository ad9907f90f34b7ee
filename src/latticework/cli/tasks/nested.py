"""Nested spans in corpus files. A block's labels are its spans, as (start, stop, label)."""

from collections.abc import Iterator
from typing import Any

from latticework.cli.files import Source
from latticework.cli.kind import Scores, Watcher
from latticework.cli.tasks.tagged import Tagged, located
from latticework.cli.tasks.tagging import CHUNK_TOKENS, Tagging
from latticework.data.corpora.blocks import Block, CorpusReader, Layout, chunks
from latticework.data.corpora.container import Corpus
from latticework.data.corpora.corpus import require_spans
from latticework.data.corpora.offsets import character_spans, tokens_of
from latticework.errors import InputError
from latticework.models.fitted.text import token_spans


class NestedTagging(Tagging):
    def _annotations(self, model: Any, blocks: list[Block], with_confidences: bool) -> list[Tagged]:
        has_texts = any(block.offsets is not None for block in blocks)
        found = token_spans(
            model, [block.tokens for block in blocks], with_confidences or has_texts
        )
        return [
            Tagged(block, spans, [s[3] or 0.0 for s in spans] if with_confidences else None)
            for block, spans in zip(blocks, found, strict=True)
        ]

    def evaluate(self, model: Any, source: Source, watcher: Watcher) -> Scores:
        from latticework.metrics.nested import as_figures, count_by_type
        from latticework.metrics.report import span_table

        by_type = count_by_type(self._pairs(model, source, watcher))
        if not by_type:
            raise InputError("there are no spans in it. Give a labelled corpus", source.name)
        return Scores(as_figures(by_type), "\n".join(span_table(by_type)))

    def _pairs(self, model: Any, source: Source, watcher: Watcher) -> Iterator[tuple[Any, Any]]:
        """A text is tagged as `predict` tags it, and its spans are laid on the gold's tokens."""
        for chunk in chunks(self._open_for(model, source, has_labels=True)[1], CHUNK_TOKENS):
            blocks = [block for block in chunk if block.rows]
            with located(source, chunk):
                found = token_spans(
                    model, [(b.uncut or b).tokens for b in blocks], watcher.wants_confidences
                )
            for block, spans in zip(blocks, found, strict=True):
                extents = [span[1:3] for span in spans]
                if block.uncut:
                    extents = [
                        tokens_of(block, *s[:2]) for s in character_spans(block.uncut, spans)
                    ]
                predicted = {
                    (*at, s.label): s.probability for at, s in zip(extents, spans, strict=True)
                }
                watcher.spans(block.line, block.tokens, block.labels, predicted)
                yield block.labels, predicted

    def _open(self, source: Source, layout: Layout) -> CorpusReader:
        return super()._open(source, layout._replace(nested=True))

    def _labels(self, corpus: Corpus, source: Source) -> set[Any]:
        require_spans(corpus.labels, source.path)
        return {label for spans in corpus.labels for _, _, label in spans}
