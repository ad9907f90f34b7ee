"""The `evaluate` command."""

from latticework.cli import options
from latticework.cli.files import CorpusFile
from latticework.cli.scores import print_scores
from latticework.cli.tagging import open_for, tag_blocks
from latticework.progress import announce_compiling


def evaluate(
    model: options.Model,
    file: options.File,
    as_json: options.Json = False,
    format: options.Format = None,
    encoding: options.Encoding = "utf-8",
    label_column: options.LabelColumn = None,
    unlabelled: options.Unlabelled = None,
) -> None:
    """Score a model on a labelled file."""
    from latticework.models import load

    with announce_compiling():
        tagger = load(model)
        source = CorpusFile(file, format, encoding, label_column, unlabelled)
        chunks = tag_blocks(tagger, open_for(tagger, source, has_labels=True), file)
        pairs = ((block.labels, labels) for chunk in chunks for block, labels, _ in chunk)
        print_scores(pairs, file, as_json)
