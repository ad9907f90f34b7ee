"""The --report flag of `train` and `evaluate`."""

from pathlib import Path
from typing import Any

from latticework.cli.files import Source, check_output, is_same_file, refuse_to_replace
from latticework.cli.kind import Task
from latticework.data.io.output import first_bytes
from latticework.extras import needs_extra


def check_report(page: Path | None, *others: Any) -> None:
    """Whatever could lose the page fails before the work."""
    if page is None:
        return
    if str(page) == "-":
        raise ValueError("standard output is for the result. Give --report a file name")
    if any(is_same_file(page, other) for other in others if other is not None):
        raise ValueError(f"--report would replace {page}. Give the page its own name")
    check_output(page)
    if page.suffix.lower() not in (".html", ".htm") and b"<!doctype html" not in first_bytes(page):
        refuse_to_replace(page, "a report")
    with needs_extra("--report"):
        import latticework.report.page  # noqa: F401


def write_report(page: Path, model: Any, name: str, task: Task, scored: Source | None) -> None:
    from latticework.report.findings import Findings
    from latticework.report.overview import Overview
    from latticework.report.page import ScoredFile, write_page

    evaluation = None
    if scored is not None:
        figures = task.evaluate(model, scored, findings := Findings(with_mistakes=True)).figures
        evaluation = ScoredFile(scored.name, figures, findings)
    write_page(page, Overview.of_estimator(model, name), evaluation)
