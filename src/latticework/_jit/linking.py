"""Putting object code into memory, and handing its entry to Python.

LLVM's loader can do that on any system, but importing it takes 45 MB, and half as long as importing
NumPy. On x86-64 Linux, where servers run, little enough is needed that it is done here: in the
large code model, every reference is a 64-bit address (System V psABI, sections 3.5.1 and 4.4).
"""

import ctypes
import mmap
import struct
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from latticework._jit import machine

T = TypeVar("T")

_METH_FASTCALL = 0x80
_ELF_64, _X86_64 = b"\x7fELF\x02\x01", b"\x3e\x00"
_SYMBOLS, _RELOCATIONS, _BITS = 2, 4, 1  # types of section
_WRITABLE, _LOADED = 0x1, 0x2  # its flags
_ADDRESS = 1  # R_X86_64_64, a type of relocation


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int  # of symbols, the section of their names
    info: int  # of relocations, the section that they change
    alignment: int
    entry_size: int


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_DEFINITIONS: dict[str, _MethodDef] = {}


def _immortal(owner: T) -> T:
    """For memory that a built-in function points into, and holds no reference to.

    A global would not do: as Python exits, it may free those before the function.
    """
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))
    return owner


def builtin(symbol: str, code: bytes, constants: tuple[Any, ...]) -> Callable[..., Any]:
    """Load object code, and return its entry as a built-in function whose `self` is `constants`."""
    if symbol not in _DEFINITIONS:
        address = _link_elf(symbol, code) or _link_with_llvm(symbol, code)
        _DEFINITIONS[symbol] = _immortal(_MethodDef(symbol.encode(), address, _METH_FASTCALL, None))
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, *(ctypes.c_void_p,) * 3)
    new_function = prototype(("PyCFunction_NewEx", ctypes.pythonapi))
    definition = ctypes.addressof(_DEFINITIONS[symbol])
    return new_function(definition, id(constants), None)  # type: ignore[no-any-return]


def _link_elf(symbol: str, code: bytes) -> int | None:
    """The entry's address, or None if the code needs more than addresses filled in."""
    if not code.startswith(_ELF_64) or code[18:20] != _X86_64:
        return None
    first, count = struct.unpack_from("<Q12xH", code, 40)
    headers = struct.iter_unpack("<IIQQQQIIQQ", code[first : first + 64 * count])
    sections = list(map(_Section._make, headers))
    # Code and constants. Unwinding tables have a type of their own, and nothing here unwinds.
    loaded = {i for i, s in enumerate(sections) if s.type == _BITS and s.flags & _LOADED}
    fixes = [
        (sections[table.info].offset + at, kind, target, addend)
        for table in sections
        if table.type == _RELOCATIONS and table.info in loaded
        for at, kind, target, addend in struct.iter_unpack("<QIIq", _content(code, table))
    ]
    if any(s.flags & _WRITABLE for s in sections) or any(fix[1] != _ADDRESS for fix in fixes):
        return None
    # The file is copied whole, since each section's offset in it is already aligned.
    memory = _immortal(mmap.mmap(-1, len(code), flags=mmap.MAP_PRIVATE))
    memory.write(code)
    base = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    symbols = _symbols(code, sections, base)
    for at, _, target, addend in fixes:
        struct.pack_into("<Q", memory, at, symbols[target][1] + addend)
    protection = mmap.PROT_READ | mmap.PROT_EXEC
    if _process().mprotect(ctypes.c_void_p(base), ctypes.c_size_t(len(code)), protection):
        raise OSError("this process may not run compiled code from memory")
    return dict(symbols)[symbol]


def _symbols(code: bytes, sections: list[_Section], base: int) -> list[tuple[str, int]]:
    """Each one's name and address. Those of no section are Python's, or the C library's."""
    table = next(section for section in sections if section.type == _SYMBOLS)
    names, found = _content(code, sections[table.link]), []
    for start, section, value in struct.iter_unpack("<I2xHQ8x", _content(code, table)):
        name = names[start : names.index(0, start)].decode()
        if name and not section:
            value = ctypes.cast(_process()[name], ctypes.c_void_p).value
        elif section < len(sections):
            value += base + sections[section].offset
        found.append((name, value))
    return found


def _content(code: bytes, section: _Section) -> bytes:
    return code[section.offset : section.offset + section.size]


@cache
def _process() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _link_with_llvm(symbol: str, code: bytes) -> int:
    from llvmlite.binding import ObjectFileRef

    _engine().add_object_file(ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return int(_engine().get_function_address(symbol))


@cache
def _engine() -> Any:
    from llvmlite.binding import create_mcjit_compiler, parse_assembly

    return _immortal(create_mcjit_compiler(parse_assembly(""), machine.host().machine()))
