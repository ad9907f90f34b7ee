import numpy as np

import latticework as lw
from latticework.data.corpora.trees import tree_fault


def test_the_recipes_spans_are_their_lines_fields():
    recipes = lw.datasets.load_recipes()
    assert (len(recipes), sum(map(len, recipes.spans))) == (306, 1041)
    assert [span.text for span in recipes.spans[0]] == ["2", "cups", "all-purpose flour", "sifted"]


def test_generated_data_follows_its_seed_and_is_well_formed():
    addresses, trees = lw.datasets.make_addresses(30), lw.datasets.make_trees(30)
    assert addresses == lw.datasets.make_addresses(30) != lw.datasets.make_addresses(30, 1)
    for spans in addresses.spans:
        street, number = (next(s for s in spans if s.label == x) for x in ("STREET", "NUMBER"))
        assert street.start == number.start < number.stop < street.stop
    assert not any(tree_fault([head for head, _ in arcs]) for arcs in trees.labels)
    X, y = lw.datasets.make_images(3, size=5, noise=0)
    assert np.array_equal([pixels[:, 0] > 0 for pixels, _ in X], y)
