"""A fit that starts from an earlier network. It keeps that network's symbols, and may add some."""

from collections.abc import Collection, Mapping
from typing import Any

from torch import Tensor

from latticework.nn.seq2seq.network import Transducer

_KEPT_SETTINGS = (
    "cell",
    "attention",
    "same_length",
    "hidden_size",
    "embedding_size",
    "encoder_layers",
    "bidirectional",
    "normalize",
)
# The weights that have a row for each symbol of a side, and then the rows of special symbols.
_TABLES = {
    "inputs": ("encoder.embed.weight",),
    "outputs": ("embed.weight", "output.weight", "output.bias"),
}


def continued_spec(
    earlier: Transducer, spec: Mapping[str, Any], modules: Collection[str]
) -> dict[str, Any]:
    """`spec`, widened to all that the earlier network reads and writes. New symbols come last."""
    old, result = earlier.spec, dict(spec)
    for name in _KEPT_SETTINGS:
        if old[name] != spec[name]:
            raise _refusal(f"has {name}={old[name]!r}, not {spec[name]!r}")
    for name in sorted(earlier.own_modules.keys() ^ set(modules)):
        raise _refusal(f"has the built-in {name}" if name in modules else f"has your own {name}")
    if _input_form(old) != _input_form(spec):
        raise _refusal(f"reads {_input_form(old)}, not {_input_form(spec)}")
    for side in "input", "output":
        result[f"{side}s"] = list(dict.fromkeys([*old[f"{side}s"], *spec[f"{side}s"]]))
        result[f"longest_{side}"] = max(old[f"longest_{side}"], spec[f"longest_{side}"])
    return result | {"writes_text": old["writes_text"] and spec["writes_text"]}


def copy_weights(earlier: Transducer, network: Transducer) -> None:
    """Into a network of the `continued_spec`. New symbols keep their fresh weights."""
    weights, fresh = earlier.state_dict(), network.state_dict()
    for side, names in _TABLES.items():
        n_old, n_new = len(earlier.spec[side]), len(network.spec[side])
        for name in names if n_new > n_old else ():
            weights[name] = _grown(weights[name], fresh[name], n_old, n_new)
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise _refusal(f"has modules that are built otherwise ({cause})") from error


def _grown(old: Tensor, fresh: Tensor, n_old: int, n_new: int) -> Tensor:
    result = fresh.clone()
    result[:n_old], result[n_new:] = old[:n_old], old[n_old:]
    return result


def _input_form(spec: Mapping[str, Any]) -> str:
    if spec["row_size"] is None:
        return "symbols"
    return f"{' x '.join(map(str, spec.get('row_shape', [spec['row_size']])))} values a step"


def _refusal(difference: str) -> ValueError:
    return ValueError(
        f"the model to start from {difference}. Keep it as it is, or leave warm_start out"
    )
