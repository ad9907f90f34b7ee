"""Words and tuples of strings as integer codes, so that later work is done once per string."""

from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Ints
from latticework.features.entries import read_plain
from latticework.features.sequences import flatten, locate, show, wrong_token
from latticework.features.strings import Strings
from latticework.features.table import number_keys


class Columns(NamedTuple):
    offsets: Ints  # int64 (sequences + 1,)
    strings: list[list[str]]  # each column's distinct strings
    codes: list[Ints]  # for each column, int32 (tokens,): positions in its `strings`


def read_columns(sequences: list[Any]) -> Columns:
    """There must be a token."""
    tokens, offsets = flatten(sequences)
    are_words = isinstance(tokens[0], str)
    keys = _cells(tokens, offsets).hashes()[:, 0].reshape(len(tokens), -1)
    columns = Columns(offsets, [], [])
    for column in range(keys.shape[1]):
        codes, firsts = number_keys(keys[:, column].copy())
        distinct = [tokens[row] for row in firsts.tolist()]
        columns.strings.append(distinct if are_words else [token[column] for token in distinct])
        columns.codes.append(codes)
    return columns


def _cells(tokens: list[Any], offsets: Ints) -> Strings:
    """All strings, token by token. Every token has the same number."""
    if entries := read_plain(tokens):
        counts = np.diff(entries.indptr)
        if counts[0] and (counts == counts[0]).all():
            return entries.strings
    first = tokens[0]
    for row, token in enumerate(tokens):
        if not isinstance(token, str if isinstance(first, str) else tuple):
            raise wrong_token(token, locate(offsets, row), first)
        if isinstance(token, tuple) and (problem := _tuple_problem(token, len(first))):
            raise ValueError(f"{locate(offsets, row)}: {problem}")
    return Strings.pack(tokens if isinstance(first, str) else [c for row in tokens for c in row])


def _tuple_problem(token: tuple[Any, ...], n_columns: int) -> str | None:
    if not token:
        return "the tuple is empty, but needs at least the word"
    if len(token) != n_columns:
        return f"{show(token)} has {len(token)} column(s), but the first token has {n_columns}"
    for column, cell in enumerate(token):
        if not isinstance(cell, str):
            return f"column {column} is {show(cell)}, not a string. For numbers, use dict tokens"
    return None
