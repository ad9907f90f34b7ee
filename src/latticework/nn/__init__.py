"""Everything that needs PyTorch. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from latticework.extras import needs_extra

if TYPE_CHECKING:
    from latticework.nn.energy.estimator import EnergyNetwork
    from latticework.nn.layers.chain.crf import ChainCRF
    from latticework.nn.seq2seq import Seq2Seq
    from latticework.nn.tagger.estimator import NeuralTagger
    from latticework.nn.tagger.vectors import token_vectors

__all__ = ["ChainCRF", "EnergyNetwork", "NeuralTagger", "Seq2Seq", "token_vectors"]

_HOMES = {
    "ChainCRF": "layers.chain.crf",
    "EnergyNetwork": "energy.estimator",
    "NeuralTagger": "tagger.estimator",
    "Seq2Seq": "seq2seq",
    "token_vectors": "tagger.vectors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra(f"latticework.nn.{name}"):
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
