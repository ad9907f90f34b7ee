"""The chain on CUDA, through the Triton kernels. `on_torch` documents each function.

Nothing here waits for the device.
"""

from typing import Any

import torch
import triton
from torch import Tensor

from latticework.nn.layers.chain import triton_kernels
from latticework.nn.layers.chain.on_torch import ChainBatch, TensorPair
from latticework.nn.layers.chain.on_torch import kbest as kbest

# With the boundary, a square of side 128: the largest that a program's registers hold.
MAX_LABELS = 127


def launch_options(size: int) -> dict[str, int]:
    """The side of the square, and the warps that spill least. One warp needs no barriers."""
    block = max(triton.next_power_of_2(size), 16)
    return {
        "BLOCK": block,
        "num_warps": {16: 1, 32: 1, 64: 8, 128: 16}[block],
        "enable_fp_fusion": True,
    }


def _prepared(chain: ChainBatch) -> ChainBatch:
    emissions, mask, weights = (tensor.detach().contiguous() for tensor in chain)
    if emissions.shape[2] > MAX_LABELS:
        raise ValueError(f"backend='triton' takes up to {MAX_LABELS} labels; use backend='torch'")
    if not emissions.is_cuda and isinstance(triton_kernels.forward, triton.JITFunction):
        raise ValueError(f"backend='triton' needs tensors on CUDA, not on {emissions.device}")
    return ChainBatch(emissions, mask.view(torch.uint8), weights)


def _launch(kernel: Any, chain: ChainBatch, *tensors: Tensor, **constants: bool) -> None:
    """Run one program per row, on the tensors' device, which need not be the current one."""
    (batch, length), size = chain.mask.shape, len(chain.weights)
    with torch.cuda.device_of(chain.emissions):  # type: ignore[no-untyped-call]
        kernel[(batch,)](*tensors, length, size, **constants, **launch_options(size))


def expectations(chain: ChainBatch, labels: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    emissions, mask, weights = chain = _prepared(chain)
    (batch, length), size = mask.shape, len(weights)
    labelled = labels is not None
    labels = mask if labels is None else labels.contiguous()  # unread without labels
    alphas, values = emissions.new_empty(batch, length + 1, size), emissions.new_empty(batch)
    tokens, pairs = torch.empty_like(emissions), emissions.new_empty(batch, size, size)
    shared = mask, weights, labels, alphas, values
    _launch(triton_kernels.forward, chain, emissions, *shared, LABELLED=labelled)
    _launch(triton_kernels.backward, chain, *shared, tokens, pairs, LABELLED=labelled)
    return values, tokens, pairs


def viterbi(chain: ChainBatch) -> TensorPair:
    emissions, mask, weights = chain = _prepared(chain)
    origins = mask.new_empty(*mask.shape, len(weights))
    paths, values = mask.new_empty(mask.shape, dtype=torch.int64), emissions.new_empty(len(mask))
    _launch(triton_kernels.viterbi, chain, *chain, origins, paths, values)
    return paths, values
