"""The `score` command."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.tasks.scores import Labels, print_scores, tagging_scores
from latticework.cli.tasks.tagging import CHUNK_TOKENS, open_corpus
from latticework.data.corpora.blocks import chunks


@options.with_flags(options.CORPUS)
def score(file: options.File, as_json: options.Json = False, **values: Any) -> None:
    """Score a file whose last two columns are gold and predicted labels, as conlleval does."""
    reader = open_corpus(Source.of(file, values), has_labels=True)
    pairs = _warning_if_unrelated(reader.read_annotated())
    print_scores(tagging_scores(_in_parts(pairs), file), as_json)


def _in_parts(pairs: Iterable[tuple[list[Any], list[Any]]]) -> Iterator[Labels]:
    for chunk in chunks(pairs, CHUNK_TOKENS, lambda pair: len(pair[0])):
        yield [gold for gold, _ in chunk], [predicted for _, predicted in chunk]


def _warning_if_unrelated(
    pairs: Iterable[tuple[list[Any], list[Any]]],
) -> Iterator[tuple[list[Any], list[Any]]]:
    """The file most often given by mistake is one without predictions."""
    seen_gold: set[str] = set()
    seen_predicted: set[str] = set()
    for gold, predicted in pairs:
        seen_gold.update(map(str, gold))
        seen_predicted.update(map(str, predicted))
        yield gold, predicted
    if 10 * len(seen_gold & seen_predicted) < min(len(seen_gold), len(seen_predicted)):
        warnings.warn(
            "the gold and predicted columns share few labels or none. Score what `predict` wrote",
            stacklevel=1,
        )
