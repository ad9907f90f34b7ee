"""What every parser takes: tokens (word, tag), and labels (head, relation)."""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from latticework.arrays import Bools, Ints, locate
from latticework.data.corpora.trees import tree_fault
from latticework.features.sequences import kind_of, show
from latticework.features.token_cells import TokenCells, read_columns
from latticework.structures.labels import Label, _is_collection, checked_labels

Arc: TypeAlias = tuple[int, Label]

_TAG_FIRST = "Tag the words first, with a model from `train crf` or `train search`"
_FEWEST_TO_JUDGE = 10  # words


def read_tagged(sequences: list[Any]) -> tuple[TokenCells, Ints, list[str]]:
    """The tokens, of which there is at least one, and their tags as codes into distinct ones."""
    columns = read_columns(sequences) if kind_of(sequences) == "columns" else None
    if columns is None or columns.width != 2:
        is_bare = columns is not None and columns.width == 1
        problem = f"these words have no tags. {_TAG_FIRST}" if is_bare else "these are not"
        raise ValueError(f"the parser's tokens are pairs (word, tag), but {problem}")
    codes, tags = columns.distinct(1)
    for blank in {"_", ""}.intersection(tags):
        place = locate(columns.offsets, int((codes == tags.index(blank)).argmax()))
        raise ValueError(f"{place}: the tag is missing, and the parser reads tags. {_TAG_FIRST}")
    return columns, codes, tags


def tag_counts(codes: Ints, tags: list[str]) -> dict[str, int]:
    return dict(zip(tags, np.bincount(codes, minlength=len(tags)).tolist(), strict=True))


def warn_of_unseen_tags(counts: Mapping[str, int], known: Collection[str]) -> None:
    unseen = Counter({tag: n for tag, n in counts.items() if tag not in known})
    if 2 * unseen.total() > max(sum(counts.values()), _FEWEST_TO_JUDGE):
        warnings.warn(
            f"training never saw most of these tags, such as {unseen.most_common()[0][0]!r}. "
            "Tag the words with the tag set of the training data",
            stacklevel=3,
        )


def read_trees(y: Any, offsets: Ints, name: str) -> tuple[Ints, list[Any]]:
    """The heads and the relations end to end, after checking that each sentence is a tree."""
    rows = list(y) if _is_collection(y) else [y]
    if not all(map(_is_collection, rows)):
        raise ValueError(f"{name} must hold one list of (head, relation) pairs for each sentence")
    rows = list(map(list, rows))
    for i, row in enumerate(rows):
        for t, arc in enumerate(row):
            if not _is_arc(arc):
                problem = (
                    f"every word needs a pair (head, relation) such as (2, 'obj'), not {show(arc)}"
                )
                raise ValueError(f"{name}, sequence {i}, token {t}: {problem}")
    relations = checked_labels([[arc[1] for arc in row] for row in rows], offsets, name)
    heads = [[arc[0] for arc in row] for row in rows]
    for i, row in enumerate(heads):
        if fault := tree_fault(row):
            raise ValueError(f"{name}, sequence {i}, token {fault[0]}: {fault[1]}")
    return np.array([head for row in heads for head in row], np.int32), relations


def _is_arc(arc: Any) -> bool:
    is_pair = isinstance(arc, tuple | list) and len(arc) == 2
    return is_pair and isinstance(arc[0], int | Integral) and arc[1] is not None


def permitted_relations(heads: Ints, relations: Ints, n_relations: int) -> Bools:
    """(2, relations): those seen on other words, and on roots."""
    permits = np.zeros((2, n_relations), bool)
    permits[(heads == 0).astype(int), relations] = True
    permits[0] |= not permits[0].any()  # every sentence had one word
    return permits
