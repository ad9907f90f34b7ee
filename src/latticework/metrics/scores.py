"""The full evaluation, and its span scores one at a time."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from latticework.metrics.alignment import Alignment, Label, Sequences, align
from latticework.metrics.label_names import all_named, checked_names
from latticework.metrics.notations import ODD, Notation, notation_of
from latticework.metrics.report import Counts, Report, SpanCounts, merged
from latticework.metrics.schemes import scheme_named
from latticework.metrics.spans import MODES, count_spans
from latticework.metrics.tags import TagSet


def evaluate(
    gold: Sequences,
    predicted: Sequences,
    *,
    mode: str = "conlleval",
    scheme: str | None = None,
    label_names: Sequence[str] | Mapping[int, str] | None = None,
) -> Report:
    """Token accuracy and, where the labels are span tags, span scores overall and per type.

    Args:
        gold, predicted: For each sequence, its labels. A gold label of None is not scored, and cuts
            the spans of both sides.
        mode: "conlleval", where a span must match exactly, however it is written; "strict", which
            leaves ill-formed spans out; or "partial", where one shared token is enough, one-to-one.
        scheme: A name such as "IOB2", which says what is ill-formed. By default it is the scheme
            closest to the gold tags.
        label_names: A list or a dict, by which integer labels are scored as their names.

    Returns:
        A report. It prints as a table, and `as_dict` gives its figures.

    Raises:
        ValueError: If the two sides differ in their lengths, or `mode` is given without span tags.

    Examples:
        >>> import latticework as lw
        >>> report = lw.metrics.evaluate([["B-PER", "I-PER", "B-LOC"]], [["B-PER", "O", "B-LOC"]])
        >>> report.as_dict()["f1"]
        0.5
    """
    if label_names is not None:
        names = checked_names(label_names)
        gold, predicted = (all_named(side, names) for side in (gold, predicted))
    _check_options(mode, scheme)
    alignment = align(gold, predicted)
    report = _report(alignment, _notation(alignment), mode, scheme)
    if report._spans is not None:
        _warn_of_lost_gold(report._spans, stacklevel=3)
    elif mode != "conlleval" or scheme is not None:
        raise _not_span_tags(TagSet(alignment.labels))
    return report


def evaluate_chunks(chunks: Iterable[tuple[Sequences, Sequences]]) -> Report:
    """`evaluate` on (gold, predicted) parts. The first part with a span decides the scheme.

    A short part may lack the labels that show how tags are spelled, so earlier ones count too.
    """
    total = Report(0, 0, 0, None)
    seen: set[Label] = set()
    seen_gold: set[Label] = set()
    for gold, predicted in chunks:
        alignment = align(gold, predicted)
        seen.update(alignment.labels)
        seen_gold.update(alignment.gold_labels)
        scheme = total._spans.scheme if total._spans and total._spans.total.gold else None
        total = merged(total, _report(alignment, notation_of(seen, seen_gold), "conlleval", scheme))
    return total


def _report(
    alignment: Alignment, notation: Notation | None, mode: str, scheme: str | None
) -> Report:
    spans = notation and count_spans(alignment, TagSet(alignment.labels, notation), mode, scheme)
    n_labelled = alignment.n_labelled
    return Report(n_labelled, alignment.n_correct, len(alignment.gold) - n_labelled, spans)


def span_precision(
    gold: Sequences, predicted: Sequences, *, mode: str = "conlleval", scheme: str | None = None
) -> float:
    """The fraction of predicted spans that are correct.

    Args:
        gold, predicted, mode, scheme: As for `evaluate`.

    Returns:
        A number from 0 to 1.

    Raises:
        ValueError: If the labels are not span tags.
    """
    return _total(gold, predicted, mode, scheme).precision


def span_recall(
    gold: Sequences, predicted: Sequences, *, mode: str = "conlleval", scheme: str | None = None
) -> float:
    """The fraction of gold spans that are found.

    Args:
        gold, predicted, mode, scheme: As for `evaluate`.

    Returns:
        A number from 0 to 1.

    Raises:
        ValueError: If the labels are not span tags.
    """
    return _total(gold, predicted, mode, scheme).recall


def span_f1(
    gold: Sequences, predicted: Sequences, *, mode: str = "conlleval", scheme: str | None = None
) -> float:
    """The harmonic mean of span precision and recall.

    Args:
        gold, predicted, mode, scheme: As for `evaluate`.

    Returns:
        A number from 0 to 1.

    Raises:
        ValueError: If the labels are not span tags.
    """
    return _total(gold, predicted, mode, scheme).f1


def _total(gold: Sequences, predicted: Sequences, mode: str, scheme: str | None) -> Counts:
    _check_options(mode, scheme)
    if scheme is not None and mode != "strict":
        raise ValueError(
            f"scheme={scheme!r} has no effect on a score in mode={mode!r}, which reads every "
            "scheme alike; add mode='strict', or leave the scheme out"
        )
    alignment = align(gold, predicted)
    tags = TagSet(alignment.labels, _notation(alignment))
    if not tags.is_span_tagging:
        raise _not_span_tags(tags)
    spans = count_spans(alignment, tags, mode, scheme)
    _warn_of_lost_gold(spans, stacklevel=4)
    if spans.odd_labels:  # a bare number, unlike a report, has no place to say so
        message = f"labels that are not span tags were read as O: {_examples(spans.odd_labels)}"
        warnings.warn(message, stacklevel=3)
    return spans.total


def _check_options(mode: str, scheme: str | None) -> None:
    if mode not in MODES:
        raise ValueError(f"unknown mode {mode!r}; use one of {', '.join(MODES)}")
    if scheme is not None:
        scheme_named(scheme)


def _notation(alignment: Alignment) -> Notation | None:
    """Gold span tags are scored as spans, however many odd labels the predictions hold."""
    return notation_of(alignment.labels, alignment.gold_labels)


def _not_span_tags(tags: TagSet) -> ValueError:
    odd = [tags.labels[index] for index in tags.has_prefix(ODD).nonzero()[0]]
    return ValueError(
        "span scores need tags such as B-PER, I-PER and O, but the labels include "
        f"{_examples(odd or tags.labels)}; use token accuracy for labels such as parts of speech, "
        "and turn integer ids back into tags"
    )


def _warn_of_lost_gold(spans: SpanCounts, stacklevel: int) -> None:
    if spans.mode == "strict" and spans.ill_formed_gold:
        warnings.warn(
            f"gold spans that are ill-formed in {spans.scheme} were left out: "
            f"{spans.ill_formed_gold}; check the scheme, or score them with mode='conlleval'",
            stacklevel=stacklevel,
        )


def _examples(labels: Iterable[object]) -> str:
    return ", ".join(map(repr, islice(labels, 5)))
