"""Word clusters (Brown et al. 1992), whose paths' prefixes are attributes (Miller et al. 2004)."""

import os
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import compress
from numbers import Integral
from typing import Any, Self

import numpy as np

from latticework.arrays import Ints, narrowed
from latticework.errors import faults_in
from latticework.features.sequences import show
from latticework.features.strings import Strings
from latticework.features.template import MAX_REACH
from latticework.features.vocabulary import AttributeTable
from latticework.features.word_files import read_cluster_file

# Each is an attribute: the length of a prefix, or 0 for the whole path, and a relative position.
PREFIXES = (4, 0), (6, 0), (10, 0), (0, 0), (6, -1), (0, -1), (6, 1), (0, 1)

_composed = partial(unicodedata.normalize, "NFC")


@dataclass(frozen=True, eq=False, repr=False)
class Clusters:
    table: AttributeTable  # of the words
    members: Ints  # int32 (words,): the cluster of each
    paths: list[str]
    prefixes: list[tuple[int, int]]  # as in PREFIXES. A model keeps those it was trained with

    @classmethod
    def read(cls, setting: Any) -> Self:
        """From a path, or a mapping from each word to its cluster."""
        source = setting if isinstance(setting, str | os.PathLike) else None
        given = setting if source is None else read_cluster_file(source)
        with faults_in(source):
            words, values = _checked(given)
        paths = _paths(set(values))
        numbers = {path: k for k, path in enumerate(sorted(set(paths.values())))}
        codes = {value: numbers[path] for value, path in paths.items()}
        members = np.fromiter(map(codes.__getitem__, values), np.int32, len(values))
        is_tree = not "".join(numbers).strip("01")
        prefixes = [each for each in PREFIXES if is_tree or not each[0]]
        return cls(AttributeTable(Strings.pack(words)), members, list(numbers), prefixes)

    def as_setting(self) -> dict[str, str]:
        paths = map(self.paths.__getitem__, self.members.tolist())
        return dict(zip(self.table.names.unpack(), paths, strict=True))

    def attribute_names(self) -> list[str]:
        return [
            f"cluster{length or ''}[{row}]={path[: length or None]}"
            for path in self.paths
            for length, row in self.prefixes
        ]

    def of(self, words: list[str]) -> Ints:
        """The cluster of each word, or else of the word in lower case, or else -1."""
        words = list(map(_composed, words))
        keys = Strings.pack([*words, *map(str.lower, words)]).keys()
        own, lower = self.table.find(keys).reshape(2, -1)
        found = np.where(own >= 0, own, lower)
        return np.where(found >= 0, self.members[found], np.int32(-1))

    def attributes(self, words: list[str], codes: Ints, offsets: Ints) -> Ints:
        """For tokens that are `codes` into `words`: (tokens, prefixes) of the names, or below 0."""
        reach, size = max(abs(row) for _, row in self.prefixes), len(self.prefixes)
        gaps = reach * np.arange(1, len(offsets))
        places = np.arange(len(codes)) + np.repeat(gaps, np.diff(offsets))
        padded = np.full(len(codes) + reach * len(offsets), -size, np.int32)
        padded[places] = (self.of(words) * size)[codes]
        names = np.empty((len(codes), size), np.int32)
        shifted = {row: padded[places + row] for row in {row for _, row in self.prefixes}}
        for j, (_, row) in enumerate(self.prefixes):
            np.add(shifted[row], j, out=names[:, j])
        return names

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        blob, offsets = self.table.names
        arrays = {"cluster_words": blob, "cluster_offsets": narrowed(offsets)}
        header = {"paths": self.paths, "prefixes": self.prefixes}
        return header, arrays | {"cluster_members": narrowed(self.members)}

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        words = Strings.checked(arrays["cluster_words"], arrays["cluster_offsets"])
        members = arrays["cluster_members"].astype(np.int32, casting="safe")
        paths = list(map(str, header["paths"]))
        prefixes = [(int(length), int(row)) for length, row in header["prefixes"]]
        if not (
            members.shape == (words.size,)
            and 0 <= members.min() <= members.max() < len(paths)
            and max(abs(row) for _, row in prefixes) <= MAX_REACH
        ):
            raise ValueError("the words and their clusters disagree")
        return cls(AttributeTable(words), members, paths, prefixes)


def _checked(given: Any) -> tuple[list[str], list[Any]]:
    """The words that have a cluster, composed, and those clusters."""
    if not isinstance(given, Mapping):
        raise ValueError(
            f"clusters must be a path, or a dict such as {{'dog': '0110'}}, not {show(given)}"
        )
    if not (set(map(type, given)) <= {str} and set(map(type, given.values())) <= {str, int}):
        for word, value in given.items():
            if not (isinstance(word, str) and isinstance(value, str | Integral)):
                raise ValueError(
                    f"clusters gives {show(word)} the cluster {show(value)}, but a word is a "
                    "string, and a cluster is a string such as '0110' or an integer"
                )
    words, values = list(compress(given, given.values())), list(filter(None, given.values()))
    if not words:
        raise ValueError("clusters puts no word in a cluster. Give some, or leave clusters out")
    if unicodedata.is_normalized("NFC", "\n".join(words)):
        return words, values
    composed = dict(zip(map(_composed, words), values, strict=True))
    return list(composed), list(composed.values())


def _paths(values: set[Any]) -> dict[Any, str]:
    """An integer is a path as spaCy writes one, with the first step in its lowest bit."""
    numbers = {value: f"{int(value):b}"[::-1] for value in values if not isinstance(value, str)}
    width = max(map(len, numbers.values()), default=0)
    return {v: numbers[v].ljust(width, "0") if v in numbers else str(v) for v in values}
