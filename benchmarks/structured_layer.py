"""`StructuredLayer` beside its peers: `python -m benchmarks.structured_layer [case ...]`.

torch-struct is needed. SuPar joins in if it is installed. Each side gets the same
scores in its own layout, made before the clock starts, and results are compared before any timing.
torch-struct's segments take a minute and 6 GB.
"""

from benchmarks.common import print_table, timed  # isort: skip

import sys
import types
import warnings
from functools import partial
from importlib.util import find_spec, module_from_spec

import torch
import torch_struct
from torch.nn.functional import pad

from benchmarks.layer_speed import milliseconds
from latticework.nn import StructuredLayer

BATCH, LENGTHS, N_TYPES, MAX_LENGTH, ROUNDS = 16, (30, 100), 9, 8, 5


def supar_structs():
    """Only its inference: the package itself imports what its parsers need."""
    if (spec := find_spec("supar")) is None:
        return None
    sys.modules["supar"] = module_from_spec(spec)
    sys.modules["supar.utils"] = utils = types.ModuleType("supar.utils")
    utils.__path__ = [f"{spec.submodule_search_locations[0]}/utils"]
    import supar.structs

    return supar.structs


SUPAR = supar_structs()


def with_backward(log_partition, *scores):
    def call():
        totals = log_partition(*scores)
        torch.autograd.grad(totals.sum(), scores)
        return totals.detach()

    return call


def arc_scores(length):
    """Ours and torch-struct's, and SuPar's: [dependent, head], with the root as word 0."""
    arcs = torch.randn(BATCH, length, length)
    rooted = torch.cat([arcs.diagonal(0, 1, 2)[:, :, None], arcs.mT], 2)
    return arcs.requires_grad_(), pad(rooted, (0, 0, 1, 0)).requires_grad_()


def ours(structure, *scores):
    layers = {"ours": "auto", "ours, plain torch": "torch"}
    return {
        name: with_backward(partial(_log_partition, StructuredLayer(structure, backend=b)), *scores)
        for name, b in layers.items()
    }


def _log_partition(layer, scores, *pairs):
    return layer.log_partition(scores, **({"pairs": pairs[0]} if pairs else {}))


def trees(structure, in_torch_struct, in_supar, length):
    arcs, rooted = arc_scores(length)
    calls = ours(structure, arcs)
    peer = partial(getattr(torch_struct, in_torch_struct), multiroot=False)
    calls["torch-struct"] = with_backward(lambda s: peer(s).partition, arcs)
    if SUPAR:
        calls["SuPar"] = with_backward(lambda s: getattr(SUPAR, in_supar)(s).log_partition, rooted)
    return calls


def decoding(length):
    arcs, rooted = arc_scores(length)
    words = torch.arange(length)

    def by_torch_struct():
        heads = torch_struct.DependencyCRF(arcs, multiroot=False).argmax.argmax(1)
        return (heads + 1) * (heads != words)

    calls = {
        "ours": partial(StructuredLayer("projective").decode, arcs),
        "ours, plain torch": partial(StructuredLayer("projective", backend="torch").decode, arcs),
        "torch-struct": by_torch_struct,
    }
    if SUPAR:
        calls["SuPar"] = lambda: SUPAR.DependencyCRF(rooted).argmax[:, 1:]
    return calls


def segments(length):
    """A peer scores (start, size, type, previous type), and sums over a type before the first."""
    spans = torch.randn(BATCH, length, MAX_LENGTH, N_TYPES, requires_grad=True)
    pairs = torch.randn(N_TYPES, N_TYPES, requires_grad=True)
    edges = (spans[..., None] + pairs.T).detach()
    edges[:, 0] = spans[:, 0, :, :, None].detach() - torch.tensor(N_TYPES).log()
    calls = ours(f"segments:max_length={MAX_LENGTH}", spans, pairs)
    by_size = pad(edges, (0, 0, 0, 0, 1, 0)).requires_grad_()
    calls["torch-struct"] = with_backward(
        lambda s: torch_struct.SemiMarkovCRF(s).partition, by_size
    )
    return calls


CASES = {
    "projective": partial(trees, "projective", "DependencyCRF", "DependencyCRF"),
    "decoding": decoding,
    "spanning": partial(trees, "spanning-tree", "NonProjectiveDependencyCRF", "MatrixTree"),
    "segments": segments,
}
PEERS = "torch-struct", "SuPar"


def shown(milliseconds):
    return f"{milliseconds:.3g} ms" if milliseconds < 999 else f"{milliseconds / 1000:.3g} s"


def row(name, length):
    """A side that takes seconds is timed once, and the others take turns."""
    torch.manual_seed(0)
    calls, times = CASES[name](length), {}
    wanted = calls["ours"]()
    for side, call in calls.items():
        seconds, found = timed(call)
        torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-2)
        times[side] = 1e3 * seconds
    quick = {side: call for side, call in calls.items() if times[side] < 2000}
    times.update(zip(quick, milliseconds(quick.values(), "cpu", ROUNDS), strict=True))
    own = [shown(times[side]) for side in ("ours", "ours, plain torch")]
    peers = [
        f"{shown(times[peer])} ({times[peer] / times['ours']:,.1f}x)" if peer in times else ""
        for peer in PEERS
    ]
    return [name, str(length), *own, *peers]


def extremes(length):
    """How many rows have a finite log-partition and gradient, under arc scores of 100 or -100."""
    arcs = (100 * torch.randn(BATCH, length, length).sign()).requires_grad_()
    sides = StructuredLayer("spanning-tree").log_partition, _by_torch_struct
    cells = []
    for totals in (side(arcs) for side in sides):
        (slopes,) = torch.autograd.grad(totals.sum(), arcs)
        cells.append(f"{int((totals + slopes.sum((1, 2))).isfinite().sum())} of {BATCH}")
    (time,) = milliseconds([with_backward(sides[0], arcs)], "cpu", ROUNDS)
    return [str(length), f"{cells[0]}, in {shown(time)}", cells[1]]


def _by_torch_struct(arcs):
    return torch_struct.NonProjectiveDependencyCRF(arcs, multiroot=False).partition


def main():
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", ".*arg_constraints")
    rows = [row(name, length) for name in sys.argv[1:] or CASES for length in LENGTHS]
    print_table(["Case", "Length", "Compiled", "Plain torch", *PEERS], rows)
    print_table(["Length", "Finite: ours", "torch-struct"], list(map(extremes, LENGTHS)))


if __name__ == "__main__":
    main()
