"""Writes spans as tags, from each scheme's definition and without the code under test."""

from itertools import accumulate

import numpy as np
from hypothesis import strategies as st

SCHEMES = ["IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU", "BMES"]

# The prefixes of a span of one token, then of the first, middle and last token of a longer one.
PREFIXES = {
    "IO": "IIII",
    "IOB1": "IIII",
    "IOE1": "IIII",
    "IOB2": "BBII",
    "IOE2": "EIIE",
    "IOBES": "SBIE",
    "BILOU": "UBIL",
    "BMES": "SBME",
}


def write(spans, length, scheme):
    """Tags for spans given as (start, stop, type)."""
    single, first, middle, last = PREFIXES[scheme]
    tags = ["O"] * length
    for start, stop, name in spans:
        size = stop - start
        prefixes = [single] if size == 1 else [first, *middle * (size - 2), last]
        if scheme == "IOB1" and any((end, other) == (start, name) for _, end, other in spans):
            prefixes[0] = "B"
        if scheme == "IOE1" and any((begin, other) == (stop, name) for begin, _, other in spans):
            prefixes[-1] = "E"
        tags[start:stop] = [f"{prefix}-{name}" if name else prefix for prefix in prefixes]
    return tags


def lay_out(pieces):
    """Spans and the total length, from consecutive (size, type or None) pieces."""
    edges = [0, *accumulate(size for size, _ in pieces)]
    spans = [(edges[i], edges[i + 1], name) for i, (_, name) in enumerate(pieces)]
    return [span for span in spans if span[2] is not None], edges[-1]


def span_lists(length, types=("PER", "ARGM-LOC")):
    """A strategy for the spans of one sequence of this length."""
    pieces = st.lists(st.tuples(st.integers(1, 3), st.sampled_from([None, *types])), max_size=8)
    return pieces.map(lambda drawn: [span for span in lay_out(drawn)[0] if span[1] <= length])


def flatten(sequences):
    """The labels, flat label ids and offsets of nested labels."""
    labels = list(dict.fromkeys(tag for row in sequences for tag in row if tag is not None))
    numbers = {None: -1} | {label: number for number, label in enumerate(labels)}
    ids = np.array([numbers[tag] for row in sequences for tag in row], np.int32)
    return labels, ids, np.array([0, *accumulate(map(len, sequences))])


def read_column(path, column):
    blocks = path.read_text(encoding="latin-1").strip().split("\n\n")
    return [[row.split(" ")[column] for row in block.split("\n")] for block in blocks]


def rows(*lines):
    """Nested labels from one string per sequence, with _ for an unlabelled token."""
    return [[None if tag == "_" else tag for tag in line.split()] for line in lines]
