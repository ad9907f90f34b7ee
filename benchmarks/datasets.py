"""The data sets that several benchmarks use."""

from benchmarks.common import data_file  # isort: skip

import re
from string import ascii_lowercase

import numpy as np

import latticework as lw

TRAINING_FOLDS, TEST_FOLD = range(1, 10), [0]

_PIECE, _NOISE, _SPELLING_DEV = 10, 0.3, 4000


def ocr_images(folds):
    """The words of these folds, each (letters, 16, 8), and their letters as numbers."""
    with np.load(data_file("ocr/letters.npz")) as data:
        cuts, chosen = np.cumsum(data["lengths"])[:-1], np.isin(data["folds"], folds)
        pixels = data["pixels"].astype(np.float32).reshape(-1, 16, 8)
        words, letters = np.split(pixels, cuts), np.split(data["labels"], cuts)
    chosen = np.flatnonzero(chosen)
    return [words[i] for i in chosen], [letters[i].tolist() for i in chosen]


def ocr(folds):
    """As `ocr_images`, with a row for each letter: its pixels and a constant."""
    X, y = ocr_images(folds)
    return [np.pad(x.reshape(len(x), -1), ((0, 0), (0, 1)), constant_values=1) for x in X], y


def multilabel(name):
    """The training and the test table of yeast, scene or bibtex."""
    suffix = ".arff.gz" if name == "scene" else ".arff"
    labels = data_file(f"{name}/{name}.xml")
    train = lw.read_table(data_file(f"{name}/{name}-train{suffix}"), labels=labels)
    return train, lw.read_table(data_file(f"{name}/{name}-test{suffix}"), like=train)


def pronunciation(language):
    """Training, development and test pairs."""
    parts = []
    for part in ("train", "dev", "test"):
        text = data_file(f"sigmorphon2020-g2p/{language}_{part}.tsv").read_text("utf-8")
        rows = [line.split("\t") for line in text.splitlines()]
        parts.append(([word for word, _ in rows], [phones.split() for _, phones in rows]))
    return parts


def spelling():
    """CoNLL-2000's text as a to z and spaces. A replaced character is any of the 26 others."""
    rng = np.random.default_rng(0)
    (X, y), test = (_noisy_pieces(f"conll2000/{part}.txt", rng) for part in ("train", "test"))
    cut = len(X) - _SPELLING_DEV
    return (X[:cut], y[:cut]), (X[cut:], y[cut:]), test


def _noisy_pieces(name, rng):
    alphabet = np.array([" ", *ascii_lowercase])
    words = (token[0] for sentence in lw.read_corpus(data_file(name)).tokens for token in sentence)
    text = " ".join(re.findall("[a-z]+", " ".join(words).lower()))
    text = text[: len(text) // _PIECE * _PIECE]
    clean = np.searchsorted(alphabet, list(text)).reshape(-1, _PIECE)
    shifts = rng.integers(1, len(alphabet), clean.shape) * (rng.random(clean.shape) < _NOISE)
    noisy = (clean + shifts) % len(alphabet)
    return tuple(["".join(piece) for piece in alphabet[numbers]] for numbers in (noisy, clean))
