"""Small data sets for the tutorials and the demos. None needs a download.

The recipe lines were written and labelled by a language model, and the rest is generated.
"""

from latticework.datasets.generated import make_addresses, make_images, make_trees
from latticework.datasets.recipes import load_recipes

__all__ = ["load_recipes", "make_addresses", "make_images", "make_trees"]
