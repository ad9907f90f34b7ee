"""The estimators, in the style of scikit-learn. Each is imported on first use."""

from importlib import import_module
from typing import Any

# For each estimator: its module, and its kind in a model file.
ESTIMATORS = {
    "CRF": ("models.crf", "crf"),
    "LinearClassifier": ("linear.classifier", "classifier"),
    "LinearRegressor": ("linear.regressor", "regressor"),
    "StructuredPerceptron": ("models.perceptron", "perceptron"),
    "StructuredSVM": ("models.svm", "svm"),
    "LatentSVM": ("models.latent_svm", "latent-svm"),
    "SearchLearner": ("search.learner", "search-task"),
    "SearchTagger": ("search.tagging.estimator", "search"),
    "DependencyParser": ("search.parsing.estimator", "parser"),
}
_HOMES = {name: module for name, (module, _) in ESTIMATORS.items()}
_HOMES |= {
    "load": "models.loading",
    "load_predictor": "models.loading",
    "regularisation_path": "linear.path",
}

__all__: list[str] = []


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"latticework.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
