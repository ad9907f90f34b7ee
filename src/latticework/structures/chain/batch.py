"""Inference on a batch of scored sequences, for prediction."""

from typing import NamedTuple, Self

import numpy as np

from latticework._jit.simd import padded
from latticework.arrays import Floats, Ints, aligned_zeros
from latticework.limits import check_memory
from latticework.metrics.tags import TagSet
from latticework.structures.chain.forward_backward import (
    ChainWork,
    add_at_ends,
    batch_marginals,
    chain_work,
)
from latticework.structures.chain.schemes import AllowedTags
from latticework.structures.chain.spans import span_probabilities
from latticework.structures.chain.viterbi import batch_viterbi, list_viterbi


def padded_scores(scores: Floats, fill: float = -np.inf) -> Floats:
    width = padded(scores.shape[1])
    rows = aligned_zeros(len(scores) * width, np.float64).reshape(-1, width)
    rows[:, scores.shape[1] :] = fill
    rows[:, : scores.shape[1]] = scores
    return rows


def pinned_scores(scores: Floats, labels: Ints, n_states: int) -> Floats:
    """Allow only the given label, or its run of states, at each token where it is not -1."""
    owners = np.arange(scores.shape[1]) // n_states
    return np.where((labels[:, None] >= 0) & (labels[:, None] != owners), -np.inf, scores)


class Links(NamedTuple):
    """What a chain adds to its tokens' scores, in the form that the kernels take."""

    pairs: Floats  # (labels, width), indexed [previous, current], and padded with zeros
    ends: Floats | None = None  # (2, width): for a sequence's first token, and for its last

    @classmethod
    def of(cls, transitions: Floats, allowed: AllowedTags | None = None) -> Self:
        if allowed is None:
            return cls(padded_scores(transitions, 0.0))
        ends = np.where([allowed.first, allowed.last], 0.0, -np.inf)
        return cls(
            padded_scores(np.where(allowed.pairs, transitions, -np.inf), 0.0), padded_scores(ends)
        )


class Chains(NamedTuple):
    """A batch of scored sequences. Minus infinity forbids a label or a pair.

    Constraints and pinned labels are edits that return a new batch; nothing changes in place.
    """

    scores: Floats  # float64 (tokens, width): the labels, then minus infinity up to a padded width
    offsets: Ints  # (sequences + 1,)
    pairs: Floats  # as in `Links`

    @classmethod
    def of(cls, scores: Floats, offsets: Ints, transitions: Floats) -> Self:
        """From scores (tokens, labels) with no padding."""
        return cls(padded_scores(scores), offsets, Links.of(transitions).pairs)

    @classmethod
    def linked(cls, scores: Floats, offsets: Ints, links: Links) -> Self:
        """From padded scores, which it takes over and changes."""
        if links.ends is not None:
            add_at_ends(scores, offsets, links.ends)
        return cls(scores, offsets, links.pairs)

    @property
    def transitions(self) -> Floats:
        """(labels, labels), indexed [previous, current]."""
        return self.pairs[:, : len(self.pairs)]

    @property
    def n_labels(self) -> int:
        return len(self.pairs)

    def sequence(self, i: int) -> Self:
        start, stop = self.offsets[i : i + 2]
        return self._replace(scores=self.scores[start:stop], offsets=np.array([0, stop - start]))

    def columns(self) -> Floats:
        """The scores that the arcs of a `Trellis` read."""
        return self.scores

    def pinned(self, labels: Ints, n_states: int = 1) -> Self:
        return self._replace(scores=pinned_scores(self.scores, labels, n_states))

    def under(self, links: Links) -> Self:
        """As `linked`, it changes the scores."""
        return self.linked(self.scores, self.offsets, links)

    def constrained(self, allowed: AllowedTags) -> Self:
        return self.linked(self.scores.copy(), self.offsets, Links.of(self.transitions, allowed))

    def _longest(self) -> int:
        return len(self.scores) if len(self.offsets) <= 2 else int(np.diff(self.offsets).max())

    def _work(self) -> ChainWork:
        work = chain_work(self.n_labels, self._longest(), np.float64)
        work.transitions[: self.pairs.size] = self.pairs.ravel()
        return work

    def argmax(self) -> tuple[Ints, Floats]:
        """The best labels (tokens,), and each sequence's score: minus infinity if it has none."""
        paths, scores = np.empty(len(self.scores), np.int32), np.empty(len(self.offsets) - 1)
        best = np.empty(self._longest() * self.pairs.shape[1])
        flat = self.pairs.ravel(), self.scores.ravel()
        batch_viterbi(len(self.pairs), *flat, self.offsets, best, paths, scores)
        return paths, scores

    def marginals(self) -> tuple[Floats, Floats]:
        """Label probabilities (tokens, labels), and each sequence's log-partition."""
        marginals, log_partitions = self.scores.copy(), np.zeros(len(self.offsets) - 1)
        batch_marginals(self._work(), marginals.ravel(), self.offsets, False, log_partitions)
        return np.minimum(marginals[:, : self.n_labels], 1.0), log_partitions

    def kbest(self, sequence: int, k: int) -> tuple[Ints, Floats]:
        """Up to k labellings (paths, length) of one sequence, best first, and their scores."""
        scores = self.sequence(sequence).scores
        length, n_labels = len(scores), self.n_labels
        if length == 0:
            return np.zeros((1, 0), np.int32), np.zeros(1)
        k = min(k, n_labels ** min(length, 64))
        subject = f"the {k:,} best labellings of {length:,} tokens"
        check_memory(4 * (length + 5) * (n_labels + 4) * k, subject, "Lower k")
        incoming = np.vstack([self.transitions.T, np.zeros(n_labels)]).copy()
        lists, heads = np.empty((2, n_labels, k)), np.empty(n_labels, np.int32)
        origins = np.empty((length + 1, n_labels, k), np.int32)
        paths, path_scores = np.empty((k, length), np.int32), np.empty(k)
        list_viterbi(scores, incoming, lists, origins, heads, paths, path_scores)
        found = path_scores > -np.inf
        return paths[found], path_scores[found]

    def span_probabilities(self, tags: TagSet, starts: Ints, stops: Ints, labels: Ints) -> Floats:
        """The probability that each range of tokens is one whole span, of the type of its label.

        It sums over every way to tag that span. The ranges are in order of position.
        """
        spans, out = np.empty((3, len(starts)), np.int64), np.empty(len(starts))
        spans[0], spans[1], spans[2] = starts, stops, labels
        kinds, rules = (tags.type_ids, tags.continues), np.empty((3, self.pairs.size))
        scores = self.scores.flatten()
        span_probabilities(self._work(), scores, self.offsets, spans, *kinds, rules, out)
        return np.minimum(out, 1.0)
