"""An object of every kind that a user can pickle, made by public names alone.

With an earlier release on the path, `python -m tests.pickles.specimens FILE.zip` writes samples.
"""

import json
import pickle
import sys
import tempfile
import zipfile
from functools import cache, partial
from io import BytesIO
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import Ridge

import latticework as lw
from latticework import metrics, optim
from latticework.compat import pycrfsuite, sklearn_crfsuite, torchcrf

WORDS = [["Ann", "Lee", "ran"], ["Bo", "sat"], ["it", "ran", "Bo"]] * 2
TAGS = [["B-X", "I-X", "O"], ["B-X", "O"], ["O", "O", "B-X"]] * 2
DICTS = [[{"word": word} for word in words] for words in WORDS]
TAGGED = [
    [(word, tag[0]) for word, tag in zip(*pair, strict=True)]
    for pair in zip(WORDS, TAGS, strict=True)
]
TREES = [[(i, "next" if i else "root") for i in range(len(words))] for words in WORDS]
ROWS = np.random.default_rng(0).normal(size=(12, 4))
SETS = (ROWS[:, :2] > 0).astype(int)
CLASSES = SETS.sum(axis=1)
VECTORS = [ROWS[i : i + len(tags)] for i, tags in enumerate(TAGS)]
IMAGES = [vectors.reshape(-1, 2, 2) for vectors in VECTORS]
EMISSIONS = torch.tensor(ROWS, dtype=torch.float32).reshape(2, 8, 3)


class OwnClasses:
    def joint_features(self, x, y):
        return np.outer(np.arange(3) == y, x).ravel()

    def cost(self, y_true, y):
        return y_true != y

    def argmax(self, x, weights, costs=0):
        return int((weights.reshape(3, -1) @ x + costs).argmax())

    def loss_augmented_argmax(self, x, y_true, weights):
        return self.argmax(x, weights, np.arange(3) != y_true)


class OwnTask:
    """Tagging. A state is (words, tags so far)."""

    def start(self, words):
        return words, ()

    def is_final(self, state):
        return len(state[1]) == len(state[0])

    def actions(self, state):
        return ["B-X", "I-X", "O"]

    def features(self, state):
        return [state[0][len(state[1])]]

    def advance(self, state, action):
        return state[0], (*state[1], action)

    def output(self, state):
        return list(state[1])

    def reference(self, state, y):
        return y[len(state[1])]

    def loss(self, state, y):
        return sum(a != b for a, b in zip(state[1], y, strict=False))


class OwnPenalty(optim.Penalty):
    def value(self, weights):
        return float(np.abs(weights).sum())

    def prox(self, point, step):
        return point - np.clip(point, -step, step)


class OwnSolver(optim.Method):
    def start(self, problem, rng):
        return lambda w: problem.prox(w - 0.02 * problem.value_and_gradient(w)[1], 0.02)


class OwnModule(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.crf = lw.nn.ChainCRF(3, start_end=True, forbidden=[(0, 0)])
        self.stand_in = torchcrf.CRF(3)

    def predict(self, emissions):
        return self.crf.decode(emissions), self.stand_in.decode(emissions)


class OwnCRF(lw.CRF):
    pass


def _neural(encoder, X, **settings):
    return lw.nn.NeuralTagger(encoder, max_passes=2, **settings).fit(X, TAGS), X


def _predictor(model):
    model.save(file := BytesIO())
    return lw.load_predictor(file.getvalue()), WORDS


def _read(reader, name, text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_text(text)
        return reader(path)


def _corpus():
    return _read(lw.read_corpus, "a.conll", "Ann B-X\nran O\n\nBo B-X\n")


def _raised(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return error
    raise AssertionError("nothing was raised")


@cache
def estimators():
    """Each fitted model with an input. The user's own objects must come back with it."""
    batch = {"algorithm": "dagger", "regressor": Ridge(), "max_passes": 2}
    small = {"hidden_size": 2, "max_passes": 2}
    rough = {"tol": 0.1}
    own = {"penalty": OwnPenalty(), "solver": OwnSolver()}
    crf = lw.CRF(solver=optim.LBFGS(), penalty=optim.ElasticNet(0.1, 0.1)).fit(WORDS, TAGS)
    search, svm = lw.SearchTagger().fit(WORDS, TAGS), lw.StructuredSVM(**rough).fit(WORDS, TAGS)
    corpus = _corpus()
    stand_in = sklearn_crfsuite.CRF(trainer_cls=pycrfsuite.Trainer, max_iterations=2)
    return {
        "crf": (crf, WORDS),
        "crf-subclass": (OwnCRF(solver="lbfgs").fit(DICTS, TAGS), DICTS),
        "crf-of-a-file": (lw.CRF(solver="lbfgs").fit(corpus.tokens, corpus.labels), WORDS),
        "crf-predictor": _predictor(crf),
        "svm": (svm, WORDS),
        "svm-predictor": _predictor(svm),
        "svm-classes": (lw.StructuredSVM(structure="multiclass", **rough).fit(ROWS, CLASSES), ROWS),
        "svm-sets": (lw.StructuredSVM(structure="multilabel", **rough).fit(ROWS, SETS), ROWS),
        "svm-own": (lw.StructuredSVM(structure=OwnClasses(), **rough).fit(ROWS, CLASSES), ROWS),
        "latent-svm": (lw.LatentSVM(**rough).fit(WORDS, TAGS), WORDS),
        "perceptron": (lw.StructuredPerceptron().fit(WORDS, TAGS), WORDS),
        "classifier": (lw.LinearClassifier(solver="lbfgs").fit(ROWS, CLASSES), ROWS),
        "regressor-own": (lw.LinearRegressor(**own, **rough).fit(ROWS, ROWS[:, 0]), ROWS),
        "search": (search, WORDS),
        "search-predictor": _predictor(search),
        "search-regressor": (lw.SearchTagger(**batch).fit(WORDS, TAGS), WORDS),
        "search-task": (lw.SearchLearner(OwnTask(), hash_bits=8).fit(WORDS, TAGS), WORDS),
        "search-task-regressor": (lw.SearchLearner(OwnTask(), **batch).fit(WORDS, TAGS), WORDS),
        "parser": (lw.DependencyParser().fit(TAGGED, TREES), TAGGED),
        "parser-regressor": (lw.DependencyParser(**batch).fit(TAGGED, TREES), TAGGED),
        "neural-words": _neural("bilstm", TAGGED, hidden_size=2),
        "neural-vectors": _neural("bilstm", VECTORS, hidden_size=2),
        "neural-mlp": _neural("mlp", VECTORS, hidden_size=2),
        "neural-cnn": _neural("cnn", IMAGES, hidden_size=2),
        "neural-own": _neural(torch.nn.Linear(4, 3), VECTORS),
        "energy": (lw.nn.EnergyNetwork(energy_size=2, **small).fit(ROWS, SETS), ROWS),
        "seq2seq": (lw.nn.Seq2Seq(embedding_size=2, **small).fit(WORDS, TAGS), WORDS),
        "layers": (OwnModule(), EMISSIONS),
        "sklearn-crfsuite": (stand_in.fit(DICTS, TAGS, DICTS, TAGS), DICTS),
    }


def _settings():
    named = [getattr(optim, name) for name in optim.__all__]
    arguments = {"Box": (0, 1), "ElasticNet": (1, 1), "GroupLasso": (1, [0, 0, 1])}
    arguments |= dict.fromkeys(["L0", "L1", "L1Ball", "L2Ball", "L2Norm", "SquaredL2"], (2,))
    arguments |= {"Catalyst": (optim.SVRG(),), "Simplex": (2,), "Sum": ([optim.L1(1)],)}
    arguments |= dict.fromkeys(["FusedLasso", "MCP", "NuclearNorm"], (2,))
    are_settings = [each for each in named if hasattr(each, "__dataclass_fields__")]
    are_settings.remove(optim.Result)
    return [each(*arguments.get(each.__name__, ())) for each in are_settings]


def _public_callables():
    modules = lw, lw.nn, lw.search, metrics, optim, pycrfsuite, sklearn_crfsuite, torchcrf
    modules += sklearn_crfsuite.metrics, sklearn_crfsuite.utils, sklearn_crfsuite.trainer
    named = [getattr(module, name) for module in modules for name in module.__all__]
    return [each for each in named if callable(each)]


@cache
def others():
    """Each setting, result or error, with a function that tells what it holds."""
    models = {name: model for name, (model, _) in estimators().items()}
    crf, stand_in = models["crf"], models["sklearn-crfsuite"]
    trainer = sklearn_crfsuite.trainer.LinePerIterationTrainer(verbose=False)
    for pair in zip(DICTS, TAGS, strict=True):
        trainer.append(*pair)
    trainer.train("")
    table = _read(lw.read_table, "a.csv", "size,colour,class\n1,red,a\n2,blue,b\n")
    regressor = lw.LinearRegressor(solver="lbfgs")

    def retrained(trainer):
        trainer.append([{"word": "new"}], ["O"])
        trainer.train("")
        return trainer.logparser.featgen_num_features

    return {
        "settings": (_settings(), lambda found: [type(each).__name__ for each in found]),
        "callables": (_public_callables(), lambda found: all(map(callable, found))),
        "unfitted": (lw.CRF(solver=optim.Catalyst(optim.SAGA())), lambda found: found.solver.name),
        "spans": (crf.predict_spans(WORDS), lambda found: found[0][0]._asdict()),
        "labellings": (crf.predict_kbest(WORDS), lambda found: found[0][0].probability),
        "hypotheses": (models["seq2seq"].predict_kbest(WORDS), lambda found: found[0][0].output),
        "result": (
            optim.minimize(lambda w: (w @ w, 2 * w), np.ones(2), penalty=optim.SquaredL2(1)),
            lambda found: found.converged,
        ),
        "comparison": (
            lw.compare(regressor, ROWS, CLASSES, ["lbfgs"], seeds=1),
            lambda found: found.optimum,
        ),
        "path": (
            lw.regularisation_path(regressor, ROWS, CLASSES, parameter="l2", values=[1, 2]),
            lambda found: found.coefs,
        ),
        "report": (metrics.evaluate(TAGS, crf.predict(WORDS)), lambda found: found.as_dict()),
        "confusion": (metrics.confusion_matrix(TAGS, TAGS), lambda found: found.counts),
        "corpus": (
            _corpus(),
            lambda found: (found.tokens, getattr(found.tokens, "origin", 0), found.labels),
        ),
        "table": (table, lambda found: (found.X.toarray(), found.feature_names)),
        "scorer": (
            partial(metrics.span_f1_scorer, mode="strict"),
            lambda found: found(crf, WORDS, TAGS),
        ),
        "stand-in-scorer": (
            sklearn_crfsuite.scorers.flat_accuracy,
            lambda found: found(crf, WORDS, TAGS),
        ),
        "input-error": (lw.InputError("bad", "a.conll", 3), str),
        "missing-extra": (_raised(_without_torch), str),
        "closed-error": (_raised(pycrfsuite.Tagger().labels), str),
        "tagger": (stand_in.tagger_, lambda found: found.tag(DICTS[0])),
        "model-info": (stand_in.tagger_.info(), lambda found: found.labels),
        "predictions": (stand_in.predict(DICTS), list),
        "items": (pycrfsuite.ItemSequence(DICTS[0]), lambda found: found.items()),
        "trainer": (trainer, retrained),
    }


def _without_torch():
    from latticework.extras import needs_extra

    with needs_extra("this"):
        raise ModuleNotFoundError(name="torch")


def specimen(name):
    """The object, and a function that tells what it or a copy of it holds, as a flat list."""
    if name in estimators():
        model, X = estimators()[name]
        return model, lambda found: leaves(found.predict(X))
    value, tell = others()[name]
    return value, lambda found: leaves(tell(found))


def leaves(value):
    if isinstance(value, dict):
        value = sorted(value.items())
    if isinstance(value, torch.Tensor | np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [len(value), *(leaf for item in value for leaf in leaves(item))]
    return [value]


def write_samples(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        for name in [*estimators(), *others()]:
            value, tell = specimen(name)
            tell(value)  # which fills its caches
            content = pickle.dumps(value)
            archive.writestr(f"{name}.pickle", content)
            archive.writestr(f"{name}.json", json.dumps(tell(pickle.loads(content))))


if __name__ == "__main__":
    from tests.pickles import specimens  # so that the pickles name this module

    specimens.write_samples(sys.argv[1])
