"""What `evaluate --folds` and `audit` share: the settings to train with, and the labelled file."""

from pathlib import Path
from typing import Any

from latticework.cli.files import Source
from latticework.cli.kind import LabelledData
from latticework.cli.kinds import KINDS, kind_named
from latticework.cli.preparing import announce, prepare
from latticework.errors import InputError


def is_kind(model: str | Path) -> bool:
    """A file of that name comes first."""
    return str(model) in KINDS and not Path(model).is_file()


def settings_and_data(
    model: str | Path, source: Source, quiet: bool, structure: str | None = None
) -> tuple[Any, LabelledData]:
    """`model` is a model's file, or a kind with its default settings."""
    if is_kind(model):
        if structure is not None and "structure" not in kind_named(str(model)).model_flags:
            raise ValueError(f"--structure does not apply to a model of kind {model}")
        return prepare(kind_named(str(model)), [source], {"structure": structure}, quiet)
    if structure is not None:
        raise ValueError(f"{model} has its own structure. Leave --structure out")
    from latticework.cli.importing import import_scikit_learn
    from latticework.models.loading import load

    import_scikit_learn()
    if (estimator := load(model))._kind not in KINDS or estimator.n_passes_ is None:
        problem = "`train` did not write it, so it has no settings to train with"
        raise InputError(f"{problem}. Give a kind of model, such as crf", model)
    examples = kind_named(estimator._kind).task(estimator).read(source, estimator)
    announce(source.path, examples, quiet)
    if (names := estimator.metadata_.get("label_names")) and source.label_names is None:
        estimator.label_names = names
    return estimator, examples


def as_given(examples: LabelledData) -> dict[str, Any]:
    """The arguments of a function in `review`. A corpus also knows its texts and its lines."""
    if examples.corpus is None:
        return {"X": examples.X, "y": examples.y, "sample_weight": examples.weights}
    return {"X": examples.corpus, "y": None, "sample_weight": None}
