"""Structures as a user writes them. They are at module level, so that their kernels are stored."""

from itertools import combinations, pairwise, permutations, product
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit

import latticework as lw


class Enumerated(lw.structures.Structure):
    """Inference by a list of all outputs."""

    def _counts(self, x, n_parts):
        outputs = list(self.all_outputs(x))
        parts = (np.array(self.parts(x, y), int) for y in outputs)
        return outputs, np.array([np.bincount(each, minlength=n_parts) for each in parts])

    def argmax(self, x, scores):
        outputs, counts = self._counts(x, len(scores))
        return outputs[np.argmax(counts @ scores)]

    def marginals(self, x, scores):
        counts = self._counts(x, len(scores))[1]
        log_partition = np.logaddexp.reduce(counts @ scores)
        return log_partition, np.exp(counts @ scores - log_partition) @ counts


class Matching(Enumerated):
    """x[i, j] holds the features of pairing i with j, and y[i] is the partner of i."""

    def features(self, x):
        return x.reshape(-1, x.shape[2])

    def parts(self, x, y):
        return [i * len(x) + j for i, j in enumerate(y)]

    def argmax(self, x, scores):
        return linear_sum_assignment(scores.reshape(len(x), -1), maximize=True)[1].tolist()

    def all_outputs(self, x):
        return map(list, permutations(range(len(x))))


class Ring(Enumerated):
    """A colour for each row of a ring. Each pair of neighbours is alike, or is not."""

    n_labels, n_shared = 3, 2

    def parts(self, x, y):
        shared = [3 * len(x) + (a != b) for a, b in pairwise([*y, y[0]])]
        return [3 * row + colour for row, colour in enumerate(y)] + shared

    def all_outputs(self, x):
        return map(list, product(range(3), repeat=len(x)))


class Subset(lw.structures.Structure):
    """Any of the rows, or none. A missed row costs twice as much as a spurious one."""

    def parts(self, x, y):
        return y

    def costs(self, x, y):
        return [-1.0 if row in y else 0.5 for row in range(len(x))]

    def argmax(self, x, scores):
        return np.flatnonzero(scores > 0).tolist()

    def marginals(self, x, scores):
        return np.logaddexp(scores, 0).sum(), expit(scores)

    def all_outputs(self, x):
        return [list(y) for n in range(len(x) + 1) for y in combinations(range(len(x)), n)]


class BestRow(NamedTuple):
    offsets: np.ndarray

    def argmax(self, i, scores, parts):
        best = 0
        for row in range(self.offsets[i + 1] - self.offsets[i]):
            if scores[row] > scores[best]:
                best = row
        parts[0] = best

    def marginals(self, i, scores, out):
        top, total = -np.inf, 0.0
        for score in scores:
            top = max(top, score)
        for score in scores:
            total += np.exp(score - top)
        for row in range(len(scores)):
            out[row] = np.exp(scores[row] - top) / total
        return top + np.log(total)


class Choice(lw.structures.Structure):
    """One of the rows, by compiled code."""

    def parts(self, x, y):
        return [y]

    def output(self, x, parts):
        return int(parts[0])

    def most_parts(self, x):
        return 1

    def compiled(self, inputs):
        return BestRow(inputs.offsets)

    def all_outputs(self, x):
        return range(len(x))
