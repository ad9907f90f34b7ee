"""The `train` command, for every kind of model."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from latticework.cli import options
from latticework.cli.files import Source, check_output
from latticework.cli.kind import Examples, Kind
from latticework.cli.messages import say
from latticework.cli.values import with_labels, with_parts
from latticework.data.blocks import count
from latticework.data.text import STANDARD_STREAM, source_name
from latticework.errors import InputError
from latticework.progress import announce_compiling


def train_command(kind: Kind) -> Callable[..., None]:
    def train(
        file: options.File,
        output: options.ModelOutput,
        as_json: options.Json = False,
        quiet: options.Quiet = False,
        dev: options.Dev = None,
        **values: Any,
    ) -> None:
        source = Source.of(file, values)
        if str(output) in (STANDARD_STREAM, "/dev/stdout"):
            raise ValueError("standard output is for the result. Give -o a file name for the model")
        if file == dev == STANDARD_STREAM:
            raise ValueError("only one file can come from standard input. Give --dev a file name")
        check_output(output, dev, *input_files(source, values))
        with announce_compiling():
            model = _fit(kind, source, values, dev, quiet)
            model.save(output)
        print(json.dumps(_result(model)) if as_json else f"{summary(model)}\nwrote {output}")

    return options.with_flags(train, {**kind.data_flags, **kind.model_flags})


def input_files(source: Source, values: dict[str, Any]) -> list[str | Path | None]:
    return [source.path, source.labels, *(v for v in values.values() if isinstance(v, Path))]


def prepare(
    kind: Kind, source: Source, values: dict[str, Any], quiet: bool
) -> tuple[Any, Examples]:
    """The estimator that the flags describe, and its training data."""
    given = with_parts({k: v for k in kind.model_flags if (v := values.get(k)) is not None})
    start = _load_start(kind, given["warm_start"]) if "warm_start" in given else None
    if start is None:
        model = kind.estimator_type()(**kind.implied(source) | given)
    else:
        model = start.set_params(**given | {"warm_start": True})
    examples = kind.task(model).read(source, start)
    _announce(source.path, examples, quiet)
    given.pop("warm_start", None)
    return model.set_params(**with_labels(given, examples.labels)), examples


def _fit(kind: Kind, source: Source, values: dict[str, Any], dev: str | None, quiet: bool) -> Any:
    model, examples = prepare(kind, source, values, quiet)
    pair = None
    if dev is not None:
        held_out = kind.task(model).read_dev(dev, source, examples)
        _announce(dev, held_out, quiet)
        pair = held_out.X, held_out.y
    model.set_params(verbose=not quiet).fit(examples.X, examples.y, dev=pair)
    # How this run was started is not a property of the model.
    model.set_params(**{name: False for name in ("verbose", "warm_start") if hasattr(model, name)})
    model.metadata_.update(examples.metadata)
    return model


def summary(model: Any) -> str:
    passes = f"{model.n_passes_} pass{'' if model.n_passes_ == 1 else 'es'}"
    if not hasattr(model, "tol"):  # It makes its passes, and has no optimum to reach.
        return f"made {passes}, in {model.seconds_:.2f} s\ntraining loss {model.objective_:.7g}"
    outcome = "converged" if model.converged_ else "stopped short of the tolerance"
    certificate = "with no certified gap"
    if model.gap_ is not None and math.isfinite(model.gap_):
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


def _load_start(kind: Kind, path: Path) -> Any:
    from latticework.models import load

    model = load(path)
    if not kind.includes(model):
        raise InputError(
            f"`train {kind.name}` did not write it. Start from a model that it did", path
        )
    return model


def _announce(path: str, examples: Examples, quiet: bool) -> None:
    """Enough to notice at once that the wrong column was taken for the labels."""
    if quiet:
        return
    labels = sorted(map(str, examples.labels))
    shown = ", ".join(labels if len(labels) <= 4 else [*labels[:3], "..."])
    listed = f", {count(len(labels), 'label')} ({shown})" if labels else ""
    say(f"read {source_name(path)}: {examples.size}{listed}")
