"""A tagger's predictions for some blocks of a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, NamedTuple

from latticework.cli.files import Source
from latticework.data.corpora.blocks import Block
from latticework.data.corpora.container import marked
from latticework.data.corpora.matching import columns_read_by
from latticework.errors import InputError
from latticework.models.fitted.text import task_of, token_spans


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


def highlighted(model: Any, blocks: list[Block]) -> str:
    """A line for each sequence, in colour if it is for a terminal."""
    from rich.console import Console

    if task_of(model) == "trees" or model.n_columns_ is None:
        raise ValueError("--highlight applies only to a model of tags or spans, on words")
    word = like.used[0] if (like := columns_read_by(model)) else 0
    filled = [block for block in blocks if block.rows]
    texts, offsets = (
        zip(*(_as_text(block, word) for block in filled), strict=True) if filled else ((), ())
    )
    spans = token_spans(model, [block.tokens for block in filled], with_probabilities=False)
    with (console := Console(soft_wrap=True)).capture() as captured:
        for line in marked(texts, offsets, spans):
            console.print(line)
    return captured.get()


def _as_text(block: Block, word: int) -> tuple[str, Any]:
    """Tokens get spaces between them."""
    if block.string is not None:
        return block.string, block.offsets
    words = [token if isinstance(token, str) else token[word] for token in block.tokens]
    starts = accumulate((len(each) + 1 for each in words), initial=0)
    return " ".join(words), [(at, at + len(each)) for at, each in zip(starts, words, strict=False)]


@contextmanager
def located(source: Source, chunk: list[Any], noun: str = "sequences") -> Iterator[None]:
    """The model numbers sequences within a chunk, so say where in the file the chunk starts."""
    try:
        yield
    except ValueError as error:
        place = f"{source.name}, counting {noun} from line {chunk[0].line}"
        raise InputError(str(error), place) from error
