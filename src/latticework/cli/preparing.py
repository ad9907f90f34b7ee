"""From a command's flags and files to an estimator and its training data."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from latticework.cli.files import Source
from latticework.cli.kind import Kind, LabelledData, Task
from latticework.cli.messages import say
from latticework.cli.values import with_labels, with_parts
from latticework.data.io.spool import Spool
from latticework.data.io.text import count, source_name
from latticework.errors import InputError


def input_files(source: Source, values: dict[str, Any]) -> list[str | Path | None]:
    return [source.path, source.labels, *(v for v in values.values() if isinstance(v, Path))]


def prepare(
    kind: Kind, sources: list[Source], values: dict[str, Any], quiet: bool, client: Any = None
) -> tuple[Any, LabelledData]:
    """The estimator that the flags describe, and its data. With a client, X holds the shards."""
    given = with_parts({k: v for k in kind.model_flags if (v := values.get(k)) is not None})
    start = _load_start(kind, given["warm_start"]) if "warm_start" in given else None
    if start is None:
        model = kind.estimator_type()(**kind.implied(sources[0]) | given)
    else:
        model = start.set_params(**given | {"warm_start": True})
    if len(sources) == 1 and client is None:
        examples = kind.task(model).read(sources[0], start)
        announce(sources[0].path, examples, quiet)
    else:
        examples = _several(kind.task(model), sources, start, quiet, client)
    given.pop("warm_start", None)
    return model.set_params(**with_labels(given, examples.labels)), examples


def announce(path: str, examples: LabelledData, quiet: bool) -> None:
    """Enough to notice at once that the wrong column was taken for the labels."""
    if quiet:
        return
    labels = sorted(map(str, examples.labels))
    shown = ", ".join(labels if len(labels) <= 4 else [*labels[:3], "..."])
    listed = f", {count(len(labels), 'label')} ({shown})" if labels else ""
    say(f"read {source_name(path)}: {examples.size}{listed}")


def _several(
    task: Task, sources: list[Source], start: Any, quiet: bool, client: Any
) -> LabelledData:
    """Each file is read twice: to agree on the columns, and then for its examples."""
    outline = partial(_outline, task, start)
    if client is None:
        outlines = list(map(outline, sources))
    else:
        from latticework.distributed.cluster import Cluster

        cluster = Cluster(client)
        sources = [source._replace(path=str(Path(source.path).absolute())) for source in sources]
        outlines = cluster.gather(cluster.spread(outline, sources))
    for source, each in zip(sources, outlines, strict=True):
        announce(source.path, each, quiet)
    labels = set().union(*(each.labels for each in outlines))
    whole = outlines[0]._replace(
        labels=labels, metadata=task.joined([o.metadata for o in outlines])
    )
    shards: list[Callable[[], Any]] = [partial(_shard, task, source, whole) for source in sources]
    return whole._replace(X=shards) if client else _stacked(whole, (read() for read in shards))


def _outline(task: Task, start: Any, source: Source) -> LabelledData:
    return task.read(source, start)._replace(X=None, y=None, weights=None, corpus=None)


def _shard(task: Task, source: Source, whole: LabelledData) -> tuple[Any, Any, Any]:
    examples = task.read_part(source, whole)
    return examples.X, examples.y, examples.weights


def _stacked(whole: LabelledData, shards: Iterator[tuple[Any, Any, Any]]) -> LabelledData:
    import numpy as np
    from scipy import sparse

    shards = chain([first := next(shards)], shards)
    if isinstance(first[0], list | Spool):
        X, y, weights = Spool(), Spool(), list[float]()
        for examples, labels, given in shards:
            X.extend(examples)
            y.extend(labels)
            weights += given or [1.0] * len(labels)
        return whole._replace(X=X.settled(), y=y.settled(), weights=weights)
    inputs, outputs, _ = zip(*(tables := list(shards)), strict=True)
    matrix: Any = (
        sparse.vstack(list(map(sparse.csr_matrix, inputs)), "csr")
        if any(map(sparse.issparse, inputs))
        else np.vstack(inputs)
    )
    own = [np.ones(len(labels)) if given is None else given for _, labels, given in tables]
    return whole._replace(X=matrix, y=np.concatenate(outputs), weights=np.concatenate(own))


def _load_start(kind: Kind, path: Path) -> Any:
    from latticework.models.loading import load

    model = load(path)
    if model._kind != kind.name:
        problem = f"`train {kind.name}` did not write it. Start from a model that it did"
        raise InputError(problem, path)
    return model
