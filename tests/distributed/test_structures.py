"""Every structure and learner on a cluster of processes, on the loopback interface."""

import numpy as np
import pytest
from distributed import Client
from sklearn.datasets import dump_svmlight_file

import latticework as lw
from latticework.distributed.cluster import local_cluster
from tests.features.test_knowledge import CLUSTERS
from tests.features.test_knowledge import TRAIN as KNOWN
from tests.structures.cases import CASES, plain

pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning",  # Dask leaves sockets for the garbage collector.
    "ignore::pytest.PytestUnraisableExceptionWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)

CUTS = slice(0, 1), slice(1, None)  # The first shard lacks labels.


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster) as client:
        yield client


def shards_of(*columns):
    return [tuple(column[cut] for column in columns) for cut in CUTS]


@pytest.mark.parametrize("learner", [lw.CRF, lw.StructuredSVM])
@pytest.mark.parametrize("name", CASES)
def test_shards_take_the_steps_of_one_machine(client, learner, name):
    case = CASES[name]
    weights = np.resize([2, 1, 3], len(case.y))
    settings = {"structure": case.structure, "solver": "lbfgs", "l2": 0.1, "max_passes": 5}
    if (name, learner) == ("chain", lw.StructuredSVM):  # whose first steps do not beat zero weights
        settings["max_passes"] = 12
    spread = learner(**settings).fit_shards(client, shards_of(case.X, case.y, weights))
    whole = learner(**settings).fit(case.X, case.y, weights)
    assert case.weights(whole)
    assert case.weights(spread) == pytest.approx(case.weights(whole), abs=1e-6)
    assert (spread.objective_, spread.gap_) == pytest.approx(
        (whole.objective_, whole.gap_), abs=1e-6
    )
    first, second = client.gather(spread.predict_shards(client, [case.X[cut] for cut in CUTS]))
    assert plain(first) + plain(second) == plain(spread.predict(case.X))


@pytest.mark.parametrize("name", CASES)
def test_the_latent_objective_on_shards_is_that_of_one_machine(client, name):
    """Shards guess other hidden states, so both fits start from one model."""
    case = CASES[name]
    settings = {"structure": case.structure, "solver": "lbfgs", "n_states": 2, "l2": 0.5}
    spread = lw.LatentSVM(**settings, max_passes=6).fit_shards(client, shards_of(case.X, case.y))
    reached = spread.objective_
    assert spread.gap_ is None
    assert reached < sum(
        max(case.cost(truth, y) for y in case.outputs(x))
        for x, truth in zip(case.X, case.y, strict=True)
    )
    whole = spread.set_params(warm_start=True, max_passes=1).fit(case.X, case.y)
    assert whole.objective_ == pytest.approx(reached)


def test_columns_are_standardised_over_all_files(client, tmp_path):
    """The files differ in their means, and the first lacks a class and a column."""
    rng, y = np.random.default_rng(0), np.r_[np.arange(10) % 2, np.arange(20) % 3]
    X = (rng.normal(size=(30, 3)) + y[:, None]) * [1, 100, 0.01] + [50, 0, 0]
    X[:10, 0] -= 5
    X[:10, 2] = 0
    paths = [str(tmp_path / f"{name}.svm") for name in "ab"]
    for path, cut in zip(paths, (slice(10), slice(10, None)), strict=True):
        dump_svmlight_file(X[cut], y[cut], path, zero_based=False)
    spread = lw.CRF(structure="multiclass", tol=1e-10).fit_shards(client, paths)
    whole = lw.CRF(structure="multiclass", tol=1e-10).fit(X, y)
    assert spread.objective_ == pytest.approx(whole.objective_)
    assert spread.predict_proba(X) == pytest.approx(whole.predict_proba(X), abs=1e-4)
    found = client.gather(spread.predict_shards(client, paths))
    assert np.array_equal(np.concatenate(found), whole.predict(X))


def test_what_visits_one_example_at_a_time_is_refused(client):
    case = CASES["multilabel"]
    shards = shards_of(case.X, case.y)
    with pytest.raises(ValueError, match="all examples on one machine"):
        lw.StructuredPerceptron(structure="multilabel").fit_shards(client, shards)
    for learner, solver in (lw.CRF, "saga"), (lw.StructuredSVM, "bcfw"):
        with pytest.raises(ValueError, match=r"These can run: .*lbfgs"):
            learner(structure="multilabel", solver=solver).fit_shards(client, shards)


def test_shards_read_knowledge_and_own_features_as_one_machine_does(client, tmp_path):
    (path := tmp_path / "names.txt").write_text("New York\nOslo\nAda Byron")
    X = [[(word, "N", {"size": len(word)}) for word in words] for words in KNOWN[0]]
    settings = {"lexicons": path, "clusters": CLUSTERS, "solver": "lbfgs", "max_passes": 5}
    spread = lw.CRF(**settings).fit_shards(client, shards_of(X, KNOWN[1]))
    whole = lw.CRF(**settings).fit(X, KNOWN[1])
    assert ("lexicon:names=first", "B-PER") in whole.state_features_
    assert spread.state_features_ == pytest.approx(whole.state_features_, abs=1e-6)
