"""The strings of many tokens in arrays, and the quick way to get them from ordinary tokens."""

import sys
from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Floats, Ints
from latticework.features.kernels.python_tokens import ADDRESSES, STATE_SIZE, read_tokens
from latticework.features.strings import Strings

# The kernel relies on 64-bit CPython, and on the GIL to keep other threads off the tokens.
_HAS_KERNEL = (
    sys.implementation.name == "cpython"
    and sys.maxsize > 2**32
    and "free-threading" not in sys.version
)

_STRINGS_PER_TOKEN: dict[type, int] = {str: 1, tuple: 4, list: 64, dict: 64}  # first guesses


class Entries(NamedTuple):
    strings: Strings  # a tuple's columns, or the names of ready-made attributes
    values: Floats  # (strings,)
    indptr: Ints  # (tokens + 1,): each token's first string
    width: int = 0  # the strings of a token, if all have the same number


def read_plain(tokens: list[Any]) -> Entries | None:
    """None unless the tokens have one built-in type, and hold only strings and finite numbers."""
    if not _HAS_KERNEL or type(tokens[0]) not in _STRINGS_PER_TOKEN:
        return None
    state, indptr = np.empty(STATE_SIZE, np.int64), np.empty(len(tokens) + 1, np.int64)
    n_strings = len(tokens) * _STRINGS_PER_TOKEN[type(tokens[0])]
    n_bytes = 32 * n_strings
    while True:  # a second time if the guesses were too small
        blob, offsets = np.empty(n_bytes, np.uint8), np.empty(n_strings + 1, np.int64)
        values = np.empty(n_strings)
        is_plain, n_strings, n_bytes, width = read_tokens(
            tokens, ADDRESSES, state, blob, offsets, values, indptr
        )
        if not is_plain:
            return None
        if n_strings <= len(values) and n_bytes <= len(blob):
            strings = Strings(blob[:n_bytes], offsets[: n_strings + 1])
            return Entries(strings, values[:n_strings], indptr, width)
