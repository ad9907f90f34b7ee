"""Scores for outputs whose length may differ from the gold one's."""

from typing import Any

from rapidfuzz.distance import Levenshtein

from latticework.metrics.report import fraction


def edit_scores(gold: Any, predicted: Any) -> dict[str, Any]:
    """`wer`, the fraction of the `sequences` with any error, and `per`, the summed edit distance
    over the number of gold `symbols`, which can exceed 1.

    A sequence is a string of characters or a list of symbols. With no gold symbol at all, `per` is
    the number of edits.
    """
    truths, guesses = _sequences(gold, "gold"), _sequences(predicted, "predicted")
    if len(truths) != len(guesses):
        raise ValueError(f"gold has {len(truths)} sequences, but predicted has {len(guesses)}")
    # RapidFuzz compares hashes, to which "a" is 97. Small numbers cannot collide.
    numbers: dict[Any, int] = {}
    edits = [
        Levenshtein.distance(*([numbers.setdefault(s, len(numbers)) for s in x] for x in pair))
        for pair in zip(truths, guesses, strict=True)
    ]
    symbols = sum(map(len, truths))
    return {
        "wer": fraction(len(edits) - edits.count(0), len(edits)),
        "per": sum(edits) / max(symbols, 1),
        "sequences": len(edits),
        "symbols": symbols,
    }


def _sequences(items: Any, name: str) -> list[Any]:
    if isinstance(items, str):
        raise TypeError(f"{name} must be a list of sequences, not the string {items!r:.60}")
    sequences = [item.tolist() if hasattr(item, "tolist") else item for item in items]
    for i, item in enumerate(sequences):
        if not isinstance(item, str | list | tuple):
            raise TypeError(f"{name}[{i}] is {item!r:.60}, not a string or a list of symbols")
    return sequences
