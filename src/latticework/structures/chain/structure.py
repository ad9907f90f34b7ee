"""A label for each token, and a shared part for each pair of neighbouring labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from latticework import metrics
from latticework._jit import kernel
from latticework.arrays import Floats, Ints, offsets_from_lengths, split
from latticework.settings import check_count, check_switch
from latticework.structures.chain.census import Census
from latticework.structures.chain.components import components_of
from latticework.structures.chain.decoder import ChainDecoder
from latticework.structures.chain.forward_backward import chain_work
from latticework.structures.chain.oracle import ChainOracle
from latticework.structures.chain.schemes import allowed_tags, infer_scheme
from latticework.structures.labels import Label, flat_labels
from latticework.structures.names import name_of
from latticework.structures.one_label import OneLabelPerRow, Truth
from latticework.structures.parts import NO_PART, Inputs, Options, Outputs

_SCHEME_TOKENS = 2_000_000  # of several shards together, whose labels decide the tag scheme
_FEWEST_JOINED, _FEWEST_PLAIN = 65, 200  # labels that share weights, with components and without


@dataclass
class Chain(OneLabelPerRow):
    """The structure "chain". X has a sequence of tokens for each example, and y their labels.

    Args:
        order: With 2, each run of three labels that occurs in training gets a weight too.
        share: Whether labels share weights: those of their components, as in NOUN+Case=Nom, and
            one for the pairs that training lacks. None is True for a large tag set.
    """

    order: int = 1
    share: bool | None = None

    takes, task = "tokens", "tags"
    has_pairs = takes_pair_features = True

    def __post_init__(self) -> None:
        if check_count("order", self.order) > 2:
            raise ValueError(f"a chain's order is 1 or 2, not {self.order}")
        if self.share is not None:
            check_switch("share", self.share)

    def read(self, inputs: Inputs, y: Any, name: str = "y") -> Truth:
        return Truth.of(flat_labels(y, inputs.offsets, name), inputs.offsets)

    def summarise(self, inputs: Inputs, truth: Truth, weights: Floats, options: Options) -> Any:
        """Also the labels and the lengths of the first sequences, and a census if one may help."""
        n_tokens = _SCHEME_TOKENS // options.n_shards if options.n_shards > 1 else len(truth.ids)
        offsets = inputs.offsets[: np.searchsorted(inputs.offsets, n_tokens) + 1]
        classes, ids = truth.counted(inputs.offsets, weights)[0]
        sample = Truth(classes, ids[: offsets[-1]])
        census = None
        if options.n_shards > 1 or self._is_rich(options) or self._shares(classes, options):
            census = Census.of(truth, inputs.offsets, weights, self.order)
        return *super().summarise(inputs, truth, weights, options), sample, np.diff(offsets), census

    def fitted(self, summaries: Sequence[Any], options: Options) -> Self:
        if self.order > 1 and not options.has_pairs:
            raise ValueError("a chain of order 2 needs transitions. Add a line B to the template")
        chain = super().fitted(summaries, options)
        *_, samples, lengths, censuses = zip(*summaries, strict=True)
        ids = np.concatenate([sample.among(chain.classes) for sample in samples])
        scheme = infer_scheme(chain.classes, ids, offsets_from_lengths(np.concatenate(lengths)))
        chain = chain._with(scheme=scheme, has_pairs=options.has_pairs)
        if (shares := self._shares(chain.classes, options)) or self._is_rich(options):
            chain = self._rich().of(chain, Census.joined(censuses, chain.classes), options, shares)
        return chain

    def _is_rich(self, options: Options) -> bool:
        return self.order > 1 or options.pair_recipe is not None

    def _shares(self, tags: Sequence[Label], options: Options) -> bool:
        if self.share is not None:
            return bool(self.share)
        # Viterbi on all pairs is quick, so the margin learners gain only on the larger sets.
        fewest = _FEWEST_JOINED if options.sums_unknown else _FEWEST_PLAIN
        if len(tags) < fewest or options.all_pairs or options.n_states > 1:
            return False
        is_large = len(tags) >= _FEWEST_PLAIN and options.has_pairs
        return name_of(self) is not None and (is_large or components_of(tags) is not None)

    def _rich(self) -> Any:
        """The subclass that does more than a plain chain. Most programs never import it."""
        if name_of(self) is None:
            raise ValueError(
                "a subclass of Chain takes no order, no share and no B line with macros"
            )
        return resolve_name(f"{__package__}.rich:RichChain")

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
        chain = chain._with(scheme=header["scheme"], has_pairs=len(arrays["transitions"]) > 0)
        return self._rich().read_state(chain, header, arrays) if "components" in header else chain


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
