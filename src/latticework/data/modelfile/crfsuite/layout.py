"""The layout of CRFsuite's binary model file, version 100.

After the header come five chunks: the features, the names of the labels and of the attributes, and
for each label and each attribute the features that start from it. A chunk opens with a tag and its
size. Integers are unsigned, 32 bits and little-endian, and nothing is reliably aligned.
"""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAGIC, MODEL_TYPE, VERSION = b"lCRF", b"FOMC", 100
STATE, TRANSITION = 0, 1

HEADER = struct.Struct("<4sI4s9I")
CHUNK = struct.Struct("<4sII")  # the tag, the size with these 12 bytes, and a count
# A feature goes from an attribute (STATE) or from a previous label (TRANSITION) to a label.
FEATURE = np.dtype([("type", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])

# A chunk of names has this header, 256 pairs of offset and size for its hash tables, the records
# (id, length, bytes and a NUL), the tables, and each id's record. Offsets start from the chunk.
NAMES = struct.Struct("<4s5I")  # the tag, size, flags, byte order, ids and their offset
BYTE_ORDER = 0x62445371
N_TABLES = 256
FIRST_RECORD = NAMES.size + 8 * N_TABLES


class Header(NamedTuple):
    """The fields have the names that CRFsuite prints."""

    magic: bytes
    size: int
    type: bytes
    version: int
    num_features: int  # always 0. The chunk has the count
    num_labels: int
    num_attrs: int
    off_features: int
    off_labels: int
    off_attrs: int
    off_labelrefs: int
    off_attrrefs: int


class CrfsuiteModel(NamedTuple):
    labels: list[bytes]
    attributes: list[bytes]
    features: NDArray[Any]  # of FEATURE


def words_of(content: Any) -> NDArray[np.uint32]:
    """A view of a buffer in which item i is the integer that starts at byte i."""
    return np.ndarray(max(len(content) - 3, 0), "<u4", content, strides=(1,))
