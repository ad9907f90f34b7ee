"""Spans inside spans."""

from collections.abc import Iterator
from typing import Any

import latticework as lw
from latticework.cli.demos.fields import span_scores
from latticework.report.fit_record import summary

_NEW_LINES = [
    "14 Yewton Road, 4821 Birch Bay",
    "Reedford Library 7 Hazel Lane",
]


def sections() -> Iterator[tuple[str, Any]]:
    train, test = lw.datasets.make_addresses().split(0.2)
    crf = lw.CRF(structure="nested").fit(train)
    yield f'CRF(structure="nested") on {len(train)} generated addresses', summary(crf)
    yield "Scores on held-out addresses", span_scores(crf, test)
    yield "Addresses whose places it has never seen", crf.predict_text(_NEW_LINES)
