import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from latticework import InputError, load  # noqa: E402
from latticework.nn.training.batches import shuffled_batches, sorted_batches  # noqa: E402
from latticework.nn.training.config import TrainingConfig  # noqa: E402
from latticework.nn.training.loop import TrainingTask, best_pass, train  # noqa: E402
from latticework.nn.training.ranks import Ranks  # noqa: E402

X = torch.tensor(np.random.default_rng(0).normal(size=(40, 3)), dtype=torch.float32)
Y = X @ torch.tensor([1.0, -2.0, 0.5]) + 0.3 * X[:, 0] ** 2


def config_of(**settings):
    usual = {"max_passes": 6, "batch_size": 8, "learning_rate": 0.1, "random_state": 0}
    return TrainingConfig.of(SimpleNamespace(get_params=lambda deep: usual | settings))


def regression(dropout=0.0, spoil=lambda loss, done: loss, scores=None):
    with config_of().seeded():
        network = torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(3, 1))

    def loss(batch, done):
        return spoil((network(X[batch])[:, 0] - Y[batch]).square().mean(), done)

    return TrainingTask(network, np.ones(len(X), int), loss, scores)


def weights(task):
    return torch.cat([p.detach().flatten() for p in task.network.parameters()]).tolist()


def test_reaches_the_least_squares_solution():
    task = regression()
    train(task, config_of(max_passes=300, batch_size=40, weight_decay=0))
    exact = np.linalg.lstsq(np.c_[X.numpy(), np.ones(40)], Y.numpy())[0]
    assert weights(task) == pytest.approx(exact, abs=2e-3)


def test_the_seed_fixes_the_fit_and_the_callers_state_is_left_alone():
    before = torch.get_rng_state()
    tasks = [regression(0.3) for _ in range(3)]
    for task, seed in zip(tasks, (1, 1, 2), strict=True):
        train(task, config_of(random_state=seed))
    assert weights(tasks[0]) == weights(tasks[1]) != weights(tasks[2])
    assert torch.equal(before, torch.get_rng_state())


def test_stops_early_and_keeps_the_best_pass():
    seen, values = [], iter([0.1, 0.5, 0.4, 0.3, 0.9])

    def score():
        assert not task.network.training
        seen.append(weights(task))
        return {"dev_accuracy": next(values)}

    task = regression(scores=score)
    result = train(task, config_of(patience=2))
    assert (result.passes, best_pass(result.history)) == (4, 2)
    assert weights(task) == seen[1] != seen[3]


def test_a_resumed_fit_equals_an_unbroken_one(tmp_path):
    steps = []

    def interrupt(loss, done):
        if done > 0.6:
            raise KeyboardInterrupt
        return loss

    whole, resumed = regression(0.3), regression(0.3, lambda loss, done: steps.append(done) or loss)
    config = config_of(checkpoint=tmp_path / "fit")
    train(whole, config_of())
    with pytest.raises(KeyboardInterrupt):
        train(regression(0.3, interrupt), config, "same")
    assert train(resumed, config, "same").passes == 6
    assert weights(resumed) == weights(whole)
    assert len(steps) == 3 * 5
    with pytest.raises(InputError, match="same data and settings"):
        train(regression(), config, "other")
    with pytest.raises(InputError, match="a checkpoint, not a model"):
        load(tmp_path / "fit")


def test_another_file_is_never_overwritten_by_a_checkpoint(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="no checkpoint"):
        train(regression(), config_of(checkpoint=tmp_path / "notes"))
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize(
    "spoiled",
    [lambda loss: loss + math.inf, lambda loss: loss * math.nan, lambda loss: (0 * loss).sqrt()],
)
def test_a_loss_or_gradient_that_is_not_finite_stops_at_the_best_pass(spoiled):
    seen = []
    task = regression(
        spoil=lambda loss, done: spoiled(loss) if done > 0.6 else loss,
        scores=lambda: {"dev": seen.append(weights(task)) or -abs(len(seen) - 2)},
    )
    result = train(task, config_of())
    assert (result.status, result.passes, weights(task)) == ("diverged", 3, seen[1])
    with pytest.raises(ValueError, match="not finite in the first pass"):
        train(regression(spoil=lambda loss, done: spoiled(loss)), config_of())


def test_steps_follow_the_schedule_and_a_modules_own_rate():
    """Under a constant gradient, each of Adam's steps equals the learning rate."""
    network = torch.nn.ModuleList(torch.nn.Linear(1, 1) for _ in range(2))
    start = torch.cat([layer.bias.detach() for layer in network])
    task = TrainingTask(
        network, np.ones(80, int), lambda *_: (network[0].bias + network[1].bias).sum()
    )
    train(replace(task, rates=[(network[1], 3)]), config_of())
    moved = start - torch.cat([layer.bias.detach() for layer in network])
    assert moved.tolist() == pytest.approx([6 * 0.5, 18 * 0.5], rel=1e-3)


def test_gradients_are_clipped():
    task, norms = regression(spoil=lambda loss, done: 1e6 * loss), []

    def score():
        norms.append(float(torch.cat([p.grad.flatten() for p in task.network.parameters()]).norm()))
        return {}

    train(replace(task, score=score), config_of(max_passes=2, max_grad_norm=0.5))
    assert norms == pytest.approx([0.5, 0.5])


def test_clipping_works_on_a_device_without_foreach(monkeypatch):
    """Such as MPS."""
    usual, plain = regression(), regression()
    train(usual, config_of())
    monkeypatch.setattr("torch.nn.utils.clip_grad._has_foreach_support", lambda *_: False)
    monkeypatch.setattr("torch.nn.utils.clip_grad._device_has_foreach_support", lambda *_: False)
    train(plain, config_of())
    assert weights(plain) == pytest.approx(weights(usual), rel=1e-4)


def test_batches_cover_the_data_with_little_padding():
    rng = np.random.default_rng(0)
    lengths = np.r_[rng.integers(1, 60, 2000), 50_000]
    for batches in (shuffled_batches(lengths, 32, rng), sorted_batches(lengths, 32)):
        assert sorted(np.concatenate(batches)) == list(range(2001))
        assert sum(len(b) * lengths[b].max() for b in batches) < 1.1 * lengths.sum()


def test_ranks_share_all_batches_in_equal_numbers():
    shares = [Ranks(rank, 3).shard(list("abcd")) for rank in range(3)]
    assert shares == [["a", "d"], ["b", "a"], ["c", "b"]]


def test_the_split_is_a_partition_and_spares_tiny_data():
    kept, held = config_of().split(200)
    assert (len(held), sorted([*kept, *held])) == (20, list(range(200)))
    assert len(config_of().split(30)[1]) == 0


@pytest.mark.parametrize(
    "settings",
    [
        {"device": "gpu"},
        {"device": "cuda:99"},
        {"batch_size": 0},
        {"validation_fraction": 1},
        {"learning_rate": math.nan},
        {"random_state": None, "checkpoint": "fit"},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        config_of(**settings)
