"""Opening a model file of any kind."""

import os
from importlib import import_module
from typing import Any, BinaryIO

from latticework import models
from latticework.data.container import StoredModel, read_model
from latticework.errors import InputError

_KINDS = {kind: name for name, (_, kind) in models.ESTIMATORS.items()}
# These live in a package above this one, which is imported only for a model that needs torch.
_NEURAL_KINDS = {"neural": "NeuralTagger", "energy": "EnergyNetwork", "seq2seq": "Seq2Seq"}


def load(
    path: str | os.PathLike[str] | bytes | BinaryIO,
    *,
    structure: Any = None,
    task: Any = None,
    encoder: Any = None,
) -> Any:
    """The estimator that `save` wrote, from a path, its bytes or a binary file.

    A file holds no code, so a model of your own `structure`, `task` or `encoder` needs that
    handed back.
    """
    stored = read_model(path)
    estimator_type = _estimator_type(stored)
    given = {"structure": structure, "task": task, "encoder": encoder}
    code = {name: value for name, value in given.items() if value is not None}
    try:
        return estimator_type._restore(stored, code)
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        problem = f"the model is damaged ({error}). Copy it again, or train it again"
        raise InputError(problem, stored.name) from error


def _estimator_type(stored: StoredModel) -> Any:
    if stored.kind in _KINDS:
        return getattr(models, _KINDS[stored.kind])
    if stored.kind in _NEURAL_KINDS:
        return getattr(import_module("latticework.nn"), _NEURAL_KINDS[stored.kind])
    problem = f"this release has no model of kind {stored.kind!r}. Upgrade latticework"
    if stored.kind == "checkpoint":
        problem = "this is a checkpoint, not a model. Run the same training again to finish it"
    raise InputError(problem, stored.name)
