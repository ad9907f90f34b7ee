"""Dense token vectors from a pretrained encoder, for the convex learners."""

import os
from itertools import pairwise

import numpy as np
import torch

from latticework.arrays import Floats
from latticework.nn.tagger.inputs import TokenSequences, describe, read_tokens
from latticework.nn.tagger.pretrained import Pretrained
from latticework.nn.training.ranks import local_device
from latticework.settings import check_switch


def token_vectors(
    X: TokenSequences,
    encoder: str | os.PathLike[str],
    *,
    mixed_precision: bool = False,
    device: str = "cpu",
) -> list[Floats]:
    """Dense features from a frozen transformer, which `CRF` takes as they are.

    A word's vector is the mean over the word's sub-words and the top third of the encoder's layers.

    Args:
        X: Sequences of words, or of tuples whose first column is the word.
        encoder: A transformer's name on the Hugging Face hub, or its folder.
        mixed_precision: Compute in bfloat16, which is faster on hardware that has it.
        device: Where to compute, such as "cuda".

    Returns:
        For each sequence, a float32 array with a row for each word.

    Raises:
        ValueError: If X holds no words, or the encoder cannot be found or is no text encoder.
    """
    mixed, place = check_switch("mixed_precision", mixed_precision), local_device(device)
    tokens = read_tokens(X)
    if tokens.columns is None:
        raise ValueError(f"a pretrained encoder reads words, but X has {describe(tokens.form)}")
    with torch.random.fork_rng([]):
        model = Pretrained.named(encoder)
    flat = np.zeros((0, model.width), np.float32)
    if tokens.columns:
        flat = model.vectors(tokens, place, mixed).numpy()
    return [flat[start:stop] for start, stop in pairwise(tokens.offsets)]
