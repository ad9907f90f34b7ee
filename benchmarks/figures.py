"""The manual's pictures: `python -m benchmarks.figures`."""

from benchmarks.common import COMMAND, ROOT, data_file  # isort: skip

import os
import re
import shutil
import subprocess
import unicodedata
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

import latticework as lw
from benchmarks.datasets import pronunciation
from examples import segmentation

IMAGES = ROOT / "docs" / "images"


def report(folder):
    for part in "train", "test":
        (folder / f"{part}.txt").symlink_to(data_file(f"conll2000/{part}.txt").resolve())
    flags = "--dev", "test.txt", "-o", "chunker.lw", "--report", "page.html"
    subprocess.run([*COMMAND, "train", "crf", "train.txt", *flags], cwd=folder, check=True)
    quiet = ["background-networking", "component-update", "gpu", "quic", "sync"]
    browser = ["chromium", "--headless", "--no-first-run", *(f"--disable-{n}" for n in quiet)]
    browser += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={folder / 'profile'}"]
    picture = ["--window-size=1100,860", "--hide-scrollbars", f"--screenshot={IMAGES}/report.png"]
    subprocess.run([*browser, *picture, (folder / "page.html").as_uri()], check=True)


def attention(word="chaussettes"):
    model = lw.nn.Seq2Seq(max_passes=12).fit(*pronunciation("fre")[0])
    (phones,) = model.predict([word])
    figure = Figure((5, 2.6), layout="constrained")
    panel = figure.subplots()
    panel.imshow(model.attention_weights([word], [phones])[0], cmap="Blues", vmin=0, vmax=1)
    letters = [*unicodedata.normalize("NFD", word), "end"]
    panel.set_xticks(range(len(letters)), letters)
    panel.set_yticks(range(len(phones) + 1), [*phones, "end"])
    figure.savefig(IMAGES / "attention.png", dpi=110)


def _small_panel(xlabel, ylabel):
    panel = Figure((5.6, 2.8), layout="constrained").subplots()
    panel.set(xlabel=xlabel, ylabel=ylabel)
    panel.spines[["top", "right"]].set_visible(False)
    return panel


def losses():
    panel, lead = (
        _small_panel("The truth's lead over the other output", "Loss"),
        np.linspace(-2, 3, 101),
    )
    panel.plot(lead, np.log1p(np.exp(-lead)), label="Log loss (CRF)")
    panel.plot(lead, np.maximum(1 - lead, 0), label="Hinge, for a cost of 1 (SVM)")
    panel.plot(lead, np.maximum(-lead, 0), "--", label="Perceptron")
    panel.legend(frameon=False)
    panel.figure.savefig(IMAGES / "losses.png", dpi=120)


def gap():
    crf, panel = lw.CRF(solver="lbfgs").fit(lw.datasets.load_recipes()), _small_panel("Passes", "")
    passes, upper, gaps = np.array(
        [(r["passes"], r["objective"], r["gap"]) for r in crf.history_]
    ).T
    panel.plot(passes, upper, label="The objective")
    panel.plot(passes, upper - gaps, label="The proved lower bound")
    panel.fill_between(passes, upper, upper - gaps, color="0.9", label="The gap")
    panel.set(xlim=(5, 30), ylim=(0, 2.5 * crf.objective_))
    panel.legend(frameon=False)
    panel.figure.savefig(IMAGES / "gap.png", dpi=120)


def tutorial(folder):
    """The picture that the tutorial's own code draws."""
    page = (ROOT / "docs" / "tutorial-research.md").read_text("utf-8")
    with chdir(folder):
        exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), {})
    shutil.copy(folder / "race.png", IMAGES / "own-race.png")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        report(Path(name))
        tutorial(Path(name))
    losses()
    gap()
    attention()
    segmentation.main(IMAGES / "segmentation.png")
