"""Texts with spans, through the commands."""

import json
from pathlib import Path

import pytest

import latticework as lw
from tests.data.corpora.jsonl.test_exports import AMBIGUOUS, SPANS, TEXTS, TOOLS, lines

KOREAN = ["서울에서 비가 온다", "부산에는 배가 많다", "대구 친구가 간다"]
COUNTS = ("gold", "predicted", "correct")


def test_spans_are_scored_by_the_files_offsets(run, train, write):
    file = write("a.jsonl", lines({"text": text, "label": [[0, 2, "LOC"]]} for text in KOREAN * 3))
    assert train("--dev", file, file=file).status == 0
    run("predict", "model.lw", file, "-o", "out.jsonl")
    records = map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines())
    predicted = [(span["start"], span["end"]) for record in records for span in record["predicted"]]
    expected = [9, len(predicted), predicted.count((0, 2))]
    assert expected[1:] == [9, 3]
    for command in (["evaluate", "model.lw", file, "--report", "a.html"], ["score", "out.jsonl"]):
        scores = run(*command, "--json").json()
        assert [scores[key] for key in COUNTS] == expected
    assert lw.load("model.lw").history_[-1]["dev_f1"] == pytest.approx(1 / 3)


def test_a_predicted_span_is_not_widened_either(run, write):
    record = {"text": "take 250mg", "label": [[5, 10, "DOSE"]], "predicted": [[5, 8, "DOSE"]]}
    scores = run("score", write("a.jsonl", lines([record])), "--json").json()
    assert [scores[key] for key in COUNTS] == [1, 1, 0]


def test_an_array_comes_back_as_an_array(run, train, write):
    tasks = list(map(TOOLS["Label Studio"], TEXTS, SPANS)) * 3
    train(file=write("tasks.json", json.dumps(tasks, indent=2)))
    written = run("predict", "model.lw", "tasks.json").json()
    assert [span["text"] for task in written[:3] for span in task["predicted"]] == [
        "Bergen",
        "La Paz",
    ]
    assert [{key: task[key] for key in tasks[0]} for task in written] == tasks


def test_the_flag_for_offsets_settles_every_command(run, train, write):
    file, flag = write("a.jsonl", lines([AMBIGUOUS] * 3)), ("--offsets", "utf-16")
    assert "--offsets utf-16" in train(file=file).error()
    assert train(*flag, "--dev", write("dev.jsonl", lines([AMBIGUOUS])), file=file).status == 0
    assert run("evaluate", "model.lw", file, *flag, "--json").json()["f1"] == 1
    for flags, start in (((), 5), (flag, 9)):
        first, *_ = run("predict", "model.lw", file, *flags).out.splitlines()
        assert [(s["start"], s["text"]) for s in json.loads(first)["predicted"]] == [(start, "Ana")]
        assert run("score", write("out.jsonl", first), *flag, "--json").json()["f1"] == 1
