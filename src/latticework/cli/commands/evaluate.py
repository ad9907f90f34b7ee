"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated, Any

from latticework.cli import flags, options
from latticework.cli.files import Source
from latticework.cli.folding import is_kind
from latticework.cli.kind import Scores
from latticework.cli.loading import load_with_task
from latticework.cli.parameters import Option
from latticework.cli.reporting import check_report
from latticework.cli.tasks.scores import print_scores
from latticework.progress.compiling import announce_compiling

_Folds = Annotated[
    int | None,
    Option(
        metavar="N",
        min=2,
        help="Cross-validate MODEL's settings on FILE, by training N times. "
        "MODEL may then be a kind, such as crf.",
    ),
]


@options.with_flags({**options.FOR_ANY_MODEL, **flags.RULES})
def command(
    model: options.Model,
    file: options.File,
    as_json: options.Json = False,
    report: options.Report = None,
    threads: options.Threads = None,
    folds: _Folds = None,
    quiet: options.Quiet = False,
    **values: Any,
) -> None:
    """Score a model on a labelled file: overall, for each label, and its commonest confusions."""
    from latticework.report.findings import Findings

    source, findings = Source.of(file, values), Findings(with_mistakes=report is not None)
    check_report(report, model, file, source.labels)
    with announce_compiling():
        if folds is None:
            (figures, text), audit = _evaluate(model, source, findings, threads, values), None
        else:
            from latticework.cli.validating import cross_validate

            settings = {name: values[name] for name in flags.RULES} | {"n_jobs": threads}
            (figures, text), audit = cross_validate(model, source, findings, folds, settings, quiet)
    print_scores(Scores(figures | findings.as_dict(), f"{text}\n\n{findings}".rstrip()), as_json)
    if report is not None:
        from latticework.report.overview import Overview
        from latticework.report.page import AuditedFile, ScoredFile, write_page

        name = source.name if folds is None else f"{source.name}, in {folds} folds"
        overview = None if is_kind(model) else Overview.of_file(model)
        audited = None if audit is None else AuditedFile(source.name, audit)
        write_page(report, overview, ScoredFile(name, figures, findings), audited)


def _evaluate(
    model: Path, source: Source, findings: Any, threads: int | None, values: Any
) -> Scores:
    if is_kind(model):
        raise ValueError(f"{model} is a kind of model. Give a model's file, or add --folds 5")
    estimator, task = load_with_task(model, threads, values)
    return task.evaluate(estimator, source, findings)
