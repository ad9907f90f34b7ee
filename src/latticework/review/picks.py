"""The inputs that were picked for labelling, and their records for labelling tools."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from latticework.data.corpora.marked import CharacterSpan
from latticework.data.corpora.offset_units import UTF16, in_unit
from latticework.data.corpora.tokenising import Offsets
from latticework.data.io.output import StrPath
from latticework.data.io.text import text_output
from latticework.settings import check_choice

Record = dict[str, Any]


class Pick(NamedTuple):
    """An input to label next.

    Attributes:
        example: Its position in X.
        probability: Of the whole prediction.
        input: As it was given: a string, a list of tokens, or whatever else the model takes.
        prediction: As `predict` gives it, or for a string as `predict_text` does.
        line: Its first line, if it was read from a file.
    """

    example: int
    probability: float
    input: Any
    prediction: Any
    line: int | None = None


class Shown(NamedTuple):
    """A pick as labelling tools take it. Tokens make a text with spaces between their words."""

    text: str
    offsets: Offsets
    spans: list[CharacterSpan]

    @classmethod
    def of_words(cls, words: list[str], spans: list[Any]) -> "Shown":
        """`spans` has (label, start, stop, probability), counted in tokens."""
        starts = accumulate((len(word) + 1 for word in words), initial=0)
        offsets = [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]
        return cls.of(" ".join(words), offsets, spans)

    @classmethod
    def of(cls, text: str, offsets: Offsets, spans: list[Any]) -> "Shown":
        edges = ((label, offsets[a][0], offsets[b - 1][1], p) for label, a, b, p in spans)
        return cls(text, offsets, [CharacterSpan(x, a, b, text[a:b], p) for x, a, b, p in edges])


class Selection(list[Pick]):
    """What `least_sure` returns: a list of `Pick`, the least sure first.

    Args:
        iterable: As for a list. Only the picks that `least_sure` made have records.
    """

    _shown: dict[int, Any]  # by example, a `Shown` as a plain tuple, which a pickle may hold
    _labels_key: str | None = None  # in our JSON Lines of tokens, if that has a form for them

    def records(self, tool: str | None = None) -> list[Record]:
        """A JSON object for each pick, with the prediction as its labels, to be corrected.

        Args:
            tool: "doccano", "label-studio" or "prodigy". None is the JSON Lines that `read_corpus`
                reads: a text with its spans, or tokens with their labels.

        Returns:
            The records, the least sure first.

        Raises:
            ValueError: Unless the model gives tags or spans, and for a tool, reads words.
        """
        if self._labels_key is None:
            raise ValueError("records are for tags and spans. Use each pick's input and prediction")
        shown = {example: Shown(*fields) for example, fields in self._shown.items()}
        if tool is None:
            return [_own(pick, shown.get(pick.example), self._labels_key) for pick in self]
        record = TOOLS[check_choice("tool", tool, TOOLS)]
        if any(pick.example not in shown for pick in self):
            raise ValueError(f"{tool} shows words, but these tokens are features. Name no tool")
        return [record(shown[pick.example], _notes(pick)) for pick in self]

    def save(self, path: StrPath, tool: str | None = None) -> None:
        """Write the `records` in UTF-8: for Label Studio as one array, and else one on each line.

        Args:
            path: The file. Label Studio wants a name that ends in .json.
            tool: As for `records`.
        """
        with text_output(path, "utf-8") as write:
            write("".join(self._lines(tool)))

    def _lines(self, tool: str | None) -> Iterator[str]:
        lines = map(_as_json, self.records(tool))
        if tool == "label-studio":
            return iter(["[\n", ",\n".join(lines), "\n]\n"])
        return (line + "\n" for line in lines)


def _as_json(record: Record) -> str:
    """In ASCII if some character could pass for the end of a line, or steer a terminal."""
    dumps = partial(json.dumps, record, default=lambda value: value.tolist())
    return line if (line := dumps(ensure_ascii=False)).isprintable() else dumps()


def _notes(pick: Pick) -> Record:
    place = {"example": pick.example} if pick.line is None else {"line": pick.line}
    return place | {"probability": float(f"{pick.probability:.4g}")}


def _own(pick: Pick, shown: Shown | None, key: str) -> Record:
    notes = {"meta": _notes(pick)}
    if shown is None:
        return {"tokens": pick.input, key: pick.prediction} | notes
    if isinstance(pick.input, str):
        return {"text": shown.text, "spans": list(map(_span, shown.spans))} | notes
    rows = [(token,) if isinstance(token, str) else token for token in pick.input]
    words, *columns = map(list, zip(*rows, strict=True))
    tokens = {"tokens": words} | ({"columns": columns} if columns else {})
    if not isinstance(rows[0][-1], str):  # Each token has its own features.
        tokens = {"tokens": rows}
    return {"text": shown.text, **tokens, key: pick.prediction} | notes


def _span(span: CharacterSpan) -> Record:
    record = {"start": span.start, "end": span.stop, "text": span.text, "label": str(span.label)}
    return record | {"confidence": span.probability and round(span.probability, 4)}


def _doccano(shown: Shown, notes: Record) -> Record:
    """It keeps further keys and exports them again, so spans must stand under "label" alone."""

    def counted(offset: int) -> int:
        return in_unit(shown.text, offset, UTF16)

    spans = [[counted(span.start), counted(span.stop), str(span.label)] for span in shown.spans]
    return {"text": shown.text, "label": spans} | notes


def _label_studio(shown: Shown, notes: Record) -> Record:
    """For a project with <Labels name="label" toName="text">, as its NER template has."""
    names = {"from_name": "label", "to_name": "text", "type": "labels"}
    values = (
        {"start": span.start, "end": span.stop, "text": span.text, "labels": [str(span.label)]}
        for span in shown.spans
    )
    result = [names | {"value": value} for value in values]
    prediction = {"model_version": "latticework", "score": notes["probability"], "result": result}
    return {"data": {"text": shown.text} | notes, "predictions": [prediction]}


def _prodigy(shown: Shown, notes: Record) -> Record:
    """With our tokens, since it refuses a span that ends inside one of its own."""
    text, offsets = shown.text, shown.offsets
    tokens = [
        {"text": text[a:b], "start": a, "end": b, "id": t, "ws": text[b : b + 1].isspace()}
        for t, (a, b) in enumerate(offsets)
    ]
    firsts, lasts = ({edges[side]: t for t, edges in enumerate(offsets)} for side in (0, 1))
    spans = [
        _span(span) | {"token_start": firsts[span.start], "token_end": lasts[span.stop]}
        for span in shown.spans
    ]
    return {"text": text, "tokens": tokens, "spans": spans, "meta": notes}


TOOLS: dict[str, Callable[[Shown, Record], Record]] = {
    "doccano": _doccano,
    "label-studio": _label_studio,
    "prodigy": _prodigy,
}
