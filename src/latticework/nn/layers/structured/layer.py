"""Any structure as a torch layer."""

from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import Any

import torch
from torch import Tensor, nn

from latticework.nn.layers.chain.backends import is_exporting
from latticework.nn.layers.conventions import checked_cost, reduced
from latticework.nn.layers.structured import graphs, spans, trees
from latticework.nn.layers.structured.chains import Chains
from latticework.nn.layers.structured.inputs import checked_scores
from latticework.nn.layers.structured.own import OwnBatch
from latticework.settings import check_choice
from latticework.structures.base import Structure
from latticework.structures.names import as_structure

# What reads the scores of each built-in structure. Its further arguments are the layer's `more`.
_READERS: dict[str, Callable[..., Any]] = {
    "Chain": Chains,
    "Segments": spans.segment_batch,
    "NestedSpans": spans.nested_batch,
    "ProjectiveTree": trees.tree_batch,
    "SpanningTree": trees.tree_batch,
    "Graph": graphs.graph_batch,
    "LabelSet": graphs.label_set_batch,
    "Classes": graphs.class_batch,
}


class StructuredLayer(nn.Module):
    """Inference and losses for a structure, on the scores that a network gives to its parts.

    The layer has no weights. Minus infinity forbids a part, nothing in the padding is read, and
    half precision is computed in float32. Outputs are padded with -100.

    | Structure | `scores` | Output, and target | `more` |
    | --- | --- | --- | --- |
    | Trees | (batch, head, dependent), with root arcs on the diagonal | Heads from 1, root 0 | |
    | With relations | (batch, head, dependent, relations) | (head, relation) for each word | |
    | Segments | (batch, first, last, types) | Rows of (start, stop, type) | `pairs` |
    | Nested spans | The same | The same | |
    | Both, with `max_length` | (batch, start, width, types) | The same | |
    | Chain | (batch, tokens, labels) | A label for each token | `pairs` |
    | Graph | (batch, nodes, labels) | A label for each node | `edges`, `pairs` |
    | Label set | (batch, labels) | 1 or 0 for each label | `edges`, `pairs` |
    | Classes | (batch, classes) | A class | |
    | Your own | (batch, rows, labels) | A list of its outputs | `inputs`, `shared` |

    Args:
        structure: A name such as "projective" or "segments:max_length=8", or a `Structure`.
        backend: "numba" is the compiled inference, on the CPU. "torch" is plain torch on any
            device, for chains, segments, nested spans and trees. "auto" takes that off the CPU
            where it exists, and else the compiled inference.

    Raises:
        ValueError: For an unknown structure or backend, or a chain of order 2.

    Examples:
        >>> import latticework as lw
        >>> import torch
        >>> layer = lw.nn.StructuredLayer("projective")
        >>> scores = torch.tensor([[[0.0, 0.0], [5.0, 5.0]]])
        >>> layer.decode(scores).tolist()
        [[2, 0]]
    """

    def __init__(self, structure: Structure | str, *, backend: str = "auto") -> None:
        super().__init__()
        self.structure = as_structure(structure)
        self.backend = check_choice("backend", backend, ("auto", "numba", "torch"))
        if _reader(self.structure) is Chains and getattr(self.structure, "order", 1) > 1:
            raise ValueError("the layer takes chains of order 1 only")

    def extra_repr(self) -> str:
        return type(self.structure).__name__

    def log_partition(self, scores: Tensor, lengths: Any = None, **more: Any) -> Tensor:
        """The log of the summed exp(score) of each row's outputs.

        Args:
            scores: In the shape that the class lists for the structure.
            lengths: (batch,): each row's tokens, words or nodes. By default there is no padding.
            **more: The structure's further scores and inputs, as the class lists them.

        Returns:
            (batch,). It is minus infinity for a row in which every output is forbidden.
        """
        found: Tensor = self._run(lambda batch: batch.log_partition(), scores, lengths, more)
        return found

    def marginals(self, scores: Tensor, lengths: Any = None, **more: Any) -> Tensor:
        """Each part's probability, which is differentiable.

        Args:
            scores, lengths: As for `log_partition`.
            **more: Likewise.

        Returns:
            A tensor shaped like `scores`, with 0 in the padding.
        """
        found: Tensor = self._run(lambda batch: batch.marginals(), scores, lengths, more)
        return found

    def decode(self, scores: Tensor, lengths: Any = None, **more: Any) -> Any:
        """Each row's best output.

        Args:
            scores, lengths: As for `log_partition`.
            **more: Likewise.

        Returns:
            The outputs in the form of a target. A row is -100 throughout, or None for your own
            structure, if it has no allowed output, or a score that is NaN or plus infinity.
        """
        return self._run(lambda batch: batch.decode(), scores, lengths, more)

    def loss(
        self,
        scores: Tensor,
        target: Any,
        lengths: Any = None,
        *,
        reduction: str = "sum",
        **more: Any,
    ) -> Tensor:
        """The negative log-likelihood, to be minimised.

        Args:
            scores: As for `log_partition`.
            target: The true outputs, with -100 for what is unknown. Or bools shaped like `scores`
                that mark the parts which may be true. The likelihood sums over what is left open.
            lengths: As for `log_partition`.
            reduction: "sum", "mean" over rows, "token_mean" over the lengths, or "none".
            **more: As for `log_partition`.

        Returns:
            The loss. A row whose target is forbidden has infinite loss, and no gradient.

        Raises:
            ValueError: If a target is no output of the structure, such as a tree with a cycle.
        """
        return self._reduced(lambda batch: batch.loss(target), scores, lengths, reduction, more)

    def forward(
        self,
        scores: Tensor,
        target: Any,
        lengths: Any = None,
        *,
        reduction: str = "sum",
        **more: Any,
    ) -> Tensor:
        """The same as `loss`.

        Args:
            scores, target, lengths, reduction: As for `loss`.
            **more: Likewise.

        Returns:
            The negative log-likelihood.
        """
        return self.loss(scores, target, lengths, reduction=reduction, **more)

    def margin_loss(
        self,
        scores: Tensor,
        target: Any,
        lengths: Any = None,
        *,
        cost: float = 1.0,
        reduction: str = "sum",
        **more: Any,
    ) -> Tensor:
        """The structured hinge loss.

        Args:
            scores: As for `log_partition`.
            target: As for `loss`. A partial one is completed by its best output.
            lengths: As for `log_partition`.
            cost: The margin for each wrong word, token, node or label, and for each spurious or
                missed nested span. For your own structure, it multiplies the structure's costs.
            reduction: As for `loss`.
            **more: As for `log_partition`.

        Returns:
            The loss, as from `loss`.
        """
        cost = checked_cost(cost)
        return self._reduced(
            lambda b: b.margin_loss(target, cost), scores, lengths, reduction, more
        )

    def _reduced(
        self,
        losses: Callable[[Any], Tensor],
        scores: Tensor,
        lengths: Any,
        reduction: str,
        more: Any,
    ) -> Tensor:
        def work(batch: Any) -> Tensor:
            return reduced(losses(batch), torch.from_numpy(batch.lengths), reduction)

        found: Tensor = self._run(work, scores, lengths, more)
        return found

    def _run(self, work: Callable[[Any], Any], scores: Tensor, lengths: Any, more: Any) -> Any:
        """Lengths and targets are read in Python, so a recorded graph would keep them for good."""
        if is_exporting():
            raise RuntimeError("StructuredLayer cannot be traced or exported. Export the scores")
        if torch.compiler.is_compiling():
            return torch.compiler.disable(self._run)(work, scores, lengths, more)  # type: ignore[no-untyped-call]
        read = _reader(self.structure)
        for name in more.keys() - _further_arguments(read):
            taken = " and ".join(_further_arguments(read)) or "no further scores"
            raise TypeError(f"{self.extra_repr()} takes {taken}, not {name}")
        batch = read(self.structure, checked_scores("scores", scores), lengths, **more)
        batch.use(self.backend)
        return work(batch)


def _reader(structure: Structure) -> Callable[..., Any]:
    kinds = type(structure).__mro__
    names = (each.__name__ for each in kinds if each.__module__ == "latticework.structures")
    return next((_READERS[name] for name in names if name in _READERS), OwnBatch)


@cache
def _further_arguments(read: Callable[..., Any]) -> list[str]:
    return list(signature(read).parameters)[3:]
