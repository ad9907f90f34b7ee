"""Small runs that between them call each kernel in every way that the library does.

Run this module to rewrite the lists from which wheels and `latticework compile` are built.
"""

import io
import itertools
import sys
import tempfile
import warnings
from contextlib import redirect_stdout, suppress
from pathlib import Path

import numpy as np
from scipy import sparse

import latticework as lw
from examples.own_structure import Matching, make_data
from latticework._jit import ahead, loader
from latticework.cli import main
from latticework.compat import sklearn_crfsuite
from latticework.optim.solvers.choice import SOLVERS
from tests.search.tasks import Tagging

WORDS = [["Ana", "Li", "sings"], ["in", "Oslo"], ["né"]] * 20
TAGS = [["B-PER", "I-PER", "O"], ["O", "B-LOC"], ["O"]] * 20
PAIRS = [[(word, word[0]) for word in words] for words in WORDS]
DICTS = [[{"word": w, "title": w.istitle(), "size": len(w) / 2} for w in words] for words in WORDS]
NESTED = [[{"word": {"self": word}} for word in words] for words in WORDS]
TEMPLATE = "U0:%x[0,0]\nU1:%x[-1,1]/%x[0,0]\nB"
ROWS = np.random.default_rng(0).normal(size=(60, 3))
CLASSES = ROWS.argmax(axis=1)
PENALTIES = [{}, {"l1": 0.1}, {"l1": 0.1, "l2": 0.1}, {"constraint": lw.optim.L1Ball(1.0)}]


def with_each_solver(estimator, X, y, **settings):
    for solver, penalty in itertools.product(["auto", *SOLVERS], PENALTIES):
        with suppress(ValueError):  # the solver does not suit the problem
            estimator(solver=solver, max_passes=4, **penalty, **settings).fit(X, y).predict(X)


def use(crf, X, folder):
    crf.score(X, TAGS), crf.log_probability(X, TAGS), crf.predict(X, pinned=TAGS)
    for method in crf.predict, crf.predict_marginals, crf.predict_spans, crf.predict_kbest:
        method(X), method(X[:1]), method([[]]), method([])
    crf.state_features_, crf.transition_features_  # noqa: B018
    crf.save(folder / "model.lw")
    lw.load(folder / "model.lw").set_params(warm_start=True).fit(X, TAGS)


def chain_crfs(folder):
    for X, template in (WORDS, None), (PAIRS, None), (PAIRS, TEMPLATE), (DICTS, None):
        use(lw.CRF(template=template).fit(X, TAGS, dev=(X, TAGS)), X, folder)
    lw.CRF(tol=1e-10, min_count=2, all_pairs=True, class_weight="balanced").fit(NESTED, TAGS)
    lw.CRF(n_jobs=2).fit(WORDS, [[None, *tags[1:]] for tags in TAGS], np.arange(60))
    with_each_solver(lw.CRF, WORDS, TAGS)
    knowing = lw.CRF(lexicons={"place": ["Oslo"]}, clusters={"Ana": "01"}, at_most_once=["PER"])
    knowing.set_params(n_jobs=2).fit(WORDS, TAGS).predict_text(["Ana sings Ana Li sings"])
    exported = str(folder / "model.crfsuite")
    stand_in = sklearn_crfsuite.CRF(c1=0.1, model_filename=exported).fit(DICTS, TAGS)
    stand_in.predict(DICTS), stand_in.predict_marginals(DICTS), stand_in.tagger_.tag(DICTS[0])
    use(lw.load(exported), DICTS, folder)
    corpus, model = (
        str(Path(lw.__file__).parent / "datasets" / "recipes.conll"),
        str(folder / "cli.lw"),
    )
    for command in (
        ["demo"],
        ["train", "crf", corpus, "--dev", corpus, "-o", model],
        ["evaluate", model, corpus],
        ["predict", model, corpus],
        ["inspect", model],
    ):
        with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
            assert main(command) == 0


def other_chains(folder):
    for dtype in np.float32, np.float64:
        X = [np.eye(3, dtype=dtype)[: len(words)] for words in WORDS]
        lw.CRF().fit(X, TAGS).predict_marginals(X)
        for sequences in X, [rows + 1 for rows in X]:
            lw.StructuredSVM(max_passes=4).fit(sequences, TAGS)
    for algorithm in "l2sgd", "ap", "pa", "arow":
        sklearn_crfsuite.CRF(algorithm=algorithm, max_iterations=2).fit(DICTS, TAGS)
    with_each_solver(lw.StructuredSVM, WORDS, TAGS)
    lw.StructuredPerceptron().fit(WORDS, TAGS)
    lw.LatentSVM().fit(WORDS, TAGS).predict(WORDS)
    rich = {"structure": "chain:order=2", "template": f"{TEMPLATE}\nB1:%x[0,0]"}
    use(lw.CRF(**rich).fit(PAIRS, TAGS), PAIRS, folder)
    lw.StructuredSVM(max_passes=4, **rich).fit(PAIRS, TAGS)
    lw.StructuredSVM(structure=Matching()).fit(*make_data(8, np.random.default_rng(0), 3))


def spans():
    crf = lw.CRF(structure="segments").fit(WORDS, TAGS)
    crf.predict_spans(WORDS), crf.predict_marginals(WORDS), crf.predict_kbest(WORDS[:1])
    lw.StructuredSVM(structure="segments", max_passes=4).fit(WORDS, TAGS)


def tables():
    for X in ROWS, sparse.csr_array(ROWS):
        for structure, y in ("multiclass", CLASSES), ("multilabel", ROWS > 0):
            with_each_solver(lw.StructuredSVM, X, y, structure=structure)
            lw.StructuredPerceptron(structure=structure).fit(X, y)
        for loss, y in itertools.product(["logistic", "hinge"], [CLASSES, CLASSES > 0]):
            with_each_solver(lw.LinearClassifier, X, y, loss=loss)
        with_each_solver(lw.LinearRegressor, X, ROWS[:, 0])
    lw.optim.FusedLasso(1).prox(np.zeros(3), 1.0)
    wide = sparse.csr_array(np.random.default_rng(0).random((60, 2000)) < 0.02)
    lw.LinearClassifier(l1=0.01).fit(wide, CLASSES > 0)


def graphs():
    X = [(ROWS[k : k + 4], lw.structures.grid_edges((2, 2))) for k in range(56)]
    y = [CLASSES[k : k + 4] for k in range(56)]
    lw.CRF(structure="graph", max_passes=4).fit(X, y).predict_marginals(X)
    lw.StructuredSVM(structure="graph", max_passes=4).fit(X, y).predict(X)
    for reward in 1.0, -1.0:
        lw.structures.Graph().best_labelling(*X[0], reward)


def searches():
    for algorithm in "online", "searn", "dagger", "lols":
        lw.SearchTagger(algorithm=algorithm, max_passes=2).fit(WORDS, TAGS).predict(WORDS)
    trees = [[(head, "dep") for head in range(len(words))] for words in WORDS]
    lw.DependencyParser(max_passes=2).fit(PAIRS, trees).predict(PAIRS)
    truths = [list(range(len(words))) for words in WORDS]
    lw.SearchLearner(Tagging(), hash_bits=8, max_passes=1).fit(WORDS, truths).predict(WORDS)


def dependency_trees():
    trees = [[(head, "dep") for head in range(len(words))] for words in WORDS]
    lw.CRF(structure="spanning-tree", max_passes=4).fit(PAIRS, trees).predict_marginals(PAIRS)
    lw.StructuredSVM(structure="projective", max_passes=4).fit(PAIRS, trees).predict(PAIRS)


def layers():
    import torch

    for dtype in torch.float32, torch.float64:
        layer, emissions = lw.nn.ChainCRF(3).to(dtype), torch.zeros(2, 4, 3, dtype=dtype)
        layer.loss(emissions, torch.zeros(2, 4, dtype=torch.long))
        layer.decode(emissions), layer.marginals(emissions)
    for structure in "projective", "spanning-tree", "segments", "nested":
        layer, scores = lw.nn.StructuredLayer(structure), torch.zeros(2, 3, 3, 2)
        layer.loss(scores, layer.decode(scores))
    lw.nn.Seq2Seq(training="searnn", hidden_size=4, max_passes=1).fit(["ab", "b"], ["AB", "B"])


def record():
    """The signatures of the chain CRF and the others, as text. It needs a new process."""
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        chain_crfs(Path(folder))
        shipped = set(map(str, loader.LOADED))
        other_chains(Path(folder))
    tables(), graphs(), searches(), layers()
    dependency_trees()
    spans()
    others = set(map(str, loader.LOADED)) - shipped
    return ["".join(f"{line}\n" for line in sorted(lines)) for lines in (shipped, others)]


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else ahead.SHIPPED.parent
    for path, text in zip([ahead.SHIPPED, ahead.OTHERS], record(), strict=True):
        (folder / path.name).write_text(text)
