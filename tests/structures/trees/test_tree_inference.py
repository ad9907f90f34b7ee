"""The kernels on plain arc scores, against enumeration and torch-struct."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import logsumexp

from latticework.structures.trees.batch import best_trees, tree_marginals
from latticework.structures.trees.eisner import eisner
from latticework.structures.trees.matrix_tree import matrix_tree

either = pytest.mark.parametrize("algorithm", [eisner, matrix_tree])


def infer(algorithm, scores):
    """With padding, and buffers that another sentence has used."""
    n, work = len(scores), algorithm(len(scores) + 2)
    batch = np.random.default_rng(0).normal(0, 900, (2, n + 2, n + 2))
    batch[1], lengths = np.pad(scores, (0, 2), constant_values=np.nan), np.array([n + 2, n])
    heads, marginals, totals = np.full((2, n + 2), -1), np.zeros_like(batch), np.zeros(2)
    best_trees(work, batch, lengths, heads, np.zeros(2))
    tree_marginals(work, batch, lengths, marginals, totals)
    return totals[1], marginals[1, :n, :n], heads[1, :n]


def is_tree(heads):
    """The root is its own head."""
    above = np.array(heads)
    for _ in heads:
        above = np.take(heads, above)
    return len(set(above)) == 1


def is_projective(heads):
    arcs = sorted(sorted((d, h if h != d else -1)) for d, h in enumerate(heads))
    return not any(a < c < b < d for (a, b), (c, d) in combinations(arcs, 2))


@cache
def trees(algorithm, n):
    found = filter(is_tree, product(range(n), repeat=n))
    return np.array([heads for heads in found if algorithm is matrix_tree or is_projective(heads)])


def assert_as_enumerated(algorithm, scores):
    n, listed = len(scores), trees(algorithm, len(scores))
    totals = scores[listed, range(n)].sum(axis=1)
    log_partition, marginals, heads = infer(algorithm, scores)
    assert heads.tolist() in listed.tolist()
    assert scores[heads, range(n)].sum() == pytest.approx(totals.max())
    assert log_partition == pytest.approx(logsumexp(totals), rel=1e-12, abs=1e-10)
    if totals.max() > -np.inf:
        wanted = np.zeros((n, n))
        np.add.at(wanted, (listed, range(n)), np.exp(totals - logsumexp(totals))[:, None])
        assert marginals == pytest.approx(wanted, abs=1e-9)


@either
@pytest.mark.parametrize("scale", [0, 1, 30, 100, 1e4])
def test_all_agrees_with_enumeration(algorithm, scale):
    rng = np.random.default_rng(0)
    for n in [1, 2, 3, 4, 5] * 10:
        assert_as_enumerated(algorithm, rng.normal(0, scale, (n, n)))
        assert_as_enumerated(algorithm, rng.choice([-1.0, 1.0], (n, n)) * scale)  # with ties


@either
def test_minus_infinity_forbids_an_arc(algorithm):
    rng = np.random.default_rng(0)
    for n in [2, 3, 4, 5] * 30:
        is_allowed = rng.random((n, n)) < 0.6
        assert_as_enumerated(algorithm, np.where(is_allowed, rng.normal(size=(n, n)), -np.inf))


@either
@pytest.mark.parametrize("size", [20, 100, 1000])
def test_likely_cycles_and_likely_roots_lose_no_precision(algorithm, size):
    noise, cycles = np.random.default_rng(0).normal(size=(5, 5)), np.eye(5)[[1, 0, 3, 4, 2]]
    for favoured in cycles, np.eye(5), 1 - np.eye(5):
        assert_as_enumerated(algorithm, noise + size * (2 * favoured - 1))


@either
@pytest.mark.parametrize("scale", [0, 3, 100, 1e6, 1e18, 1e150])
def test_a_long_sentence_stays_finite_at_any_scale(algorithm, scale):
    scores = np.random.default_rng(0).normal(0, scale, (130, 130))
    log_partition, marginals, heads = infer(algorithm, scores)
    assert is_tree(heads)
    best = scores[heads, range(130)].sum()
    assert best - 1e-9 * abs(best) <= log_partition <= best + 1e-9 * abs(best) + 130 * np.log(130)
    assert ((marginals >= 0) & (marginals < 1 + 1e-9)).all()
    if scale <= 1e6:
        assert [*marginals.sum(axis=0), marginals.trace()] == pytest.approx(np.ones(131))


@pytest.mark.filterwarnings("ignore:.*arg_constraints", "ignore::SyntaxWarning")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@either
def test_all_agrees_with_torch_struct(algorithm):
    torch, peer = pytest.importorskip("torch"), pytest.importorskip("torch_struct")
    for n in 2, 7, 20:
        scores = np.random.default_rng(n).normal(size=(n, n))
        given = torch.tensor(scores, requires_grad=True)[None]
        log_partition, marginals, heads = infer(algorithm, scores)
        if algorithm is eisner:
            wanted = peer.DependencyCRF(given, multiroot=False)
            assert heads.tolist() == wanted.argmax[0].argmax(0).tolist()
        else:
            wanted = peer.NonProjectiveDependencyCRF(given, multiroot=False)
        # The peer adds 1e-5 to each weight of a Laplacian.
        assert log_partition == pytest.approx(wanted.partition.item(), abs=1e-3)
        assert marginals == pytest.approx(wanted.marginals[0].detach().numpy(), abs=1e-4)
