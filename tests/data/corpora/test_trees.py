from itertools import product

import pytest

from latticework.data.corpora.trees import tree_fault


@pytest.mark.parametrize("n", range(1, 6))
def test_the_number_of_trees_is_cayleys(n):
    trees = sum(tree_fault(heads) is None for heads in product(range(n + 1), repeat=n))
    assert trees == n ** (n - 1)


@pytest.mark.parametrize(
    ("heads", "word", "problem"),
    [
        ([0, 3], 1, "head 3 is not a word"),
        ([-1, 0], 0, "head -1 is not a word"),
        ([0, 1, 0], 2, "several roots"),
        ([2, 1], 0, "no root"),
        ([0, 3, 4, 3], 2, "cycle, 3 -> 4 -> 3"),
        ([0, 2], 1, "cycle, 2 -> 2"),
    ],
)
def test_a_fault_comes_with_its_word(heads, word, problem):
    found = tree_fault(heads)
    assert found[0] == word
    assert problem in found[1]
