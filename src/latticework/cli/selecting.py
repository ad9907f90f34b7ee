"""The --least-sure flag of `predict`."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from latticework.cli.files import Source
from latticework.cli.kind import Task
from latticework.cli.tasks.tagged import located, tagged
from latticework.cli.tasks.tagging import Tagging
from latticework.data.corpora.blocks import Block
from latticework.review.picks import TOOLS
from latticework.review.selecting import Candidate, Leaders
from latticework.review.tasks import task_of
from latticework.settings import check_choice


def least_sure_of(
    model: Any, task: Task, source: Source, n: int, tool: str | None
) -> Iterator[str]:
    """Trees stay CoNLL-U, which is what their labelling tools take."""
    if not isinstance(task, Tagging):
        raise ValueError("--least-sure is for tags, spans and trees. In Python, it takes any model")
    if tool is not None:
        check_choice("--tool", tool, TOOLS)
    if (is_parser := task_of(model) == "trees") and tool is not None:
        raise ValueError(f"{tool} takes spans, not trees. Leave --tool out, and get CoNLL-U")
    leaders, numbers = Leaders(model, n), count()
    reader, chunks = task.unlabelled(model, source)
    for chunk in chunks:
        with located(source, chunk):
            leaders.offer([_candidate(next(numbers), block) for block in chunk if block.rows])
    if not is_parser:
        return leaders.selection()._lines(tool)
    parsed = tagged(model, [each.block for each in leaders.chosen], with_confidences=False)
    return (reader.annotate(*each).rstrip("\r\n") + "\n\n" for each in parsed)


def _candidate(number: int, block: Block) -> Candidate:
    text = block.string and block.string.rstrip("\r\n")
    offsets = None if block.offsets is None else list(block.offsets)
    return Candidate(number, block.tokens, text, offsets, block.line + block.rows[0], block)
