"""Hashed features for the parser. An atom is one fact, and a template joins up to four atoms.

Saved models name atoms in their templates, so an atom never changes its meaning.
"""

from numpy import uint64

from latticework._jit import inner, kernel
from latticework.arrays import Ints

VIEWS = ("word", "tag", "suffix")  # the columns of `words`
N_VIEWS = len(VIEWS)
MAX_ATOMS = 4

# A word, its head and the head's head, its neighbours, its outermost dependents, the second from
# the left, its siblings on each side, and the head's first dependent.
RELATION_WORDS = ("d", "h", "g", "d-1", "d+1", "dl", "dr", "dl2", "before", "after", "hl")
RELATION_COUNTS = ("distance", "side")
_N_RELATION_WORDS = len(RELATION_WORDS)


def atom_names(words: tuple[str, ...], counts: tuple[str, ...]) -> list[str]:
    """The atoms in the order in which kernels fill them. The first, always 0, pads a template."""
    return ["bias", *(f"{word}.{view}" for word in words for view in VIEWS), *counts]


@inner
def set_word(atoms: Ints, place: int, words: Ints, first: int, word: int) -> None:
    """Fill the atoms of a word, which counts from 1 in its sentence. 0 stands for none."""
    for view in range(N_VIEWS):
        atoms[1 + place * N_VIEWS + view] = words[first + word - 1, view] if word > 0 else -1


@inner
def distance_class(distance: int) -> int:
    return distance if distance < 6 else 6 if distance < 10 else 7


@kernel
def join_atoms(atoms: Ints, templates: Ints, keys: Ints) -> None:
    """A key of 31 bits for each row of `templates`, which holds positions in `atoms`."""
    for i in range(len(templates)):
        key = uint64(i + 1)
        for j in range(MAX_ATOMS):
            key = (key ^ uint64(atoms[templates[i, j]])) * uint64(0x9E3779B97F4A7C15)
            key ^= key >> uint64(32)
        keys[i] = key & uint64(0x7FFFFFFF)


@kernel
def relation_keys(
    offsets: Ints, words: Ints, heads: Ints, templates: Ints, atoms: Ints, links: Ints, keys: Ints
) -> None:
    """Fill `keys` (tokens, templates). `links` is scratch: (4, the longest sentence + 1)."""
    leftmost, rightmost, before, after = links[0], links[1], links[2], links[3]
    for i in range(len(offsets) - 1):
        first, n = offsets[i], offsets[i + 1] - offsets[i]
        for word in range(n + 1):
            leftmost[word] = rightmost[word] = after[word] = 0
        for word in range(1, n + 1):
            head = heads[first + word - 1]
            before[word] = rightmost[head]
            after[rightmost[head]] = rightmost[head] = word
            if not leftmost[head]:
                leftmost[head] = word
        after[0] = 0
        for word in range(1, n + 1):
            head = heads[first + word - 1]
            places = (
                word,
                head,
                heads[first + head - 1] if head else 0,
                word - 1,
                word + 1 if word < n else 0,
                leftmost[word],
                rightmost[word],
                after[leftmost[word]],
                before[word],
                after[word],
                leftmost[head],
            )
            for place in range(_N_RELATION_WORDS):
                set_word(atoms, place, words, first, places[place])
            side = 0 if head == 0 else 1 if head > word else -1
            atoms[-2], atoms[-1] = side * distance_class(abs(head - word)), side
            join_atoms(atoms, templates, keys[first + word - 1])
