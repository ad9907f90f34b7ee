"""Convergence plots. They leave pyplot and its global state alone, and need no display."""

from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from latticework.data.io.output import StrPath, atomic_output
from latticework.extras import needs_extra

_FORMATS = ("png", "pdf", "svg")
# Okabe and Ito's colours, which the colour-blind can tell apart. Markers do so in greyscale.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX<>*"
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.usetex": False,
    "pdf.fonttype": 42,  # Publishers refuse the default Type 3 fonts.
}
_INCHES = 7.0, 2.9  # the text width of a two-column page
_LEGEND_COLUMNS = 5
_ROUNDING = 1e-15
_LOG_BEYOND = 15  # With runs this unequal, a linear axis would hide the quick ones.


class Curve(NamedTuple):
    passes: list[float]
    seconds: list[float]
    distance: list[float]


def image_format(path: StrPath) -> str:
    """Also checks that a plot can be drawn at all."""
    _require_matplotlib()
    if (suffix := Path(path).suffix.lower()[1:]) not in _FORMATS:
        raise ValueError(f"a plot's name ends in .png, .pdf or .svg, unlike {str(path)!r}")
    return suffix


def save_figure(figure: Any, path: StrPath) -> None:
    import matplotlib

    suffix = image_format(path)
    with matplotlib.rc_context(STYLE), atomic_output(path) as file:
        figure.savefig(file, format=suffix, dpi=300)


def convergence_figure(curves: dict[str, list[Curve]], resolution: float) -> Any:
    """Each solver's median run in full colour, and its others faint.

    `resolution` is the doubt about the optimum, relative to it. Smaller distances are shaded.
    """
    _require_matplotlib()
    import matplotlib
    from matplotlib.figure import Figure

    everything = [curve for runs in curves.values() for curve in runs]
    distances = [d for curve in everything for d in curve.distance if d > _ROUNDING] or [1.0]
    floor = max(min(distances), min(resolution / 10, max(distances) / 10)) / 2
    with matplotlib.rc_context(STYLE):
        legend_rows = -(-len(curves) // _LEGEND_COLUMNS)
        figure = Figure((_INCHES[0], _INCHES[1] + 0.2 * legend_rows), layout="constrained")
        panels = figure.subplots(1, 2, sharey=True)
        titles = {"passes": "passes over the data", "seconds": "seconds"}
        for panel, (axis, title) in zip(panels, titles.items(), strict=True):
            lines = _draw(panel, curves, axis, floor)
            panel.set(xlabel=title, yscale="log", ylim=(floor / 1.5, 2 * max(distances)))
            panel.grid(color="0.9", linewidth=0.6)
            if resolution > floor:
                panel.axhspan(floor / 1.5, resolution, color="0.93", zorder=0, linewidth=0)
        panels[0].set_ylabel(r"distance to the optimum, $(F - F^*)\,/\,|F^*|$")
        place: Any = {"loc": "outside upper center", "ncols": min(len(curves), _LEGEND_COLUMNS)}
        for text in figure.legend(lines, list(curves), frameon=False, **place).get_texts():
            text.set_parse_math(False)  # A user's name for a solver is text.
    return figure


def _draw(panel: Any, curves: dict[str, list[Curve]], axis: str, floor: float) -> list[Any]:
    lines, ends = [], []
    for runs, colour, marker in zip(curves.values(), cycle(COLOURS), cycle(_MARKERS)):
        points = [(getattr(run, axis), [max(d, floor) for d in run.distance]) for run in runs]
        points.sort(key=lambda xy: (xy[0][-1], xy[1][-1]))
        x, y = points.pop(len(points) // 2)
        for other in points:
            panel.plot(*other, color=colour, linewidth=0.7, alpha=0.3)
        marks = {"marker": marker, "markersize": 3.5, "markevery": 0.12 if len(x) > 12 else 1}
        lines += panel.plot(x, y, color=colour, linewidth=1.4, zorder=3, **marks)
        ends.append(x[-1])
    if max(ends) > _LOG_BEYOND * min(ends) > 0:
        panel.set_xscale("log")
    else:
        panel.set_xlim(left=0)
    return lines


def _require_matplotlib() -> None:
    with needs_extra("a plot"):
        import matplotlib  # noqa: F401
