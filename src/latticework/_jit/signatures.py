"""The types of a call's arguments, which decide the machine code that serves it."""

import json
from collections.abc import Callable, Iterator
from pkgutil import resolve_name
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

# A parameter that takes any Python object. The kernel gets its address, for use with `cpython`.
PyObject: TypeAlias = Annotated[Any, "object"]

_BY_ANNOTATION = {bool: "bool", int: "int", float: "float", PyObject: "object"}


class ArrayType(NamedTuple):
    dtype: str
    ndim: int
    layout: str  # "C", "F", or "A" for any strides
    writable: bool

    def __str__(self) -> str:
        return f"{self.dtype} {self.ndim} {self.layout}{'' if self.writable else ' read-only'}"


class Signature(NamedTuple):
    """A kernel with the types of its arguments, or a named tuple with those of its fields."""

    owner: Any
    members: tuple["str | ArrayType | Signature", ...]

    def owners(self) -> Iterator[Any]:
        yield self.owner
        for member in self.members:
            if isinstance(member, Signature):
                yield from member.owners()

    def __str__(self) -> str:
        return json.dumps(_to_json(self))


def constants(signature: Signature) -> tuple[Any, ...]:
    """The objects that an entry needs, whose addresses differ from process to process."""
    return NotImplemented, RuntimeError, np.ndarray, *signature.owners()


def describe(owner: Callable[..., Any], values: tuple[Any, ...]) -> Signature:
    """Raises TypeError for a value that compiled code cannot take."""
    annotations = {k: v for k, v in owner.__annotations__.items() if k != "return"}
    if len(values) != len(annotations):
        raise TypeError(
            f"{owner.__name__} has {len(annotations)} annotated parameters, "
            f"and got {len(values)} arguments"
        )
    members = (
        _BY_ANNOTATION.get(annotation) or _describe_value(value, f"{name} of {owner.__name__}")
        for (name, annotation), value in zip(annotations.items(), values, strict=True)
    )
    return Signature(owner, tuple(members))


def _describe_value(value: Any, subject: str) -> ArrayType | Signature:
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return describe(type(value), value)
    if not (isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.dtype.isnative):
        raise TypeError(f"{subject} must be an array of numbers or a named tuple, not {value!r}")
    flags = value.flags
    layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
    return ArrayType(value.dtype.name, value.ndim, layout, flags.writeable)


def parse(text: str) -> Signature:
    """The inverse of `str`. It imports the modules that the text names."""
    signature: Signature = _from_json(json.loads(text))
    return signature


def _to_json(member: str | ArrayType | Signature) -> Any:
    if not isinstance(member, Signature):
        return str(member)
    name = f"{member.owner.__module__}:{member.owner.__qualname__}"
    return [name, *map(_to_json, member.members)]


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return Signature(resolve_name(value[0]), tuple(map(_from_json, value[1:])))
    if " " not in value:
        return value
    dtype, ndim, layout, *read_only = value.split()
    return ArrayType(dtype, int(ndim), layout, not read_only)
