"""Sequences of tokens in the forms that python-crfsuite takes."""

from collections.abc import Iterable, Mapping, Set
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from latticework.features.matrix import TokenMatrix
from latticework.features.ready_made import ReadyMadeReader
from latticework.features.sequences import show
from latticework.features.vocabulary import AttributeTable

# A token is a dict of features, or the names of its attributes.
Token: TypeAlias = Mapping[Any, Any] | Iterable[str | bytes]

_PLAIN = {dict, list}
_NESTING = (
    "A sequence is a list of tokens, each a dict of features or a list of strings, "
    "as in [{'word': 'One'}, {'word': 'sentence'}]. X is a list of sequences"
)


class ItemSequence:
    """A checked copy of the features of one sequence."""

    def __init__(self, pyseq: "Items") -> None:
        table = AttributeTable()
        matrix = learn_attributes(pyseq, table, 0)
        table.freeze()
        names, ids, values = table.names.unpack(), matrix.indices.tolist(), matrix.values.tolist()
        self._tokens: list[dict[str, float]] = []
        for start, stop in pairwise(matrix.indptr.tolist()):
            token: dict[str, float] = {}
            for attribute, value in zip(ids[start:stop], values[start:stop], strict=True):
                token[names[attribute]] = token.get(names[attribute], 0.0) + value
            self._tokens.append(token)

    def items(self) -> list[dict[str, float]]:
        """Each token's attributes and their values. Those of a repeated attribute are added."""
        return list(map(dict, self._tokens))

    def __len__(self) -> int:
        return len(self._tokens)

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"


Items: TypeAlias = Iterable[Token] | ItemSequence  # one sequence
Labels: TypeAlias = Iterable[str | int | bytes]


def each_sequence(X: Any, name: str = "X") -> Iterable[Any]:
    is_table = hasattr(X, "columns") or isinstance(X, ItemSequence)
    if is_table or not _is_ordered(X):
        raise ValueError(f"{name} is {show(X)}, but must have a list for each sequence")
    return iter(X)  # type: ignore[no-any-return]


def as_tokens(sequence: Any, index: int) -> list[Any]:
    """The tokens as dicts and lists, which `latticework.CRF` reads as ready-made features."""
    if isinstance(sequence, ItemSequence):
        return sequence._tokens
    if type(sequence) is not list:
        if not _is_ordered(sequence):
            raise ValueError(f"sequence {index} is {show(sequence)}. {_NESTING}")
        sequence = list(sequence)
    if _PLAIN.issuperset(map(type, sequence)):
        return sequence  # type: ignore[no-any-return]
    return [_as_token(token, index, position) for position, token in enumerate(sequence)]


def _is_ordered(value: object) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes | Mapping | Set)


def _as_token(token: Any, index: int, position: int) -> Any:
    if isinstance(token, Mapping):
        return token
    if isinstance(token, Set):
        return sorted(token, key=str)  # so that no result depends on the order of a set
    if _is_ordered(token):
        return list(token)
    raise ValueError(f"sequence {index}, token {position} is {show(token)}. {_NESTING}")


def learn_attributes(sequence: Any, table: AttributeTable, index: int) -> TokenMatrix:
    """Encode one sequence, with a value for every entry. `index` is its number in messages."""
    tokens = as_tokens(sequence, index)
    if not tokens:
        offsets, indptr = np.zeros(2, np.int64), np.zeros(1, np.int64)
        return TokenMatrix(offsets, indptr, np.empty(0, np.int32), np.empty(0), np.empty((0, 0)))
    vectors: dict[str, int] = {}
    try:
        matrix = ReadyMadeReader([tokens], table, vectors).read()
    except ValueError as error:
        raise ValueError(str(error).replace("sequence 0", f"sequence {index}", 1)) from None
    for name in vectors:
        raise ValueError(
            f"sequence {index}, key {name!r}: CRFsuite's models hold no dense vectors. "
            "Give a number for each key, or use latticework.CRF"
        )
    return matrix


def as_labels(labels: Any, n_tokens: int, index: int) -> list[str | int]:
    if not _is_ordered(labels):
        raise ValueError(f"the labels of sequence {index} are {show(labels)}, not a list")
    found = list(labels)
    if len(found) != n_tokens:
        raise ValueError(f"sequence {index} has {n_tokens} tokens, but {len(found)} labels")
    if {str}.issuperset(map(type, found)):
        return found
    return [_as_label(label, index, position) for position, label in enumerate(found)]


def _as_label(label: Any, index: int, position: int) -> str | int:
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, bytes):
        return label.decode("utf-8", "surrogateescape")
    if isinstance(label, str | int):
        return label
    raise ValueError(
        f"sequence {index}, token {position}: a label is a string or an integer, not {show(label)}"
    )
