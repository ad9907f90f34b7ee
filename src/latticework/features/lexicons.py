"""Word lists, and the attributes of the tokens that match their entries.

An entry matches a run of tokens with the same joined text, so it does not matter where either is
cut: "St. Louis" matches two tokens, three, or a token for each character.
"""

import os
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from latticework.arrays import Ints, narrowed, offsets_from_lengths, ranges, split
from latticework.errors import faults_in
from latticework.features.lexicon_matching import find_matches
from latticework.features.sequences import show
from latticework.features.strings import Strings
from latticework.features.word_files import read_word_list, read_word_lists

# A token's place in a match. Each is also joined with the case of the token's first letter.
_PLACES = "first", "inside", "last", "whole", "before", "after"
_FIRST, _INSIDE, _LAST, _WHOLE, _BEFORE, _AFTER = range(len(_PLACES))
_CASES = "", "/A", "/a"


def match_key(text: str) -> str:
    """Saved models hold these keys, so this never changes.

    Decomposed text is the same whether tokens are joined before or after.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text).replace("\u2019", "'")
    return "".join(text.casefold().replace("_", "").split())


@dataclass(frozen=True, eq=False, repr=False)
class Lexicons:
    names: list[str]
    sizes: list[int]
    entries: Strings  # as they were given, one lexicon after another
    keys: Strings  # of the entries, sorted
    owners: Ints  # int32 (keys,): the lexicon of each

    @classmethod
    def read(cls, setting: Any) -> Self:
        """From a path, or a mapping from each name to its entries or to their path."""
        lists = read_word_lists(setting) if _is_path(setting) else setting
        if not isinstance(lists, Mapping) or not all(isinstance(name, str) for name in lists):
            raise ValueError(
                "lexicons must be a path, or a dict such as {'city': ['New York']} or "
                f"{{'city': 'cities.txt'}}, not {show(setting)}"
            )
        source = setting if _is_path(setting) else None
        each = [_entries(name, given, source) for name, given in lists.items()]
        entries, sizes = list(chain.from_iterable(each)), list(map(len, each))
        keys = list(map(match_key, entries))
        order = sorted(range(len(keys)), key=keys.__getitem__)
        owners = np.repeat(np.arange(len(each), dtype=np.int32), sizes)[order]
        packed = Strings.pack(entries), Strings.pack([keys[k] for k in order])
        return cls(list(lists), sizes, *packed, owners)

    def as_setting(self) -> dict[str, list[str]]:
        lists = split(self.entries.unpack(), offsets_from_lengths(np.array(self.sizes)))
        return dict(zip(self.names, lists, strict=True))

    def attribute_names(self) -> list[str]:
        return [f"lexicon:{n}={at}{case}" for n in self.names for at in _PLACES for case in _CASES]

    def matches(self, words: list[str], codes: Ints, offsets: Ints) -> Ints:
        """(matches, 3): the start, the stop and the lexicon of each that lies in no longer one."""
        text = Strings.pack(list(map(match_key, words))), codes, offsets
        firsts, room = np.empty((len(words), 2), np.int64), len(codes)
        while True:  # a second time if there were more matches than tokens
            latest, out = np.zeros((len(self.names), 3), np.int64), np.empty((room, 3), np.int64)
            room = find_matches(self.keys, self.owners, *text, firsts, latest, out)
            if room <= len(out):
                return out[:room]

    def attributes(self, words: list[str], codes: Ints, offsets: Ints) -> tuple[Ints, Ints]:
        """For tokens that are `codes` into `words`: pairs of a token and one of the names."""
        starts, stops, owners = self.matches(words, codes, offsets).T
        if not len(starts):
            return starts, starts
        lengths = stops - starts
        tokens, bounds = ranges(starts - 1, lengths + 2), offsets_from_lengths(lengths + 2)
        places = np.full(len(tokens), _INSIDE)
        places[bounds[1:] - 2] = _LAST
        places[bounds[:-1] + 1] = np.where(lengths == 1, _WHOLE, _FIRST)
        is_edge = np.zeros(len(codes) + 1, bool)
        is_edge[offsets] = True
        places[bounds[:-1]] = np.where(is_edge[starts], -1, _BEFORE)
        places[bounds[1:] - 1] = np.where(is_edge[stops], -1, _AFTER)
        plain = (np.repeat(owners * len(_PLACES), lengths + 2) + places) * len(_CASES)
        tokens, plain, places = tokens[places >= 0], plain[places >= 0], places[places >= 0]
        cases = np.array([word[:1].isupper() + 2 * word[:1].islower() for word in words])
        cases = cases[codes[tokens]] * (places < _BEFORE)
        return np.append(tokens, tokens[cases > 0]), np.append(plain, (plain + cases)[cases > 0])

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        arrays = {"lexicon_owners": narrowed(self.owners)}
        for name, (blob, offsets) in ("entries", self.entries), ("keys", self.keys):
            arrays |= {f"lexicon_{name}": blob, f"lexicon_{name}_offsets": narrowed(offsets)}
        return {"names": self.names, "sizes": self.sizes}, arrays

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        entries, keys = (
            Strings.checked(arrays[name], arrays[f"{name}_offsets"])
            for name in ("lexicon_entries", "lexicon_keys")
        )
        names, sizes = list(map(str, header["names"])), list(map(int, header["sizes"]))
        owners = arrays["lexicon_owners"].astype(np.int32, casting="safe")
        if not (
            owners.shape == (keys.size,) == (entries.size,)
            and len(set(names)) == len(names)
            and 0 <= owners.min(initial=0) <= owners.max(initial=0) < len(names)
            and np.bincount(owners, minlength=len(names)).tolist() == sizes
        ):
            raise ValueError("the lexicons and their entries disagree")
        return cls(names, sizes, entries, keys, owners)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _entries(name: str, given: Any, source: Any) -> list[str]:
    """An entry may also be a list of its tokens."""
    if _is_path(given):
        source, given = given, read_word_list(given)
    with faults_in(source):
        if not isinstance(given, Collection) or isinstance(given, bytes):
            raise ValueError(f"the lexicon {name!r} must be a list or a path, not {show(given)}")
        texts = [entry if type(entry) is str else _joined(entry, name) for entry in given]
        if not (entries := [entry for text in texts if (entry := text.strip())]):
            raise ValueError(f"the lexicon {name!r} is empty. Give it entries, or leave it out")
    return sorted(entries) if isinstance(given, set | frozenset) else entries


def _joined(entry: Any, name: str) -> str:
    words = entry if isinstance(entry, list | tuple) else [entry]
    if not all(isinstance(word, str) for word in words):
        raise ValueError(f"the lexicon {name!r} has {show(entry)}, but an entry is a string")
    return " ".join(words)
