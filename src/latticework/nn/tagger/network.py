"""An encoder under a structure's head."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from latticework.arrays import Ints, ranges
from latticework.nn.layers.elementwise import Dropout
from latticework.nn.own_modules import HostNetwork
from latticework.nn.tagger.encoders import Encoder, ImageEncoder, OwnEncoder, Spec, VectorEncoder
from latticework.nn.tagger.heads.base import Head
from latticework.nn.tagger.heads.choice import head_type
from latticework.nn.tagger.inputs import Batch
from latticework.nn.tagger.word_encoder import WordEncoder
from latticework.nn.training.batches import sorted_batches
from latticework.nn.training.network import check_symbols
from latticework.settings import check_count
from latticework.structures.decoder import Scored
from latticework.structures.labels import Label
from latticework.structures.names import as_structure
from latticework.structures.parts import Inputs
from latticework.threads import even_parts

_PREDICTED_AT_ONCE = 32  # sequences
_TOKENS_AT_ONCE = 20_000  # whose vectors are held while a prediction decodes them


class TaggerNetwork(HostNetwork):
    """`spec["modules"]` may have as the "encoder" a user's module, or a loaded transformer."""

    places: ClassVar = {"encoder": "encoder"}

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.encoder = _encoder(spec)
        self.dropout = Dropout(spec["dropout"])
        layers = head_type(self.structure).layers(self.structure, self.encoder.width, spec)
        for name, layer in layers.items():
            self.add_module(name, layer)

    @cached_property
    def structure(self) -> Any:
        """Fitted."""
        structure = as_structure(self.spec.get("structure", "chain"))
        return head_type(structure).fitted(structure, self.spec)

    @property
    def classes(self) -> list[Label]:
        return list(self.structure.classes)

    @property
    def head(self) -> Head:
        layers = {k: v for k, v in self.named_children() if k not in ("encoder", "dropout")}
        head: Head = head_type(self.structure)(self.structure, **layers)
        return head

    @classmethod
    def _check_stored(cls, spec: Spec) -> None:
        check_symbols("labels", spec["classes"])
        if "columns" in spec["form"]:
            check_count("columns", spec["form"]["columns"])
        if "used" in spec:
            every = range(check_count("columns", spec["given"]["columns"]))
            are_valid = [type(j) is int and j in every for j in spec["used"]]
            if not all(are_valid) or len(are_valid) != spec["form"]["columns"]:
                raise ValueError("the columns that are read do not fit the input")

    def forward(self, data: Any, batch: Batch) -> Tensor:
        """The tokens' vectors, for the head: (len(batch.rows), width)."""
        return torch.as_tensor(self.dropout(self.encoder(data, batch).float()))

    @torch.no_grad()
    def scored(self, data: Any, inputs: Inputs, sequences: Ints) -> Iterator[Scored]:
        """These sequences in order, as batches for the head's decoder."""
        offsets = inputs.take(sequences).offsets
        for first, last in even_parts(offsets, int(offsets[-1]) // _TOKENS_AT_ONCE + 1):
            own = sequences[first:last]
            part = inputs.take(own)
            lengths = np.diff(part.offsets)
            vectors = torch.empty(int(part.offsets[-1]), self.encoder.width, device=self.device)
            filled = np.flatnonzero(lengths)
            for group in sorted_batches(lengths[filled], _PREDICTED_AT_ONCE):
                at = filled[group]
                batch = Batch.of(inputs.offsets, own[at], self.device)
                vectors[ranges(part.offsets[at], lengths[at])] = self(data, batch)
            yield from self.head.scored(vectors, part)


def finite(batches: Iterable[Scored]) -> Iterator[Scored]:
    """The same batches. Raises ValueError where the network has overflowed."""
    for batch in batches:
        offsets = batch.inputs.offsets
        for row in np.flatnonzero(~np.isfinite(batch.scores.max(axis=1, initial=-np.inf)))[:1]:
            i = int(offsets.searchsorted(row, side="right")) - 1
            place = f"sequence {batch.inputs.number(i)}, token {row - offsets[i]}"
            raise ValueError(f"{place}: the network's scores are not finite")
        yield batch


def _encoder(spec: Spec) -> Encoder:
    kind = spec["encoder"]
    if kind == "own":
        return OwnEncoder(spec["modules"], spec["width"])
    if kind in ("frozen", "tuned"):
        from latticework.nn.tagger.pretrained import FrozenEncoder, Pretrained, TunedEncoder

        pretrained = spec.get("modules", {}).get("encoder") or Pretrained(spec["pretrained"])
        return (FrozenEncoder if kind == "frozen" else TunedEncoder)(spec, pretrained)
    if kind == "cnn":
        return ImageEncoder(spec)
    return WordEncoder(spec) if "columns" in spec["form"] else VectorEncoder(spec)
