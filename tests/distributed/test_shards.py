"""A real cluster of processes, on the loopback interface."""

import os
import signal
from functools import partial
from importlib import resources

import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, make_classification

import latticework as lw
from latticework.cli import main
from latticework.distributed import cluster as cluster_module
from latticework.distributed.cluster import local_cluster
from tests.linear.own import Logistic

# Dask leaves sockets for the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)

RECIPES = lw.read_corpus(resources.files("latticework.datasets") / "recipes.conll")
X, y = RECIPES.tokens[:120], RECIPES.labels[:120]
# The first shard is so small that it lacks labels.
CUTS = [slice(0, 1), slice(1, 30), slice(30, 50), slice(50, 70), slice(70, 120)]


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster) as client:
        yield client


def test_a_model_of_shards_cuts_text_as_they_were(client):
    shards = [([["@ana", "left"]], [["B-PER", "O"]]), ([["#rome"]], [["B-LOC"]])]
    crf = lw.CRF(solver="lbfgs", tol=0.1).fit_shards(client, shards)
    assert [token.text for token in crf.tokenize("@bo #oslo")] == ["@bo", "#oslo"]


def write_conll(path, part):
    rows = ("".join(map("{} {}\n".format, *pair)) for pair in zip(X[part], y[part], strict=True))
    path.write_text("\n".join(rows), "utf-8")
    return path


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"l1": 0.1, "min_count": 3, "class_weight": "balanced"},
        {"template": "U0:%x[0,0]\nU1:%x[-1,0]\nB", "all_pairs": True},
    ],
    ids=["default", "counts", "template"],
)
def test_a_crf_on_shards_is_the_crf_on_their_union(client, settings):
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    shards = [(X[part], y[part], weights[part]) for part in CUTS]
    spread = lw.CRF(**settings, tol=1e-3).fit_shards(client, shards)
    whole = lw.CRF(**settings, tol=1e-8).fit(X, y, weights)
    assert -1e-7 <= spread.objective_ - whole.objective_ <= spread.gap_ <= 1e-3 * spread.objective_
    assert (spread.classes_, spread.tag_scheme_) == (whole.classes_, "IOB2")
    assert spread.get_params()["template"] == whole.get_params()["template"]
    assert lw.metrics.accuracy(whole.predict(X), spread.predict(X)) > 0.99


def test_shards_agree_on_their_columns(client, tmp_path):
    """The topic is constant within each file, and the second has its columns in another order."""
    rows = "1,time,NN,{0},B-NP\n1,flies,VBZ,{0},B-{0}\n"
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    paths[0].write_text("sentence,token,pos,topic,label\n" + rows.format("X"))
    paths[1].write_text("sentence,token,topic,pos,label\n1,time,Y,VB,B-Y\n1,flies,Y,NNS,B-NP\n")
    spread = lw.CRF(tol=1e-6).fit_shards(client, paths)
    first = lw.read_corpus(paths[0])
    second = lw.read_corpus(paths[1], like=first)
    whole = lw.CRF(tol=1e-6).fit(first.tokens + second.tokens, first.labels + second.labels)
    assert spread.objective_ == pytest.approx(whole.objective_, rel=1e-5)
    assert client.gather(spread.predict_shards(client, paths)) == [first.labels, second.labels]


def test_many_threads_pass_the_weights_on_and_sum_in_a_tree():
    options = {"n_workers": 1, "threads_per_worker": 5, "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, set_as_default=False, **options) as wide:
        model = lw.CRF().fit_shards(wide, [(X[part], y[part]) for part in CUTS])
    assert model.objective_ == pytest.approx(lw.CRF().fit(X, y).objective_, rel=2e-4)


@pytest.fixture
def empty_cluster():
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "processes": False}
    with LocalCluster(n_workers=0, **options) as cluster:
        yield cluster


def test_an_adaptive_cluster_starts_its_first_worker_for_the_fit(empty_cluster):
    empty_cluster.adapt(minimum=0, maximum=2, interval="50ms")
    with Client(empty_cluster, set_as_default=False) as client:
        model = lw.CRF().fit_shards(client, [(X[part], y[part]) for part in CUTS])
    assert model.objective_ == pytest.approx(lw.CRF().fit(X, y).objective_, rel=2e-4)


def test_a_cluster_that_starts_no_worker_is_refused_until_it_has_one(empty_cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "_SECONDS_FOR_A_WORKER", 0.05)
    shards = [(X[:9], y[:9])]
    with Client(empty_cluster, set_as_default=False) as client:
        with pytest.raises(ValueError, match="the scheduler has no workers"):
            lw.CRF().fit_shards(client, shards)
        empty_cluster.scale(1)  # One that is on its way is waited for, however long it takes.
        model = lw.CRF().fit_shards(client, shards)
    assert model.objective_ == pytest.approx(lw.CRF().fit(*shards[0]).objective_, rel=2e-4)


def test_paths_functions_and_futures_are_shards(client, tmp_path):
    path = write_conll(tmp_path / "a.conll", slice(40))
    shards = [path, lambda: (X[40:80], y[40:80]), client.submit(partial(tuple, [X[80:], y[80:]]))]
    model = lw.CRF().fit_shards(client, shards)
    assert model.objective_ == pytest.approx(lw.CRF().fit(X, y).objective_, rel=2e-4)
    first, second = client.gather(model.predict_shards(client, [path, X[40:]]))
    assert first + second == model.predict(X)


@pytest.mark.parametrize(
    ("n_classes", "settings"), [(2, {"l1": 1.0}), (3, {"class_weight": "balanced"})]
)
def test_a_classifier_on_shards_certifies_the_same_optimum(client, n_classes, settings):
    A, b = make_classification(150, 8, n_informative=5, n_classes=n_classes, random_state=0)
    A, b = A[np.argsort(b)], np.sort(b)  # so that no shard has every class
    shards = [(sparse.csr_array(A[:40]), b[:40]), (A[40:110], b[40:110]), (A[110:], b[110:])]
    spread = lw.LinearClassifier(**settings, tol=1e-4).fit_shards(client, shards)
    whole = lw.LinearClassifier(**settings, tol=1e-10).fit(A, b)
    assert -1e-7 <= spread.objective_ - whole.objective_ <= spread.gap_ <= 1e-4 * spread.objective_


def test_a_users_loss_on_wide_shards_that_use_different_columns(client):
    class Lowered(Logistic):
        def value_and_derivative(self, scores, targets):
            values, slopes = super().value_and_derivative(scores, targets)
            return values - 1, slopes

    A, b = make_classification(60, 6, random_state=0)
    A[:30, 0] = A[30:, -1] = 0
    wide = sparse.csr_array(A)
    wide = sparse.csr_array((wide.data, 10**8 * wide.indices, wide.indptr), (60, 2**30))
    shards = [(wide[:30], b[:30]), (wide[30:], b[30:])]
    spread = lw.LinearClassifier(loss=Lowered(), l1=1, tol=1e-3).fit_shards(client, shards)
    whole = lw.LinearClassifier(l1=1, tol=1e-10).fit(A, b)
    assert -1e-7 <= spread.objective_ + 60 - whole.objective_ <= spread.gap_ <= 0.06
    assert spread.decision_function(wide) == pytest.approx(whole.decision_function(A), abs=0.05)


def test_mistakes_are_named(client, tmp_path):
    with pytest.raises(ValueError, match=r"saga needs .* These can run: .*lbfgs.* sdca"):
        lw.CRF(solver="saga").fit_shards(client, [(X, y)])
    with pytest.raises(ValueError, match="shard 1 differ"):
        lw.CRF().fit_shards(client, [(X, y), ([[("a", "b")]], [["O"]])])
    (tmp_path / "bad.conll").write_text("a O\nb\n")
    with pytest.raises(lw.InputError, match=r"bad\.conll, line 2"):
        lw.CRF().fit_shards(client, [tmp_path / "bad.conll"])


def test_the_commands_agree_with_and_without_a_scheduler(client, tmp_path):
    A, b = make_classification(60, 6, random_state=0)
    A[:30, 0] = A[30:, -1] = 0  # each file alone would seem to have other columns
    tables = [tmp_path / "a.svm", tmp_path / "b.svm"]
    for path, part in zip(tables, (slice(30), slice(30, 60)), strict=True):
        dump_svmlight_file(A[part], b[part], str(path))
    corpora = [write_conll(tmp_path / f"{i}.conll", part) for i, part in enumerate(CUTS[3:])]
    cases = {
        "classifier": (tables, lw.LinearClassifier().fit(A, b), client.scheduler.address),
        "crf": (corpora, lw.CRF().fit(X[50:], y[50:]), "local"),
    }
    for kind, (files, whole, address) in cases.items():
        for flags in ([], ["--scheduler", address]):
            assert main(["train", kind, *map(str, files), "-o", str(tmp_path / "m"), *flags]) == 0
            assert lw.load(tmp_path / "m").objective_ == pytest.approx(whole.objective_, rel=2e-4)
    from_paths = lw.LinearClassifier(tol=1e-3).fit_shards(client, tables)
    found = client.gather(from_paths.predict_shards(client, tables))
    assert np.array_equal(np.concatenate(found), from_paths.predict(A))


def test_local_workers_outlast_the_ctrl_c_that_stops_their_fit(client):
    pids = set(client.run(os.getpid).values())
    for pid in pids:
        os.kill(pid, signal.SIGINT)
    assert set(client.run(os.getpid).values()) == pids
    assert set(client.run(lambda: signal.getsignal(signal.SIGINT)).values()) == {signal.SIG_IGN}


def test_a_killed_workers_shards_are_computed_again(client):
    victim, _ = client.run(os.getpid).values()

    class Saboteur(lw.optim.LBFGS):
        def _run(self, objective, rng):
            for number, name in enumerate(super()._run(objective, rng)):
                if number == 5:
                    os.kill(victim, signal.SIGKILL)
                yield name

    model = lw.CRF(solver=Saboteur()).fit_shards(client, [(X[part], y[part]) for part in CUTS])
    assert victim not in client.run(os.getpid).values()
    assert model.objective_ == pytest.approx(lw.CRF().fit(X, y).objective_, rel=2e-4)


def test_sdca_is_the_default_repeats_exactly_and_halves_the_passes(client):
    client.wait_for_workers(2)  # The model depends on their number, and a test has killed one.
    shards = [(X[:60], y[:60]), (X[60:], y[60:])]
    first, again = (lw.CRF().fit_shards(client, shards) for _ in range(2))
    assert (first.solver_, first.converged_) == ("sdca", True)
    assert first.state_features_ == again.state_features_
    assert 2 * first.n_passes_ <= lw.CRF(solver="lbfgs").fit(X, y).n_passes_


def test_sdca_makes_the_duals_of_a_lost_worker_anew(empty_cluster):
    class Saboteur(lw.optim.SDCA):
        def _run(self, objective, rng):
            rounds = super()._run(objective, rng)
            yield next(rounds)
            victim = next(iter(empty_cluster.workers.values()))
            empty_cluster.sync(victim.close)
            yield from rounds

    empty_cluster.scale(2)
    with Client(empty_cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        crf = lw.CRF(solver=Saboteur(check_every=3), max_passes=60)
        crf.fit_shards(client, [(X[:60], y[:60]), (X[60:], y[60:])])
        assert len(client.nthreads()) == 1
    assert crf.converged_
    assert crf.objective_ == pytest.approx(lw.CRF().fit(X, y).objective_, rel=2e-4)
