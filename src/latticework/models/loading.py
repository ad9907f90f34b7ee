"""Opening a model file of any kind."""

import os
from importlib import import_module
from typing import Any, BinaryIO

from latticework import models
from latticework.data.container import StoredModel, parse_model, read_content
from latticework.data.crfsuite_layout import MAGIC as CRFSUITE_MAGIC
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
    handed back. A binary model of CRFsuite gives a `CRF`.
    """
    content, file_name = read_content(path)
    given = {"structure": structure, "task": task, "encoder": encoder}
    code = {name: value for name, value in given.items() if value is not None}
    if content.startswith(CRFSUITE_MAGIC):
        from latticework.models.crfsuite import load_crfsuite

        for name in code:
            raise InputError(f"the model takes no {name}. Leave that argument out", file_name)
        return load_crfsuite(content, file_name)
    stored = parse_model(content, file_name)
    del content  # the arrays are copies
    estimator_type = _estimator_type(stored)
    try:
        return estimator_type._restore(stored, code)
    except (ImportError, InputError):
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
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
