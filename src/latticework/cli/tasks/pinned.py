"""`predict --pinned`: a tagger keeps the labels that a file has, and fills in the others."""

from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

from latticework.cli.files import Source
from latticework.cli.kind import Task
from latticework.cli.tasks.tagged import Tagged, tagged
from latticework.cli.tasks.tagging import Tagging
from latticework.data.corpora.blocks import Block, CorpusReader
from latticework.models.fitted.prediction import Answers


def pinned_task(model: Any, task: Task) -> Task:
    if type(task) is not Tagging or not isinstance(model, Answers):
        raise ValueError("--pinned applies to chains and segments only")
    return _PinnedTagging()


class _PinnedTagging(Tagging):
    def _open_for(
        self, model: Any, source: Source, has_labels: bool
    ) -> tuple[CorpusReader, Iterator[Block]]:
        return super()._open_for(model, source, has_labels=True)

    def _annotations(self, model: Any, blocks: list[Block], with_confidences: bool) -> list[Tagged]:
        if any(block.offsets is not None for block in blocks):
            raise ValueError("--pinned needs tokens with labels, and not texts with spans")
        known = {str(label): label for label in model.classes_}
        pins = [[_pin(label, known) for label in b.labels] for b in blocks if len(b.tokens)]
        methods = ["predict", *["predict_marginals"] * with_confidences]
        bound = {name: partial(getattr(model, name), pinned=pins) for name in methods}
        return tagged(SimpleNamespace(**bound), blocks, with_confidences)


def _pin(label: Any, known: dict[str, Any]) -> Any:
    """A|B is a choice of labels, and _ of all, unless the model has a label of that name."""
    if label is None or (text := str(label)) in known:
        return label if label is None else known[text]
    return None if text == "_" else [known.get(name, name) for name in text.split("|")]
