"""Reads CRFsuite's binary model file, which has no checksum, trusting no offset and no count."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latticework.arrays import Ints, ranges
from latticework.data.modelfile.crfsuite.layout import (
    BYTE_ORDER,
    CHUNK,
    FEATURE,
    FIRST_RECORD,
    HEADER,
    MAGIC,
    MODEL_TYPE,
    N_TABLES,
    NAMES,
    STATE,
    TRANSITION,
    VERSION,
    Header,
    words_of,
)
from latticework.data.packed_strings import copy_strings


class UnpackedModel(NamedTuple):
    labels: bytes  # in order of id, each ended by a NUL
    attributes: bytes  # likewise, since a list of them would be slow to make
    features: NDArray[Any]


def read_header(content: bytes) -> Header:
    _require(len(content) >= HEADER.size, "the header is incomplete")
    return Header(*HEADER.unpack_from(content))


def unpack_model(content: bytes) -> UnpackedModel:
    """Raises ValueError, with the fault, unless every part agrees with the others."""
    header = read_header(content)
    is_known = (header.magic, header.type, header.version) == (MAGIC, MODEL_TYPE, VERSION)
    _require(is_known, "its type or version is unknown")
    _require(header.size == len(content), f"it has {len(content):,} of {header.size:,} bytes")
    labels = _names(_chunk(content, header.off_labels, b"CQDB"), header.num_labels, "label")
    attributes = _names(_chunk(content, header.off_attrs, b"CQDB"), header.num_attrs, "attribute")
    features = _features(_chunk(content, header.off_features, b"FEAT"), header)
    _check_lists(content, header.off_labelrefs, b"LFRF", header.num_labels, features, TRANSITION)
    _check_lists(content, header.off_attrrefs, b"AFRF", header.num_attrs, features, STATE)
    return UnpackedModel(labels, attributes, features)


def _require(condition: Any, problem: str) -> None:
    if not np.all(condition):
        raise ValueError(problem)


def _chunk(content: bytes, offset: int, tag: bytes) -> bytes:
    problem = f"a {tag.decode()} chunk is not where the header says"
    _require(HEADER.size <= offset <= len(content) - CHUNK.size, problem)
    found, size, _ = CHUNK.unpack_from(content, offset)
    _require(found == tag and CHUNK.size <= size <= len(content) - offset, problem)
    return content[offset : offset + size]


def _words(chunk: bytes, places: Ints, problem: str) -> Ints:
    _require((places >= 0) & (places <= len(chunk) - 4), problem)
    return words_of(chunk)[places].astype(np.int64)


def _array(chunk: bytes, start: int, count: int, problem: str) -> Ints:
    _require(start + 4 * count <= len(chunk), problem)
    return np.frombuffer(chunk, "<u4", count, start).astype(np.int64)


def _features(chunk: bytes, header: Header) -> NDArray[Any]:
    count = CHUNK.unpack_from(chunk)[2]
    fits = len(chunk) == CHUNK.size + count * FEATURE.itemsize
    _require(fits and header.num_features in (0, count), "the number of features is wrong")
    features = np.frombuffer(chunk, FEATURE, count, CHUNK.size)
    _require(features["type"] <= TRANSITION, "a feature has an unknown type")
    n_sources = np.where(features["type"] == STATE, header.num_attrs, header.num_labels)
    _require(features["source"] < n_sources, "a feature starts from nowhere")
    _require(features["label"] < header.num_labels, "a feature has an unknown label")
    _require(np.isfinite(features["weight"]), "a weight is not finite")
    return features


def _names(chunk: bytes, count: int, noun: str) -> bytes:
    problem = f"the table of {noun} names is inconsistent"
    tables = _array(chunk, NAMES.size, 2 * N_TABLES, problem)
    _require(tables[::2] + 8 * tables[1::2] <= len(chunk), problem)
    *_, byte_order, n_ids, ids_offset = NAMES.unpack_from(chunk)
    _require(byte_order == BYTE_ORDER and n_ids == count == tables[1::2].sum() / 2, problem)
    records = _array(chunk, ids_offset, count, problem)
    _require(_words(chunk, records, problem) == np.arange(count), problem)
    starts, lengths = records + 8, _words(chunk, records + 4, problem)
    ends = starts + lengths - 1
    _require((records >= FIRST_RECORD) & (lengths > 0) & (ends < len(chunk)), problem)
    # Records that overlap could make a small file unpack to any size.
    _require(lengths.sum() <= len(chunk), problem)
    content, names = np.frombuffer(chunk, np.uint8).copy(), np.empty(lengths.sum(), np.uint8)
    copy_strings(content, np.column_stack([starts, ends + 1]).ravel(), 2 * np.arange(count), names)
    _require(not content[ends].any() and np.count_nonzero(names == 0) == count, problem)
    return names.tobytes()


def _check_lists(
    content: bytes, offset: int, tag: bytes, n_sources: int, features: NDArray[Any], kind: int
) -> None:
    """CRFsuite finds features through these lists, so they must say what the features say."""
    chunk, problem = _chunk(content, offset, tag), f"the {tag.decode()} chunk is inconsistent"
    slots = _array(chunk, CHUNK.size, CHUNK.unpack_from(chunk)[2], problem)
    _require(len(slots) >= n_sources and not slots[n_sources:].any(), problem)
    lists, wanted = slots[:n_sources] - offset, np.flatnonzero(features["type"] == kind)
    counts = _words(chunk, lists, problem)
    _require(counts.sum() == len(wanted), problem)
    places = np.repeat(lists, counts) + 4 * ranges(np.ones_like(counts), counts)
    ids = _words(chunk, places, problem)
    _require(np.sort(ids) == wanted, problem)
    _require(features["source"][ids] == np.repeat(np.arange(n_sources), counts), problem)
