"""`StructuredLayer` as it is used: partial targets, awkward batches, and torch's tools."""

import pytest

torch = pytest.importorskip("torch")

from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad  # noqa: E402
from torch.testing import assert_close  # noqa: E402

import latticework as lw  # noqa: E402
from latticework.nn import StructuredLayer  # noqa: E402
from latticework.nn.layers import threads  # noqa: E402
from tests.nn.layers.enumerated import CASES  # noqa: E402
from tests.structures.own import Matching, Subset  # noqa: E402

NAMED = {type(case).__name__: case for case in CASES}
every_case = pytest.mark.parametrize("case", CASES, ids=NAMED)
PLAIN = [name for name, case in NAMED.items() if case.has_plain]
NO = -100


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


def matches(known):
    """For each token's value, or each of its two values."""
    known = torch.tensor(known)
    return lambda y: bool(((torch.tensor(y) == known[: len(y)]) | (known[: len(y)] == NO)).all())


@pytest.mark.parametrize(
    ("name", "n", "known", "agrees"),
    [
        ("Projective", 4, [2, NO, NO, 3, 7], None),
        ("Spanning", 4, [3, 4, NO, NO, 7], None),
        ("Labelled", 3, [[2, NO], [NO, 1], [2, 0]], None),
        ("Chain", 4, [1, NO, 0, NO, 7], None),
        ("Graph", 4, [1, NO, 2, NO], None),
        ("LabelSet", 4, [1, NO, 0, NO], None),
        ("Segments", 4, [(0, 1, 1), (1, 4, NO)], lambda y: (0, 1, 1) in y),
        ("Nested", 4, [(0, 4, NO), (1, 3, 0)], lambda y: (1, 3, 0) in y),
        (
            "ShortNested",
            3,
            [(0, 2, 1), (1, 3, NO)],
            lambda y: [s for s in y if not s[0]] == [(0, 2, 1)],
        ),
    ],
)
def test_what_is_unknown_is_summed_over_or_completed(name, n, known, agrees):
    case, agrees = NAMED[name], agrees or matches(known)
    row, tensors = case.lengths.index(n), case.draw()
    outputs, totals = case.table(n)[0], case.totals(tensors)[row]
    is_right = torch.tensor([agrees(y) for y in outputs])
    more = case.more(tensors[1:] if name == "Chain" else [each[row] for each in tensors[1:]])
    arguments, layer = (tensors[0][row : row + 1], [known], [n]), case.layer()
    wanted = totals.logsumexp(0) - totals[is_right].logsumexp(0)
    assert_close(layer(*arguments, **more), wanted)
    hinge = layer.margin_loss(*arguments, cost=0, **more)
    assert_close(hinge, totals.max() - totals[is_right].max())


@pytest.mark.filterwarnings("ignore:.*arg_constraints", "ignore::SyntaxWarning")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("backend", ["numba", "torch"])
def test_all_agrees_with_torch_struct(backend):
    peer, lengths = pytest.importorskip("torch_struct"), torch.tensor([19, 6])

    def check(structure, scores, wanted, extra=0.0, **more):
        found = StructuredLayer(structure, backend=backend).log_partition(scores, lengths, **more)
        assert_close(found + extra, wanted.partition.double(), atol=2e-3, rtol=0)
        slopes = (torch.autograd.grad(z.sum(), scores)[0] for z in (found, wanted.partition))
        assert_close(*slopes, atol=1e-4, rtol=0)

    arcs = randn(2, 19, 19, 2).requires_grad_()
    check("projective", arcs, peer.DependencyCRF(arcs, lengths, multiroot=False))
    # The largest nestings are the binary trees, which have 2n - 1 spans.
    spans = randn(2, 19, 19, 1).requires_grad_()
    check("nested", raised := spans + 30, peer.TreeCRF(raised, lengths))
    # The peer adds 1e-5 to each weight of a Laplacian, even in the padding.
    arcs, lengths = randn(2, 19, 19).requires_grad_(), None
    check("spanning-tree", arcs, peer.NonProjectiveDependencyCRF(arcs, lengths))
    # The peer counts boundaries, and sums over a type before the first segment.
    spans, pairs, lengths = randn(1, 7, 3, 2).requires_grad_(), randn(2, 2), torch.tensor([7])
    edges = pad(
        spans[..., None] + pairs.T * (torch.arange(7) > 0).view(7, 1, 1, 1), (0, 0, 0, 0, 1, 0)
    )
    wanted, two = peer.SemiMarkovCRF(edges), torch.tensor(2.0).log()
    check("segments:max_length=3", spans, wanted, two, pairs=pairs)


@pytest.mark.parametrize(
    ("structure", "shape"),
    [
        ("projective", (35, 35)),
        ("spanning-tree", (35, 35)),
        ("nested", (35, 35, 2)),
        ("nested:max_length=20", (35, 20, 1)),
        ("segments:max_length=5", (35, 5, 3)),
    ],
)
def test_long_rows_agree_on_both_paths_and_alone(structure, shape):
    """They span several vectors, and the second row's scores are around 100 or minus that."""
    scores, lengths = randn(3, *shape), [35, 33, 17]
    scores[1] += 100 * scores[1].flip(0).sign()
    layer, plain = (StructuredLayer(structure, backend=each) for each in ("numba", "torch"))
    found = layer.marginals(scores, lengths)
    assert_close(found, plain.marginals(scores, lengths))
    assert_close(layer.decode(scores, lengths), plain.decode(scores, lengths))
    alone = (slice(2, 3), slice(17), slice(17))
    assert_close(layer.marginals(scores[alone]), found[alone])


def test_a_very_low_score_may_still_be_the_best():
    scores = torch.full((1, 8, 8, 1), -torch.inf).double()
    scores[0, :, 0], scores[0, 0, 7] = -100, -750
    assert StructuredLayer("segments:max_length=8").log_partition(scores) == pytest.approx(-750)


def test_without_pairs_sets_and_classes_have_torchs_losses():
    scores, sets = randn(4, 3), randn(4, 3).flip(0) > 0
    wanted = binary_cross_entropy_with_logits(scores, sets.double(), reduction="sum")
    for target in sets, sets.double():
        assert_close(StructuredLayer("multilabel")(scores, target), wanted)
    layer, classes = StructuredLayer("multiclass"), torch.tensor([2, NO, 0, 1])
    assert_close(layer(scores, classes), cross_entropy(scores, classes, reduction="sum"))
    assert_close(
        [layer.decode(scores), layer.marginals(scores)], [scores.argmax(1), scores.softmax(1)]
    )


def test_a_fitted_label_set_brings_its_tree():
    sets = (randn(30, 3) > 0).long().numpy()
    fitted = lw.structures.LabelSet()._on_tree(torch.tensor([-1, 2, 0]).numpy())
    layer, scores, pairs = StructuredLayer(fitted), randn(30, 3), randn(2)
    wanted = layer(scores, sets, edges=[[2, 1], [0, 2]], pairs=pairs)
    assert_close(layer(scores, sets, pairs=pairs), wanted)


def test_graphs_with_cycles_and_edges_of_their_own():
    edges = torch.tensor([[[0, 1], [1, 2], [2, 0]], [[2, 1], [NO, NO], [0, 2]]])
    scores, pairs, layer = randn(2, 3, 2), 0.3 * randn(2, 2), StructuredLayer("graph")
    labels = torch.cartesian_prod(*[torch.arange(2)] * 3)
    exact = [
        (own[range(3), labels].sum(1) + pairs[*labels[:, ends[ends[:, 0] >= 0]].unbind(2)].sum(1))
        for own, ends in zip(scores, edges, strict=True)
    ]
    excess = layer.log_partition(scores, edges=edges, pairs=pairs) - torch.stack(exact).logsumexp(1)
    assert 0 < excess[0] < 0.1
    assert abs(excess[1]) < 1e-9
    with pytest.warns(RuntimeWarning, match="did not converge"):
        StructuredLayer("graph:max_iterations=1").marginals(scores, edges=edges, pairs=9 * pairs)


def test_a_structure_of_ones_own_gets_its_inputs_and_has_its_costs():
    inputs, scores = (
        [torch.zeros(n, n, 1).numpy() for n in (2, 1)],
        torch.tensor([[0.0, 3, 1, 0]] * 2),
    )
    assert StructuredLayer(Matching()).decode(scores, inputs=inputs) == [[1, 0], [0]]
    with pytest.raises(ValueError, match="inputs="):
        StructuredLayer(Matching()).decode(scores)
    assert StructuredLayer(Subset()).margin_loss(torch.zeros(1, 3), [[0]]) == 2


@every_case
def test_batches_with_nothing_in_them(case):
    layer, (scores, *further) = case.layer(), case.draw()
    is_shared = type(case).__name__ == "Chain"
    more = case.more(further if is_shared else [each[0] for each in further])
    empty = [(scores[:0], [])] + [(scores, [0] * len(scores))] * (0 in case.lengths)
    for given, lengths in empty:
        target = layer.decode(given, lengths, **more)
        assert not layer.marginals(given, lengths, **more).any()
        for loss in layer.loss, layer.margin_loss:
            found = loss(given, target, lengths, reduction="token_mean", **more)
            assert found == 0
            assert not torch.autograd.grad(found, scores)[0].any()


@pytest.mark.parametrize(
    ("structure", "shape"),
    [("projective", (0, 0)), ("segments", (0, 0, 2)), ("nested", (0, 0, 2)), ("chain", (0, 2))],
)
def test_scores_of_no_token(structure, shape):
    layer, scores = StructuredLayer(structure), torch.zeros(2, *shape)
    assert layer.marginals(scores).shape == scores.shape
    assert layer(scores, layer.decode(scores)) == layer(scores, scores.bool().numpy()) == 0


@every_case
def test_half_precision_threads_and_modes_change_nothing(case, monkeypatch):
    layer, (scores, *further) = case.layer(), case.draw()
    more, half = case.more(further), scores.detach().bfloat16().requires_grad_()
    target = layer.decode(half.double(), case.lengths, **more)

    def loss(given):
        return layer(given, target, case.lengths, **more)

    wanted = loss(half.double()).float()
    (slopes,) = torch.autograd.grad(wanted, half)
    monkeypatch.setattr(threads, "_FEWEST_NANOSECONDS", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    with torch.autocast("cpu"):
        assert_close(loss(half), wanted)
    assert_close(torch.func.grad(loss)(half), slopes)
    with torch.inference_mode():
        assert case.decoded(layer.decode(half, case.lengths, **more)) == case.decoded(target)


@pytest.mark.parametrize("name", PLAIN)
def test_the_plain_path_stays_on_the_scores_device(name):
    """The meta device stands in for a GPU: it refuses a tensor from the CPU, and to be read."""
    case = NAMED[name]
    layer, tensors = case.layer("torch"), case.draw()
    wanted = layer.decode(tensors[0], case.lengths, **case.more(tensors[1:]))
    with torch.device("meta"), torch.inference_mode():  # the other way round, for what is read
        found = layer.decode(tensors[0].clone(), case.lengths, **case.more(tensors[1:]))
    assert_close(found, wanted)
    scores, *further = (each.to("meta") for each in tensors)
    loss = case.layer()(scores, wanted, case.lengths, reduction="token_mean", **case.more(further))
    assert torch.autograd.grad(loss, scores)[0].is_meta


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@every_case
def test_a_gpu_agrees_with_the_cpu(case):
    layer, tensors, results = case.layer(), case.draw(), []
    for scores, *further in tensors, [each.cuda() for each in tensors]:
        more = case.more(further)
        target = layer.decode(-scores, case.lengths, **more)
        losses = [f(scores, target, case.lengths, **more) for f in (layer.loss, layer.margin_loss)]
        slopes = torch.autograd.grad(sum(losses), tensors)
        results.append([target, losses, slopes, layer.marginals(scores, case.lengths, **more)])
    assert_close(*results, check_device=False)


def test_it_runs_inside_a_compiled_function_and_refuses_to_be_recorded(monkeypatch):
    layer, scores = StructuredLayer("projective"), randn(2, 3, 3)
    compiled = torch.compile(lambda s, n: layer.log_partition(2 * s, n), backend="eager")
    for lengths in torch.tensor([[3, 2], [1, 3]]):
        assert_close(compiled(scores, lengths), layer.log_partition(2 * scores, lengths))
    monkeypatch.setattr(torch.jit, "is_tracing", lambda: True)
    with pytest.raises(RuntimeError, match="cannot be traced"):
        layer.decode(scores)


def test_a_loss_is_exact_under_large_scores_and_has_its_reductions():
    layer, scores, heads = StructuredLayer("spanning-tree"), torch.zeros(2, 2, 2), [[0, 1], [0, NO]]
    found = [
        float(layer(scores + 1e6, heads, [2, 1], reduction=each))
        for each in ("sum", "mean", "token_mean")
    ]
    assert found == pytest.approx([0.693147, 0.693147 / 2, 0.693147 / 3], abs=1e-6)


def test_a_second_derivative_that_would_not_fit_is_refused(monkeypatch):
    scores = randn(1, 80, 80).requires_grad_()
    monkeypatch.setenv("LATTICEWORK_MAX_MEMORY_MB", "1")
    marginals = StructuredLayer("spanning-tree").marginals(scores)
    with pytest.raises(lw.InputError, match="smaller batches"):
        marginals.square().sum().backward()


TREE, SPANS, LABELS = (1, 4, 4), (1, 4, 4, 2), (1, 3, 2)
PAIRS = torch.zeros(2, 2)


@pytest.mark.parametrize(
    ("structure", "shape", "target", "more", "message"),
    [
        ("projective", (1, 4, 3), None, {}, r"\(batch, words, words\)"),
        ("projective", TREE, None, {"lengths": [5]}, "row 0 has the length 5"),
        ("projective", TREE, None, {"lengths": torch.ones(1, 4)}, r"mask.sum\(1\)"),
        ("projective", TREE, None, {"pairs": PAIRS}, "takes no further scores, not pairs"),
        ("projective", (1, 501, 501), None, {}, "limit is 500"),
        ("projective", TREE, [[0.0, 1, 1, 1]], {}, "whole numbers"),
        ("projective", TREE, [[0, 1, 1, 5]], {}, "head 5 at position 3"),
        ("projective", TREE, [[1, 0, 2, 2]], {}, "its own head. Heads count from 1"),
        ("projective", TREE, [[0, 0, 1, 1]], {}, "several roots"),
        ("projective", TREE, [[0, 4, 1, 1]], {}, "not projective: the arc to word 2"),
        ("spanning-tree", TREE, [[0, 3, 4, 2]], {}, "cycle, 2 -> 3 -> 4"),
        ("spanning-tree", SPANS, [[0, 1, 1, 1]], {}, r"\(head, relation\)"),
        ("segments", (1, 4, 2, 2), None, {}, "with max_length"),
        ("segments", SPANS, [[(1, 4, 0)]], {}, "a type of their own"),
        ("segments", SPANS, [[(0, 3, 0)]], {}, "covers 3 of its 4"),
        ("segments", SPANS, [[(0, 4, 2)]], {}, "type from 0 to 1"),
        ("segments", SPANS, [[(0, 4, 1)]], {"pairs": PAIRS[0]}, r"\(2, 2\) or \(1, 2, 2\)"),
        ("nested:max_length=2", (1, 4, 2, 2), [[(0, 3, 0)]], {}, "Raise max_length"),
        ("nested", SPANS, [[(0, 2, 0), (1, 3, 1)]], {}, r"\(1, 3, 1\) crosses \(0, 2, 0\)"),
        ("nested", SPANS, [[(2, 2, 0)]], {}, "start < stop"),
        ("nested", SPANS, torch.ones(TREE, dtype=torch.bool), {}, "target of bools"),
        ("graph", LABELS, None, {"pairs": PAIRS}, "go together"),
        ("graph", LABELS, None, {"pairs": PAIRS, "edges": [[0, 3]]}, "the node 3"),
        ("multilabel", (1, 2), [[0.5, 1]], {}, "1 or 0"),
        ("chain", LABELS, [[0, 2, 0]], {}, "label 2 at position 1"),
        ("chain:order=2", LABELS, None, {}, "order 1"),
    ],
)
def test_a_mistake_is_named(structure, shape, target, more, message):
    with pytest.raises((ValueError, TypeError), match=message):
        StructuredLayer(structure)(torch.zeros(shape), target, **more)
