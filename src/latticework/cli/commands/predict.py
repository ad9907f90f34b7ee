"""The `predict` command."""

from typing import Annotated, Any

from click import get_current_context

from latticework.cli import flags, options
from latticework.cli.files import Source, check_output, refuse_wildcard
from latticework.cli.kind import Wanted
from latticework.cli.loading import load_with_task
from latticework.cli.parameters import Option
from latticework.cli.tasks.pinned import pinned_task
from latticework.cli.tasks.tagging import Tagging
from latticework.data.io.text import STANDARD_STREAM, text_output
from latticework.limits import N_BEST
from latticework.progress.compiling import announce_compiling


@options.with_flags({**options.FOR_ANY_MODEL, **flags.RULES})
def command(
    model: options.Model,
    file: options.File,
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="A file, or - for standard output.")
    ] = STANDARD_STREAM,
    confidence: Annotated[
        bool, Option("--confidence", help="Add the probability of each predicted label.")
    ] = False,
    pinned: Annotated[
        bool,
        Option("--pinned", help="Keep the file's labels. A|B is a choice of labels, and _ of all."),
    ] = False,
    n_best: Annotated[
        int | None,
        Option(metavar="K", min=1, help="A seq2seq model's K best outputs, each on a row."),
    ] = None,
    highlight: Annotated[
        bool, Option("--highlight", help="Show a tagger's spans in the text, for a person to read.")
    ] = False,
    least_sure: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Write only the N sequences that are best to label next, as JSON Lines.",
        ),
    ] = None,
    tool: Annotated[
        str | None,
        Option(metavar="NAME", help="Write those for doccano, label-studio or prodigy to import."),
    ] = None,
    threads: options.Threads = None,
    **values: Any,
) -> None:
    """Write a file again in its own format, with a model's predictions added."""
    source, wanted = Source.of(file, values), Wanted(confidence, n_best, highlight)
    if highlight and output != STANDARD_STREAM:
        raise ValueError("--highlight is for reading on the screen. Leave -o out")
    if least_sure is None and tool is not None:
        raise ValueError("--tool goes with --least-sure. Add that, with the number to pick")
    if least_sure is not None and (pinned or wanted != Wanted()):
        raise ValueError("--least-sure takes no --confidence, --pinned, --n-best or --highlight")
    if n_best is not None:
        N_BEST.check(n_best, "--n-best is {}", "Ask for fewer")
    if output != STANDARD_STREAM:
        check_output(output, model, file, source.labels)
        refuse_wildcard(output, file, get_current_context().obj)
    encoding = source.encoding if least_sure is None else "utf-8"
    with announce_compiling(), text_output(output, encoding) as write:
        estimator, task = load_with_task(model, threads, values)
        task = pinned_task(estimator, task) if pinned else task
        if highlight and not isinstance(task, Tagging):
            raise ValueError("--highlight applies only to a model of tags or spans")
        if least_sure is None:
            pieces = task.predict(estimator, source, wanted)
        else:
            from latticework.cli.selecting import least_sure_of

            pieces = least_sure_of(estimator, task, source, least_sure, tool)
        for text in pieces:
            write(text)
