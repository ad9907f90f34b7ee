"""Inference on labelled trees: each arc scores as its best relation, or as all of them together.

The parts of a sentence of n words are, in order:
  n x relations          a word has this relation
  n (n + 1) / 2 x 3      two words, left <= right, are joined in this way. See `pair_row`
  contexts x relations   shared: an arc in this context has this relation. See `context_of`
"""

from typing import Any, NamedTuple

import numpy as np

from latticework._jit import inline, inner
from latticework._jit.rows import log_sum_exp, row_max
from latticework._jit.simd import LANES, exp, full, load, padded, store
from latticework.arrays import Bools, Floats, Ints
from latticework.structures.trees.eisner import Eisner, eisner
from latticework.structures.trees.matrix_tree import MatrixTree, matrix_tree

WAYS = ["head on the left", "head on the right", "root"]


@inline
def pair_row(left: Any, right: Any) -> Any:
    return right * (right + 1) // 2 + left


@inline
def arc_part(head: Any, dependent: Any) -> Any:
    """Among the pairs' parts. The root is its own head. Like the next, it takes arrays too."""
    left, right = np.minimum(head, dependent), np.maximum(head, dependent)
    return 3 * pair_row(left, right) + (head > dependent) + 2 * (head == dependent)


@inline
def context_of(head: Any, dependent: Any, head_tag: Any) -> Any:
    """0 for the root's arc, and then each tag of the head on the left and on the right."""
    return (1 + 2 * head_tag + (head > dependent)) * (head != dependent)


class TreeOracle(NamedTuple):
    is_projective: bool  # A field, so that both structures share their compiled losses.
    projective: Eisner
    spanning: MatrixTree
    offsets: Ints  # (sentences + 1,)
    tags: Ints  # (words,)
    n_relations: int
    bans: Floats  # (2, width): minus infinity for what other words, and roots, cannot have
    row: Floats  # (width,): the relations of one word in one context
    totals: Floats  # (longest, contexts): of such rows. NaN until they are needed
    masses: Floats  # (contexts,): the probability of each for one word
    arcs: Floats  # (longest, longest)
    found: Floats  # likewise
    heads: Ints  # (longest,)

    @inner
    def argmax(self, i: int, scores: Floats, parts: Ints) -> None:
        tags = self.tags[self.offsets[i] : self.offsets[i + 1]]
        n, n_relations = len(tags), self.n_relations
        if not n:
            return
        _score_arcs(self, tags, scores, False)
        if self.is_projective:
            self.projective.argmax(self.arcs, n, self.heads)
        else:
            self.spanning.argmax(self.arcs, n, self.heads)
        for d, head in enumerate(self.heads[:n]):
            context, best = context_of(head, d, tags[head]), 0
            shared = _score_relations(self, n, scores, d, context)
            for relation in range(1, n_relations):
                best = relation if self.row[relation] > self.row[best] else best
            parts[d], parts[n + d] = d * n_relations + best, n * n_relations + arc_part(head, d)
            parts[2 * n + d] = shared + best

    @inner
    def marginals(self, i: int, scores: Floats, out: Floats) -> float:
        tags = self.tags[self.offsets[i] : self.offsets[i + 1]]
        for part in range(len(out)):
            out[part] = 0.0
        n = len(tags)
        if not n:
            return 0.0
        _score_arcs(self, tags, scores, True)
        if self.is_projective:
            log_partition = self.projective.marginals(self.arcs, n, self.found)
        else:
            log_partition = self.spanning.marginals(self.arcs, n, self.found)
        for d in range(n):
            for h in range(n):
                out[n * self.n_relations + arc_part(h, d)] = self.found[h, d]
                self.masses[context_of(h, d, tags[h])] += self.found[h, d]
            _share_among_relations(self, n, scores, d, out)
        return log_partition


def tree_oracle(
    is_projective: bool, offsets: Ints, tags: Ints, permits: Bools, n_contexts: int
) -> TreeOracle:
    longest, n_relations = int(np.diff(offsets).max(initial=0)), permits.shape[1]
    bans = np.full((2, padded(n_relations)), -np.inf)
    bans[:, :n_relations][permits] = 0.0
    sizes = (longest, 0) if is_projective else (0, longest)
    return TreeOracle(  # type: ignore[call-arg]  # mypy takes its functions for fields
        is_projective,
        eisner(sizes[0]),
        matrix_tree(sizes[1]),
        offsets,
        tags,
        n_relations,
        bans,
        np.full(bans.shape[1], -np.inf),
        np.zeros((longest, n_contexts)),
        np.zeros(n_contexts),
        *np.zeros((2, longest, longest)),
        np.zeros(longest, np.int64),
    )


@inner
def _score_relations(oracle: TreeOracle, n: int, scores: Floats, d: int, context: int) -> int:
    """Fill `row`, and return the context's first shared part."""
    n_relations, bans = oracle.n_relations, oracle.bans[int(context == 0)]
    first = (n + context) * n_relations + 3 * pair_row(0, n)
    own, shared = scores[d * n_relations :], scores[first:]
    for relation in range(np.uint64(n_relations)):
        oracle.row[relation] = own[relation] + shared[relation] + bans[relation]
    return int(first)


@inner
def _score_arcs(oracle: TreeOracle, tags: Ints, scores: Floats, is_soft: bool) -> None:
    n, row, pairs = len(tags), oracle.row, scores[len(tags) * oracle.n_relations :]
    for d in range(n):
        totals = oracle.totals[d]
        for context in range(len(totals)):
            totals[context] = np.nan
        for h in range(n):
            context = context_of(h, d, tags[h])
            if np.isnan(totals[context]):
                _score_relations(oracle, n, scores, d, context)
                totals[context] = (
                    log_sum_exp(row, 0, len(row)) if is_soft else row_max(row, 0, len(row))
                )
            oracle.arcs[h, d] = pairs[arc_part(h, d)] + totals[context]


@inner
def _share_among_relations(oracle: TreeOracle, n: int, scores: Floats, d: int, out: Floats) -> None:
    """Add the marginals of word d's relations, from `masses`, which it clears."""
    row, own = oracle.row, out[d * oracle.n_relations :]
    for context, mass in enumerate(oracle.masses):
        oracle.masses[context] = 0.0
        if mass > 0:
            shared = out[_score_relations(oracle, n, scores, d, context) :]
            total = full(row, oracle.totals[d, context])
            for j in range(0, len(row), LANES):
                store(row, j, exp(load(row, j) - total))
            for relation in range(np.uint64(oracle.n_relations)):
                own[relation] += mass * row[relation]
                shared[relation] += mass * row[relation]
            for j in range(oracle.n_relations, len(row)):
                row[j] = -np.inf
