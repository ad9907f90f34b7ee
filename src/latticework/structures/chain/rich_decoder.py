"""Prediction with a `RichChain`. Its batches have the methods of `Chains`."""

import heapq
from collections.abc import Iterator
from itertools import count, islice
from typing import Any, NamedTuple, Self

import numpy as np

from latticework._jit import inner, kernel
from latticework._jit.rows import copy_rows
from latticework.arrays import Bools, Floats, Ints, split
from latticework.limits import check_memory
from latticework.metrics.tags import TagSet
from latticework.structures.chain import backoff, lattice
from latticework.structures.chain.backoff import Backoff
from latticework.structures.chain.batch import Links, pinned_scores
from latticework.structures.chain.decoder import ChainDecoder
from latticework.structures.chain.forward_backward import add_at_ends
from latticework.structures.chain.inventory import Inventory
from latticework.structures.chain.lattice import Lattice
from latticework.structures.chain.rich_oracle import score_tags
from latticework.structures.decoder import Rules, Scored
from latticework.structures.parts import Inputs


class RichDecoder(ChainDecoder):
    """Its `transitions` have a row for each state of a `Lattice`."""

    def __init__(self, structure: Any, shared: Floats) -> None:
        self.inventory: Inventory = structure.inventory
        self.shared, self._n_hidden = np.array(shared, np.float64).ravel(), structure.n_states
        arcs = np.zeros((lattice.n_states(self.inventory), self.inventory.width))
        lattice.write_arcs(self.inventory, self.shared, arcs.reshape(-1))
        super().__init__(structure._with(n_states=1), arcs[:, : self.inventory.n_tags])
        self._blank = Backoff.of(self.inventory, np.float64)

    @property
    def _sources(self) -> Ints:
        padding = np.zeros(self.inventory.width - self.inventory.n_tags, int)
        tags = np.r_[: self.inventory.n_tags, padding, self.inventory.current]
        return np.asarray(tags[: len(self.transitions)])

    @property
    def _row_columns(self) -> Ints:
        return self._sources

    def _steps(self, before: Ints, columns: Ints) -> tuple[Ints, Ints]:
        inventory = self.inventory
        listed = np.full((inventory.n_tags + 1, inventory.n_tags), -1)  # The last is the start.
        listed[inventory.previous, inventory.current] = np.arange(len(inventory.current))
        pairs = listed[before, columns]
        places = np.where(pairs < 0, -1, inventory.width + pairs)
        has_node = (pairs >= 0) & (len(self.transitions) > inventory.width)
        return np.where(has_node, places, columns), np.where(inventory.n_edges, places, -1)

    def _batch(self, scored: Scored, links: Links) -> Any:
        inventory, rows = self.inventory, scored.scores
        if self._n_hidden > 1:
            rows = self._by_hidden_state(rows).max(axis=2)
        tags = np.empty((len(rows), inventory.width))
        score_tags(inventory, rows.ravel(), rows.shape[1], len(rows), tags.reshape(-1))
        edges = scored.further[0][:, : inventory.n_edges] if inventory.n_edges else tags[:, :0]
        edges = np.ascontiguousarray(edges)
        return Lattices(tags, scored.inputs.offsets, links.pairs, edges, self).under(links)

    def hidden(self, scored: Any, inputs: Inputs, y: Any, rules: Rules) -> Any:
        scored = list(scored)
        batches = self.batches(scored, inputs.offsets, y, rules)
        path = np.concatenate([each.argmax()[0] for each in batches])
        states = self._by_hidden_state(np.concatenate([each.scores for each in scored]))
        best = states[np.arange(len(path)), path].argmax(axis=1) if self._n_hidden > 1 else 0 * path
        return split(best.tolist(), inputs.offsets)

    def _by_hidden_state(self, rows: Floats) -> Floats:
        n_columns = self.inventory.n_columns
        return rows[:, : n_columns * self._n_hidden].reshape(-1, n_columns, self._n_hidden)


class Lattices(NamedTuple):
    scores: Floats  # float64 (tokens, width): of the tags
    offsets: Ints
    pairs: Floats  # (states, width): the arcs
    edges: Floats  # (tokens, listed pairs), or no columns
    decoder: RichDecoder

    def under(self, links: Links) -> Self:
        if links.ends is not None:
            add_at_ends(self.scores, self.offsets, links.ends)
        return self._replace(pairs=links.pairs)

    def sequence(self, i: int) -> Self:
        start, stop = self.offsets[i : i + 2]
        rows, offsets = slice(start, stop), np.array([0, stop - start])
        return self._replace(scores=self.scores[rows], offsets=offsets, edges=self.edges[rows])

    def columns(self) -> Floats:
        return np.hstack([self.scores, self.edges])

    def pinned(self, labels: Ints, n_states: int = 1) -> Self:
        return self._replace(scores=pinned_scores(self.scores, labels, n_states))

    def _work(self) -> "_Work":
        """It has copies of the scores, which the kernels change."""
        decoder, longest = self.decoder, int(np.diff(self.offsets).max(initial=0))
        return _Work(
            decoder._blank.with_room(longest),
            Lattice.of(decoder.inventory, longest, np.float64, self.pairs.ravel()),
            decoder.shared,
            self.scores.flatten(),
            self.edges.flatten(),
            self.offsets,
        )

    def argmax(self) -> tuple[Ints, Floats]:
        paths, scores = np.empty(len(self.scores), np.int32), np.zeros(len(self.offsets) - 1)
        _best_paths(self._work(), np.empty(self.scores.size), paths, scores)
        return paths, scores

    def marginals(self) -> tuple[Floats, Floats]:
        work, log_partitions = self._work(), np.zeros(len(self.offsets) - 1)
        _marginals(work, self.pairs is self.decoder.free_links.pairs, log_partitions)
        marginals = work.tags.reshape(self.scores.shape)[:, : self.decoder.inventory.n_tags]
        return marginals.clip(0.0, 1.0), log_partitions

    def kbest(self, sequence: int, k: int) -> tuple[Ints, Floats]:
        one = self.sequence(sequence)
        if (length := len(one.scores)) == 0:
            return np.zeros((1, 0), np.int32), np.zeros(1)
        k = min(k, self.decoder.inventory.n_tags ** min(length, 64))
        subject = f"the {k:,} best labellings of {length:,} tokens"
        check_memory(16 * k * (length + min(k, one.scores.size)), subject, "Lower k")
        found = list(islice(one._ranked(k), k))
        paths = np.array([path for path, _ in found], np.int32).reshape(-1, length)
        return paths, np.array([score for _, score in found])

    def _ranked(self, k: int) -> Iterator[tuple[Ints, float]]:
        """Of one sequence, best first. Each leaves an earlier one at some token (Lawler 1972)."""
        work, (length, width), ticket = self._work(), self.scores.shape, count()
        path, regrets = np.zeros(length, np.int32), np.empty((length, width))
        best = lattice.backward(work.lattice, work.tags, work.edges, length, False)
        # An entry has an earlier path with its best turns, and the rank of the turn to take.
        waiting: list[tuple[float, int, Any, int]] = []
        loss, n_fixed = 0.0, 0
        while best - loss > -np.inf:
            lattice.follow(work.lattice, work.tags, work.edges, n_fixed, path, regrets.reshape(-1))
            yield path, best - loss
            regrets[:n_fixed] = regrets[np.arange(length), path] = np.inf
            places = np.argpartition(regrets, min(k, regrets.size - 1), axis=None)[:k]
            places = places[np.argsort(regrets.take(places), kind="stable")]
            losses = np.append(loss + regrets.take(places), np.inf)
            heapq.heappush(waiting, (losses[0], next(ticket), (path, places, losses), 0))
            loss, _, (path, places, losses), rank = heapq.heappop(waiting)
            if loss < np.inf:
                turns = path, places, losses
                heapq.heappush(waiting, (losses[rank + 1], next(ticket), turns, rank + 1))
                path, n_fixed = path.copy(), int(places[rank] // width) + 1
                path[n_fixed - 1] = places[rank] % width

    def span_probabilities(self, tags: TagSet, starts: Ints, stops: Ints, labels: Ints) -> Floats:
        spans, out = np.array([starts, stops, labels], np.int64), np.empty(len(starts))
        joins = tags.continues.flatten()
        _span_probabilities(self._work(), spans, tags.type_ids, joins, ~joins, out)
        return np.minimum(out, 1.0)


class _Work(NamedTuple):
    backoff: Backoff
    lattice: Lattice
    shared: Floats
    tags: Floats
    edges: Floats
    offsets: Ints

    def rows(self, i: int) -> tuple[Floats, Floats, int]:
        """The tags, the edges and the length of a sequence."""
        first, inventory = self.offsets[i], self.lattice.inventory
        tags, edges = self.tags[first * inventory.width :], self.edges[first * inventory.n_edges :]
        return tags, edges, self.offsets[i + 1] - first


@kernel
def _best_paths(work: _Work, regrets: Floats, paths: Ints, scores: Floats) -> None:
    for i in range(len(scores)):
        tags, edges, length = work.rows(i)
        path, is_found = paths[work.offsets[i] :][:length], length == 0
        if work.backoff.applies and length:
            # It knows no tag scheme, but a best path that keeps the scheme is the best that does.
            scores[i], is_found = backoff.viterbi(work.backoff, work.shared, tags, path), True
            for t in range(1, length):
                arc = path[t - 1] * work.lattice.inventory.width + path[t]
                is_found &= work.lattice.arcs[arc] > -np.inf
        if not is_found:
            scores[i] = lattice.backward(work.lattice, tags, edges, length, False)
            lattice.follow(work.lattice, tags, edges, 0, path, regrets)


@kernel
def _marginals(work: _Work, is_free: bool, log_partitions: Floats) -> None:
    shift = backoff.prepare(work.backoff, work.shared) if is_free else np.nan
    for i in range(len(log_partitions)):
        tags, edges, length = work.rows(i)
        if length and np.isnan(shift):
            log_partitions[i] = lattice.marginals(work.lattice, tags, edges, length)
        elif length:
            log_partitions[i] = backoff.marginals(work.backoff, shift, tags, length)


@kernel
def _span_probabilities(
    work: _Work, spans: Ints, types: Ints, joins: Bools, breaks: Bools, out: Floats
) -> None:
    """As the plain chain's. `joins` and `breaks` are flat (tags, tags)."""
    own, k = work.lattice, 0
    before, mass = own.mass[0], own.mass[1]
    for i in range(len(work.offsets) - 1):
        (tags, edges, length), first, reached = work.rows(i), work.offsets[i], 0
        if k < len(out) and spans[0, k] < first + length:
            lattice.backward(own, tags, edges, length, True)
            lattice.begin(own, tags, edges, before)
        while k < len(out) and spans[0, k] < first + length:
            start, stop = spans[0, k] - first, spans[1, k] - first
            while reached < start - 1:
                reached += 1
                lattice.advance(own, tags, edges, reached, own.any_pair, before)
            copy_rows(before, own.stride, mass)
            for t in range(start, min(stop + 1, length)):
                if t:
                    lattice.advance(
                        own, tags, edges, t, joins if start < t < stop else breaks, mass
                    )
                if t == start:
                    _keep_type(own, types, types[spans[2, k]], mass)
            out[k], k = mass.sum(), k + 1


@inner
def _keep_type(own: Lattice, types: Ints, wanted: int, mass: Floats) -> None:
    for tag in range(own.inventory.n_tags):
        for k in range(own.n_with(tag) if types[tag] != wanted else 0):
            mass[own.state(tag, k)] = 0.0
