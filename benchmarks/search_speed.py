"""The tagger and the parser beside Vowpal Wabbit: `python -m benchmarks.search_speed`.

The peer is handed files in its own format, and the time to write them is not counted against it.
"""

from benchmarks.common import COMMAND, data_file, print_table, process, timed  # isort: skip

import sys
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import latticework as lw
from benchmarks.crf_speed import TEMPLATE, expand
from benchmarks.search_study import read_trees

PEER = [sys.executable, "-m", "vowpalwabbit", "--quiet"]
# The settings of the peer's own dependency parsing demo, with a table that suits the treebank.
PEER_PARSER = [
    "--search_task",
    "dep_parser",
    "--search_rollin",
    "mix_per_roll",
    "--search_rollout",
    "oracle",
    "--search_alpha",
    "1e-5",
    "--search_history_length",
    "3",
    "--search_no_caching",
    "--holdout_off",
    "-k",
    "-c",
    "-b",
    "24",
]
PEER_PASSES = 3


def write_for_peer(path, sequences):
    path.write_text("".join("\n".join(lines) + "\n\n" for lines in sequences), "utf-8")


def escaped(text):
    return text.replace(":", "<colon>").replace("|", "<bar>").replace(" ", "_")


def peer_predictions(folder, *flags):
    """The seconds, and a list of strings for each sequence."""
    files = "-i", folder / "peer", "-d", folder / "test.vw", "-p", folder / "predicted"
    seconds, _ = process(*PEER, "-t", *files, *flags)
    lines = (folder / "predicted").read_text().splitlines()
    return seconds, [line.split() for line in lines if line.strip()]


def medians(runs):
    seconds, megabytes = map(median, zip(*runs, strict=True))
    return [f"{seconds:.1f} s", f"{megabytes:.0f} MB"]


def chunking_table(folder):
    files = [data_file(f"conll2000/{part}.txt") for part in ("train", "test")]
    train, test = map(lw.read_corpus, files)
    tags = sorted({tag for row in train.labels for tag in row})
    numbers = {tag: i for i, tag in enumerate(tags, 1)}

    def lines(tokens, labels):
        for attributes, tag in zip(expand(tokens), labels, strict=True):
            yield f"{numbers.get(tag, 1)} | {escaped(chr(9).join(attributes)).expandtabs(1)}"

    write_for_peer(folder / "train.vw", map(lines, train.tokens, train.labels))
    write_for_peer(folder / "test.vw", map(lines, test.tokens, test.labels))
    (folder / "template").write_text(TEMPLATE)
    peer = [*PEER, "--search", len(tags), "--search_task", "sequence", "-b", 24]
    peer += ["-d", folder / "train.vw", "-f", folder / "peer"]
    ours = [*COMMAND, "train", "search", files[0], "--template", folder / "template"]
    ours += ["-o", folder / "ours.lw"]
    process(*ours)  # may compile
    peer_runs, our_runs = zip(*[(process(*peer), process(*ours)) for _ in range(5)], strict=True)
    peer_tags = [[tags[int(i) - 1] for i in row] for row in peer_predictions(folder)[1]]
    our_tags = lw.load(folder / "ours.lw").predict(test.tokens)
    rows = [
        [name, *medians(runs), f"{100 * lw.metrics.span_f1(test.labels, predicted):.2f}"]
        for name, runs, predicted in (
            ("Vowpal Wabbit, one pass", peer_runs, peer_tags),
            ("`train search`", our_runs, our_tags),
        )
    ]
    print_table(["CoNLL-2000", "Whole process", "Peak memory", "Test F1"], rows)


def parser_row(name, seconds, test, predicted, parsing_seconds):
    scores = lw.metrics.attachment_scores(test[1], predicted)
    percents = [f"{100 * scores[measure]:.2f}" for measure in ("uas", "las")]
    return [name, f"{seconds:.1f} s", *percents, f"{scores['tokens'] / parsing_seconds:,.0f}"]


def peer_parser_row(folder, train, test):
    import vowpalwabbit

    relations = sorted({relation for row in train[1] for _, relation in row})
    numbers = {relation: i for i, relation in enumerate(relations, 1)}

    def lines(tokens, arcs):
        for (word, tag), (head, relation) in zip(tokens, arcs, strict=True):
            yield f"{head},{numbers.get(relation, 1)} |w {escaped(word.lower())} |p {tag}"
        # The peer never attaches a sentence's last word, so it gets a spare one.
        yield f"{[head for head, _ in arcs].index(0) + 1},{numbers['punct']} |w <end> |p <end>"

    write_for_peer(folder / "train.vw", map(lines, *train))
    write_for_peer(folder / "test.vw", map(lines, *test))
    labels = ["--search", len(numbers), "--num_label", len(numbers)]
    labels += ["--root_label", numbers["root"], "--passes", PEER_PASSES]
    files = "-d", folder / "train.vw", "-f", folder / "peer"
    seconds, _ = process(*PEER, *PEER_PARSER, *labels, *files)
    arcs = (arc.split(":") for row in peer_predictions(folder)[1] for arc in row)
    pairs = [list(islice(arcs, len(tokens) + 1))[:-1] for tokens in test[0]]
    trees = [[(int(head), relations[int(i) - 1]) for head, i in row] for row in pairs]
    peer = vowpalwabbit.Workspace(arg_list=["--quiet", "-t", "-i", str(folder / "peer")])
    examples = [peer.parse(list(rows)) for rows in map(lines, *test)]
    parsing, _ = timed(lambda: [peer.predict(e) for e in examples])
    peer.finish()
    return parser_row("Vowpal Wabbit, three passes", seconds, test, trees, parsing)


def parsing_tables(folder):
    train, test = read_trees("train"), read_trees("test")
    rows = [peer_parser_row(folder, train, test)]
    command = [
        *COMMAND,
        "train",
        "parser",
        data_file("ud-english-partut/en_partut-ud-train.conllu"),
    ]
    seconds = min(process(*command, "-o", folder / "ours.lw")[0] for _ in range(2))
    parser = lw.load(folder / "ours.lw")
    for width in (8, 1):
        parser.set_params(beam_size=width)
        times, trees = zip(*[timed(lambda: parser.predict(test[0])) for _ in range(9)], strict=True)
        name = f"`train parser`, beam of {width}"
        rows.append(parser_row(name, seconds, test, trees[0], median(times)))
    print_table(["ParTUT", "Whole process", "UAS", "LAS", "Words per second, warm"], rows)
    length_table(parser, [token for sentence in train[0] for token in sentence][:40_000])


def length_table(parser, words):
    """The same words, cut into sentences of each length."""
    lengths, speeds = (10, 100, 1000, 10_000, 40_000), []
    for length in lengths:
        X = [words[start : start + length] for start in range(0, len(words), length)]
        seconds = median(timed(lambda X=X: parser.predict(X))[0] for _ in range(9))
        speeds.append(f"{len(words) / seconds:,.0f}")
    header = ["Words in a sentence", *(f"{length:,}" for length in lengths)]
    print_table(header, [["Words per second, greedy", *speeds]])


def main():
    with TemporaryDirectory() as name:
        chunking_table(Path(name))
        parsing_tables(Path(name))


if __name__ == "__main__":
    main()
