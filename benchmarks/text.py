"""How well a model cuts raw text, and what learning that costs: `python -m benchmarks.text`."""

from benchmarks.common import cpu_timed, data_file, print_table  # isort: skip

import re
from collections import Counter
from itertools import accumulate, pairwise

import latticework as lw
from latticework.models.tagger import tokeniser_for

CHINESE = "ud-chinese-gsd/zh-ud-{}.conllu.gz"
PARTUT = "ud-english-partut/en_partut-ud-{}.conllu"
EWT = "ud-english-ewt/en_ewt-ud-{}.conllu"


def f1(gold, found):
    """Of two lists of multisets."""
    shared = sum((a & b).total() for a, b in zip(gold, found, strict=True))
    return f"{200 * shared / sum(each.total() for each in (*gold, *found)):.1f}"


def chinese(tokenize):
    """A word is right if both of its ends are."""
    sentences = lw.read_corpus(data_file(CHINESE.format("test"))).tokens
    gold = [Counter(pairwise(accumulate(map(len, words), initial=0))) for words in sentences]
    return f1(gold, [Counter(token[1:] for token in tokenize("".join(w))) for w in sentences])


def treebank(path):
    """A treebank gives no offsets, so a word is right if its sentence has it."""

    def score(tokenize):
        texts = re.findall(r"^# text = (.*)", data_file(path).read_text("utf-8"), re.MULTILINE)
        gold = list(map(Counter, lw.read_corpus(data_file(path)).tokens))
        return f1(gold, [Counter(token.text for token in tokenize(text)) for text in texts])

    return score


CASES = [
    ("Chinese-GSD", CHINESE.format("train"), chinese),
    ("English-ParTUT", PARTUT.format("train"), treebank(PARTUT.format("test"))),
    ("English-EWT, trained on dev", EWT.format("dev"), treebank(EWT.format("test"))),
    ("CoNLL-2000", "conll2000/train.txt", None),
]


def main():
    rows = []
    lw.CRF().fit([["a", "b"]], [["X", "Y"]])
    for case, path, score in CASES:
        corpus = lw.read_corpus(data_file(path))
        whole, crf = cpu_timed(lambda corpus=corpus: lw.CRF().fit(corpus))
        own, _ = cpu_timed(lambda corpus=corpus, crf=crf: tokeniser_for(crf, corpus.tokens))
        scores = [score(lw.tokenize), score(crf.tokenize)] if score else ["", ""]
        rows.append([case, *scores, f"{own:.2f} of {whole:.1f} s"])
    print_table(["Corpus", "Default cuts", "The model's", "Share of the fit"], rows)


if __name__ == "__main__":
    main()
