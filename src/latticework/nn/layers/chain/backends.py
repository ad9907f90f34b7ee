"""Chooses a backend for a chain, and joins it to autograd, `torch.compile` and `torch.export`.

A backend returns each value with its gradient, so backward only has to scale that. Nothing of
size length x labels x labels is kept, unless a second derivative is asked for.
"""

import warnings
from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from latticework.nn.layers.chain import on_torch
from latticework.nn.layers.chain.on_torch import ChainBatch, TensorPair

BACKENDS: tuple[str, ...] = ("auto", "numba", "triton", "torch")


# What "auto" means on each device, and "torch" on the others. Triton joins once its kernels have
# passed their tests on a real GPU.
_AUTO = {"cpu": "numba"}


@cache
def _module(backend: str, device: str) -> Any:
    """It is imported on first use, so that no backend needs another's compiler."""
    if backend == "numba" and device != "cpu":
        raise ValueError(f"backend='numba' needs tensors on the CPU, not on {device}")
    return import_module(f"latticework.nn.layers.chain.on_{backend}")


def _call(backend: str, function: str, chain: ChainBatch, *arguments: Any) -> Any:
    device = chain.emissions.device.type
    chosen = _AUTO.get(device, "torch") if backend == "auto" else backend
    try:
        return getattr(_module(chosen, device), function)(chain, *arguments)
    except ImportError as error:  # Only a kernel that is not in the store yet needs Numba.
        if (backend, chosen) != ("auto", "numba"):
            raise
        message = f"the CRF layer runs slowly without Numba ({error}); backend='torch' accepts that"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    _AUTO[device] = "torch"
    return getattr(on_torch, function)(chain, *arguments)


def _is_recording_without_dynamo() -> bool:
    """How an export shows in torch 2.6, unless it is strict."""
    return torch.compiler.is_compiling() and not torch.compiler.is_dynamo_compiling()


_is_torch_exporting = getattr(torch.compiler, "is_exporting", _is_recording_without_dynamo)


def is_exporting() -> bool:
    """Whether a graph is being recorded that has to run without this package."""
    return _is_torch_exporting() or torch.jit.is_tracing()  # type: ignore[attr-defined,no-untyped-call]


def _expectations(
    emissions: Tensor, mask: Tensor, weights: Tensor, labels: Tensor | None, backend: str
) -> tuple[Tensor, Tensor, Tensor]:
    chain = ChainBatch(emissions, mask, weights)
    values, tokens, pairs = _call(backend, "expectations", chain, labels)
    return values, tokens.contiguous(), pairs.contiguous()


def _viterbi(
    emissions: Tensor, mask: Tensor, weights: Tensor, backend: str
) -> tuple[Tensor, Tensor]:
    paths, values = _call(backend, "viterbi", ChainBatch(emissions, mask, weights))
    return paths.contiguous(), values


def _pullback(
    emissions: Tensor, mask: Tensor, weights: Tensor, upstream: Tensor
) -> tuple[Tensor, Tensor]:
    """The gradient through the marginals: a second derivative, so it takes the torch backend."""

    def plain(emissions: Tensor, weights: Tensor) -> Tensor:
        return on_torch.expectations(ChainBatch(emissions, mask, weights), None)[1]

    pull: Any = torch.func.vjp(plain, emissions, weights)[1]
    for_emissions, for_weights = pull(upstream)
    return for_emissions.contiguous(), for_weights.contiguous()


# To `torch.compile` a backend is one opaque operator, so no loop is unrolled and no graph breaks.
# Eager calls go round the dispatcher, which would cost as much as a small batch.
_expectations_op = torch.library.custom_op(
    "latticework::chain_expectations", _expectations, mutates_args=()
)
_viterbi_op = torch.library.custom_op("latticework::chain_viterbi", _viterbi, mutates_args=())
_pullback_op = torch.library.custom_op("latticework::chain_pullback", _pullback, mutates_args=())


@_expectations_op.register_fake
def _expectations_shapes(emissions: Tensor, mask: Tensor, weights: Tensor, *_: Any) -> Any:
    batch, new = emissions.shape[0], emissions.new_empty
    return new(batch), new(emissions.shape), new(batch, *weights.shape)


@_viterbi_op.register_fake
def _viterbi_shapes(emissions: Tensor, mask: Tensor, *_: Any) -> Any:
    return mask.new_empty(mask.shape, dtype=torch.int64), emissions.new_empty(mask.shape[0])


@_pullback_op.register_fake
def _pullback_shapes(emissions: Tensor, mask: Tensor, weights: Tensor, *_: Any) -> Any:
    return emissions.new_empty(emissions.shape), weights.new_empty(weights.shape)


def _run_expectations(*arguments: Any) -> tuple[Tensor, Tensor, Tensor]:
    run: Any = _expectations_op if torch.compiler.is_compiling() else _expectations
    values, tokens, pairs = run(*arguments)
    return values, tokens, pairs


class _Values(torch.autograd.Function):
    @staticmethod
    def forward(
        emissions: Tensor, mask: Tensor, weights: Tensor, labels: Tensor | None, backend: str
    ) -> tuple[Tensor, Tensor, Tensor]:
        return _run_expectations(emissions, mask, weights, labels, backend)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.save_for_backward(*inputs[:4], *output[1:])
        ctx.mark_non_differentiable(*output[1:])

    @staticmethod
    def backward(ctx: Any, upstream: Tensor, *unused: Any) -> Any:
        emissions, mask, weights, labels, tokens, pairs = ctx.saved_tensors
        if torch.is_grad_enabled():  # create_graph=True: the gradient needs a graph of its own
            _, tokens, pairs = on_torch.expectations(ChainBatch(emissions, mask, weights), labels)
        scale = upstream[:, None, None]
        return tokens * scale, None, (pairs * scale).sum(0), None, None


class _Marginals(torch.autograd.Function):
    @staticmethod
    def forward(emissions: Tensor, mask: Tensor, weights: Tensor, backend: str) -> Tensor:
        return _run_expectations(emissions, mask, weights, None, backend)[1]

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.save_for_backward(*inputs[:3])

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Any:
        run: Any = _pullback_op if torch.compiler.is_compiling() else _pullback
        for_emissions, for_weights = run(*ctx.saved_tensors, upstream)
        return for_emissions, None, for_weights, None


def values(chain: ChainBatch, labels: Tensor | None, backend: str) -> Tensor:
    """Each row's log-partition or, with labels, their negative log-likelihood."""
    if is_exporting():
        return on_torch.values(chain, labels)
    found: Tensor = _Values.apply(*chain, labels, backend)[0]  # type: ignore[no-untyped-call]
    return found


def marginals(chain: ChainBatch, backend: str) -> Tensor:
    if is_exporting():
        return on_torch.expectations(chain, None)[1]
    found: Tensor = _Marginals.apply(*chain, backend)  # type: ignore[no-untyped-call]
    return found


def detached(chain: ChainBatch) -> ChainBatch:
    return ChainBatch(chain.emissions.detach(), chain.mask, chain.weights.detach())


def viterbi(chain: ChainBatch, backend: str) -> TensorPair:
    if is_exporting():
        return on_torch.viterbi(detached(chain))
    run: Any = _viterbi_op if torch.compiler.is_compiling() else _viterbi
    paths, scores = run(*detached(chain), backend)
    return paths, scores


def kbest(chain: ChainBatch, k: int, backend: str) -> TensorPair:
    if torch.compiler.is_compiling() or is_exporting():
        return on_torch.kbest(detached(chain), k)
    paths, scores = _call(backend, "kbest", detached(chain), k)
    return paths, scores


def can_read(tensor: Tensor) -> bool:
    """Whether Python may look at a tensor's values: no device to wait for, no graph to break."""
    return tensor.device.type == "cpu" and not (torch.compiler.is_compiling() or is_exporting())
