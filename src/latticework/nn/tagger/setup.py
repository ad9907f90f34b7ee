"""From a tagger's settings and data to an untrained network and its loss."""

import copy
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from latticework.arrays import Floats, Ints
from latticework.nn.tagger.encoders import OwnEncoder, check_input
from latticework.nn.tagger.inputs import Batch, InputTokens
from latticework.nn.tagger.network import TaggerNetwork
from latticework.nn.tagger.word_encoder import vocabularies
from latticework.nn.training.batches import padded
from latticework.nn.training.network import evaluating


class EncoderDefaults(NamedTuple):
    """The defaults for one kind of encoder."""

    hidden_size: int
    dropout: float
    learning_rate: float
    max_passes: int
    batch_size: int


ENCODER_DEFAULTS = {
    "mlp": EncoderDefaults(512, 0.3, 2e-3, 30, 32),
    "cnn": EncoderDefaults(256, 0.3, 3e-3, 30, 32),
    "bilstm": EncoderDefaults(128, 0.3, 3e-3, 12, 32),
    "own": EncoderDefaults(1, 0.0, 2e-3, 30, 32),
    "tuned": EncoderDefaults(1, 0.1, 5e-5, 4, 16),
}
ENCODER_DEFAULTS["frozen"] = ENCODER_DEFAULTS["bilstm"]


def encoder_kind(encoder: object, fine_tune: bool) -> str:
    if isinstance(encoder, nn.Module) or encoder in ("mlp", "cnn", "bilstm"):
        if fine_tune:
            raise ValueError("fine_tune is for an encoder that is given by hub name or folder")
        return "own" if isinstance(encoder, nn.Module) else str(encoder)
    if isinstance(encoder, str | os.PathLike):
        return "tuned" if fine_tune else "frozen"
    raise ValueError(
        'encoder must be "mlp", "cnn", "bilstm", the hub name or folder of a transformer, '
        f"or a torch module, not {encoder!r}"
    )


def encoder_spec(kind: str, encoder: Any, tokens: InputTokens, rows: Ints) -> dict[str, Any]:
    """What the encoder is built from. `rows` are the tokens that it will be trained on."""
    check_input(kind, tokens.form)
    spec: dict[str, Any] = {"encoder": kind, "form": tokens.form}
    if kind == "own":
        module = copy.deepcopy(encoder).cpu()
        return spec | {"module": module, "width": _width(OwnEncoder(module), tokens)}
    if kind in ("frozen", "tuned"):
        from latticework.nn.tagger.pretrained import Pretrained

        pretrained = Pretrained.named(encoder)
        return spec | {"module": pretrained, "pretrained": pretrained.spec}
    if tokens.columns is not None:
        return spec | vocabularies([[column[i] for i in rows] for column in tokens.columns])
    return spec


def rates(network: TaggerNetwork) -> list[tuple[nn.Module, float]]:
    """A transition is a single weight that must grow to several units, so it moves faster.

    So does the new layer on top of a transformer, whose own rate is tiny.
    """
    new = 20.0 if network.spec["encoder"] == "tuned" else 1.0
    return [(network.output, new), (network.chain, 10 * new)]


def batch_loss(
    network: TaggerNetwork, loss: str, data: Any, offsets: Ints, ids: Ints, weights: Floats
) -> Callable[[Ints], Tensor]:
    """The weighted sum of some sequences' losses. `ids` is -1 where a label is unknown."""
    function = network.chain.loss if loss == "likelihood" else network.chain.margin_loss

    def summed(sequences: Ints) -> Tensor:
        batch = Batch.of(offsets, sequences, network.device)
        emissions = padded(network(data, batch), batch.mask)
        labels = torch.from_numpy(ids[batch.rows]).to(network.device, torch.int64)
        labels = padded(labels, batch.mask)
        if (ids[batch.rows] < 0).any():
            every = torch.arange(len(network.classes), device=network.device)
            labels = (labels[..., None] == every) | (labels[..., None] < 0)
        losses = function(emissions, labels, batch.mask, reduction="none")
        return losses @ torch.from_numpy(weights[sequences]).to(losses)

    return summed


def _width(encoder: OwnEncoder, tokens: InputTokens) -> int:
    batch = Batch.of(tokens.offsets, np.flatnonzero(tokens.lengths)[:2], torch.device("cpu"))
    with evaluating(encoder):
        return int(encoder(encoder.read(tokens), batch).shape[1])
