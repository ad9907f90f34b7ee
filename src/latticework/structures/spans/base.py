"""What segments and nested spans share: their parts, and what they learn from the data."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from latticework.arrays import Bools, Floats, Ints, offsets_from_lengths, ranges, split
from latticework.data.corpora.nesting import Triple, depths
from latticework.limits import SPAN_DEPTH, SPAN_LENGTH
from latticework.settings import check_choice, check_count, check_switch, refuse_given
from latticework.structures.base import Structure
from latticework.structures.labels import Label, distinct_labels
from latticework.structures.parts import Block, Inputs, Options, Outputs, RowValues, Targets
from latticework.structures.spans.decoder import SpanDecoder
from latticework.structures.spans.grammar import (
    FIRST,
    INNERMOST,
    LAST,
    OUTSIDE,
    SINGLE,
    TOUCHES,
    Grammar,
    Nesting,
)
from latticework.structures.spans.lattice import Paths, follow_marks
from latticework.structures.spans.rows import span_recipe, span_rows

# By default, spans are scored as a whole up to the length that covers this share of them.
_COVERED, _LONGEST = 0.9, 8

# How often each extent occurs: the types of each extent around it and then its own, its length,
# and whether it has none inside.
Census: TypeAlias = Counter[tuple[tuple[frozenset[Label], ...], int, bool]]


class FlatSpans(NamedTuple):
    """The spans of some examples, in order."""

    bounds: Ints  # (examples + 1,): each one's first span
    starts: Ints  # within the example
    stops: Ints
    types: Ints


@dataclass
class SpanStructure(Structure):
    """The first block has the tokens' labels, the second the short spans that have none inside."""

    max_length: int | None = None

    takes = "tokens"

    def spans_of(self, inputs: Inputs, truth: Any) -> list[list[Triple]]:
        """Each example's spans, outer before inner. Of one extent, the earlier type is first."""
        raise NotImplementedError

    def outputs_from(self, inputs: Inputs, spans: FlatSpans) -> Any:
        raise NotImplementedError

    # Learning the grammar.

    def _learned(self, census: Census, options: Options, **rules: Any) -> Self:
        refuse_given("class_weight", options.class_weight, "chains and to multiclass")
        if not census:
            raise ValueError("there is nothing to learn from: y has no span")
        types = _outermost_first(census)
        numbers, limit = {name: k for k, name in enumerate(types)}, self._limit(census)
        lengths: dict[Nesting, int] = {}
        for groups, length, is_leaf in census:
            nesting = tuple(k for group in groups for k in sorted(map(numbers.__getitem__, group)))
            for outer in accumulate((k,) for k in nesting):
                lengths.setdefault(outer, 1)
            lengths[nesting] = max(lengths[nesting], min(length, limit) * is_leaf)
        grammar = Grammar(types, lengths, options.has_pairs, **rules)
        return self._with_grammar(grammar, list(options.columns), options.n_states)

    def _limit(self, census: Census) -> int:
        if self.max_length is None:
            leaves = np.array([(length, n) for (_, length, leaf), n in census.items() if leaf])
            covered = np.bincount(*leaves.T).cumsum()
            return min(int(covered.searchsorted(_COVERED * covered[-1])), _LONGEST)
        limit = check_count("max_length", self.max_length)
        if n_longer := sum(n for (_, length, _), n in census.items() if length > limit):
            warnings.warn(
                f"{n_longer:,} of the spans are longer than max_length={limit}, and the longest "
                f"has {max(length for _, length, _ in census):,} tokens. Such spans are learned "
                "and predicted too, but only from their tokens' features",
                stacklevel=1,
            )
        return limit

    def _with_grammar(self, grammar: Grammar, columns: list[int], n_states: int) -> Self:
        SPAN_DEPTH.check(grammar.depth, "spans are nested {} deep", "Use fewer levels")
        problem = "spans of {} tokens would be scored as a whole"
        SPAN_LENGTH.check(grammar.max_length, problem, "Lower max_length")
        sizes = {"n_labels": grammar.lattice.n_labels, "n_shared": grammar.lattice.n_shared}
        learned = {
            "_grammar": grammar,
            "_columns": columns,
            "_classes": distinct_labels(grammar.types),
        }
        return self._with(n_states=n_states, **learned, **sizes)

    @property
    def grammar(self) -> Grammar:
        grammar: Grammar = vars(self)["_grammar"]
        return grammar

    # Outputs as parts, and back.

    def targets(self, inputs: Inputs, truth: Any, weights: Floats, options: Options) -> Targets:
        return super().targets(inputs, truth, weights * (np.diff(inputs.offsets) > 0), options)

    def parts_of(self, inputs: Inputs, truth: Any) -> Outputs:
        outputs, is_possible = self.traced(inputs, truth)
        for i in np.flatnonzero(~is_possible)[:1]:
            raise ValueError(f"y, sequence {i}: the model lacks one of its types or nestings")
        return outputs

    def traced(self, inputs: Inputs, truth: Any) -> tuple[Outputs, Bools]:
        """The parts of each output, and whether the model can give that output at all."""
        marks, is_known = self._marks(inputs, truth)
        starts, paths = offsets_from_lengths(self.capacities(inputs)), self.compiled(inputs)
        outputs, is_found = Outputs(starts, np.empty(starts[-1], np.int32)), np.empty_like(is_known)
        follow_marks(paths, marks, np.empty_like(paths.factors), outputs, is_found)
        return outputs, is_known & is_found

    def _marks(self, inputs: Inputs, truth: Any) -> tuple[Outputs, Bools]:
        """The parts of the first block, and whether each example's nestings are all known."""
        offsets, each = inputs.offsets, self.spans_of(inputs, truth)
        owners = np.repeat(np.arange(len(each)), list(map(len, each)))
        table = np.fromiter(chain.from_iterable(self._placed(each)), np.int64).reshape(-1, 4)
        (starts, stops), (labels, levels) = table.T[:2] + offsets[owners], table.T[2:]
        is_known = np.bincount(owners[labels == 0], minlength=len(each)) == 0
        innermost = np.zeros(offsets[-1], np.int64)
        for own in (levels == level for level in np.unique(levels)):
            lengths = (stops - starts)[own]
            innermost[ranges(starts[own], lengths)] = np.repeat(labels[own] + INNERMOST, lengths)
        is_single = (stops - starts == 1) & (np.diff(levels, append=0) <= 0)
        opening, closing = starts * self.n_labels + labels, (stops - 1) * self.n_labels + labels
        marks = [np.arange(len(innermost)) * self.n_labels + innermost]
        marks += [marks[0][innermost == 0] + k for k in range(1, len(OUTSIDE))]
        marks += [opening + np.where(is_single, SINGLE, FIRST), closing[~is_single] + LAST]
        if self.grammar.touching == "label":
            touches = (opening[1:] == closing[:-1] + self.n_labels) & (np.diff(owners) == 0)
            marks.append(opening[1:][touches] + TOUCHES)
        parts = np.sort(np.concatenate(marks))
        bounds = parts.searchsorted(offsets * self.n_labels)
        parts -= np.repeat(offsets[:-1] * self.n_labels, np.diff(bounds))
        return Outputs(bounds, parts.astype(np.int32)), is_known

    def _placed(self, each: list[list[Triple]]) -> Any:
        """For each span: start, stop, its first label or 0 if it has none, and its depth."""
        numbers = {name: k for k, name in enumerate(self.grammar.types)}
        first_labels = self.grammar.first_labels
        nesting: Nesting = ()
        for spans in each:
            for (start, stop, name), depth in zip(spans, depths(spans), strict=True):
                nesting = *nesting[:depth], numbers.get(name, -1)
                yield start, stop, first_labels.get(nesting, 0), depth

    def costs_of(self, inputs: Inputs, truth: Any, cost: Any) -> list[RowValues]:
        """Half the number of the tokens' labels that only one of two outputs has."""
        if not (isinstance(cost, str) and cost == "hamming"):
            raise ValueError("spans have their own costs, so leave cost out")
        marks = self._marks(inputs, truth)[0]
        has = np.zeros((inputs.offsets[-1], self.n_labels), bool)
        has.flat[marks.parts + inputs.offsets[marks.owners] * self.n_labels] = True
        packed = np.packbits(has, axis=1)
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, firsts, choices = np.unique(keys, return_index=True, return_inverse=True)
        return [RowValues(choices, 0.5 - has[firsts])]

    def spans_in(self, inputs: Inputs, outputs: Outputs) -> FlatSpans:
        """Spans of one role never overlap, so its kth opening goes with its kth closing."""
        _, tokens, labels = self.numbering(inputs).in_block(0, outputs)
        roles, positions = np.divmod(labels - len(OUTSIDE), self.grammar.n_positions)
        order = np.lexsort([tokens, roles])[np.count_nonzero(roles < 0) :]
        roles, positions = roles[order], positions[order]
        opens, closes = ((positions == end) | (positions == SINGLE) for end in (FIRST, LAST))
        starts, stops = tokens[order][opens], tokens[order][closes] + 1
        types = np.array(self.grammar.roles)[roles[opens], 0]
        order = np.lexsort([types, -stops, starts])
        bounds = starts[order].searchsorted(inputs.offsets)
        firsts = np.repeat(inputs.offsets[:-1], np.diff(bounds))
        return FlatSpans(bounds, starts[order] - firsts, stops[order] - firsts, types[order])

    def outputs_of(self, inputs: Inputs, outputs: Outputs) -> Any:
        return self.outputs_from(inputs, self.spans_in(inputs, outputs))

    def triples(self, spans: FlatSpans) -> list[list[Triple]]:
        names = map(self.grammar.types.__getitem__, spans.types.tolist())
        found = zip(spans.starts.tolist(), spans.stops.tolist(), names, strict=True)
        return split(list(found), spans.bounds)

    # The block of whole spans, and inference.

    @property
    def blocks(self) -> Sequence[Block]:
        recipe = _recipe(tuple(vars(self)["_columns"]), self.grammar.max_length)
        return [Block("whole", self.grammar.types, recipe)]

    def block_sizes(self, inputs: Inputs) -> Sequence[Ints]:
        return [np.diff(inputs.offsets) * self.grammar.max_length]

    def block_rows(self, inputs: Inputs) -> Sequence[Any]:
        return [span_rows(inputs, self.grammar.max_length)]

    def capacities(self, inputs: Inputs) -> Ints:
        return np.asarray(4 * self.grammar.depth * np.diff(inputs.offsets) + 1)

    def compiled(self, inputs: Inputs) -> Paths:
        return Paths.of(self.grammar.lattice, inputs.offsets)

    def plain_oracle(self, inputs: Inputs) -> Paths:
        """It needs no checks, which would hold the GIL."""
        return self.compiled(inputs)

    def decoder(self, shared: Floats) -> SpanDecoder:
        return SpanDecoder(self, shared)

    # Names, and the model file.

    @property
    def label_names(self) -> list[Any]:
        return self.grammar.label_names

    @property
    def shared_names(self) -> tuple[list[Any], list[Any]]:
        return [0], self.grammar.pairs

    def label_pairs(self, shared: Floats) -> tuple[list[Any], Floats] | None:
        names, places = np.unique(self.grammar.pairs, return_inverse=True)
        scores = np.full((len(names), len(names)), np.nan)
        scores[*places.reshape(-1, 2).T] = shared.ravel()
        return names.tolist(), scores

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        header, grammar = super().state()[0], self.grammar
        rules = {name: getattr(grammar, name) for name in ("has_pairs", "has_gaps", "touching")}
        nestings = [[list(nesting), length] for nesting, length in sorted(grammar.lengths.items())]
        own = {"types": grammar.types, "nestings": nestings, "columns": vars(self)["_columns"]}
        return header | own | rules, {}

    def restored(self, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        types = list(header["types"])
        lengths = {
            tuple(check_count("a type", k, 0) for k in nesting): check_count("a length", length)
            for nesting, length in header["nestings"]
        }
        if not (
            all(isinstance(name, str | int) for name in types)
            and len(set(types)) == len(types)
            and {nesting[-1] for nesting in lengths} == set(range(len(types)))
            and all(len(nesting) == 1 or nesting[:-1] in lengths for nesting in lengths)
        ):
            raise ValueError("the types of spans and their nestings disagree")
        has_pairs, has_gaps = (check_switch(k, header[k]) for k in ("has_pairs", "has_gaps"))
        touching = check_choice("touching", header["touching"], ("pair", "label", "never"))
        grammar = Grammar(types, lengths, has_pairs, has_gaps, touching)
        columns = [check_count("a column", j, 0) for j in header["columns"]]
        return self._with_grammar(grammar, columns, super().restored(header, arrays).n_states)


_recipe = cache(span_recipe)


def census_of(each: list[list[Triple]]) -> Census:
    census: Census = Counter()
    groups: tuple[frozenset[Label], ...] = ()
    for spans in each:
        names: dict[tuple[int, int], list[Label]] = {}
        for start, stop, name in spans:
            names.setdefault((start, stop), []).append(name)
        extents = [(*extent, frozenset(own)) for extent, own in names.items()]
        levels = depths(extents)
        for (start, stop, own), depth, after in zip(
            extents, levels, [*levels[1:], 0], strict=False
        ):
            groups = *groups[:depth], own
            census[groups, stop - start, after <= depth] += 1
    return census


def _outermost_first(census: Census) -> list[Label]:
    """The types by their mean length, so that the order of y's spans does not matter."""
    totals, counts = Counter[Label](), Counter[Label]()
    for (groups, length, _), n in census.items():
        totals.update(dict.fromkeys(groups[-1], n * length))
        counts.update(dict.fromkeys(groups[-1], n))
    return sorted(counts, key=lambda name: (-totals[name] / counts[name], repr(name)))
