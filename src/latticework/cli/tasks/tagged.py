"""A tagger's predictions for some blocks of a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from latticework.cli.files import Source
from latticework.data.corpora.blocks import Block
from latticework.errors import InputError
from latticework.models.fitted.text import token_spans


class Tagged(NamedTuple):
    block: Block
    predicted: list[Any]
    confidences: list[float] | None


def tagged(model: Any, blocks: list[Block], with_confidences: bool) -> list[Tagged]:
    """Each block with its predicted labels, and their marginals."""
    sequences = [block.tokens for block in blocks if len(block.tokens)]
    predicted = iter(model.predict(sequences) if sequences else ())
    marginals = iter(model.predict_marginals(sequences) if sequences and with_confidences else ())
    results = []
    for block in blocks:
        labels, confidences = next(predicted) if len(block.tokens) else [], None
        if with_confidences:
            rows = next(marginals) if labels else []
            # Of an arc, (head, relation), it is the head that has a marginal.
            keys = (label[0] if isinstance(label, tuple) else label for label in labels)
            confidences = [row[key] for row, key in zip(rows, keys, strict=True)]
        results.append(Tagged(block, labels, confidences))
    return results


def annotations(model: Any, blocks: list[Block], with_confidences: bool) -> list[Tagged]:
    """As `tagged`, but a block that was cut from a text gets spans."""
    of_tokens = iter(tagged(model, [b for b in blocks if b.offsets is None], with_confidences))
    texts = [block for block in blocks if block.offsets is not None]
    spans = iter(token_spans(model, [block.tokens for block in texts]) if texts else ())
    return [next(of_tokens) if b.offsets is None else Tagged(b, next(spans), None) for b in blocks]


@contextmanager
def located(source: Source, chunk: list[Any], noun: str = "sequences") -> Iterator[None]:
    """The model numbers sequences within a chunk, so say where in the file the chunk starts."""
    try:
        yield
    except ValueError as error:
        place = f"{source.name}, counting {noun} from line {chunk[0].line}"
        raise InputError(str(error), place) from error
