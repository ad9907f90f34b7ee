"""Lexicons, clusters and rules: `python -m benchmarks.knowledge [clusters] [fit] [once]`.

The clusters are `es_lexeme_cluster.json.gz` of the package spacy-lookups-data, which must be
installed.
"""

from benchmarks.common import cpu_timed, data_file, print_table  # isort: skip

import sys
from collections import Counter, defaultdict
from functools import cache, partial
from importlib.resources import files
from operator import truediv
from statistics import median

import latticework as lw
from latticework.data.corpora.nesting import depths
from latticework.data.corpora.offsets import iob2
from latticework.features.clusters import Clusters

_ROUNDS = 9


def clusters_file():
    return str(files("spacy_lookups_data") / "data" / "es_lexeme_cluster.json.gz")


@cache
def spanish(part):
    return lw.read_corpus(data_file(f"conll2002/esp.{part}"), encoding="latin-1")


def f1(model, corpus):
    return 100 * lw.metrics.evaluate(corpus.labels, model.predict(corpus.tokens)).as_dict()["f1"]


def clusters():
    train, rows = spanish("train"), []
    for name, settings in ("Default", {}), ("With clusters", {"clusters": clusters_file()}):
        model = lw.CRF(**settings).fit(train.tokens, train.labels)
        rows.append([name, *(f"{f1(model, spanish(part)):.2f}" for part in ("testa", "testb"))])
    print_table(["Spanish entities", "F1, testa", "F1, testb"], rows)


def entity_lists(corpus):
    """A lexicon for each of the four types. It is for timing, so its source does not matter."""
    entities = defaultdict(list)
    for tokens, tags in zip(corpus.tokens, corpus.labels, strict=True):
        for (word, _), tag in zip(tokens, tags, strict=True):
            if tag[0] == "B" or (tag[0] == "I" and not entities[tag[2:]]):
                entities[tag[2:]].append([word])
            elif tag[0] == "I":
                entities[tag[2:]][-1].append(word)
    return {name: sorted(set(map(" ".join, own))) for name, own in entities.items()}


def fit():
    """The clusters come as a dict of the words that have one, and then as the file itself."""
    train, lexicons = spanish("train"), entity_lists(spanish("testa"))
    paths = Clusters.read(clusters_file()).as_setting()
    cases = {
        "Default": {},
        "Four lexicons and clusters": {"lexicons": lexicons, "clusters": paths},
        "The same, from the file": {"lexicons": lexicons, "clusters": clusters_file()},
    }
    lw.CRF(lexicons=lexicons, clusters=paths, tol=0.5).fit(train.tokens[:300], train.labels[:300])
    times = defaultdict(list)
    for name, settings in [*cases.items()] * _ROUNDS:
        times[name].append(
            cpu_timed(partial(lw.CRF(**settings).fit, train.tokens, train.labels))[0]
        )
    # The machine's speed drifts, so each fit is set against the default fit of its own turn.
    ratios = {name: median(map(truediv, own, times["Default"])) for name, own in times.items()}
    rows = [[name, f"{median(own):.2f} s", f"{ratios[name]:.2f}"] for name, own in times.items()]
    print_table(["Spanish entities", "Fit", "Ratio"], rows)


def flat_tags(corpus, is_outer):
    """Of the outermost spans, or of those with none inside."""
    found = [["O"] * len(tokens) for tokens in corpus.tokens]
    for tags, spans in zip(found, corpus.labels, strict=True):
        levels = list(depths(spans))
        for (start, stop, name), depth, after in zip(spans, levels, [*levels[1:], 0], strict=False):
            if depth == 0 if is_outer else after <= depth:
                tags[start:stop] = iob2(name, stop - start)
    return found


def single_types(y):
    """Those that are repeated in at most one in 20 of the citations that have them."""
    having, repeating = Counter(), Counter()
    for own in y:
        counts = Counter(x[2] if type(x) is tuple else x[2:] for x in own if x[0] not in ("I", "O"))
        having.update(counts.keys())
        repeating.update(name for name, n in counts.items() if n > 1)
    return tuple(name for name, n in having.items() if 20 * repeating[name] <= n)


def once_row(case, structure, train, test):
    model, types = lw.CRF(structure=structure).fit(*train), single_types(train[1])
    times, found = defaultdict(list), {}
    for rule in [(), types] * 2 * _ROUNDS:
        model.set_params(at_most_once=rule)
        seconds, found[rule] = cpu_timed(partial(model.predict, test[0]))
        times[rule].append(seconds)
    plain, ruled = map(median, times.values())
    n_changed = sum(a != b for a, b in zip(*found.values(), strict=True))
    scores = [100 * model._fitted.structure.evaluate(*test, p)["f1"] for p in found.values()]
    figures = [f"{1000 * plain:.0f} ms", f"{1000 * ruled:.0f} ms", f"{ruled / plain:.2f}"]
    return [case, str(len(types)), *figures, str(n_changed), "{:.2f}, {:.2f}".format(*scores)]


def once():
    train = lw.read_corpus(data_file("umass-citations/train.jsonl.gz"), nested=True)
    both = train, lw.read_corpus(data_file("umass-citations/test.jsonl.gz"), like=train)
    outer, inner = (
        [(c.tokens, flat_tags(c, is_outer)) for c in both] for is_outer in (True, False)
    )
    rows = [
        once_row("Outer spans, chain", "chain", *outer),
        once_row("Innermost spans, chain", "chain", *inner),
        once_row("Outer spans, segments", "segments", *outer),
        once_row("All spans, nested", "nested", *((c.tokens, c.labels) for c in both)),
    ]
    print_table(["Citations", "Types", "Plain", "With the rule", "Ratio", "Changed", "F1"], rows)


if __name__ == "__main__":
    for part in clusters, fit, once:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
