"""The progress of a fit: a live bar on a terminal, and plain lines anywhere else."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, TypeAlias

from latticework._jit import clock
from latticework.progress.passes import on_pass

Record: TypeAlias = Mapping[str, Any]
Show: TypeAlias = Callable[[Record], None]

_SECONDS_BETWEEN_LINES = 2.0
_NO_BOUND_YET = (
    0.995  # a relative gap that would print as 1 says only that the loss is not negative
)
_DEV_SCORES = {  # The first that a record has is shown.
    "dev_las": "dev LAS {:.2%}",
    "dev_f1": "dev F1 {:.2%}",
    "dev_cost": "dev cost {:.5g}",
    "dev_accuracy": "dev acc. {:.2%}",
    "dev_rmse": "dev RMSE {:.5g}",
}


@contextmanager
def training_progress(enabled: bool, tol: float = 0.0) -> Iterator[Show]:
    """A context manager that yields `show(record)`, to be called after each measurement.

    A record has `passes`, `seconds`, `objective` and `gap` (or None), and perhaps scores such as
    `dev_f1`. The bar is full when the gap is `tol` times the objective, or when `done` is 1.
    Between two records, the last one is shown again for each pass that a solver begins.
    """
    display = _bar(tol) if enabled and sys.stderr.isatty() else _lines()
    with display if enabled else nullcontext(lambda record: None) as show:
        latest = _Latest(show)
        with on_pass(latest.count_pass):
            yield latest.show


class _Latest:
    """The last record, whose passes and seconds run on until the next one."""

    def __init__(self, show: Show) -> None:
        self._show, self._time = show, clock()
        self._record: Record = {"passes": 0, "seconds": 0.0}

    def show(self, record: Record) -> None:
        self._record, self._time = record, clock()
        self._show(record)

    def count_pass(self) -> None:
        passes, seconds = self._record["passes"] + 1, self._record["seconds"] + clock() - self._time
        self.show({**self._record, "passes": passes, "seconds": seconds})


def describe(record: Record) -> str:
    parts = [f"pass {record['passes']}"]
    if record.get("objective") is not None:
        parts.append(f"objective {record['objective']:.7g}")
    if (gap := _relative_gap(record)) is not None and gap < _NO_BOUND_YET:
        parts.append(f"rel. gap {gap:.1e}")
    scores = [(key, shown) for key, shown in _DEV_SCORES.items() if record.get(key) is not None]
    parts += [shown.format(record[key]) for key, shown in scores[:1]]
    return "  ".join([*parts, f"{record['seconds']:.1f} s"])


def fraction_done(record: Record, tol: float) -> float | None:
    """How much of the bar is filled. None for a fit that has neither a length nor a tolerance.

    It is how far the relative gap has come from 1 to `tol`, on the log scale that a linearly
    convergent solver covers at a steady pace. But the gap stays at 1 until the lower bound leaves
    zero, so the passes fill a slowly growing part of the rest: an eighth after 10, and a third
    after 1,000.
    """
    if "done" in record:  # a fit of known length says so itself
        return float(record["done"])
    if not 0 < tol < 1:
        return None
    gap = _relative_gap(record)
    by_gap = 0.0 if gap is None else math.log(min(max(gap, tol), 1.0)) / math.log(tol)
    return by_gap + (1 - by_gap) * math.log1p(record["passes"]) / 20


def _relative_gap(record: Record) -> float | None:
    gap, objective = record.get("gap"), record.get("objective")
    if gap is None or not objective or math.isnan(gap / objective):
        return None
    return float(gap / abs(objective))


@contextmanager
def _lines() -> Iterator[Show]:
    """Print the first measurement, the last record, and one every few seconds."""
    due, has_measured = _SECONDS_BETWEEN_LINES, False
    unprinted: Record | None = None

    def show(record: Record) -> None:
        nonlocal due, unprinted, has_measured
        unprinted, is_first = record, "objective" in record and not has_measured
        has_measured |= is_first
        if is_first or record["seconds"] >= due:
            print(describe(record), file=sys.stderr, flush=True)
            due, unprinted = record["seconds"] + _SECONDS_BETWEEN_LINES, None

    yield show
    if unprinted is not None:
        print(describe(unprinted), file=sys.stderr, flush=True)


@contextmanager
def _bar(tol: float) -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = BarColumn(bar_width=20), TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with Progress(*columns, console=console, refresh_per_second=5, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)

        def show(record: Record) -> None:
            done = fraction_done(record, tol)  # without one, the bar pulses
            total = None if done is None else 1.0
            bar.update(task, description=describe(record), completed=done, total=total)

        yield show
        bar.update(task, completed=1.0, total=1.0)
