import os
import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget  # noqa: E402
from triton.compiler import ASTSource  # noqa: E402

from latticework.nn.layers.chain import triton_kernels  # noqa: E402
from latticework.nn.layers.chain.crf import ChainCRF  # noqa: E402
from latticework.nn.layers.chain.on_triton import MAX_LABELS, launch_options  # noqa: E402

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


# The interpreter is slow, so it gets one case of each kind. docs/torch-layer.md runs them all.
INTERPRETED = [
    "test_b31_b33_b39_losses_and_gradients_match_enumeration[interpreted-1-True]",
    "test_b40_predictions_match_enumeration[interpreted-forbidden1-400]",
    "test_first_and_second_derivatives_match_finite_differences[interpreted-loss]",
    "test_single_precision_matches_pytorch_crf[interpreted-45]",
    "test_b38_a_batch_equals_its_rows",
    "test_forbidden_labels_have_infinite_loss_and_no_gradient[interpreted-False-loss]",
    "test_a_diverged_network_shows_in_the_loss_and_the_gradient[interpreted-nan]",
]


def test_more_labels_than_the_kernels_take_are_decoded_by_the_plain_path():
    emissions = 9 * torch.eye(MAX_LABELS + 1)[None, -2:]
    with pytest.raises(ValueError, match="use backend='torch'"):
        ChainCRF(MAX_LABELS + 1, backend="triton").decode(emissions)
    best = ChainCRF(MAX_LABELS + 1, backend="torch").decode(emissions)
    assert best.tolist() == [[MAX_LABELS - 1, MAX_LABELS]]


def test_the_kernels_pass_the_comparisons_in_the_interpreter():
    """Triton chooses its interpreter at import, hence a new process. That one has no Numba."""
    suite = Path(__file__).with_name("test_chain_backends.py")
    script = "import sys, pytest; sys.modules['numba'] = None; sys.exit(pytest.main(sys.argv[1:]))"
    command = [sys.executable, "-c", script, "-q", "--noconftest", "-p", "no:cacheprovider"]
    command += [f"{suite}::{name}" for name in INTERPRETED]
    environment = {**os.environ, "TRITON_INTERPRET": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout


def compiled(kernel, n_labels, precision, labelled, capability):
    options = launch_options(n_labels + 1)
    constants = {"BLOCK": options.pop("BLOCK"), "LABELLED": labelled}
    constants = {name: value for name, value in constants.items() if name in kernel.arg_names}
    kinds = {"mask": "*u8", "origins": "*u8", "labels": "*i64" if labelled else "*u8"}
    kinds |= {"paths": "*i64", "length": "i32", "size": "i32"}
    kinds |= dict.fromkeys(constants, "constexpr")
    signature = {name: kinds.get(name, f"*{precision}") for name in kernel.arg_names}
    source = ASTSource(kernel, signature, constants)
    return triton.compile(source, GPUTarget("cuda", capability, 32), options)


@pytest.mark.parametrize("name", ["forward", "backward", "viterbi"])
@pytest.mark.parametrize("variant", [(45, "fp32", True, 90), (9, "fp64", False, 80)])
def test_the_kernels_compile_for_cuda(name, variant, tmp_path, monkeypatch):
    """The interpreter accepts code that the compiler refuses. Compiling needs no device."""
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    assert compiled(getattr(triton_kernels, name), *variant).asm["cubin"].startswith(b"\x7fELF")


@pytest.mark.parametrize(("n_labels", "message"), [(3, "on CUDA"), (128, "up to 127 labels")])
def test_what_the_kernels_cannot_take_is_refused(n_labels, message):
    with pytest.raises(ValueError, match=message):
        ChainCRF(n_labels, backend="triton").decode(torch.zeros(1, 2, n_labels))


def gpu_problem(length, n_labels, backend):
    layer = ChainCRF(n_labels, start_end=True, forbidden=[(0, 1)], backend=backend).cuda()
    emissions = torch.randn(32, length, n_labels, device="cuda", requires_grad=True)
    labels = torch.randint(n_labels, (32, length), device="cuda")
    return layer, emissions, labels, torch.rand(32, length, device="cuda") < 0.8


@needs_gpu
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("backend", ["triton", "torch"])
def test_the_host_never_waits_for_the_gpu(backend):
    layer, emissions, labels, mask = gpu_problem(16, 9, backend)
    torch.cuda.set_sync_debug_mode("error")
    try:
        (
            layer.loss(emissions, labels, mask) + layer.margin_loss(emissions, labels, mask)
        ).backward()
        best, marginals = layer.decode(emissions, mask), layer.marginals(emissions, mask)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.equal(best >= 0, marginals.sum(2) > 0.5)


@needs_gpu
def test_a_label_out_of_range_gives_nan_on_the_gpu():
    layer, emissions, labels, _ = gpu_problem(4, 9, "triton")
    labels[0, 1], labels[1, 3] = 9, -1
    losses = layer.loss(emissions, labels, reduction="none")
    assert losses.isnan().nonzero().flatten().tolist() == [0, 1]


@needs_gpu
def test_the_kernels_run_under_torch_compile():
    layer, *inputs = gpu_problem(16, 9, "triton")
    traced = torch.compile(layer, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(traced(*inputs), layer(*inputs))
