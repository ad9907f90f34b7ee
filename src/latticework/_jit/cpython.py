"""CPython's stable ABI, for kernels that read Python objects. An object is its address."""

from typing import Any

from llvmlite import ir

from latticework._jit.registry import Builder, Float, Int, intrinsic
from latticework._jit.simd import prefetch

WORD, INT = ir.IntType(64), ir.IntType(32)
HEADER = object.__basicsize__  # of every object. Its last field is the type


def call_c(builder: Builder, name: str, result: Any, *arguments: Any) -> Any:
    if name not in builder.module.globals:
        ir.Function(builder.module, ir.FunctionType(result, [a.type for a in arguments]), name)
    return builder.call(builder.module.globals[name], arguments)


def field(builder: Builder, address: Any, offset: int, kind: Any = WORD) -> Any:
    return builder.load(builder.inttoptr(builder.add(address, WORD(offset)), kind.as_pointer()))


@intrinsic
def type_of(builder: Builder, value: Int) -> Int:
    return field(builder, value, HEADER - 8)


@intrinsic
def prefetch_object(builder: Builder, value: Int) -> None:
    prefetch(builder, builder.inttoptr(value, WORD.as_pointer()), WORD(0))


@intrinsic
def size_of(builder: Builder, items: Int) -> Int:
    """The length of a list or a tuple, which is the field after the header."""
    return field(builder, items, HEADER)


@intrinsic
def list_item(builder: Builder, items: Int, i: Int) -> Int:
    return call_c(builder, "PyList_GetItem", WORD, items, i)


@intrinsic
def tuple_item(builder: Builder, items: Int, i: Int) -> Int:
    return call_c(builder, "PyTuple_GetItem", WORD, items, i)


@intrinsic
def next_item(builder: Builder, mapping: Int, position: Int, key: Int, value: Int) -> Int:
    """Zero at the end of a dict. The last three arguments are addresses to write to."""
    return builder.sext(call_c(builder, "PyDict_Next", INT, mapping, position, key, value), WORD)


@intrinsic
def as_utf8(builder: Builder, text: Int, length: Int) -> Int:
    """The address of a string's bytes, or zero with an error set. `length` is written to."""
    return call_c(builder, "PyUnicode_AsUTF8AndSize", WORD, text, length)


@intrinsic
def from_float(builder: Builder, number: Int) -> Float:
    return call_c(builder, "PyFloat_AsDouble", ir.DoubleType(), number)


@intrinsic
def from_int(builder: Builder, number: Int) -> Float:
    return call_c(builder, "PyLong_AsDouble", ir.DoubleType(), number)


@intrinsic
def error_occurred(builder: Builder) -> Int:
    return call_c(builder, "PyErr_Occurred", WORD)


@intrinsic
def clear_error(builder: Builder) -> None:
    call_c(builder, "PyErr_Clear", ir.VoidType())


@intrinsic
def call_back(builder: Builder, function: Int, number: Int) -> None:
    """Call function(number), taking the GIL. If it raises, the kernel ends with that error."""
    state = call_c(builder, "PyGILState_Ensure", INT)
    argument = call_c(builder, "PyLong_FromLongLong", WORD, number)
    arguments = call_c(builder, "PyTuple_New", WORD, WORD(1))
    call_c(builder, "PyTuple_SetItem", INT, arguments, WORD(0), argument)
    result = call_c(builder, "PyObject_CallObject", WORD, function, arguments)
    for each in arguments, result:
        call_c(builder, "Py_DecRef", ir.VoidType(), each)  # which accepts a null
    call_c(builder, "PyGILState_Release", ir.VoidType(), state)
    with builder.if_then(builder.icmp_unsigned("==", result, WORD(0)), likely=False):
        builder.ret(INT(-1))  # Numba's status for "a Python exception is set"


@intrinsic
def copy_bytes(builder: Builder, target: Int, source: Int, size: Int) -> None:
    call_c(builder, "memcpy", WORD, target, source, size)
