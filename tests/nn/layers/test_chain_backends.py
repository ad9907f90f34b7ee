"""What every backend has to do. `test_chain_triton` has Triton's interpreter run it too."""

import math
import os
from collections import Counter
from importlib.util import find_spec
from itertools import pairwise, product

import pytest

torch = pytest.importorskip("torch")

from latticework.nn.layers.chain.crf import ChainCRF  # noqa: E402

INF = math.inf
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="triton is not installed")
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
PATHS = [
    pytest.param(("numba", "cpu"), id="numba"),
    pytest.param(("torch", "cpu"), id="torch"),
    pytest.param(("torch", "cuda"), id="torch-cuda", marks=needs_gpu),
    pytest.param(("triton", "cuda"), id="triton-cuda", marks=[needs_gpu, needs_triton]),
]
if INTERPRETED:
    PATHS = [pytest.param(("triton", "cpu"), id="interpreted")]
    # The interpreter computes with NumPy, which warns of the infinities that a GPU takes quietly.
    pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:(triton|numpy)")

# Full, padded, holes, a masked first token, one token, empty.
MASK = [[1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 0, 1], [0, 1, 1, 1], [0, 0, 1, 0], [0, 0, 0, 0]]


@pytest.fixture(params=PATHS)
def case(request):
    """Makes a layer with random weights on one path, and emissions, labels and a mask for it."""
    backend, device = request.param

    def make(n_labels=3, mask=MASK, scale=1.0, dtype=torch.float64, start_end=True, **settings):
        torch.manual_seed(n_labels)
        layer = ChainCRF(n_labels, start_end=start_end, backend=backend, **settings)
        for weights in layer.parameters():
            torch.nn.init.normal_(weights, std=scale)
        mask = torch.as_tensor(mask, device=device).bool()
        emissions = (scale * torch.randn(*mask.shape, n_labels)).to(device, dtype)
        labels = torch.randint(n_labels, mask.shape).to(device)
        return layer.to(device, dtype), emissions.requires_grad_(), labels, mask

    return make


def enumerated(layer, emissions, forbidden=()):
    """Every allowed labelling of one unmasked row, and a differentiable tensor of their scores."""
    length, n_labels = emissions.shape
    if length == 0:
        return [()], emissions.new_zeros(1)
    paths = [
        path
        for path in product(range(n_labels), repeat=length)
        if not any(pair in forbidden for pair in pairwise((None, *path, None)))
    ]
    ids = torch.tensor(paths, device=emissions.device)
    scores = emissions.T.gather(0, ids).sum(1) + layer.transitions[ids[:, :-1], ids[:, 1:]].sum(1)
    if layer.start_transitions is not None:
        scores = scores + layer.start_transitions[ids[:, 0]] + layer.end_transitions[ids[:, -1]]
    return paths, scores


def with_gradients(losses, layer, emissions):
    """Losses, and the gradients of a sum that weights each row differently."""
    total = losses @ torch.linspace(-1, 2, len(losses)).to(losses)
    return losses, *torch.autograd.grad(total, [emissions, *layer.parameters()], retain_graph=True)


def close(ours, expected, tolerance=1e-9):
    torch.testing.assert_close(ours, expected, rtol=tolerance, atol=tolerance, check_dtype=False)


@pytest.mark.parametrize(("scale", "start_end"), [(1, False), (1, True), (400, True)])
def test_b31_b33_b39_losses_and_gradients_match_enumeration(case, scale, start_end):
    layer, emissions, labels, mask = case(scale=scale, start_end=start_end)
    known = torch.nn.functional.one_hot(labels, 3).bool()
    candidates = known | (torch.rand(known.shape) < 0.4).to(known.device)
    expected = []
    for row, live in enumerate(mask):
        paths, scores = enumerated(layer, emissions[row, live])
        losses = []
        for right in (known[row, live].tolist(), candidates[row, live].tolist()):
            wrong = [sum(not right[t][label] for t, label in enumerate(path)) for path in paths]
            wrong = scores.new_tensor(wrong)
            losses.append(scores.logsumexp(0) - scores[wrong == 0].logsumexp(0))
            losses.append((scores + 0.75 * wrong).max() - scores[wrong == 0].max())
        expected.append(torch.stack([*losses, scores.logsumexp(0)]))
    ours = [
        layer.loss(emissions, labels, mask, reduction="none"),
        layer.margin_loss(emissions, labels, mask, cost=0.75, reduction="none"),
        layer.loss(emissions, candidates, mask, reduction="none"),
        layer.margin_loss(emissions, candidates, mask, cost=0.75, reduction="none"),
        layer.log_partition(emissions, mask),
    ]
    for found, wanted in zip(ours, torch.stack(expected, 1), strict=True):
        close(with_gradients(found, layer, emissions), with_gradients(wanted, layer, emissions))


@pytest.mark.parametrize("scale", [1, 400])
@pytest.mark.parametrize("forbidden", [(), ((0, 2), (1, 1), (None, 2), (1, None))])
def test_b40_predictions_match_enumeration(case, scale, forbidden):
    layer, emissions, _, mask = case(scale=scale, forbidden=forbidden)
    best, marginals = layer.decode(emissions, mask), layer.marginals(emissions, mask)
    lists, log_probabilities = layer.kbest(emissions, mask, k=5)
    assert (best[~mask] == -100).all()
    assert (lists.transpose(1, 2)[~mask] == -100).all()
    assert (marginals[~mask] == 0).all()
    for row, live in enumerate(mask):
        paths, scores = enumerated(layer, emissions[row, live], forbidden)
        top, order = scores.log_softmax(0).topk(min(5, len(paths)))
        assert tuple(best[row, live].tolist()) == paths[order[0]]
        assert lists[row, : len(top)][:, live].tolist() == [list(paths[i]) for i in order]
        close(log_probabilities[row, : len(top)], top)
        assert (lists[row, len(top) :] == -100).all()
        assert (log_probabilities[row, len(top) :] == -INF).all()
        chosen = torch.tensor(paths, device=mask.device)[:, :, None] == torch.arange(3).to(best)
        close(marginals[row, live], (scores.softmax(0)[:, None, None] * chosen).sum(0))


def test_samples_follow_the_distribution_and_the_seed(case):
    forbidden = ((0, 2), (None, 1))
    layer, emissions, _, mask = case(forbidden=forbidden)
    seeded = [torch.Generator(mask.device).manual_seed(1) for _ in range(2)]
    draws, again = (layer.sample(emissions, mask, n=8000, generator=seed) for seed in seeded)
    assert torch.equal(draws, again)
    assert (draws.transpose(1, 2)[~mask] == -100).all()
    for row, live in enumerate(mask):
        paths, scores = enumerated(layer, emissions[row, live], forbidden)
        counts = Counter(map(tuple, draws[row][:, live].tolist()))
        assert counts.keys() <= set(paths)
        close(scores.new_tensor([counts[path] / 8000 for path in paths]), scores.softmax(0), 0.02)


@pytest.mark.parametrize("method", ["loss", "marginals"])
def test_first_and_second_derivatives_match_finite_differences(case, method):
    settings = {"forbidden": [(1, 0), (None, 1)], "constrain_loss": True}  # no way to reach label 1
    layer, emissions, labels, mask = case(3, [[0, 1, 1], [1, 0, 1]], **settings)
    extra = (labels * 0, mask) if method == "loss" else (mask,)

    def function(emissions, *weights):  # gradcheck moves the layer's weights in place
        return getattr(layer, method)(emissions, *extra)

    inputs = emissions, *layer.parameters()
    options = {"fast_mode": INTERPRETED, "nondet_tol": 1e-12}
    assert torch.autograd.gradcheck(function, inputs, **options)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True, nondet_tol=1e-12)


@pytest.mark.parametrize("n_labels", [1, 9, 16, 45, 127])
def test_single_precision_matches_pytorch_crf(case, n_labels):
    torchcrf = pytest.importorskip("torchcrf")
    length = 6 if INTERPRETED else 40
    mask = torch.arange(length) < torch.tensor([[length], [1], [length // 2]])
    layer, emissions, labels, mask = case(n_labels, mask, dtype=torch.float32)
    peer = torchcrf.CRF(n_labels, batch_first=True).to(mask.device, torch.float64)
    peer.load_state_dict(layer.state_dict())
    losses = -peer(emissions.double(), labels, mask, "none")
    value, tokens, start, end, pairs = with_gradients(losses, peer, emissions)
    ours = with_gradients(layer.loss(emissions, labels, mask, reduction="none"), layer, emissions)
    close(ours, (value, tokens, pairs, start, end), 5e-5)
    best = layer.decode(emissions, mask)
    assert [row[row >= 0].tolist() for row in best] == peer.decode(emissions.double(), mask)


def test_b38_a_batch_equals_its_rows(case):
    layer, emissions, labels, mask = case(17)
    losses = layer.loss(emissions, labels, mask, reduction="none")
    best, marginals = layer.decode(emissions, mask), layer.marginals(emissions, mask)
    for row, live in enumerate(mask):
        alone = emissions[row, live][None]
        close(layer.loss(alone, labels[row, live][None]), losses[row])
        close(layer.marginals(alone)[0], marginals[row, live])
        assert torch.equal(layer.decode(alone)[0], best[row, live])


def test_b38_a_confident_loss_is_tiny_and_never_negative(case):
    layer, emissions, _, mask = case(5, torch.ones(3, 12), dtype=torch.float32)
    emissions = emissions * 3000
    labels = layer.decode(emissions)
    for given in (labels, torch.nn.functional.one_hot(labels, 5).bool()):
        losses = layer.loss(emissions, given, reduction="none")
        assert ((losses >= 0) & (losses < 5e-3)).all()
    assert (layer.kbest(emissions, mask, k=2)[1] <= 0).all()


@pytest.mark.parametrize("method", ["loss", "margin_loss"])
def test_b32_nothing_under_the_mask_is_read(case, method):
    layer, emissions, labels, mask = case()

    def run(emissions, labels, mask):
        losses = getattr(layer, method)(emissions, labels, mask, reduction="none")
        return with_gradients(losses, layer, emissions)

    expected = run(emissions, labels, mask)
    for junk, pad_id in ((math.nan, 99), (INF, -1), (-INF, -100)):
        spoiled = emissions.where(mask[:, :, None], junk)
        close(run(spoiled, labels.where(mask, pad_id), mask), expected)
    close(run(emissions, labels.where(mask, -100), None), expected)
    spoiled = emissions.where(mask[:, :, None], math.nan)
    assert torch.equal(layer.decode(spoiled, mask), layer.decode(emissions, mask))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_b35_half_precision_is_computed_in_single(case, dtype):
    layer, emissions, labels, mask = case(scale=8000, dtype=dtype, forbidden=[(0, 1)])
    loss, best = layer.loss(emissions, labels, mask), layer.decode(emissions, mask)
    (gradient,) = torch.autograd.grad(loss, emissions)
    assert (loss.dtype, gradient.dtype) == (torch.float32, dtype)
    assert 65504 < loss < INF  # past the largest float16
    exact = layer.double().loss(emissions.double(), labels, mask)
    close(loss, exact, 1e-6)
    close(gradient, torch.autograd.grad(exact, emissions)[0], 1e-2)
    assert torch.equal(best, layer.decode(emissions.double(), mask))


def test_autocast_changes_nothing(case):
    layer, emissions, labels, mask = case(dtype=torch.float32)
    lowered = emissions.bfloat16()
    with torch.autocast(mask.device.type, torch.bfloat16):
        losses = layer.loss(lowered, labels, mask, reduction="none")
    expected = layer.loss(lowered.float(), labels, mask, reduction="none")
    close(with_gradients(losses, layer, emissions), with_gradients(expected, layer, emissions))


@pytest.mark.parametrize("method", ["loss", "margin_loss"])
@pytest.mark.parametrize("partial", [False, True])
def test_forbidden_labels_have_infinite_loss_and_no_gradient(case, method, partial):
    settings = {"forbidden": [(0, 1), (2, None)], "constrain_loss": True}
    layer, emissions, labels, _ = case(3, torch.ones(5, 2), **settings)
    labels = labels.new_tensor([[0, 1], [0, 2], [1, 1], [0, 0], [1, 0]])
    penalty = torch.zeros_like(emissions)
    penalty[2, 0, 1] = penalty[3, 1] = penalty[4, 0, 2] = -INF  # row 3 has no labelling at all
    given = torch.nn.functional.one_hot(labels, 3).bool() if partial else labels
    losses = getattr(layer, method)(emissions + penalty, given, reduction="none")
    assert losses.isposinf().tolist() == [True, True, True, True, False]
    alone = getattr(layer, method)((emissions + penalty)[4:], given[4:])
    inputs = emissions, *layer.parameters()
    close(torch.autograd.grad(losses.sum(), inputs), torch.autograd.grad(alone, inputs))


def test_a_row_with_no_labelling_gets_none(case):
    layer, emissions, _, _ = case(2, torch.ones(1, 3), forbidden=[(0, 0), (0, 1), (1, 1)])
    assert layer.log_partition(emissions) == -INF
    assert (layer.marginals(emissions) == 0).all()
    lists, log_probabilities = layer.kbest(emissions, k=2)
    assert (log_probabilities == -INF).all()
    for paths in (layer.decode(emissions), layer.sample(emissions), lists):
        assert (paths == -100).all()


@pytest.mark.parametrize("fault", [math.nan, INF])
def test_a_diverged_network_shows_in_the_loss_and_the_gradient(case, fault):
    layer, emissions, labels, _ = case(3, torch.ones(2, 3))
    spoiled = torch.zeros_like(emissions)
    spoiled[0, 1, 2] = fault
    spoiled = spoiled + emissions
    for method in (layer.loss, layer.margin_loss):
        losses = method(spoiled, labels * 0, reduction="none")
        (gradient,) = torch.autograd.grad(losses.sum(), emissions, retain_graph=True)
        assert losses.isnan().tolist() == gradient.isnan().flatten(1).any(1).tolist() == [1, 0]
    for paths in (layer.decode(spoiled), layer.kbest(spoiled, k=1)[0][:, 0]):
        assert (paths == -100).tolist() == [[True] * 3, [False] * 3]
    layer.transitions.data[1, 2] = fault
    assert layer.loss(emissions, labels * 0).isnan()


@pytest.mark.parametrize("shape", [(0, 3), (2, 0)])
def test_b33_an_empty_batch(case, shape):
    layer, emissions, labels, _ = case(3, torch.ones(shape))
    for method, reduction in product((layer.loss, layer.margin_loss), ("mean", "token_mean")):
        loss = method(emissions, labels, reduction=reduction)
        loss.backward()
        assert loss == 0
    assert (layer.transitions.grad == 0).all()
    assert layer.decode(emissions).shape == shape
    assert layer.marginals(emissions).shape == emissions.shape
    for paths in (layer.kbest(emissions, k=2)[0], layer.sample(emissions, n=2)):
        assert paths.shape == (shape[0], 2, shape[1])


def test_any_memory_layout_and_inputs_stay_unchanged(case):
    layer, *inputs = case()
    views = [tensor.transpose(0, 1).contiguous().transpose(0, 1) for tensor in inputs]
    close(layer.loss(*views), layer.loss(*inputs))
    assert torch.equal(layer.decode(views[0], views[2]), layer.decode(inputs[0], inputs[2]))
    assert all(map(torch.equal, inputs, case()[1:]))


def test_ties_go_to_the_lower_label(case):
    layer, emissions, _, _ = case(20, torch.ones(1, 3))
    layer.reset_parameters()
    assert layer.decode(emissions * 0).tolist() == [[0, 0, 0]]


@pytest.mark.skipif(INTERPRETED, reason="too slow in the interpreter")
def test_a_long_row_keeps_its_precision(case):
    layer, emissions, labels, _ = case(9, torch.ones(2, 512), scale=3, dtype=torch.float32)
    ours = with_gradients(layer.loss(emissions, labels, reduction="none"), layer, emissions)
    layer.double().backend = "torch"
    exact = layer.loss(emissions.double(), labels, reduction="none")
    close(ours, with_gradients(exact, layer, emissions), 2e-4)
