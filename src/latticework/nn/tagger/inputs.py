"""A tagger's sequences, checked and laid end to end."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from torch import Tensor

from latticework.arrays import Ints, locate, offsets_from_lengths, offsets_of, ranges, split
from latticework.data.corpora.columns import informative_columns
from latticework.features.sequences import as_sequences, show
from latticework.nn.training.batches import length_mask
from latticework.structures.parts import Inputs

# Each sequence is words, tuples of strings, or an array whose first axis is the steps.
TokenSequences: TypeAlias = Iterable[Sequence[str] | Sequence[tuple[str, ...]] | ArrayLike]


class InputTokens(NamedTuple):
    """Either `columns` or `values` is given. With no token at all, `columns` is empty."""

    offsets: Ints
    columns: list[list[str]] | None = None  # the words, then each further column
    values: Any = None  # an array (tokens, ...)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def form(self) -> dict[str, Any]:
        """What a token is like."""
        if self.columns is not None:
            return {"columns": len(self.columns)}
        return {"shape": list(self.values.shape[1:])}

    @property
    def inputs(self) -> Inputs:
        """As a structure knows them. None of those that have a head looks at the tokens."""
        return Inputs(range(len(self.offsets) - 1), self.offsets)

    @property
    def sequences(self) -> list[list[tuple[str, ...]]]:
        return split(list(zip(*self.columns or (), strict=True)), self.offsets)

    def informative(self) -> list[int] | None:
        """The columns that are neither constant nor a running number. None stands for all."""
        if len(self.columns or ()) < 2:
            return None
        used = informative_columns(self.sequences)
        return used if len(used) < len(self.columns or ()) else None

    def select(self, used: list[int] | None) -> "InputTokens":
        if used is None or not self.columns:
            return self
        return self._replace(columns=[self.columns[j] for j in used])


class Batch(NamedTuple):
    sequences: Ints
    rows: Ints  # their tokens, in order
    mask: Tensor  # (sequences, longest)

    @classmethod
    def of(cls, offsets: Ints, sequences: Ints, device: torch.device) -> Self:
        lengths = offsets[sequences + 1] - offsets[sequences]
        return cls(sequences, ranges(offsets[sequences], lengths), length_mask(lengths, device))


def describe(form: Mapping[str, Any]) -> str:
    if "shape" in form:
        return f"arrays of shape ({', '.join(map(str, ['steps', *form['shape']]))})"
    return "words" if form["columns"] == 1 else f"tokens of {form['columns']} columns"


def read_tokens(X: Any) -> InputTokens:
    """From `TokenSequences`. Anything else is a ValueError."""
    sequences = words_or_arrays(X)
    return (_read_arrays if _are_numeric(sequences) else _read_words)(sequences)


def words_or_arrays(X: Any) -> list[Any]:
    """A list of tokens for each sequence, or for each an array whose first axis is the steps."""
    if np.iterable(X) and not isinstance(X, str | Mapping | set) and not issparse(X):
        X = [item.toarray() if hasattr(item, "toarray") else item for item in X]
        if _are_numeric(X):
            return [_as_array(item, i) for i, item in enumerate(X)]
    return as_sequences(X)


def _are_numeric(sequences: list[Any]) -> bool:
    first = next((item for item in sequences if _has_items(item)), None)
    return first is not None and _is_numeric(first)


def _has_items(item: Any) -> bool:
    return hasattr(item, "__len__") and getattr(item, "ndim", 1) > 0 and len(item) > 0


def _is_numeric(sequence: Any) -> bool:
    if isinstance(sequence, Tensor):
        return True
    try:
        return np.asarray(sequence[:1]).dtype.kind in "biuf"
    except (KeyError, TypeError, ValueError):
        return False


def _read_arrays(arrays: list[Any]) -> InputTokens:
    filled = [array for array in arrays if len(array)]
    for i, array in enumerate(arrays):
        if len(array) and array.shape[1:] != filled[0].shape[1:]:
            raise ValueError(
                f"the steps of sequence {i} have shape {array.shape[1:]}, but those of the first "
                f"have {filled[0].shape[1:]}"
            )
    offsets = offsets_from_lengths(np.array([len(array) for array in arrays]))
    are_ids = all(array.dtype.kind == "i" for array in filled)
    with np.errstate(over="ignore"):
        values = np.concatenate(filled, dtype=np.int64 if are_ids else np.float32)
    is_finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    for row in np.flatnonzero(~is_finite)[:1]:
        raise ValueError(f"{locate(offsets, row)}: a value is NaN, or infinite in float32")
    return InputTokens(offsets, values=values)


def _as_array(item: Any, index: int) -> Any:
    try:
        array = np.asarray(item.numpy(force=True) if isinstance(item, Tensor) else item)
    except ValueError:
        raise ValueError(f"the steps of sequence {index} differ in shape") from None
    if array.ndim == 0 or (array.size and array.dtype.kind not in "biuf"):
        raise ValueError(f"sequence {index} is {show(item)}, not an array with a row per step")
    return array


def _read_words(sequences: list[Any]) -> InputTokens:
    rows = [item if type(item) is list else list(map(tuple, item.tolist())) for item in sequences]
    offsets, flat = offsets_of(rows), list(chain.from_iterable(rows))
    tokens = [(token,) if isinstance(token, str) else token for token in flat]
    for at, token in enumerate(tokens):
        if not (isinstance(token, tuple) and token and all(isinstance(x, str) for x in token)):
            raise ValueError(
                f"{locate(offsets, at)} is {show(token)}, but a network reads words, tuples of "
                "strings, or arrays of numbers. For ready-made features, use CRF"
            )
        if len(token) != len(tokens[0]):
            problem = f"has {len(token)} column(s), but the first token has {len(tokens[0])}"
            raise ValueError(f"{locate(offsets, at)} {problem}")
    return InputTokens(offsets, columns=[list(column) for column in zip(*tokens, strict=True)])


def distinct(texts: list[str]) -> tuple[list[str], Ints]:
    """The different texts in order of appearance, and each text's position among them."""
    positions = {text: i for i, text in enumerate(dict.fromkeys(texts))}
    return list(positions), np.fromiter(map(positions.__getitem__, texts), np.int64, len(texts))
