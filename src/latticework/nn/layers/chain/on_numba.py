"""The chain on the CPU, through the compiled kernels. `on_torch` documents each function."""

import numpy as np
import torch
from torch import Tensor

from latticework.arrays import Bools, Floats, Ints, aligned_zeros, offsets_from_lengths
from latticework.nn.layers.chain.numba_kernels import masked_expectations, masked_viterbi
from latticework.nn.layers.chain.on_torch import ChainBatch, TensorPair
from latticework.nn.layers.conventions import MASKED
from latticework.nn.layers.threads import over_rows
from latticework.structures.chain.batch import Chains
from latticework.structures.chain.forward_backward import ChainWork, chain_work


def _arrays(chain: ChainBatch) -> tuple[Floats, Bools, Floats]:
    emissions, mask, weights = (tensor.detach().contiguous().numpy() for tensor in chain)
    return emissions, mask, weights


def _buffers(emissions: Floats) -> tuple[ChainWork, Floats, Ints]:
    _, length, n_labels = emissions.shape
    work = chain_work(n_labels, length, emissions.dtype)
    return work, aligned_zeros(length * work.width, emissions.dtype), np.empty(length, np.int64)


def _nanoseconds(emissions: Floats) -> Ints:
    batch, length, n_labels = emissions.shape
    return np.full(batch, length * (40 + n_labels**2 // 8))


def expectations(chain: ChainBatch, labels: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    emissions, mask, weights = _arrays(chain)
    gold = np.empty((0, 0), np.int64) if labels is None else labels.contiguous().numpy()
    values = chain.emissions.new_zeros(len(emissions))
    tokens = values.new_zeros(emissions.shape)
    pairs = values.new_zeros(len(emissions), *weights.shape)
    results = values.numpy(), tokens.numpy(), pairs.numpy()

    def run(rows: slice) -> None:
        work, scores, places = _buffers(emissions)
        given = emissions[rows], mask[rows], weights, gold[rows]
        masked_expectations(work, *given, scores, places, *(each[rows] for each in results))

    over_rows(run, _nanoseconds(emissions))
    return values, tokens, pairs


def viterbi(chain: ChainBatch) -> TensorPair:
    emissions, mask, weights = _arrays(chain)
    paths = chain.mask.new_full(mask.shape, MASKED, dtype=torch.int64)
    values = chain.emissions.new_zeros(len(emissions))
    results = paths.numpy(), values.numpy()

    def run(rows: slice) -> None:
        work, scores, places = _buffers(emissions)
        given, scratch = (emissions[rows], mask[rows], weights), (scores, places, places.copy())
        masked_viterbi(work, *given, *scratch, results[0][rows], results[1][rows])

    over_rows(run, _nanoseconds(emissions) // 2)
    return paths, values


def kbest(chain: ChainBatch, k: int) -> TensorPair:
    emissions, mask, weights = _arrays(chain)
    offsets, filled = offsets_from_lengths(mask.sum(1)), mask.any(1)
    scores = emissions[mask].astype(np.float64)
    scores[offsets[:-1][filled]] += weights[-1, :-1]
    scores[offsets[1:][filled] - 1] += weights[:-1, -1]
    chains = Chains.of(scores, offsets, weights[:-1, :-1].astype(np.float64))
    paths = np.full((len(mask), k, mask.shape[1]), MASKED)
    values = np.full((len(mask), k), -np.inf, emissions.dtype)
    for row, live in enumerate(mask):
        found, found_scores = chains.kbest(row, k)
        paths[row][: len(found), live], values[row, : len(found)] = found, found_scores
    return torch.from_numpy(paths), torch.from_numpy(values)
