"""Tagging corpus files. A saved model runs over them a chunk at a time."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice
from typing import Any

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.kind import LabelledData, Scores, Task, Wanted, Watcher
from latticework.cli.tasks.scores import LabelBatch, tagging_scores
from latticework.cli.tasks.tagged import Tagged, annotations, highlighted, located, tagged
from latticework.data.corpora.blocks import Block, CorpusReader, Layout, chunks
from latticework.data.corpora.conll.format import Conll
from latticework.data.corpora.container import Corpus, collect, describe_corpus, distinct_labels
from latticework.data.corpora.corpus import open_reader, require_labels
from latticework.data.corpora.matching import (
    columns_read_by,
    known_columns,
    layout_for,
    layout_like,
    origin_of,
    read_matched,
    remembered,
)
from latticework.data.corpora.offsets import character_spans, span_tags, tokens_of
from latticework.data.corpora.tokenising import Offsets, token_offsets
from latticework.data.formats import format_of
from latticework.errors import InputError
from latticework.metrics.label_names import all_named, checked_names
from latticework.models.fitted.text import has_probabilities

CHUNK_TOKENS = 50_000


class Tagging(Task):
    def read(self, source: Source, start: Any = None) -> LabelledData:
        return self._examples(source if start is None else _with_flags_of(start, source))

    def read_dev(self, path: str, source: Source, training: LabelledData) -> LabelledData:
        dev = source if path == source.path else source.like(path)
        return self._examples(dev, training, is_held_out=True)

    def read_part(self, source: Source, whole: LabelledData) -> LabelledData:
        return self._examples(source, whole)

    def joined(self, metadata: list[dict[str, Any]]) -> dict[str, Any]:
        """A column that is constant in the first file need not be so in all."""
        first = metadata[0]
        if "columns" not in first:
            return first
        return first | {"columns": first["columns"] | {"used": list(range(first["n_columns"]))}}

    def predict(self, model: Any, source: Source, wanted: Wanted) -> Iterator[str]:
        wanted.refuse_lists()
        if wanted.confidences and not has_probabilities(model):
            raise ValueError("this model has no probabilities for --confidence")
        reader, pieces = self.unlabelled(model, source)
        for chunk in pieces:
            with located(source, chunk):
                if wanted.highlight:
                    yield highlighted(model, chunk)
                    continue
                results = self._annotations(model, chunk, wanted.confidences)
            yield "".join(reader.annotate(*result) for result in results)

    def unlabelled(self, model: Any, source: Source) -> tuple[CorpusReader, Iterator[list[Block]]]:
        """A file to predict on, in chunks."""
        reader, blocks = self._open_for(model, source, has_labels=False)
        pieces = chunks(blocks, CHUNK_TOKENS)
        first = list(islice(pieces, 1))
        if first and isinstance(reader, Conll):
            _refuse_texts(model, first[0], source)
        return reader, chain(first, pieces)

    def evaluate(self, model: Any, source: Source, watcher: Watcher) -> Scores:
        return self._scores(self._watched(model, source, watcher), source.path)

    def _annotations(self, model: Any, blocks: list[Block], with_confidences: bool) -> list[Tagged]:
        return annotations(model, blocks, with_confidences)

    def _watched(self, model: Any, source: Source, watcher: Watcher) -> Iterator[LabelBatch]:
        _, blocks = self._open_for(model, source, has_labels=True)
        with_confidences = watcher.wants_confidences and has_probabilities(model)
        word = like.used[0] if (like := columns_read_by(model)) else 0
        for chunk in chunks(blocks, CHUNK_TOKENS):
            sequences = [block for block in chunk if block.rows]
            with located(source, chunk):
                results = _to_score(model, sequences, with_confidences)
            for block, labels, confidences in results:
                shown = block._replace(tokens=[t[word:] for t in block.tokens]) if word else block
                self._watch(watcher, shown, labels, confidences)
            yield [block.labels for block, _, _ in results], [labels for _, labels, _ in results]

    def _watch(self, watcher: Watcher, block: Block, labels: Any, confidences: Any) -> None:
        watcher.tags(block.line, block.tokens, block.labels, labels, confidences)

    def _open(self, source: Source, layout: Layout) -> CorpusReader:
        source.allow_only(options.CORPUS, "sequences of tokens")
        is_conllu = format_of(source.path, source.format) == "conllu"
        if is_conllu and str(layout.label_column).upper() == "HEAD":
            raise ValueError(
                "heads are not tags. For trees, use `latticework train parser`, "
                "or give --structure projective or spanning-tree"
            )
        return open_reader(source.path, source.format, source.encoding, layout)

    def _blocks(self, reader: CorpusReader, source: Source, layout: Layout) -> Iterator[Block]:
        return read_matched(reader, layout, source.name)

    def _scores(self, parts: Iterator[LabelBatch], path: str) -> Scores:
        return tagging_scores(parts, path)

    def _examples(
        self, source: Source, training: LabelledData | None = None, is_held_out: bool = False
    ) -> LabelledData:
        layout, format = _layout_of(source, True), format_of(source.path, source.format)
        if training is not None:
            layout = layout_like(training.metadata, training.labels, layout, format)
        if training is not None and is_held_out and not training.metadata.get("is_text"):
            layout = layout._replace(cut=_cut_like(training.X))
        blocks = self._blocks(reader := self._open(source, layout), source, layout)
        blocks = ((block.uncut or block) if is_held_out else block for block in blocks)
        corpus = collect(blocks, may_spool=not is_held_out)
        labels = self._labels(corpus, source)
        origin = origin_of(reader, format, layout, corpus.texts is not None)
        metadata = remembered(origin, corpus.tokens, labels)
        size = describe_corpus(corpus)
        return LabelledData(
            corpus.tokens, corpus.labels, size, labels, metadata, corpus.weights, corpus
        )

    def _labels(self, corpus: Corpus, source: Source) -> set[Any]:
        require_labels(corpus.labels, source.path)
        return distinct_labels(corpus)

    def _open_for(
        self, model: Any, source: Source, has_labels: bool
    ) -> tuple[CorpusReader, Iterator[Block]]:
        """A reader that takes the file as the model's training file was taken, and its blocks."""
        has_words = model.n_columns_ is not None
        usual = "conll" if has_words or model.metadata_.get("format") == "jsonl" else "crfsuite"
        format = format_of(source.path, source.format, usual)
        if not has_words and format not in ("jsonl", "crfsuite"):
            raise InputError(
                "it holds words, but the model was trained on ready-made features. "
                "Give the same features in JSON Lines, or with --format crfsuite",
                source.name,
            )
        source = source if has_words else source._replace(format=format)
        layout = layout_for(model, _layout_of(source, has_labels), format)
        reader = self._open(source, layout)
        return reader, self._blocks(reader, source, layout)


def _layout_of(source: Source, has_labels: bool | None) -> Layout:
    ignore = [name.strip() for name in source.ignore.split(",")] if source.ignore else []
    layout = Layout(
        source.label_column, has_labels, source.unlabelled, None, ignore, source.offsets
    )
    if source.label_names is None:
        return layout
    names = [name.strip() for name in source.label_names.split(",")]
    return layout._replace(label_names=checked_names(names))


def _cut_like(sequences: Any) -> Callable[[str], Offsets]:
    """As the model of these will cut text. That is learnt only if a text comes."""

    @cache
    def tokeniser() -> Any:
        from latticework.models.tagger import tokeniser_for

        return tokeniser_for(None, sequences) if isinstance(sequences[0], list) else None

    return lambda text: tokeniser().cut([text])[0] if tokeniser() else token_offsets(text)


def open_corpus(source: Source, has_labels: bool | None) -> CorpusReader:
    return open_reader(source.path, source.format, source.encoding, _layout_of(source, has_labels))


def read_annotated(source: Source) -> Iterator[tuple[list[Any], list[Any]]]:
    """The gold and the predicted labels of each sequence of a file that `predict` wrote."""
    names = _layout_of(source, True).label_names
    for sides in open_corpus(source, has_labels=True).read_annotated():
        gold, predicted = all_named(sides, names) if names else sides
        yield gold, predicted


def _refuse_texts(model: Any, blocks: list[Block], source: Source) -> None:
    """Lines without spaces, such as Chinese sentences, would pass for a column of words."""
    rows = [token for block in blocks for token in block.tokens if isinstance(token, str)][:200]
    if model._conventions is None or source.format == "conll" or not rows:
        return
    if sum(map(len, model._cut(rows))) > 3 * len(rows):
        problem = (
            "its lines look like whole texts. Give --format text, or for tokens --format conll"
        )
        raise InputError(problem, source.name)


def _to_score(model: Any, blocks: list[Block], with_confidences: bool) -> list[Tagged]:
    """A text is tagged as `predict` tags it, and its spans are laid on the gold's tokens."""
    inputs = [block.uncut or block for block in blocks]
    results = annotations(model, inputs, with_confidences)
    if with_confidences and any(block.offsets is not None for block in blocks):
        by_token = tagged(model, inputs, with_confidences)
        results = [
            a._replace(confidences=b.confidences) for a, b in zip(results, by_token, strict=True)
        ]
    return [
        r if b.offsets is None else _on_tokens_of(b, r)
        for b, r in zip(blocks, results, strict=True)
    ]


def _on_tokens_of(gold: Block, result: Tagged) -> Tagged:
    tags = span_tags(gold, character_spans(result.block, result.predicted))
    if result.confidences is None:
        return Tagged(gold, tags, None)
    wholes = (tokens_of(result.block, *piece)[0] for piece in gold.offsets or ())
    return Tagged(gold, tags, [result.confidences[whole] for whole in wholes])


def _with_flags_of(start: Any, source: Source) -> Source:
    """A warm start may add columns, so it takes over only the flags that were not given."""
    if start.metadata_.get("format") != format_of(source.path, source.format):
        return source
    like = known_columns(start.metadata_, ())
    flags = {key: start.metadata_.get(key) for key in ("label_column", "unlabelled")}
    if names := start.metadata_.get("label_names"):
        flags["label_names"] = ",".join(names.values())
    flags["ignore"] = ",".join(like.ignored) if like and like.ignored else None
    return source._replace(**{k: v for k, v in flags.items() if getattr(source, k) is None})
