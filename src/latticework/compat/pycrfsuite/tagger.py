"""python-crfsuite's tagger."""

import contextlib
import math
import os
import sys
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from latticework.arrays import Floats
from latticework.compat.pycrfsuite.items import Items, Labels, as_labels, as_tokens
from latticework.data.io.output import StrPath, atomic_output
from latticework.data.modelfile.crfsuite.reading import read_header
from latticework.models.fitted.crfsuite import chain_from_bytes, chain_to_bytes
from latticework.models.fitted.model import StructuredModel
from latticework.structures.chain.batch import Chains
from latticework.structures.chain.decoder import ChainDecoder
from latticework.structures.labels import Label


@dataclass(repr=False)
class ModelInfo:
    """As in the original, the header's values and the ids are strings."""

    header: dict[str, str]
    labels: dict[Label, str]
    attributes: dict[str, str]
    transitions: dict[tuple[Label, Label], float]
    state_features: dict[tuple[str, Label], float]


class ClosedError(RuntimeError, ValueError):
    """The original raises RuntimeError from `info` and `dump`, and ValueError from the rest."""


class _Scored:
    """A sequence under a model."""

    def __init__(self, model: StructuredModel, xseq: Items) -> None:
        matrix = model.encoder.transform([as_tokens(xseq, 0)])
        self.decoder = cast(ChainDecoder, model.decoder)
        self.chains = Chains(model.scorer(matrix), matrix.offsets, self.decoder.free_links.pairs)

    @cached_property
    def marginals(self) -> tuple[Floats, Floats]:
        return self.chains.marginals()


class Tagger:
    """Tags with a CRFsuite model. Each thread has its own current sequence."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        self = super().__new__(cls)  # as in the original, a subclass need not call __init__
        self._use(None)
        return self

    def _use(self, model: StructuredModel | None) -> Self:
        self._model, self._thread = model, threading.local()
        self._ids = {label: i for i, label in enumerate(model.classes if model else [])}
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_thread"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _thread=threading.local())

    def open(self, name: StrPath) -> contextlib.closing[Self]:
        """Read a model file. The result can be used in `with`, and gives this tagger."""
        path = os.fsdecode(name)
        return contextlib.closing(self._use(chain_from_bytes(Path(path).read_bytes(), path)))

    def open_inmemory(self, value: bytes) -> contextlib.closing[Self]:
        return contextlib.closing(self._use(chain_from_bytes(bytes(value), "<model bytes>")))

    def close(self) -> None:
        self._use(None)

    @property
    def _opened(self) -> StructuredModel:
        if self._model is None:
            raise ClosedError("Tagger is closed. The tagger is not opened until you call open")
        return self._model

    @property
    def _current(self) -> _Scored:
        if not hasattr(self._thread, "scored"):
            self._thread.scored = _Scored(self._opened, [])
        return self._thread.scored  # type: ignore[no-any-return]

    def labels(self) -> list[Label]:
        """In the order in which training first met them."""
        return list(self._opened.classes)

    def set(self, xseq: Items) -> None:
        """Make this the current sequence, to which `probability` and `marginal` refer."""
        self._thread.scored = _Scored(self._opened, xseq)

    def tag(self, xseq: Items | None = None) -> list[Label]:
        """The best labels of this sequence, which becomes current, or else of the current one."""
        if xseq is not None:
            self.set(xseq)
        current = self._current
        return current.decoder.outputs(current.chains)[0]

    def probability(self, yseq: Labels) -> float:
        """p(yseq | the current sequence). As in CRFsuite, it is 0 for an empty sequence."""
        log_probability = self.log_probability(yseq)
        return math.exp(log_probability) if len(self._current.chains.scores) else 0.0

    def log_probability(self, yseq: Labels) -> float:
        """The logarithm of `probability`, which does not underflow on a long sequence."""
        scores, transitions = self._current.chains.scores, self._current.chains.transitions
        path = np.array([self._id(label) for label in as_labels(yseq, len(scores), 0)], np.int64)
        score = scores[np.arange(len(path)), path].sum() + transitions[path[:-1], path[1:]].sum()
        return min(float(score - self._current.marginals[1][0]), 0.0)

    def marginal(self, y: Label, pos: int) -> float:
        """The probability of the label y at this position of the current sequence."""
        marginals = self._current.marginals[0]
        if not 0 <= pos < len(marginals):
            raise ValueError(f"the position {pos} is out of range for {len(marginals)} tokens")
        return float(marginals.item(pos, self._id(y)))

    def _id(self, label: Label) -> int:
        if label not in self._ids:
            raise RuntimeError(f"the model has no label {label!r}")  # the original's type
        return self._ids[label]

    def info(self) -> ModelInfo:
        """The header, the names and the weights, which are not rounded."""
        model = self._opened
        header = read_header(chain_to_bytes(model))._asdict()
        return ModelInfo(
            {name: _field_text(name, value) for name, value in header.items()},
            {label: str(i) for label, i in self._ids.items()},
            {name: str(i) for i, name in enumerate(model.encoder.attribute_names())},
            model.transition_features(),
            model.state_features(),
        )

    def dump(self, filename: StrPath | None = None) -> None:
        """Write the model as CRFsuite's text, to a file or to standard output."""
        content = _dump_text(self.info()).encode("utf-8", "surrogateescape")
        if filename is None:
            sys.stdout.write(content.decode("utf-8", "backslashreplace"))
            return
        with atomic_output(filename) as file:
            file.write(content)


def _field_text(name: str, value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return f"0x{value:X}" if name.startswith("off_") else str(value)


def _dump_text(info: ModelInfo) -> str:
    sections = {
        "FILEHEADER": [f"{name}: {value}" for name, value in info.header.items()],
        "LABELS": [f"{i:>5}: {label}" for label, i in info.labels.items()],
        "ATTRIBUTES": [f"{i:>5}: {name}" for name, i in info.attributes.items()],
        "TRANSITIONS": [f"(1) {a} --> {b}: {w:f}" for (a, b), w in info.transitions.items()],
        "STATE_FEATURES": [f"(0) {a} --> {b}: {w:f}" for (a, b), w in info.state_features.items()],
    }
    return "".join(
        f"{title} = {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n\n"
        for title, lines in sections.items()
    )
