"""What `train` does for every kind of model."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from latticework.cli.files import CorpusFile, check_output
from latticework.cli.messages import say
from latticework.data.blocks import count
from latticework.data.corpus import Corpus, describe
from latticework.data.text import STANDARD_STREAM, source_name
from latticework.errors import InputError
from latticework.progress import announce_compiling


class Job(NamedTuple):
    """The flags of `train` that are not an estimator's settings."""

    file: CorpusFile
    dev: str | None
    output: Path
    warm_start: Path | None
    quiet: bool
    as_json: bool


def train(estimator_name: str, settings: dict[str, Any], job: Job) -> None:
    """Fit, save and report. A setting of None keeps the estimator's own value."""
    _check_files(job, settings.get("template"))
    given = {name: value for name, value in settings.items() if value is not None}
    with announce_compiling():
        model = _starting_model(estimator_name, job.warm_start)
        file = job.file.like(model.metadata_) if job.warm_start else job.file
        corpus = _read(file, job.quiet)
        dev = None
        if job.dev is not None:
            held_out = _read(_dev_file(job.dev, file), job.quiet, _n_columns(corpus))
            dev = held_out.tokens, held_out.labels
        if "class_weight" in given:
            given["class_weight"] = _class_weight(given["class_weight"], corpus)
        model.set_params(**given, verbose=not job.quiet)
        model.fit(corpus.tokens, corpus.labels, dev=dev)
        # How this run was started is not a property of the model.
        model.set_params(verbose=False, warm_start=False)
        model.metadata_.update(file.metadata())
        model.save(job.output)
    print(json.dumps(_result(model)) if job.as_json else f"{summary(model)}\nwrote {job.output}")


def summary(model: Any) -> str:
    outcome = "converged" if model.converged_ else "stopped short of the tolerance"
    passes = f"{model.n_passes_} pass{'' if model.n_passes_ == 1 else 'es'}"
    certificate = "with no certified gap"
    if model.gap_ is not None:
        share = f" ({model.gap_ / model.objective_:.1e} of it)" if model.objective_ else ""
        certificate = f"certified gap to the optimum {model.gap_:.3g}{share}"
    return (
        f"{outcome} after {passes}, in {model.seconds_:.2f} s\n"
        f"objective {model.objective_:.7g}, {certificate}"
    )


def _result(model: Any) -> dict[str, Any]:
    has_gap = model.gap_ is not None and math.isfinite(model.gap_)
    return {
        "objective": float(model.objective_),
        "gap": float(model.gap_) if has_gap else None,
        "passes": int(model.n_passes_),
        "converged": bool(model.converged_),
        "seconds": float(model.seconds_),
    }


def _check_files(job: Job, template: Path | None) -> None:
    if str(job.output) in (STANDARD_STREAM, "/dev/stdout"):
        raise ValueError("standard output is for the result. Give -o a file name for the model")
    if job.file.path == job.dev == STANDARD_STREAM:
        raise ValueError("only one file can come from standard input. Give --dev a file name")
    check_output(job.output, job.file.path, job.dev, template, job.warm_start)


def _starting_model(estimator_name: str, warm_start: Path | None) -> Any:
    from latticework import models

    estimator = getattr(models, estimator_name)
    if warm_start is None:
        return estimator()
    model = models.load(warm_start)
    if not isinstance(model, estimator):
        raise InputError(f"it is not a {estimator_name}. Start from one that is", warm_start)
    return model.set_params(warm_start=True)


def _dev_file(path: str, training_file: CorpusFile) -> CorpusFile:
    dev = CorpusFile(path, training_file.format, training_file.encoding)
    return dev.like(training_file.metadata())


def _read(file: CorpusFile, quiet: bool, n_columns: int | None = None) -> Corpus:
    corpus = file.read_labelled(n_columns)
    if not quiet:
        say(f"read {source_name(file.path)}: {describe(corpus)}, {_describe_labels(corpus)}")
    return corpus


def _describe_labels(corpus: Corpus) -> str:
    """Enough to notice at once that the wrong column was taken for the labels."""
    labels = sorted(map(str, _labels(corpus)))
    shown = ", ".join(labels if len(labels) <= 4 else [*labels[:3], "..."])
    return f"{count(len(labels), 'label')} ({shown})"


def _labels(corpus: Corpus) -> set[Any]:
    return set().union(*corpus.labels) - {None}


def _n_columns(corpus: Corpus) -> int | None:
    token = next(tokens[0] for tokens in corpus.tokens if len(tokens))
    if isinstance(token, tuple):
        return len(token)
    return 1 if isinstance(token, str) else None


def _class_weight(text: str, corpus: Corpus) -> str | dict[Any, Any]:
    if text == "balanced":
        return text
    try:
        weights = json.loads(text)
    except json.JSONDecodeError:
        weights = None
    if not isinstance(weights, dict):
        raise ValueError(
            f"""--class-weight is balanced or an object such as '{{"B-PER": 2}}', not {text!r}"""
        )
    # JSON keys are strings, but labels may be integers.
    labels = {str(label): label for label in _labels(corpus)}
    return {labels.get(name, name): weight for name, weight in weights.items()}
