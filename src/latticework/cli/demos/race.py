"""A race of solvers to one certified gap."""

from collections.abc import Iterator
from typing import Any

import latticework as lw


def sections() -> Iterator[tuple[str, Any]]:
    recipes, solvers = (
        lw.datasets.load_recipes(),
        ["sdca", "lbfgs", "saga", "catalyst-saga", "fista"],
    )
    race = lw.compare(lw.CRF(), recipes.tokens, recipes.labels, solvers, seeds=1)
    yield f"Five solvers on one CRF, for {len(recipes)} model-labelled recipe lines", str(race)
