"""The commands on graphs."""

import json
from pathlib import Path

import pytest

import latticework as lw

RING = {
    "node_features": [{"f": 1}, {}, {"f": 1}],
    "edges": [[0, 1], [1, 2], [2, 0]],
    "labels": ["a", "a", "a"],
}
PAIR = {"node_features": [{"f": -1}, {}], "edges": [[0, 1]], "labels": ["b", "b"], "id": 7}
EMPTY = {"node_features": [], "edges": [], "labels": []}
TRAIN = "train", "crf", "--structure", "graph", "-o", "m.lw"


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.mark.parametrize("kind", ["crf", "svm", "perceptron", "latent-svm"])
def test_a_learner_trains_predicts_and_is_shown(run, write, kind):
    path = write("g.jsonl", lines(RING, EMPTY, PAIR) * 3 + "\n")
    done = run("train", kind, path, "--structure", "graph", "--dev", path, "-o", "m.lw")
    assert "9 graphs, 15 nodes, 12 edges, 2 labels (a, b)" in done.err
    wanted = lines(*(each | {"predicted": each["labels"]} for each in (RING, EMPTY, PAIR)))
    assert run("predict", "m.lw", path).out == wanted * 3 + "\n"
    wrong = write("wrong.jsonl", lines(RING | {"labels": ["a", None, "b"]}, PAIR))
    figures = run("evaluate", "m.lw", wrong, "--json").json()
    assert (figures["accuracy"], figures["nodes"]) == (3 / 4, 4)
    assert figures["confusions"] == [{"gold": "b", "predicted": "a", "count": 1}]
    assert "edges: a a" in run("inspect", "m.lw").out


def test_confidences_are_marginals_and_a_report_shows_mistakes(run, write):
    run(*TRAIN, write("g.jsonl", lines(RING, PAIR)))
    bare = write("bare.jsonl", lines({key: PAIR[key] for key in ("node_features", "edges")}))
    (marginals,) = lw.load("m.lw").predict_marginals([(PAIR["node_features"], PAIR["edges"])])
    found = run("predict", "m.lw", bare, "--confidence").json()["confidences"]
    assert found == pytest.approx(marginals[:, 1], abs=1e-4)
    wrong = write("wrong.jsonl", lines(PAIR, RING | {"labels": ["a", "b", "a"]}))
    assert run("evaluate", "m.lw", wrong, "--report", "page.html").status == 0
    assert "line 2" in Path("page.html").read_text("utf-8")


def test_a_model_remembers_the_key_of_its_labels(run, write):
    path = write("g.jsonl", lines(RING, PAIR).replace('"labels"', '"kind"'))
    assert 'line 1: there is no "labels"' in run(*TRAIN, path).error()
    assert "with --structure graph" in run("train", "crf", path, "-o", "m.lw").error()
    run(*TRAIN, path, "--label-column", "kind")
    assert run("evaluate", "m.lw", path, "--json").json()["nodes"] == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edges": [[0, 2]]}, "edge 0 is [0, 2], but the graph has 2 nodes"),
        ({"edges": [[0, 1, 0.5]]}, "edge 0 is [0, 1, 0.5], and not a pair"),
        ({"edges": None}, 'there is no "edges" array'),
        ({"labels": ["b"]}, 'there are 2 nodes, but "labels" has 1'),
        ({"labels": [0, 1]}, "the labels are integers, but on line 1 strings"),
        ({"node_features": [1, 2]}, "the node features are arrays of 1 number, but on line 1"),
        ({"node_features": [{}, "a"]}, 'in "node_features", the items must be all'),
        ({"edge_features": [1, 2]}, '"edge_features" has 2, for 1 edge'),
        ({"edge_features": ["x"]}, "the edge features are words, but on line 1 absent"),
    ],
)
def test_a_bad_graph_is_refused_with_its_line(run, write, change, message):
    assert (
        f"g.jsonl, line 2: {message}"
        in run(*TRAIN, write("g.jsonl", lines(RING, PAIR | change))).error()
    )
