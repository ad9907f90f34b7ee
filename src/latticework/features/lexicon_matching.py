"""Finds the runs of tokens whose joined text is an entry. Sorted entries serve as a trie."""

from numpy import uint64

from latticework._jit import inner, kernel
from latticework.arrays import Ints
from latticework.features.strings import Strings


@inner
def _bound(entries: Strings, low: int, high: int, depth: int, word: Ints, is_upper: bool) -> int:
    """Among entries that share `depth` bytes, where those that go on with `word` start or end."""
    while low < high:
        middle = (low + high) >> 1
        start, stop = entries.offsets[middle] + depth, entries.offsets[middle + 1]
        is_before = is_upper
        for k in range(len(word)):
            if start + k >= stop or entries.blob[uint64(start + k)] != word[k]:
                is_before = start + k >= stop or entries.blob[uint64(start + k)] < word[k]
                break
        if is_before:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def find_matches(
    entries: Strings,  # sorted
    owners: Ints,  # (entries,): the lexicon of each
    words: Strings,  # the distinct ones
    codes: Ints,  # (tokens,): into `words`
    offsets: Ints,  # (sequences + 1,)
    firsts: Ints,  # (words, 2), scratch: the entries that start with each word
    latest: Ints,  # (lexicons, 3), zeros: the last match of each, as its start, stop and row
    out: Ints,  # (room, 3): start, stop and lexicon
) -> int:
    """Lists the matches that lie in no other of their lexicon, and counts those without room."""
    for w in range(len(firsts)):
        word = words.blob[words.offsets[w] : words.offsets[w + 1]]
        firsts[w, 0] = _bound(entries, 0, len(owners) if len(word) else 0, 0, word, False)
        firsts[w, 1] = _bound(entries, firsts[w, 0], len(owners) if len(word) else 0, 0, word, True)
    n_found = 0
    for i in range(len(offsets) - 1):
        for start in range(offsets[i], offsets[i + 1]):
            low, high, depth, t = firsts[codes[start], 0], firsts[codes[start], 1], 0, start
            while low < high and t < offsets[i + 1]:
                word = words.blob[words.offsets[codes[t]] : words.offsets[codes[t] + 1]]
                if t > start:
                    low = _bound(entries, low, high, depth, word, False)
                    high = _bound(entries, low, high, depth, word, True)
                depth, t = depth + len(word), t + 1
                while low < high and entries.offsets[low + 1] - entries.offsets[low] == depth:
                    n_found = _note(start, t, owners[low], latest, out, n_found)
                    low += 1
    return n_found


@inner
def _note(start: int, stop: int, lexicon: int, latest: Ints, out: Ints, n_found: int) -> int:
    last = latest[lexicon]
    if stop <= last[1]:
        return n_found
    if last[1] == 0 or last[0] != start:  # or else it takes the place of a shorter one
        last[2], n_found = n_found, n_found + 1
    last[0], last[1] = start, stop
    if last[2] < len(out):
        out[last[2], 0], out[last[2], 1], out[last[2], 2] = start, stop, lexicon
    return n_found
