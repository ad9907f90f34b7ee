"""Chain models to and from CRFsuite's model file."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latticework.arrays import Floats, Ints, offsets_from_lengths
from latticework.data.modelfile.crfsuite.layout import (
    FEATURE,
    MAGIC,
    STATE,
    TRANSITION,
    CrfsuiteModel,
)
from latticework.data.modelfile.crfsuite.reading import UnpackedModel, unpack_model
from latticework.data.modelfile.crfsuite.writing import pack_model
from latticework.errors import InputError
from latticework.features.encoder import FeatureEncoder
from latticework.features.sequences import DESCRIPTIONS
from latticework.features.strings import Strings
from latticework.features.vocabulary import AttributeTable
from latticework.limits import check_labels
from latticework.models.fitted.model import StructuredModel
from latticework.scoring.layout import Shape, WeightLayout
from latticework.structures.chain.structure import Chain
from latticework.structures.labels import Label
from latticework.structures.names import kind_of

# The weight of a transition that the tag scheme forbids. Its exponential is exactly zero.
_FORBIDDEN = -1e4


def read_crfsuite(content: bytes, name: str, encoding: str = "utf-8") -> StructuredModel:
    model = chain_from_bytes(content, name, encoding)
    texts: list[str | bytes] = [*map(str, model.classes), model.encoder.table.names.blob.tobytes()]
    for text in texts:
        if not _is_text(text):
            warnings.warn(
                f"{name}: some names in the model are not {encoding}, and will match no text. "
                "Convert it with `latticework convert --encoding`, naming the training data's",
                stacklevel=2,
            )
            break
    return model


def _is_text(text: str | bytes) -> bool:
    try:
        text.encode() if isinstance(text, str) else text.decode()
    except UnicodeError:
        return False
    return True


def chain_from_bytes(content: bytes, name: str, encoding: str = "utf-8") -> StructuredModel:
    """Bytes of a name that are not in the encoding are kept, and match a key given as bytes."""
    if not content.startswith(MAGIC):
        raise InputError("not a CRFsuite model. Give a file that CRFsuite's training wrote", name)
    try:
        stored = unpack_model(content)
        if not stored.labels:
            raise InputError("the model has no labels. Train it again, on some data", name)
        check_labels(stored.labels.count(0), "labels in the model", name)
        return _chain(stored, encoding)
    except InputError:
        raise
    except ValueError as error:
        problem = f"the CRFsuite model is damaged or cut short ({error}). Copy it again"
        raise InputError(problem, name) from error


def _chain(stored: UnpackedModel, encoding: str) -> StructuredModel:
    labels, attributes = (
        text.decode(encoding, "surrogateescape") for text in (stored.labels, stored.attributes)
    )
    classes: list[Label] = list(labels.split("\0")[:-1])
    names = Strings.ended_by_nul(attributes)
    features, n_labels = stored.features, len(classes)
    pairs, transitions = (_sorted(features[features["type"] == k]) for k in (STATE, TRANSITION))
    if len(set(classes)) < n_labels:
        raise ValueError("a label is repeated")
    indptr = offsets_from_lengths(np.bincount(pairs["source"], minlength=names.size))
    layout = WeightLayout(
        Shape(n_labels, (n_labels, n_labels)), indptr, pairs["label"].astype(np.int32)
    )
    weights = np.zeros(layout.n_weights)
    matrix, _, pair_weights = layout.split(weights)
    matrix[transitions["source"], transitions["label"]] = transitions["weight"]
    pair_weights[:] = pairs["weight"]
    encoder = FeatureEncoder("attributes", AttributeTable(names))
    return StructuredModel(encoder, layout, weights, Chain().with_classes(classes))


def _sorted(features: NDArray[Any]) -> NDArray[Any]:
    keys = features["source"].astype(np.int64) << 16 | features["label"]
    if (np.diff(keys) > 0).all():  # as CRFsuite writes them
        return features
    order = np.argsort(keys, kind="stable")
    if not np.diff(keys[order]).all():
        raise ValueError("a feature is repeated")
    return features[order]


def export_crfsuite(estimator: Any, encoding: str = "utf-8") -> bytes:
    """The file with which CRFsuite tags as the estimator does, as far as its format allows."""
    model = estimator._fitted
    if kind_of(getattr(model, "structure", None)) is not Chain or model.structure.n_states > 1:
        raise ValueError(
            "CRFsuite's format holds only a chain model of kind crf, svm or perceptron"
        )
    if model.encoder.kind == "sparse" or model.encoder.n_dense:
        found = "dense vectors" if model.encoder.n_dense else DESCRIPTIONS[model.encoder.kind]
        raise ValueError(
            f"the model was trained on {found}, and CRFsuite knows only named attributes. "
            "Train on words, or on feature dicts or lists"
        )
    if model.encoder.has_extras:
        raise ValueError(
            "the model's tokens are words with further features, whose values `attributes` cannot "
            "pass on to CRFsuite. Train on feature dicts alone, or on words alone"
        )
    model, rules = _as_plain(model), estimator._rules()
    if rules.at_most_once or any(None in pair for pair in rules.forbidden_transitions):
        raise ValueError(
            "CRFsuite's format cannot hold at_most_once, nor forbidden_transitions at the ends of "
            "a sequence. Leave those rules out"
        )
    (pairs, ends), n_labels = model.decoder.links(rules), len(model.classes)
    pairs = pairs[:, :n_labels]
    model = _with_transitions(model.anonymous(), np.where(np.isinf(pairs), _FORBIDDEN, pairs))
    if ends is not None and ends[:, :n_labels].any():
        warnings.warn(
            "CRFsuite cannot limit the first and last tag of a sequence, so it will tag as "
            "this model does with constrain_ends=False",
            stacklevel=2,
        )
    return chain_to_bytes(model, encoding)


def _as_plain(model: Any) -> Any:
    """A chain whose pairs only share weights has the same scores as a plain one."""
    if type(structure := model.structure) is Chain:
        return model
    for is_beyond, what, remedy in (
        (structure.order > 1, "triples of labels", "--structure chain"),
        (model.further, "transitions that depend on the input", "a bare B in the template"),
        (structure.component_names, "weights for parts of labels", "--structure chain:share=false"),
    ):
        if is_beyond:
            raise ValueError(f"CRFsuite's format cannot hold {what}. Train with {remedy}")
    plain = Chain().with_classes(model.classes, scheme=structure.scheme)
    transitions = model.decoder.transitions[: len(model.classes)]
    return replace(_with_transitions(model, transitions), structure=plain)


def _with_transitions(model: StructuredModel, transitions: Floats) -> StructuredModel:
    """Also for a model whose template has no B line, which its tag scheme still constrains."""
    old = model.layout
    layout = WeightLayout(Shape(old.n_labels, transitions.shape), old.indptr, old.labels)
    weights = np.append(transitions, old.split(model.weights)[2])
    return replace(model, layout=layout, weights=weights)


def chain_to_bytes(model: StructuredModel, encoding: str = "utf-8") -> bytes:
    model = model.pruned()
    layout, nonzero = model.layout, np.nonzero(model.shared)
    pairs = _features(STATE, layout.attributes, layout.labels, layout.split(model.weights)[2])
    transitions = _features(TRANSITION, nonzero[0], nonzero[1], model.shared[nonzero])
    labels = encoded_names(map(str, model.classes), encoding)
    attributes = encoded_names(model.encoder.attribute_names(), encoding)
    return pack_model(CrfsuiteModel(labels, attributes, np.concatenate([pairs, transitions])))


def _features(kind: int, sources: Ints, labels: Ints, weights: Floats) -> NDArray[Any]:
    features = np.empty(len(weights), FEATURE)
    features["type"], features["source"] = kind, sources
    features["label"], features["weight"] = labels, weights
    return features


def encoded_names(names: Iterable[str], encoding: str = "utf-8") -> list[bytes]:
    """Raises ValueError for a name that CRFsuite's format cannot hold."""
    try:
        encoded = [name.encode(encoding, "surrogateescape") for name in names]
    except UnicodeEncodeError as error:
        raise ValueError(f"the name {error.object!r} cannot be written in {encoding}") from None
    if b"\0" in b"".join(encoded):
        name = next(name for name in encoded if b"\0" in name)
        raise ValueError(f"the name {name!r} has a NUL, which ends a name in CRFsuite. Replace it")
    if len(set(encoded)) < len(encoded):
        raise ValueError("two names, such as the labels 1 and '1', are the same in CRFsuite")
    return encoded
