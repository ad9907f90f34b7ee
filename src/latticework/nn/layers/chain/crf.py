"""The linear-chain CRF as a torch layer (Lafferty, McCallum and Pereira 2001)."""

import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from latticework.nn.layers.chain import backends, losses, on_torch
from latticework.nn.layers.chain.inputs import (
    checked_chain,
    forbidden_pairs,
    joined,
    labelled_chain,
)
from latticework.nn.layers.chain.on_torch import ChainBatch
from latticework.nn.layers.conventions import MASKED, checked_cost, reduced
from latticework.settings import check_choice, check_count, check_switch


class ChainCRF(nn.Module):
    """A CRF over emission scores of shape (batch, length, num_labels).

    A masked token is deleted from its row, wherever it stands, so its neighbours become adjacent.
    Minus infinity in the emissions forbids a label. Half precision is computed in float32.

    Args:
        num_labels: The number of labels. Start and end are not labels.
        start_end: Also learn `start_transitions` and `end_transitions`.
        labels: The labels' names in order of id, for `scheme` and `forbidden`.
        scheme: A tag scheme, such as "IOB2" or "IOBES", that predictions must follow.
        forbidden: Pairs (previous, current) of names or ids that may not be neighbours. None stands
            for the start or the end of a row.
        constrain_loss: Apply `scheme` and `forbidden` to the losses too. Labels that break them
            then have infinite loss.
        ignore_index: A label that masks its token in the losses.
        backend: "numba" (CPU), "triton" (CUDA) or "torch" (any device). "auto" is "numba" on the
            CPU and "torch" elsewhere.

    Attributes:
        transitions: Pair scores (num_labels, num_labels), indexed [previous, current].

    Examples:
        >>> import latticework as lw
        >>> import torch
        >>> crf = lw.nn.ChainCRF(2, forbidden=[(1, 1)])
        >>> crf.decode(torch.tensor([[[0.0, 3.0], [0.0, 1.0]]])).tolist()
        [[1, 0]]
    """

    def __init__(
        self,
        num_labels: int,
        *,
        start_end: bool = False,
        labels: Sequence[Hashable] | None = None,
        scheme: str | None = None,
        forbidden: Iterable[tuple[Hashable, Hashable]] = (),
        constrain_loss: bool = False,
        ignore_index: int = MASKED,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        self.num_labels = size = check_count("num_labels", num_labels)
        self.constrain_loss = check_switch("constrain_loss", constrain_loss)
        if not isinstance(ignore_index, int | np.integer):
            raise ValueError(f"ignore_index must be a whole number, not {ignore_index!r}")
        self.ignore_index = int(ignore_index)
        self.backend = check_choice("backend", backend, backends.BACKENDS)
        self.transitions = nn.Parameter(torch.empty(size, size))
        check_switch("start_end", start_end)
        self.start_transitions = nn.Parameter(torch.empty(size)) if start_end else None
        self.end_transitions = nn.Parameter(torch.empty(size)) if start_end else None
        # No buffer: loaders that build a model on the meta device would leave one uninitialised.
        pairs = forbidden_pairs(size, labels, scheme, forbidden)
        self._forbidden = torch.from_numpy(pairs) if pairs.any() else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Set every weight to 0, where the layer is a softmax over each token's emissions."""
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def extra_repr(self) -> str:
        return f"num_labels={self.num_labels}"

    def loss(
        self,
        emissions: Tensor,
        labels: Tensor,
        mask: Tensor | None = None,
        *,
        reduction: str = "sum",
    ) -> Tensor:
        """The negative log-likelihood, to be minimised.

        Args:
            emissions: The score of each token's labels, (batch, length, num_labels).
            labels: Ids (batch, length). For partial labels, bools (batch, length, num_labels) that
                mark each token's candidates; the likelihood sums over them.
            mask: (batch, length): true or 1 for a token, and false or 0 for padding.
            reduction: "sum", "mean" over rows, "token_mean" over live tokens, or "none".

        Returns:
            The loss. A row whose labels are forbidden has infinite loss, and no gradient.

        Raises:
            ValueError: For shapes that disagree, or on the CPU for a label out of range.
        """
        chain, labels = self._labelled(emissions, labels, mask)
        return reduced(losses.log_loss(chain, labels, self.backend), chain.mask, reduction)

    def forward(
        self,
        emissions: Tensor,
        labels: Tensor,
        mask: Tensor | None = None,
        *,
        reduction: str = "sum",
    ) -> Tensor:
        """The same as `loss`.

        Args:
            emissions, labels, mask, reduction: As for `loss`.

        Returns:
            The negative log-likelihood.
        """
        return self.loss(emissions, labels, mask, reduction=reduction)

    def margin_loss(
        self,
        emissions: Tensor,
        labels: Tensor,
        mask: Tensor | None = None,
        *,
        cost: float = 1.0,
        reduction: str = "sum",
    ) -> Tensor:
        """The structured hinge loss. Partial labels are completed by their best labelling.

        Args:
            emissions, labels, mask, reduction: As for `loss`.
            cost: The margin for each wrong label.

        Returns:
            The loss, as from `loss`.
        """
        chain, labels = self._labelled(emissions, labels, mask)
        found = losses.hinge(chain, labels, checked_cost(cost), self.backend)
        return reduced(found, chain.mask, reduction)

    def log_partition(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """The log of the summed exp(score) of each row's allowed labellings.

        Args:
            emissions, mask: As for `loss`.

        Returns:
            (batch,). It is minus infinity for a row with no allowed labelling.
        """
        return backends.values(self._chain(emissions, mask), None, self.backend)

    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each row's best labelling.

        Args:
            emissions, mask: As for `loss`.

        Returns:
            Labels (batch, length), -100 under the mask. A row is -100 throughout if it has no
            allowed labelling, or a score that is NaN or plus infinity.
        """
        paths, _ = backends.viterbi(self._chain(emissions, mask), self.backend)
        return paths[:, : emissions.shape[1]]

    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each label's probability, which is differentiable.

        Args:
            emissions, mask: As for `loss`.

        Returns:
            (batch, length, num_labels), 0 under the mask.
        """
        found = backends.marginals(self._chain(emissions, mask), self.backend)
        return found[:, : emissions.shape[1]]

    def kbest(
        self, emissions: Tensor, mask: Tensor | None = None, *, k: int
    ) -> tuple[Tensor, Tensor]:
        """Each row's k best labellings.

        Args:
            emissions, mask: As for `loss`.
            k: The number of labellings for each row.

        Returns:
            Labels (batch, k, length), and their log-probabilities (batch, k). Where a row has
            fewer than k, the rest are -100 with log-probability minus infinity.
        """
        chain = backends.detached(self._chain(emissions, mask))
        paths, scores = backends.kbest(chain, check_count("k", k), self.backend)
        total = backends.values(chain, None, self.backend)[:, None]
        found = (scores - total.masked_fill(total == -math.inf, 0)).clamp(max=0)
        return paths.where(found.isfinite()[:, :, None], MASKED)[:, :, : emissions.shape[1]], found

    def sample(
        self,
        emissions: Tensor,
        mask: Tensor | None = None,
        *,
        n: int = 1,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """Exact draws of each row's labels.

        Args:
            emissions, mask: As for `loss`.
            n: The number of draws for each row.
            generator: The source of randomness, by default torch's own.

        Returns:
            (batch, n, length), -100 under the mask.
        """
        chain = backends.detached(self._chain(emissions, mask))
        return on_torch.sample(chain, check_count("n", n), generator)[:, :, : emissions.shape[1]]

    def _weights(self, constrained: bool) -> Tensor:
        weights = joined(self.transitions, self.start_transitions, self.end_transitions)
        if not constrained or self._forbidden is None:
            return weights
        return weights.masked_fill(self._forbidden.to(weights.device, non_blocking=True), -math.inf)

    def _chain(self, emissions: Tensor, mask: Tensor | None) -> ChainBatch:
        return checked_chain(emissions, mask, self._weights(True))

    def _labelled(
        self, emissions: Tensor, labels: Tensor, mask: Tensor | None
    ) -> tuple[ChainBatch, Tensor]:
        weights = self._weights(self.constrain_loss)
        return labelled_chain(emissions, labels, mask, weights, self.ignore_index)
