"""Input scaling and dropout, for the tagger and the energy network. Inputs are (rows, ...)."""

import torch
from torch import Tensor, nn

_SAMPLE = 20_000  # tokens that are enough to judge a scale


class Standardise(nn.Module):
    """Centres and scales each column of vectors, or each channel of images."""

    centre: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def calibrate(self, values: Tensor) -> None:
        sample = values[:: -(-len(values) // _SAMPLE)].double().movedim(1, -1).flatten(0, -2)
        # The range keeps a rare indicator from being blown up by its tiny deviation.
        spread = sample.std(0, correction=0).maximum((sample.amax(0) - sample.amin(0)) / 8)
        self.centre.copy_(sample.mean(0))
        self.scale.copy_(spread.where(spread > 0, 1))

    def forward(self, values: Tensor) -> Tensor:
        shape = (-1, *[1] * (values.ndim - 2))
        return (values - self.centre.view(shape)) / self.scale.view(shape)


class Dropout(nn.Module):
    """As torch's, whose Bernoulli draws on the CPU cost more than a small layer does."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return values
        # One 64-bit draw decides four values.
        draws = values.new_empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        levels = draws.view(torch.int16)[: values.numel()].view(values.shape)
        kept = levels >= int(self.rate * 2**16) - 2**15
        return values * kept.to(values.dtype).div_(1 - self.rate)
