"""The labels of a table's rows, from their text."""

import math
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from latticework.arrays import Ints
from latticework.data.schema import MISSING, Request, are_text, is_number
from latticework.errors import InputError

_TRUTH = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1, "no": 0, "yes": 1}
_EXACT = 2**53  # Whole numbers beyond this do not survive as floats.


def single_labels(
    texts: Sequence[str], codes: Ints, request: Request, name: str, lines: Sequence[int]
) -> tuple[Any, bool | None]:
    """Row i's label `texts[codes[i]]`, as a string, integer or float, and whether it is text.

    The labels are None if they are not wanted, or if no row has one and none is required.
    """
    as_text = request.text_labels
    if as_text is None and request.like is not None:
        as_text = request.like.text_labels
    used = np.unique(codes).tolist()
    missing = [code for code in used if texts[code] in MISSING]
    if request.has_labels is False or (missing == used and not request.has_labels):
        return None, as_text

    def refuse(faulty: list[int], problem: str) -> None:
        if faulty:
            row = int(np.isin(codes, faulty).argmax())
            raise InputError(problem.format(texts[codes[row]]), name, lines[row])

    refuse(missing, "the row has no label. Give it one, or delete the row")
    if as_text is None:
        as_text = are_text([text for text in texts if text not in MISSING])
    if as_text:
        if request.like is None:
            warn_of_twins(texts, f"{name}: the labels")
        return np.array(texts, object)[codes], True
    numbers = np.array([float(text) if is_number(text) else math.nan for text in texts])
    faulty = [code for code in used if not math.isfinite(numbers[code])]
    refuse(faulty, "the label {!r} is not a finite number. Correct it, or check --label-column")
    y = numbers[codes]
    are_whole = bool(np.all((y == np.rint(y)) & (np.abs(y) <= _EXACT)))
    return (y.astype(np.int64) if are_whole else y), False


def warn_of_twins(texts: Sequence[str], subject: str) -> None:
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
