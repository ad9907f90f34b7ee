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
_KIND_OF_CLASS = {name.rpartition(".")[2]: kind for kind, name in ESTIMATORS.items()}


def estimator_type(kind: str) -> Any:
    """Imports the class, which may live in a package above this one."""
    return resolve_name(f"latticework:{ESTIMATORS[kind]}")


class RegisteredKind:
    """A class attribute that gives an estimator's kind. A user's subclass has that of its base."""

    def __get__(self, instance: object, owner: type) -> str:
        for base in owner.__mro__:
            is_ours = base.__module__.partition(".")[0] == "latticework"
            if is_ours and base.__name__ in _KIND_OF_CLASS:
                return _KIND_OF_CLASS[base.__name__]
        raise AttributeError(f"{owner.__name__} has no kind. List it in {__name__}.ESTIMATORS")
