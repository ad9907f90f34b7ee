"""Roll-in by roll-out on the parser (Chang et al. 2015): `python -m benchmarks.search_study`.

Each cell is the mean UAS on ParTUT's test file over three seeds, with the standard deviation.
"""

from benchmarks.common import data_file, print_table  # isort: skip

from statistics import mean, stdev

import latticework as lw

SEEDS, PASSES = range(3), 5
ROLL_OUTS = ("reference", "mixed", "learned")


def read_trees(part):
    path = data_file(f"ud-english-partut/en_partut-ud-{part}.conllu")
    corpus = lw.read_corpus(path, label_column="HEAD")
    return corpus.tokens, corpus.labels


def cell(train, test, **settings):
    parsers = (lw.DependencyParser(max_passes=PASSES, random_state=s, **settings) for s in SEEDS)
    trees = [parser.fit(*train).predict(test[0]) for parser in parsers]
    scores = [100 * lw.metrics.attachment_scores(test[1], found)["uas"] for found in trees]
    return f"{mean(scores):.1f} ± {stdev(scores):.1f}"


def main():
    data, rows = (read_trees("train"), read_trees("test")), []
    for reference in ("optimal", "suboptimal", "bad"):
        for roll_in in ("reference", "learned"):
            settings = {"reference": reference, "roll_in": roll_in}
            cells = [cell(*data, **settings, roll_out=roll_out) for roll_out in ROLL_OUTS]
            rows.append([reference, roll_in, *cells])
        rows.append(
            [reference, "SEARN", "", cell(*data, reference=reference, algorithm="searn"), ""]
        )
    print_table(["Reference", "Roll-in", *(f"Roll-out: {name}" for name in ROLL_OUTS)], rows)


if __name__ == "__main__":
    main()
