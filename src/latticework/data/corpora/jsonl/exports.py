"""What the records of doccano, Label Studio, Prodigy and spaCy say about a text and its spans.

A fault is a ValueError, to which the caller adds the place.
"""

from collections import defaultdict
from typing import Any, Literal, NamedTuple, TypeAlias

from latticework.data.corpora.offset_units import CHARACTERS, UTF16, TextSpan

Record: TypeAlias = dict[str, Any]
# Whether the spans are all that the text has, only some of them, or not to be used.
Extent: TypeAlias = Literal["all", "some", "none"]

_SPAN_KEYS = ("spans", "entities", "ents", "label", "labels")
SPAN_SHAPE = 'a span is [start, end, "LABEL"] or {"start": 0, "end": 3, "label": "LABEL"}'
# What Label Studio's JSON-MIN adds to a task's own data.
_BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")


class LabelledText(NamedTuple):
    text: str
    spans: list[TextSpan] | None  # None if the record has no key for them
    extent: Extent | None  # None if the record does not say that it was labelled
    unit: str | None  # in which its tool counts offsets, if the keys tell the tool


def as_record(value: Any) -> Record | None:
    """One flat object, whichever tool wrote the value. None if it is no record."""
    match value:
        case [str(text), dict(annotations)]:  # spaCy's training pair
            return {"text": text, "ents": annotations.get("entities")} | annotations
        case {"data": dict(data)} if "text" not in value and "tokens" not in value:
            return _label_studio_task(value, data) | {"predicted": value.get("predicted")}
        case {"spans": dict(groups)}:  # spaCy's Doc.to_json
            only = next(iter(groups.values())) if len(groups) == 1 else None
            return {**value, "spans": None if value.get("ents") else only, **groups}
    return value if isinstance(value, dict) else None


def spacy_sentences(value: Any) -> list[Record] | None:
    """The sentences of a document in spaCy's training JSON, as records with tokens."""
    if not isinstance(value, dict) or value.keys() - {"id"} != {"paragraphs"}:
        return None
    sentences = [
        _objects(sentence.get("tokens"))
        for paragraph in _objects(value["paragraphs"])
        for sentence in _objects(paragraph.get("sentences"))
    ]
    keys = {"tokens": "orth", "labels": "ner"} | {key: key for key in ("ner", "tag", "pos", "dep")}
    return [
        {name: [_spacy_value(t, key) for t in tokens] for name, key in keys.items()}
        for tokens in sentences
    ]


def _spacy_value(token: Record, key: str) -> Any:
    value = token.get(key)
    return None if value == "" or (key, value) == ("ner", "-") else value


def text_of(record: Record) -> str | None:
    """Early doccano says "data". In Label Studio, the project chooses the key."""
    for key in ("text", "data"):
        if isinstance(text := record.get(key), str):
            return text
    if "annotation_id" not in record:
        return None
    keys = [key for key in record if isinstance(record[key], str) and key not in _BOOKKEEPING]
    if len(keys) > 1:
        raise ValueError(f'the text may be any of {_listed(keys)}. Rename its key to "text"')
    return record[keys[0]] if keys else None


def labelled_text(record: Record, text: str, key: str | None) -> LabelledText:
    key = key or _span_key(record)
    spans = None if key is None or record.get(key) is None else spans_under(record, key)
    extent = _extent(record)
    if record.get("answer") == "reject":
        spans = spans and []
    elif extent == "some" and not record.get(key or "spans"):
        extent = "all"  # Prodigy asked whether the text has no span at all.
    return LabelledText(text, spans, extent, _unit(record))


def has_spans(record: Record) -> bool:
    """Whether a usual key holds spans, and not a label for each token."""
    values = (record.get(key) for key in _SPAN_KEYS)
    return any(value == [] or _holds_spans(value) for value in values)


def _span_key(record: Record) -> str | None:
    """A usual key that holds spans, or else the only key that does, or else a usual one."""
    filled = [key for key, value in record.items() if key != "predicted" and _holds_spans(value)]
    if usual := [key for key in _SPAN_KEYS if key in filled]:
        return usual[0]
    present = [key for key in _SPAN_KEYS if isinstance(record.get(key), list)]
    if empty := [key for key in present if not record[key]]:
        return empty[0]
    if len(filled) > 1:
        raise ValueError(f"there are spans under {_listed(filled)}. Choose with --label-column")
    return next(iter(filled + present), None)


def spans_under(record: Record, key: str) -> list[TextSpan]:
    """Without those that were rejected one by one, as Prodigy allows."""
    if not isinstance(spans := record.get(key), list):
        raise ValueError(f'"{key}" must be an array, which may be empty, and {SPAN_SHAPE}')
    accepted = [
        s for s in spans if not isinstance(s, dict) or s.get("answer", "accept") == "accept"
    ]
    for span in accepted:
        if as_span(span) is None:
            raise ValueError(f"{SPAN_SHAPE}, not {span!r:.60}")
    return list(filter(None, map(as_span, accepted)))


def merge_answers(texts: dict[int, LabelledText]) -> dict[int, LabelledText]:
    """Prodigy writes a record for each yes or no. A text's first record gets all that it accepted,
    unless the text was also labelled in full. Keys are the places of the records."""
    answers: dict[str, list[int]] = defaultdict(list)
    for place, each in texts.items():
        if each.extent == "some":
            answers[each.text].append(place)
    in_full = {each.text for each in texts.values() if each.extent == "all" and each.spans}
    merged = dict(texts)
    for text, places in answers.items():
        spans = [span for place in places for span in merged.pop(place).spans or ()]
        extent: Extent = "some" if spans and text not in in_full else "none"
        merged[places[0]] = texts[places[0]]._replace(spans=spans, extent=extent)
    return merged


def _label_studio_task(task: Record, data: Record) -> Record:
    """As its JSON-MIN export has it. Of several annotations, the ground truth or the latest."""
    annotations = _objects(task.get("annotations", task.get("completions")))
    done = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    if not done:
        return data | {"annotation_id": None}
    chosen = max(
        reversed(done), key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at", "")))
    )
    regions: Record = defaultdict(list)
    for result in _objects(chosen.get("result")):
        if str(result.get("type", "labels")).endswith("labels"):
            regions[str(result.get("from_name", "label"))].append(result.get("value"))
    # Spans that came with the task's data are not the annotator's.
    own = {key: value for key, value in data.items() if not isinstance(value, list)}
    return own | regions | {"annotation_id": chosen.get("id", True)}


def _objects(value: Any) -> list[Record]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _extent(record: Record) -> Extent | None:
    if "annotation_id" in record:
        return "none" if record["annotation_id"] in (None, "") else "all"
    answer = record.get("answer")
    if answer not in ("accept", "reject", "ignore"):
        return None
    if answer != "ignore" and record.get("_is_binary", record.get("_view_id") == "ner"):
        return "some"
    return "all" if answer == "accept" else "none"


def _unit(record: Record) -> str | None:
    """doccano stores what the browser counts, Prodigy and spaCy what Python does. Label Studio
    has done both, but gives each span's text."""
    if "Comments" in record or ("relations" in record and "entities" in record):
        return UTF16
    return CHARACTERS if "ents" in record or "_input_hash" in record else None


def _holds_spans(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and as_span(value[0]) is not None


def as_span(span: Any) -> TextSpan | None:
    parts, text = span, None
    if isinstance(span, dict):
        label = span.get("label", span.get("labels", span.get("type")))
        label = label[0] if isinstance(label, list) and len(label) == 1 else label
        parts = [span.get(key, span.get(f"{key}_offset")) for key in ("start", "end")] + [label]
        text = span.get("text")
    match parts:
        case [int(start), int(end), str(label) | int(label)] if label != "":
            return TextSpan(start, end, str(label), text if isinstance(text, str) else None)
    return None


def _listed(keys: list[str]) -> str:
    return ", ".join(f'"{key}"' for key in keys)[:200]
