"""What a model file holds, for `inspect` and the report."""

import io
import math
import textwrap
from typing import Any, Self

from latticework.data.io.output import StrPath
from latticework.data.modelfile.container import StoredModel, parse_model, read_content
from latticework.data.modelfile.crfsuite.layout import MAGIC as CRFSUITE_MAGIC
from latticework.errors import InputError
from latticework.models.base import USER_CODE
from latticework.models.loading import load
from latticework.models.saved_settings import from_json
from latticework.progress.terminal import printable, text_table
from latticework.report import weights
from latticework.report.fit_record import fit_figures, fit_summary

_KINDS: dict[str, tuple[str, Any]] = {  # what each is, and what names its weights
    "crf": ("conditional random field", weights.structured_weights),
    "svm": ("structured SVM", weights.structured_weights),
    "perceptron": ("structured perceptron", weights.structured_weights),
    "latent-svm": ("latent structured SVM", weights.structured_weights),
    "classifier": ("linear classifier", weights.linear_weights),
    "regressor": ("linear regressor", weights.linear_weights),
    "search": ("tagger that learns to search", weights.policy_weights),
    "search-task": ("policy for a search task", None),
    "parser": ("dependency parser", None),
    "neural": ("neural tagger", None),
    "energy": ("energy network", None),
    "seq2seq": ("sequence-to-sequence network", None),
}
_OF_THE_RUN = "verbose", "warm_start", "checkpoint"
_WIDTH = 84
_PRINTED_LABELS = 50


class Overview:
    """Networks and models of a user's own code are read from their arrays, and never built."""

    def __init__(self, content: bytes, name: str, estimator: Any = None) -> None:
        self.name, self.n_bytes = name, len(content)
        self.is_crfsuite = content.startswith(CRFSUITE_MAGIC)
        if self.is_crfsuite:
            estimator = _load(content, name)
            content = _saved(estimator)
        stored = parse_model(io.BytesIO(content), name)
        if stored.kind not in _KINDS:
            _load(content, name)  # which says why it cannot
        self.kind = stored.kind
        self.title, read_weights = _KINDS.get(stored.kind, (stored.kind, None))
        try:
            self._read(stored)
            is_own = USER_CODE in self.settings.values()
            if is_own and "pair_weights" in stored.arrays:
                self.weights = weights.structured_weights(stored, None, self.labels)
            elif is_own and read_weights is weights.linear_weights:
                self.weights = weights.linear_weights(stored, None, self.labels)
            elif is_own or read_weights is None:
                self.weights = weights.stored_weights(stored, self.labels)
            else:
                self.weights = read_weights(stored, estimator or _load(content, name), self.labels)
        except InputError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            problem = f"the model is damaged ({error}). Copy it again, or train it again"
            raise InputError(problem, name) from error

    @classmethod
    def of_file(cls, path: StrPath) -> Self:
        return cls(*read_content(path))

    @classmethod
    def of_estimator(cls, estimator: Any, name: str) -> Self:
        return cls(_saved(estimator), name, estimator)

    def _read(self, stored: StoredModel) -> None:
        header, record = stored.header, stored.header["fit"]
        self.labels = weights.label_names(stored)
        self.scheme: str | None = header["model"].get("scheme")
        self.history: list[dict[str, Any]] = list(record["history"])
        self.settings: dict[str, Any] = {}
        self.fit, self.fit_text = None, "no record of its training or its settings"
        if record["n_passes"] is not None:  # CRFsuite's files keep none.
            given = {k: v for k, v in header["settings"].items() if k not in _OF_THE_RUN}
            self.settings = {name: _plain(from_json(value)) for name, value in given.items()}
            self.fit = fit_figures(record)
            self.fit_text = fit_summary(self.fit, has_optimum="tol" in given)

    @property
    def size(self) -> str:
        unit, scale = ("MB", 1e6) if self.n_bytes >= 1e6 else ("kB", 1e3)
        return f"{self.n_bytes / scale:,.1f} {unit}, {self.weights.count:,} non-zero weights"

    @property
    def shown_settings(self) -> dict[str, str]:
        """Without those that are not set, and with a template by its length."""
        shown = {name: str(value) for name, value in self.settings.items() if value is not None}
        if "template" in shown:
            shown["template"] = f"({len(shown['template'].splitlines())} lines)"
        return shown

    def as_dict(self, top: int) -> dict[str, Any]:
        transitions, features, count = self.weights
        pairs = transitions.strongest(top) if transitions else []
        by_label = features.strongest(top) if features else {}
        return {
            "kind": self.kind,
            "format": "crfsuite" if self.is_crfsuite else "latticework",
            "bytes": self.n_bytes,
            "weights": int(count),
            "settings": self.settings,
            "fit": self.fit,
            "labels": self.labels,
            "scheme": self.scheme,
            "transitions": [{"from": a, "to": b, "weight": weight} for a, b, weight in pairs],
            "features": {
                label: [{"feature": name, "weight": weight} for name, weight in found]
                for label, found in by_label.items()
            },
        }

    def as_text(self, top: int) -> str:
        return "\n\n".join([self._facts(), *self._transitions(top), self._features(top)])

    def _facts(self) -> str:
        origin = ", in CRFsuite's format" if self.is_crfsuite else ""
        facts = {
            "kind": [f"{self.kind}: a{'n' * (self.title[0] == 'e')} {self.title}{origin}"],
            "size": [self.size],
            "training": self.fit_text.splitlines(),
            "settings": _wrapped([f"{k}={v}" for k, v in self.shown_settings.items()]),
            f"labels ({len(self.labels)})": _wrapped(self.labels),
            "tag scheme": [self.scheme] if self.scheme else [],
        }
        rows = [(key * (i == 0), line) for key in facts for i, line in enumerate(facts[key])]
        return text_table(rows, "<<")

    def _transitions(self, top: int) -> list[str]:
        if not (transitions := self.weights.transitions):
            return []
        title, heads = "strongest transitions", ("from", "to", "weight")
        if transitions.of_sets:
            title, heads = "strongest pairs of labels", ("label", "with", "weight")
        rows = [(a, b, f"{weight:+.4g}") for a, b, weight in transitions.strongest(top)]
        return [f"{title}\n{text_table([heads, *rows], '<<>')}"]

    def _features(self, top: int) -> str:
        if not (features := self.weights.features):
            return "the weights of this model's features have no names"
        by_label = list(features.strongest(top).items())
        rows = [
            (label * (i == 0), f"{weight:+.4g}", name)
            for label, found in by_label[:_PRINTED_LABELS]
            for i, (name, weight) in enumerate(found)
        ]
        text = f"strongest features\n{text_table([('label', 'weight', 'feature'), *rows], '<><')}"
        rest = len(by_label) - _PRINTED_LABELS
        return f"{text}\nand {rest} more labels, which --json lists" if rest > 0 else text


def _load(content: bytes, name: str) -> Any:
    stream: Any = io.BytesIO(content)
    stream.name = name
    return load(stream)


def _saved(estimator: Any) -> bytes:
    estimator.save(stream := io.BytesIO())
    return stream.getvalue()


def _plain(value: Any) -> Any:
    """A setting as strict JSON holds it. A solver, a penalty or a table is its Python text."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, str | int | float | None) else repr(value)


def _wrapped(items: list[str]) -> list[str]:
    """Lines that break only between items."""
    text = ", ".join(printable(item).replace(" ", "\0") for item in items)
    lines = textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]
