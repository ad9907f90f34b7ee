"""The torch layer beside pytorch-crf: `python -m benchmarks.layer_speed`.

It runs on one CPU thread, and on a GPU when there is one. Results are compared before any timing.
"""

from benchmarks.common import print_table, timed  # isort: skip

from functools import partial
from statistics import median

import torch
import torchcrf

from latticework.compat.torchcrf import CRF
from latticework.nn.layers.chain.crf import ChainCRF

BATCH, ROUNDS = 32, 9


def problem(length, n_labels, device):
    torch.manual_seed(0)
    emissions = torch.randn(BATCH, length, n_labels, device=device, requires_grad=True)
    labels = torch.randint(n_labels, (BATCH, length), device=device)
    return emissions, labels, torch.ones_like(labels, dtype=torch.bool)


def train(layer, emissions, labels, mask):
    """The loss and its gradients. A log-likelihood is negated, as its users have to."""
    value = layer(emissions, labels, mask)
    loss = value if isinstance(layer, ChainCRF) else -value
    return loss, *torch.autograd.grad(
        loss, [emissions, layer.transitions, layer.end_transitions, layer.start_transitions]
    )


@torch.no_grad()
def decode(layer, emissions, labels, mask):
    return layer.decode(emissions, mask)


def check_same(ours, theirs):
    if isinstance(theirs, list):  # rounding may break a near tie the other way
        same = torch.as_tensor(ours).cpu() == torch.tensor(theirs)
        assert same.float().mean() > 0.999
    else:
        torch.testing.assert_close(ours, theirs, rtol=5e-3, atol=5e-3)


def milliseconds(calls, device, n_rounds=ROUNDS):
    """The median time of each call. They take turns, so that a slow spell falls on all alike."""

    def repeat(call, count):
        for _ in range(count):
            call()
        if device == "cuda":
            torch.cuda.synchronize()

    def seconds(call, count):
        return timed(partial(repeat, call, count))[0] / count

    counts = [max(1, int(0.03 / seconds(call, 2))) for call in calls]
    rounds = [list(map(seconds, calls, counts)) for _ in range(n_rounds)]
    return [1e3 * median(times) for times in zip(*rounds, strict=True)]


def layers(n_labels, device):
    """The peer, then ours with the peer's weights."""
    found = {"pytorch-crf": torchcrf.CRF(n_labels, batch_first=True)}
    for backend in ("triton" if device == "cuda" else "numba", "torch"):
        found[f"`{backend}`"] = ChainCRF(n_labels, start_end=True, backend=backend)
    found["`compat.torchcrf`"] = CRF(n_labels, batch_first=True)
    for layer in found.values():
        layer.load_state_dict(found["pytorch-crf"].state_dict())
        layer.to(device)
    return found


def speed(device, lengths):
    rows = []
    for length in lengths:
        for name, task in (("Loss with backward", train), ("Decode", decode)):
            for n_labels in (9, 45):
                inputs, rivals = problem(length, n_labels, device), layers(n_labels, device)
                calls = [partial(task, layer, *inputs) for layer in rivals.values()]
                for call in calls[1:]:
                    check_same(call(), calls[0]())
                peer, *ours = milliseconds(calls, device)
                cells = [f"{time:.3g} ms ({peer / time:.1f}x)" for time in ours]
                rows.append([name, str(length), str(n_labels), f"{peer:.3g} ms", *cells])
    print_table(["Case", "Length", "Labels", *rivals], rows)


def kept_megabytes(layer, inputs):
    """The size of the tensors that autograd keeps between the loss and its backward pass."""
    storages = {}

    def note(tensor):
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        layer(*inputs)
    return sum(storage.nbytes() for storage in storages.values()) / 1e6


def peak_gpu_megabytes(layer, inputs):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    train(layer, *inputs)
    return (torch.cuda.max_memory_allocated() - before) / 1e6


def memory(device, title, measure):
    rows = []
    for length, n_labels in ((128, 9), (128, 45), (512, 9), (512, 45)):
        inputs, rivals = problem(length, n_labels, device), layers(n_labels, device)
        cells = [f"{measure(layer, inputs):.3g} MB" for layer in rivals.values()]
        rows.append([title, str(length), str(n_labels), *cells])
    print_table(["Case", "Length", "Labels", *rivals], rows)


def main():
    torch.set_num_threads(1)
    speed("cpu", [128])
    memory("cpu", "Kept for backward", kept_megabytes)
    if not torch.cuda.is_available():
        print("\nThere is no GPU, so the GPU cases did not run.")
        return
    print(f"\n{torch.cuda.get_device_name()}")
    speed("cuda", [128, 512])
    memory("cuda", "Peak, loss with backward", peak_gpu_megabytes)


if __name__ == "__main__":
    main()
