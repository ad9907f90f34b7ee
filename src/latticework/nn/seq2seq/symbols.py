"""A transducer's inputs and outputs: checked, numbered and padded."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from latticework.arrays import Ints, offsets_of, ranges
from latticework.limits import SEQ2SEQ_STEPS
from latticework.nn.tagger.inputs import read_tokens

Symbols: TypeAlias = str | Sequence[str | int]
Inputs: TypeAlias = Iterable[Symbols | ArrayLike]  # An array has a row for each step.
Outputs: TypeAlias = Iterable[Symbols]

FORMS = ("NFD", "NFC", "NFKD", "NFKC", "none")


class Ragged(NamedTuple):
    """Sequences end to end: of symbols' numbers, or of rows of features."""

    values: Any
    offsets: Ints

    @classmethod
    def numbered(cls, sequences: list[list[Any]], alphabet: Sequence[Any]) -> Self:
        """A symbol that is not in the alphabet gets the number after its last."""
        numbers = {symbol: i for i, symbol in enumerate(alphabet)}
        values = [numbers.get(symbol, len(numbers)) for symbol in chain.from_iterable(sequences)]
        return cls(np.array(values, np.int64), offsets_of(sequences))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def sequence(self, index: int) -> Any:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def padded(self, batch: Ints, fill: int, device: torch.device) -> tuple[Tensor, Tensor]:
        """Some sequences, each followed by at least one `fill`, and their lengths."""
        lengths = self.offsets[batch + 1] - self.offsets[batch]
        mask = np.arange(lengths.max() + 1) < lengths[:, None]
        grid = np.full((*mask.shape, *self.values.shape[1:]), fill, self.values.dtype)
        grid[mask] = self.values[ranges(self.offsets[batch], lengths)]
        return torch.from_numpy(grid).to(device), torch.from_numpy(lengths).to(device)


def as_list(sequences: Any, name: str) -> list[Any]:
    if isinstance(sequences, str | bytes | Mapping | set) or not np.iterable(sequences):
        raise ValueError(f"{name} must be a list of sequences, not {sequences!r:.60}")
    return list(sequences)


def read_symbols(sequences: list[Any], name: str) -> list[list[Any]]:
    """A string is a sequence of characters. In a list, a symbol is a string or a whole number."""
    result = []
    for i, sequence in enumerate(sequences):
        items = sequence.tolist() if hasattr(sequence, "tolist") else sequence
        if not isinstance(items, str | list | tuple):
            raise ValueError(f"{name}[{i}] is {items!r:.60}, not a string or a list of symbols")
        _check_length(len(items), name, i)
        result.append([s.item() if isinstance(s, np.generic) else s for s in items])
        for symbol in result[-1]:
            if not isinstance(symbol, str | int):
                raise ValueError(
                    f"{name}[{i}] holds {symbol!r:.60}, but a symbol is a string or a whole number"
                )
    return result


def read_inputs(X: list[Any], spec: Mapping[str, Any], name: str) -> list[list[Any]]:
    """The symbols of each input, in the model's normal form."""
    form = spec["normalize"]

    def normal(item: Any) -> Any:
        return (
            unicodedata.normalize(form, item) if isinstance(item, str) and form != "none" else item
        )

    # With one output for each character, decomposing must not add steps.
    whole = X if spec["same_length"] else list(map(normal, X))
    return [list(map(normal, symbols)) for symbols in read_symbols(whole, name)]


def has_rows(X: list[Any]) -> bool:
    """Whether the inputs are arrays with a row per step."""
    for item in X:
        if len(getattr(item, "shape", ())) > 1:
            return True
        if isinstance(item, list | tuple) and item:
            return isinstance(item[0], list | tuple | np.ndarray | Tensor)
    return False


def read_rows(X: list[Any], name: str) -> Ragged:
    """The values are float32, and a step may have several axes, as an image has."""
    tokens = read_tokens(X)
    if not tokens.offsets[-1]:
        return Ragged(np.zeros((0, 0), np.float32), tokens.offsets)
    if tokens.values is None or tokens.values.ndim < 2:
        raise ValueError(f"{name} must hold strings, lists of symbols, or 2-D arrays of numbers")
    _check_length(int(tokens.lengths.max()), name, int(tokens.lengths.argmax()))
    return Ragged(tokens.values.astype(np.float32, copy=False), tokens.offsets)


def encode_inputs(X: list[Any], spec: Mapping[str, Any], name: str) -> Ragged:
    """The symbols' numbers, or each step's values as a flat row."""
    size = spec["row_size"]
    if size is None:
        if has_rows(X):
            raise ValueError(f"the model reads symbols, but {name} has a row of values per step")
        return Ragged.numbered(read_inputs(X, spec, name), spec["inputs"])
    if any(isinstance(item, str) for item in X):
        raise ValueError(f"the model reads arrays with {size} values a step, but {name} has text")
    rows = read_rows(X, name)
    if len(rows.values) and (found := rows.values[0].size) != size:
        raise ValueError(f"the model reads {size} values a step, but {name} has {found}")
    shape = rows.values.shape[1:]
    if len(rows.values) and (wanted := tuple(spec.get("row_shape", shape))) != shape:
        raise ValueError(f"the encoder reads steps of shape {wanted}, but {name} has {shape}")
    return Ragged(rows.values.reshape(-1, size), rows.offsets)


def alphabet_of(sequences: list[list[Any]]) -> list[Any]:
    return sorted(set(chain.from_iterable(sequences)), key=lambda s: (isinstance(s, str), s))


def spell(numbers: Sequence[int], spec: Mapping[str, Any]) -> Any:
    """An output in the form that the training outputs had."""
    symbols = [spec["outputs"][number] for number in numbers]
    return "".join(symbols) if spec["writes_text"] else symbols


def _check_length(length: int, name: str, index: int) -> None:
    SEQ2SEQ_STEPS.check(length, f"{name}[{index}] has {{}} steps", "Split it")
