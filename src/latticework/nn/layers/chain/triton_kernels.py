"""Fused CUDA kernels for the torch layer, in Triton. Layouts are those of `numba_kernels`.

One program walks one row in log space, with the whole matrix of weights in its registers as a
square of side BLOCK. `size` counts the labels and the boundary. No step branches on the data, so
a step's loads never wait for the step before it.
"""

# Triton reads annotations as its own types, so tensors have none.
# mypy: allow-untyped-defs, allow-incomplete-defs
# mypy: allow-untyped-calls, allow-untyped-decorators

import triton
import triton.language as tl

INF = tl.constexpr(float("inf"))
MASKED = tl.constexpr(-100)


@triton.jit
def _peak(scores, axis: tl.constexpr):
    """What to subtract before exp: the maximum, or 0 where everything is forbidden."""
    peak = tl.max(scores, axis)
    return tl.where(peak == -INF, 0.0, peak)


@triton.jit
def _square(weights, size, ids):
    inside = (ids[:, None] < size) & (ids[None, :] < size)
    return tl.load(weights + ids[:, None] * size + ids[None, :], inside, -INF)


@triton.jit
def _ends(weights, size, ids):
    return tl.load(weights + ids * size + size - 1, ids < size, -INF)


@triton.jit
def _shares(scores, whole):
    """`whole` shared out by the softmax along the first axis, or 0 where all is forbidden."""
    mass = tl.exp(scores - _peak(scores, 0))
    total = tl.sum(mass, 0)
    return mass * (whole / tl.where(total == 0, 1.0, total))


@triton.jit(do_not_specialize=["length", "size"])
def forward(
    emissions,
    mask,
    weights,
    labels,
    alphas,  # (batch, length + 1, size), result: scores of the last label before each step
    values,  # (batch,), result
    length,
    size,
    LABELLED: tl.constexpr,
    BLOCK: tl.constexpr,
):
    """Each row's log-partition, less the score of its labels if LABELLED."""
    row, ids, n_labels = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK), size - 1
    square = _square(weights, size, ids)
    before = tl.where(ids == n_labels, 0.0, -INF).to(square.dtype)
    total = tl.zeros((), square.dtype)
    previous, forbidden = n_labels.to(tl.int64), total != 0
    for t in range(length):
        token = row * length + t
        live = tl.load(mask + token) != 0
        scores = tl.load(emissions + token * n_labels + ids, ids < n_labels, -INF)
        tl.store(alphas + (token + row) * size + ids, before, ids < size)
        reach = before[:, None] + square
        top = _peak(reach, 0)
        after = tl.log(tl.sum(tl.exp(reach - top[None, :]), 0)) + top + scores
        step = _peak(after, 0)
        before = tl.where(live, after - step, before)
        if LABELLED:
            label = tl.load(labels + token)
            # Nobody waits for the device to check a label, so one out of range gives NaN.
            known = (label >= 0) & (label < n_labels)
            gold = tl.load(emissions + token * n_labels + label, known, float("nan"))
            gold += tl.load(weights + previous * size + label, known, 0.0)
            forbidden |= live & (gold == -INF)
            step -= tl.where(gold == -INF, 0.0, gold)
            previous = tl.where(live & known, label, previous)
        total += tl.where(live, step, 0.0)
    last = before + _ends(weights, size, ids)
    tl.store(alphas + (row * (length + 1) + length) * size + ids, last, ids < size)
    peak = _peak(last, 0)
    total += tl.log(tl.sum(tl.exp(last - peak), 0)) + peak
    if LABELLED:
        end = tl.load(weights + previous * size + n_labels)
        total -= tl.where(end == -INF, 0.0, end)
        total = tl.where(total < 0, 0.0, total)
        total = tl.where((forbidden | (end == -INF)) & (total == total), INF, total)
    tl.store(values + row, total)


@triton.jit(do_not_specialize=["length", "size"])
def backward(
    mask,
    weights,
    labels,
    alphas,
    values,
    tokens,  # (batch, length, labels), result
    pairs,  # (batch, size, size), result
    length,
    size,
    LABELLED: tl.constexpr,
    BLOCK: tl.constexpr,
):
    """The gradient of each row's value. Marginals flow back through p(previous | current)."""
    row, ids, n_labels = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK), size - 1
    square = _square(weights, size, ids)
    value = tl.load(values + row)
    counted = tl.abs(value) != INF
    last = tl.load(alphas + (row * (length + 1) + length) * size + ids, ids < size, -INF)
    current = tl.where(value == value, _shares(last, 1.0), value)
    counts = tl.where(ids[None, :] == n_labels, current[:, None], 0.0)
    following = n_labels.to(tl.int64)
    for back in range(length):
        token = row * length + length - 1 - back
        live = tl.load(mask + token) != 0
        before = tl.load(alphas + (token + row) * size + ids, ids < size, -INF)
        gradient = current
        if LABELLED:
            label = tl.load(labels + token)
            gradient -= tl.where(ids == label, 1.0, 0.0)
            taken = live & (ids[:, None] == label) & (ids[None, :] == following)
            counts -= tl.where(taken, 1.0, 0.0)
            following = tl.where(live, label, following)
        gradient = tl.where(live & counted, gradient, 0.0)
        tl.store(tokens + token * n_labels + ids, gradient, ids < n_labels)
        joint = _shares(before[:, None] + square, tl.where(live, current, 0.0))
        counts += joint
        current = tl.where(live, tl.sum(joint, 1), current)
    if LABELLED:
        counts -= tl.where((ids[:, None] == n_labels) & (ids[None, :] == following), 1.0, 0.0)
    inside = (ids[:, None] < size) & (ids[None, :] < size)
    places = (row * size + ids[:, None]) * size + ids[None, :]
    tl.store(pairs + places, tl.where(counted, counts, 0.0), inside)


@triton.jit(do_not_specialize=["length", "size"])
def viterbi(
    emissions,
    mask,
    weights,
    origins,  # uint8 (batch, length, size), scratch: the best label before each label
    paths,  # (batch, length), result
    values,  # (batch,), result
    length,
    size,
    BLOCK: tl.constexpr,
):
    row, ids, n_labels = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK), size - 1
    square = _square(weights, size, ids)
    before = tl.where(ids == n_labels, 0.0, -INF).to(square.dtype)
    total = tl.zeros((), square.dtype)
    # A maximum skips NaN, so scores that are NaN or plus infinity are counted on the side.
    faults = tl.sum(tl.where(square < INF, 0, 1), 0)
    for t in range(length):
        token = row * length + t
        live = tl.load(mask + token) != 0
        scores = tl.load(emissions + token * n_labels + ids, ids < n_labels, -INF)
        faults += tl.where(scores < INF, 0, live.to(tl.int32))
        best, origin = tl.max(before[:, None] + square, 0, return_indices=True)
        tl.store(origins + token * size + ids, tl.where(live, origin, ids).to(tl.uint8), ids < size)
        after = best + scores
        step = _peak(after, 0)
        before = tl.where(live, after - step, before)
        total += tl.where(live, step, 0.0)
    rest, label = tl.max(before + _ends(weights, size, ids), 0, return_indices=True)
    total = tl.where(tl.sum(faults, 0) > 0, float("nan"), total + rest)
    tl.store(values + row, total)
    tl.debug_barrier()  # other threads of this program wrote the origins
    for back in range(length):
        token = row * length + length - 1 - back
        shown = (tl.load(mask + token) != 0) & (total > -INF)
        tl.store(paths + token, tl.where(shown, label, MASKED).to(tl.int64))
        label = tl.load(origins + token * size + label, label < size, 0).to(tl.int32)
