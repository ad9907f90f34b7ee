"""Labelling the nodes of graphs, which come as JSON Lines."""

from collections.abc import Iterator
from typing import Any

from latticework.cli import options
from latticework.cli.files import Source
from latticework.cli.kind import LabelledData, Scores, Task, Wanted, Watcher
from latticework.cli.tasks.tagged import located
from latticework.data.corpora.blocks import chunks
from latticework.data.corpora.jsonl.format import with_predictions
from latticework.data.graphs import GraphRecord, read_graphs
from latticework.data.io.text import count
from latticework.errors import InputError
from latticework.models.fitted.text import has_probabilities

_CHUNK_CHARACTERS = 2_000_000


class NodeLabelling(Task):
    """A model's metadata has the key of the labels, and the marker of an unlabelled node."""

    def read(self, source: Source, start: Any = None) -> LabelledData:
        return _examples(source, {} if start is None else start.metadata_)

    def read_dev(self, path: str, source: Source, training: LabelledData) -> LabelledData:
        return _examples(source.like(path), training.metadata)

    def predict(self, model: Any, source: Source, wanted: Wanted) -> Iterator[str]:
        wanted.refuse_lists()
        if wanted.confidences and not has_probabilities(model):
            raise ValueError("this model has no probabilities for --confidence")
        for record, *found in _predicted(model, source, _records(source, None), wanted.confidences):
            yield record.text if record.x is None else with_predictions(record.text, *found)

    def evaluate(self, model: Any, source: Source, watcher: Watcher) -> Scores:
        records = _records(source, _settings(source, model.metadata_))
        is_rated = watcher.wants_confidences and has_probabilities(model)
        n_right = n_nodes = n_graphs = 0
        for record, predicted, confidences in _predicted(model, source, records, is_rated):
            if gold := record.labels:
                nodes = list(map(str, range(len(gold))))
                watcher.tags(record.line, nodes, gold, predicted, confidences)
                pairs = zip(gold, predicted, strict=True)
                hits = [str(truth) == str(guess) for truth, guess in pairs if truth is not None]
                n_right, n_nodes, n_graphs = n_right + sum(hits), n_nodes + len(hits), n_graphs + 1
        if not n_nodes:
            raise _unlabelled(source)
        figures = {"accuracy": n_right / n_nodes, "nodes": n_nodes, "graphs": n_graphs}
        size = f"{n_right:,} of {count(n_nodes, 'node')}, in {count(n_graphs, 'graph')}"
        return Scores(figures, f"accuracy: {n_right / n_nodes:.2%} ({size})")


def _settings(source: Source, metadata: dict[str, Any]) -> dict[str, Any]:
    key = source.label_column or metadata.get("label_column") or "labels"
    return {"label_column": key, "unlabelled": source.unlabelled or metadata.get("unlabelled")}


def _records(source: Source, settings: dict[str, Any] | None) -> Iterator[GraphRecord]:
    """Without `settings`, the labels are not read."""
    source.allow_only((*options.TEXT, "label_column", "unlabelled"), "graphs")
    if source.format not in (None, "jsonl"):
        raise ValueError(f"the format of graphs is jsonl, not {source.format!r}")
    key, marker = settings.values() if settings else (None, None)
    return read_graphs(source.path, source.encoding, key, marker)


def _examples(source: Source, metadata: dict[str, Any]) -> LabelledData:
    settings = _settings(source, metadata)
    pairs = [(r.x, r.labels or []) for r in _records(source, settings) if r.x is not None]
    X, y = [x for x, _ in pairs], [labels for _, labels in pairs]
    if not (labels := set().union(*y) - {None}):
        raise _unlabelled(source)
    sizes = len(X), sum(map(len, y)), sum(len(x[1]) for x in X)
    size = ", ".join(map(count, sizes, ("graph", "node", "edge")))
    return LabelledData(X, y, size, labels, {"format": "jsonl", **settings})


def _predicted(
    model: Any, source: Source, records: Iterator[GraphRecord], is_rated: bool
) -> Iterator[tuple[GraphRecord, Any, Any]]:
    """Each record with its predicted labels, and their marginals or None."""
    columns = {label: j for j, label in enumerate(model.classes_)}
    for chunk in chunks(records, _CHUNK_CHARACTERS, lambda record: len(record.text)):
        X = [record.x for record in chunk if record.x is not None]
        with located(source, chunk, "graphs"):
            predicted = iter(model.predict(X))
            marginals = iter(model.predict_marginals(X) if is_rated else ())
        for record in chunk:
            labels, confidences = None if record.x is None else next(predicted), None
            if is_rated and labels is not None:
                rows = zip(next(marginals).tolist(), labels, strict=True)
                confidences = [row[columns[label]] for row, label in rows]
            yield record, labels, confidences


def _unlabelled(source: Source) -> InputError:
    return InputError("no node has a label. Give labelled graphs", source.name)
