"""The result of a race between solvers."""

import csv
import io
import math
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from latticework.data.io.cells import as_spreadsheet_text
from latticework.data.io.output import StrPath
from latticework.data.io.text import text_output
from latticework.progress.terminal import text_table
from latticework.report.fit_record import finite
from latticework.report.plotting import Curve, convergence_figure, save_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = ("solver", "seed", "passes", "seconds", "objective", "gap", "distance")


class SolverRun(NamedTuple):
    solver: str
    seed: int
    converged: bool
    passes: int
    seconds: float
    objective: float
    gap: float | None
    history: list[dict[str, Any]]

    @classmethod
    def of(cls, model: Any, solver: str, seed: int) -> Self:
        ending = bool(model.converged_), int(model.n_passes_), float(model.seconds_)
        return cls(solver, seed, *ending, model.objective_, finite(model.gap_), model.history_)


class Comparison:
    """What `compare` found. Print it for a table.

    A distance is (objective - optimum) / |optimum|.

    Args:
        runs: The record of each fit.
        reference: That of a fit to a much tighter tolerance.

    Attributes:
        optimum: The lowest objective of all runs, and of one more to a much tighter tolerance.
        optimum_gap: A certified bound on `optimum` minus the true one, or None if no run has a gap.
    """

    def __init__(self, runs: list[SolverRun], reference: SolverRun) -> None:
        self._runs: dict[str, list[SolverRun]] = {}
        for run in runs:
            self._runs.setdefault(run.solver, []).append(run)
        everything = [*runs, reference]
        self.optimum = float(min(run.objective for run in everything))
        gaps = [self.optimum - r.objective + r.gap for r in everything if r.gap is not None]
        self.optimum_gap = max(float(min(gaps)), 0.0) if gaps else None
        self._scale = abs(self.optimum) or 1.0

    @property
    def history(self) -> list[dict[str, Any]]:
        """A dict for each measurement of each run, with the columns of `to_csv`."""
        return [row for runs in self._runs.values() for run in runs for row in self._rows(run)]

    def as_dict(self) -> dict[str, Any]:
        """The figures of the table, ready for JSON.

        Returns:
            `optimum`, `optimum_gap`, and under `solvers` a row for each name.
        """
        solvers = {name: self._summary(runs) for name, runs in self._runs.items()}
        return {"optimum": self.optimum, "optimum_gap": self.optimum_gap, "solvers": solvers}

    def to_csv(self, path: StrPath) -> None:
        """Write `history`: solver, seed, passes, seconds, objective, gap and distance.

        Args:
            path: The file to write.
        """
        text = io.StringIO()
        writer = csv.DictWriter(text, _COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(r | {"solver": as_spreadsheet_text(r["solver"])} for r in self.history)
        with text_output(path, "utf-8") as write:
            write(text.getvalue())

    def plot(self, path: StrPath | None = None) -> "Figure":
        """Draw the distance to the optimum, against passes and against seconds.

        Args:
            path: A file to save the picture in. Its suffix gives the format.

        Returns:
            The Matplotlib figure.
        """
        curves = {name: list(map(self._curve, runs)) for name, runs in self._runs.items()}
        figure: Figure = convergence_figure(curves, (self.optimum_gap or 0.0) / self._scale)
        if path is not None:
            save_figure(figure, path)
        return figure

    def __str__(self) -> str:
        rows = [["solver", "converged", "passes", "seconds", "range", "distance", "gap"]]
        for name, runs in self._runs.items():
            found = self._summary(runs)
            rows.append(
                [
                    name,
                    f"{found['converged']}/{found['runs']}",
                    f"{found['passes']:g}",
                    f"{found['seconds']:.3f}",
                    f"{found['min_seconds']:.3f}-{found['max_seconds']:.3f}",
                    f"{found['distance']:.1e}",
                    "-" if found["gap"] is None else f"{found['gap'] / self._scale:.1e}",
                ]
            )
        best = f"the lowest objective found, {self.optimum:.10g}, which is not certified"
        if self.optimum_gap is not None:
            within = self.optimum_gap / self._scale
            best = f"the optimum, {self.optimum:.10g}, which is certified to {within:.1e} of itself"
        note = "Medians over the seeds. Distance and gap are relative to"
        return f"{text_table(rows, '<>>>>>>')}\n\n{note}\n{best}"

    def __repr__(self) -> str:
        return str(self)

    def _distance(self, objective: float) -> float:
        return float(objective - self.optimum) / self._scale

    def _rows(self, run: SolverRun) -> list[dict[str, Any]]:
        return [
            {"solver": run.solver, "seed": run.seed}
            | {key: record[key] for key in ("passes", "seconds", "objective")}
            | {"gap": finite(record["gap"]), "distance": self._distance(record["objective"])}
            for record in run.history
            if math.isfinite(record["objective"])
        ]

    def _curve(self, run: SolverRun) -> Curve:
        rows = self._rows(run)
        return Curve(*([row[key] for row in rows] for key in Curve._fields))

    def _summary(self, runs: list[SolverRun]) -> dict[str, Any]:
        seconds, gaps = [run.seconds for run in runs], [run.gap for run in runs]
        objective = float(median(run.objective for run in runs))
        return {
            "runs": len(runs),
            "converged": sum(run.converged for run in runs),
            "passes": median(run.passes for run in runs),
            "seconds": median(seconds),
            "min_seconds": min(seconds),
            "max_seconds": max(seconds),
            "objective": objective,
            "gap": None if None in gaps else median(gap or 0.0 for gap in gaps),
            "distance": self._distance(objective),
        }
