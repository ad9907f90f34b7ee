"""Words and tuples of strings as integer codes, so that later work is done once per string."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Ints, offsets_of
from latticework.features.sequences import locate, show, wrong_token


class Columns(NamedTuple):
    offsets: Ints  # int64 (sequences + 1,)
    strings: list[list[str]]  # each column's distinct strings
    codes: list[Ints]  # for each column, int32 (tokens,): positions in its `strings`


def read_columns(sequences: list[Any]) -> Columns:
    """There must be a token. An empty sequence may be an array."""
    sequences = [sequence if type(sequence) is list else [] for sequence in sequences]
    offsets = offsets_of(sequences)
    try:
        tokens, codes = _number(chain.from_iterable(sequences), int(offsets[-1]))
        if _are_all(tokens, str):
            return Columns(offsets, [tokens], [codes])
        if _are_all(tokens, tuple) and tokens[0] and len(set(map(len, tokens))) == 1:
            columns = [
                _number([token[i] for token in tokens], len(tokens)) for i in range(len(tokens[0]))
            ]
            if all(_are_all(strings, str) for strings, _ in columns):
                distinct = [strings for strings, _ in columns]
                return Columns(offsets, distinct, [inner.take(codes) for _, inner in columns])
    except TypeError:  # something is unhashable
        pass
    raise _first_fault(list(chain.from_iterable(sequences)), offsets)


def _number(items: Iterable[Any], size: int) -> tuple[list[Any], Ints]:
    """The distinct items, and each item's position among them."""
    numbers: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, items), np.int32, size)
    return list(numbers), codes


def _are_all(items: list[Any], kind: type) -> bool:
    return all(issubclass(found, kind) for found in set(map(type, items)))


def _first_fault(tokens: list[Any], offsets: Ints) -> ValueError:
    first = tokens[0]
    for row, token in enumerate(tokens):
        if not isinstance(token, str if isinstance(first, str) else tuple):
            return wrong_token(token, locate(offsets, row), first)
        if isinstance(token, tuple) and (problem := _tuple_problem(token, len(first))):
            return ValueError(f"{locate(offsets, row)}: {problem}")
    return ValueError("the tokens must be hashable strings, or tuples of them")


def _tuple_problem(token: tuple[Any, ...], n_columns: int) -> str | None:
    if not token:
        return "the tuple is empty, but needs at least the word"
    if len(token) != n_columns:
        return f"{show(token)} has {len(token)} column(s), but the first token has {n_columns}"
    for column, cell in enumerate(token):
        if not isinstance(cell, str):
            return f"column {column} is {show(cell)}, not a string. For numbers, use dict tokens"
    return None
