"""The stand-ins beside the real tools: `python -m benchmarks.compat_speed`.

One program runs on sklearn-crfsuite and on its stand-in. Then models trained on CoNLL-2000 cross
over in both directions, and each side tags the whole test file with the other's model.
"""

from benchmarks.common import data_file, print_table, timed  # isort: skip

import pickle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pycrfsuite
import sklearn_crfsuite

import latticework as lw
from benchmarks.crf_speed import expand, row
from latticework.cli import main as command
from latticework.compat import sklearn_crfsuite as stand_in

SETTINGS = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "all_possible_transitions": True}


def word_features(word, tag):
    return {
        "lower": word.lower(),
        "istitle": word.istitle(),
        "isupper": word.isupper(),
        "tag": tag,
        "tag[:2]": tag[:2],
    }


def token_features(sentence, t):
    """The kinds of feature that sklearn-crfsuite's tutorial uses."""
    word = sentence[t][0]
    features = {"bias": 1.0, "[-3:]": word[-3:], "[-2:]": word[-2:], "isdigit": word.isdigit()}
    features |= word_features(*sentence[t])
    for step, edge in ((-1, "BOS"), (1, "EOS")):
        if 0 <= t + step < len(sentence):
            features |= {f"{step:+}:{k}": v for k, v in word_features(*sentence[t + step]).items()}
        else:
            features[edge] = True
    return features


def spanish(name):
    corpus = lw.read_corpus(data_file(f"conll2002/{name}"), encoding="latin-1")
    return [[token_features(s, t) for t in range(len(s))] for s in corpus.tokens], corpus.labels


def objective(model_file, X, y):
    """From CRFsuite's probabilities and its reading of the file, so that neither log is trusted."""
    tagger, loss = pycrfsuite.Tagger(), 0.0
    tagger.open(str(model_file))
    for tokens, labels in zip(X, y, strict=True):
        tagger.set(tokens)
        loss -= np.log(tagger.probability(labels))
    info = tagger.info()
    weights = np.array([*info.state_features.values(), *info.transitions.values()])
    return loss + SETTINGS["c1"] * np.abs(weights).sum() + SETTINGS["c2"] * weights @ weights


def medians(*sides, repeats=5):
    runs = [[timed(side)[0] for side in sides] for _ in range(repeats)]
    return map(median, zip(*runs, strict=True))


def tutorial_rows(folder):
    (X, y), (X_test, y_test) = spanish("esp.train"), spanish("esp.testb")
    peer, ours = sklearn_crfsuite.CRF(**SETTINGS), stand_in.CRF(**SETTINGS)
    ours.fit(X[:200], y[:200]).predict_marginals(X[:1])  # it may compile
    peer_seconds = timed(lambda: peer.fit(X, y))[0]
    (seconds,) = medians(lambda: ours.fit(X, y), repeats=3)
    ours = pickle.loads(pickle.dumps(ours))
    ours.save(folder / "spanish.crfsuite")
    files = peer.modelfile.name, folder / "spanish.crfsuite"
    scores = [lw.metrics.span_f1(y_test, list(crf.predict(X_test))) for crf in (peer, ours)]
    calls = {
        "`predict`": lambda crf: crf.predict(X_test),
        "`predict_single` on each sentence": lambda crf: list(map(crf.predict_single, X_test)),
        "`predict_marginals`": lambda crf: crf.predict_marginals(X_test),
    }
    return [
        row("`fit`, from the dicts", peer_seconds, seconds),
        ["Objective", *(f"{objective(file, X, y):.2f}" for file in files), ""],
        *(
            row(name, *medians(lambda f=f: f(peer), lambda f=f: f(ours)))
            for name, f in calls.items()
        ),
        ["Test F1", *(f"{100 * score:.2f}" for score in scores), ""],
    ]


def agreement(case, model_file, crf, X):
    tagger, n_different, largest = pycrfsuite.Tagger(), 0, 0.0
    tagger.open(str(model_file))
    for tokens, tags, marginals in zip(X, crf.predict(X), crf.predict_marginals(X), strict=True):
        n_different += sum(a != b for a, b in zip(tagger.tag(tokens), tags, strict=True))
        errors = [
            tagger.marginal(label, t) - p
            for t, ps in enumerate(marginals)
            for label, p in ps.items()
        ]
        largest = max(largest, np.abs(errors).max())
    return [case, f"{n_different} of {sum(map(len, X)):,}", f"{largest:.1e}"]


def crossing_rows(folder):
    train, test = (lw.read_corpus(data_file(f"conll2000/{name}.txt")) for name in ("train", "test"))
    X, X_test = list(map(expand, train.tokens)), list(map(expand, test.tokens))
    theirs, ours, exported = (folder / name for name in ("peer.crfsuite", "a.lw", "a.crfsuite"))
    trainer = pycrfsuite.Trainer("lbfgs", {"max_iterations": 50}, verbose=False)
    for tokens, labels in zip(X, train.labels, strict=True):
        trainer.append(tokens, labels)
    trainer.train(str(theirs))
    crf = lw.CRF(l2=1, tag_constraints=False).fit(X, train.labels)
    crf.save(ours)
    command(["convert", str(ours), "-o", str(exported)])
    return [
        agreement("Trained by CRFsuite, opened with `lw.load`", theirs, lw.load(theirs), X_test),
        agreement("Trained by `lw.CRF`, then `convert`", exported, crf, X_test),
    ]


def main():
    with TemporaryDirectory() as name:
        print_table(["Case", "sklearn-crfsuite", "Stand-in", "Ratio"], tutorial_rows(Path(name)))
        header = ["Model", "Tags that differ", "Largest difference of a marginal"]
        print_table(header, crossing_rows(Path(name)))


if __name__ == "__main__":
    main()
