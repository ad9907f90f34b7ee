"""The three parsers on gold tags: `python -m benchmarks.trees`."""

from benchmarks.common import cpu_timed, data_file, print_table  # isort: skip

import tracemalloc

import numpy as np

import latticework as lw

TREEBANKS = {
    "ParTUT": "ud-english-partut/en_partut-ud-{}.conllu",
    "Hungarian": "ud-hungarian-szeged/hu_szeged-ud-{}.conllu.gz",
}
PARSERS = {
    "`parser`": lw.DependencyParser,
    "`parser`, beam of 8": lambda: lw.DependencyParser(beam_size=8),
    "`crf`, projective": lambda: lw.CRF(structure="projective"),
    "`crf`, spanning-tree": lambda: lw.CRF(structure="spanning-tree"),
    "`svm`, projective": lambda: lw.StructuredSVM(structure="projective"),
    "`svm`, spanning-tree": lambda: lw.StructuredSVM(structure="spanning-tree"),
}
# The SVM is the slowest, so it runs only with the structure that suits each language.
LEFT_OUT = {"ParTUT": "`svm`, spanning-tree", "Hungarian": "`svm`, projective"}


def treebank(name, part):
    corpus = lw.read_corpus(data_file(TREEBANKS[name].format(part)), label_column="HEAD")
    return corpus.tokens, corpus.labels


def accuracy_row(name, train, test):
    PARSERS[name]().fit(train[0][:3], train[1][:3])  # may compile
    seconds, parser = cpu_timed(lambda: PARSERS[name]().fit(*train))
    scores = lw.metrics.attachment_scores(test[1], parser.predict(test[0]))
    percents = [f"{100 * scores[measure]:.2f}" for measure in ("uas", "las")]
    return [name, *percents, f"{seconds:.0f} s"]


def pass_and_memory(structure, X, y):
    """The seconds for the CRF's loss and gradient, and the most megabytes allocated up to then."""
    crf = lw.CRF(structure=structure)
    tracemalloc.start()
    setup = crf._set_up(crf._checked_fit(), X, y, None)
    loss, weights = setup.new_loss(), np.random.default_rng(0).normal(0, 0.1, len(setup.start))
    seconds = min(cpu_timed(lambda: loss.value_and_gradient(weights))[0] for _ in range(3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak / 1e6])


def scaling_row(structure, X, y):
    """Against the mean of all ten tenths, since a few long sentences take much of the time."""
    small = np.mean([pass_and_memory(structure, X[k::10], y[k::10]) for k in range(10)], axis=0)
    large = pass_and_memory(structure, X, y)
    cells = zip(large, ("{:.2f} s", "{:.0f} MB"), large / small, strict=True)
    return [structure, *(f"{form.format(n)}, {ratio:.1f} times" for n, form, ratio in cells)]


def main():
    for name in TREEBANKS:
        train, test = treebank(name, "train"), treebank(name, "test")
        rows = [accuracy_row(each, train, test) for each in PARSERS if each != LEFT_OUT[name]]
        print_table([name, "UAS", "LAS", "Fit"], rows)
    X, y = treebank("ParTUT", "train")
    rows = [scaling_row(structure, X, y) for structure in ("projective", "spanning-tree")]
    print_table(["ParTUT, against a tenth of it", "A pass", "Memory"], rows)


if __name__ == "__main__":
    main()
