"""A linear layer under a linear chain."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from latticework.arrays import split
from latticework.nn.layers.chain.crf import ChainCRF
from latticework.nn.tagger.encoders import Spec
from latticework.nn.tagger.heads.base import Head, Losses, as_floats
from latticework.nn.tagger.inputs import Batch
from latticework.nn.training.batches import padded
from latticework.structures.chain.batch import padded_scores
from latticework.structures.chain.schemes import infer_scheme
from latticework.structures.chain.structure import Chain
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.labels import flat_labels, label_ids
from latticework.structures.one_label import Truth
from latticework.structures.parts import Inputs


@dataclass
class ChainHead(Head):
    structure: Chain
    output: nn.Linear
    chain: ChainCRF

    @staticmethod
    def read(structure: Chain, inputs: Inputs, y: Any, name: str) -> list[Any]:
        return split(flat_labels(y, inputs.offsets, name), inputs.offsets)

    @staticmethod
    def is_labelled(output: Any) -> bool:
        return any(label is not None for label in output)

    @staticmethod
    def learn(structure: Chain, inputs: Inputs, outputs: list[Any]) -> dict[str, Any]:
        classes, ids = Truth.of(list(chain.from_iterable(outputs)), inputs.offsets)
        return {"classes": classes, "scheme": infer_scheme(classes, ids, inputs.offsets)}

    @staticmethod
    def fitted(structure: Chain, spec: Spec) -> Chain:
        return structure.with_classes(list(spec["classes"]), scheme=spec["scheme"])

    @staticmethod
    def layers(structure: Chain, width: int, spec: Spec) -> dict[str, nn.Module]:
        n_labels = structure.n_labels
        return {"output": nn.Linear(width, n_labels), "chain": ChainCRF(n_labels)}

    def shared_weights(self) -> nn.Module:
        return self.chain

    def losses(self, inputs: Inputs, outputs: list[Any], is_margin: bool) -> Losses:
        labels = list(chain.from_iterable(outputs))
        ids = label_ids(labels, self.structure.classes, inputs.offsets, "y")
        function = self.chain.margin_loss if is_margin else self.chain.loss

        def losses(vectors: Tensor, batch: Batch) -> Tensor:
            gold = torch.from_numpy(ids[batch.rows]).to(vectors.device, torch.int64)
            gold = padded(gold, batch.mask)
            if (ids[batch.rows] < 0).any():  # An unknown label may be any.
                every = torch.arange(self.structure.n_labels, device=vectors.device)
                gold = (gold[..., None] == every) | (gold[..., None] < 0)
            emissions = padded(self.output(vectors), batch.mask)
            return function(emissions, gold, batch.mask, reduction="none")

        return losses

    def scored(self, vectors: Tensor, inputs: Inputs) -> Iterator[Scored]:
        yield Scored(padded_scores(as_floats(self.output(vectors))), inputs)

    def decoder(self) -> Decoder:
        return self.structure.decoder(as_floats(self.chain.transitions))
