"""Opening a model file of any kind."""

import os
from importlib import import_module
from typing import Any, BinaryIO

from latticework.data.modelfile.container import StoredModel, opened, parse_model, starts_with
from latticework.data.modelfile.crfsuite.layout import MAGIC as CRFSUITE_MAGIC
from latticework.errors import InputError
from latticework.models.fitted.conventions import taken_from
from latticework.models.fitted.model import StructuredModel
from latticework.models.fitted.prediction import CRFPredictor, StructuredPredictor
from latticework.models.kinds import ESTIMATORS, estimator_type
from latticework.structures import BUILT_IN
from latticework.structures.names import as_structure

_STRUCTURED_KINDS = ("crf", "svm", "perceptron", "latent-svm")


def load(
    path: str | os.PathLike[str] | bytes | BinaryIO,
    *,
    structure: Any = None,
    task: Any = None,
    encoder: Any = None,
    loss: Any = None,
    **modules: Any,
) -> Any:
    """The estimator that `save` wrote. A binary model of CRFsuite gives a `CRF`.

    A file holds no code, so a model that was fitted with your own needs that handed back.

    Args:
        path: The file's path, its bytes, or a binary file.
        structure: Your own structure.
        task: The task of a `SearchLearner`.
        encoder: Your own module in a `NeuralTagger` or a `Seq2Seq`.
        loss: The `LinearLoss` of a linear model.
        **modules: Your `decoder_cell` of a `Seq2Seq`, or `feature_network` and `energy` of an
            `EnergyNetwork`. A copy of each module gets the trained weights.

    Returns:
        The fitted estimator, with its settings.

    Raises:
        InputError: The file is no model, or it needs other code than was given.

    Examples:
        >>> import latticework as lw
        >>> lw.CRF().fit([["Ada", "left"]], [["B-PER", "O"]]).save("ner.lw")
        >>> lw.load("ner.lw").predict([["Ada"]])
        [['B-PER']]
    """
    given = {"structure": structure, "task": task, "encoder": encoder, "loss": loss, **modules}
    return _open(path, given, wants_estimator=True)


def load_predictor(
    path: str | os.PathLike[str] | bytes | BinaryIO,
    *,
    structure: Any = None,
    task: Any = None,
    encoder: Any = None,
    loss: Any = None,
    **modules: Any,
) -> Any:
    """As `load`, but for prediction alone, which starts sooner and takes less memory.

    Args:
        path, structure, task, encoder, loss, modules: As for `load`.

    Returns:
        For a linear tagger, a plain object with its estimator's methods of prediction, which
        imports neither scikit-learn, SciPy nor Numba. For another model, the estimator itself.

    Raises:
        InputError: As for `load`.
    """
    given = {"structure": structure, "task": task, "encoder": encoder, "loss": loss, **modules}
    return _open(path, given, wants_estimator=False)


def _open(path: Any, given: dict[str, Any], wants_estimator: bool) -> Any:
    code = {name: value for name, value in given.items() if value is not None}
    with opened(path) as (file, name):
        if starts_with(file, CRFSUITE_MAGIC):
            for argument in code:
                raise InputError(f"the model takes no {argument}. Leave that argument out", name)
            return _from_crfsuite(file.read(), name, wants_estimator)
        stored = parse_model(file, name)
    try:
        predictor = None if wants_estimator or code else _predictor(stored)
        return predictor or _estimator_type(stored)._restore(stored, code)
    except (ImportError, InputError):
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        problem = f"the model is damaged ({error}). Copy it again, or train it again"
        raise InputError(problem, name) from error


def _from_crfsuite(content: bytes, name: str, wants_estimator: bool) -> Any:
    from latticework.models.fitted.crfsuite import read_crfsuite

    if wants_estimator:
        return load_crfsuite(content, name)
    return CRFPredictor._of(read_crfsuite(content, name), "crf", {})


def load_crfsuite(content: bytes, name: str, encoding: str = "utf-8") -> Any:
    """The `CRF` that tags as CRFsuite does with this file. It has no record of its fit."""
    from latticework.models.fitted.crfsuite import read_crfsuite

    crf: Any = estimator_type("crf")(tag_constraints=False)
    crf._model, crf.metadata_, crf.history_ = read_crfsuite(content, name, encoding), {}, []
    crf.objective_ = crf.gap_ = crf.n_passes_ = crf.converged_ = crf.seconds_ = None
    return crf


def _predictor(stored: StoredModel) -> Any:
    """None unless the model has a plain predictor."""
    arrays = dict(stored.arrays)
    conventions = taken_from(stored.header, arrays)
    if predictor := _without_conventions(stored.kind, stored.header, arrays):
        predictor._conventions = conventions
    return predictor


def _without_conventions(kind: str, header: dict[str, Any], arrays: dict[str, Any]) -> Any:
    if kind == "search":  # which lives in a package above this one
        tagging = import_module("latticework.search.tagging.predictor")
        model = tagging.TaggerModel.from_state(header["model"], arrays)
        return tagging.SearchPredictor._of(model, kind, header)
    name = header["settings"].get("structure", "chain") if kind in _STRUCTURED_KINDS else ""
    if name.partition(":")[0] not in BUILT_IN:
        return None
    if (structure := as_structure(name)).takes != "tokens":
        return None
    model = StructuredModel.from_state(header["model"] | {"structure": structure}, arrays)
    return (CRFPredictor if kind == "crf" else StructuredPredictor)._of(model, kind, header)


def _estimator_type(stored: StoredModel) -> Any:
    if stored.kind in ESTIMATORS:
        return estimator_type(stored.kind)
    problem = f"this release has no model of kind {stored.kind!r}. Upgrade latticework"
    if stored.kind == "checkpoint":
        problem = "this is a checkpoint, not a model. Run the same training again to finish it"
    raise InputError(problem, stored.name)
