"""Each prox against its definition, and each set against its own oracle."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from latticework import optim

PENALTIES = [
    optim.L1(0.7),
    optim.SquaredL2(0.7),
    optim.ElasticNet(0.7, 0.3),
    optim.L2Norm(1.5),
    optim.GroupLasso(1.5, groups=[[0, 3], [1, 2, 4]]),
    optim.FusedLasso(0.7),
]
SETS = {
    "l1": (optim.L1Ball(2), lambda w: np.abs(w).sum() <= 2 + 1e-9),
    "l2": (optim.L2Ball(2), lambda w: w @ w <= 4 + 1e-9),
    "box": (optim.Box([-1, 0, 0, 1, -3], 2), lambda w: all(w >= [-1, 0, 0, 1, -3]) and all(w <= 2)),
    "simplex": (optim.Simplex(2), lambda w: w.min() >= 0 and abs(w.sum() - 2) < 1e-9),
}
CONVEX = PENALTIES + [constraint for constraint, _ in SETS.values()]
points = arrays(float, 5, elements=st.floats(-9, 9))
steps = st.floats(0.01, 5)
quick = settings(max_examples=25)


@pytest.mark.parametrize("penalty", CONVEX, ids=repr)
@quick
@given(points, points, steps)
def test_a_convex_prox_is_non_expansive_and_solves_its_own_problem(penalty, a, b, step):
    near_a, near_b = penalty.prox(a, step), penalty.prox(b, step)
    assert np.linalg.norm(near_a - near_b) <= np.linalg.norm(a - b) + 1e-12

    def cost(w):
        return penalty.value(w) + (w - a) @ (w - a) / (2 * step)

    assert np.isfinite(cost(near_a))
    for share in (1, 1e-1, 1e-3):  # toward another point of the domain
        assert cost(near_a) <= cost(near_a + share * (near_b - near_a)) + 1e-9


@pytest.mark.parametrize("name", SETS)
@quick
@given(points, points)
def test_projections_and_vertices_are_feasible_and_no_point_beats_the_vertex(name, point, slope):
    constraint, is_inside = SETS[name]
    inside, vertex = constraint.project(point), constraint.linear_oracle(slope)
    assert is_inside(inside)
    assert is_inside(vertex)
    assert slope @ vertex <= slope @ inside + 1e-9
    assert constraint.project(inside) == pytest.approx(inside, abs=1e-12)


@quick
@given(points, steps)
def test_hard_thresholding_beats_every_other_support(point, step):
    penalty = optim.L0(0.7)

    def cost(w):
        return penalty.value(w) + (w - point) @ (w - point) / (2 * step)

    best = min(cost(point * np.array(kept)) for kept in itertools.product([0, 1], repeat=5))
    assert cost(penalty.prox(point, step)) == pytest.approx(best)


@quick
@given(points, steps)
def test_firm_thresholding_beats_a_fine_grid(point, step):
    penalty, grid = optim.MCP(1.5, gamma=2), np.linspace(-9, 9, 1801)[:, None]
    heights = np.where(abs(grid) <= 3, 1.5 * abs(grid) - grid**2 / 4, 2.25)
    best, found = (
        (heights + (grid - point) ** 2 / (2 * step)).min(axis=0),
        penalty.prox(point, step),
    )
    cost = penalty.value(found) + (found - point) @ (found - point) / (2 * step)
    assert best.sum() - 0.01 <= cost <= best.sum() + 1e-9


@pytest.mark.parametrize("level", [0, 0.05, 1, 1000])
@pytest.mark.parametrize("size", [1, 2, 3, 400])
def test_the_fused_prox_meets_its_optimality_conditions_in_each_row(size, level):
    point = np.random.default_rng(size).integers(-3, 4, (3, size)).cumsum(axis=1) / 2
    found = optim.FusedLasso(level).prox(point, 1)
    duals, jumps = np.cumsum(found - point, axis=1), np.diff(found).round(9)
    assert duals[:, -1] == pytest.approx(0, abs=1e-8)
    assert np.abs(duals).max() <= level + 1e-8
    assert duals[:, :-1][jumps != 0] == pytest.approx(level * np.sign(jumps[jumps != 0]), abs=1e-8)


def test_values_follow_the_objective_convention():
    weights = np.array([3.0, 0, 0, -4, 12])
    found = [penalty.value(weights) for penalty in [*PENALTIES, optim.L0(2)]]
    assert found == pytest.approx([13.3, 118.3, 13.3 + 50.7, 19.5, 1.5 * 17, 0.7 * 23, 6])


def test_groups_may_be_named_listed_or_sized():
    weights, groupings = np.arange(4.0), (["a", "a", "b", "b"], [[0, 1], [3, 2]], 2)
    values = [optim.GroupLasso(1, groups).value(weights) for groups in groupings]
    assert values == pytest.approx([1 + 13**0.5] * 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: optim.L1(-1), "L1's strength"),
        (lambda: optim.ElasticNet(1, float("nan")), "l2"),
        (lambda: optim.L2Ball(0), "radius"),
        (lambda: optim.Box(1, 0), "lower <= upper"),
        (lambda: optim.Box([0, 0]).project(np.ones(3)), "2 bounds for 3"),
        (lambda: optim.GroupLasso(1, [[0, 1], [1, 2]]).value(np.ones(3)), "exactly once"),
        (lambda: optim.GroupLasso(1, [0, 1]).value(np.ones(3)), "2 features of 3"),
    ],
)
def test_a_bad_setting_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
