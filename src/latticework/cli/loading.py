"""A saved model, with the task that reads and writes its files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from latticework.cli.kind import Task
from latticework.cli.kinds import KINDS, kind_named
from latticework.cli.tasks.tagging import Tagging
from latticework.errors import InputError
from latticework.models.loading import load_predictor
from latticework.structures.rules import SETTINGS


def load_with_task(
    path: Path, threads: int | None = None, values: Mapping[str, Any] | None = None
) -> tuple[Any, Task]:
    """The rules among the `values` of a command's flags take the place of the model's."""
    model = load_predictor(path)
    is_plain = hasattr(model, "kind")  # a tagger whose task needs nothing of its kind's module
    if (name := model.kind if is_plain else model._kind) not in KINDS:
        raise InputError(f"no command can run a {type(model).__name__}. Load it in Python", path)
    if names := getattr(model, "_names", None):  # A command reads and writes labels by name.
        model.metadata_["label_names"] = names
        model._conventions = replace(model._conventions, label_names=None)
    if threads is not None:
        if "n_jobs" not in kind_named(name).model_flags:
            raise ValueError(f"--threads does not apply to a model of kind {name}")
        model.n_jobs = threads
    for rule in SETTINGS:
        if values and values.get(rule) is not None:
            if not hasattr(model, rule):
                raise ValueError(f"{rule} does not apply to a model of kind {name}")
            setattr(model, rule, values[rule])
    return model, _plain_task(model) if is_plain else kind_named(name).task(model)


def _plain_task(predictor: Any) -> Task:
    structure = getattr(predictor._fitted, "structure", None)
    if structure is None or structure.task == "tags":
        return Tagging()
    from latticework.cli.kinds.structured import task_of  # which a tagger need not wait for

    return task_of(structure)
