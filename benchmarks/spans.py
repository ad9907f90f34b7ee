"""Segments and nested spans beside chains: `python -m benchmarks.spans [segments nested scale]`."""

from benchmarks.common import cpu_timed, data_file, print_table  # isort: skip

import sys
import tracemalloc
import warnings
from functools import partial

import latticework as lw
from latticework.data.corpora.nesting import depths
from latticework.data.corpora.offsets import iob2

FLAT = {
    "Spanish entities, testb": ("conll2002/esp.train", "conll2002/esp.testb", "latin-1"),
    "CoNLL-2000 chunks": ("conll2000/train.txt", "conll2000/test.txt", "utf-8"),
}
GERMEVAL, CITATIONS = "germeval2014/germ.{}.iob2.gz", "umass-citations/{}.jsonl.gz"


def fit(X, y, structure="chain", **settings):
    """The CPU seconds of a fit, without the compiling, and the model."""
    lw.CRF(structure=structure, tol=0.5).fit(X[:60], y[:60])
    return cpu_timed(lambda: lw.CRF(structure=structure, **settings).fit(X, y))


def row(case, peer, peer_f1, peer_seconds, f1, seconds):
    scores = [f"{100 * each:.2f}" for each in (peer_f1, f1)]
    times = [f"{peer_seconds:.1f} s", f"{seconds:.1f} s", f"{seconds / peer_seconds:.1f}"]
    return [case, peer, *scores, *times]


def segments():
    for case, (*names, encoding) in FLAT.items():
        train, test = (lw.read_corpus(data_file(name), encoding=encoding) for name in names)
        figures = []
        for structure in "chain", "segments":
            seconds, model = fit(train.tokens, train.labels, structure)
            figures += [lw.metrics.span_f1(test.labels, model.predict(test.tokens)), seconds]
        yield row(case, "The chain", *figures)


def layers(corpus):
    """IOB2 tags, as [layer][sequence][token], with the outermost layer first."""
    levels = list(map(depths, corpus.labels))
    n_layers = 1 + max(max(each, default=0) for each in levels)
    found = [[["O"] * len(x) for x in corpus.tokens] for _ in range(n_layers)]
    for i, spans in enumerate(corpus.labels):
        for (start, stop, label), level in zip(spans, levels[i], strict=True):
            found[level][i][start:stop] = iob2(label, stop - start)
    return found


def spans_in(layers_of_one):
    """As conlleval reads tags."""
    spans = []
    for tags in layers_of_one:
        for t, tag in enumerate(tags):
            if tag[0] == "I" and t and tags[t - 1][2:] == tag[2:]:
                spans[-1][1] += 1
            elif tag != "O":
                spans.append([t, t + 1, tag[2:]])
    return spans


def beside(X, tags):
    return [list(zip(*pair, strict=True)) for pair in zip(X, tags, strict=True)]


def cascade(train, X):
    """The second chain reads the outer tags as a further column."""
    outer, inner = layers(train)
    first, second = fit(train.tokens, outer), fit(beside(train.tokens, outer), inner)
    found = first[1].predict(X)
    both = zip(found, second[1].predict(beside(X, found)), strict=True)
    return first[0] + second[0], list(map(spans_in, both))


def joined(train, X):
    each = zip(*layers(train), strict=True)
    seconds, model = fit(train.tokens, [list(map("|".join, zip(*y, strict=True))) for y in each])
    found = model.set_params(tag_constraints=False).predict(X)
    return seconds, [spans_in(zip(*(tag.split("|") for tag in y), strict=True)) for y in found]


def nested():
    cases = [
        ("GermEval, both layers", GERMEVAL, {"label_column": "1,2"}, "Two in cascade", cascade),
        ("Citations, from text", CITATIONS, {"nested": True}, "One on joined tags", joined),
    ]
    for case, path, flags, name, peer in cases:
        train = lw.read_corpus(data_file(path.format("train")), **flags)
        test = lw.read_corpus(data_file(path.format("test")), like=train)
        peer_seconds, found = peer(train, test.tokens)
        seconds, model = fit(train.tokens, train.labels, "nested")
        peer_f1 = lw.metrics.nested_scores(test.labels, found)["f1"]
        yield row(case, name, peer_f1, peer_seconds, model.score(test.tokens, test.labels), seconds)


def growth(structure, corpus, size):
    """The CPU seconds of a pass, and the peak megabytes of a fit, on the first sequences."""
    X, y = corpus.tokens[:size], corpus.labels[:size]
    crf = lw.CRF(structure=structure, max_passes=2)
    setup = crf._set_up(crf._checked_fit(), X, y, None)
    one_pass = partial(setup.new_loss().value_and_gradient, setup.start)
    seconds = min(cpu_timed(one_pass)[0] for _ in range(5))
    fit(X[:60], y[:60], structure)
    tracemalloc.start()
    crf.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return seconds, peak


def scale():
    corpora = {
        "segments": lw.read_corpus(data_file("conll2000/train.txt")),
        "nested": lw.read_corpus(data_file(GERMEVAL.format("train")), label_column="1,2"),
    }
    for structure, corpus in corpora.items():
        with warnings.catch_warnings(action="ignore"):  # These fits stop short.
            (a, b), (c, d) = (growth(structure, corpus, size) for size in (800, 8000))
        yield [
            structure,
            f"{a:.3f} s, {c:.2f} s",
            f"{c / a:.1f}",
            f"{b:.0f}, {d:.0f} MB",
            f"{d / b:.1f}",
        ]


def main(parts):
    if rows := [each for part in (segments, nested) if part.__name__ in parts for each in part()]:
        print_table(["Case", "Chains", "Their F1", "F1", "Their fit", "Fit", "Ratio"], rows)
    if "scale" in parts:
        print_table(["Structure", "A pass", "Ratio", "Peak memory", "Ratio"], list(scale()))


if __name__ == "__main__":
    main(sys.argv[1:] or ["segments", "nested", "scale"])
