"""A stand-in for pytorch-crf 0.7.2: `from latticework.compat.torchcrf import CRF`.

The signatures, defaults, layout, sign, initial weights and state-dict keys are the original's.
These differences are deliberate:

- A mask may have holes, a masked first step or empty rows. The result is that of deleting the
  masked steps. The original gives a wrong likelihood for holes, and refuses the other two.
- Masked tags and emissions are never read, so they may be -100 or NaN.
- A mask may be bool, integer or float, with no warning. On the CPU, a value but 0 or 1 is refused.
- On the CPU, a live tag outside 0 .. num_tags - 1 is a ValueError. The original raises IndexError,
  or reads a negative tag from the end. No device accepts one.
- Integer emissions and bool tags are a TypeError. Tags may have any integer type.
- Half precision is computed, and the likelihood returned, in float32.
- The log-likelihood is never above 0. Tags that a score of minus infinity forbids have
  log-likelihood minus infinity and gradient 0, and no such score makes a gradient NaN.
- A row with no finite best score decodes to tag 0 throughout.
- The private methods, such as `_compute_score`, do not exist, and `torch.jit.script` does not work.
"""

import torch
from torch import Tensor, nn

from latticework.arrays import offsets_from_lengths, split
from latticework.nn.layers.chain import backends
from latticework.nn.layers.chain.inputs import checked_chain, joined, labelled_chain
from latticework.nn.layers.conventions import REDUCTIONS, reduced

__all__ = ["CRF"]


class CRF(nn.Module):
    """A linear-chain CRF. Inputs are (length, batch, ...) unless `batch_first`.

    Attributes:
        start_transitions, end_transitions: Scores (num_tags,) of a row's first and last tag.
        transitions: Pair scores (num_tags, num_tags), indexed [from, to].
    """

    def __init__(self, num_tags: int, batch_first: bool = False) -> None:
        if num_tags <= 0:
            raise ValueError(f"invalid number of tags: {num_tags}")
        super().__init__()
        self.num_tags, self.batch_first = num_tags, batch_first
        self.start_transitions, self.end_transitions, self.transitions = (
            nn.Parameter(torch.empty(shape)) for shape in (num_tags, num_tags, (num_tags, num_tags))
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every weight uniformly from -0.1 to 0.1."""
        for weights in (self.start_transitions, self.end_transitions, self.transitions):
            nn.init.uniform_(weights, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """The log-likelihood. Negate it for a loss.

        `reduction` is "none", "sum", "mean" over rows, or "token_mean" over live steps.
        """
        emissions, mask, weights = self._arguments(emissions, mask, tags)
        chain, tags = labelled_chain(emissions, self._by_row(tags), mask, weights, None)
        if reduction not in REDUCTIONS:
            raise ValueError(f"invalid reduction: {reduction}")
        return -reduced(backends.values(chain, tags, "auto"), chain.mask, reduction)

    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best tags of each row's live steps."""
        chain = checked_chain(*self._arguments(emissions, mask))
        paths, _ = backends.viterbi(chain, "auto")
        tags: list[int] = paths.clamp(min=0)[chain.mask].tolist()
        return split(tags, offsets_from_lengths(chain.mask.sum(1).numpy(force=True)))

    def _by_row(self, tensor: Tensor) -> Tensor:
        return tensor if self.batch_first else tensor.transpose(0, 1)

    def _arguments(
        self, emissions: Tensor, mask: Tensor | None, tags: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None, Tensor]:
        """Shapes are checked in the caller's layout, with the messages that the original gives."""
        if emissions.dim() != 3:
            raise ValueError(f"emissions must have dimension of 3, got {emissions.dim()}")
        if emissions.shape[2] != self.num_tags:
            raise ValueError(
                f"expected last dimension of emissions is {self.num_tags}, got {emissions.shape[2]}"
            )
        for name, tensor in (("tags", tags), ("mask", mask)):
            if tensor is not None and tensor.shape != emissions.shape[:2]:
                raise ValueError(
                    f"the first two dimensions of emissions and {name} must match, "
                    f"got {tuple(emissions.shape[:2])} and {tuple(tensor.shape)}"
                )
        weights = joined(self.transitions, self.start_transitions, self.end_transitions)
        return self._by_row(emissions), None if mask is None else self._by_row(mask), weights
