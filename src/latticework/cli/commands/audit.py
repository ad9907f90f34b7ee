"""The `audit` command."""

import json
from typing import Annotated, Any

import click

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.folding import as_given, is_kind, settings_and_data
from latticework.cli.messages import show
from latticework.cli.parameters import Argument, Option
from latticework.cli.reporting import check_report
from latticework.progress.compiling import announce_compiling
from latticework.review.suspects import PRINTED

_Paths = Annotated[
    list[str],
    Argument(
        metavar="[MODEL] FILE",
        help="A labelled file. Before it, a model whose settings to train with, or a kind such as "
        "neural. By default crf.",
    ),
]
_Folds = Annotated[int, Option(metavar="N", min=2, help="The number of folds, and so of fits.")]
_Top = Annotated[
    int | None,
    Option(metavar="N", min=1, help=f"The most to list. By default {PRINTED}, or with --json all."),
]
_Structure = Annotated[
    str | None, Option(metavar="NAME", help="As for `train`, such as nested.", section="Data")
]


@options.with_flags({**options.CORPUS, **options.TABLE})
def command(
    paths: _Paths,
    folds: _Folds = 5,
    top: _Top = None,
    as_json: options.Json = False,
    report: options.Report = None,
    quiet: options.Quiet = False,
    structure: _Structure = None,
    **values: Any,
) -> None:
    """Rank the labels of a file that are likely to be wrong."""
    if len(paths) > 2 or paths[-1].endswith(".lw"):
        raise click.UsageError("Give one labelled file, and at most one model before it.")
    model, source = ["crf", *paths][-2], Source.of(paths[-1], values)
    check_report(report, *paths)
    with announce_compiling():
        estimator, examples = settings_and_data(model, source, quiet, structure)
        from latticework.review.auditing import audit

        found = audit(estimator, **as_given(examples), folds=folds, verbose=not quiet)
    found = found._of_file(source.name)
    show(json.dumps(found.as_dict(top)) if as_json else found.as_text(top or PRINTED))
    if report is not None:
        from latticework.report.overview import Overview
        from latticework.report.page import AuditedFile, write_page

        overview = None if is_kind(model) else Overview.of_file(model)
        write_page(report, overview, None, AuditedFile(source.name, found, top))
