"""Spanish entities from frozen multilingual BERT: `python -m benchmarks.neural_spanish [FOLDER]`.

The vectors take most of the time. With a FOLDER they are kept there (1.1 GB) for the next run.
"""

from benchmarks.common import data_file, print_table  # isort: skip

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import latticework as lw
from latticework import nn

ENCODER = "google-bert/bert-base-multilingual-cased"


def encoded(name, folder):
    """A file's vectors and labels, and the CPU seconds that the vectors took."""
    corpus = lw.read_corpus(data_file(f"conll2002/esp.{name}"), encoding="latin-1")
    path = Path(folder) / f"{name}.npz"
    if not path.exists():
        start = time.process_time()
        vectors = nn.token_vectors(corpus.tokens, ENCODER, mixed_precision=True)
        np.savez(path, flat=np.concatenate(vectors), seconds=time.process_time() - start)
    with np.load(path) as kept:
        ends = np.cumsum([len(labels) for labels in corpus.labels])
        return np.split(kept["flat"], ends[:-1]), corpus.labels, float(kept["seconds"])


def main():
    with TemporaryDirectory() as scratch:
        folder = sys.argv[1] if sys.argv[1:] else scratch
        train, dev, test = (encoded(name, folder) for name in ("train", "testa", "testb"))
    rows = [["`token_vectors`, all three files", "", "", f"{train[2] + dev[2] + test[2]:.0f}"]]
    # Given the encoder's name, NeuralTagger computes these vectors and trains this same network.
    for name, model in (("`NeuralTagger`", nn.NeuralTagger("bilstm", verbose=True)),):
        start = time.process_time()
        model.fit(*train[:2], dev=dev[:2])
        seconds = time.process_time() - start
        scores = [lw.metrics.span_f1(y, model.predict(X)) for X, y, _ in (dev, test)]
        rows.append([name, *(f"{100 * f1:.2f}" for f1 in scores), f"{seconds:.0f}"])
    print_table(["Step", "testa F1", "testb F1", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
