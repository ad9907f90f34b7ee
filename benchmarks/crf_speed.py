"""The CRF beside python-crfsuite on CoNLL-2000: `python -m benchmarks.crf_speed`.

Both sides minimise the same objective. The peer is handed ready-made attributes, and the time to
make them is not counted against it. Short timings are medians; the peer trains once.
With a file name as its argument, it also plots the race.
"""

from benchmarks.common import data_file, installed, print_table, process, timed  # isort: skip

import pickle
import re
import sys
import warnings
from itertools import accumulate
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pycrfsuite
from sklearn.base import clone

import latticework as lw

# A bias; words within two tokens and their bigrams; POS tags within two, up to trigrams.
WORD_WINDOWS = [[-2], [-1], [0], [1], [2], [-1, 0], [0, 1]]
TAG_WINDOWS = [list(range(start, start + n)) for n in (1, 2, 3) for start in range(-2, 4 - n)]
MACROS = [
    "/".join(f"%x[{offset},{column}]" for offset in window)
    for column, windows in enumerate((WORD_WINDOWS, TAG_WINDOWS))
    for window in windows
]
LINES = ["Ubias", *(f"U{i:02}:{macros}" for i, macros in enumerate(MACROS))]
TEMPLATE = "\n".join([*LINES, "B", ""])

PEER_PROCESS = """
import pickle, sys, time, pycrfsuite
trainer = pycrfsuite.Trainer("lbfgs", {"c2": 1, "feature.possible_transitions": True}, False)
for tokens, labels in pickle.load(open(sys.argv[1], "rb")):
    trainer.append(tokens, labels)
trainer.train(sys.argv[2])
log = trainer.logparser
pickle.dump((log.training_seconds, log.iterations), open(sys.argv[3], "wb"))
"""


def expand(sentence):
    """The template's attributes as strings, made independently of latticework."""

    def cell(position, column):
        if position < 0:
            return f"_B{position}"
        beyond = position - len(sentence) + 1
        return f"_B+{beyond}" if beyond > 0 else sentence[position][column]

    def fill(line, t):
        return re.sub(r"%x\[(-?\d),(\d)\]", lambda m: cell(t + int(m[1]), int(m[2])), line)

    return [[fill(line, t) for line in LINES] for t in range(len(sentence))]


def row(case, peer, ours, unit="s"):
    return [case, *(f"{float(f'{x:.3g}'):g} {unit}" for x in (peer, ours)), f"{peer / ours:.3g}"]


def plot_race(path, iterations, crf, train):
    """A fit seldom measures its objective, so each of our points is a fit that was cut short."""
    from matplotlib.figure import Figure

    def fit(**settings):
        return clone(crf).set_params(**settings).fit(train.tokens, train.labels)

    exact = fit(tol=1e-7).objective_
    with warnings.catch_warnings(action="ignore"):
        fits = [*(fit(max_passes=n) for n in range(2, crf.n_passes_, 2)), crf]
    curves = {
        "CRFsuite": zip(
            accumulate(i["time"] for i in iterations), (i["loss"] for i in iterations), strict=True
        ),
        "latticework": ((each.seconds_, each.objective_) for each in fits),
    }
    figure = Figure((6.4, 3.1), layout="constrained")
    panel = figure.subplots()
    styles = {"color": "#D55E00"}, {"color": "#0072B2", "marker": "o", "linestyle": ""}
    for (name, points), style in zip(curves.items(), styles, strict=True):
        seconds, values = zip(*points, strict=True)
        panel.loglog(seconds, [value / exact - 1 for value in values], label=name, **style)
    panel.set(xlabel="seconds, on one thread", ylabel="relative distance to the optimum")
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False, loc="upper right", title="A CRF on CoNLL-2000")
    figure.savefig(path, dpi=110)


def training_rows(folder, train_file):
    train = lw.read_corpus(train_file)
    attributes, template, log = folder / "attributes", folder / "template", folder / "log"
    attributes.write_bytes(
        pickle.dumps(list(zip(map(expand, train.tokens), train.labels, strict=True)))
    )
    template.write_text(TEMPLATE)
    peer = process(sys.executable, "-c", PEER_PROCESS, attributes, folder / "peer.crfsuite", log)
    peer_seconds, iterations = pickle.loads(log.read_bytes())
    peer_objective = iterations[-1]["loss"]

    crfs = (lw.CRF(l2=1, template=TEMPLATE, random_state=seed) for seed in range(6))
    fits = [crf.fit(train.tokens, train.labels) for crf in crfs][1:]  # the first may compile
    gap, objective = max((fit.gap_ / fit.objective_, fit.objective_) for fit in fits)
    if sys.argv[1:]:
        plot_race(sys.argv[1], iterations, sorted(fits, key=lambda fit: fit.seconds_)[2], train)
    flags = ["--template", template, "--l2", 1, "-o", folder / "ours.lw"]
    runs = [
        process(*installed(folder / str(i)), "train", "crf", train_file, *flags) for i in range(3)
    ]
    seconds, megabytes = map(median, zip(*runs, strict=True))
    return [
        row("Solver, with its stopping tests", peer_seconds, median(f.seconds_ for f in fits)),
        ["Objective", f"{peer_objective:.2f}", f"{objective:.2f}, relative gap {gap:.1e}", ""],
        row("Whole `train` process, the first after an install", peer[0], seconds),
        row("Peak memory of that process", peer[1], megabytes, "MB"),
    ]


def tagging_rows(folder, test_file):
    test = lw.read_corpus(test_file)
    attributes, per_token = list(map(expand, test.tokens)), 1e6 / sum(map(len, test.tokens))
    tagger, crf = pycrfsuite.Tagger(), lw.load_predictor(folder / "ours.lw")
    tagger.open(str(folder / "peer.crfsuite"))
    sides = (lambda: list(map(tagger.tag, attributes)), lambda: crf.predict(test.tokens))
    runs = [[timed(side) for side in sides] for _ in range(11)]
    times = [median(run[side][0] for run in runs) * per_token for side in (0, 1)]
    scores = [f"{100 * lw.metrics.span_f1(test.labels, tags):.2f}" for _, tags in runs[0]]
    return [row("Tagging in a batch, per token", *times, "µs"), ["Test F1", *scores, ""]]


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        rows = training_rows(folder, data_file("conll2000/train.txt"))
        rows += tagging_rows(folder, data_file("conll2000/test.txt"))
    print_table(["Case", "CRFsuite", "latticework", "Ratio"], rows)


if __name__ == "__main__":
    main()
