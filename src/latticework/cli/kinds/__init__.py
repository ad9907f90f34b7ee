"""The kinds of model that the commands know."""

from pathlib import Path
from typing import Any

from latticework.cli.kind import Task
from latticework.cli.kinds import crf, linear, margin, neural, search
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
    neural.NEURAL,
    neural.ENERGY,
    neural.SEQ2SEQ,
]


def load_with_task(path: Path, threads: int | None = None) -> tuple[Any, Task]:
    from latticework.models import load

    model = load(path)
    for kind in KINDS:
        if kind.includes(model):
            if threads is not None and "n_jobs" not in kind.model_flags:
                raise ValueError(f"--threads does not apply to a model of kind {kind.name}")
            if threads is not None:
                model.set_params(n_jobs=threads)
            return model, kind.task(model)
    raise InputError(f"no command can run a {type(model).__name__}. Load it in Python", path)
