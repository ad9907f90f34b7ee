"""The parser's features. `moves.py` and `features.py` define the atoms."""

import numpy as np

from latticework.arrays import Ints
from latticework.search.parsing.features import (
    MAX_ATOMS,
    RELATION_COUNTS,
    RELATION_WORDS,
    atom_names,
)
from latticework.search.parsing.moves import MOVE_COUNTS, MOVE_WORDS

MOVE_ATOMS = atom_names(MOVE_WORDS, MOVE_COUNTS)
RELATION_ATOMS = atom_names(RELATION_WORDS, RELATION_COUNTS)

# After Zhang and Nivre (2011), with the pair (s1, s0) treated like the pair (s0, b0).
MOVE_TEMPLATES = """
    bias s0.tag s1.tag b0.tag b1.tag s0.word s1.word b0.word b1.word
    s0.word/s0.tag s1.word/s1.tag b0.word/b0.tag b1.word/b1.tag b2.word/b2.tag
    s0.tag/b0.tag s0.word/b0.word s0.word/s0.tag/b0.tag s0.tag/b0.word/b0.tag
    s1.tag/s0.tag s1.word/s0.word s1.word/s1.tag/s0.tag s1.tag/s0.word/s0.tag
    s0.suffix/s0.tag/b0.tag s0.tag/b0.suffix/b0.tag s1.tag/s0.suffix/s0.tag s1.suffix/s1.tag/s0.tag
    b0.tag/b1.tag b0.tag/b1.tag/b2.tag s0.tag/b0.tag/b1.tag s1.tag/s0.tag/b0.tag
    s2.tag/s1.tag/s0.tag s1.tag/s0.tag/b0.word s0.tag/b0.word/b1.tag s0.tag/b0.tag/b1.word
    s0.tag/b0.tag/b1.tag/b2.tag s1.tag/s0.tag/b0.tag/b1.tag b0.tag/b1.tag/b2.tag/b3.tag
    s0.tag/s0l.tag/b0.tag s0.tag/s0r.tag/b0.tag s0.tag/b0.tag/b0l.tag s0.tag/b0.tag/b0l.word
    s1.tag/s0.tag/s0l.tag s1.tag/s0.tag/s0r.tag s1.tag/s1l.tag/s0.tag s1.tag/s1r.tag/s0.tag
    s1.tag/s0.tag/s0l.word s1.word/s0l.word s0.word/b0l.word s1.tag/s1l.word/s0.tag
    s0.tag/s0l.word/b0.tag s0l.word s0r.word b0l.word s0l2.word b0l2.word s1r.word
    s0.tag/s0l.tag/s0l2.tag s0.tag/s0r.tag/s0r2.tag b0.tag/b0l.tag/b0l2.tag
    s1.tag/s1r.tag/s1r2.tag s1.tag/s1l.tag/s1l2.tag
    s0.tag/s0l.tag/b0.tag/b0l.tag s1.tag/s1l.tag/s0.tag/s0l.tag
    s0.tag/b0.tag/s0-b0 s0.word/s0-b0 b0.word/s0-b0 s1.tag/s0.tag/s1-s0 s1.word/s1-s0 s0.word/s1-s0
    s0.tag/s0.left s0.tag/s0.right b0.tag/b0.left s1.tag/s1.right s1.tag/s1.left
    s0-1.tag/s0.tag/b0.tag s0.tag/s0+1.tag/b0.tag s0.tag/b0-1.tag/b0.tag s1.tag/s1+1.tag/s0.tag
"""

RELATION_TEMPLATES = """
    bias d.word d.tag/side d.word/d.tag/side d.suffix/d.tag/side h.word/side d.word/h.word
    d.tag/h.tag/side d.tag/h.tag/distance d.word/h.tag/side d.tag/h.word/side d.tag/h.suffix/side
    d.suffix/d.tag/h.tag/side d.tag/h.tag/g.tag d-1.tag/d.tag/d+1.tag d-1.word/d.tag d.tag/d+1.word
    d.tag/dl.word d.tag/dl.tag/h.tag/side d.tag/dr.tag/h.tag d.tag/dl2.word dl.word/h.tag/side
    d.tag/dl.tag/dl2.tag/h.tag dl.word/h.word d.tag/before.tag/h.tag/side d.tag/after.tag/h.tag/side
    d.tag/before.word/side d.tag/after.word/side d.tag/hl.word/side d.word/h.suffix/h.tag
    d.tag/after.word/h.suffix
"""


def parse_templates(text: str, atoms: list[str]) -> Ints:
    """(templates, MAX_ATOMS) positions in `atoms`. Raises ValueError for an unknown atom."""
    rows = [[atoms.index(name) for name in item.split("/")] for item in text.split()]
    if not rows or max(map(len, rows)) > MAX_ATOMS:
        raise ValueError("the parser's templates are malformed")
    return np.array([row + [0] * (MAX_ATOMS - len(row)) for row in rows], np.uint8)
