"""The max-margin learners, and the CRF on dense input: `python -m benchmarks.margin`."""

from benchmarks.common import COMMAND, data_file, print_table, process  # isort: skip

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pycrfsuite
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

import latticework as lw
from benchmarks.crf_speed import TEMPLATE, expand
from benchmarks.datasets import TEST_FOLD, TRAINING_FOLDS, multilabel, ocr


class GenericChain(lw.structures.Chain):
    one_label_per_row = False


def peer(folder, algorithm, settings, X, y):
    """A trained tagger, its solver's seconds and its last loss."""
    settings = settings | {"feature.possible_transitions": True}
    trainer, tagger = pycrfsuite.Trainer(algorithm, settings, False), pycrfsuite.Tagger()
    for tokens, labels in zip(X, y, strict=True):
        trainer.append(tokens, list(map(str, labels)))
    trainer.train(str(folder / "peer"))
    tagger.open(str(folder / "peer"))
    return tagger, trainer.logparser.training_seconds, trainer.logparser.last_iteration["loss"]


def warm(estimator, X, y, repeats=3):
    """Of equal fits, the one whose time is the median."""
    clone(estimator).fit(X[:300], y[:300])
    fits = [clone(estimator).fit(X, y) for _ in range(repeats)]
    return sorted(fits, key=lambda fit: fit.seconds_)[repeats // 2]


def cells(fit, peer_seconds):
    gap = "" if fit.gap_ is None else f", gap {fit.gap_ / fit.objective_:.1e}"
    objective = f"{fit.objective_:.2f}{gap}" if hasattr(fit, "tol") else ""
    return [f"{fit.seconds_:.2f} s", f"{peer_seconds / fit.seconds_:.1f}", objective]


def ocr_table(folder):
    def lit(word):
        return [list(map(str, np.flatnonzero(letter))) for letter in word]

    (X, y), (X_test, y_test) = ocr(TRAINING_FOLDS), ocr(TEST_FOLD)
    settings = {"c2": 1, "feature.possible_states": True}
    tagger, seconds, objective = peer(folder, "lbfgs", settings, map(lit, X), y)
    wrong = 1 - lw.metrics.accuracy(y_test, [list(map(int, tagger.tag(lit(x)))) for x in X_test])
    rows = [["CRFsuite", f"{seconds:.1f} s", "1", f"{objective:.2f}", f"{wrong:.2%}"]]
    for estimator in lw.CRF(l2=1), lw.StructuredSVM(), lw.LatentSVM():
        fit = warm(estimator, X, y, 1 if isinstance(estimator, lw.LatentSVM) else 3)
        wrong = 1 - fit.score(X_test, y_test)
        rows.append([f"`{estimator}`", *cells(fit, seconds), f"{wrong:.2%}"])
    print_table(["OCR", "Solver", "Ratio", "Objective", "Letters wrong"], rows)


def chunking_table(folder):
    file = data_file("conll2000/train.txt")
    train, test = lw.read_corpus(file), lw.read_corpus(data_file("conll2000/test.txt"))

    def f1(tags):
        return f"{100 * lw.metrics.span_f1(test.labels, tags):.2f}"

    attributes = map(expand, train.tokens)
    tagger, seconds, _ = peer(folder, "ap", {"max_iterations": 20}, attributes, train.labels)
    tags = [tagger.tag(expand(tokens)) for tokens in test.tokens]
    rows = [
        ["CRFsuite's averaged perceptron, 20 passes", f"{seconds:.1f} s", "1", "", f1(tags), ""]
    ]
    (folder / "template").write_text(TEMPLATE)
    for kind, learner in ("perceptron", lw.StructuredPerceptron), ("svm", lw.StructuredSVM):
        fit = warm(learner(template=TEMPLATE), train.tokens, train.labels)
        flags = "--template", folder / "template", "-o", folder / "ours.lw"
        memory = process(*COMMAND, "train", kind, file, *flags)[1]
        scores = f1(fit.predict(test.tokens)), f"{memory:.0f} MB"
        rows.append([f"`{learner.__name__}`", *cells(fit, seconds), *scores])
    print_table(["CoNLL-2000", "Solver", "Ratio", "Objective", "Test F1", "Peak memory"], rows)


def label_set_table():
    """Each learner's penalty is chosen for exact sets, by the same folds of the training file."""
    strengths, folds = [0.05, 0.5, 5, 50], KFold(3, shuffle=True, random_state=0)
    grid = {"estimator__C": [1 / (2 * l2) for l2 in strengths]}
    learners = {
        "One logistic regression per label": (LogisticRegression(max_iter=5000), grid),
        "One linear SVM per label": (LinearSVC(max_iter=5000), grid),
    }
    learners = {name: (OneVsRestClassifier(each), g) for name, (each, g) in learners.items()}
    svm = lw.StructuredSVM(structure="multilabel", standardise=False)  # the peers' features
    learners['`StructuredSVM(structure="multilabel", standardise=False)`'] = svm, {"l2": strengths}
    learners["The same, with the default `l2`"] = svm, None
    learners["With all defaults, which standardise"] = clone(svm).set_params(standardise=None), None
    learners['`CRF(structure="multilabel")`'] = lw.CRF(structure="multilabel"), None
    tables, rows = [multilabel(name) for name in ("yeast", "scene")], []
    for name, (learner, grid) in learners.items():
        model = GridSearchCV(learner, grid, scoring="accuracy", cv=folds) if grid else learner
        fits = ((model.fit(train.X, train.y), test) for train, test in tables)
        scores = [lw.metrics.multilabel_scores(test.y, fit.predict(test.X)) for fit, test in fits]
        rows.append([name, *(f"{each['accuracy']:.1%}" for each in scores)])
    print_table(["Label sets exactly right", "yeast", "scene"], rows)


def override_table():
    """The chain's own estimate of curvature, against what any structure gets."""
    train = lw.read_corpus(data_file("conll2000/train.txt"))
    structures = {"Its own estimate": "chain", "The generic one": GenericChain()}
    crfs = [lw.CRF(structure=each, template=TEMPLATE, l2=1) for each in structures.values()]
    # In turns, since the machine's speed drifts by more than they differ.
    turns = np.array(
        [[crf.fit(train.tokens, train.labels).seconds_ for crf in crfs] for _ in range(9)]
    )
    ratios = np.median(turns / turns[:, :1], axis=0)
    rows = [
        [name, str(crf.n_passes_), f"{ratio:.2f}", f"{crf.objective_:.1f}"]
        for name, crf, ratio in zip(structures, crfs, ratios, strict=True)
    ]
    print_table(["The chain's SDCA, CoNLL-2000", "Passes", "Time", "Objective"], rows)


def main():
    with TemporaryDirectory() as name:
        ocr_table(Path(name))
        chunking_table(Path(name))
    label_set_table()
    override_table()


if __name__ == "__main__":
    main()
