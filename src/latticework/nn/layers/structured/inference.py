"""What the layer needs of a structure's inference, and how that joins autograd.

Scores are (batch, parts). The compiled pass returns the log-partition with its gradient, the
marginals, so backward only has to scale those.
"""

import math
from collections.abc import Callable
from inspect import signature
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor

from latticework.arrays import Bools, Floats, Ints
from latticework.nn.layers.log_space import log_sum_exp

F = TypeVar("F", bound=Callable[..., Any])

# How a recursion joins alternatives along an axis: by `log_sum_exp`, or by `highest`.
Join: TypeAlias = Callable[[Tensor, int], Tensor]


def highest(scores: Tensor, dim: int) -> Tensor:
    """Unlike `amax`, it gives the whole gradient to one of equals, and so marks one output."""
    return scores.max(dim).values


class Inference:
    """For one batch. A row with no allowed output has the total minus infinity and no marginals.

    One with a live score of NaN or plus infinity has the total NaN, and NaN for marginals.
    """

    has_plain = False  # whether it defines `plain`
    has_plain_argmax = False  # whether that takes `highest`
    step = 1e-5  # of a finite difference of the marginals, which stands in for `plain`

    @property
    def live(self) -> Bools:
        """(batch, parts): what is not padding."""
        raise NotImplementedError

    def marginals(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's log-partition, and each part's expected count. All are float64."""
        raise NotImplementedError

    def argmax(self, scores: Floats) -> tuple[Floats, Ints]:
        """Each row's best score, and the parts of that output, padded with NO_PART."""
        raise NotImplementedError

    def plain(self, scores: Tensor, join: Join) -> Tensor:
        """Each row's total in plain torch. The padding comes as minus infinity."""
        raise NotImplementedError


def as_array(tensor: Tensor) -> np.ndarray:
    try:
        return tensor.numpy(force=True)
    except RuntimeError:  # Inside `torch.func.grad` a tensor shows no memory.
        kind = str(tensor.dtype).removeprefix("torch.")
        return np.array(tensor.tolist(), kind).reshape(tensor.shape)


def as_doubles(scores: Tensor) -> Floats:
    return np.ascontiguousarray(as_array(scores), np.float64)


def beside(tensor: Tensor, array: np.ndarray, dtype: torch.dtype | None = None) -> Tensor:
    """The array on the tensor's device."""
    return torch.from_numpy(array).to(tensor.device, dtype)


def widest(scores: Tensor) -> torch.dtype:
    """For totals, so that a loss is not lost in their rounding. Some GPUs lack float64."""
    return torch.float64 if scores.device.type == "cpu" else scores.dtype


def plain_totals(scores: Tensor, inference: Inference, join: Join = log_sum_exp) -> Tensor:
    scores = scores.where(beside(scores, inference.live), -math.inf)
    totals, is_sound = inference.plain(scores, join), (scores < math.inf).all(1)
    # The product makes the gradient NaN too, so that a network that has diverged shows.
    alarm = torch.ones_like(totals).where(is_sound, math.nan)
    return totals.masked_fill(totals == -math.inf, -math.inf) * alarm


def plain_marginals(
    scores: Tensor, inference: Inference, join: Join = log_sum_exp
) -> tuple[Tensor, Tensor]:
    """The totals and their gradient, which under `highest` counts the best output's parts."""
    is_recording = torch.is_grad_enabled()
    with torch.inference_mode(False), torch.set_grad_enabled(is_recording):
        found: Any = torch.func.vjp(lambda s: plain_totals(s, inference, join), scores.clone())
        return found[0], found[1](torch.ones_like(found[0]))[0]


def _with_signature(forward: F) -> F:
    """torch asks for it at every call, and working it out takes as long as a short sentence."""
    forward.__signature__ = signature(forward)  # type: ignore[attr-defined]
    return forward


class _LogPartition(torch.autograd.Function):
    @staticmethod
    @_with_signature
    def forward(scores: Tensor, inference: Inference) -> tuple[Tensor, Tensor]:
        totals, found = inference.marginals(as_doubles(scores))
        return beside(scores, totals, widest(scores)), beside(scores, found, scores.dtype)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.inference = inputs[1]
        ctx.save_for_backward(inputs[0], output[1])
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, of_totals: Tensor | None, of_marginals: Tensor | None) -> Any:
        """The marginals are an output, so under `create_graph` their own gradient comes here."""
        scores, found = ctx.saved_tensors
        gradient = None if of_totals is None else found * of_totals.to(found.dtype)[:, None]
        if of_marginals is None:
            return gradient, None
        product = _hessian_product(scores, ctx.inference, of_marginals)
        return product if gradient is None else gradient + product, None


def _hessian_product(scores: Tensor, inference: Inference, direction: Tensor) -> Tensor:
    if not inference.has_plain:
        product: Tensor = _Difference.apply(scores, direction, inference)  # type: ignore[no-untyped-call]
        return product
    pull: Any = torch.func.vjp(lambda s: plain_marginals(s, inference)[1], scores)[1]
    return pull(direction)[0]  # type: ignore[no-any-return]


class _Difference(torch.autograd.Function):
    """The Hessian is symmetric, so its product is the marginals' rate of change (Domke 2010)."""

    @staticmethod
    def forward(scores: Tensor, direction: Tensor, inference: Inference) -> Tensor:
        at, along = as_doubles(scores), np.where(inference.live, as_doubles(direction), 0)
        size = np.abs(along).max(1, initial=1e-300, keepdims=True)
        ahead, behind = (
            inference.marginals(at + step * (along / size))[1]
            for step in (inference.step, -inference.step)
        )
        return beside(scores, (ahead - behind) * size / (2 * inference.step), scores.dtype)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Any:
        raise NotImplementedError("this structure has first and second derivatives, and no third")


def infer(scores: Tensor, inference: Inference) -> tuple[Tensor, Tensor]:
    """The log-partitions and the marginals by the compiled pass, both differentiable."""
    return _LogPartition.apply(scores, inference)  # type: ignore[no-untyped-call,no-any-return]
