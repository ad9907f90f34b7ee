"""Makes trees projective by lifting arcs (Nivre and Nilsson 2005)."""

from latticework._jit import inner, kernel
from latticework.arrays import Ints


@inner
def _is_non_projective(heads: Ints, word: int) -> bool:
    """Whether a word between this one and its head does not descend from that head."""
    head = heads[word - 1]
    low, high = min(word, head), max(word, head)
    for between in range(low + 1, high):
        ancestor = heads[between - 1]
        # If there is such a word, then there is one whose own head is outside the span.
        if not low <= ancestor <= high:
            while ancestor != 0 and ancestor != head:
                ancestor = heads[ancestor - 1]
            if ancestor != head:
                return True
    return False


@kernel
def lift_arcs(offsets: Ints, all_heads: Ints) -> None:
    """In each tree, move the shortest non-projective arc to the head's head, until none is left."""
    for i in range(len(offsets) - 1):
        heads = all_heads[offsets[i] : offsets[i + 1]]
        while True:
            lifted, shortest = 0, len(heads) + 1
            for word in range(1, len(heads) + 1):
                length = abs(heads[word - 1] - word)
                if length < shortest and _is_non_projective(heads, word):
                    lifted, shortest = word, length
            if not lifted:
                break
            heads[lifted - 1] = heads[heads[lifted - 1] - 1]
