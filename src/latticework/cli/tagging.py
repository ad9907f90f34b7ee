"""Tagging corpus files. A saved model runs over them a chunk at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.kind import Examples, Scores
from latticework.cli.scores import tagging_scores
from latticework.data.blocks import Block, Format, Layout, chunks
from latticework.data.corpus import collect, describe, require_labels
from latticework.data.formats import FORMATS, format_of
from latticework.errors import InputError

CHUNK_TOKENS = 50_000


class Tagging:
    def read(self, source: Source, start: Any = None) -> Examples:
        return self._examples(source if start is None else _like(source, start.metadata_))

    def read_dev(self, path: str, source: Source, training: Examples) -> Examples:
        dev = _like(Source(path, source.format, source.encoding), training.metadata)
        return self._examples(dev, _n_columns(training.X))

    def predict(self, model: Any, source: Source, with_confidences: bool) -> Iterator[str]:
        if with_confidences and not hasattr(model, "predict_marginals"):
            raise ValueError(f"a {type(model).__name__} has no probabilities for --confidence")
        reader = self._open_for(model, source, has_labels=False)
        for chunk in _tag_blocks(model, self._blocks(reader, source), source, with_confidences):
            yield "".join(reader.annotate(*tagged) for tagged in chunk)

    def evaluate(self, model: Any, source: Source) -> Scores:
        blocks = self._blocks(self._open_for(model, source, has_labels=True), source)
        tagged = (each for chunk in _tag_blocks(model, blocks, source) for each in chunk)
        return self._scores(((block.labels, labels) for block, labels, _ in tagged), source.path)

    def _open(self, source: Source, has_labels: bool, n_columns: int | None) -> Format:
        source.allow_only(options.CORPUS, "sequences of tokens")
        is_conllu = format_of(source.path, source.format) == "conllu"
        if is_conllu and str(source.label_column).upper() == "HEAD":
            raise ValueError("heads are not tags. Use `latticework train parser` for trees")
        return open_corpus(source, has_labels, n_columns)

    def _blocks(self, reader: Format, source: Source) -> Iterator[Block]:
        return reader.read()

    def _scores(self, pairs: Iterator[tuple[list[Any], list[Any]]], path: str) -> Scores:
        return tagging_scores(pairs, path)

    def _examples(self, source: Source, n_columns: int | None = None) -> Examples:
        corpus = collect(self._blocks(self._open(source, True, n_columns), source))
        require_labels(corpus.labels, source.path)
        labels = set().union(*corpus.labels) - {None}
        return Examples(corpus.tokens, corpus.labels, describe(corpus), labels, _metadata(source))

    def _open_for(self, model: Any, source: Source, has_labels: bool) -> Format:
        """A reader that takes the file as the model's training file was taken."""
        if model.n_columns_ is None and format_of(source.path, source.format) != "jsonl":
            raise InputError(
                "it holds words, but the model was trained on ready-made features. "
                "Give the same features in a JSON Lines file",
                source.name,
            )
        return self._open(_like(source, model.metadata_), has_labels, model.n_columns_)


def open_corpus(source: Source, has_labels: bool, n_columns: int | None = None) -> Format:
    layout = Layout(source.label_column, has_labels, source.unlabelled, n_columns)
    return FORMATS[format_of(source.path, source.format)](source.path, source.encoding, layout)


def _metadata(source: Source) -> dict[str, Any]:
    return {
        "format": format_of(source.path, source.format),
        "label_column": source.label_column,
        "unlabelled": source.unlabelled,
    }


def _like(source: Source, metadata: dict[str, Any]) -> Source:
    """Fill in the flags that were not given, from the `metadata` of a file of this format."""
    if metadata.get("format") != format_of(source.path, source.format):
        return source
    missing = [key for key in ("label_column", "unlabelled") if getattr(source, key) is None]
    remembered: dict[str, Any] = {key: metadata.get(key) for key in missing}
    return source._replace(**remembered)


def _n_columns(sequences: list[Any]) -> int | None:
    token = next(tokens[0] for tokens in sequences if len(tokens))
    if isinstance(token, tuple):
        return len(token)
    return 1 if isinstance(token, str) else None


def _tag_blocks(
    model: Any, blocks: Iterator[Block], source: Source, with_confidences: bool = False
) -> Iterator[list[tuple[Block, list[Any], list[float] | None]]]:
    """Chunks of the file's blocks, each block with its predicted labels and their marginals."""
    for chunk in chunks(blocks, CHUNK_TOKENS):
        with _located(source, chunk):
            results = iter(_tag(model, [b.tokens for b in chunk if b.rows], with_confidences))
        nothing: tuple[list[Any], list[float] | None] = [], ([] if with_confidences else None)
        yield [(block, *(next(results) if block.rows else nothing)) for block in chunk]


def _tag(
    model: Any, sequences: list[Any], with_confidences: bool
) -> list[tuple[list[Any], list[float] | None]]:
    if not sequences:
        return []
    predicted = model.predict(sequences)
    if not with_confidences:
        return [(labels, None) for labels in predicted]
    return [
        (labels, [token[label] for token, label in zip(marginals, labels, strict=True)])
        for labels, marginals in zip(predicted, model.predict_marginals(sequences), strict=True)
    ]


@contextmanager
def _located(source: Source, chunk: list[Block]) -> Iterator[None]:
    """The model numbers sequences within a chunk, so say where in the file the chunk starts."""
    try:
        yield
    except ValueError as error:
        place = f"{source.name}, counting sequences from line {chunk[0].line}"
        raise InputError(str(error), place) from error
