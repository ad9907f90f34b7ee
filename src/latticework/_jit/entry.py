"""The way into a kernel from Python: a built-in function, written in LLVM's language.

It reads arrays straight from NumPy's C structures, which stay the same throughout NumPy 2, and
returns NotImplemented unless every argument has exactly the signature's type. The caller then tries
the kernel's other entries. A call costs a few nanoseconds for each array.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.np.arrayobj import populate_array

from latticework._jit.cpython import HEADER, INT, WORD, call_c, field, type_of
from latticework._jit.records import field_address, numba_type
from latticework._jit.signatures import ArrayType, Signature, constants

_BYTE = ir.IntType(8)
# Offsets in `PyArrayObject_fields` and `PyArray_Descr`, and the flags, from ndarraytypes.h.
_DATA, _NDIM, _SHAPE, _STRIDES, _, _DTYPE, _FLAGS = range(HEADER, HEADER + 56, 8)
_KIND, _BYTE_ORDER, _ITEM_SIZE = HEADER + 8, HEADER + 10, HEADER + 24
_C_ORDER, _F_ORDER, _WRITABLE = 0x1, 0x2, 0x400
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")


def entry_module(kernel: Signature, symbol: str, body: Any) -> Any:
    """`body` is Numba's `CompileResult` for the kernel."""
    module = cpu_target.target_context.create_module(symbol)
    # PyObject *entry(PyObject *self, PyObject **arguments, Py_ssize_t count)
    function = ir.Function(module, ir.FunctionType(WORD, [WORD] * 3), symbol)
    _Entry(function, kernel).write(body)
    return module


class _Entry:
    def __init__(self, function: Any, kernel: Signature) -> None:
        self.kernel, self.context = kernel, cpu_target.target_context
        self.constants, self.arguments, self.count = function.args
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.mismatch = function.append_basic_block("mismatch")
        with self.builder.goto_block(self.mismatch):
            self.builder.ret(self._build_value("O", self._constant(NotImplemented)))

    def write(self, body: Any) -> None:
        builder, members = self.builder, self.kernel.members
        self._require(self.count, len(members))
        values = [
            self._unbox(member, field(builder, self.arguments, 8 * i))
            for i, member in enumerate(members)
        ]
        self._pass_error_on()  # a number could not be converted
        thread = None if "object" in members else call_c(builder, "PyEval_SaveThread", WORD)
        status, result = self.context.call_internal_no_propagate(
            builder, body.fndesc, body.signature, values
        )
        if thread:
            call_c(builder, "PyEval_RestoreThread", ir.VoidType(), thread)
        with builder.if_then(status.is_error, likely=False):
            self._pass_error_on()  # that of a Python function which the kernel called
            message = self._text(f"the kernel {self.kernel.owner.__name__} raised an exception")
            call_c(builder, "PyErr_SetString", ir.VoidType(), self._constant(RuntimeError), message)
            builder.ret(WORD(0))
        builder.ret(self._box(body.signature.return_type, result))

    def _pass_error_on(self) -> None:
        error = call_c(self.builder, "PyErr_Occurred", WORD)
        with self.builder.if_then(self.builder.icmp_unsigned("!=", error, WORD(0)), likely=False):
            self.builder.ret(WORD(0))

    def _require(self, value: Any, wanted: Any, comparison: str = "==") -> None:
        wanted = value.type(wanted) if isinstance(wanted, int) else wanted
        matches = self.builder.append_basic_block()
        test = self.builder.icmp_unsigned(comparison, value, wanted)
        self.builder.cbranch(test, matches, self.mismatch)
        self.builder.position_at_end(matches)

    def _constant(self, value: Any) -> Any:
        position = WORD(constants(self.kernel).index(value))
        return call_c(self.builder, "PyTuple_GetItem", WORD, self.constants, position)

    def _text(self, text: str) -> Any:
        return self.builder.ptrtoint(
            self.context.insert_const_string(self.builder.module, text), WORD
        )

    def _unbox(self, member: str | ArrayType | Signature, value: Any) -> Any:
        builder = self.builder
        if isinstance(member, Signature):
            block = cgutils.alloca_once(
                builder, self.context.get_value_type(numba_type(member)).pointee
            )
            self._fill_record(member, value, block)
            return block
        if isinstance(member, ArrayType):
            return self._unbox_array(member, value)
        if member == "bool":
            return builder.icmp_signed("!=", call_c(builder, "PyObject_IsTrue", INT, value), INT(0))
        if member == "float":
            return call_c(builder, "PyFloat_AsDouble", ir.DoubleType(), value)
        return call_c(builder, "PyLong_AsLongLong", WORD, value) if member == "int" else value

    def _fill_record(self, record: Signature, value: Any, block: Any) -> None:
        builder = self.builder
        self._require(type_of(builder, value), self._constant(record.owner))
        for i, member in enumerate(record.members):
            item = call_c(builder, "PyTuple_GetItem", WORD, value, WORD(i))
            if isinstance(member, Signature):
                self._fill_record(member, item, field_address(builder, block, i))
            else:
                builder.store(self._unbox(member, item), field_address(builder, block, i))

    def _unbox_array(self, array: ArrayType, value: Any) -> Any:
        builder, kind, size = self.builder, numba_type(array), np.dtype(array.dtype).itemsize
        self._check_array(array, value)
        struct = self.context.make_array(kind)(self.context, builder)
        shape, strides = (
            [field(builder, field(builder, value, offset), 8 * i) for i in range(array.ndim)]
            for offset in (_SHAPE, _STRIDES)
        )
        data = field(builder, value, _DATA, struct.data.type)
        populate_array(struct, data, shape, strides, WORD(size), meminfo=None)
        return struct._getvalue()

    def _check_array(self, array: ArrayType, value: Any) -> None:
        builder, dtype = self.builder, np.dtype(array.dtype)
        kinds = type_of(builder, value), self._constant(np.ndarray)
        self._require(call_c(builder, "PyType_IsSubtype", INT, *kinds), 0, "!=")
        self._require(field(builder, value, _NDIM, INT), array.ndim)
        found = field(builder, value, _DTYPE)
        self._require(field(builder, found, _KIND, _BYTE), ord(dtype.kind))
        self._require(field(builder, found, _BYTE_ORDER, _BYTE), _SWAPPED, "!=")
        self._require(field(builder, found, _ITEM_SIZE), dtype.itemsize)
        tested = _C_ORDER | _F_ORDER * (array.layout != "C") | _WRITABLE
        wanted = {"C": _C_ORDER, "F": _F_ORDER, "A": 0}[array.layout] | _WRITABLE * array.writable
        self._require(builder.and_(field(builder, value, _FLAGS, INT), INT(tested)), wanted)

    def _box(self, kind: Any, value: Any) -> Any:
        builder = self.builder
        if kind == types.none:
            return self._build_value("")
        if isinstance(kind, types.BaseTuple):
            items = map(self._box, kind, cgutils.unpack_tuple(builder, value))
            return self._build_value(f"({'N' * len(kind)})", *items)
        name, wide = {
            types.Boolean: ("PyBool_FromLong", types.int64),
            types.Integer: ("PyLong_FromLongLong", types.int64),
            types.Float: ("PyFloat_FromDouble", types.float64),
        }[type(types.unliteral(kind))]
        return call_c(builder, name, WORD, self.context.cast(builder, value, kind, wide))

    def _build_value(self, form: str, *items: Any) -> Any:
        kind = ir.FunctionType(WORD, [WORD], var_arg=True)
        build = cgutils.get_or_insert_function(self.builder.module, kind, "Py_BuildValue")
        return self.builder.call(build, [self._text(form), *items])
