"""The `train` command, for every kind of model."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

from latticework.cli import options
from latticework.cli.files import Source, check_model_output, is_same_file
from latticework.cli.kind import Kind, LabelledData
from latticework.cli.messages import say, show
from latticework.cli.preparing import announce, input_files, prepare
from latticework.cli.reporting import check_report, write_report
from latticework.cli.tuning import TUNING, check_tuning, tune
from latticework.data.io.text import STANDARD_STREAM
from latticework.progress.compiling import announce_compiling
from latticework.report.fit_record import figures_of, summary


def command(kind: Kind) -> Callable[..., None]:
    def train(
        file: options.File,
        output: options.ModelOutput,
        as_json: options.Json = False,
        quiet: options.Quiet = False,
        dev: options.Dev = None,
        report: options.Report = None,
        **values: Any,
    ) -> None:
        sources = [Source.of(path, values) for path in ([file] if isinstance(file, str) else file)]
        _check_files(sources, values, output, dev, report)
        check_tuning(values, dev is not None)
        with announce_compiling(), _client(values.get("scheduler"), len(sources)) as client:
            model, examples = prepare(kind, sources, values, quiet, client)
            _check_flags(model, values, dev is not None)
            held_out = None
            if dev is not None:
                held_out = kind.task(model).read_dev(dev, sources[0], examples)
                announce(dev, held_out, quiet)
            tuned = {}
            if values.get("tune"):
                tuning = tune(model, examples, held_out, values, quiet)
                tuned = {"tuning": tuning.as_dict()}
                if not as_json:
                    show(f"{tuning}\n")
            fit = partial(_fit, model.set_params(verbose=not quiet), examples, held_out, client)
            must_stop = _fit_and_save(model, fit, output)
            figures = figures_of(model) | tuned
            show(json.dumps(figures) if as_json else f"{summary(model)}\nwrote {output}")
            if must_stop:
                raise KeyboardInterrupt
            if report is not None:
                scored = None if dev in (None, STANDARD_STREAM) else sources[0].like(str(dev))
                write_report(report, model, str(output), kind.task(model), scored)

    if kind.takes_shards:
        train.__annotations__["file"] = options.Files
    shards = {"scheduler": options.Scheduler} if kind.takes_shards else {}
    tunable = TUNING if "l2" in kind.model_flags else {}
    return options.with_flags({**kind.data_flags, **shards, **kind.model_flags, **tunable})(train)


def _check_files(
    sources: list[Source], values: dict[str, Any], output: Path, dev: Any, report: Path | None
) -> None:
    paths = [source.path for source in sources]
    if str(output) in (STANDARD_STREAM, "/dev/stdout"):
        raise ValueError("standard output is for the result. Give -o a file name for the model")
    if STANDARD_STREAM in paths and dev == STANDARD_STREAM:
        raise ValueError("only one file can come from standard input. Give --dev a file name")
    if STANDARD_STREAM in paths and (len(paths) > 1 or values.get("scheduler")):
        raise ValueError("standard input cannot be one of several files, or a shard. Name a file")
    if output.suffix.lower() == ".crfsuite":
        raise ValueError(
            "`train` writes latticework's format, not CRFsuite's. "
            f"Give -o {output.with_suffix('.lw')}, and export that with `latticework convert`"
        )
    checkpoint = values.get("checkpoint")
    inputs = [dev, *paths, *input_files(sources[0], values | {"checkpoint": None})]
    if checkpoint and any(is_same_file(checkpoint, path) for path in [output, *inputs] if path):
        raise ValueError(f"--checkpoint would replace {checkpoint}. Give it a name of its own")
    check_model_output(output, *inputs)
    check_report(report, output, checkpoint, *inputs)


def _check_flags(model: Any, values: dict[str, Any], has_dev: bool) -> None:
    """Refuse a flag without effect. The estimator would miss one that gives the default value."""
    from latticework.settings import default_of, idle_settings, refuse_idle

    # Idle settings that came with a warm start's model are reset, since no flag could unset them.
    unasked = [name for name in idle_settings(model, has_dev) if values.get(name) is None]
    model.set_params(**{name: default_of(model, name) for name in unasked})
    refuse_idle(model, has_dev, given=[name for name, value in values.items() if value])


def _client(address: str | None, n_files: int) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    from latticework.distributed.cluster import connected

    return connected(address, n_files)


def _fit_and_save(model: Any, fit: Callable[[], None], output: Path) -> bool:
    """Whether a signal came too late to stop the fit. An earlier one raises KeyboardInterrupt."""
    from latticework.optim.driver import Interrupted
    from latticework.optim.interruption import holding_signals

    start = getattr(model, "_model", None)

    def has_weights() -> bool:
        return getattr(model, "_model", None) is not start

    def stop_unless_fitted(received: list[int]) -> None:
        if not has_weights():
            raise KeyboardInterrupt

    with holding_signals(stop_unless_fitted) as received:
        try:
            fit()
        except KeyboardInterrupt as stop:
            if not has_weights():
                raise
            if not isinstance(stop, Interrupted) or stop.result.status == "interrupted":
                _save(model, unfinished := _unused_name(output))
                advice = _how_to_resume(model, unfinished)
                say(f"wrote the best weights so far to {unfinished}{advice}")
                raise
        _save(model, output)
    return bool(received)


def _fit(model: Any, examples: LabelledData, dev: LabelledData | None, client: Any) -> None:
    pair = None if dev is None else (dev.X, dev.y)
    weights = {} if examples.weights is None else {"sample_weight": examples.weights}
    with model._remembering(examples.metadata):
        if client is None:
            model.fit(examples.X, examples.y, dev=pair, **weights)
        else:
            model.fit_shards(client, examples.X, dev=pair)


def _how_to_resume(model: Any, unfinished: Path) -> str:
    checkpoint = getattr(model, "checkpoint", None)
    if checkpoint and Path(checkpoint).is_file() and Path(checkpoint).stat().st_size:
        return ". The same command goes on from the checkpoint"
    if hasattr(model, "warm_start"):
        return f". Go on with --warm-start {unfinished}, and another file for -o"
    return ""


def _unused_name(output: Path) -> Path:
    """An unfinished model replaces no file."""
    others = (f"{output.stem}.interrupted{n if n > 1 else ''}{output.suffix}" for n in count(1))
    return next(
        path for path in chain([output], map(output.with_name, others)) if not path.exists()
    )


def _save(model: Any, path: Path) -> None:
    # How this run was started is not a property of the model.
    model.set_params(**{name: False for name in ("verbose", "warm_start") if hasattr(model, name)})
    model.save(path)
