"""The recursions in plain torch: any device, and any order of derivative.

Each gives a row's total under `join`. Its gradient is the marginals, or marks the best output
(Eisner 2016). Scores in the padding come as minus infinity, and `lengths` is on their device.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from latticework.nn.layers.log_space import log_sum_exp, peak_of
from latticework.nn.layers.structured.inference import Join, highest

_FAINTEST = 1e-15  # an extent's score below this counts as none: its slopes would overflow float32


def _at(columns: Tensor, positions: Tensor) -> Tensor:
    return columns.gather(1, positions.clamp(min=0)[:, None])[:, 0]


def _longer(chart: Tensor, items: Tensor) -> Tensor:
    """A chart (batch, starts, widths) gets its next width, and loses the start that has none."""
    return torch.cat([chart[:, : items.shape[1]], items[:, :, None]], 2)


def _longer_back(chart: Tensor, items: Tensor) -> Tensor:
    """Likewise for a chart by the items' ends, with the widest first."""
    return torch.cat([items[:, :, None], chart[:, -items.shape[1] :]], 2)


def projective(arcs: Tensor, lengths: Tensor, join: Join) -> Tensor:
    """Eisner's algorithm on (batch, head, dependent), one step for each width."""
    batch, n, _ = arcs.shape
    peaks = peak_of(arcs, 1)
    arcs = arcs - peaks
    right = left = right_back = left_back = arcs.new_zeros(batch, n, 1)
    open_right = open_left_back = arcs.new_zeros(batch, n, 0)
    to_first, to_last = [right[:, 0, 0]], [right[:, 0, 0]]  # the complete items, by their width
    for width in range(1, n):
        facing = join(right[:, :-1] + left_back[:, 1:], 2)
        open_right = _longer(open_right, facing + arcs.diagonal(width, 1, 2))
        open_left_back = _longer_back(open_left_back, facing + arcs.diagonal(-width, 1, 2))
        rightward = join(open_right + right_back[:, 1:], 2)
        leftward = join(left[:, :-1] + open_left_back, 2)
        right, right_back = _longer(right, rightward), _longer_back(right_back, rightward)
        left, left_back = _longer(left, leftward), _longer_back(left_back, leftward)
        to_first.append(leftward[:, 0])
        to_last.append(_at(rightward, lengths - 1 - width))
    widths = (lengths[:, None] - 1 - torch.arange(n, device=arcs.device)).clamp(min=0)
    halves = torch.stack(to_first, 1) + torch.stack(to_last, 1).gather(1, widths)
    return (join(arcs.diagonal(0, 1, 2) + halves, 1) + peaks.sum((1, 2))).where(lengths > 0, 0)


def spanning(arcs: Tensor, lengths: Tensor) -> Tensor:
    """The elimination of `structures.trees.matrix_tree` on logarithms, one step for each word.

    The words keep their order. The first that no other can head takes the root's place.
    """
    peaks = peak_of(arcs, 1)
    arcs = arcs - peaks
    weights = torch.cat([arcs.diagonal(0, 1, 2)[:, None], arcs], 1)  # the root's row first
    total, is_rooted = peaks.sum((1, 2)), torch.zeros_like(lengths, dtype=torch.bool)
    for k in reversed(range(arcs.shape[1])):
        root, words, onward = weights[:, 0, k], weights[:, 1 : k + 1, k], weights[:, k + 1, :k]
        pivot = log_sum_exp(torch.cat([root.where(is_rooted, -math.inf)[:, None], words], 1), 1)
        is_root = (pivot == -math.inf) & ~is_rooted & (k < lengths)
        pivot, is_rooted = root.where(is_root, pivot), is_rooted | is_root
        total = total + pivot.where(k < lengths, 0)
        steps = weights[:, : k + 1, k] - pivot.masked_fill(pivot == -math.inf, 0)[:, None]
        # Once a word is the root, the root's other arcs would be second roots.
        is_dropped = pad(is_root[:, None], (0, k))[:, :, None]
        kept = weights[:, : k + 1, :k].masked_fill(is_dropped, -math.inf)
        weights = log_sum_exp(torch.stack([kept, steps[:, :, None] + onward[:, None]]), 0)
    return total


def segments(spans: Tensor, pairs: Tensor | None, lengths: Tensor, join: Join) -> Tensor:
    """The semi-Markov recursion on (batch, start, width, type), one step for each token."""
    opened = torch.full_like(spans[:, 0], -math.inf)  # by the tokens that a span has left
    entries = torch.zeros_like(opened[:, 0])
    totals = [entries[:, 0]]
    for starting in spans.unbind(1):
        earlier = pad(opened[:, 1:], (0, 0, 0, 1), value=-math.inf)
        opened = join(torch.stack([earlier, entries[:, None] + starting]), 0)
        totals.append(join(opened[:, 0], 1))
        entries = totals[-1][:, None] if pairs is None else join(opened[:, 0, :, None] + pairs, 1)
    return _at(torch.stack(totals, 1), lengths)


def nested(extents: Tensor, lengths: Tensor, join: Join) -> Tensor:
    """The recursion of `structures.spans.chart` on (batch, start, width)."""
    extents, n = extents.clamp(min=0), extents.shape[1]
    if join is highest:
        typed = extents.where(extents > 0, -math.inf)
    else:
        some = -(-extents.clamp(min=_FAINTEST)).expm1()
        typed = (extents + some.log()).where(extents > _FAINTEST, -math.inf)
    contents = items_back = extents[:, :, :1]
    items = [extents[:, :, 0]]
    for width in range(1, min(extents.shape[2], n)):
        split = join(contents[:, :-1] + items_back[:, 1:], 2)
        item = split + typed[:, :-width, width]
        contents = _longer(contents, split + extents[:, :-width, width])
        items_back = _longer_back(items_back, item)
        items.append(pad(item, (0, width), value=-math.inf))
    return segments(torch.stack(items, 2)[..., None], None, lengths, join)
