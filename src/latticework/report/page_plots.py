"""The report's plots, as data URLs of SVG. No text of a user's is drawn in them."""

import base64
import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from latticework.arrays import Floats
from latticework.report.fit_record import finite
from latticework.report.plotting import COLOURS, STYLE

_DEV_SCORES = {
    "dev_las": "held-out LAS",
    "dev_f1": "held-out F1",
    "dev_accuracy": "held-out accuracy",
    "dev_rmse": "held-out RMSE",
}


def history_image(history: list[dict[str, Any]]) -> str | None:
    titles = {"objective": "objective", "gap": "certified gap to the optimum"}
    titles |= dict([item for item in _DEV_SCORES.items() if any(item[0] in r for r in history)][:1])
    measured = {
        key: [(r["passes"], r[key]) for r in history if finite(r.get(key)) is not None]
        for key in titles
    }
    curves = {key: points for key, points in measured.items() if len(points) > 1}
    if not curves:
        return None
    with matplotlib.rc_context(STYLE):
        figure = Figure((3.3 * len(curves), 2.3), layout="constrained")
        panels = figure.subplots(1, len(curves), squeeze=False)[0]
        for panel, (key, points), colour in zip(panels, curves.items(), COLOURS, strict=False):
            passes, values = zip(*points, strict=True)
            panel.plot(passes, values, color=colour, marker="." if len(points) < 60 else "")
            is_wide = key in ("objective", "gap") and max(values) > 20 * min(values) > 0
            panel.set(title=titles[key], xlabel="passes", yscale="log" if is_wide else "linear")
            panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            panel.grid(color="0.92")
        return _data_url(figure)


def scatter_image(points: Floats) -> str:
    with matplotlib.rc_context(STYLE):
        figure = Figure((3.6, 3.4), layout="constrained")
        panel = figure.subplots()
        panel.plot(*points.T, ".", color=COLOURS[0], alpha=0.5)
        panel.axline((points[0, 0],) * 2, slope=1, color="0.6", linewidth=0.8)
        panel.set(xlabel="gold", ylabel="predicted")
        return _data_url(figure)


def _data_url(figure: Figure) -> str:
    figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
