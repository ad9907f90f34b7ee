"""The CRF under every solver, penalty and constraint."""

from functools import cache

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import latticework as lw
from latticework import optim
from latticework.data.corpora.nesting import depths
from latticework.data.corpora.offsets import iob2
from tests.brute_force import random_corpus

X, y = random_corpus(0)
METHODS = ["ista", "saga", "svrg", "sdca"]
SOLVERS = ["fista", "proximal-point", *METHODS, *(f"catalyst-{name}" for name in METHODS)]


@cache
def reference(l1, l2):
    return lw.CRF(l1=l1, l2=l2, solver="lbfgs", tol=1e-10).fit(X, y)


def weights_of(crf):
    return crf.state_features_ | crf.transition_features_


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("l1", "l2"), [(0, 0.05), (0.5, 0.2), (1, 0)])
def test_each_solver_certifies_the_same_optimum(solver, l1, l2):
    crf = lw.CRF(l1=l1, l2=l2, solver=solver, tol=1e-5)
    if solver == "sdca" and not l2:
        with pytest.raises(ValueError, match=r"sdca needs l2 above 0.*catalyst-sdca"):
            crf.fit(X, y)
        return
    for record in crf.fit(X, y).history_:
        assert -1e-7 <= record["objective"] - reference(l1, l2).objective_ <= record["gap"] + 1e-7
    assert crf.gap_ <= 1e-5 * crf.objective_


@pytest.mark.parametrize("solver", ["sgd", "subgradient", optim.SGD(batch_size=8)], ids=str)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_subgradient_methods_come_within_one_percent(solver):
    crf = lw.CRF(l1=0.5, l2=0.2, solver=solver, max_passes=200).fit(X, y)
    assert crf.objective_ == pytest.approx(reference(0.5, 0.2).objective_, rel=0.01)


@pytest.mark.parametrize(
    ("ball", "solver"),
    [
        *((optim.L1Ball, name) for name in ("auto", "saga", "afw", "catalyst-afw")),
        *((optim.L2Ball, name) for name in ("auto", "fw", "catalyst-svrg")),
    ],
)
def test_a_ball_of_the_penalised_solutions_norm_gives_its_loss(ball, solver):
    l1, l2, order = (3, 0, 1) if ball is optim.L1Ball else (0, 3, 2)
    penalised = reference(l1, l2)
    radius = np.linalg.norm(list(weights_of(penalised).values()), order)
    crf = lw.CRF(constraint=ball(radius), solver=solver, tol=1e-6).fit(X, y)
    assert crf.objective_ == pytest.approx(penalised.objective_ - 3 * radius**order, rel=2e-6)
    assert np.linalg.norm(list(weights_of(crf).values()), order) <= radius * (1 + 1e-9)


def test_the_group_lasso_drops_whole_attributes():
    crf = lw.CRF(penalty=optim.GroupLasso(2.5), all_pairs=True).fit(X, y)
    counts = np.unique([name for name, _ in crf.state_features_], return_counts=True)[1]
    assert set(counts) == {len(crf.classes_)}
    assert len(counts) < len({name for name, _ in reference(0, 3).state_features_})


def test_solver_and_constraint_objects_survive_the_model_file(tmp_path):
    solver = optim.Catalyst(optim.SAGA(check_every=2), kappa=1.0)
    crf = lw.CRF(constraint=optim.Box(-1, 1), solver=solver).fit(X, y)
    crf.save(tmp_path / "model.lw")
    assert lw.load(tmp_path / "model.lw").get_params() == crf.get_params()


def test_unlabelled_tokens_work_with_the_primal_solvers():
    partial = [[None, *row[1:]] for row in y]
    lbfgs, saga = (lw.CRF(solver=name, tol=1e-7).fit(X, partial) for name in ("lbfgs", "saga"))
    assert saga.gap_ is None
    assert saga.objective_ == pytest.approx(lbfgs.objective_, rel=1e-4)


def test_catalyst_certifies_a_weak_penalty_on_real_text(data_file):
    """In float32, its rounding grows until the gap stops falling."""
    corpus = lw.read_corpus(data_file("conll2000/train.txt"))
    crf = lw.CRF(l2=0.003, solver="catalyst-sdca", max_passes=300)
    assert crf.fit(corpus.tokens[:1000], corpus.labels[:1000]).converged_


def test_one_token_sequences_certify_in_good_time(data_file):
    """SDCA alone takes some 150 passes, most of them after its objective has settled."""
    corpus = lw.read_corpus(data_file("conll2000/train.txt"))[:500]
    X, y = ([[each] for row in rows for each in row] for rows in (corpus.tokens, corpus.labels))
    assert lw.CRF(max_passes=90).fit(X, y).converged_


def test_sdca_settles_on_long_fields_with_many_labels(data_file):
    """Whole fields flip at once there. L-BFGS certifies an optimum of 1112.3."""
    corpus = lw.read_corpus(data_file("umass-citations/train.jsonl.gz"), nested=True)
    y = []
    for tokens, spans in corpus:
        layers = [["O"] * len(tokens) for _ in range(4)]
        for (start, stop, name), depth in zip(spans, depths(spans), strict=True):
            layers[depth][start:stop] = iob2(name, stop - start)
        y.append(list(map("|".join, zip(*layers, strict=True))))
    with pytest.warns(ConvergenceWarning):
        crf = lw.CRF(solver="sdca", max_passes=23).fit(corpus.tokens, y)
    assert 1112 < crf.objective_ < 1190
