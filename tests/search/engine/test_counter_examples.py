"""The counter-examples of Chang et al. (2015). A tie goes to the action that is listed first."""

import pytest

import latticework as lw
from tests.search.tasks import Maze

TRAP = {"s1": {"b": "s3", "a": "s2"}, "s2": {"d": 10, "c": 0}, "s3": {"e": 100, "f": 0}}
A = Maze(TRAP, {"s1": "a", "s2": "c", "s3": "f"})
B = Maze(TRAP, A.plays, looks={"s1": []})  # nothing tells a from b
C = Maze(
    {"s1": {"a": "s2", "b": "s3"}, "s2": {"c": 1, "d": 0.9}, "s3": {"c": 1.1, "d": 0}},
    {"s1": "a", "s2": "c", "s3": "c"},
    looks={"s2": ["shared"], "s3": ["shared"]},
)


def final_loss(task, **settings):
    return lw.SearchLearner(task, hash_bits=12, **settings).fit([0] * 10, [0] * 10).predict([0])[0]


def test_the_reference_alone_never_trains_the_state_that_a_tie_leads_to():
    assert final_loss(A, roll_in="reference", roll_out="reference") == 100


@pytest.mark.parametrize("roll_out", ["reference", "mixed", "learned"])
def test_no_roll_out_saves_a_reference_roll_in_but_a_learned_roll_in_does(roll_out):
    assert final_loss(B, roll_in="reference", roll_out=roll_out) == 100
    assert final_loss(A, roll_in="learned", roll_out=roll_out) == 0
    assert final_loss(B, roll_in="learned", roll_out=roll_out) == 0


def test_reference_roll_outs_stop_one_step_from_a_better_policy():
    assert final_loss(C, roll_in="learned", roll_out="reference") == 0.9


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("task", [A, B, C], ids="ABC")
def test_lols_succeeds(task, seed):
    assert final_loss(task, algorithm="lols", random_state=seed) == 0
