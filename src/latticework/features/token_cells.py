"""Tokens that are words, or tuples of strings, which may end in a dict of further features."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from latticework.arrays import Ints, locate
from latticework.features.entries import read_plain
from latticework.features.sequences import flatten, show, wrong_token
from latticework.features.strings import Strings
from latticework.features.vocabulary import number_keys


class TokenCells(NamedTuple):
    """The strings of all tokens, packed and hashed. See `kernels.hashing` for keys and powers."""

    tokens: list[Any]  # end to end
    offsets: Ints  # int64 (sequences + 1,)
    width: int
    cells: Strings  # token by token
    keys: Ints  # of the cells
    powers: Ints
    extras: list[Any] | None  # each token's dict, if they have one

    def distinct(self, column: int) -> tuple[Ints, list[str]]:
        """A column as codes into its distinct strings, so that later work is done once for each."""
        codes, firsts = number_keys(self.keys[column :: self.width].copy())
        found = list(map(self.tokens.__getitem__, firsts.tolist()))
        return codes, found if isinstance(found[0], str) else [token[column] for token in found]


def read_columns(sequences: list[Any]) -> TokenCells:
    """At least one sequence must have a token."""
    tokens, offsets = flatten(sequences)
    extras = None
    if _has_extras(tokens[0]):
        for row in (row for row, token in enumerate(tokens) if not _has_extras(token)):
            raise _uneven_extras(tokens[row], locate(offsets, row))
        tokens, extras = [token[:-1] for token in tokens], [token[-1] for token in tokens]
    cells = _cells(tokens, offsets)
    return TokenCells(tokens, offsets, cells.size // len(tokens), cells, *cells.hashes(), extras)


def _has_extras(token: object) -> bool:
    return isinstance(token, tuple) and len(token) > 1 and isinstance(token[-1], (dict, Mapping))


def _uneven_extras(token: object, place: str) -> ValueError:
    return ValueError(
        f"{place} is {show(token)}, but only some tokens end in a dict of features. "
        "Give each token one, as in ('word', {})"
    )


def _cells(tokens: list[Any], offsets: Ints) -> Strings:
    """All strings, token by token. Every token has the same number."""
    if (entries := read_plain(tokens)) and entries.width:
        return entries.strings
    first = tokens[0]
    for row, token in enumerate(tokens):
        if _has_extras(token):
            raise _uneven_extras(token, locate(offsets, row))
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
            remedy = "For numbers, use dict tokens, or end the tuple in a dict"
            return f"column {column} is {show(cell)}, not a string. {remedy}"
    return None
