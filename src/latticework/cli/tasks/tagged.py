"""A tagger's predictions for some blocks of a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from latticework.cli.files import Source
from latticework.data.corpora.blocks import Block
from latticework.data.corpora.offsets import TokenSpan
from latticework.errors import InputError


class Tagged(NamedTuple):
    block: Block
    predicted: list[Any]
    confidences: list[float] | None


def has_probabilities(model: Any) -> bool:
    return hasattr(model, "predict_marginals") and getattr(model, "loss", None) != "margin"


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
    spans = iter(_spans(model, texts) if texts else ())
    return [next(of_tokens) if b.offsets is None else Tagged(b, next(spans), None) for b in blocks]


def _spans(model: Any, blocks: list[Block]) -> list[Any]:
    """Labels that are not span tags, such as parts of speech, make each token a span."""
    import numpy as np

    from latticework.metrics.tags import TagSet

    tags = TagSet(model.classes_)
    if tags.is_span_tagging and hasattr(model, "predict_spans") and has_probabilities(model):
        return list(model.predict_spans([block.tokens for block in blocks]))
    ids, found = {label: i for i, label in enumerate(tags.labels)}, []
    for _, labels, marginals in tagged(model, blocks, has_probabilities(model)):
        spans = [(label, t, t + 1) for t, label in enumerate(labels)]
        if tags.is_span_tagging and labels:
            path = np.array([ids[label] for label in labels])
            extents = zip(*tags.spans(path, np.array([0, len(path)])), strict=True)
            spans = [(tags.types[path[start]], start, stop) for start, stop in extents]
        least = [min(marginals[start:stop]) if marginals else None for _, start, stop in spans]
        found.append([TokenSpan(*span, p) for span, p in zip(spans, least, strict=True)])
    return found


@contextmanager
def located(source: Source, chunk: list[Any], noun: str = "sequences") -> Iterator[None]:
    """The model numbers sequences within a chunk, so say where in the file the chunk starts."""
    try:
        yield
    except ValueError as error:
        place = f"{source.name}, counting {noun} from line {chunk[0].line}"
        raise InputError(str(error), place) from error
