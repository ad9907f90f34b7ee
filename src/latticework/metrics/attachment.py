"""Scores for dependency trees, whose labels are (head, relation) pairs."""

from numbers import Integral
from typing import Any

from latticework.metrics.alignment import _rows, _shared_offsets
from latticework.metrics.report import fraction


def attachment_scores(gold: Any, predicted: Any) -> dict[str, Any]:
    """`uas` and `las`, the fractions of the `tokens` with the right head, and the right pair.

    Punctuation counts, and relations are compared whole, with their subtypes. A token whose gold
    label is None is left out.
    """
    gold_rows, predicted_rows = _rows(gold, "gold"), _rows(predicted, "predicted")
    _shared_offsets(gold_rows, predicted_rows)
    tokens = attached = labelled = 0
    for i, rows in enumerate(zip(gold_rows, predicted_rows, strict=True)):
        for t, (truth, guess) in enumerate(zip(*rows, strict=True)):
            if truth is not None:
                _check_arc(truth, "gold", i, t)
                _check_arc(guess, "predicted", i, t)
                tokens += 1
                attached += bool(truth[0] == guess[0])
                labelled += bool(truth[0] == guess[0] and truth[1] == guess[1])
    return {"uas": fraction(attached, tokens), "las": fraction(labelled, tokens), "tokens": tokens}


def _check_arc(arc: Any, side: str, sequence: int, token: int) -> None:
    if not (isinstance(arc, tuple | list) and len(arc) == 2 and isinstance(arc[0], int | Integral)):
        raise TypeError(
            f"{side} sequence {sequence}, token {token}: "
            f"a label must be a pair (head, relation) such as (2, 'nsubj'), not {arc!r:.60}"
        )
