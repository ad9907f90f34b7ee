"""Opening a model file of any kind."""

import os
from typing import BinaryIO

from latticework.data.container import read_model
from latticework.errors import InputError
from latticework.models.crf import CRF

_KINDS = {estimator._kind: estimator for estimator in (CRF,)}


def load(path: str | os.PathLike[str] | bytes | BinaryIO) -> CRF:
    """The estimator that `save` wrote, from a path, its bytes or a binary file."""
    stored = read_model(path)
    if stored.kind not in _KINDS:
        problem = f"this release has no model of kind {stored.kind!r}. Upgrade latticework"
        raise InputError(problem, stored.name)
    try:
        return _KINDS[stored.kind]._restore(stored)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        problem = f"the model is damaged ({error}). Copy it again, or train it again"
        raise InputError(problem, stored.name) from error
