"""Running a saved model over a corpus file, a chunk at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from latticework.cli.files import CorpusFile
from latticework.data.blocks import Block, Format, chunks
from latticework.data.formats import format_of
from latticework.data.text import source_name
from latticework.errors import InputError

CHUNK_TOKENS = 50_000


def open_for(model: Any, file: CorpusFile, has_labels: bool) -> Format:
    """A reader that takes the file as the model's training file was taken."""
    if model.n_columns_ is None and format_of(file.path, file.format) != "jsonl":
        raise InputError(
            "it holds words, but the model was trained on ready-made features. "
            "Give the same features in a JSON Lines file",
            source_name(file.path),
        )
    return file.like(model.metadata_).open(has_labels, model.n_columns_)


def tag_blocks(
    model: Any, reader: Format, path: str, with_confidences: bool = False
) -> Iterator[list[tuple[Block, list[Any], list[float] | None]]]:
    """Chunks of the file's blocks, each block with its predicted labels and their marginals."""
    for chunk in chunks(reader.read(), CHUNK_TOKENS):
        with _located(path, chunk):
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
def _located(path: str, chunk: list[Block]) -> Iterator[None]:
    """The model numbers sequences within a chunk, so say where in the file the chunk starts."""
    try:
        yield
    except ValueError as error:
        place = f"{source_name(path)}, counting sequences from line {chunk[0].line}"
        raise InputError(str(error), place) from error
