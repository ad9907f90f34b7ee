"""Users' nested labels and weights, checked and turned into flat arrays."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from latticework.arrays import Floats, Ints, locate, offsets_of
from latticework.limits import check_labels
from latticework.metrics.alignment import UNLABELLED
from latticework.settings import check_number

Label: TypeAlias = str | int
# For each token, the label that it must get, some labels to choose from, or None.
Pins: TypeAlias = Iterable[Iterable[Label | Collection[Label] | None]]


def flat_labels(y: Any, offsets: Ints, name: str) -> list[Any]:
    """The tags of sequences end to end, with None for an unlabelled token."""
    labels = checked_labels(y, offsets, name)
    if UNLABELLED in set(labels):
        return [None if label == UNLABELLED else label for label in labels]
    return labels


def checked_labels(y: Any, offsets: Ints, name: str) -> list[Any]:
    """The labels end to end, after checking that there is one for each token."""
    expected = f"{name} must hold one list of labels for each sequence"
    if not _is_collection(y):
        raise ValueError(f"{expected}, not {type(y).__name__}")
    rows = list(y)
    for i, row in enumerate(rows):
        if type(row) is not list:
            if not _is_collection(row):
                raise ValueError(f"{expected}, but item {i} is {row!r}")
            rows[i] = list(row)
    if (
        isinstance(first := next((row[0] for row in rows if row), None), tuple | list)
        and len(first) == 3
    ):
        raise ValueError(f'{expected}, but it has {first!r:.60}. Spans need structure="nested"')
    if len(rows) != len(offsets) - 1:
        raise ValueError(f"X has {len(offsets) - 1} sequences, but {name} has {len(rows)}")
    if len(wrong := np.flatnonzero(offsets_of(rows) != offsets)):
        i = wrong[0] - 1
        n_tokens = offsets[i + 1] - offsets[i]
        raise ValueError(f"sequence {i} has {n_tokens} tokens, but {len(rows[i])} labels in {name}")
    labels = list(chain.from_iterable(rows))
    if odd := {kind for kind in set(map(type, labels)) if not issubclass(kind, _LABEL_TYPES)}:
        at = next(at for at, label in enumerate(labels) if type(label) in odd)
        problem = f"a label is a string, an integer or None, not {labels[at]!r}"
        raise ValueError(f"{name}, {locate(offsets, at)}: {problem}")
    return labels


_LABEL_TYPES = (str, Integral, np.bool_, type(None))


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | set)


def distinct_labels(labels: list[Any]) -> list[Label]:
    """The labels in sorted order, as plain Python values."""
    found = [x.item() if isinstance(x, np.generic) else x for x in set(labels) - {None}]
    if not found:
        raise ValueError("there is nothing to learn from: no token has a label")
    check_labels(len(found))
    return sorted(found, key=lambda label: (isinstance(label, str), label))


def restored_labels(stored: Any) -> list[Label]:
    """From a model file."""
    classes = list(stored)
    are_labels = all(isinstance(label, str | int) for label in classes)
    if not (are_labels and 0 < len(set(classes)) == len(classes)):
        raise ValueError("the labels are not distinct strings or integers")
    return classes


def label_ids(labels: list[Any], classes: Sequence[Label], offsets: Ints, name: str) -> Ints:
    """Positions in `classes`, with -1 for None."""
    ids: dict[Label | None, int] = {label: i for i, label in enumerate(classes)} | {None: -1}
    try:
        return np.fromiter(map(ids.__getitem__, labels), np.int32, len(labels))
    except KeyError as error:
        where = locate(offsets, labels.index(error.args[0]))
        raise ValueError(f"{name}, {where}: the model has no label {error.args[0]!r}") from None


def items_of(collection: Any, name: str) -> list[Any]:
    if isinstance(collection, str | dict | set) or not np.iterable(collection):
        raise ValueError(f"{name} must hold an item for each example, not {collection!r:.60}")
    return list(collection.to_numpy() if hasattr(collection, "to_numpy") else collection)


def sample_weights(weights: Any, n_sequences: int) -> Floats:
    if weights is None:
        return np.ones(n_sequences)
    values = np.array(weights, np.float64)
    if values.shape != (n_sequences,):
        raise ValueError(
            f"sample_weight needs one number for each of the {n_sequences} sequences, "
            f"not shape {values.shape}"
        )
    for i in np.flatnonzero(~(np.isfinite(values) & (values >= 0)))[:1]:
        check_number(f"sample_weight[{i}]", float(values[i]))
    return values


def class_weights(setting: Any, classes: Sequence[Label], ids: Ints, weights: Floats) -> Floats:
    """A weight for each label. `ids` and `weights` are the tokens' labels and sample weights."""
    if setting is None:
        return np.ones(len(classes))
    if isinstance(setting, str) and setting == "balanced":
        totals = np.bincount(ids[ids >= 0], weights[ids >= 0], len(classes))
        share = totals.sum() / max(np.count_nonzero(totals), 1)
        return np.asarray(share / np.where(totals > 0, totals, share))
    if not isinstance(setting, Mapping):
        raise ValueError(f'class_weight must be None, "balanced" or a dict, not {setting!r}')
    # A fold may lack a label. That is told from a misspelling as scikit-learn tells it.
    if (unknown := setting.keys() - set(classes)) and not setting.keys() >= set(classes):
        names = ", ".join(sorted(map(repr, unknown)))
        raise ValueError(f"class_weight names labels that the data lacks: {names}")
    return np.array([check_number(f"class_weight[{c!r}]", setting.get(c, 1)) for c in classes])
