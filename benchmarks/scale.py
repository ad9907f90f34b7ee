"""Threads, more data, and Dask: `python -m benchmarks.scale [FUNCTION...]`."""

from benchmarks.common import COMMAND, data_file, print_table, process, timed  # isort: skip

import os
import signal
import sys
import warnings
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import latticework as lw
from benchmarks.crf_speed import TEMPLATE
from latticework.distributed.cluster import local_cluster

COPIES, PASSES = 10, 12


def chunking():
    return lw.read_corpus(data_file("conll2000/train.txt"))


def write_copies(folder):
    """Each copy spells all but the commonest words in its own way, so the vocabulary grows."""
    corpus = chunking()
    counts = Counter(word for tokens in corpus.tokens for word, _ in tokens)
    paths = [folder / f"{copy}.conll" for copy in range(COPIES)]
    for copy, path in enumerate(paths):
        with path.open("w") as file:
            for tokens, labels in zip(corpus.tokens, corpus.labels, strict=True):
                for (word, tag), label in zip(tokens, labels, strict=True):
                    print(f"{word}~{copy}" if counts[word] < 20 else word, tag, label, file=file)
                print(file=file)
    (folder / "all.conll").write_text("".join(path.read_text() for path in paths))
    return paths


def pass_seconds(model):
    records = model.history_[1:]
    passes, seconds = ([record[key] for record in records] for key in ("passes", "seconds"))
    return (seconds[-1] - seconds[0]) / (passes[-1] - passes[0])


def threads(folder):
    corpus, rows = chunking(), []
    fitted = lw.CRF(template=TEMPLATE, l2=1).fit(corpus.tokens, corpus.labels)

    def solver(name):
        model = lw.CRF(template=TEMPLATE, l2=1, solver=name)
        return lambda n: model.set_params(n_jobs=n).fit(corpus.tokens, corpus.labels).seconds_

    cases = {
        "L-BFGS": solver("lbfgs"),
        "The default solver": solver("auto"),
        "`predict`": lambda n: timed(lambda: fitted.set_params(n_jobs=n).predict(corpus.tokens))[0],
    }
    for name, seconds in cases.items():
        one, two = map(median, zip(*[(seconds(1), seconds(2)) for _ in range(3)], strict=True))
        rows.append([name, f"{one:.2f} s", f"{two:.2f} s", f"{one / two:.2f}"])
    print_table(["CoNLL-2000", "One thread", "Two threads", "Ratio"], rows)


def growth(folder):
    small, large, tiny = write_copies(folder)[0], folder / "all.conll", folder / "tiny.conll"
    tiny.write_text("\n\n".join(small.read_text().split("\n\n")[:60]))
    (folder / "template").write_text(TEMPLATE)
    flags = "--template", folder / "template", "--l2", 1, "--max-passes", PASSES

    def train(file, name):
        peak = process(*COMMAND, "train", "crf", file, *flags, "-o", folder / name)[1]
        model = lw.load(folder / name)
        return model.seconds_ / model.n_passes_, peak

    runs = [[train(file, f"{i}") for i, file in enumerate((tiny, small, large))] for _ in range(3)]
    seconds, megabytes = np.median(runs, axis=0).T
    rows = [
        _row("Seconds for a pass", *seconds[1:], ".3f"),
        _row("`train`, MB above start-up", *(m - megabytes[0] for m in megabytes[1:]), ".0f"),
    ]
    for command, output in ("predict", ["-o", os.devnull]), ("evaluate", []):
        peaks = (process(*COMMAND, command, folder / "1", f, *output)[1] for f in (small, large))
        rows.append(_row(f"`{command}`, peak MB", *peaks, ".0f"))
    print_table(["Measure", "CoNLL-2000", "Ten times that", "Ratio"], rows)


def _row(name, before, after, style):
    return [name, f"{before:{style}}", f"{after:{style}}", f"{after / before:.2f}"]


def long(folder):
    corpus = chunking()
    X, y = (
        [([x for row in rows for x in row] * 5)[: 10**6]] for rows in (corpus.tokens, corpus.labels)
    )
    seconds, crf = timed(lambda: lw.CRF(template=TEMPLATE, l2=1, max_passes=30, n_jobs=1).fit(X, y))
    tagging, accuracy = timed(lambda: crf.score(X, y))
    sums = np.array([sum(token.values()) for token in crf.predict_marginals(X)[0]])
    cells = [
        f"{seconds:.0f} s",
        f"{tagging:.1f} s",
        f"{accuracy:.2%}",
        f"{abs(sums - 1).max():.0e}",
    ]
    header = ["Tokens", "30 passes", "Tagging", "Accuracy", "Marginals' distance from a sum of 1"]
    print_table(header, [[f"{len(sums):,}", *cells]])


class KillsAWorker(lw.optim.LBFGS):
    victim = 0

    def _run(self, objective, rng):
        for number, name in enumerate(super()._run(objective, rng)):
            if number == 20:
                os.kill(self.victim, signal.SIGKILL)
            yield name


@contextmanager
def workers(n):
    from distributed import Client

    with local_cluster(n) as cluster, Client(cluster, direct_to_workers=True) as client:
        yield client


def dask(folder):
    paths, large = write_copies(folder), lw.CRF(template=TEMPLATE, l2=1, max_passes=8)
    with workers(1) as one, workers(2) as two:
        runs = [[pass_seconds(large.fit_shards(c, paths)) for c in (one, two)] for _ in range(3)]
    times = np.median(runs, axis=0)
    cells = [f"{len(large._fitted.weights):,}", *(f"{t:.2f} s" for t in times)]
    header = ["Ten times the corpus", "Weights", "One worker", "Two workers", "Ratio"]
    print_table(header, [["A pass", *cells, f"{times[0] / times[1]:.2f}"]])


def lost_worker(folder):
    corpus, crf = chunking(), lw.CRF(template=TEMPLATE, l2=1, solver="lbfgs")
    shards = [(corpus.tokens[i::4], corpus.labels[i::4]) for i in range(4)]
    objectives = [crf.fit(corpus.tokens, corpus.labels).objective_]
    with workers(2) as client:
        objectives.append(crf.fit_shards(client, shards).objective_)
        killer = KillsAWorker()
        killer.victim = min(client.run(os.getpid).values())
        objectives.append(crf.set_params(solver=killer).fit_shards(client, shards).objective_)
    header = ["CoNLL-2000, L-BFGS", "One process", "Two workers", "With one killed after 20 steps"]
    print_table(header, [["Objective", *(f"{value:.2f}" for value in objectives)]])


def main():
    warnings.filterwarnings("ignore", "the fit stopped")
    parts = {part.__name__: part for part in (threads, growth, long, dask, lost_worker)}
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
