"""Checks what users hand to the CRF layer, and puts it in the one form that every backend takes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from numbers import Integral

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from latticework.arrays import Bools
from latticework.metrics.tags import TagSet
from latticework.nn.layers.chain.backends import can_read
from latticework.nn.layers.chain.on_torch import ChainBatch
from latticework.structures.chain.schemes import allowed_tags


def joined(transitions: Tensor, start: Tensor | None, end: Tensor | None) -> Tensor:
    """The weights of a `ChainBatch`, in float32 or better."""
    dtype = torch.float64 if transitions.dtype == torch.float64 else torch.float32
    if start is None or end is None:
        return pad(transitions.to(dtype), (0, 1, 0, 1))
    ends = pad(end.to(dtype), (0, 1))
    return torch.cat([torch.cat([transitions.to(dtype), start.to(dtype)[None]]), ends[:, None]], 1)


def check_tensor(name: str, value: object, device: torch.device) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")
    if value.device != device:
        raise ValueError(f"the layer is on {device}, but its {name} came on {value.device}")


def _check_shape(name: str, tensor: Tensor, shape: Sequence[int]) -> None:
    if tensor.shape != shape:
        raise ValueError(
            f"{name} must have shape {tuple(shape)} to match the emissions, "
            f"not {tuple(tensor.shape)}"
        )


def checked_chain(emissions: Tensor, mask: Tensor | None, weights: Tensor) -> ChainBatch:
    check_tensor("emissions", emissions, weights.device)
    if not emissions.is_floating_point():
        raise TypeError(f"emissions must be floating-point scores, not {emissions.dtype}")
    if emissions.dim() != 3 or emissions.shape[2] != weights.shape[0] - 1:
        raise ValueError(
            f"emissions must have shape (batch, length, {weights.shape[0] - 1}), "
            f"not {tuple(emissions.shape)}"
        )
    if mask is None:
        mask = emissions.new_ones(emissions.shape[:2], dtype=torch.bool)
    check_tensor("mask", mask, weights.device)
    _check_shape("mask", mask, emissions.shape[:2])
    live = mask.bool()
    if mask.dtype != torch.bool and can_read(mask) and (mask != live).any():
        raise ValueError("mask must hold only 1 for a token and 0 for padding")
    if emissions.shape[1] == 0:  # one masked token, so that no backend has to know of this case
        emissions, live = pad(emissions, (0, 0, 0, 1)), pad(live, (0, 1))
    dtype = torch.float64 if emissions.dtype == torch.float64 else weights.dtype
    return ChainBatch(emissions.to(dtype), live, weights.to(dtype))


def labelled_chain(
    emissions: Tensor,
    labels: Tensor,
    mask: Tensor | None,
    weights: Tensor,
    ignore_index: int | None,
) -> tuple[ChainBatch, Tensor]:
    """The chain without its ignored tokens, and labels as int64 ids or as bool candidates."""
    chain = checked_chain(emissions, mask, weights)
    check_tensor("labels", labels, weights.device)
    is_partial = labels.dtype == torch.bool
    if labels.is_floating_point() or (is_partial and labels.dim() != 3):
        raise TypeError(
            "labels must be integers (batch, length), or bools (batch, length, labels), "
            f"not {labels.dtype} {tuple(labels.shape)}"
        )
    _check_shape("labels", labels, emissions.shape if is_partial else emissions.shape[:2])
    if labels.shape[1] == 0:
        labels = labels.new_zeros(labels.shape[0], 1, *labels.shape[2:])
    if is_partial:
        return chain, labels
    labels, mask, n_labels = labels.long(), chain.mask, chain.emissions.shape[2]
    if ignore_index is not None:
        mask = mask & (labels != ignore_index)
    if can_read(labels) and (wrong := mask & ((labels < 0) | (labels >= n_labels))).any():
        row, token = wrong.nonzero()[0].tolist()
        raise ValueError(
            f"row {row}, token {token} has label {int(labels[row, token])}, "
            f"but labels run from 0 to {n_labels - 1}; mask the token if it is padding"
        )
    return ChainBatch(chain.emissions, mask, chain.weights), labels


def forbidden_pairs(
    n_labels: int,
    names: Sequence[Hashable] | None,
    scheme: str | None,
    pairs: Iterable[tuple[Hashable, Hashable]],
) -> Bools:
    """Which entries of a `ChainBatch`'s weights a tag scheme and a list of pairs forbid."""
    if isinstance(names, Mapping | Set):
        raise ValueError("labels must be a list of the names in order of id, not a dict or a set")
    ids = {name: i for i, name in enumerate(() if names is None else names)}
    if names is not None and not len(names) == len(ids) == n_labels:
        raise ValueError(f"labels must be {n_labels} different names, not {list(names)}")
    forbidden = np.zeros((n_labels + 1, n_labels + 1), np.bool_)
    if scheme is not None:
        if names is None or not TagSet(names).type_names:
            raise ValueError("a scheme needs the tags by name, as in labels=['O', 'B-X', 'I-X']")
        first, inner, last = allowed_tags(names, scheme)
        forbidden[-1, :-1], forbidden[:-1, :-1], forbidden[:-1, -1] = ~first, ~inner, ~last

    def position(label: Hashable) -> int:
        if label is None:
            return n_labels
        if label in ids:
            return ids[label]
        if isinstance(label, Integral) and 0 <= int(label) < n_labels:
            return int(label)
        raise ValueError(f"forbidden names {label!r}, which is not a label")

    for pair in pairs:
        if not isinstance(pair, tuple | list) or len(pair) != 2 or pair[0] is pair[1] is None:
            raise ValueError(f"forbidden must hold (previous, current) pairs, not {pair!r}")
        forbidden[position(pair[0]), position(pair[1])] = True
    return forbidden
