"""The kinds of model that the commands know."""

from pathlib import Path
from typing import Any

from latticework.cli.kind import Task
from latticework.cli.kinds import crf, linear, margin, search
from latticework.errors import InputError

KINDS = [
    crf.CRF,
    margin.SVM,
    margin.PERCEPTRON,
    margin.LATENT_SVM,
    search.SEARCH,
    search.PARSER,
    linear.CLASSIFIER,
    linear.REGRESSOR,
]


def load_with_task(path: Path) -> tuple[Any, Task]:
    from latticework.models import load

    model = load(path)
    for kind in KINDS:
        if kind.includes(model):
            return model, kind.task(model)
    raise InputError(f"no command can run a {type(model).__name__}. Load it in Python", path)
