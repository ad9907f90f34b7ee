"""Scores for outputs whose length may differ from the gold one's."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

from rapidfuzz.distance import Levenshtein

from latticework.metrics.report import fraction

Outputs: TypeAlias = Iterable[Iterable[Hashable]]  # each a string, or a list or array of symbols


def edit_scores(
    gold: Outputs, predicted: Outputs, *, inputs: Iterable[object] | None = None
) -> dict[str, Any]:
    """The errors of predicted strings.

    Args:
        gold, predicted: The outputs, each a string of characters or a list of symbols.
        inputs: One for each output. An input that is listed several times then counts once, against
            the closest of its gold outputs.

    Returns:
        `wer`, the fraction of the `sequences` with any error, and `per`, the summed edit distance
        over the number of gold `symbols`. That can exceed 1, and with no gold symbol at all it is
        the number of edits.

    Raises:
        ValueError: If the two sides differ in their lengths.
    """
    truths, guesses = _sequences(gold, "gold"), _sequences(predicted, "predicted")
    if len(truths) != len(guesses):
        raise ValueError(f"gold has {len(truths)} sequences, but predicted has {len(guesses)}")
    if inputs is not None:
        truths, guesses = one_for_each_input(inputs, truths, guesses)
    edits = list(map(_distance, truths, guesses))
    symbols = sum(map(len, truths))
    return {
        "wer": fraction(len(edits) - edits.count(0), len(edits)),
        "per": sum(edits) / max(symbols, 1),
        "sequences": len(edits),
        "symbols": symbols,
    }


def one_for_each_input(
    inputs: Iterable[object], gold: Sequence[Any], predicted: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    """For each distinct input, its first prediction and the gold output that is closest to that."""
    keys = list(map(_key, inputs))
    if len(keys) != len(gold):
        raise ValueError(f"gold has {len(gold)} sequences, but inputs has {len(keys)}")
    rows: dict[Hashable, list[int]] = {}
    for i, key in enumerate(keys):
        rows.setdefault(key, []).append(i)
    guesses = [predicted[group[0]] for group in rows.values()]
    variants = ([gold[i] for i in group] for group in rows.values())
    return list(map(closest, variants, guesses)), guesses


def closest(variants: Sequence[Any], predicted: Any) -> Any:
    """The first of the variants that is fewest edits from the prediction."""
    return min(variants, key=lambda variant: _distance(variant, predicted))


def _distance(first: Any, second: Any) -> int:
    # RapidFuzz compares hashes, to which "a" is 97. Small numbers cannot collide.
    numbers: dict[Any, int] = {}
    sides = ([numbers.setdefault(s, len(numbers)) for s in side] for side in (first, second))
    return Levenshtein.distance(*sides)


def _key(item: Any) -> Any:
    item = item.tolist() if hasattr(item, "tolist") else item
    return tuple(map(_key, item)) if isinstance(item, list | tuple) else item


def _sequences(items: Any, name: str) -> list[Any]:
    if isinstance(items, str):
        raise TypeError(f"{name} must be a list of sequences, not the string {items!r:.60}")
    sequences = [item.tolist() if hasattr(item, "tolist") else item for item in items]
    for i, item in enumerate(sequences):
        if not isinstance(item, str | list | tuple):
            raise TypeError(f"{name}[{i}] is {item!r:.60}, not a string or a list of symbols")
    return sequences
