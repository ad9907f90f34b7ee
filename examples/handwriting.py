"""Reads handwritten words with a structured SVM, and draws some with their predicted letters.

    python examples/handwriting.py letters.npz words.png

docs/benchmarks.md describes the data. Drawing needs the `plot` extra.
"""

import argparse
from string import ascii_lowercase

import numpy as np
from matplotlib.figure import Figure

import latticework as lw

HEIGHT, WIDTH, N_DRAWN = 16, 8, 12


def read_words(path):
    """Each word is an array with a row per letter: its pixels, and a constant."""
    with np.load(path) as data:
        cuts = np.cumsum(data["lengths"])[:-1]
        words = np.split(np.pad(data["pixels"], ((0, 0), (0, 1)), constant_values=1), cuts)
        letters = np.split(np.array(list(ascii_lowercase))[data["labels"]], cuts)
        return words, letters, data["folds"]


def draw(words, truths, predictions, path):
    figure = Figure(figsize=(10, 7), layout="constrained")
    panels, longest = figure.subplots(N_DRAWN // 2, 2).ravel(), max(map(len, words))
    for panel in panels:
        panel.set_axis_off()
    for panel, word, truth, predicted in zip(panels, words, truths, predictions, strict=False):
        images = np.pad(word[:, :-1].reshape(-1, HEIGHT, WIDTH), ((0, 0), (0, 0), (1, 1)))
        panel.imshow(np.hstack(images), cmap="gray_r")
        panel.set(xlim=(-1, longest * (WIDTH + 2)), ylim=(HEIGHT + 7, -1))
        for t, (right, letter) in enumerate(zip(truth, predicted, strict=True)):
            text, colour = (letter, "black") if letter == right else (f"{letter}≠{right}", "red")
            panel.text((t + 0.45) * (WIDTH + 2), HEIGHT + 5, text, color=colour, ha="center")
    figure.savefig(path)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="letters.npz")
    parser.add_argument("picture", help="the image file to write")
    options = parser.parse_args(arguments)
    words, letters, folds = read_words(options.data)
    train, test = np.flatnonzero(folds != 0), np.flatnonzero(folds == 0)
    test = np.random.default_rng(0).permutation(test)
    svm = lw.StructuredSVM(verbose=True).fit([words[i] for i in train], [letters[i] for i in train])
    X, y = [words[i] for i in test], [letters[i] for i in test]
    draw(X[:N_DRAWN], y, svm.predict(X[:N_DRAWN]), options.picture)
    print(f"{1 - svm.score(X, y):.1%} of the letters of fold 0 are wrong; wrote {options.picture}")


if __name__ == "__main__":
    main()
