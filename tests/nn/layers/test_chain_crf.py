"""The layer's interface, and its use with torch's tools. `test_chain_backends` has the numbers."""

import copy
import io
import math
import os
import pickle
import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")

from torch.testing import assert_close  # noqa: E402

from latticework.nn.layers.chain.crf import ChainCRF  # noqa: E402

TAGS = ["O", "B-X", "I-X"]


def batch(rows=3, length=4):
    torch.manual_seed(length)
    emissions = torch.randn(rows, length, 3, requires_grad=True)
    return emissions, torch.randint(3, (rows, length)), torch.rand(rows, length) < 0.7


def random_layer(**settings):
    torch.manual_seed(0)
    layer = ChainCRF(3, start_end=True, labels=TAGS, scheme="IOB2", **settings)
    for weights in layer.parameters():
        torch.nn.init.normal_(weights)
    return layer


class Everything(torch.nn.Module):
    def __init__(self, *methods):
        super().__init__()
        self.crf, self.methods = random_layer(), methods

    def forward(self, emissions, labels, mask):
        return tuple(
            getattr(self.crf, name)(emissions, *[labels] * name.endswith("loss"), mask)
            for name in self.methods
        )


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64, torch.float32, torch.float16])
def test_b34_masks_and_labels_of_any_type(dtype):
    layer, (emissions, labels, mask) = random_layer(), batch()
    given = labels.int() if dtype.is_floating_point else labels.to(dtype)
    assert layer.loss(emissions, given, mask.to(dtype)) == layer.loss(emissions, labels, mask)
    assert torch.equal(layer.decode(emissions, mask.to(dtype)), layer.decode(emissions, mask))


def test_b32_ignore_index_can_be_a_pad_id():
    emissions, labels, mask = batch()
    loss = random_layer(ignore_index=3).loss(emissions, labels.where(mask, 3))
    assert loss == random_layer().loss(emissions, labels, mask)


@pytest.mark.parametrize("method", ["forward", "loss", "margin_loss"])
def test_b36_minimising_the_loss_learns_the_labels(method):
    layer, labels = ChainCRF(3, start_end=True), torch.tensor([[2, 0, 1, 2, 0]])
    emissions, optimizer = torch.zeros(1, 5, 3), torch.optim.SGD(layer.parameters(), lr=0.2)
    for _ in range(20):
        optimizer.zero_grad()
        getattr(layer, method)(emissions, labels).backward()
        optimizer.step()
    assert torch.equal(layer.decode(emissions), labels)


@pytest.mark.parametrize("reduction", ["sum", "token_mean", "mean"])
def test_b37_a_new_or_reset_layer_is_a_softmax(reduction):
    emissions, labels, mask = batch()
    total = torch.nn.functional.cross_entropy(emissions[mask], labels[mask], reduction="sum")
    expected = total / {"sum": 1, "token_mean": mask.sum(), "mean": 3}[reduction]
    used = random_layer()
    used.reset_parameters()
    for layer in (ChainCRF(3), used):
        assert_close(layer.loss(emissions, labels.where(mask, -100), reduction=reduction), expected)


def test_b40_transitions_go_from_row_to_column():
    layer = ChainCRF(3)
    layer.transitions.data[1, 2] = 5
    assert layer.decode(torch.zeros(1, 2, 3)).tolist() == [[1, 2]]
    assert list(layer.state_dict()) == ["transitions"]


def test_b40_constraints_come_from_names():
    def allowed(names, **settings):
        layer = ChainCRF(len(names), labels=names, **settings)
        paths, scores = layer.kbest(torch.zeros(1, 2, len(names)), k=25)
        return {"".join(names[i][0] for i in path) for path in paths[scores > -math.inf].tolist()}

    assert allowed(TAGS, scheme="IOB2") == {"OO", "OB", "BO", "BB", "BI"}
    assert allowed([*TAGS, "E-X", "S-X"], scheme="IOBES") == {"OO", "OS", "SO", "SS", "BE"}
    by_hand = [("O", "B-X"), ("I-X", None)]
    assert allowed(TAGS, scheme="IOB2", forbidden=by_hand) == {"OO", "BO", "BB"}


def test_constraints_reach_the_loss_only_on_request():
    emissions, broken = torch.zeros(1, 2, 3), torch.tensor([[0, 2]])
    free = ChainCRF(3, labels=TAGS, scheme="IOB2")
    strict = ChainCRF(3, labels=TAGS, scheme="IOB2", constrain_loss=True)
    assert free.loss(emissions, broken).item() == pytest.approx(math.log(9))
    assert strict.loss(emissions, broken * 0).item() == pytest.approx(math.log(5))
    assert strict.loss(emissions, broken) == math.inf


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_labels": 0}, "num_labels must be"),
        ({"backend": "cuda"}, "backend must be"),
        ({"start_end": "no"}, "start_end must be"),
        ({"ignore_index": 1.5}, "ignore_index must be"),
        ({"scheme": "IOB2"}, "tags by name"),
        ({"scheme": "IOB2", "labels": ["LABEL_0", "LABEL_1", "LABEL_2"]}, "tags by name"),
        ({"scheme": "BIO3", "labels": TAGS}, "unknown tag scheme"),
        ({"labels": ["O", "O", "B-X"]}, "3 different names"),
        ({"labels": dict(enumerate(TAGS))}, "in order of id"),
        ({"forbidden": [("O", "B-Y")], "labels": TAGS}, "'B-Y', which is not a label"),
        ({"forbidden": [(0, 3)]}, "3, which is not a label"),
        ({"forbidden": (0, 1)}, "pairs"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        ChainCRF(**{"num_labels": 3, **settings})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"emissions": torch.zeros(3, 4, 3, dtype=torch.long)}, "floating-point"),  # B37
        ({"emissions": torch.zeros(4, 3)}, r"\(batch, length, 3\)"),
        ({"emissions": torch.zeros(3, 4, 2)}, r"\(batch, length, 3\)"),
        ({"emissions": torch.zeros(3, 4, 3, device="meta")}, "the layer is on cpu"),
        ({"labels": [[0] * 4] * 3}, "must be a tensor"),
        ({"labels": torch.zeros(3, 4)}, "must be integers"),
        ({"labels": torch.ones(3, 4, dtype=torch.bool)}, "must be integers"),
        ({"labels": torch.zeros(4, 3, dtype=torch.long)}, r"shape \(3, 4\)"),
        ({"labels": torch.arange(12).view(3, 4)}, "row 0, token 3 has label 3"),
        ({"labels": torch.full((3, 4), -1)}, "label -1"),
        ({"mask": torch.ones(3, 1)}, r"shape \(3, 4\)"),
        ({"mask": torch.full((3, 4), -math.inf)}, "only 1 for a token"),
        ({"reduction": "average"}, "reduction must be"),
    ],
)
def test_bad_input_is_named(change, message):
    emissions, labels, _ = batch()
    for method in (ChainCRF(3).loss, ChainCRF(3).margin_loss):
        with pytest.raises((TypeError, ValueError), match=message):
            method(**{"emissions": emissions, "labels": labels, **change})


def test_copies_keep_weights_and_constraints():
    layer, (emissions, _, mask) = random_layer(), batch()
    with torch.device("meta"):
        rebuilt = random_layer()
    rebuilt.to_empty(device="cpu").load_state_dict(layer.state_dict())
    for other in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)), rebuilt):
        with torch.inference_mode():
            assert torch.equal(other.marginals(emissions, mask), layer.marginals(emissions, mask))


def test_torch_func_and_checkpointing_give_the_same_gradient():
    layer, (emissions, labels, mask) = random_layer(), batch()
    (expected,) = torch.autograd.grad(layer(emissions, labels, mask), emissions)
    assert_close(torch.func.grad(layer)(emissions, labels, mask), expected)
    loss = torch.utils.checkpoint.checkpoint(layer, emissions, labels, mask, use_reentrant=False)
    assert_close(torch.autograd.grad(loss, emissions)[0], expected)


@pytest.mark.filterwarnings("ignore:.*should not be instantiated")  # torch warns of its own code
def test_one_compiled_graph_serves_every_length():
    model = Everything("loss", "margin_loss", "decode", "marginals")
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
    with torch._dynamo.config.patch(cache_size_limit=1):
        for inputs in (batch(5, 6), batch(7, 9)):
            results = []
            for loss, margin, best, marginals in (compiled(*inputs), model(*inputs)):
                total = loss + 2 * margin + marginals.square().sum()
                gradients = torch.autograd.grad(total, [inputs[0], *model.parameters()])
                results.append((loss, margin, best, marginals, *gradients))
            assert_close(*results)
        emissions, labels, mask = batch(5, 6)
        assert torch.compile(model.crf, backend="eager")(emissions, labels + 3, mask).isnan()


@pytest.mark.filterwarnings("ignore:.*get_attr")  # inside torch 2.6
def test_an_export_holds_only_torch_operators():
    model = Everything("loss", "decode", "marginals")
    program = torch.export.export(model, batch(2, 3), strict=False)
    assert "latticework" not in program.graph_module.code
    saved = io.BytesIO()
    torch.export.save(program, saved)
    inputs = [tensor.flip(1) for tensor in batch(2, 3)]
    assert_close(torch.export.load(saved).module()(*inputs), model(*inputs))


@pytest.mark.filterwarnings("ignore:`torch.jit.script_method` is deprecated")  # inside torch
@pytest.mark.skipif(torch.__version__ < "2.7", reason="its scan takes no closure")
def test_an_export_for_any_length():
    model, axes = Everything("decode"), dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
    program = torch.export.export(model, batch(2, 5), dynamic_shapes=[axes] * 3, strict=False)
    assert_close(program.module()(*batch(4, 9)), model(*batch(4, 9)))


def test_the_layer_needs_no_is_exporting_which_torch_2_6_lacks():
    script = """
import torch
vars(torch.compiler).pop("is_exporting", None)
from latticework.nn import ChainCRF
layer = ChainCRF(2, backend="torch")
assert layer.decode(torch.tensor([[[0.0, 9.0], [9.0, 0.0]]])).tolist() == [[1, 0]]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_without_numba_the_plain_path_runs_and_auto_says_so(tmp_path):
    script = """
import sys; sys.modules["numba"] = None
from latticework._jit import store; store.SHIPPED = next(store.folders())
import torch
from latticework.nn.layers.chain.crf import ChainCRF
for backend in ("torch", "auto"):
    print(backend, file=sys.stderr)
    layer = ChainCRF(2, labels=["I-X", "B-X"], scheme="IOB2", backend=backend)
    print(layer.decode(torch.zeros(1, 2, 2)).tolist())
"""
    no_kernels = {**os.environ, "LATTICEWORK_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, env=no_kernels, capture_output=True, text=True)
    assert result.stdout == "[[1, 0]]\n" * 2, result.stderr
    assert "slowly without Numba" in result.stderr.partition("torch\nauto\n")[2]


def test_stored_kernels_run_without_importing_numba():
    ChainCRF(2).decode(torch.zeros(1, 2, 2))
    script = """
import sys, torch
from latticework.nn import ChainCRF
ChainCRF(2).decode(torch.zeros(1, 2, 2))
assert "latticework.nn.layers.chain.on_numba" in sys.modules and "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
