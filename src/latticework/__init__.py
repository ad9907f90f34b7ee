"""Fast structured prediction, with a certificate for each convex fit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from latticework import metrics, optim
    from latticework.data import Corpus, read_corpus
    from latticework.errors import InputError
    from latticework.models.crf import CRF
    from latticework.models.loading import load

__version__ = "0.1.0"
__all__ = ["CRF", "Corpus", "InputError", "load", "metrics", "optim", "read_corpus"]

# Names resolve on first use, so that importing the package loads neither Numba nor scikit-learn.
_PACKAGES = ("metrics", "nn", "optim", "search")
_HOMES = {
    "CRF": "models",
    "DependencyParser": "models",
    "LatentSVM": "models",
    "LinearClassifier": "models",
    "LinearRegressor": "models",
    "SearchLearner": "models",
    "SearchTagger": "models",
    "StructuredPerceptron": "models",
    "StructuredSVM": "models",
    "compare": "report",
    "Comparison": "report",
    "load": "models",
    "regularisation_path": "models",
    "Table": "data",
    "read_table": "data",
    "Corpus": "data",
    "read_corpus": "data",
    "InputError": "errors",
}


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
