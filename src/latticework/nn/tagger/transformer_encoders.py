"""A pretrained transformer as the tagger's encoder, frozen or fine-tuned."""

from torch import Tensor

from latticework.nn.tagger.encoders import Encoder, Spec, VectorEncoder
from latticework.nn.tagger.pretrained import Pieces, Pretrained
from latticework.nn.training.inputs import Batch, Tokens


class FrozenEncoder(VectorEncoder):
    """A BiLSTM on vectors that are computed once, not in every pass."""

    def __init__(self, spec: Spec, pretrained: Pretrained) -> None:
        super().__init__(spec, pretrained.width)
        self.pretrained, self.mixed = pretrained.requires_grad_(False), spec["mixed_precision"]

    def read(self, tokens: Tokens) -> Tensor:
        return self.pretrained.vectors(tokens, self.standardise.scale.device, self.mixed)


class TunedEncoder(Encoder):
    def __init__(self, spec: Spec, pretrained: Pretrained) -> None:
        super().__init__()
        self.pretrained, self.mixed = pretrained, spec["mixed_precision"]
        self.width = pretrained.width

    def read(self, tokens: Tokens) -> Pieces:
        return self.pretrained.read(tokens)

    def forward(self, data: Pieces, batch: Batch) -> Tensor:
        return self.pretrained.forward(data, batch, tuning=True, mixed=self.mixed)
