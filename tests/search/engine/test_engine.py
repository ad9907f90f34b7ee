"""The costs that a pass collects: closed forms, roll-outs, and compiled against plain Python."""

from itertools import product

import numpy as np
import pytest

from latticework.arrays import offsets_of
from latticework.features.matrix import TokenMatrix
from latticework.search.engine.algorithms import ALGORITHMS, POLICIES, Algorithm
from latticework.search.engine.linear import TableShape
from latticework.search.engine.training import train
from latticework.search.parsing.setup import moves_workload, read_sentences
from latticework.search.parsing.templates import MOVE_ATOMS, MOVE_TEMPLATES, parse_templates
from latticework.search.tagging.moves import history_keys
from latticework.search.tagging.setup import Limits, tagging_workload
from tests.search.tasks import (
    ArcHybrid,
    Maze,
    Tagging,
    costs_met,
    is_projective,
    plan,
    python_workload,
    random_policy,
    random_tree,
    tagged,
)

X, y = tagged(0, 12)
_rng = np.random.default_rng(0)
TREES = list(filter(is_projective, (random_tree(_rng, _rng.integers(2, 7)) for _ in range(40))))
SENTENCES = [[(str(_rng.integers(5)), str(_rng.integers(3))) for _ in tree] for tree in TREES]
TWIN = ArcHybrid()


def tagging():
    words = [word for row in X for word in row]
    ids = np.unique(words, return_inverse=True)[1].astype(np.int32)
    n = len(ids)
    matrix = TokenMatrix(offsets_of(X), np.arange(n + 1), ids, np.empty(0), np.empty((n, 0)))
    return tagging_workload(matrix, Limits.none(n, 3), 4, np.concatenate(y).astype(np.int32))


def parsing(reference="optimal"):
    templates = parse_templates(MOVE_TEMPLATES, MOVE_ATOMS)
    return moves_workload(read_sentences(SENTENCES), templates, np.concatenate(TREES), reference)


class Interpreted:
    """The same policy, under a type that makes the engine run as Python."""

    def __init__(self, tables):
        self.bounds, self.score = tables.bounds, tables.score


def preferring(*scores):
    """A policy that ranks the actions alike in every state, whatever its features."""
    shape = TableShape(0, 3, 3)
    return shape.tables(np.resize(np.float32(scores), shape.size))


@pytest.mark.parametrize("roll_in", POLICIES)
@pytest.mark.parametrize("load", [tagging, parsing])
def test_closed_form_costs_equal_explicit_roll_outs(load, roll_in):
    closed, explicit = (
        costs_met(load(), random_policy(1), plan(roll_in, "reference", exact))
        for exact in (True, False)
    )
    assert closed == explicit
    assert all(min(costs.values()) == 0 for costs in closed)


@pytest.mark.parametrize(("roll_in", "roll_out"), list(product(POLICIES, POLICIES)))
def test_a_built_in_task_and_its_python_twin_give_the_same_costs(roll_in, roll_out):
    pairs = (tagging(), (Tagging(), X, y)), (parsing(), (TWIN, SENTENCES, TREES))
    for (load, twin), scores in product(pairs, [(3, 1, 2), (1, 2, 3)]):
        ours = costs_met(load, preferring(*scores), plan(roll_in, roll_out, True))
        assert ours == costs_met(
            python_workload(*twin), preferring(*scores), plan(roll_in, roll_out)
        )


@pytest.mark.parametrize("load", [tagging, parsing, lambda: parsing("suboptimal")])
def test_the_engine_gives_the_same_costs_compiled_and_interpreted(load):
    policy, mixed = random_policy(2), plan("mixed", "mixed", max_actions=2, horizon=3)
    assert costs_met(load(), policy, mixed) == costs_met(load(), Interpreted(policy), mixed)


@pytest.mark.parametrize("load", [tagging, parsing])
def test_remembering_the_policys_choices_changes_no_cost(load, monkeypatch):
    policy, learned = random_policy(3), plan("learned", "learned")
    remembered = costs_met(load(), policy, learned)
    monkeypatch.setattr(type(load().task), "signature", lambda task, state: -1)
    assert remembered == costs_met(load(), Interpreted(policy), learned)


def test_closed_forms_replace_the_roll_outs_of_an_optimal_reference_and_no_others():
    assert [parsing(name).exact for name in ("optimal", "suboptimal", "bad")] == [
        True,
        False,
        False,
    ]

    class Marked(Tagging):
        def costs(self, state, y):
            return [5, 105, 5]

    load = python_workload(Marked(), X, y, exact=True)
    for roll_out, expected in ("reference", {100}), ("learned", {1}), ("mixed", {1, 100}):
        met = costs_met(load, preferring(1, 2, 3), plan("learned", roll_out, True))
        assert {max(costs.values()) for costs in met} == expected


@pytest.mark.parametrize("algorithm", ["lols", "searn"])
def test_roll_outs_from_one_state_share_their_coins(algorithm):
    """Any step on which two roll-outs differed would show in the Hamming costs."""
    mixed = Algorithm(ALGORITHMS[algorithm], 1).exploration(1, False)
    for load in tagging(), python_workload(Tagging(), X, y):
        met = costs_met(load, preferring(1, 2, 3), mixed)
        assert [[tag for tag in costs if costs[tag] == 0] for costs in met] == [
            [tag] for tags in y for tag in tags
        ]
        assert {cost for costs in met for cost in costs.values()} == {0, 1}


@pytest.mark.parametrize(("algorithm", "expected"), [("lols", {1, 4}), ("searn", {1, 2, 3, 4})])
def test_lols_tosses_one_coin_for_a_roll_out_and_searn_one_for_each_step(algorithm, expected):
    moves = {
        "s1": {0: 0, 1: "s2"},
        "s2": {0: "s3", 1: "s4"},
        "s3": {0: 1, 1: 2},
        "s4": {0: 3, 1: 4},
    }
    load = python_workload(Maze(moves, dict.fromkeys(moves, 0)), [0] * 60, [0] * 60)
    mixed = Algorithm(ALGORITHMS[algorithm]._replace(roll_in="reference"), 1).exploration(1, False)
    assert {costs[1] for costs in costs_met(load, preferring(0, 1, 0), mixed)} == expected


def test_roll_outs_can_be_sampled_and_cut_short():
    steps = []

    class Counted(Tagging):
        def advance(self, state, action):
            steps.append(action)
            return super().advance(state, action)

    load, policy = python_workload(Counted(), X, y), preferring(1, 2, 3)
    tags = [tag for row in y for tag in row]
    costs_met(load, policy, plan("learned", "learned", horizon=0))
    assert len(steps) == (3 + 1) * len(tags)
    sampled = costs_met(load, policy, plan("learned", "learned", max_actions=2))
    assert all(len(c) == 2 and {tag, 2} <= c.keys() for c, tag in zip(sampled, tags, strict=True))
    some = costs_met(load, policy, plan("learned", "learned", state_fraction=0.5))
    assert 0.3 < len(some) / len(tags) < 0.7


def test_dagger_imitates_without_asking_for_a_loss():
    task = Tagging()
    task.loss = None
    met = costs_met(python_workload(task, X, y), preferring(1, 2, 3), plan("mixed", None))
    assert met == [{a: a != tag for a in range(3)} for tags in y for tag in tags]


def test_searn_weighs_its_policies_geometrically_and_drops_the_reference():
    shape, searn = TableShape(20, 3, 3, 4 + history_keys(3)), Algorithm(ALGORITHMS["searn"], 3)
    *_, (_, policy) = train(tagging(), shape, searn, np.ones(len(X)), np.random.default_rng(0))
    assert np.diff(policy().bounds, prepend=0) == pytest.approx([1 / 7, 2 / 7, 4 / 7])
    assert [searn.exploration(done, True).roll_in for done in range(3)] == [1, 0.5, 0.25]
