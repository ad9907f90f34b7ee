import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from latticework.optim import L1, Box, cccp


def quartic(w):
    return (w**4).sum(), 4 * w**3


def square(w):
    return 2 * w @ w, 4 * w


def test_descends_into_the_nearest_well():
    result = cccp(quartic, square, [0.2, -3.0])
    assert result.weights == pytest.approx([1, -1], abs=1e-3)
    assert (result.objective, result.gap, result.converged) == (pytest.approx(-2), None, True)
    values = [record["objective"] for record in result.history]
    assert len(values) > 3
    assert values == sorted(values, reverse=True)


def test_a_capped_penalty_leaves_large_weights_unshrunk():
    target = np.array([3.0, 0.4, -2.5])

    def distance(w):
        return (w - target) @ (w - target) / 2, w - target

    def excess(w):  # |w| less this is min(|w|, 1)
        return np.maximum(np.abs(w) - 1, 0).sum(), np.sign(w) * (np.abs(w) > 1)

    result = cccp(distance, excess, np.zeros(3), penalty=L1(1))
    assert result.weights == pytest.approx([3, 0, -2.5], abs=1e-3)


def test_keeps_to_a_constraint():
    result = cccp(quartic, square, [0.2], constraint=Box(-0.5, 0.5))
    assert result.weights == pytest.approx([0.5])


def test_warns_when_out_of_passes():
    with pytest.warns(ConvergenceWarning):
        assert cccp(quartic, square, [0.2], max_passes=4).passes == 4


def test_refuses_to_subtract_a_function_that_is_not_convex():
    with pytest.raises(ValueError, match="not convex"):
        cccp(quartic, lambda w: (-w @ w, -2 * w), [1.0])
