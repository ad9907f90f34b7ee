"""A tiny task for each kind of model, which it can learn perfectly."""

_WORDS = "Ada B-PER\nByron I-PER\nleft O\nRome B-LOC\n\nshe O\nmet O\nAda B-PER\n\n"
_TREE = "1\tAda\t_\tPROPN\t_\t_\t2\tnsubj\t_\t_\n2\tleft\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"
_ATTRIBUTES = "".join(f"@attribute {name} {{0,1}}\n" for name in ("x", "z", "red", "big"))

FILES = {
    "words.conll": _WORDS * 6,
    "trees.conllu": _TREE * 6,
    "classes.csv": "size,colour,label\n" + "1,red,a\n-1,blue,b\n\n3,green,c\n" * 8,
    "numbers.svm": "# y = 2 x + 1\n" + "".join(f"{2 * i + 1} 1:{i}\n" for i in range(1, 20)),
    "sets.arff": f"@relation r\n{_ATTRIBUTES}@data\n" + "1,0,1,0\n{1 1,3 1}\n1,1,1,1\n" * 8,
    "pairs.tsv": "ab\tAH B\nba\tB AH\naab\tAH AH B\n" * 8,
}
_NETWORK = ["--hidden-size", 16, "--dropout", 0, "--learning-rate", 0.05, "--max-passes", 12]
_SETS = ["--labels", 2]

# The kind, the file, the flags, and the score that is then perfect.
CASES = {
    "crf": ("crf", "words.conll", ["--threads", 2], "f1"),
    "svm": ("svm", "words.conll", [], "f1"),
    "svm-classes": ("svm", "classes.csv", [], "accuracy"),
    "svm-sets": ("svm", "sets.arff", _SETS, "f1"),
    "perceptron": ("perceptron", "words.conll", [], "f1"),
    "latent-svm": ("latent-svm", "words.conll", ["--n-states", 2], "f1"),
    "search": ("search", "words.conll", [], "f1"),
    "parser": ("parser", "trees.conllu", [], "las"),
    "classifier": ("classifier", "classes.csv", [], "accuracy"),
    "regressor": ("regressor", "numbers.svm", [], "r2"),
    "neural": ("neural", "words.conll", _NETWORK, "f1"),
    "energy": ("energy", "sets.arff", [*_SETS, *_NETWORK, "--input-dropout", 0], "f1"),
    "seq2seq": (
        "seq2seq",
        "pairs.tsv",
        [*_NETWORK, "--embedding-size", 4, "--batch-size", 6],
        "wer",
    ),
}
