"""The chain's inference for the losses, straight on their padded scores.

An output lists the place of each token's label, and then that of each pair of neighbours.
"""

from typing import NamedTuple

import numpy as np

from latticework._jit import inner
from latticework._jit.rows import copy_rows, is_zero
from latticework._jit.simd import LANES, load
from latticework.arrays import Floats, Ints
from latticework.structures.chain.forward_backward import ChainWork, marginals, prepare
from latticework.structures.chain.viterbi import viterbi


class ChainOracle(NamedTuple):
    work: ChainWork
    offsets: Ints
    n_pairs: int  # the padded transitions at the start of the scores: none without pairs
    n_states: int
    shift: Floats  # (1,): what `prepare` gave for `work.transitions`. Infinite before the first

    @inner
    def argmax(self, i: int, scores: Floats, places: Ints) -> None:
        length, width = self.offsets[i + 1] - self.offsets[i], self.work.width
        transitions = scores if self.n_pairs else self.work.transitions
        viterbi(self.work, transitions, scores[self.n_pairs :], length, places)
        for t in range(np.uint64(length)):
            places[t] += self.n_pairs + np.int64(t) * width
        self.relink(i, places)

    @inner
    def relink(self, i: int, places: Ints) -> None:
        length, width = self.offsets[i + 1] - self.offsets[i], self.work.width
        for t in range(length - 1 if self.n_pairs else 0):
            row = self.n_pairs + t * width
            label, following = places[np.uint64(t)] - row, places[np.uint64(t + 1)] - row - width
            places[np.uint64(length + t)] = label * width + following

    @inner
    def marginals(self, i: int, scores: Floats) -> float:
        work, length = self.work, self.offsets[i + 1] - self.offsets[i]
        if self.shift[0] == np.inf or _differ(scores, work.transitions, self.n_pairs):
            copy_rows(scores, self.n_pairs, work.transitions)
            self.shift[0] = prepare(work)
        log_partition = marginals(
            work, self.shift[0], scores[self.n_pairs :], length, self.n_pairs > 0
        )
        copy_rows(work.edges, self.n_pairs, scores)
        return log_partition

    @inner
    def complete(self, i: int, scores: Floats, places: Ints) -> None:
        for t in range(self.offsets[i + 1] - self.offsets[i]):
            row = self.n_pairs + t * self.work.width
            first = places[t] - (places[t] - row) % self.n_states
            for place in range(row, row + self.work.n_labels):
                if not first <= place < first + self.n_states:
                    scores[place] = -np.inf
        self.argmax(i, scores, places)


@inner
def _differ(first: Floats, second: Floats, size: int) -> bool:
    for j in range(0, size, LANES):  # noqa: SIM110  A generator would allocate.
        if not is_zero(load(first, j) - load(second, j)):
            return True
    return False
