"""Copies the strings out of Python tokens, several times faster than a Python loop can.

Objects are addresses here, read through CPython's stable ABI while the GIL is held. Only exact
built-in types are touched, so no Python code runs and borrowed references stay valid. At anything
else the kernel gives up, and its caller reads the tokens in Python.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.core import cgutils
from numba.extending import intrinsic

from latticework.arrays import Floats, Ints
from latticework.kernels.jit import inline, inner, kernel

# Passed to the kernel, because addresses differ between the processes that share compiled code.
ADDRESSES = np.array([id(known) for known in (str, tuple, list, dict, float, int, bool)], np.int64)
_STR, _TUPLE, _LIST, _DICT, _FLOAT, _INT, _BOOL = range(7)

# The cells of `state`: how much has been read, then the results of C functions.
STATE_SIZE = 6
N_STRINGS, N_BYTES, _LENGTH, _POSITION, _KEY, _VALUE = range(STATE_SIZE)

_WORD = ir.IntType(64)
_POINTER = ir.IntType(8).as_pointer()
_INT32 = ir.IntType(32)
_TYPE_OFFSET = object.__basicsize__ - 8  # the type is the last field of an object's header
_COLON = ord(":")


def _c_function(name: str, result: Any, *parameters: Any) -> Any:
    """A function of the C API, to call with a tuple. Pointers and integers are all int64."""

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        kind = ir.FunctionType(result, parameters)
        arguments = [
            builder.inttoptr(value, wanted) if wanted == _POINTER else builder.trunc(value, wanted)
            for value, wanted in zip(
                cgutils.unpack_tuple(builder, *packed), parameters, strict=True
            )
        ]
        value = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
        if result == _POINTER:
            return builder.ptrtoint(value, _WORD)
        return builder.sext(value, _WORD) if result == _INT32 else value

    returned = {ir.DoubleType(): types.float64, ir.VoidType(): types.void}.get(result, types.int64)
    return intrinsic(lambda _, arguments: (returned(arguments), generate))


_take_gil = _c_function("PyGILState_Ensure", _INT32)
_release_gil = _c_function("PyGILState_Release", ir.VoidType(), _INT32)
_clear_error = _c_function("PyErr_Clear", ir.VoidType())
_error_occurred = _c_function("PyErr_Occurred", _POINTER)
_size = _c_function("PyObject_Size", _WORD, _POINTER)
_list_item = _c_function("PyList_GetItem", _POINTER, _POINTER, _WORD)
_tuple_item = _c_function("PyTuple_GetItem", _POINTER, _POINTER, _WORD)
_next_item = _c_function("PyDict_Next", _INT32, _POINTER, _POINTER, _POINTER, _POINTER)
_as_utf8 = _c_function("PyUnicode_AsUTF8AndSize", _POINTER, _POINTER, _POINTER)
_from_float = _c_function("PyFloat_AsDouble", ir.DoubleType(), _POINTER)
_from_int = _c_function("PyLong_AsDouble", ir.DoubleType(), _POINTER)


@intrinsic  # type: ignore[untyped-decorator]
def _type_of(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        field = builder.add(arguments[0], _WORD(_TYPE_OFFSET))
        return builder.load(builder.inttoptr(field, _WORD.as_pointer()))

    return types.int64(types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _copy_bytes(_: Any, target: Any, source: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointers = [builder.inttoptr(address, _POINTER) for address in arguments[:2]]
        cgutils.raw_memcpy(builder, *pointers, arguments[2], 1)

    return types.void(types.int64, types.int64, types.int64), generate


@inline
def _append(text: int, known: Ints, state: Ints, blob: Ints) -> bool:
    if _type_of(text) != known[_STR]:
        return False
    data = _as_utf8((text, state[_LENGTH:].ctypes.data))
    if not data:  # it holds a lone surrogate
        return False
    if state[N_BYTES] + state[_LENGTH] <= len(blob):
        _copy_bytes(blob.ctypes.data + state[N_BYTES], data, state[_LENGTH])
    state[N_BYTES] += state[_LENGTH]
    return True


@inline
def _finish(value: float, state: Ints, offsets: Ints, values: Floats) -> None:
    if state[N_STRINGS] < len(values):
        values[uint64(state[N_STRINGS])] = value
        offsets[uint64(state[N_STRINGS] + 1)] = state[N_BYTES]
    state[N_STRINGS] += 1


@inner
def _read_dict(
    token: int, known: Ints, state: Ints, blob: Ints, offsets: Ints, values: Floats
) -> bool:
    state[_POSITION] = 0
    out = state[_POSITION:].ctypes.data, state[_KEY:].ctypes.data, state[_VALUE:].ctypes.data
    while _next_item((token, out[0], out[1], out[2])):
        if not _append(state[_KEY], known, state, blob):
            return False
        value, number = state[_VALUE], 1.0
        if _type_of(value) == known[_FLOAT]:
            number = _from_float((value,))
        elif _type_of(value) == known[_BOOL] or _type_of(value) == known[_INT]:
            number = _from_int((value,))
        else:
            if state[N_BYTES] < len(blob):
                blob[state[N_BYTES]] = _COLON
            state[N_BYTES] += 1
            if not _append(value, known, state, blob):
                return False
        if not math.isfinite(number) or (number == -1.0 and _error_occurred(())):
            return False
        _finish(number, state, offsets, values)
    return True


@inline
def _read_token(
    token: int, known: Ints, state: Ints, blob: Ints, offsets: Ints, values: Floats
) -> bool:
    kind = _type_of(token)
    if kind == known[_DICT]:
        return _read_dict(token, known, state, blob, offsets, values)
    is_list, is_tuple = kind == known[_LIST], kind == known[_TUPLE]
    for i in range(_size((token,)) if is_list or is_tuple else 1):
        item = _list_item((token, i)) if is_list else _tuple_item((token, i)) if is_tuple else token
        if not _append(item, known, state, blob):
            return False
        _finish(1.0, state, offsets, values)
    return True


@kernel
def read_tokens(
    tokens: int, known: Ints, state: Ints, blob: Ints, offsets: Ints, values: Floats, indptr: Ints
) -> bool:
    """Read a list, given by address, of tokens that all have the type of the first.

    Returns False if it gives up. What does not fit in the arrays is still counted in `state`.
    """
    gil = _take_gil(())
    offsets[0] = indptr[0] = state[N_STRINGS] = state[N_BYTES] = 0
    is_plain = _size((tokens,)) == len(indptr) - 1 > 0
    kind = _type_of(_list_item((tokens, 0))) if is_plain else 0
    for row in range(len(indptr) - 1 if is_plain else 0):
        token = _list_item((tokens, row))
        if _type_of(token) != kind or not _read_token(token, known, state, blob, offsets, values):
            is_plain = False
            break
        indptr[row + 1] = state[N_STRINGS]
    _clear_error(())
    _release_gil((gil,))
    return is_plain
