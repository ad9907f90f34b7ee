"""What a user knows of words, beside their features: lexicons and clusters."""

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from latticework._jit.vectors import copy_pieces
from latticework.arrays import Ints, offsets_from_lengths
from latticework.features.clusters import Clusters
from latticework.features.lexicons import Lexicons
from latticework.features.matrix import TokenMatrix
from latticework.features.strings import Strings
from latticework.features.token_cells import TokenCells
from latticework.features.vocabulary import AttributeTable

_Path: TypeAlias = str | os.PathLike[str]
LexiconsSetting: TypeAlias = Mapping[str, Collection[str | Sequence[str]] | _Path] | _Path | None
ClustersSetting: TypeAlias = Mapping[str, str | int] | _Path | None

# A model file holds these among its features, and not among its settings.
UNSAVED_SETTINGS = {"lexicons": None, "clusters": None}


class IdleKnowledgeWarning(UserWarning):
    """A lexicon, or the clusters, match no training word."""


@dataclass(frozen=True, eq=False)
class Knowledge:
    lexicons: Lexicons | None = None
    clusters: Clusters | None = None

    @classmethod
    def read(cls, lexicons: Any, clusters: Any) -> Self | None:
        """From an estimator's settings. None if they are None or empty dicts."""
        own = (
            None if _is_unset(lexicons) else Lexicons.read(lexicons),
            None if _is_unset(clusters) else Clusters.read(clusters),
        )
        return cls(*own) if any(own) else None

    @property
    def parts(self) -> dict[str, Lexicons | Clusters]:
        """Those that it has, by the names of their settings."""
        return {name: part for name in UNSAVED_SETTINGS if (part := getattr(self, name))}

    @cached_property
    def names(self) -> Strings:
        """Of every attribute that it can give, those of the clusters first."""
        parts = reversed(self.parts.values())
        return Strings.pack([name for part in parts for name in part.attribute_names()])

    def rows(self, cells: TokenCells, column: int) -> TokenMatrix:
        """The attributes of the words in this column, as positions in `names`."""
        (codes, words), offsets, found = cells.distinct(column), cells.offsets, []
        blank = np.empty(0), np.empty((len(codes), 0))
        if self.clusters:
            names = self.clusters.attributes(words, codes, offsets)
            indptr = np.arange(len(codes) + 1) * names.shape[1]
            found.append(TokenMatrix.tidied(offsets, indptr, names.ravel(), *blank))
        if self.lexicons:
            tokens, names = self.lexicons.attributes(words, codes, offsets)
            indptr = offsets_from_lengths(np.bincount(tokens, minlength=len(codes)))
            names = self._first_of_lexicons + names[np.argsort(tokens, kind="stable")]
            found.append(TokenMatrix(offsets, indptr, names.astype(np.int32), *blank))
        return found[0] if len(found) == 1 else side_by_side(*found)

    @property
    def _first_of_lexicons(self) -> int:
        return len(self.clusters.paths) * len(self.clusters.prefixes) if self.clusters else 0

    def learn(self, rows: TokenMatrix, table: AttributeTable) -> Ints:
        """Add the attributes of these rows to a table. Returns the id of each name, or -1."""
        is_used = np.zeros(self.names.size, bool)
        is_used[rows.indices] = True
        ids = np.full(len(is_used), -1, np.int32)
        ids[is_used] = table.ids_of(self.names.take(np.flatnonzero(is_used)))
        return ids

    def warn_if_idle(self, table: AttributeTable) -> None:
        """`table` has the attributes of all the training data."""
        is_used, first = table.find(self.names.keys()) >= 0, self._first_of_lexicons
        idle = ["the clusters"] if self.clusters and not is_used[:first].any() else []
        if self.lexicons:
            each = is_used[first:].reshape(len(self.lexicons.names), -1).any(axis=1)
            idle += [f"the lexicon {self.lexicons.names[k]!r}" for k in np.flatnonzero(~each)]
        if idle:
            warnings.warn(
                f"no word of the training data is in {' or '.join(idle)}, so the model learns "
                "nothing from that. Check the entries",
                IdleKnowledgeWarning,
                stacklevel=1,
            )

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        states = {name: part.state() for name, part in self.parts.items()}
        arrays = {key: array for _, own in states.values() for key, array in own.items()}
        return {name: header for name, (header, _) in states.items()}, arrays

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self | None:
        own = (
            Lexicons.from_state(header["lexicons"], arrays) if "lexicons" in header else None,
            Clusters.from_state(header["clusters"], arrays) if "clusters" in header else None,
        )
        return cls(*own) if any(own) else None


def settings_of(knowledge: Knowledge | None) -> dict[str, Any]:
    """The arguments with which a loaded estimator trains again on the same knowledge."""
    parts = knowledge.parts if knowledge else {}
    return {name: part.as_setting() for name, part in parts.items()}


def side_by_side(first: TokenMatrix, second: TokenMatrix) -> TokenMatrix:
    """The entries of both in each row, and the dense columns of the second."""
    indptr = first.indptr + second.indptr
    indices = np.empty(indptr[-1], np.int32)
    values = np.ones(indptr[-1] if len(first.values) or len(second.values) else 0)
    for matrix, starts in (first, indptr[:-1]), (second, first.indptr[1:] + second.indptr[:-1]):
        rows = matrix.indptr, np.diff(matrix.indptr), starts
        copy_pieces(matrix.indices, *rows, indices)
        if len(matrix.values):
            copy_pieces(matrix.values, *rows, values)
    return TokenMatrix(first.offsets, indptr, indices, values, second.dense)


def _is_unset(setting: object) -> bool:
    return setting is None or (isinstance(setting, Mapping) and not setting)
