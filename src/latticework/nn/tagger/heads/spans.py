"""Segments and nested spans: a network's scores for the parts that the convex learners have."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from latticework.arrays import Bools, Ints, offsets_from_lengths
from latticework.nn.layers.structured.inference import infer
from latticework.nn.layers.structured.vectors import VectorInference
from latticework.nn.tagger.encoders import Spec
from latticework.nn.tagger.heads.base import Head, Losses, as_floats
from latticework.nn.tagger.heads.chain import ChainHead
from latticework.nn.tagger.inputs import Batch
from latticework.nn.training.batches import padded
from latticework.structures.chain.batch import padded_scores
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.parts import Inputs, Options, Outputs
from latticework.structures.spans.base import SpanStructure

_SPAN_WIDTH = 64


class SpanScorer(nn.Module):
    """Scores each token's labels, and each short span as a whole by its two ends and its length."""

    def __init__(self, width: int, n_labels: int, n_types: int, max_length: int) -> None:
        super().__init__()
        self.tokens, self.ends = nn.Linear(width, n_labels), nn.Linear(width, 2 * _SPAN_WIDTH)
        self.lengths = nn.Parameter(torch.zeros(max_length, _SPAN_WIDTH))
        self.types = nn.Linear(_SPAN_WIDTH, n_types)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """(tokens, labels), and (tokens, lengths, types) for the spans that end with each token.

        A span that would start before its sequence gets a score too, but no output has it.
        """
        as_first, as_last = self.ends(vectors).chunk(2, dim=1)
        lasts, before = (torch.arange(len(x), device=x.device) for x in (vectors, self.lengths))
        firsts = (lasts[:, None] - before).clamp(min=0)
        spans = nn.functional.embedding(firsts, as_first) + as_last[:, None] + self.lengths
        return self.tokens(vectors), self.types(spans.relu())


class SharedParts(nn.Module):
    """The scores of neighbouring types, and the like."""

    def __init__(self, n_parts: int) -> None:
        super().__init__()
        self.scores = nn.Parameter(torch.zeros(n_parts))


@dataclass
class SpanHead(Head):
    structure: SpanStructure
    output: SpanScorer
    shared: SharedParts

    @staticmethod
    def read(structure: SpanStructure, inputs: Inputs, y: Any, name: str) -> list[Any]:
        if structure.task == "tags":
            return ChainHead.read(structure, inputs, y, name)  # type: ignore[arg-type]
        return list(structure.read(inputs, y, name))

    @staticmethod
    def learn(structure: SpanStructure, inputs: Inputs, outputs: list[Any]) -> dict[str, Any]:
        truth, weights = structure.read(inputs, outputs), np.ones(len(outputs))
        summary = structure.summarise(inputs, truth, weights, Options())
        return structure.fitted([summary], Options()).state()[0]

    @staticmethod
    def fitted(structure: SpanStructure, spec: Spec) -> SpanStructure:
        return structure.restored(spec, {})

    @staticmethod
    def layers(structure: SpanStructure, width: int, spec: Spec) -> dict[str, nn.Module]:
        grammar = structure.grammar
        output = SpanScorer(width, structure.n_labels, len(grammar.types), grammar.max_length)
        return {"output": output, "shared": SharedParts(structure.n_shared)}

    def shared_weights(self) -> nn.Module:
        return self.shared

    def losses(self, inputs: Inputs, outputs: list[Any], is_margin: bool) -> Losses:
        structure = self.structure
        truth = structure.read(inputs, outputs)
        gold = structure.parts_of(inputs, truth)
        costs = structure.costs_of(inputs, truth, "hamming")[0] if is_margin else None

        def losses(vectors: Tensor, batch: Batch) -> Tensor:
            tokens, spans = self.output(vectors)
            if costs is not None:
                tokens = tokens + torch.from_numpy(costs.values[costs.choices[batch.rows]]).to(
                    tokens
                )
            scores, live = self._side_by_side(tokens, spans, batch.mask)
            inference = _inference(structure, inputs.take(batch.sequences), live)
            if is_margin:
                top = _total(scores, inference.argmax(as_floats(scores))[1])
            else:
                top = infer(scores, inference)[0]
            return top - _total(scores, _positions(gold.take(batch.sequences), live))

        return losses

    def _side_by_side(self, tokens: Tensor, spans: Tensor, mask: Tensor) -> tuple[Tensor, Bools]:
        """A padded row for each sequence, and which of its entries are its parts."""
        blocks = [padded(block.flatten(1), mask) for block in (tokens, spans)]
        shared = self.shared.scores.expand(len(mask), -1)
        live = [mask.numpy(force=True).repeat(block.shape[2], axis=1) for block in blocks]
        scores = torch.cat([*(block.flatten(1) for block in blocks), shared], 1)
        return scores, np.hstack([*live, np.ones(shared.shape, bool)])

    def scored(self, vectors: Tensor, inputs: Inputs) -> Iterator[Scored]:
        tokens, spans = self.output(vectors)
        yield Scored(padded_scores(as_floats(tokens)), inputs, [as_floats(spans.flatten(0, 1))])

    def decoder(self) -> Decoder:
        return self.structure.decoder(as_floats(self.shared.scores))


def _inference(structure: SpanStructure, inputs: Inputs, live: Bools) -> VectorInference:
    def oracle_of(rows: Ints) -> Any:
        return structure.plain_oracle(inputs.take(rows))

    return VectorInference(live, oracle_of, structure.capacities(inputs), nanoseconds=20)


def _positions(outputs: Outputs, live: Bools) -> Ints:
    """(sequences, most parts): where each output's parts lie in its padded row, and then -1."""
    owners, starts = outputs.owners, offsets_from_lengths(live.sum(axis=1))
    found = np.full((len(live), np.diff(outputs.starts).max()), -1)
    columns = live.nonzero()[1][starts[owners] + outputs.parts]
    found[owners, np.arange(len(owners)) - outputs.starts[owners]] = np.where(
        outputs.parts < 0, -1, columns
    )
    return found


def _total(scores: Tensor, positions: Ints) -> Tensor:
    index = torch.from_numpy(positions).to(scores.device, torch.int64)
    return scores.gather(1, index.clamp(min=0)).where(index >= 0, 0).sum(1)
