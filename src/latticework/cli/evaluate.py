"""The `evaluate` command."""

from typing import Any

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.kinds import load_with_task
from latticework.cli.scores import print_scores
from latticework.progress import announce_compiling


def evaluate(
    model: options.Model, file: options.File, as_json: options.Json = False, **values: Any
) -> None:
    """Score a model on a labelled file."""
    with announce_compiling():
        estimator, task = load_with_task(model)
        print_scores(task.evaluate(estimator, Source.of(file, values)), as_json)
