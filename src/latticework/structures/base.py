"""The base of every structure."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from latticework.arrays import Floats, Ints, offsets_from_lengths, ranges
from latticework.settings import check_count, check_switch, refuse_given
from latticework.structures import BUILT_IN
from latticework.structures.decoder import Decoder
from latticework.structures.labels import Label, items_of
from latticework.structures.numbering import Numbering
from latticework.structures.oracles import Oracle, adapted
from latticework.structures.own_code import Checked, OwnCode
from latticework.structures.parts import (
    NO_PART,
    Block,
    Inputs,
    Options,
    Outputs,
    RowValues,
    Targets,
)


class Structure:
    """A kind of output, made of parts whose scores add up. Subclass it to define your own.

    An input has rows of features, and the model gives each row a score for each label. Such a pair
    is a local part, with the number `row * n_labels + label`. Shared parts come after those. Each
    has one weight for a score, whatever the input, and may occur more than once in an output.

    `parts` and `argmax` are enough for the margin learners. With `marginals`, the CRF works too.

    Attributes:
        n_labels: The local parts of each row.
        n_shared: The shared parts.
        exact: False if `argmax` or `marginals` is an approximation. The fit then has no gap.
    """

    n_labels: int = 1
    n_shared: int = 0
    exact: bool = True

    # What an input is: a sequence of tokens, one row of a table, or whatever `features` takes.
    takes: ClassVar[Literal["tokens", "row", "any"]] = "any"
    # The commands' way to read and score its files. None if they have no format for it.
    task: ClassVar[Literal["tags", "classes", "sets", "graphs", "trees", "spans"] | None] = None
    one_label_per_row: ClassVar[bool] = False  # which gives SDCA a better estimate of curvature
    needs_intercept: ClassVar[bool] = False  # even on rows that are not standardised
    takes_pair_features: ClassVar[bool] = False  # whether it uses `Options.pair_recipe`
    l2_factor: ClassVar[float] = 1.0  # on the learners' default l2
    writes_own_tags: ClassVar[bool] = False  # which then fit their scheme without constraints
    n_states = 1  # the hidden variants of each label
    word_features: str | None = None  # which `fitted` may choose in place of the default ones
    scheme: str | None = None  # of span tags
    _classes: Sequence[Label] = ()

    def __init_subclass__(cls) -> None:
        """Pickles know a built-in structure by its public name."""
        if f"{cls.__module__}:{cls.__name__}".removeprefix(f"{__package__}.") in BUILT_IN.values():
            cls.__module__ = __package__

    # One example at a time: what a user's structure defines.

    def features(self, x: Any) -> Any:
        """Turn an input into rows of features. By default it is those already.

        Args:
            x: One input.

        Returns:
            A 2-D array, a sparse matrix, or a list of dicts or of words.
        """
        return x

    def parts(self, x: Any, y: Any) -> Iterable[int]:
        """Say which parts an output has.

        Args:
            x: One input.
            y: An output for it.

        Returns:
            The parts' numbers, in any order.
        """
        raise NotImplementedError

    def argmax(self, x: Any, scores: Floats) -> Any:
        """Find the output whose parts have the highest sum of scores.

        Args:
            x: One input.
            scores: A vector with a score for each part, the local ones first.

        Returns:
            That output, in the form of y.
        """
        raise NotImplementedError

    def marginals(self, x: Any, scores: Floats) -> tuple[float, ArrayLike]:
        """Sum over all outputs, each in proportion to exp(score).

        Args:
            x: One input.
            scores: A vector with a score for each part, the local ones first.

        Returns:
            The log of that sum, and each part's expected count.
        """
        raise NotImplementedError

    def costs(self, x: Any, y: Any) -> ArrayLike:
        """Price the mistakes. An output costs the sum over its parts, less that of y.

        By default it is half the number of local parts that only one of the two outputs has.

        Args:
            x: One input.
            y: Its true output.

        Returns:
            A cost for each local part.
        """
        costs, parts = (
            np.full(self.n_rows(x) * self.n_labels, 0.5),
            np.fromiter(self.parts(x, y), int),
        )
        costs[parts[parts < len(costs)]] = -0.5
        return costs

    def most_parts(self, x: Any) -> int:
        """Bound the parts of one output. A tight bound saves the SVM memory.

        Args:
            x: One input.

        Returns:
            A number that no output's parts exceed.
        """
        return self.n_rows(x) * (self.n_labels + 2 * (self.n_shared > 0)) + self.n_shared

    def all_outputs(self, x: Any) -> Iterable[Any]:
        """List every output of a small input. Only `check` calls it.

        Args:
            x: One input.

        Returns:
            The outputs, in the form of y.
        """
        raise NotImplementedError

    def compiled(self, inputs: Inputs) -> Any:
        """Give compiled inference, in place of `argmax` and `marginals`.

        Args:
            inputs: The examples as `items`, and the first row of each as `offsets`.

        Returns:
            A named tuple whose methods are compiled. `argmax(i, scores, parts)` writes the best
            output's parts for example i, and `marginals(i, scores, out)` fills `out` and returns
            the log-partition.
        """
        return None

    def output(self, x: Any, parts: Ints) -> Any:
        """The inverse of `parts`. Only `compiled` needs it.

        Args:
            x: One input.
            parts: An output's parts, in rising order.

        Returns:
            That output, in the form of y.
        """
        raise NotImplementedError

    # Learning from y. The built-in structures override these, to work on all examples at once.

    def suited_to(self, y: Any) -> "Structure":
        """The structure to learn these outputs with."""
        return self

    def read(self, inputs: Inputs, y: Any, name: str = "y") -> Any:
        """The true outputs, checked, in the form that the methods below take as `truth`."""
        outputs = items_of(y, name)
        if len(outputs) != len(inputs.items):
            raise ValueError(f"X has {len(inputs.items)} examples, but {name} has {len(outputs)}")
        return outputs

    def summarise(self, inputs: Inputs, truth: Any, weights: Floats, options: Options) -> Any:
        """What `fitted` needs to know of one shard of the training data."""
        return None

    def fitted(self, summaries: Sequence[Any], options: Options) -> Self:
        """A copy that knows what the training data decides, such as the labels."""
        refuse_given("class_weight", options.class_weight, "chains and to multiclass")
        check_count("the structure's n_labels", self.n_labels)
        check_count("the structure's n_shared", self.n_shared, 0)
        check_switch("the structure's exact", self.exact)
        if len(set(self.classes)) != self.n_labels:
            raise ValueError("the structure's classes must be a distinct name for each label")
        return self._with(n_states=options.n_states)

    def parts_of(self, inputs: Inputs, truth: Any) -> Outputs:
        starts = offsets_from_lengths(self.capacities(inputs))
        outputs = Outputs(starts, np.full(starts[-1], NO_PART, np.int32))
        for i, y in enumerate(truth):
            OwnCode(self).write_parts(inputs, i, y, outputs.of(i))
        return outputs

    def costs_of(self, inputs: Inputs, truth: Any, cost: Any) -> list[RowValues]:
        """For the first blocks. The parts of the others cost nothing."""
        if not (isinstance(cost, str) and cost == "hamming"):
            raise ValueError("this structure has its own costs method, so leave cost out")
        if self.defines("costs"):
            OwnCode(self).check_costs(inputs, truth)
        rows = [OwnCode(self).costs(inputs, i, y) for i, y in enumerate(truth)]
        values = np.concatenate(rows).reshape(-1, self.n_labels)
        return [RowValues(np.arange(len(values)), values)]

    def targets(self, inputs: Inputs, truth: Any, weights: Floats, options: Options) -> Targets:
        kept = np.flatnonzero(weights)
        starts, stops = inputs.offsets[kept], inputs.offsets[kept + 1]
        for i in kept[starts == stops][:1]:
            raise ValueError(f"example {i} has no rows of features. Leave it out")
        gold, numbering = self.parts_of(inputs, truth).take(kept), self.numbering(inputs)
        rows = [ranges(each[kept], np.diff(each)[kept]) for each in numbering.offsets]
        costs = [] if options.cost is None else self.costs_of(inputs, truth, options.cost)
        costs = [
            RowValues(each.choices[own], each.values)
            for each, own in zip(costs, rows, strict=False)
        ]
        terms = self.numbering(inputs.take(kept))
        found = (terms.in_block(block, gold) for block in range(len(rows)))
        sightings = [(own[at], labels) for own, (_, at, labels) in zip(rows, found, strict=True)]
        return Targets(kept, starts, stops, weights[kept], gold, sightings, costs)

    # Further blocks of local parts, which a fitted structure may have.

    @property
    def blocks(self) -> Sequence[Block]:
        return ()

    def block_sizes(self, inputs: Inputs) -> Sequence[Ints]:
        """For each further block, the number of rows of each input."""
        return ()

    def block_rows(self, inputs: Inputs) -> Sequence[Any]:
        """For each, `AnchoredRows` if it has a recipe, and else each input's matrix or list."""
        return ()

    # Inference.

    @property
    def shared_shape(self) -> tuple[int, int]:
        """The shared parts as a matrix, whose rows are the groups of a group penalty."""
        return int(self.n_shared > 0), self.n_shared

    def numbering(self, inputs: Inputs) -> Numbering:
        offsets = [inputs.offsets, *map(offsets_from_lengths, self.block_sizes(inputs))]
        n_labels = [self.n_labels, *(len(block.labels) for block in self.blocks)]
        return Numbering.of(offsets, n_labels, self.n_states, self.shared_shape)

    def n_rows(self, x: Any) -> int:
        rows = self.features(x)
        return int(rows.shape[0] if hasattr(rows, "shape") else len(rows))

    def defines(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Structure, method)

    def has_marginals(self, inputs: Inputs) -> bool:
        if self.defines("compiled"):
            return hasattr(self.compiled(inputs), "marginals")
        return self.defines("marginals")

    def capacities(self, inputs: Inputs) -> Ints:
        """`most_parts` for each input. A structure with further blocks has to define it."""
        return np.array([self.most_parts(x) for x in inputs.items], np.int64)

    def plain_oracle(self, inputs: Inputs) -> Any:
        """What `compiled` gives, or else a stand-in that calls the methods in Python."""
        if self.defines("compiled"):
            return Checked.of(self.compiled(inputs), inputs)
        return OwnCode(self).oracle(inputs)

    def oracle(self, inputs: Inputs, dtype: DTypeLike) -> Oracle:
        """Inference for the losses, with the buffers of one thread."""
        return adapted(self.plain_oracle(inputs), self.numbering(inputs))

    def slacks(self, oracle: Any) -> Floats | None:
        """For inference that is not `exact` but solves a relaxation: each example's last slack.

        After `argmax` that is how far the relaxation's bound lies above the output's score. After
        `marginals` it is 0, or infinity if they did not converge. Small slacks allow a gap.
        """
        return None

    def admit(self, inputs: Inputs) -> None:
        """Refuse, or warn of, inputs that a fitted model is about to score."""

    def decoder(self, shared: Floats) -> Decoder:
        """Inference for a fitted model, whose shared parts have these scores."""
        return Decoder(self, shared)

    def best_outputs(self, inputs: Inputs, scores: Floats, shared: Floats) -> Any:
        """What `predict` returns, from the scores of all inputs' local parts, end to end."""
        if self.defines("compiled"):
            return self.outputs_of(inputs, Decoder(self, shared).best_parts(inputs, scores))
        return OwnCode(self).best_outputs(inputs, scores, shared)

    def outputs_of(self, inputs: Inputs, outputs: Outputs) -> Any:
        """The inverse of `parts_of`."""
        found = (np.sort(outputs.of(i)) for i in range(len(inputs.items)))
        return [self.output(x, ids[ids >= 0]) for x, ids in zip(inputs.items, found, strict=True)]

    def evaluate(self, X: Any, y: Any, predicted: Any) -> dict[str, float]:
        """The figures that a fit records for its development data."""
        costs = OwnCode(self).prediction_costs(X, y, predicted)
        n = max(len(costs), 1)
        return {"accuracy": costs.count(0) / n, "cost": sum(costs) / n}

    def score(self, X: Any, y: Any, predicted: Any) -> float:
        """The estimator's `score`, for which higher is better."""
        figures = self.evaluate(X, y, predicted)
        return 0 - figures["cost"] if "cost" in figures else figures["accuracy"]

    # Names, and the model file.

    @property
    def classes(self) -> list[Label]:
        """A name for each label. They are the labels' numbers, unless you set them."""
        return list(self._classes or range(self.n_labels))

    @classes.setter
    def classes(self, names: Sequence[Label]) -> None:
        self._classes = list(names)

    @property
    def label_names(self) -> list[Any]:
        """Of the first block's labels, for a structure whose `classes` are something else."""
        return self.classes

    @property
    def states(self) -> list[Any]:
        """A name for each score of a row: (label, hidden state), or with one state the label."""
        if self.n_states == 1:
            return self.label_names
        return [(label, state) for label in self.label_names for state in range(self.n_states)]

    @property
    def shared_names(self) -> tuple[list[Any], list[Any]]:
        """Of the rows and columns of `shared_shape`, by which a warm start finds its weights."""
        return [*range(self.shared_shape[0])], [*range(self.shared_shape[1])]

    def label_pairs(self, shared: Floats) -> tuple[list[Any], Floats] | None:
        """If the shared parts are pairs: the names, and a matrix of scores with NaN for no part."""
        return None

    def longer_transitions(self, shared: Floats) -> dict[Any, float]:
        """The non-zero weights of the shared parts that join more than two labels, by those."""
        return {}

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """What `fitted` learned: a header for JSON, and arrays."""
        header = {"classes": self.classes, "scheme": self.scheme}
        return header | ({"n_states": self.n_states} if self.n_states > 1 else {}), {}

    def restored(self, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        """The inverse of `state`. It raises ValueError for anything that a kernel cannot take."""
        return self._with(n_states=check_count("n_states", header.get("n_states", 1)))

    def _with(self, **attributes: Any) -> Self:
        changed = copy.copy(self)
        vars(changed).update(attributes, _is_copy=True)
        return changed
