"""Copies the strings out of Python tokens, several times faster than a Python loop can.

Objects are addresses here, read through CPython's stable ABI while the GIL is held. Only exact
built-in types are touched, so no Python code runs and borrowed references stay valid. At anything
else the kernel gives up, and its caller reads the tokens in Python.
"""

import math

import numpy as np
from numpy import uint64

from latticework._jit import PyObject, inline, inner, kernel
from latticework._jit.cpython import (
    as_utf8,
    clear_error,
    copy_bytes,
    error_occurred,
    from_float,
    from_int,
    list_item,
    next_item,
    prefetch_object,
    size_of,
    tuple_item,
    type_of,
)
from latticework.arrays import Floats, Ints

# Passed to the kernel, because addresses differ between the processes that share compiled code.
ADDRESSES = np.array([id(known) for known in (str, tuple, list, dict, float, int, bool)], np.int64)
_STR, _TUPLE, _LIST, _DICT, _FLOAT, _INT, _BOOL = range(7)

# The cells of `state`: how much has been read, then the results of C functions.
STATE_SIZE = 6
_N_STRINGS, _N_BYTES, _LENGTH, _POSITION, _KEY, _VALUE = range(STATE_SIZE)

_COLON = ord(":")
_LOOK_AHEAD = 16  # tokens


@inline
def _append(text: int, known: Ints, state: Ints, blob: Ints) -> bool:
    if type_of(text) != known[_STR]:
        return False
    data = as_utf8(text, state[_LENGTH:].ctypes.data)
    if not data:  # it holds a lone surrogate
        return False
    if state[_N_BYTES] + state[_LENGTH] <= len(blob):
        copy_bytes(blob.ctypes.data + state[_N_BYTES], data, state[_LENGTH])
    state[_N_BYTES] += state[_LENGTH]
    return True


@inline
def _finish(value: float, state: Ints, offsets: Ints, values: Floats) -> None:
    if state[_N_STRINGS] < len(values):
        values[uint64(state[_N_STRINGS])] = value
        offsets[uint64(state[_N_STRINGS] + 1)] = state[_N_BYTES]
    state[_N_STRINGS] += 1


@inner
def _read_dict(
    token: int, known: Ints, state: Ints, blob: Ints, offsets: Ints, values: Floats
) -> bool:
    state[_POSITION] = 0
    out = state[_POSITION:].ctypes.data, state[_KEY:].ctypes.data, state[_VALUE:].ctypes.data
    while next_item(token, out[0], out[1], out[2]):
        if not _append(state[_KEY], known, state, blob):
            return False
        value, number = state[_VALUE], 1.0
        if type_of(value) == known[_FLOAT]:
            number = from_float(value)
        elif type_of(value) == known[_BOOL] or type_of(value) == known[_INT]:
            number = from_int(value)
        else:
            if state[_N_BYTES] < len(blob):
                blob[state[_N_BYTES]] = _COLON
            state[_N_BYTES] += 1
            if not _append(value, known, state, blob):
                return False
        if not math.isfinite(number) or (number == -1.0 and error_occurred()):
            return False
        _finish(number, state, offsets, values)
    return True


@inline
def _read_token(
    token: int, known: Ints, state: Ints, blob: Ints, offsets: Ints, values: Floats
) -> bool:
    kind = type_of(token)
    if kind == known[_DICT]:
        return _read_dict(token, known, state, blob, offsets, values)
    is_list, is_tuple = kind == known[_LIST], kind == known[_TUPLE]
    for i in range(size_of(token) if is_list or is_tuple else 1):
        item = list_item(token, i) if is_list else tuple_item(token, i) if is_tuple else token
        if not _append(item, known, state, blob):
            return False
        _finish(1.0, state, offsets, values)
    return True


@inline
def _prefetch_cells(token: int, known: Ints) -> None:
    """Python's strings lie all over memory, so reading one is mostly waiting for it."""
    for i in range(size_of(token) if type_of(token) == known[_TUPLE] else 0):
        prefetch_object(tuple_item(token, i))


@kernel
def read_tokens(
    tokens: PyObject,
    known: Ints,
    state: Ints,
    blob: Ints,
    offsets: Ints,
    values: Floats,
    indptr: Ints,
) -> tuple[bool, int, int, int]:
    """Read a list of tokens that all have the type of the first.

    Returns whether it could, how many strings and bytes there are, and how many strings each token
    has, or 0 if they differ. What does not fit in the arrays is still counted.
    """
    offsets[0] = indptr[0] = state[_N_STRINGS] = state[_N_BYTES] = 0
    is_plain = size_of(tokens) == len(indptr) - 1 > 0
    kind = type_of(list_item(tokens, 0)) if is_plain else 0
    is_even = is_plain
    for row in range(len(indptr) - 1 if is_plain else 0):
        _prefetch_cells(list_item(tokens, min(row + _LOOK_AHEAD, len(indptr) - 2)), known)
        token = list_item(tokens, row)
        if type_of(token) != kind or not _read_token(token, known, state, blob, offsets, values):
            is_plain = False
            break
        indptr[row + 1] = state[_N_STRINGS]
        is_even &= indptr[row + 1] - indptr[row] == indptr[1]
    clear_error()
    return is_plain, state[_N_STRINGS], state[_N_BYTES], indptr[1] if is_even else 0
