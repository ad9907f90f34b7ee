"""Segmenting a noisy image: each pixel is a node, and neighbouring pixels share an edge.

Run it with the name of a picture to write, which is segmentation.png by default.
"""

import sys

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

import latticework as lw

COLOURS = np.array([[0.25, 0.45, 0.75], [0.9, 0.7, 0.3], [0.35, 0.65, 0.4]])
NOISE = 0.3


def scene(size, rng):
    """An image of blobs in three colours, and each pixel's label."""
    labels = gaussian_filter(rng.normal(size=(size, size, 3)), (5, 5, 0)).argmax(axis=2)
    return COLOURS[labels] + rng.normal(0, NOISE, (size, size, 3)), labels


def as_graph(image, with_edges=True):
    """A pixel's features are its colour and a constant."""
    pixels = image.reshape(-1, 3) - 0.5
    edges = lw.structures.grid_edges(image.shape[:2]) if with_edges else []
    return np.c_[pixels, np.ones(len(pixels))], edges


def draw(panels, path):
    figure = Figure((9, 2.55), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.imshow(picture, ListedColormap(COLOURS), vmin=0, vmax=2, interpolation="nearest")
        axes.set_title(title, fontsize=11)
        axes.set_axis_off()
    figure.savefig(path, dpi=100)


def main(path="segmentation.png"):
    rng = np.random.default_rng(0)
    images, truths = zip(*(scene(24, rng) for _ in range(16)), strict=True)
    y, (image, truth) = [labels.ravel() for labels in truths], scene(96, rng)
    panels = {"Noisy image": image.clip(0, 1)}
    for name, with_edges in ("Each pixel alone", False), ("With edges", True):
        X = [as_graph(each, with_edges) for each in images]
        crf = lw.CRF(structure="graph").fit(X, y)
        found = np.reshape(crf.predict([as_graph(image, with_edges)]), truth.shape)
        print(title := f"{name}: {np.mean(found == truth):.1%}")
        panels[title] = found
    draw(panels | {"Truth": truth}, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
