"""The dynamic oracle against exhaustive search, and the lifting of arcs."""

from itertools import product

import numpy as np
import pytest

from latticework.data.corpora.trees import tree_fault
from latticework.search.parsing.setup import moves_workload, read_sentences
from latticework.search.parsing.templates import MOVE_ATOMS, parse_templates
from tests.search.tasks import ArcHybrid, is_projective, random_tree


def started(heads, reference="optimal"):
    sentences, templates = (
        read_sentences([[("w", "t")] * len(heads)]),
        parse_templates("bias", MOVE_ATOMS),
    )
    task = moves_workload(sentences, templates, np.array(heads), reference).task
    task.start(0)
    return task


def every_state(task, twin, state, slot=0):
    """Walks both tasks down every path, and yields (the twin's state, slot) on the way."""
    yield state, slot
    for move in [] if twin.is_final(state) else twin.actions(state):
        task.advance(slot, move, slot + 1)
        yield from every_state(task, twin, twin.advance(state, move), slot + 1)


@pytest.mark.parametrize("n", range(1, 6))
def test_the_oracle_agrees_with_exhaustive_search_in_every_state(n):
    trees = [h for h in product(range(n + 1), repeat=n) if not tree_fault(h) and is_projective(h)]
    assert len(trees) == [1, 2, 7, 30, 143][n - 1]
    for heads in trees[:: 1 if n < 5 else 8]:
        task, twin, costs = started(heads), ArcHybrid(), np.zeros(3)
        for state, slot in every_state(task, twin, twin.start(heads)):
            assert task.loss(slot) == twin.best(state, heads)
            assert task.is_final(slot) == twin.is_final(state)
            if twin.is_final(state):
                task.finish(slot)
                assert tuple(task.output) == state[2] in trees
                continue
            moves = task.actions[: task.allow(slot)].tolist()
            assert moves == twin.actions(state)
            task.exact_costs(slot, len(moves), costs)
            for move, cost in zip(moves, costs, strict=False):
                assert task.loss(slot) + cost == twin.best(twin.advance(state, move), heads)


@pytest.mark.parametrize("reference", ["optimal", "suboptimal", "bad"])
def test_each_reference_chooses_among_the_moves_that_it_should(reference):
    heads, twin = (2, 0, 2, 3), ArcHybrid()
    task = started(heads, reference)
    for state, slot in every_state(task, twin, twin.start(heads)):
        if not twin.is_final(state):
            moves, least = twin.actions(state), twin.best(state, heads)
            free = [m for m in moves if twin.best(twin.advance(state, m), heads) == least]
            expected = {"optimal": free[:1], "suboptimal": free if len(free) == 1 else moves}
            chosen = {task.reference(slot, task.allow(slot), seed) for seed in range(6)}
            assert chosen == set(expected.get(reference, moves))


def ancestors(heads, word):
    return [heads[word - 1], *ancestors(heads, heads[word - 1])] if word else []


def test_lifting_makes_a_tree_projective_by_moving_words_to_their_ancestors():
    rng = np.random.default_rng(0)
    for heads in (random_tree(rng, rng.integers(1, 12)) for _ in range(200)):
        lifted = started(heads).gold.tolist()
        assert is_projective(lifted)
        assert not tree_fault(lifted)
        assert all(head in ancestors(heads, word) for word, head in enumerate(lifted, 1))
        assert (lifted == heads) == is_projective(heads)


def test_lifting_moves_only_the_arc_at_fault():
    # A hearing is scheduled on the issue today
    assert started([2, 4, 4, 0, 7, 7, 2, 4]).gold.tolist() == [2, 4, 4, 0, 7, 7, 4, 4]
