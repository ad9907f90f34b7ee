"""The data sets of the max-margin benchmarks."""

from benchmarks.common import data_file  # isort: skip

import gzip

import numpy as np
from scipy.io import arff


def ocr(folds):
    """The words of these folds, with a constant column beside the pixels, and their letters."""
    with np.load(data_file("ocr/letters.npz")) as data:
        cuts, chosen = np.cumsum(data["lengths"])[:-1], np.isin(data["folds"], folds)
        pixels = np.pad(data["pixels"], ((0, 0), (0, 1)), constant_values=1).astype(np.float32)
        words, letters = np.split(pixels, cuts), np.split(data["labels"], cuts)
    chosen = np.flatnonzero(chosen)
    return [words[i] for i in chosen], [letters[i].tolist() for i in chosen]


def multilabel(name, n_labels):
    path = data_file(name)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        table = np.array(arff.loadarff(file)[0].tolist(), np.float64)
    return table[:, :-n_labels], table[:, -n_labels:].astype(int)
