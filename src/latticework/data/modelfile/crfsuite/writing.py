"""Writes CRFsuite's binary model file, byte for byte as CRFsuite would."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from latticework.arrays import Ints, offsets_from_lengths, offsets_of
from latticework.data.modelfile.crfsuite.hashing import hash_names, place_names
from latticework.data.modelfile.crfsuite.layout import (
    BYTE_ORDER,
    CHUNK,
    FIRST_RECORD,
    HEADER,
    MAGIC,
    MODEL_TYPE,
    N_TABLES,
    NAMES,
    STATE,
    TRANSITION,
    VERSION,
    CrfsuiteModel,
    words_of,
)

_MAX_BYTES = 2**32 - 1


def pack_model(model: CrfsuiteModel) -> bytes:
    labels, attributes, features = model
    # A feature is listed once. A name has a record, two slots, an id and a list of its own.
    size = (features.itemsize + 4) * len(features) + 3 * FIRST_RECORD
    size += sum(37 * len(names) + sum(map(len, names)) for names in (labels, attributes))
    if size > _MAX_BYTES:
        raise ValueError("the model is over the 4 GB that CRFsuite's format holds; raise l1 or c1")
    content, offsets = bytearray(HEADER.size), []
    for chunk in _chunk(b"FEAT", len(features), features), _names(labels), _names(attributes):
        offsets.append(len(content))
        content += chunk
    content += bytes(-len(content) % 4)
    for tag, kind, n_sources, n_spare in (
        (b"LFRF", TRANSITION, len(labels), 2),
        (b"AFRF", STATE, len(attributes), 0),
    ):
        offsets.append(len(content))
        words = _lists(features, kind, n_sources, n_spare, len(content) + CHUNK.size)
        content += _chunk(tag, n_sources + n_spare, words.astype("<u4"))
    counts = 0, len(labels), len(attributes)
    HEADER.pack_into(content, 0, MAGIC, len(content), MODEL_TYPE, VERSION, *counts, *offsets)
    return bytes(content)


def _chunk(tag: bytes, count: int, items: NDArray[Any]) -> bytes:
    return CHUNK.pack(tag, CHUNK.size + items.nbytes, count) + items.tobytes()


def _lists(features: NDArray[Any], kind: int, n_sources: int, n_spare: int, start: int) -> Ints:
    """The words from byte `start`: each source's offset, then for each a count and feature ids."""
    ids = np.flatnonzero(features["type"] == kind)
    sources = features["source"][ids]
    counts = np.bincount(sources, minlength=n_sources)
    firsts = offsets_from_lengths(counts)[:-1]
    lists = np.insert(ids[np.argsort(sources, kind="stable")], firsts, counts)
    offsets = start + 4 * (n_sources + n_spare + firsts + np.arange(n_sources))
    return np.concatenate([offsets, np.zeros(n_spare, np.int64), lists])


def _names(names: list[bytes]) -> bytes:
    # Each name is followed by its NUL and by room for the next record's id and length.
    records = bytearray(bytes(9).join([b"", *names, b""])[1:-8])
    lengths = np.diff(offsets_of(names)) + 1
    starts = offsets_from_lengths(lengths + 8)[:-1]
    words_of(records)[starts], words_of(records)[starts + 4] = np.arange(len(names)), lengths

    hashes = np.empty(len(names), np.int64)
    hash_names(np.frombuffer(records, np.uint8), starts + 8, lengths, hashes)
    sizes = 2 * np.bincount(hashes % N_TABLES, minlength=N_TABLES)
    bounds, owners = offsets_from_lengths(sizes), np.full(2 * len(names), -1, np.int64)
    place_names(hashes, bounds, owners)
    offsets = FIRST_RECORD + starts
    slots = np.where(owners[:, None] >= 0, np.c_[hashes, offsets][owners], 0)

    first_slot = FIRST_RECORD + len(records)
    tables = np.c_[np.where(sizes > 0, first_slot + 8 * bounds[:-1], 0), sizes]
    first_id = first_slot + 8 * len(slots)
    size = first_id + 4 * len(names)
    header = NAMES.pack(b"CQDB", size, 0, BYTE_ORDER, len(names), first_id if names else 0)
    before, after = tables.astype("<u4"), np.r_[slots.ravel(), offsets].astype("<u4")
    return b"".join([header, before.tobytes(), records, after.tobytes()])
