"""The `evaluate` command."""

from typing import Any

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.kind import Scores
from latticework.cli.loading import load_with_task
from latticework.cli.reporting import check_report
from latticework.cli.tasks.scores import print_scores
from latticework.progress.compiling import announce_compiling


@options.with_flags(options.FOR_ANY_MODEL)
def command(
    model: options.Model,
    file: options.File,
    as_json: options.Json = False,
    report: options.Report = None,
    threads: options.Threads = None,
    **values: Any,
) -> None:
    """Score a model on a labelled file: overall, for each label, and its commonest confusions."""
    from latticework.report.findings import Findings

    source, findings = Source.of(file, values), Findings(with_mistakes=report is not None)
    check_report(report, model, file, source.labels)
    with announce_compiling():
        estimator, task = load_with_task(model, threads)
        figures, text = task.evaluate(estimator, source, findings)
    print_scores(Scores(figures | findings.as_dict(), f"{text}\n\n{findings}".rstrip()), as_json)
    if report is not None:
        from latticework.report.overview import Overview
        from latticework.report.page import ScoredFile, write_page

        write_page(report, Overview.of_file(model), ScoredFile(source.name, figures, findings))
