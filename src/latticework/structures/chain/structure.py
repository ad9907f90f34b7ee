"""A label for each token, and a shared part for each pair of neighbouring labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from latticework import metrics
from latticework._jit import kernel
from latticework.arrays import Floats, Ints, offsets_from_lengths, split
from latticework.structures.chain.decoder import ChainDecoder
from latticework.structures.chain.forward_backward import chain_work
from latticework.structures.chain.oracle import ChainOracle
from latticework.structures.chain.schemes import allowed_tags, infer_scheme
from latticework.structures.labels import flat_labels
from latticework.structures.one_label import OneLabelPerRow, Truth
from latticework.structures.parts import NO_PART, Inputs, Options, Outputs

_SCHEME_TOKENS = 2_000_000  # of several shards together, whose labels decide the tag scheme


@dataclass
class Chain(OneLabelPerRow):
    """The structure "chain". X has a sequence of tokens for each example, and y their labels."""

    takes, task = "tokens", "tags"
    has_pairs = True

    def read(self, inputs: Inputs, y: Any, name: str = "y") -> Truth:
        return Truth.of(flat_labels(y, inputs.offsets, name), inputs.offsets)

    def summarise(self, inputs: Inputs, truth: Truth, weights: Floats, options: Options) -> Any:
        """Also the labels and the lengths of the first sequences."""
        n_tokens = _SCHEME_TOKENS // options.n_shards if options.n_shards > 1 else len(truth.ids)
        offsets = inputs.offsets[: np.searchsorted(inputs.offsets, n_tokens) + 1]
        classes, ids = truth.counted(inputs.offsets, weights)[0]
        sample = Truth(classes, ids[: offsets[-1]])
        return *super().summarise(inputs, truth, weights, options), sample, np.diff(offsets)

    def fitted(self, summaries: Sequence[Any], options: Options) -> Self:
        chain = super().fitted(summaries, options)
        *_, samples, lengths = zip(*summaries, strict=True)
        ids = np.concatenate([sample.among(chain.classes) for sample in samples])
        scheme = infer_scheme(chain.classes, ids, offsets_from_lengths(np.concatenate(lengths)))
        return chain._with(scheme=scheme, has_pairs=options.has_pairs)

    @property
    def shared_shape(self) -> tuple[int, int]:
        """The transitions, [previous, current]. Hidden states have their own."""
        return self.n_labels * self.n_states * self.has_pairs, self.n_labels * self.n_states

    @property
    def shared_names(self) -> tuple[list[Any], list[Any]]:
        return self.states * self.has_pairs, self.states

    def label_pairs(self, shared: Floats) -> tuple[list[Any], Floats] | None:
        return (self.states, shared) if self.has_pairs else None

    def capacities(self, inputs: Inputs) -> Ints:
        lengths = np.diff(inputs.offsets)
        return np.asarray(lengths + np.maximum(lengths - 1, 0) * self.has_pairs)

    def parts_of_labels(self, labels: Ints, offsets: Ints) -> Outputs:
        starts = offsets_from_lengths(self.capacities(Inputs((), offsets)))
        outputs = Outputs(starts, np.full(starts[-1], NO_PART, np.int32))
        _list_parts(labels, offsets, self.n_labels, outputs)
        return outputs

    def has_marginals(self, inputs: Inputs) -> bool:
        return True

    def oracle(self, inputs: Inputs, dtype: DTypeLike) -> ChainOracle:
        longest = int(np.diff(inputs.offsets).max())
        work = chain_work(self.n_labels * self.n_states, longest, dtype)
        shift = np.full(1, np.inf)
        return ChainOracle(
            work, inputs.offsets, self.numbering(inputs).first_local, self.n_states, shift
        )

    def decoder(self, shared: Floats) -> ChainDecoder:
        return ChainDecoder(self, shared if len(shared) else np.zeros((shared.shape[1],) * 2))

    def all_outputs(self, x: Any) -> Iterable[Any]:
        return map(list, product(self.classes, repeat=self.n_rows(x)))

    def evaluate(self, X: Any, y: Any, predicted: Any) -> dict[str, float]:
        offsets = offsets_from_lengths(np.array([len(labels) for labels in predicted], np.int64))
        scores = metrics.evaluate(split(flat_labels(y, offsets, "y"), offsets), predicted).as_dict()
        return {name: scores[name] for name in ("accuracy", "f1") if name in scores}

    def score(self, X: Any, y: Any, predicted: Any) -> float:
        return metrics.accuracy(y, predicted)

    def restored(self, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        chain = super().restored(header, arrays)
        if header["scheme"] is not None:
            allowed_tags(chain.classes, header["scheme"])  # refuses a name that it does not know
        return chain._with(scheme=header["scheme"], has_pairs=len(arrays["transitions"]) > 0)


@kernel
def _list_parts(labels: Ints, offsets: Ints, n_labels: int, outputs: Outputs) -> None:
    for i in range(len(offsets) - 1):
        own, parts, is_whole = labels[offsets[i] : offsets[i + 1]], outputs.of(i), True
        for label in own:
            is_whole &= label >= 0
        for t in range(len(own) * is_whole):
            parts[t] = t * n_labels + own[t]
            if len(own) + t < len(parts):
                parts[len(own) + t] = (len(own) + own[t]) * n_labels + own[t + 1]
