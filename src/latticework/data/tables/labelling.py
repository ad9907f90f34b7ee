"""The labels of a table's rows, from their text."""

import math
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from latticework.arrays import Ints
from latticework.data.tables.schema import MISSING, NOT_AVAILABLE, Request, are_text, is_number
from latticework.errors import InputError

_TRUTH = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1, "no": 0, "yes": 1}
_FEW_CLASSES = 20
_EXACT = 2**53  # Whole numbers beyond this do not survive as floats.


def single_labels(
    texts: Sequence[str],
    codes: Ints,
    request: Request,
    name: str,
    lines: Sequence[int],
    is_categorical: bool | None = None,
) -> tuple[Any, bool | None]:
    """Row i's label `texts[codes[i]]`, as a string, integer or float, and whether it is text.

    The labels are None if they are not wanted, or if no row has one and none is required.
    `is_categorical` is None in a format without columns.
    """
    as_text = None if request.like is None else request.like.text_labels
    as_text = False if request.target == "number" else is_categorical or as_text
    if request.has_labels is False:
        return None, as_text
    for_classes = "" if is_categorical is None else ". For classes, put the column in --categorical"
    are_names = _are_names(texts, len(codes), request.target) if as_text is None else as_text
    used = np.unique(codes).tolist()
    blanks = MISSING if are_names else NOT_AVAILABLE - {"nan"}
    missing = [code for code in used if texts[code].lower() in blanks]
    if missing == used and not request.has_labels:
        return None, as_text

    def refuse(faulty: list[int], problem: str) -> None:
        if faulty:
            row = int(np.isin(codes, faulty).argmax())
            raise InputError(problem.format(texts[codes[row]]), name, lines[row])

    remedy = "Give it one, or delete the row"
    refuse([code for code in missing if texts[code] in MISSING], f"the row has no label. {remedy}")
    remedy += for_classes if as_text is None else ""
    refuse(missing, f"the row has no label, which {{!r}} means among numbers. {remedy}")
    if are_names:
        if request.like is None:
            warn_of_variants(texts, f"{name}: the labels")
        return np.array(texts, object)[codes], True
    numbers = np.array([float(text) if is_number(text) else math.nan for text in texts])
    faulty = [code for code in used if not math.isfinite(numbers[code])]
    refuse(faulty, "the label {!r} is not a finite number. Correct it, or check --label-column")
    y = numbers[codes]
    are_whole = bool(np.all((y == np.rint(y)) & (np.abs(y) <= _EXACT)))
    if request.target == "class" and as_text is None and not are_whole:
        problem = "its labels are measurements, of which few recur. Use `train regressor`"
        raise InputError(f"{problem}{for_classes}", name)
    return (y.astype(np.int64) if are_whole else y), False


def _are_names(texts: Sequence[str], n_rows: int, target: str | None) -> bool:
    """Words are, and so are numbers that name classes as 1.1 and 1.10 name sections."""
    given = [text for text in texts if text.lower() not in NOT_AVAILABLE]
    if not given or are_text(given):
        return True
    values = [v for v in map(float, given) if v % 1 > 0 or _EXACT <= abs(v) < math.inf]
    if len(set(values)) > max(_FEW_CLASSES, n_rows / 2):
        return False
    return bool(values) if target == "class" else len(set(values)) < len(values)


def label_sets(
    labels: Sequence[str], names: Sequence[str] | None, name: str, lines: Sequence[int]
) -> tuple[Any, list[str]]:
    """From labels such as "0,2" to a 0/1 matrix, and the names of its columns."""
    sets = [[_spelling(part) for part in label.split(",") if part] for label in labels]
    if names is None:
        found = {label for each in sets for label in each}
        names = sorted(found, key=None if are_text(list(found)) else float)
    columns = {_spelling(label): k for k, label in enumerate(names)}
    y = np.zeros((len(sets), len(names)), np.int64)
    for row, each in enumerate(sets):
        y[row, [columns[label] for label in each if label in columns]] = 1
    unseen = [(row, label) for row, own in enumerate(sets) for label in own if label not in columns]
    for row, label in unseen[:1]:
        message = f"{name}, line {lines[row]}: the training file had no label {label!r:.40}"
        warnings.warn(f"{message}. Such labels are left out", stacklevel=5)
    return y, list(names)


def _spelling(label: str) -> str:
    """+1, 1 and 1.0 are one label."""
    return label if are_text([label]) or float(label) % 1 != 0 else str(int(float(label)))


def warn_of_variants(texts: Sequence[str], subject: str) -> None:
    """Values typed by hand often differ only in case, in Unicode form, or by a full stop."""
    seen: dict[str, str] = {}
    for text in texts:
        plain = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        if seen.setdefault(plain, text) != text:
            message = f"{subject} {seen[plain]!a:.40} and {text!a:.40} look alike, but count as two"
            warnings.warn(message, stacklevel=2)
            return


def truth_values(texts: Sequence[str]) -> Ints:
    """For each text 1 if it says that a label applies, 0 if it does not, and otherwise -1."""
    return np.array([_TRUTH.get(text.lower(), -1) for text in texts], np.int8)
