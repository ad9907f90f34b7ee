"""Handwriting with a convolutional network under the chain: `python -m benchmarks.neural_ocr`."""

from benchmarks.common import cpu_timed, print_table  # isort: skip

import numpy as np

import latticework as lw
from benchmarks.datasets import TEST_FOLD, TRAINING_FOLDS, ocr_images
from latticework import nn

LETTERS_IN_A_BATCH = 240  # as many as in a batch of words


def frozen_under_chain(X, y):
    """The same network, trained on single letters. A CRF then reads its log-probabilities."""
    letters = nn.NeuralTagger("cnn", batch_size=LETTERS_IN_A_BATCH)
    letters.fit(_single(X), [[label] for word in y for label in word])

    def features(words):
        marginals = letters.predict_marginals(_single(words))
        logs = np.log([[max(p, 1e-12) for p in letter.values()] for (letter,) in marginals])
        # The network is too sure of the letters that it was trained on, and scaling helps that.
        return np.split(np.c_[logs / 10, np.ones(len(logs))], np.cumsum(list(map(len, words)))[:-1])

    crf = lw.CRF(l2=1).fit(features(X), y)
    return lambda words: crf.predict(features(words))


def _single(words):
    return [letter[None] for word in words for letter in word]


def main():
    train, (X, y) = ocr_images(TRAINING_FOLDS), ocr_images(TEST_FOLD)
    learners = {
        '`NeuralTagger("cnn")`': lambda: nn.NeuralTagger("cnn").fit(*train).predict,
        "Trained on single letters, frozen under a chain": lambda: frozen_under_chain(*train),
    }
    rows = []
    for name, learn in learners.items():
        seconds, predict = cpu_timed(learn)
        rows.append([name, f"{1 - lw.metrics.accuracy(y, predict(X)):.2%}", f"{seconds:.0f}"])
    print_table(["Model", "Letters wrong", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
