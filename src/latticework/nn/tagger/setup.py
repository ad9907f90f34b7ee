"""From a tagger's settings and data to an untrained network and its loss."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from latticework.arrays import Floats, Ints
from latticework.nn.own_modules import copies
from latticework.nn.tagger.encoders import OwnEncoder, check_input
from latticework.nn.tagger.examples import Examples
from latticework.nn.tagger.heads.base import Losses
from latticework.nn.tagger.inputs import Batch, InputTokens
from latticework.nn.tagger.network import TaggerNetwork
from latticework.nn.tagger.word_encoder import vocabularies
from latticework.nn.training.network import evaluating
from latticework.structures.base import Structure


class EncoderDefaults(NamedTuple):
    """The defaults for one kind of encoder."""

    hidden_size: int
    dropout: float
    learning_rate: float
    max_passes: int
    batch_size: int
    depth: int = 1  # of a BiLSTM
    fewest_steps: int = 720  # for which a small corpus gets more passes


_DEFAULTS = {
    "mlp": EncoderDefaults(512, 0.3, 2e-3, 30, 32),
    "cnn": EncoderDefaults(256, 0.3, 3e-3, 30, 32),
    "bilstm": EncoderDefaults(128, 0.3, 3e-3, 12, 32),
    "own": EncoderDefaults(1, 0.0, 2e-3, 30, 32),
    "tuned": EncoderDefaults(1, 0.1, 5e-5, 4, 16, fewest_steps=240),
}
_DEFAULTS["frozen"] = _DEFAULTS["bilstm"]
# A word's head depends on more of the sentence than its tag does.
_PARSER_DEFAULTS = {
    "bilstm": _DEFAULTS["bilstm"]._replace(depth=2, max_passes=30),
    "frozen": _DEFAULTS["frozen"]._replace(depth=2),
}


def defaults_for(kind: str, structure: Structure) -> EncoderDefaults:
    return (_DEFAULTS | (_PARSER_DEFAULTS if structure.task == "trees" else {}))[kind]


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


def encoder_spec(kind: str, encoder: Any, train: Examples, structure: Structure) -> dict[str, Any]:
    """What the encoder is built from."""
    tokens, rows = train.tokens, train.rows
    check_input(kind, tokens.form)
    if kind == "own":
        modules = copies({"encoder": encoder})
        return {"modules": modules, "width": _width(OwnEncoder(modules), tokens)}
    if kind in ("frozen", "tuned"):
        from latticework.nn.tagger.pretrained import Pretrained

        pretrained = Pretrained.named(encoder, for_syntax=structure.task == "trees")
        return {"modules": {"encoder": pretrained}, "pretrained": pretrained.spec}
    if tokens.columns is not None:
        return vocabularies([[column[i] for i in rows] for column in tokens.columns])
    return {}


def rates(network: TaggerNetwork) -> list[tuple[nn.Module, float]]:
    """A transition is a single weight that must grow to several units, so it moves faster.

    So does the new layer on top of a transformer, whose own rate is tiny.
    """
    new = 20.0 if network.spec["encoder"] == "tuned" else 1.0
    return [(network.head.output, new), (network.head.shared_weights(), 10 * new)]


def batch_loss(
    network: TaggerNetwork, losses: Losses, data: Any, offsets: Ints, weights: Floats
) -> Callable[[Ints], Tensor]:
    """The weighted sum of some sequences' losses."""

    def summed(sequences: Ints) -> Tensor:
        batch = Batch.of(offsets, sequences, network.device)
        each = losses(network(data, batch), batch)
        return each @ torch.from_numpy(weights[sequences]).to(each)

    return summed


def _width(encoder: OwnEncoder, tokens: InputTokens) -> int:
    """Also refuses a module that takes the steps of an array for its batch."""
    batch = Batch.of(tokens.offsets, np.flatnonzero(tokens.lengths)[:2], torch.device("cpu"))
    with evaluating(encoder):
        width = int(encoder(data := encoder.read(tokens), batch).shape[1])
    if isinstance(data, Tensor):
        first = data[: int(batch.mask[0].sum())]
        encoder.probe(lambda x: encoder.encode(x, torch.ones(x.shape[:2], dtype=torch.bool)), first)
    return width
