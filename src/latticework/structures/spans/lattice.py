"""Viterbi and forward-backward on a lattice that has the same column of nodes for each token.

An example's scores are (tokens, n_labels), then (tokens, n_whole), then the shared parts. An edge
takes its weight from a table: its token's two rows, the shared parts, and last a neutral weight.
"""

from typing import NamedTuple

import numpy as np

from latticework._jit import inline, inner, kernel
from latticework._jit.simd import LANES, exp, load, store
from latticework.arrays import Bools, Floats, Ints
from latticework.limits import check_memory
from latticework.structures.parts import NO_PART, Outputs

SCALED, LOG, MAX = range(3)  # the semirings

_SAFE_SCORE = 60.0  # A product of several larger factors could leave the range of float64.
# A lower score gives the factor 0, though its path may be the best. Below the second for each
# token, as a finite mask is, it cannot rival any path whose factors are in range.
_LEAST_SCORE, _HOPELESS_SCORE = -700.0, -1e4


class Lattice(NamedTuple):
    """A path starts at node 0 of the first column, and ends at node `final` of the last."""

    edges: Ints  # uint32 (edges, 3) within a column, in topological order: from, to, weight
    carries: Ints  # uint32 (carries, 2): a node, and the node of the next column that it feeds
    n_nodes: int
    final: int
    n_labels: int
    n_whole: int
    n_shared: int

    def part(self, n_tokens: int, t: int, weight: int) -> int:
        """The part that a weight stands for at token t. The neutral one comes after all parts."""
        if weight < self.n_labels:
            return t * self.n_labels + weight
        if weight < self.n_labels + self.n_whole:
            return (n_tokens - 1) * self.n_labels + t * self.n_whole + weight
        return (n_tokens - 1) * (self.n_labels + self.n_whole) + weight

    def n_parts(self, n_tokens: int) -> int:
        return n_tokens * (self.n_labels + self.n_whole) + self.n_shared


class Paths(NamedTuple):
    """Inference for some examples, with the buffers of one thread."""

    lattice: Lattice
    offsets: Ints
    alpha: Floats  # (tokens, nodes), flat
    beta: Floats  # likewise, or two columns that take turns
    scales: Floats  # (tokens,): the factor on what is carried into each column
    factors: Floats  # (parts + LANES,): the scores in the semiring
    weights: Floats  # the table of one token
    counts: Floats  # like `weights`: the expected uses

    @classmethod
    def of(cls, lattice: Lattice, offsets: Ints, keeps_beta: bool = False) -> "Paths":
        longest = int(np.diff(offsets).max(initial=0))
        columns = np.array([longest, longest if keeps_beta else 2]) * lattice.n_nodes
        sizes = *columns, longest, lattice.n_parts(longest) + LANES, *[lattice.n_parts(1) + 1] * 2
        check_memory(
            8 * sum(sizes), f"the spans of {longest:,} tokens", "Split the longest sequences"
        )
        return cls(lattice, offsets, *map(np.zeros, sizes))

    @inner
    def argmax(self, i: int, scores: Floats, parts: Ints) -> None:
        n_tokens = self.offsets[i + 1] - self.offsets[i]
        _set_factors(self, MAX, scores)
        _forward(self, MAX, n_tokens)
        uses, k = self.factors[: len(scores) + 1], 0
        _trace_back(self, n_tokens, scores, uses)
        for part in range(len(scores)):  # Counting gives the parts in rising order.
            for _ in range(min(int(uses[part]), len(parts) - k)):
                parts[k], k = part, k + 1
        _fill(parts[k:], NO_PART)

    @inner
    def marginals(self, i: int, scores: Floats, out: Floats) -> float:
        return _forward_backward(self, self.offsets[i + 1] - self.offsets[i], scores, out)[0]


@inline
def _zero(ring: int) -> float:
    return 0.0 if ring == SCALED else -np.inf


@inline
def _one(ring: int) -> float:
    return 1.0 if ring == SCALED else 0.0


@inline
def _times(ring: int, a: float, b: float) -> float:
    return a * b if ring == SCALED else a + b


@inline
def _plus(ring: int, a: float, b: float) -> float:
    if ring == SCALED:
        return a + b
    top, low = max(a, b), min(a, b)
    return top if ring == MAX or not low - top > -37 else top + float(np.log1p(np.exp(low - top)))


@inline
def _real(ring: int, a: float) -> float:
    return a if ring == SCALED else float(np.exp(a))


@inline
def _fill(array: Floats | Ints, value: float) -> None:
    for j in range(np.uint64(len(array))):
        array[j] = value


@inline
def _copy(source: Floats, size: int, out: Floats) -> None:
    for j in range(np.uint64(size)):
        out[j] = source[j]


@inline
def _column(columns: Floats, n_nodes: int, t: int) -> Floats:
    start = t % (len(columns) // n_nodes) * n_nodes
    return columns[start : start + n_nodes]


@inner
def _set_factors(paths: Paths, ring: int, scores: Floats) -> None:
    lattice, factors = paths.lattice, paths.factors
    _copy(scores, len(scores), factors)
    for j in range(0, len(scores) if ring == SCALED else 0, LANES):
        store(factors, j, exp(load(factors, j)))
    shared = factors[len(scores) - lattice.n_shared :]
    _copy(shared, lattice.n_shared, paths.weights[lattice.n_labels + lattice.n_whole :])
    paths.weights[-1] = _one(ring)


@inner
def _set_weights(paths: Paths, factors: Floats, n_tokens: int, t: int) -> None:
    n_labels, n_whole = paths.lattice.n_labels, paths.lattice.n_whole
    _copy(factors[t * n_labels :], n_labels, paths.weights)
    _copy(factors[n_tokens * n_labels + t * n_whole :], n_whole, paths.weights[n_labels:])


@inline
def _spread(ring: int, edges: Ints, weights: Floats, column: Floats) -> None:
    for e in range(np.uint64(len(edges))):
        mass = _times(ring, column[edges[e, 0]], weights[edges[e, 2]])
        column[edges[e, 1]] = _plus(ring, column[edges[e, 1]], mass)


@inline
def _gather(ring: int, paths: Paths, alpha: Floats, beta: Floats) -> None:
    edges, weights, counts = paths.lattice.edges, paths.weights, paths.counts
    for k in range(len(edges)):
        e = np.uint64(len(edges) - 1 - k)
        source, weight = edges[e, 0], edges[e, 2]
        mass = _times(ring, beta[edges[e, 1]], weights[weight])
        beta[source] = _plus(ring, beta[source], mass)
        counts[weight] += _real(ring, _times(ring, alpha[source], mass))


@inline
def _carry(ring: int, carries: Ints, side: int, source: Floats, scale: float, out: Floats) -> None:
    """Fill `out` from its neighbour, which is on this side (0 or 1) of the carries."""
    _fill(out, _zero(ring))
    for c in range(np.uint64(len(carries))):
        to = carries[c, 1 - side]
        out[to] = _plus(ring, out[to], _times(ring, source[carries[c, side]], scale))


@inner
def _forward(paths: Paths, ring: int, n_tokens: int) -> float:
    """Fill `alpha`, and return the log-partition or the best score."""
    lattice, log_scale, weights = paths.lattice, 0.0, paths.weights
    edges, carries, n_nodes = lattice.edges, lattice.carries, lattice.n_nodes
    for t in range(n_tokens):
        column = _column(paths.alpha, n_nodes, t)
        _set_weights(paths, paths.factors, n_tokens, t)
        if t == 0:
            _fill(column, _zero(ring))
            column[0] = _one(ring)
        elif ring == SCALED:
            before, total = _column(paths.alpha, n_nodes, t - 1), 1e-300
            for c in range(np.uint64(len(carries))):
                total += before[carries[c, 0]]
            paths.scales[t], log_scale = 1 / total, log_scale + np.log(total)
            _carry(SCALED, carries, 0, before, 1 / total, column)
        else:
            paths.scales[t] = 0.0
            _carry(ring, carries, 0, _column(paths.alpha, n_nodes, t - 1), 0.0, column)
        # With a constant for the semiring, each loop is compiled without a branch.
        if ring == SCALED:
            _spread(SCALED, edges, weights, column)
        elif ring == MAX:
            _spread(MAX, edges, weights, column)
        else:
            _spread(LOG, edges, weights, column)
    last = paths.alpha[(n_tokens - 1) * n_nodes + lattice.final] if n_tokens else _one(ring)
    return float(log_scale + np.log(last) if ring == SCALED else last)


@inner
def _backward(paths: Paths, ring: int, n_tokens: int, out: Floats) -> bool:
    """Fill `out` with the marginals. Returns whether the sum of all paths came out as before."""
    lattice, counts, total = paths.lattice, paths.counts, 1.0
    n_labels, n_whole, n_nodes = lattice.n_labels, lattice.n_whole, lattice.n_nodes
    _fill(counts, 0.0)
    for t in range(n_tokens - 1, -1, -1):
        alpha, beta = _column(paths.alpha, n_nodes, t), _column(paths.beta, n_nodes, t)
        after = _column(paths.beta, n_nodes, t + 1)
        _set_weights(paths, paths.factors, n_tokens, t)
        if t == n_tokens - 1:
            _fill(beta, _zero(ring))
            last = alpha[lattice.final]
            beta[lattice.final] = 1 / max(last, 1e-300) if ring == SCALED else -last
        elif ring == SCALED:
            _carry(SCALED, lattice.carries, 1, after, paths.scales[t + 1], beta)
        else:
            _carry(LOG, lattice.carries, 1, after, 0.0, beta)
        if ring == SCALED:
            _gather(SCALED, paths, alpha, beta)
        else:
            _gather(LOG, paths, alpha, beta)
        _copy(counts, n_labels, out[t * n_labels :])
        _copy(counts[n_labels:], n_whole, out[n_tokens * n_labels + t * n_whole :])
        _fill(counts[: n_labels + n_whole], 0.0)
        total = _real(ring, beta[0])
    _copy(counts[n_labels + n_whole :], lattice.n_shared, out[len(out) - lattice.n_shared :])
    return abs(total - 1) < 1e-9


@inner
def _forward_backward(
    paths: Paths, n_tokens: int, scores: Floats, out: Floats
) -> tuple[float, int]:
    """The log-partition, and the semiring in which `alpha` and `beta` are left."""
    n_large, hopeless = 0, _HOPELESS_SCORE * n_tokens
    for j in range(np.uint64(len(scores))):
        n_large += (scores[j] > _SAFE_SCORE) | ((scores[j] < _LEAST_SCORE) & (scores[j] > hopeless))
    for ring in range(LOG if n_large else SCALED, MAX):
        _set_factors(paths, ring, scores)
        log_partition = _forward(paths, ring, n_tokens)
        # A path that underflowed on the way forward, and that matters, shows on the way back.
        if _backward(paths, ring, n_tokens, out) and ring == SCALED:
            return log_partition, SCALED
    return log_partition, LOG


@inner
def _trace_back(paths: Paths, n_tokens: int, scores: Floats, uses: Floats) -> None:
    """Count the parts of the best path, after Viterbi."""
    lattice, weights, node = paths.lattice, paths.weights, paths.lattice.final
    edges, carries = lattice.edges, lattice.carries
    _fill(uses, 0.0)
    for t in range(n_tokens - 1, -1, -1):
        column = _column(paths.alpha, lattice.n_nodes, t)
        _set_weights(paths, scores, n_tokens, t)
        for k in range(len(edges)):
            e = np.uint64(len(edges) - 1 - k)
            if edges[e, 1] == node and column[edges[e, 0]] + weights[edges[e, 2]] == column[node]:
                node = np.int64(edges[e, 0])  # type: ignore[assignment]
                uses[lattice.part(n_tokens, t, np.int64(edges[e, 2]))] += 1  # type: ignore[arg-type]
        before = paths.alpha[max(t - 1, 0) * lattice.n_nodes :]
        for c in range(len(carries)):
            if carries[c, 1] == node and before[carries[c, 0]] == column[node]:
                node = np.int64(carries[c, 0])  # type: ignore[assignment]
                break


@kernel
def follow_marks(
    paths: Paths, marks: Outputs, scores: Floats, out: Outputs, is_found: Bools
) -> None:
    """For each example, the parts of the path that has just these of its tokens' parts."""
    for i in range(len(is_found)):
        n_tokens, parts = paths.offsets[i + 1] - paths.offsets[i], out.of(i)
        own, n_marked = scores[: paths.lattice.n_parts(n_tokens)], 0
        _fill(own, 0.0)
        _fill(own[: n_tokens * paths.lattice.n_labels], -1.0)
        for part in marks.of(i):
            own[part] = 1.0
        paths.argmax(i, own, parts)
        for part in parts:
            n_marked += int(own[part]) if part >= 0 else 0
        is_found[i] = n_marked == len(marks.of(i))


@inner
def _between(paths: Paths, ring: int, n_tokens: int, span: Ints, spare: Floats) -> float:
    """The probability of the label span[2] at token span[0], and next of span[3] at span[1] - 1."""
    lattice, n_nodes, total = paths.lattice, paths.lattice.n_nodes, 0.0
    for t in range(span[0], span[1]):
        alpha, beta = _column(paths.alpha, n_nodes, t), _column(paths.beta, n_nodes, t)
        column = _column(spare, n_nodes, t)  # the mass of the paths on which the span is open
        _set_weights(paths, paths.factors, n_tokens, t)
        if t == span[0]:
            _fill(column, _zero(ring))
        else:
            before = _column(spare, n_nodes, t - 1)
            _carry(ring, lattice.carries, 0, before, paths.scales[t], column)
        for e in range(len(lattice.edges)):
            source, to, weight = lattice.edges[e, 0], lattice.edges[e, 1], lattice.edges[e, 2]
            opens = t == span[0] and weight == span[2]
            mass = _times(ring, alpha[source] if opens else column[source], paths.weights[weight])
            if weight != span[3]:
                column[to] = _plus(ring, column[to], mass)
            elif t == span[1] - 1:
                total += _real(ring, _times(ring, mass, beta[to]))
    return total


@kernel
def span_probabilities(
    paths: Paths,  # which keeps beta
    i: int,
    scores: Floats,
    spans: Ints,  # (spans, 4): start, stop, and the labels that open and close it
    marginals: Floats,  # like `scores`, scratch
    spare: Floats,  # two columns, scratch
    out: Floats,
) -> None:
    n_tokens = paths.offsets[i + 1] - paths.offsets[i]
    ring = _forward_backward(paths, n_tokens, scores, marginals)[1]
    for k in range(len(spans)):
        out[k] = _between(paths, ring, n_tokens, spans[k], spare)
