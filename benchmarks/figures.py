"""The manual's pictures: `python -m benchmarks.figures`."""

from benchmarks.common import COMMAND, ROOT, data_file  # isort: skip

import os
import subprocess
import unicodedata
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from benchmarks.datasets import pronunciation
from examples import segmentation
from latticework import nn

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
    model = nn.Seq2Seq(max_passes=12).fit(*pronunciation("fre")[0])
    (phones,) = model.predict([word])
    figure = Figure((5, 2.6), layout="constrained")
    panel = figure.subplots()
    panel.imshow(model.attention_weights([word], [phones])[0], cmap="Blues", vmin=0, vmax=1)
    letters = [*unicodedata.normalize("NFD", word), "end"]
    panel.set_xticks(range(len(letters)), letters)
    panel.set_yticks(range(len(phones) + 1), [*phones, "end"])
    figure.savefig(IMAGES / "attention.png", dpi=110)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        report(Path(name))
    attention()
    segmentation.main(IMAGES / "segmentation.png")
