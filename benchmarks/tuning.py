"""Tuning, audits and picks: `python -m benchmarks.tuning [citations] [spanish] [audit] [picks]`."""

from benchmarks.common import cpu_timed, data_file, print_table, spread  # isort: skip

import gzip
import json
import sys
import warnings
from functools import partial

import numpy as np

import latticework as lw

SWAPS, CITATIONS, READ = 40, 1000, 80
FIRST_LABELLED, ROUNDS, PICKED = 25, 3, 25


def citations(part):
    """The records, with their outer spans alone."""
    with gzip.open(data_file(f"umass-citations/{part}.jsonl.gz"), "rt", encoding="utf-8") as file:
        records = list(map(json.loads, file))
    for record in records:
        outer = []
        for span in record["spans"]:
            outer += [span] * (not outer or span[0] >= outer[-1][1])
        record["spans"] = outer
    return records


def tuning_rows(name, train, dev, test):
    def row(how, model, seconds):
        score = lw.metrics.span_f1(test.labels, model.predict(test))
        figures = f"{100 * score:.2f}", f"{len(model.state_features_):,}", f"{seconds:.1f} s"
        l2 = "0.3" if model.l2 is None else f"{model.l2:g}"
        return [name, how, f"{model.l1:g}, {l2}", *figures, f"{seconds / once:.1f}"]

    once, default = cpu_timed(lambda: lw.CRF().fit(train))
    yield row("Default", default, once)
    for how, held_out in ("Tuned on dev", dev), ("Tuned by folds", None):
        seconds, tuning = cpu_timed(partial(lw.tune, lw.CRF(), train, dev=held_out))
        print(f"{name}, in {seconds:.1f} s against {once:.1f} s\n{tuning}\n", flush=True)
        yield row(how, tuning.model, seconds)


def swapped_labels(seed):
    """How many of the swaps are among the first suspects."""
    rng, records = np.random.default_rng(seed), citations("train")[:CITATIONS]
    spans = [(i, span) for i, record in enumerate(records) for span in record["spans"]]
    types, swapped = {span[2] for _, span in spans}, set()
    for i, span in (spans[k] for k in rng.choice(len(spans), SWAPS, replace=False)):
        span[2] = str(rng.choice(sorted(types - {span[2]})))
        swapped.add((i, *span))
    seconds, suspects = cpu_timed(lambda: lw.audit(lw.CRF(), lw.read_corpus(records)))
    found = [{(each.example, *span) for span in each.given_spans} & swapped for each in suspects]
    hits = [str(len(set().union(*found[:n]))) for n in (SWAPS, READ, len(found))]
    return [str(seed), *hits, str(len(suspects)), f"{seconds:.1f} s"]


def labelling(pool, test, seed, is_random):
    """The test F1 and the labelled tokens, after some rounds of picking."""
    order = np.random.default_rng(seed).permutation(len(pool)).tolist()
    known = order[:FIRST_LABELLED]
    for _ in range(ROUNDS):
        rest = [i for i in order if i not in known]
        if is_random:
            known += rest[:PICKED]
        else:
            picks = lw.least_sure(lw.CRF().fit(pool[known]), pool[rest], PICKED)
            known += [rest[pick.example] for pick in picks]
    score = lw.metrics.span_f1(test.labels, lw.CRF().fit(pool[known]).predict(test))
    return 100 * score, sum(map(len, pool[known].tokens))


def main(cases):
    warnings.filterwarnings("ignore", ".*a span begins or ends inside a token")
    rows, cited = [], [lw.read_corpus(citations(part)) for part in ("train", "dev", "test")]
    lw.audit(lw.CRF(l1=0.1), cited[0][:120], folds=2)  # which loads the kernels
    if "citations" in cases:
        rows += tuning_rows("Citations", *cited)
    if "spanish" in cases:
        paths = (data_file(f"conll2002/esp.{part}") for part in ("train", "testa", "testb"))
        rows += tuning_rows("Spanish", *(lw.read_corpus(p, encoding="latin-1") for p in paths))
    if rows:
        print_table(["Corpus", "Setting", "l1, l2", "Test F1", "Weights", "Time", "Fits"], rows)
    if "audit" in cases:
        header = ["Seed", f"In the first {SWAPS}", f"In the first {READ}", "In all", "All", "Time"]
        print_table(header, list(map(swapped_labels, range(3))))
    if "picks" in cases:
        rows = []
        for name, is_random in ("At random", True), ("Least sure", False):
            runs = [labelling(cited[0], cited[2], seed, is_random) for seed in range(3)]
            scores, tokens = zip(*runs, strict=True)
            rows.append([name, spread(scores), f"{np.mean(tokens):,.0f}"])
        print_table(["Picks", "Test F1", "Tokens labelled"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["citations", "spanish", "audit", "picks"])
