"""Labelling the pixels of a noisy image."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.table import Table

import latticework as lw
from latticework.report.fit_record import summary

_SIZE, _N_TRAINING = 12, 30


def sections() -> Iterator[tuple[str, Any]]:
    X, y = lw.datasets.make_images(40, _SIZE)
    models = {"pixel by pixel": [(pixels, edges[:0]) for pixels, edges in X], "with edges": X}
    pictures = Table.grid(padding=(0, 2, 0, 0))
    captions, images = [], []
    for name, inputs in models.items():
        crf = lw.CRF(structure="graph").fit(inputs[:_N_TRAINING], y[:_N_TRAINING])
        yield f'CRF(structure="graph") on {_N_TRAINING} generated images, {name}', summary(crf)
        captions.append(f"{name}: {crf.score(inputs[_N_TRAINING:], y[_N_TRAINING:]):.1%}")
        images.append(crf.predict(inputs[-1:])[0])
    pictures.add_row(*captions, "the truth")
    pictures.add_row(*map(_drawn, [*images, y[-1]]))
    yield "The share of held-out pixels that are right, and one held-out image", pictures


def _drawn(labels: Any) -> str:
    return "\n".join(map("".join, np.where(np.reshape(labels, (_SIZE, _SIZE)), "##", " .")))
