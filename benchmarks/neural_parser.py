"""A biaffine parser on frozen multilingual BERT: `python -m benchmarks.neural_parser`.

It sees the words of ParTUT and no tags. The development file chooses the pass.
"""

from benchmarks.common import cpu_timed, print_table  # isort: skip

import latticework as lw
from benchmarks.neural_spanish import ENCODER
from benchmarks.trees import treebank


def words_and_trees(part):
    sentences, trees = treebank("ParTUT", part)
    return [[word for word, _ in tokens] for tokens in sentences], trees


def main():
    train, dev, test = map(words_and_trees, ("train", "dev", "test"))
    parser = lw.nn.NeuralTagger(
        ENCODER, structure="spanning-tree", mixed_precision=True, verbose=True
    )
    seconds, _ = cpu_timed(lambda: parser.fit(*train, dev=dev))
    kept = parser.history_[parser.best_pass_ - 1]
    scores = lw.metrics.attachment_scores(test[1], parser.predict(test[0]))
    figures = kept["dev_uas"], kept["dev_las"], scores["uas"], scores["las"]
    row = ["`NeuralTagger`", *(f"{100 * each:.2f}" for each in figures), f"{seconds:.0f}"]
    print_table(["Parser", "Dev UAS", "Dev LAS", "Test UAS", "Test LAS", "CPU seconds"], [row])


if __name__ == "__main__":
    main()
