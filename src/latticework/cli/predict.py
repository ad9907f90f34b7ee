"""The `predict` command."""

from typing import Annotated

from typer import Option

from latticework.cli import options
from latticework.cli.files import CorpusFile, check_output
from latticework.cli.tagging import open_for, tag_blocks
from latticework.data.text import STANDARD_STREAM, text_output
from latticework.progress import announce_compiling


def predict(
    model: options.Model,
    file: options.File,
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="A file, or - for standard output.")
    ] = STANDARD_STREAM,
    confidence: Annotated[
        bool, Option("--confidence", help="Add the probability of each predicted label.")
    ] = False,
    format: options.Format = None,
    encoding: options.Encoding = "utf-8",
    label_column: options.LabelColumn = None,
) -> None:
    """Write a file again in its own format, with a model's predictions added."""
    if output != STANDARD_STREAM:
        check_output(output, model, file)
    from latticework.models import load

    with announce_compiling(), text_output(output, encoding) as write:
        tagger = load(model)
        source = CorpusFile(file, format, encoding, label_column)
        reader = open_for(tagger, source, has_labels=False)
        for chunk in tag_blocks(tagger, reader, file, confidence):
            write("".join(reader.annotate(*tagged) for tagged in chunk))
