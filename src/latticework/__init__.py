"""Fast structured prediction, with a certificate for each convex fit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from latticework import _pickles as _pickles  # installs the import hook that pickles need

if TYPE_CHECKING:
    from latticework import metrics, nn, optim, search
    from latticework.data import Corpus, Table, read_corpus, read_table
    from latticework.errors import InputError
    from latticework.linear.classifier import LinearClassifier
    from latticework.linear.path import regularisation_path
    from latticework.linear.regressor import LinearRegressor
    from latticework.models.crf import CRF
    from latticework.models.latent_svm import LatentSVM
    from latticework.models.loading import load, load_predictor
    from latticework.models.perceptron import StructuredPerceptron
    from latticework.models.svm import StructuredSVM
    from latticework.report import Comparison, compare
    from latticework.search.learner import SearchLearner
    from latticework.search.parsing.estimator import DependencyParser
    from latticework.search.tagging.estimator import SearchTagger

__version__ = "0.1.0"
__all__ = [
    "CRF",
    "Comparison",
    "Corpus",
    "DependencyParser",
    "InputError",
    "LatentSVM",
    "LinearClassifier",
    "LinearRegressor",
    "SearchLearner",
    "SearchTagger",
    "StructuredPerceptron",
    "StructuredSVM",
    "Table",
    "compare",
    "load",
    "load_predictor",
    "metrics",
    "nn",
    "optim",
    "read_corpus",
    "read_table",
    "regularisation_path",
    "search",
]

# Names resolve on first use, so that importing the package loads neither NumPy nor scikit-learn.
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
    "load_predictor": "models",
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
