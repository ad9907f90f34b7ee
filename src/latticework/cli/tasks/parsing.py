"""Parsing CoNLL-U files, which is tagging with (head, relation) for a label."""

from collections.abc import Iterator
from typing import Any

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.kind import LabelledData, Scores, Watcher
from latticework.cli.tasks.scores import LabelBatch, labelled, pooled
from latticework.cli.tasks.tagging import Tagging, open_corpus
from latticework.data.corpora.blocks import Block, CorpusReader, Layout
from latticework.data.io.text import count
from latticework.errors import InputError
from latticework.limits import check_tree_length


class Parsing(Tagging):
    def __init__(self, limits_length: bool = False, needs_tags: bool | None = True) -> None:
        """If `needs_tags` is None, the first word decides whether all need a tag."""
        self._limits_length, self._needs_tags = limits_length, needs_tags

    def _open(self, source: Source, layout: Layout) -> CorpusReader:
        if str(source.label_column).upper() in ("HEAD", "HEAD+DEPREL"):  # which it reads anyway
            source = source._replace(label_column=None)
        source.allow_only(options.TEXT, "a parser")
        if source.format not in (None, "conllu"):
            raise ValueError(f"a parser's format is conllu, not {source.format!r}")
        return open_corpus(source._replace(format="conllu", label_column="HEAD"), layout.has_labels)

    def _blocks(self, reader: CorpusReader, source: Source, layout: Layout) -> Iterator[Block]:
        for block in reader.read():
            if self._limits_length:
                check_tree_length(len(block.rows), "the sentence", source.name, block.line)
            for row, (_, tag) in zip(block.rows, block.tokens, strict=True):
                if self._needs_tags is None:
                    self._needs_tags = tag != "_"
                if tag == "_" and self._needs_tags:
                    problem = (
                        "UPOS is missing, and the parser reads tags. "
                        "Fill it in first, with `latticework predict` and a tagger"
                    )
                    raise InputError(problem, source.name, block.line + row)
            yield block

    def _examples(
        self, source: Source, training: LabelledData | None = None, is_held_out: bool = False
    ) -> LabelledData:
        examples = super()._examples(source)
        relations = {relation for _, relation in examples.labels}
        return examples._replace(labels=relations, metadata={"format": "conllu"})

    def _watch(self, watcher: Watcher, block: Block, labels: Any, confidences: Any) -> None:
        watcher.arcs(block.line, block.tokens, block.labels, labels)

    def _scores(self, parts: Iterator[LabelBatch], path: str) -> Scores:
        from latticework.metrics import attachment_scores

        scored = (attachment_scores(*part) for part in labelled(parts, path))
        scores = pooled(scored, uas="tokens", las="tokens")
        words = f"{count(scores['tokens'], 'word')}, punctuation included, subtypes ignored"
        return Scores(scores, f"UAS: {scores['uas']:.2%}\nLAS: {scores['las']:.2%}\n{words}")
