"""The two structures under the learners and the commands."""

import io
import json
import pickle
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

import latticework as lw
from latticework.cli import main
from latticework.data.corpora.trees import tree_fault
from latticework.structures.trees.arcs import pair_rows
from latticework.structures.trees.tag_roles import TagRoles

either = pytest.mark.parametrize("name", ["projective", "spanning-tree"])

SENTENCES = [
    "dogs/N/2/subj bark/V/0/root",
    "the/D/2/det cat/N/3/subj sleeps/V/0/root",
    "go/V/0/root",
    "feed/V/0/root a/D/3/det dog/N/1/obj",
    "news/N/2/subj came/V/0/root today/A/1/det home/N/2/obj",  # with crossing arcs
]
FIELDS = [[word.split("/") for word in sentence.split()] for sentence in SENTENCES]
X = [[(word, tag) for word, tag, _, _ in fields] for fields in FIELDS]
Y = [[(int(head), relation) for _, _, head, relation in fields] for fields in FIELDS]
LIFTED = [*Y[:4], [(2, "subj"), (0, "root"), (2, "det"), (2, "obj")]]
GOLD = {"projective": LIFTED, "spanning-tree": Y}


@cache
def crf(name):
    return lw.CRF(structure=name, l2=0.3, tol=1e-8).fit(X, Y)


def outputs(name, n):
    for heads in product(range(n + 1), repeat=n):
        arcs = [sorted(arc) for arc in enumerate(heads, 1)]
        crosses = any(a < c < b < d for (a, b), (c, d) in product(arcs, arcs))
        if not tree_fault(heads) and not (crosses and name == "projective"):
            relations = (["det", "obj", "subj"] if head else ["root"] for head in heads)
            yield from (list(zip(heads, each, strict=True)) for each in product(*relations))


def scores_of(model, name, x):
    """Of every output, from the names of the weights."""
    fitted, weights = model._fitted, model.state_features_
    structure, encoder = fitted.structure, fitted.further[0].encoder
    shared = dict(zip(product(*structure.shared_names), model.shared_weights_, strict=True))
    matrix, inputs = fitted.encode([x])
    rows = structure.block_rows(inputs)[0]

    def named(encoder, matrix):
        names = np.array(encoder.attribute_names())[matrix.indices]
        return np.split(names, matrix.indptr[1:-1])

    of_words = named(fitted.encoder, matrix)
    of_pairs = named(encoder, encoder.transform_anchored(rows))
    of_pairs = dict(zip(map(tuple, rows.anchors[:2].T.tolist()), of_pairs, strict=True))

    @cache
    def score(t, head, relation):
        h = head - 1 if head else t
        way = "root" if h == t else f"head on the {'left' if h < t else 'right'}"
        total = shared[(x[h][1], way) if head else "root", relation]
        total += sum(weights.get((name, relation), 0) for name in of_words[t])
        return total + sum(weights.get((name, way), 0) for name in of_pairs[min(h, t), max(h, t)])

    return {tuple(y): sum(score(t, *arc) for t, arc in enumerate(y)) for y in outputs(name, len(x))}


def squared_norm(model):
    return np.square([*model.state_features_.values(), *model.shared_weights_]).sum()


@either
def test_the_log_loss_and_all_probabilities_agree_with_enumeration(name):
    model, loss = crf(name), 0.0
    answers = model.predict_marginals(X), model.predict_kbest(X, 9), model.predict(X)
    for x, y, marginals, kbest, best in zip(X, GOLD[name], *answers, strict=True):
        scores = scores_of(model, name, x)
        logs = {each: score - logsumexp([*scores.values()]) for each, score in scores.items()}
        wanted = np.zeros((len(x), len(x) + 1))
        for each, log in logs.items():
            wanted[range(len(x)), [head for head, _ in each]] += np.exp(log)
        assert marginals == pytest.approx(wanted)
        assert best == y
        top = sorted(logs.values(), reverse=True)[:9]
        assert [each.log_probability for each in kbest] == pytest.approx(top)
        assert [logs[tuple(each.labels)] for each in kbest] == pytest.approx(top)
        assert model.log_probability([x], [y]) == pytest.approx([logs[tuple(y)]])
        loss -= logs[tuple(y)]
    assert model.converged_
    assert model.objective_ == pytest.approx(loss + 0.3 * squared_norm(model))


@either
def test_the_hinge_agrees_with_enumeration(name):
    model = lw.StructuredSVM(structure=name, cost={("subj", "obj"): 3}, tol=1e-6).fit(X, Y)
    total = 10 * squared_norm(model)
    for x, truth in zip(X, GOLD[name], strict=True):
        scores = scores_of(model, name, x)
        total -= scores[tuple(truth)]
        total += max(
            score
            + sum(
                (h != g) + (r != q) + 2 * ((q, r) == ("subj", "obj"))
                for (h, r), (g, q) in zip(y, truth, strict=True)
            )
            for y, score in scores.items()
        )
    assert model.converged_
    assert model.objective_ == pytest.approx(total)


@either
def test_the_k_best_are_all_trees_if_there_are_fewer(name):
    (found,) = crf(name).predict_kbest(X[1:2], 1000)
    assert sorted(each.labels for each in found) == sorted(outputs(name, 3))


def test_a_tree_that_the_model_cannot_give_has_no_probability():
    y = [Y[4], [(2, "new"), (0, "root")], [(2, "root"), (0, "subj")], Y[0]]
    found = crf("projective").log_probability([X[4], *[X[0]] * 3], y)
    assert np.isfinite(found).tolist() == [False, False, False, True]


@pytest.mark.parametrize("learner", [lw.CRF, lw.StructuredPerceptron, lw.LatentSVM])
@either
def test_a_learner_fits_and_survives_a_file_and_a_pickle(learner, name):
    model = learner(structure=name).fit([*X * 8, []], [*Y * 8, []], dev=(X, GOLD[name]))
    model.save(file := io.BytesIO())
    copies = lw.load(file.getvalue()), lw.load_predictor(file.getvalue())
    for copy in *copies, pickle.loads(pickle.dumps(model)):
        assert copy.predict([[], *X]) == [[], *GOLD[name]]
    assert model.history_[-1]["dev_las"] == model.score(X, GOLD[name]) == 1
    assert model.predict([]) == []


def test_an_empty_sentence_has_one_tree():
    model = crf("spanning-tree")
    assert model.predict_marginals([[]])[0].shape == (0, 1)
    assert model.predict_kbest([[]]) == [[([], 0.0)]]
    assert model.log_probability([[]], [[]]) == [0.0]


def test_a_warm_start_may_bring_new_tags_and_relations():
    model = lw.CRF(structure="spanning-tree", l2=0.3, tol=1e-8, warm_start=True).fit(X[:1], Y[:1])
    assert model.fit(X, Y).objective_ == pytest.approx(crf("spanning-tree").objective_)


def test_a_weight_counts_as_that_many_copies():
    model = lw.CRF(structure="spanning-tree", tol=1e-8)
    wanted = model.fit([*X[:3], X[1], X[1]], [*Y[:3], Y[1], Y[1]]).objective_
    assert model.fit(X, Y, [1, 3, 1, 0, 0]).objective_ == pytest.approx(wanted)
    with pytest.raises(ValueError, match="nothing to learn from"):
        model.fit(X, Y, [0] * 5)


@either
def test_a_tree_keeps_the_laws(name):
    lw.structures.check(name, zip(X, Y, strict=True))


def test_the_facts_of_a_pair_are_as_counted_by_hand():
    roles = TagRoles(["N", "D", "V", "P", "C"], [0, 1, 0, -1, 1], [2, 0, 2, 0, 2])
    sentences = [[("w", tag) for tag in tags] for tags in ("ND", "CDNNPVX", "P")]
    rows = pair_rows(sentences, np.array([0, 2, 9, 10]), roles)
    row = rows.anchors[:2].T.tolist().index([5, 7])
    assert rows.anchors[2:, row].tolist() == [2, 7, 6, 2]
    facts = " ".join(names[codes[row]] for codes, names in rows.facts)
    assert facts == "2 2 0 0 0 1 0 +P +C N:0 D:0 V:0 P:1 C:0"
    # No guess leaves its sentence.
    sentence = np.searchsorted([2, 9], rows.anchors, "right")
    assert (sentence == sentence[0]).all()


def test_the_roles_of_tags_come_from_the_trees():
    assert crf("spanning-tree")._fitted.structure._tags == (
        ["N", "V", "D", "A"],
        [0, 0, 1, -1],
        [1, 1, 0, 0],
    )


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X[0], [(0, "a"), (0, "b")], "sequence 1, token 1: there are several roots"),
        (X[0], [(2, "a"), (1, "b")], "sequence 1, token 0: .* a cycle"),
        (X[0], [(3, "a"), (0, "b")], "the head 3 is not a word"),
        (X[0], ["a", None], r"needs a pair \(head, relation\)"),
        ([("a", "_")], Y[2], "sequence 1, token 0: the tag is missing"),
        (X[2] * 501, Y[2] * 501, "sequence 1 has 501 words.*LATTICEWORK_MAX_TREE_WORDS"),
    ],
)
def test_bad_training_data_is_named(x, y, message):
    with pytest.raises(ValueError, match=message):
        lw.CRF(structure="projective").fit([X[0], x], [Y[0], y])


def test_bad_inputs_are_refused_or_draw_a_warning(monkeypatch):
    model = crf("projective")
    with pytest.raises(ValueError, match="these words have no tags"):
        lw.CRF(structure="projective").fit([["go"]], [Y[2]])
    with pytest.raises(ValueError, match="sequence 5 has 100,000 words"):
        model.predict([*X, X[2] * 100_000])
    with pytest.warns(UserWarning, match="never saw most of these tags, such as 'NN'"):
        assert not tree_fault([head for head, _ in model.predict([[("a", "NN")] * 9])[0]])
    monkeypatch.setenv("LATTICEWORK_MAX_MEMORY_MB", "50")
    with pytest.raises(ValueError, match="the features of 125,250 pairs of words would take"):
        lw.CRF(structure="projective").fit([X[2] * 500], [[(t, "a") for t in range(500)]])


@pytest.mark.parametrize(
    ("change", "permits"),
    [({"hosts": [9, 0, 0, 0]}, 1), ({"leans": [2, 0, 0, 0]}, 1), ({"names": []}, 1), ({}, 0)],
)
def test_a_damaged_structure_is_refused(change, permits):
    structure = crf("projective")._fitted.structure
    header, arrays = structure.state()
    with pytest.raises(ValueError, match=r"malformed|disagree"):
        structure.restored(
            header | {"tags": header["tags"] | change}, {"permits": arrays["permits"] * permits}
        )


def conllu(X, y):
    return "".join(
        "".join(
            f"{t}\t{word}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n"
            for t, ((word, tag), (head, relation)) in enumerate(zip(*pair, strict=True), 1)
        )
        + "\n"
        for pair in zip(X, y, strict=True)
    )


@pytest.fixture
def treebank(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "trees.conllu").write_text(conllu(X * 4, Y * 4))
    return path


@pytest.mark.parametrize("kind", ["crf", "svm"])
def test_the_commands_read_and_write_heads_and_relations(kind, treebank, capsys):
    def run(command):
        assert main(command.split()) == 0
        return capsys.readouterr().out

    run(f"train {kind} trees.conllu --structure spanning-tree --dev trees.conllu -o m.lw")
    assert json.loads(run("evaluate m.lw trees.conllu --json --report page.html"))["las"] == 1
    blank = [[("_", "_")] * len(x) for x in X]
    treebank.with_name("new.conllu").write_text(conllu(X, blank))
    assert run("predict m.lw new.conllu") == conllu(X, Y)
    assert "arcs: head on the left" in run("inspect m.lw")
    if kind == "crf":
        sure = lw.load("m.lw").predict_marginals(X)[0][0, 2]
        assert f"\tConfidence={sure:.4f}\n2\tbark" in run("predict m.lw new.conllu --confidence")


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X[0], [(0, "a"), (0, "b")], "5: there are several roots"),
        (X[2] * 501, [(t, "a") for t in range(501)], "4: the sentence has 501 words"),
    ],
)
def test_a_fault_in_a_file_has_its_line(x, y, message, treebank, capsys):
    treebank.write_text(conllu([X[0], x], [Y[0], y]))
    command = "train crf trees.conllu --structure projective --label-column HEAD -o m.lw"
    assert main(command.split())
    assert message in capsys.readouterr().err


def test_files_as_shards_reach_the_objective_of_one_machine(treebank):
    from distributed import Client

    paths = [str(treebank), str(treebank.with_name("rest.conllu"))]
    treebank.write_text(conllu(X[:2], Y[:2]))
    treebank.with_name("rest.conllu").write_text(conllu(X[2:], Y[2:]))
    with Client(processes=False, dashboard_address=None) as client:
        model = lw.CRF(structure="spanning-tree", l2=0.3, tol=1e-8).fit_shards(client, paths)
        assert client.gather(model.predict_shards(client, paths)) == [Y[:2], Y[2:]]
    assert model.objective_ == pytest.approx(crf("spanning-tree").objective_)
