"""The registry of estimators. A kind is the name in a model file and after `latticework train`."""

from pkgutil import resolve_name
from typing import Any

# Each kind's public name under `latticework`. Saved models hold the kinds, so those never change.
ESTIMATORS = {
    "crf": "CRF",
    "svm": "StructuredSVM",
    "perceptron": "StructuredPerceptron",
    "latent-svm": "LatentSVM",
    "search": "SearchTagger",
    "search-task": "SearchLearner",
    "parser": "DependencyParser",
    "classifier": "LinearClassifier",
    "regressor": "LinearRegressor",
    "neural": "nn.NeuralTagger",
    "energy": "nn.EnergyNetwork",
    "seq2seq": "nn.Seq2Seq",
}


def estimator_type(kind: str) -> Any:
    """Imports the class, which may live in a package above this one."""
    return resolve_name(f"latticework:{ESTIMATORS[kind]}")
