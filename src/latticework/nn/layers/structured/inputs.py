"""Checks of what users hand to the layer. Lengths and targets are read on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from latticework.arrays import Bools, Ints
from latticework.nn.layers.conventions import MASKED
from latticework.nn.layers.structured.inference import as_array


def checked_scores(name: str, scores: object, like: Tensor | None = None) -> Tensor:
    """In float32 or better, or in the precision of the main scores `like`."""
    if not isinstance(scores, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(scores).__name__}")
    if not scores.is_floating_point():
        raise TypeError(f"{name} must be floating-point numbers, not {scores.dtype}")
    if like is None:
        return scores if scores.dtype == torch.float64 else scores.float()
    if scores.device != like.device:
        raise ValueError(f"the scores are on {like.device}, but {name} came on {scores.device}")
    return scores.to(like.dtype)


def check_shape(is_right: bool, name: str, given: Any, wanted: object) -> None:
    if not is_right:
        raise ValueError(f"{name} must have the shape {wanted}, not {tuple(given.shape)}")


def expanded(
    name: str, given: object, scores: Tensor, shape: tuple[int, ...], n_own: int
) -> Tensor:
    """Further scores in the shape (batch, *shape). Only the last `n_own` axes must be given."""
    found, shape = checked_scores(name, given, scores), (len(scores), *shape)
    shapes = [shape[first:] for first in range(len(shape) - n_own, -1, -1)]
    check_shape(tuple(found.shape) in shapes, name, found, " or ".join(map(str, shapes)))
    return found.expand(shape)


def as_marks(target: Any, scores: Tensor) -> Tensor | None:
    """A target of bools on the scores' device, or None for any other target."""
    if isinstance(target, np.ndarray) and target.dtype == bool:
        target = torch.from_numpy(target.copy())
    is_marks = isinstance(target, Tensor) and target.dtype == torch.bool
    return target.to(scores.device) if is_marks else None


def whole_numbers(name: str, given: Any) -> Ints:
    if isinstance(given, Tensor) and given.is_floating_point() and given.numel():
        raise TypeError(f"{name} must be whole numbers, not {given.dtype}")
    try:
        numbers = as_array(given) if isinstance(given, Tensor) else np.asarray(given)
    except ValueError:
        raise ValueError(f"the rows of {name} differ in length. Pad them with {MASKED}") from None
    if numbers.size and numbers.dtype.kind not in "iu":
        raise TypeError(f"{name} must be whole numbers, not {numbers.dtype}")
    return np.array(numbers, np.int64, order="C")


def checked_lengths(lengths: Any, batch: int, longest: int) -> Ints:
    if lengths is None:
        return np.full(batch, longest)
    if getattr(lengths, "ndim", 1) == 2:
        raise ValueError("lengths must have a number for each row. For a mask, give mask.sum(1)")
    found = whole_numbers("lengths", lengths)
    check_shape(found.shape == (batch,), "lengths", found, (batch,))
    for row in np.flatnonzero((found < 0) | (found > longest))[:1]:
        raise ValueError(
            f"row {row} has the length {found[row]}, but the scores allow 0 to {longest}"
        )
    return found


def within(lengths: Ints, longest: int) -> Bools:
    """(batch, longest): what is not padding."""
    return np.arange(longest) < lengths[:, None]


def checked_ids(given: Any, is_live: Bools, count: int | Ints, noun: str) -> Ints:
    """A number below `count` for each live token, or MASKED. The padding becomes MASKED."""
    ids = whole_numbers("the target", given)
    check_shape(ids.shape == is_live.shape, "the target", ids, is_live.shape)
    ids[~is_live] = MASKED
    for row, token in np.argwhere(((ids < 0) | (ids >= count)) & (ids != MASKED))[:1]:
        raise ValueError(
            f"the target's row {row} has the {noun} {ids[row, token]} at position {token}. It must "
            f"be from 0 to {np.broadcast_to(count, ids.shape)[row, token] - 1}, "
            f"or {MASKED} if it is unknown"
        )
    return ids


def candidates(ids: Ints, count: int) -> Bools:
    """With a further axis: each id itself, or all where it is unknown."""
    return np.asarray((ids[..., None] == np.arange(count)) | (ids[..., None] == MASKED))


def padded_rows(owners: Ints, values: Ints, batch: int, padding: int) -> Ints:
    """The values in the rows of their owners, which are in rising order."""
    counts = np.bincount(owners, minlength=batch)
    rows = np.full((batch, counts.max(initial=0), *values.shape[1:]), padding)
    rows[within(counts, rows.shape[1])] = values
    return rows
