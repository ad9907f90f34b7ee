"""Threads, more data, disk and Dask: `python -m benchmarks.scale [FUNCTION...]`.

`release` unpacks an earlier revision from git, unless LATTICEWORK_RELEASE names a copy of it.
"""

from benchmarks.common import COMMAND, ROOT, data_file, print_table, process, timed  # isort: skip

import os
import signal
import subprocess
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

COPIES, PASSES, RELEASE, LIMIT_MB = 10, 12, "4f2eed7", 600

# For each line "seed threads" it fits, and answers with the solver's seconds and passes.
FITTER = """
import sys, latticework as lw
corpus = lw.read_corpus(sys.argv[1])
lw.CRF(template=sys.argv[2], l2=1, n_jobs=2).fit(corpus.tokens[:300], corpus.labels[:300])
for seed, n_jobs in (map(int, line.split()) for line in sys.stdin):
    crf = lw.CRF(template=sys.argv[2], l2=1, random_state=seed, n_jobs=n_jobs)
    print(crf.fit(corpus.tokens, corpus.labels).seconds_, crf.n_passes_, flush=True)
"""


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


def threads(folder):
    corpus, rows = chunking(), []
    fitted = lw.CRF(template=TEMPLATE, l2=1).fit(corpus.tokens, corpus.labels)

    def solver(name):
        model = lw.CRF(template=TEMPLATE, l2=1, solver=name)
        return lambda n: model.set_params(n_jobs=n).fit(corpus.tokens, corpus.labels).seconds_

    cases = {
        "L-BFGS": solver("lbfgs"),
        "`predict`": lambda n: timed(lambda: fitted.set_params(n_jobs=n).predict(corpus.tokens))[0],
    }
    for name, seconds in cases.items():
        one, two = map(median, zip(*[(seconds(1), seconds(2)) for _ in range(3)], strict=True))
        rows.append([name, f"{one:.2f} s", f"{two:.2f} s", f"{one / two:.2f}"])
    print_table(["CoNLL-2000", "One thread", "Two threads", "Ratio"], rows)


def release(folder):
    """The default solver. The sides take turns, and a ratio is the median of the turns' own."""
    if (old := os.environ.get("LATTICEWORK_RELEASE")) is None:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
        subprocess.run(["tar", "-xC", old := folder], input=archive, check=True)
    command = sys.executable, "-c", FITTER, data_file("conll2000/train.txt"), TEMPLATE

    def start(root):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": f"{root}/src"}, **pipes)

    def fit(side, seed, n_threads):
        print(seed, n_threads, file=side.stdin, flush=True)
        return [*map(float, side.stdout.readline().split())]

    with start(old) as before, start(ROOT) as now:
        sides = {RELEASE: (before, 1), "One thread": (now, 1), "Two threads": (now, 2)}
        turns = np.array([[fit(s, seed, n) for s, n in sides.values()] for seed in range(5)])
    ratios = ["", *(f"{r:.2f}" for r in np.median(turns[:, 1:, 0] / turns[:, :-1, 0], axis=0))]
    figures = zip(sides, np.median(turns, axis=0), ratios, strict=True)
    rows = [[name, f"{n:.0f}", f"{seconds:.2f} s", ratio] for name, (seconds, n), ratio in figures]
    print_table(["CoNLL-2000", "Passes", "Solver", "Ratio to the row above"], rows)


def disk(folder):
    write_copies(folder)
    (folder / "template").write_text(TEMPLATE)
    flags = "--template", folder / "template", "--l2", 1, "-o", folder / "model"
    limits = {"In memory": [], f"{LIMIT_MB} MB": ["env", f"LATTICEWORK_MAX_MEMORY_MB={LIMIT_MB}"]}
    rows = []
    for name, limit in limits.items():
        seconds, peak = process(*limit, *COMMAND, "train", "crf", folder / "all.conll", *flags)
        crf = lw.load(folder / "model")
        cells = crf.n_passes_, f"{crf.objective_:.0f}", f"{seconds:.0f} s", f"{peak:.0f} MB"
        rows.append([name, *map(str, cells)])
    print_table(["Ten times the corpus", "Passes", "Objective", "Whole `train`", "Peak"], rows)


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


def _race(shards, n_workers, title):
    rows = []
    with workers(n_workers) as client:
        for solver in "auto", "lbfgs":
            crf = lw.CRF(template=TEMPLATE, l2=1, solver=solver).fit_shards(client, shards)
            cells = crf.solver_, crf.n_passes_, f"{crf.objective_:.1f}", f"{crf.seconds_:.0f} s"
            rows.append([solver, *map(str, cells)])
    print_table([title, "Ended by", "Passes", "Objective", "Solver"], rows)


def two_workers(folder):
    _race(write_copies(folder), 2, "Ten times the corpus, two workers")


def eight_workers(folder):
    """Only the passes count, unless the machine has that many cores."""
    corpus = chunking()
    parts = (corpus[part] for part in np.array_split(np.arange(len(corpus)), 8))
    _race([(list(part.tokens), part.labels) for part in parts], 8, "CoNLL-2000, eight workers")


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
    every = release, threads, growth, long, disk, two_workers, eight_workers, lost_worker
    parts = {part.__name__: part for part in every}
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
