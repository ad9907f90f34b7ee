"""Large tag sets, order 2 and B macros, beside the plain chain: `python -m benchmarks.rich_chains`.

Name parts to run only those: `tags`, `chunks` or `growth`.
"""

from benchmarks.common import cpu_timed, data_file, print_table  # isort: skip

import sys
import tracemalloc
import warnings

import latticework as lw

ROWS = range(-2, 3)
UNIGRAMS = [f"U{row}{column}:%x[{row},{column}]" for row in ROWS for column in (0, 1)]
UNIGRAMS += [f"Up{row}:%x[{row},1]/%x[{row + 1},1]" for row in ROWS[:-1]]
BARE = "\n".join([*UNIGRAMS, "B"])
MACROS = f"{BARE}\nB0:%x[0,0]\nB1:%x[-1,0]\nB2:%x[-1,1]/%x[0,1]"
CHUNKERS = {
    "Default features": {},
    "The same, order 2": {"structure": "chain:order=2"},
    "A template with a bare `B`": {"template": BARE},
    "The same, and three `B` lines with macros": {"template": MACROS},
}


def hungarian(part, column):
    name = f"ud-hungarian-szeged/hu_szeged-ud-{part}.conllu.gz"
    return lw.read_corpus(data_file(name), label_column=column)


def chunks(part):
    return lw.read_corpus(data_file(f"conll2000/{part}.txt"))


def measured(train, test, repeats=1, **settings):
    """The least seconds of a fit, the model, its scores, and microseconds to tag a token."""
    lw.CRF(tol=0.1, **settings).fit(train.tokens[:200], train.labels[:200]).predict(test.tokens[:9])
    fits = [
        cpu_timed(lambda: lw.CRF(**settings).fit(train.tokens, train.labels))
        for _ in range(repeats)
    ]
    seconds, model = min(fits, key=lambda fit: fit[0])
    tagging, predicted = cpu_timed(lambda: model.predict(test.tokens))
    scores = lw.metrics.evaluate(test.labels, predicted).as_dict()
    return seconds, model, scores, 1e6 * tagging / sum(map(len, predicted))


def print_fits(fits, score):
    first = next(iter(fits.values()))[0]
    rows = [
        (
            name,
            f"{100 * scores[score]:.2f}",
            str(model.n_passes_),
            f"{seconds:.2f} s",
            f"{seconds / first:.1f}",
            f"{micros:.1f} µs",
        )
        for name, (seconds, model, scores, micros) in fits.items()
    ]
    print_table(("Case", f"Test {score}", "Passes", "Fit", "Ratio", "Tagging, per token"), rows)


def tags():
    fits = {
        column: measured(hungarian("train", column), hungarian("test", column), repeats=3)
        for column in ("UPOS", "UPOS+FEATS")
    }
    name, plain = "The same, `chain:share=false`", {"structure": "chain:share=false"}
    fits[name] = measured(
        hungarian("train", "UPOS+FEATS"), hungarian("test", "UPOS+FEATS"), **plain
    )
    print_fits(fits, "accuracy")


def chunkers():
    train, test = chunks("train"), chunks("test")
    print_fits({name: measured(train, test, **own) for name, own in CHUNKERS.items()}, "f1")


def cost_of_a_pass(X, y, settings):
    """Its CPU seconds, and the peak bytes that a fit allocates."""

    def fit(n_passes):
        return lw.CRF(max_passes=n_passes, **settings).fit(X, y)

    tracemalloc.start()
    fit(3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds, model = cpu_timed(lambda: fit(6))
    return seconds / model.n_passes_, peak


def growth():
    """The data is repeated, so that both sizes have the same labels and attributes."""
    warnings.simplefilter("ignore")
    small, rows = chunks("train"), []
    for name, corpus, size, settings in (
        ("UPOS+FEATS", hungarian("train", "UPOS+FEATS"), 910, {}),
        ("Order 2", small, 600, {"structure": "chain:order=2"}),
        ("`B` macros", small, 600, {"template": MACROS}),
    ):
        X, y = corpus.tokens[:size], corpus.labels[:size]
        lw.CRF(max_passes=3, **settings).fit(X[:200], y[:200])
        once, tenfold = (cost_of_a_pass(X * n, y * n, settings) for n in (1, 10))
        rows.append((name, *(f"{b / a:.1f}" for a, b in zip(once, tenfold, strict=True))))
    print_table(("Ten times the data", "Time for a pass", "Memory"), rows)


if __name__ == "__main__":
    parts = {"tags": tags, "chunks": chunkers, "growth": growth}
    for part in sys.argv[1:] or parts:
        parts[part]()
