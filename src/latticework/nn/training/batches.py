"""Which examples go together, and their padding."""

import numpy as np
import torch
from torch import Tensor

from latticework.arrays import Ints

_POOL = 16  # batches that are sorted together: more saves padding, fewer mixes better
_LONG = 128  # steps that a full batch may always have


def shuffled_batches(lengths: Ints, size: int, rng: np.random.Generator) -> list[Ints]:
    """One pass in random order, with examples of like length side by side."""
    order, limit = rng.permutation(len(lengths)), _limit(lengths, size)
    pools = np.split(order, range(_POOL * size, len(order), _POOL * size))
    batches = [batch for pool in pools for batch in _cut(pool, lengths, size, limit)]
    return [batches[i] for i in rng.permutation(len(batches))]


def sorted_batches(lengths: Ints, size: int, limit: int | None = None) -> list[Ints]:
    """For prediction, longest first. A batch has at most `limit` padded steps, or one example."""
    return _cut(np.arange(len(lengths)), lengths, size, limit or _LONG * size)


def length_mask(lengths: Ints, device: torch.device) -> Tensor:
    """(batch, longest): true at the real steps."""
    return torch.from_numpy(np.arange(lengths.max()) < lengths[:, None]).to(device)


def padded(flat: Tensor, mask: Tensor, fill: float = 0) -> Tensor:
    """Rows that lie end to end, as (batch, longest, ...)."""
    result = flat.new_full((*mask.shape, *flat.shape[1:]), fill)
    result[mask] = flat
    return result


def _limit(lengths: Ints, size: int) -> int:
    """One very long example must not multiply the memory of a whole batch."""
    return size * max(_LONG, 2 * int(np.median(lengths)))


def _cut(examples: Ints, lengths: Ints, size: int, limit: int) -> list[Ints]:
    rest, batches = examples[np.argsort(-lengths[examples], kind="stable")], []
    while len(rest):
        count = min(size, max(limit // max(int(lengths[rest[0]]), 1), 1))
        batches.append(rest[:count])
        rest = rest[count:]
    return batches
