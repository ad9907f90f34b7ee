"""An encoder under a chain."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from latticework._pickles import pickled_model
from latticework.arrays import Ints, offsets_from_lengths, ranges
from latticework.nn.layers.chain.crf import ChainCRF
from latticework.nn.layers.elementwise import Dropout
from latticework.nn.tagger.encoders import Encoder, ImageEncoder, OwnEncoder, Spec, VectorEncoder
from latticework.nn.tagger.inputs import Batch
from latticework.nn.tagger.word_encoder import WordEncoder
from latticework.nn.training.batches import sorted_batches
from latticework.nn.training.network import Network, check_symbols, to_arrays
from latticework.settings import check_count
from latticework.structures.chain.batch import padded_scores
from latticework.structures.chain.structure import Chain
from latticework.structures.decoder import Decoder, Scored
from latticework.structures.parts import Inputs

_PREDICTED_AT_ONCE = 32


class TaggerNetwork(Network):
    """`spec["module"]` is a user's module or a loaded transformer. It is not kept in `spec`."""

    def __init__(self, spec: Spec) -> None:
        super().__init__({key: value for key, value in spec.items() if key != "module"})
        self.classes = list(spec["classes"])
        self.encoder = _encoder(spec)
        self.dropout = Dropout(spec["dropout"])
        self.output = nn.Linear(self.encoder.width, len(self.classes))
        self.chain = ChainCRF(len(self.classes))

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

    def __reduce__(self) -> tuple[Any, ...]:
        if not isinstance(self.encoder, OwnEncoder):
            return pickled_model(self)
        # The user's module is pickled whole, so the state is that of the layers above it.
        above = {k: v for k, v in self.state_dict().items() if not k.startswith("encoder.")}
        state = self.spec | {"module": nn.Identity()}, to_arrays(above)
        return pickled_model(self, state, module=self.encoder.module)

    def with_objects(self, module: nn.Module) -> Self:
        self.encoder = OwnEncoder(module, self.encoder.width)
        return self

    @property
    def form(self) -> dict[str, Any]:
        """Of the tokens that it is given, of which the encoder may read only some columns."""
        return dict(self.spec.get("given", self.spec["form"]))

    def forward(self, data: Any, batch: Batch) -> Tensor:
        """The labels' scores: (len(batch.rows), labels)."""
        return torch.as_tensor(self.output(self.dropout(self.encoder(data, batch).float())))

    def scored(self, data: Any, offsets: Ints, sequences: Ints) -> Scored:
        """These sequences, scored, for the `decoder`."""
        lengths = np.diff(offsets)[sequences]
        filled, starts = np.flatnonzero(lengths), offsets_from_lengths(lengths)
        scores = np.empty((starts[-1], len(self.classes)))
        for group in sorted_batches(lengths[filled], _PREDICTED_AT_ONCE):
            at = filled[group]
            found = self(data, Batch.of(offsets, sequences[at], self.device))
            scores[ranges(starts[at], lengths[at])] = found.numpy(force=True)
        return Scored(padded_scores(scores), Inputs(range(len(sequences)), starts))

    def decoder(self) -> Decoder:
        """The inference that the linear taggers use."""
        chain = Chain().with_classes(self.classes, scheme=self.spec["scheme"])
        return chain.decoder(self.chain.transitions.numpy(force=True).astype(np.float64))


def _encoder(spec: Spec) -> Encoder:
    kind = spec["encoder"]
    if kind == "own":
        return OwnEncoder(spec["module"], spec["width"])
    if kind in ("frozen", "tuned"):
        from latticework.nn.tagger.pretrained import FrozenEncoder, Pretrained, TunedEncoder

        pretrained = spec.get("module") or Pretrained(spec["pretrained"])
        return (FrozenEncoder if kind == "frozen" else TunedEncoder)(spec, pretrained)
    if kind == "cnn":
        return ImageEncoder(spec)
    return WordEncoder(spec) if "columns" in spec["form"] else VectorEncoder(spec)
