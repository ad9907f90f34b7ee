"""Scores for dependency trees, whose labels are (head, relation) pairs."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypeAlias

from latticework.metrics.alignment import Label, matched_rows
from latticework.metrics.report import fraction

Trees: TypeAlias = Iterable[Iterable[tuple[int, Label] | None]]


def attachment_scores(gold: Trees, predicted: Trees, *, subtypes: bool = False) -> dict[str, float]:
    """How many words have the right head. As in Universal Dependencies, punctuation counts.

    Args:
        gold, predicted: For each sentence, a (head, relation) for each word. A word whose gold
            label is None is left out.
        subtypes: Compare relations whole. Otherwise `nmod:poss` matches `nmod`.

    Returns:
        `uas` and `las`, the fractions of the `tokens` with the right head, and the right pair.

    Raises:
        ValueError: If the two sides differ in their lengths.
    """
    gold_rows, predicted_rows, _ = matched_rows(gold, predicted)
    tokens = attached = labelled = 0
    for i, rows in enumerate(zip(gold_rows, predicted_rows, strict=True)):
        for t, (truth, guess) in enumerate(zip(*rows, strict=True)):
            if truth is not None:
                _check_arc(truth, "gold", i, t)
                _check_arc(guess, "predicted", i, t)
                tokens += 1
                attached += bool(truth[0] == guess[0])
                relation, other = (_relation(arc, subtypes) for arc in (truth, guess))
                labelled += bool(truth[0] == guess[0] and relation == other)
    return {"uas": fraction(attached, tokens), "las": fraction(labelled, tokens), "tokens": tokens}


def _relation(arc: Any, with_subtype: bool) -> Any:
    return arc[1] if with_subtype or not isinstance(arc[1], str) else arc[1].partition(":")[0]


def _check_arc(arc: Any, side: str, sequence: int, token: int) -> None:
    if not (isinstance(arc, tuple | list) and len(arc) == 2 and isinstance(arc[0], int | Integral)):
        raise TypeError(
            f"{side} sequence {sequence}, token {token}: "
            f"a label must be a pair (head, relation) such as (2, 'nsubj'), not {arc!r:.60}"
        )
