"""The `score` command."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.tasks.scores import LabelBatch, print_scores, tagging_scores
from latticework.cli.tasks.tagging import CHUNK_TOKENS, read_annotated
from latticework.data.corpora.blocks import chunks


@options.with_flags(options.CORPUS)
def command(file: options.File, as_json: options.Json = False, **values: Any) -> None:
    """Score a file whose last two columns are gold and predicted labels, as conlleval does."""
    sequences = read_annotated(Source.of(file, values))
    print_scores(tagging_scores(_in_parts(sequences), file), as_json)


def _in_parts(sequences: Iterable[tuple[list[Any], list[Any]]]) -> Iterator[LabelBatch]:
    """Warns at the end if the file seems to have no predictions, which is the commonest mistake."""
    seen_gold: set[str] = set()
    seen_predicted: set[str] = set()
    for chunk in chunks(sequences, CHUNK_TOKENS, lambda sides: len(sides[0])):
        gold, predicted = map(list, zip(*chunk, strict=True))
        seen_gold.update(map(str, chain.from_iterable(gold)))
        seen_predicted.update(map(str, chain.from_iterable(predicted)))
        yield gold, predicted
    if 10 * len(seen_gold & seen_predicted) < min(len(seen_gold), len(seen_predicted)):
        warnings.warn(
            "the gold and predicted columns share few labels or none. Score what `predict` wrote",
            stacklevel=1,
        )
