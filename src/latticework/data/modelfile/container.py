"""The model file: a zip of a JSON header and .npy arrays, with no pickle.

Members are stored, not compressed. Weights barely shrink, and a stored member can never unpack to
more than the size of its file. The zip's checksums catch damage.
"""

import io
import json
import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from latticework.data.io.output import StrPath, atomic_output, is_stream
from latticework.errors import InputError
from latticework.limits import MODEL_MB

FORMAT_VERSION = 2

_FORMAT_NAME = "latticework-model"
_MANIFEST = "header.json"
_FOREIGN = "not a latticework model. Give a file that `latticework train` or `save` wrote"

# What zipfile, json and NumPy raise on bytes that they cannot parse.
_PARSE_ERRORS = (
    zipfile.BadZipFile,
    EOFError,
    KeyError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
)


class StoredModel(NamedTuple):
    kind: str
    header: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    name: str  # What messages call the file.


def write_model(
    target: StrPath | BinaryIO, kind: str, header: dict[str, Any], arrays: dict[str, NDArray[Any]]
) -> None:
    """Write a model. The same content gives the same bytes, and a path is replaced atomically."""
    if isinstance(target, str | os.PathLike):
        write = write_model if is_stream(Path(target)) else _pack
        with atomic_output(target) as file:
            write(file, kind, header, arrays)
    else:  # An archive goes back to fill in its sizes, which a stream may not allow.
        _pack(buffer := io.BytesIO(), kind, header, arrays)
        target.write(buffer.getbuffer())


def read_model(source: StrPath | bytes | BinaryIO) -> StoredModel:
    """Read a model from a path, bytes or a binary file. A file that is unusable is InputError."""
    with opened(source) as (file, name):
        return parse_model(file, name)


@contextmanager
def opened(source: StrPath | bytes | BinaryIO) -> Iterator[tuple[BinaryIO, str]]:
    """A model as a file that can seek, and what messages call it."""
    if isinstance(source, str | os.PathLike) and Path(source).is_file():
        _check_size(Path(source).stat().st_size, os.fspath(source))
        with Path(source).open("rb") as file:
            yield file, os.fspath(source)
    else:
        content, name = read_content(source)
        yield io.BytesIO(content), name


def starts_with(file: BinaryIO, magic: bytes) -> bool:
    found = file.read(len(magic))
    file.seek(0)
    return found == magic


def read_content(source: StrPath | bytes | BinaryIO) -> tuple[bytes, str]:
    """A model's bytes, and what messages call them."""
    if isinstance(source, str | os.PathLike):
        _check_size(Path(source).stat().st_size, os.fspath(source))
        with Path(source).open("rb") as file:
            return _read_bounded(file, os.fspath(source)), os.fspath(source)
    if isinstance(source, bytes | bytearray | memoryview):  # databases give blobs as any of these
        _check_size(len(source), "<model bytes>")
        return bytes(source), "<model bytes>"
    name = str(getattr(source, "name", "<model stream>"))
    if isinstance(source, io.TextIOBase):
        raise InputError('the file is open as text. Open it with the mode "rb"', name)
    return _read_bounded(source, name), name


def _read_bounded(file: BinaryIO, name: str) -> bytes:
    """A pipe or a device tells no size beforehand."""
    content = io.BytesIO()
    while piece := file.read(1 << 22):
        _check_size(content.tell() + len(piece), name)
        content.write(piece)
    return content.getvalue()


def _check_size(n_bytes: int, name: str) -> None:
    MODEL_MB.check(n_bytes // 10**6, "the model has {} MB", "Check that it is the right file", name)


def parse_model(file: BinaryIO, name: str) -> StoredModel:
    if not starts_with(file, b"PK"):
        raise InputError(_FOREIGN, name)
    try:
        return _unpack(file, name)
    except InputError:
        raise
    except _PARSE_ERRORS as error:
        problem = f"the model is damaged or cut short ({error}). Copy it again, or train it again"
        raise InputError(problem, name) from error


def _pack(
    file: BinaryIO, kind: str, header: dict[str, Any], arrays: dict[str, NDArray[Any]]
) -> None:
    manifest = {
        "format": _FORMAT_NAME,
        "version": FORMAT_VERSION,
        "kind": kind,
        "arrays": sorted(arrays),
        "header": header,
    }
    # Not ASCII escapes: reading those back would join two lone surrogates into one character.
    text = json.dumps(manifest, ensure_ascii=False, separators=(",", ":"))
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_member(_MANIFEST), text.encode("utf-8", "surrogatepass"))
        for key in sorted(arrays):
            with archive.open(_member(f"{key}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(arrays[key], order="C"), (1, 0), False)


def _member(name: str) -> zipfile.ZipInfo:
    """An entry that depends on neither the clock nor the operating system."""
    info = zipfile.ZipInfo(name)
    info.create_system = 3
    info.external_attr = 0o644 << 16
    return info


def _unpack(file: BinaryIO, name: str) -> StoredModel:
    with zipfile.ZipFile(file) as archive:
        if _MANIFEST not in archive.namelist():
            raise InputError(_FOREIGN, name)
        _check_sizes(archive, file.seek(0, os.SEEK_END))
        manifest = json.loads(archive.read(_MANIFEST).decode("utf-8", "surrogatepass"))
        _check_manifest(manifest, name)
        keys = dict.fromkeys(manifest["arrays"])
        arrays = {key: _array(archive, archive.getinfo(f"{key}.npy")) for key in keys}
    return StoredModel(manifest["kind"], manifest["header"], arrays, name)


def _check_sizes(archive: zipfile.ZipFile, file_size: int) -> None:
    members = archive.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("it has compressed members")
    if sum(max(member.file_size, member.compress_size) for member in members) > file_size:
        raise ValueError("its members claim more bytes than the file has")


def _check_manifest(manifest: Any, name: str) -> None:
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT_NAME:
        raise InputError(_FOREIGN, name)
    version = manifest["version"]
    if type(version) is not int or version < 1:
        raise ValueError(f"its format version is {version!r}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"the model has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade latticework",
            name,
        )
    for key, expected in (("kind", str), ("header", dict), ("arrays", list)):
        if not isinstance(manifest[key], expected):
            raise ValueError(f"its {key!r} entry has the wrong type")


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    """Parse an .npy member. Unlike `np.load`, check the claimed shape before allocating."""
    with archive.open(member) as stream:
        if npy.read_magic(stream) != (1, 0):
            raise ValueError("an array has an unknown .npy version")
        shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
        if fortran_order or dtype.hasobject:
            raise ValueError("an array is not plain data in row order")
        if math.prod(shape) * dtype.itemsize != member.file_size - stream.tell():
            raise ValueError(f"an array's shape {shape} disagrees with its size")
        stream.seek(0)
        return npy.read_array(stream).astype(dtype.newbyteorder("="), copy=False)
