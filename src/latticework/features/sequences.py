"""Checks on the nesting of X, and messages that say where it goes wrong."""

import reprlib
from collections.abc import Mapping, Set
from typing import Any, Literal, TypeAlias

import numpy as np

from latticework.arrays import Ints

Kind: TypeAlias = Literal["columns", "attributes", "dense", "sparse", "anchored"]

DESCRIPTIONS: dict[Kind, str] = {
    "columns": "words (strings, or tuples of strings)",
    "attributes": "ready-made features (dicts, or lists of strings)",
    "dense": "the rows of a dense array",
    "sparse": "the rows of a sparse matrix",
    "anchored": "rows that stand for several tokens",
}

_NESTING = (
    "X must be a list of sequences, each a list of tokens or a 2-D array with a row per token, "
    "as in [['One', 'sentence'], ['Another']]. For a single sequence, pass [sequence]. "
    "Raw strings go to predict_text"
)


def show(value: object) -> str:
    return f"{reprlib.repr(value)} ({type(value).__name__})"


def as_sequences(X: Any) -> list[Any]:
    """X as a list whose items are lists of tokens, 2-D arrays or sparse matrices."""
    if type(X) is not list and (_is_flat_array(X) or not _is_ordered(X)):
        raise ValueError(f"X is {show(X)}. {_NESTING}")
    return [item if type(item) is list else _as_sequence(item, i) for i, item in enumerate(X)]


def _is_flat_array(value: object) -> bool:
    return getattr(value, "ndim", None) == 2 and not _holds_objects(value)


def _is_sparse(value: object) -> bool:
    return hasattr(value, "tocsr")  # SciPy is slow to import


def _is_ordered(value: object) -> bool:
    unordered = isinstance(value, str | bytes | Mapping | Set) or getattr(value, "ndim", 1) == 0
    return np.iterable(value) and not unordered


def _holds_objects(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "OU"


def _as_sequence(item: Any, index: int) -> Any:
    n_dimensions = getattr(item, "ndim", None)
    if n_dimensions == 2:
        return item if _is_sparse(item) else np.asarray(item)
    if n_dimensions is None and _is_ordered(item):
        return list(item)
    if n_dimensions == 1 and (_holds_objects(np.asarray(item)) and not _is_sparse(item)):
        return np.asarray(item).tolist()
    if n_dimensions == 1 and item.shape == (0,):
        return []
    raise ValueError(f"sequence {index} is {show(item)}. {_NESTING}")


def flatten(sequences: list[Any]) -> tuple[list[Any], Ints]:
    """The tokens of lists end to end, and their offsets. Any array among them has no rows."""
    tokens: list[Any] = []
    offsets = [0]
    for sequence in sequences:
        if type(sequence) is list:
            tokens += sequence
        offsets.append(len(tokens))
    return tokens, np.array(offsets, np.int64)


def kind_of_token(token: object) -> Kind | None:
    if isinstance(token, (str, tuple)):
        return "columns"
    return "attributes" if isinstance(token, (list, dict, Mapping)) else None


def kind_of(sequences: list[Any]) -> Kind | None:
    """Judged by each sequence's first token. None when there is no token."""
    found, first = None, 0
    seen: set[type] = set()
    for index, sequence in enumerate(sequences):
        kind: Kind | None
        if type(sequence) is not list:
            kind = "sparse" if _is_sparse(sequence) else "dense"
            if sequence.shape[0] == 0:
                continue
        elif sequence and type(sequence[0]) not in seen:
            seen.add(type(sequence[0]))
            kind = kind_of_token(sequence[0])
        else:
            continue
        if kind is None:
            raise wrong_token(sequence[0], f"sequence {index}, token 0")
        if found is None:
            found, first = kind, index
        elif kind != found:
            raise ValueError(
                f"the tokens of sequence {index} are {DESCRIPTIONS[kind]}, but those of sequence "
                f"{first} are {DESCRIPTIONS[found]}. All tokens must be of one type"
            )
    return found


def wrong_token(token: object, place: str, first: object = None) -> ValueError:
    """The error for something that is no token at all, or is unlike the `first` token."""
    if kind_of_token(token):
        return ValueError(
            f"{place} is {show(token)}, but the first token is {show(first)}. "
            "All tokens must be of one type"
        )
    if isinstance(token, np.ndarray):
        return ValueError(
            f"{place} is an array. Stack a sequence's vectors into one 2-D array, "
            "or give each token as {'name': vector}"
        )
    return ValueError(
        f"{place} is {show(token)}, but a token is a string, a tuple of strings, "
        f"a list of strings or a dict. {_NESTING}"
    )
