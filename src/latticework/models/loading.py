"""Opening a model file of any kind."""

import os
from typing import Any, BinaryIO

from latticework import models
from latticework.data.container import read_model
from latticework.errors import InputError

_KINDS = {kind: name for name, (_, kind) in models.ESTIMATORS.items()}


def load(
    path: str | os.PathLike[str] | bytes | BinaryIO, *, structure: Any = None, task: Any = None
) -> Any:
    """The estimator that `save` wrote, from a path, its bytes or a binary file.

    A file holds no code, so a model of your own `structure` or `task` needs that handed back.
    """
    stored = read_model(path)
    if stored.kind not in _KINDS:
        problem = f"this release has no model of kind {stored.kind!r}. Upgrade latticework"
        raise InputError(problem, stored.name)
    given = {"structure": structure, "task": task}
    code = {name: value for name, value in given.items() if value is not None}
    try:
        return getattr(models, _KINDS[stored.kind])._restore(stored, code)
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        problem = f"the model is damaged ({error}). Copy it again, or train it again"
        raise InputError(problem, stored.name) from error
