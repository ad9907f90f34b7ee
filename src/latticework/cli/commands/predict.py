"""The `predict` command."""

from typing import Annotated, Any

from click import get_current_context

from latticework.cli import options
from latticework.cli.files import Source, check_output, refuse_wildcard
from latticework.cli.kind import Wanted
from latticework.cli.loading import load_with_task
from latticework.cli.parameters import Option
from latticework.data.io.text import STANDARD_STREAM, text_output
from latticework.limits import N_BEST
from latticework.progress.compiling import announce_compiling


@options.with_flags(options.FOR_ANY_MODEL)
def command(
    model: options.Model,
    file: options.File,
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="A file, or - for standard output.")
    ] = STANDARD_STREAM,
    confidence: Annotated[
        bool, Option("--confidence", help="Add the probability of each predicted label.")
    ] = False,
    n_best: Annotated[
        int | None,
        Option(metavar="K", min=1, help="A seq2seq model's K best outputs, each on a row."),
    ] = None,
    threads: options.Threads = None,
    **values: Any,
) -> None:
    """Write a file again in its own format, with a model's predictions added."""
    source = Source.of(file, values)
    if n_best is not None:
        N_BEST.check(n_best, "--n-best is {}", "Ask for fewer")
    if output != STANDARD_STREAM:
        check_output(output, model, file, source.labels)
        refuse_wildcard(output, file, get_current_context().obj)
    with announce_compiling(), text_output(output, source.encoding) as write:
        estimator, task = load_with_task(model, threads)
        for text in task.predict(estimator, source, Wanted(confidence, n_best)):
            write(text)
