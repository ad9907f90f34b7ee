"""Inputs that are the same, or nearly so."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from hashlib import blake2b
from itertools import chain, pairwise
from typing import Any

import numpy as np

from latticework.arrays import Ints
from latticework.review.words import word_column

_NUMBER = re.compile(r"\d+")
_ALIKE = 0.5  # the Jaccard similarity of word bigrams from which sequences are near-duplicates


def first_copies(X: Sequence[Any]) -> Ints:
    """For each input, the position of the first that is the same but for case and spacing."""
    column, firsts = word_column(X), dict[Hashable, int]()
    keys = ("".join(words).casefold() if (words := words_of(x, column)) else _digest(x) for x in X)
    return np.array([firsts.setdefault(key, i) for i, key in enumerate(keys)], np.int64)


def first_distinct(X: Iterable[Any], n: int, column: int = 0) -> list[int]:
    """The positions of the first n inputs that are not near-duplicates of an earlier choice."""
    chosen: dict[int, set[Hashable]] = {}
    holders: dict[Hashable, list[int]] = {}  # the choices that have each bigram
    for i, x in enumerate(X):
        own = _bigrams(x, column)
        # A near-duplicate lacks few of these bigrams, so it has one of the rarest (prefix filter).
        lists = sorted((holders.get(bigram, ()) for bigram in own), key=len)
        likely = set(chain.from_iterable(lists[: int((1 - _ALIKE) * len(own)) + 1]))
        if any(_are_alike(own, chosen[j]) for j in likely):
            continue
        chosen[i] = own
        if len(chosen) == n:
            break
        for bigram in own:
            holders.setdefault(bigram, []).append(i)
    return list(chosen)


def _are_alike(first: set[Hashable], second: set[Hashable]) -> bool:
    both = len(first & second)
    return both >= _ALIKE * (len(first) + len(second) - both)


def _bigrams(x: Any, column: int) -> set[Hashable]:
    """All numbers count as one word. An input that is no list of tokens is compared whole."""
    if type(x) is not list:
        return {_digest(x)}
    words = words_of(x, column)
    keys = [_NUMBER.sub("0", word.casefold()) for word in words] if words else map(_digest, x)
    return set(pairwise([None, *keys, None]))


def words_of(x: Any, column: int) -> list[str] | None:
    """None unless the input is a list of words, or of tuples with the word in this column."""
    if type(x) is not list:
        return None
    words = [token[column] if isinstance(token, tuple) else token for token in x]
    return words if all(isinstance(w, str) for w in words) else None


def _digest(x: Any) -> bytes:
    return blake2b(repr(_plain(x)).encode(errors="surrogatepass"), digest_size=16).digest()


def _plain(x: Any) -> Any:
    """With a `repr` that tells all of its content, which that of an array does not."""
    if isinstance(x, str):
        return x
    if isinstance(x, Mapping):
        return sorted((str(key), _plain(value)) for key, value in x.items())
    if isinstance(x, list | tuple):
        return list(map(_plain, x))
    if hasattr(x, "tocsr"):
        rows = x.tocsr()
        return _plain([rows.indptr, rows.indices, rows.data])
    if np.ndim(x):
        array = np.asarray(x)
        return _plain(array.tolist()) if array.dtype == object else (array.shape, array.tobytes())
    return x
