"""Splits a batch's rows over torch's threads."""

from collections.abc import Callable

import torch

from latticework.arrays import Ints, offsets_from_lengths
from latticework.threads import even_parts, in_threads

_FEWEST_NANOSECONDS = 500_000  # of work that are worth starting a thread


def over_rows(work: Callable[[slice], None], nanoseconds: Ints) -> None:
    """Call `work` on runs of rows, given roughly how long each row takes."""
    if (n_threads := torch.get_num_threads()) == 1:
        work(slice(0, len(nanoseconds)))
        return
    runs = even_parts(offsets_from_lengths(nanoseconds), n_threads, _FEWEST_NANOSECONDS)
    in_threads(work, [slice(*run) for run in runs])
