"""The same calls on pytorch-crf and on its stand-in."""

import inspect
import math

import pytest

torch = pytest.importorskip("torch")
torchcrf = pytest.importorskip("torchcrf")

from torch.testing import assert_close  # noqa: E402

from latticework.compat.torchcrf import CRF  # noqa: E402

# The original's default mask is uint8.
original_warns = pytest.mark.filterwarnings("ignore:where received a uint8")


def both(*arguments):
    layers = []
    for kind in (CRF, torchcrf.CRF):
        torch.manual_seed(0)
        layers.append(kind(*arguments))
    return layers


def batch(batch_first=False, lengths=(7, 1, 4), n_tags=5):
    torch.manual_seed(1)
    mask = torch.arange(7) < torch.tensor(lengths)[:, None]
    tensors = torch.randn(*mask.shape, n_tags), torch.randint(n_tags, mask.shape), mask
    emissions, tags, mask = (t if batch_first else t.transpose(0, 1).contiguous() for t in tensors)
    return emissions.requires_grad_(), tags, mask


@pytest.mark.parametrize("name", ["__init__", "forward", "decode", "reset_parameters"])
def test_signatures(name):
    ours, theirs = (
        [(p.name, p.default, p.kind) for p in inspect.signature(method).parameters.values()]
        for method in (getattr(CRF, name), getattr(torchcrf.CRF, name))
    )
    assert ours == theirs


def test_one_seed_gives_the_same_state():
    ours, theirs = both(4)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    assert (repr(ours), ours.num_tags, ours.batch_first) == (repr(theirs), 4, theirs.batch_first)


@original_warns
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "token_mean"])
def test_b36_likelihood_gradients_and_tags(batch_first, masked, reduction):
    emissions, tags, mask = batch(batch_first)
    mask, results, decoded = mask if masked else None, [], []
    for layer in both(5, batch_first):
        likelihood = layer(emissions, tags, mask, reduction)
        total = likelihood.square().sum() / 10
        results.append((likelihood, *torch.autograd.grad(total, [emissions, *layer.parameters()])))
        decoded.append(layer.decode(emissions, mask=mask))
    assert_close(*results, rtol=1e-4, atol=1e-5)
    assert decoded[0] == decoded[1]
    assert {type(tag) for row in decoded[0] for tag in row} == {int}


def test_training_takes_the_same_course():
    (emissions, tags, mask), layers = batch(), both(5)
    for layer in layers:
        optimizer = torch.optim.SGD(layer.double().parameters(), lr=0.3)
        for _ in range(10):
            optimizer.zero_grad()
            loss = layer(emissions.double(), tags, mask)
            loss *= -1  # in place, as some programs do
            loss.backward()
            optimizer.step()
    assert_close(*(layer.state_dict() for layer in layers))


@pytest.mark.parametrize(
    "call",
    [
        lambda layer, e, y, m: type(layer)(0),
        lambda layer, e, y, m: layer(e[0], y),
        lambda layer, e, y, m: layer(e[:, :, :2], y),
        lambda layer, e, y, m: layer(e, y.T),
        lambda layer, e, y, m: layer(e, y, m[:2]),
        lambda layer, e, y, m: layer(e, y, m, "max"),
        lambda layer, e, y, m: layer.decode(e, m.T),
    ],
)
def test_the_same_errors(call):
    messages = []
    for layer in both(5):
        with pytest.raises(ValueError, match=r"invalid|emissions") as error:
            call(layer, *batch())
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_b31_b32_b33_b34_any_mask_equals_the_original_on_the_live_steps():
    (ours, theirs), (emissions, tags, _) = both(5, True), batch(True)
    mask = torch.tensor([[1, 0, 1, 1, 0, 0, 1], [0, 1, 1, 0, 0, 0, 0], [0] * 7]).bool()
    spoiled = emissions.where(mask[:, :, None], math.nan)
    likelihoods = ours(spoiled, tags.where(mask, -100), mask.byte(), "none")
    decoded = ours.decode(spoiled, mask.float())
    for row, live in enumerate(mask[:2]):
        alone, on = emissions[row, live][None], live[live][None]
        assert_close(likelihoods[row], theirs(alone, tags[row, live][None], on))
        assert decoded[row] == theirs.decode(alone, on)[0]
    assert (likelihoods[2], decoded[2]) == (0, [])


def test_b35_b37_the_other_differences():
    layer, (emissions, tags, mask) = CRF(5), batch()
    with pytest.raises(ValueError, match="label -100"):
        layer(emissions, tags * 0 - 100, mask)
    with pytest.raises(TypeError, match="floating-point"):
        layer(emissions.long(), tags, mask)
    assert layer.decode(emissions * math.nan, mask) == [[0] * 7, [0], [0] * 4]
    half = layer.half()(emissions.half(), tags, mask)
    assert_close(half, layer.float()(emissions.half().float(), tags, mask))
