"""Sets up the parser's two tasks: the moves that build a tree, and the naming of its arcs."""

from typing import Any, NamedTuple

import numpy as np

from latticework.arrays import Bools, Ints
from latticework.features.matrix import TokenMatrix
from latticework.features.sequences import as_sequences, flatten, kind_of
from latticework.features.views import Views
from latticework.search.engine.python_task import string_key
from latticework.search.engine.running import Workload
from latticework.search.parsing.features import N_VIEWS, relation_keys
from latticework.search.parsing.moves import N_COLUMNS, REFERENCES, ParsingTask
from latticework.search.parsing.templates import MOVE_ATOMS, RELATION_ATOMS
from latticework.search.tagging.setup import Limits, tagging_workload
from latticework.structures.trees.lifting import lift_arcs
from latticework.structures.trees.sentences import read_tagged, tag_counts


class Sentences(NamedTuple):
    offsets: Ints  # int64 (sentences + 1,)
    words: Ints  # int64 (tokens, views): the keys of each word, its tag and its suffix
    tags: dict[str, int]  # how often each occurs


def read_sentences(X: Any) -> Sentences:
    sequences = as_sequences(X)
    if kind_of(sequences) is None:
        return Sentences(flatten(sequences)[1], np.empty((0, N_VIEWS), np.int64), {})
    columns, tag_codes, tags = read_tagged(sequences)
    form_codes, forms = columns.distinct(0)
    views = Views(x=forms)
    parts = (views["lower"], form_codes), (tags, tag_codes), (views["suffix3"], form_codes)
    keys = [np.fromiter(map(string_key, strings), np.int64)[codes] for strings, codes in parts]
    return Sentences(columns.offsets, np.column_stack(keys), tag_counts(tag_codes, tags))


def moves_workload(
    sentences: Sentences,
    templates: Ints,
    heads: Ints | None = None,
    reference: str = "optimal",
    beam_size: int = 1,
) -> Workload:
    """`heads` are valid trees. The loss is counted against their projective versions."""
    offsets, words, _ = sentences
    gold = np.empty(0, np.int32) if heads is None else heads.astype(np.int32)
    if heads is not None:
        lift_arcs(offsets, gold)
    steps = 2 * np.diff(offsets)
    task = ParsingTask(  # type: ignore[call-arg]  # mypy takes its functions for fields
        offsets,
        words,
        templates,
        gold,
        REFERENCES.index(reference),
        atoms=np.zeros(len(MOVE_ATOMS), np.int64),
        n_actions=3,
        states=np.zeros((steps.max(initial=0) * beam_size + 1, N_COLUMNS), np.int64),
        actions=np.zeros(3, np.int32),
        keys=np.zeros(len(templates), np.int32),
        values=np.ones(len(templates), np.float32),
        output=np.zeros(len(words), np.int32),
    )
    sizes = np.column_stack([steps, steps * len(templates)])
    return Workload(task, len(steps), reference == "optimal", sizes)


def relations_workload(
    sentences: Sentences, templates: Ints, heads: Ints, permits: Bools, gold: Ints | None = None
) -> Workload:
    """Tagging each word with its relation. `permits` has a row for other words, then for roots."""
    offsets, words, _ = sentences
    keys = np.empty((len(words), len(templates)), np.int32)
    links = np.zeros((4, np.diff(offsets).max(initial=0) + 1), np.int64)
    atoms = np.zeros(len(RELATION_ATOMS), np.int64)
    relation_keys(offsets, words, heads.astype(np.int64), templates, atoms, links, keys)
    indptr = len(templates) * np.arange(len(words) + 1)
    matrix = TokenMatrix(offsets, indptr, keys.ravel(), np.empty(0), np.empty((len(words), 0)))
    return tagging_workload(matrix, Limits.by_kind(heads == 0, permits), gold=gold)
