"""Each structure on each path, against enumeration."""

import pytest

torch = pytest.importorskip("torch")

from torch.testing import assert_close  # noqa: E402

from tests.nn.layers.enumerated import CASES, LabelSet  # noqa: E402

PATHS = [(c, backend) for c in CASES for backend in ["numba", "torch"][: 1 + c.has_plain]]
every_path = pytest.mark.parametrize(
    ("case", "backend"), PATHS, ids=[f"{type(case).__name__}-{name}" for case, name in PATHS]
)
DRAWS = [(1, 0.0), (100, 0.0), (1000, 0.1), (1, 0.25), (1, 0.6)]  # the scale, and the share of -inf


def log_sum(totals):
    """With a gradient of 0 where all is forbidden."""
    allowed = totals[totals > -torch.inf]
    return allowed.logsumexp(0)


def gradients(values, tensors):
    weights = torch.arange(1, len(values) + 1)
    return torch.autograd.grad(values, tensors, weights.to(values.dtype), retain_graph=True)


def assert_same(ours, wanted, tensors):
    wanted = torch.stack(wanted)
    assert_close(ours, wanted, atol=1e-7, rtol=1e-9)
    assert_close(gradients(ours, tensors), gradients(wanted.nan_to_num(0, 0, 0), tensors))


def with_junk(case, scores):
    """NaN wherever no output has a part."""
    is_used = torch.stack([case.table(n)[1].sum(0) > 0 for n in case.lengths])
    return scores.where(is_used[:, : scores[0].numel()].reshape(scores.shape), torch.nan)


def draws(case):
    for seed, (scale, forbidden) in enumerate(DRAWS):
        tensors = case.draw(seed, scale, forbidden)
        yield tensors, with_junk(case, tensors[0]), case.more(tensors[1:]), case.totals(tensors)


@every_path
def test_the_log_partition_the_marginals_and_the_best_output(case, backend):
    layer = case.layer(backend)
    for tensors, scores, more, totals in draws(case):
        found = layer.log_partition(scores, case.lengths, **more)
        assert_same(found, wanted := [log_sum(row) for row in totals], tensors)
        marginals = torch.autograd.grad(sum(wanted), tensors[0])[0]
        assert_close(layer.marginals(scores, case.lengths, **more), marginals)
        best = [
            case.table(n)[0][row.argmax()] if row.max() > -torch.inf else ()
            for n, row in zip(case.lengths, totals, strict=True)
        ]
        assert case.decoded(layer.decode(scores, case.lengths, **more)) == best


@every_path
def test_both_losses(case, backend):
    layer, listed = case.layer(backend), [case.table(n)[0] for n in case.lengths]
    for seed, (tensors, scores, more, totals) in enumerate(draws(case)):
        picks, likelihoods, hinges = [(7 * seed + 5) % len(each) for each in listed], [], []
        for outputs, row, k in zip(listed, totals, picks, strict=True):
            costs = 0.5 * torch.tensor([case.cost(outputs[k], y) for y in outputs])
            likelihoods.append((log_sum(row) - row[k]).where(row[k] > -torch.inf, torch.inf))
            hinges.append(((row + costs).max() - row[k]).where(row[k] > -torch.inf, torch.inf))
        target = case.target([outputs[k] for outputs, k in zip(listed, picks, strict=True)])
        arguments = scores, target, case.lengths
        assert_same(layer(*arguments, reduction="none", **more), likelihoods, tensors)
        found = layer.margin_loss(*arguments, cost=0.5, reduction="none", **more)
        assert_same(found, hinges, tensors)


@every_path
def test_a_mask_of_allowed_parts_sums_over_their_outputs(case, backend):
    if isinstance(case, LabelSet):
        return  # Its bools are whole sets.
    for seed, (tensors, scores, more, totals) in enumerate(draws(case)):
        allowed = case.draw(seed + 50, forbidden=0.3)[0].isfinite()
        within = case.totals([tensors[0].where(allowed, -torch.inf), *tensors[1:]])
        wanted = [
            (log_sum(a) - log_sum(b)).where(b.max() > -torch.inf, torch.inf)
            for a, b in zip(totals, within, strict=True)
        ]
        found = case.layer(backend)(scores, allowed, case.lengths, reduction="none", **more)
        assert_same(found, wanted, tensors)


@every_path
def test_second_derivatives(case, backend):
    layer, tensors = case.layer(backend), case.draw(forbidden=0.1)
    more, directions = case.more(tensors[1:]), [each.detach() for each in case.draw(1)]

    def products(total):
        slopes = torch.autograd.grad(total, tensors, create_graph=True)
        return [
            torch.autograd.grad(slopes[:n], tensors, directions[:n], retain_graph=True)
            for n in (len(slopes), 1)
        ]

    wanted = products(sum(map(log_sum, case.totals(tensors))))
    found = products(layer.log_partition(tensors[0], case.lengths, **more).sum())
    assert_close(found, wanted, atol=1e-6, rtol=1e-6)
    marginals = layer.marginals(tensors[0], case.lengths, **more)
    found = torch.autograd.grad(marginals, tensors, directions[0])
    assert_close(found, wanted[1], atol=1e-6, rtol=1e-6)


@every_path
def test_gradcheck(case, backend):
    layer, tensors = case.layer(backend), case.draw()
    target = layer.decode(-tensors[0], case.lengths, **case.more(tensors[1:]))

    def loss(scores, *further):
        return layer(scores, target, case.lengths, reduction="none", **case.more(further))

    assert torch.autograd.gradcheck(loss, tensors, fast_mode=True)


@every_path
@pytest.mark.parametrize("fault", [torch.nan, torch.inf])
def test_a_row_that_has_diverged_shows_and_spares_the_others(case, backend, fault):
    layer, (scores, *further) = case.layer(backend), case.draw()
    arguments, more = [case.lengths], case.more(further)
    target = layer.decode(scores, *arguments, **more)
    broken = scores.detach().clone()
    broken.view(-1)[0] = fault
    assert case.decoded(layer.decode(broken, *arguments, **more)) == [(), *case.decoded(target)[1:]]
    for loss in layer.loss, layer.margin_loss:
        found = loss(broken.requires_grad_(), target, *arguments, reduction="none", **more)
        assert_close(found[1:], loss(scores, target, *arguments, reduction="none", **more)[1:])
        (slopes,) = torch.autograd.grad(found.sum(), broken)
        assert [found[0].isnan(), slopes[0].isnan().any(), slopes[1:].isfinite().all()] == [
            True
        ] * 3
