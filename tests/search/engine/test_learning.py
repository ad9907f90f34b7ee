import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from latticework.search.engine.examples import ExampleList
from latticework.search.engine.learning import learn
from latticework.search.engine.linear import TableShape, averaged, new_learner

OWN_ORDER = np.empty(0, np.int64)


def examples(*rows, weight=1.0):
    """States that share one feature, with these costs."""
    found = ExampleList()
    for costs in rows:
        actions = np.arange(len(costs), dtype=np.int32)
        found.add(np.zeros(1, np.int32), np.ones(1, np.float32), actions, np.float64(costs), weight)
    return found.packed()


def trained(batch, n=3):
    learner = new_learner(TableShape(0, n, n))
    learn(learner, batch, OWN_ORDER, n)
    return averaged(learner)[:n]


@pytest.mark.parametrize("n", [2, 3, 4, 16, 21])
def test_the_gradient_matches_finite_differences(n):
    rng = np.random.default_rng(n)
    scores, costs = (
        rng.normal(size=n).astype(np.float32),
        np.append(rng.integers(5, size=n - 2), [0, 3]),
    )

    def loss(scores):
        return -sum(np.log(softmax(scores)[costs <= t].sum()) for t in range(5))

    learner = new_learner(TableShape(0, n, n))
    learner.weights[:n] = scores
    assert learn(learner, examples(costs), OWN_ORDER, n) == costs[scores.argmax()]
    assert -learner.descent == pytest.approx(approx_fprime(np.float64(scores), loss), abs=1e-5)


def test_the_cheapest_action_on_average_wins_though_it_is_never_the_best():
    assert trained(examples(*[(0, 1, 10), (10, 1, 0)] * 50)).argmax() == 1


def test_a_ruinous_action_does_not_hide_a_small_difference():
    assert trained(examples(*[(1, 0, 1000)] * 100)).argsort().tolist() == [2, 0, 1]


def test_the_units_of_costs_and_weights_do_not_matter():
    rows = np.array([(0, 1, 3), (2, 0, 1), (0, 4, 4)] * 5)
    expected = trained(examples(*rows))
    assert trained(examples(*rows * 1e-6, weight=1e-3)) == pytest.approx(expected, rel=1e-4)


def test_the_average_is_that_of_the_iterates():
    learner, iterates = new_learner(TableShape(0, 3, 3)), []
    for costs in (0, 1, 1), (1, 0, 2), (0, 3, 1), (0, 1, 1):
        learn(learner, examples(costs), OWN_ORDER, 3)
        iterates.append(learner.weights.copy())
    assert averaged(learner) == pytest.approx(np.mean(iterates, axis=0), abs=1e-6)
