"""The pieces that the tagger's encoders are made of. Tokens lie end to end: (tokens, ...)."""

import torch
from torch import Tensor, nn

from latticework.nn.training.batches import padded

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


class BiLSTM(nn.Module):
    """Two one-way LSTMs on padded rows: torch's fused CPU kernel takes no packed sequences."""

    def __init__(self, n_inputs: int, size: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(n_inputs, size, batch_first=True)
        self.back = nn.LSTM(n_inputs, size, batch_first=True)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        ahead = self.ahead(padded(tokens, mask))[0][mask]
        # Reversing all the tokens reverses each row, and the order of the rows.
        mask = mask.flip(0)
        back = self.back(padded(tokens.flip(0), mask))[0][mask].flip(0)
        return torch.cat([ahead, back], 1)


def mlp(n_inputs: int, size: int, dropout: float) -> nn.Module:
    first, second = nn.Linear(n_inputs, size), nn.Linear(size, size)
    return nn.Sequential(nn.Flatten(), first, nn.ReLU(), Dropout(dropout), second, nn.ReLU())


def cnn(channels: int, height: int, width: int, size: int, dropout: float) -> nn.Module:
    """Pooled 3x3 convolutions: two, and more until at most 16 positions are left."""
    layers: list[nn.Module] = []
    depth = 0
    while depth < 2 or height * width > 16:
        wider = min(32 << depth, 128)
        layers += [nn.Conv2d(channels, wider, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True)]
        layers.append(nn.ReLU())
        channels, height, width, depth = wider, (height + 1) // 2, (width + 1) // 2, depth + 1
    layers += [
        nn.Flatten(),
        Dropout(dropout),
        nn.Linear(channels * height * width, size),
        nn.ReLU(),
    ]
    network: nn.Module = nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network
