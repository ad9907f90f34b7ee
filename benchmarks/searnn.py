"""SEARNN beside teacher forcing: `python -m benchmarks.searnn [ocr] [spelling] [step] [warm]`.

Both trainings get the same network, schedule and seeds, and decode greedily.
"""

from benchmarks.common import cpu_timed, print_table, spread  # isort: skip

import sys
from functools import partial
from statistics import median

import numpy as np

import latticework as lw
from benchmarks.datasets import TEST_FOLD, TRAINING_FOLDS, ocr_images, spelling
from latticework import nn
from latticework.nn.seq2seq.fitting import encoded

TRAININGS = {"Teacher forcing": "mle", "SEARNN": "searnn"}
OCR = {
    **{"cell": "gru", "hidden_size": 128, "embedding_size": 128, "same_length": True},
    **{"attention": False, "bidirectional": False, "batch_size": 64, "max_passes": 30},
}
SPELLING = {
    **{"cell": "gru", "hidden_size": 100, "dropout": 0.0, "label_smoothing": 0.0},
    **{"batch_size": 128, "learning_rate": 6e-3, "max_passes": 3, "state_fraction": 0.5},
}
# Chosen on the development data. A model that already reads well gains nothing from its own
# roll-outs here, and the reference's are cheap enough to take at every step.
FINE_TUNING = {"roll_out": "reference", "loss": "ll", "state_fraction": 1.0, "max_passes": 2}


def model_of(settings, training):
    """Teacher forcing takes none of SEARNN's settings."""
    own = {"state_fraction": 1.0} if training == "mle" else {}
    return nn.Seq2Seq(**settings | own, training=training)


def ocr():
    parts = map(ocr_images, (TRAINING_FOLDS[1:], TRAINING_FOLDS[:1], TEST_FOLD))
    return [([x.reshape(len(x), -1) for x in X], y) for X, y in parts]


def error_after_gold_prefixes(model, X, y):
    """The share of symbols that are not the model's first choice when it is fed the true ones."""
    wrong = 0
    with model._predicting() as network:
        inputs, outputs = model._numbered(X, y)
        for batch, memory in encoded(network, inputs):
            gold = outputs.padded(batch, network.end, network.device)[0]
            chosen = network.follow(memory, gold)[0].argmax(-1)
            wrong += int(((chosen != gold) & (gold != network.end)).sum())
    return wrong / sum(map(len, y))


def error_after_own_prefixes(model, X, y):
    if model.same_length:
        return 1 - lw.metrics.accuracy(y, model.predict(X))
    return lw.metrics.edit_scores(y, model.predict(X))["per"]


def compare(title, settings, train, dev, test):
    rows = []
    for name, training in TRAININGS.items():
        runs = []
        for seed in range(3):
            model = model_of(settings | {"beam_size": 1, "random_state": seed}, training)
            seconds, _ = cpu_timed(partial(model.fit, *train, dev=dev))
            measures = error_after_own_prefixes, error_after_gold_prefixes
            runs.append([*(100 * measure(model, *test) for measure in measures), seconds])
        own, gold, seconds = zip(*runs, strict=True)
        rows.append([name, spread(own), spread(gold), f"{max(seconds):.0f}"])
    print_table([title, "Error, %", "After gold prefixes, %", "CPU seconds for a run"], rows)


def step_cost():
    """On a model that has learned to stop, in passes that alternate."""
    (X, y), _, _ = spelling()
    seconds = {}
    for name, training in [*TRAININGS.items()] * 2:
        model = model_of(SPELLING | {"max_passes": 6}, training).fit(X[:6400], y[:6400])
        passes = np.diff([record["seconds"] for record in model.history_])[2:]
        seconds.setdefault(name, []).extend(passes / (6400 / SPELLING["batch_size"]))
    steps = [median(each) for each in seconds.values()]
    cells = [*(f"{1000 * step:.1f} ms" for step in steps), f"{steps[1] / steps[0]:.1f}"]
    print_table(["A step", *TRAININGS, "Ratio"], [["Spelling", *cells]])


def warm_start():
    """SEARNN after one pass of teacher forcing, beside SEARNN from scratch. One seed."""
    train, dev, test = spelling()
    settings, rows = SPELLING | {"beam_size": 1}, []

    def fit(name, model, before=0.0, share=1.0):
        X, y = (side[: round(share * len(side))] for side in train)
        seconds = before + cpu_timed(partial(model.fit, X, y, dev=dev))[0]
        errors = [f"{100 * error_after_own_prefixes(model, *part):.2f}" for part in (dev, test)]
        rows.append([name, *errors, f"{seconds:.0f}"])
        return seconds

    model_of(settings, "searnn").fit(train[0][:8], train[1][:8])  # imports and compiles
    model = model_of(settings | {"max_passes": 1}, "mle")
    pretraining = fit("One pass of teacher forcing", model)
    model.set_params(training="searnn", warm_start=True, **FINE_TUNING)
    fit("Then two of SEARNN on two thirds of the data, in all", model, pretraining, 2 / 3)
    fit("Three of SEARNN, from scratch", model_of(settings, "searnn"))
    print_table(["Spelling", "Development error, %", "Test error, %", "CPU seconds"], rows)


def main():
    parts = {
        "ocr": lambda: compare("OCR", OCR, *ocr()),
        "spelling": lambda: compare("Spelling", SPELLING, *spelling()),
        "step": step_cost,
        "warm": warm_start,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
