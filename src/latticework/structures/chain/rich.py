"""The chain that a fit turns to for triples, for pairs with features, or for a large tag set."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from latticework.arrays import Bools, Floats, Ints, narrowed, offsets_from_lengths
from latticework.features.anchored import AnchoredRows
from latticework.features.defaults import FORM_FEATURES
from latticework.limits import LABELS
from latticework.structures.chain.census import Census
from latticework.structures.chain.components import (
    bundles_of,
    components_of,
    groups_of,
    has_span_tags,
)
from latticework.structures.chain.inventory import Inventory, Listing, list_outputs
from latticework.structures.chain.rich_decoder import RichDecoder
from latticework.structures.chain.rich_oracle import RichOracle
from latticework.structures.chain.structure import Chain
from latticework.structures.one_label import Truth
from latticework.structures.oracles import adapted
from latticework.structures.parts import NO_PART, Block, Inputs, Options, Outputs, Targets

# Beyond its components, these things of a joined tag get weights if they are frequent. Each has
# the occurrences that it needs, chosen on Hungarian, and a cap that bounds a token's cost.
_TAGS, _BUNDLES, _PAIRS = (150, 50), (150, 50), (10, 1000)


class RichChain(Chain):
    """`inventory` says which parts it has. Its name and its settings are those of `Chain`."""

    variant_of = Chain
    inventory: Inventory
    component_names: list[str]
    recipe: str | None  # of the block of pairs
    _has_features: Bools  # in training: the tags whose own columns get weights for attributes

    @classmethod
    def of(cls, chain: Chain, census: Census, options: Options, shares: bool) -> Self:
        """From the plain chain that was fitted to the same data."""
        tags, n_tags = chain.classes, chain.n_labels
        found = components_of(tags) if shares and options.n_states == 1 else None
        groups = np.arange(n_tags) if not shares else groups_of(tags) if found else [0] * n_tags
        pairs, totals = census.runs[1]
        if shares and max(groups) and not options.pair_recipe:
            pairs = pairs[census.frequent(totals, *_PAIRS)]
        if options.all_pairs and options.pair_recipe:
            pairs = np.arange(n_tags**2)
        first, last = np.divmod(census.runs[2].codes, n_tags)
        triples = (np.searchsorted(pairs, first) * n_tags + last)[np.isin(first, pairs)]

        # Costs and pins speak of whole tags, so then each needs a column. Else rows stay narrow.
        is_plain = options.cost is None and options.class_weight is None and census.is_complete
        has_whole, has_features = not (found and is_plain), np.ones(n_tags, bool)
        if found:
            has_features = _need_features(found, census)
            found = [a + b for a, b in zip(found, _frequent_bundles(census), strict=True)]
            for i in () if has_whole else np.flatnonzero(has_features):
                found[i].append(str(tags[i]))
        names, components = _numbered(found or [[]] * n_tags)
        arrays = components, groups if chain.has_pairs else [], pairs, triples
        listing = Listing(*(np.array(each, np.int64) for each in arrays))
        recipe = options.pair_recipe if len(pairs) else None
        rich = cls._from(chain, listing, names, has_whole, recipe)
        features = FORM_FEATURES if found and not has_span_tags(tags) else None
        return rich._with(_has_features=has_features & has_whole, word_features=features)

    @classmethod
    def _from(
        cls, chain: Chain, listing: Listing, names: list[str], has_whole: bool, recipe: str | None
    ) -> Self:
        n_tags, n_pairs, rich = len(chain.classes), len(listing.pairs), cls.__new__(cls)
        if recipe is not None:
            remedy = "Leave out all_pairs, or the B lines that have macros"
            LABELS.check(n_pairs, "there are {} pairs of labels to give features", remedy)
        if len(listing.triples):
            LABELS.check(n_tags + n_pairs, "order 2 needs {} states here", "Use order 1")
        inventory = Inventory.of(listing, n_tags * has_whole, len(names), recipe is not None)
        own = {"n_labels": inventory.n_columns, "n_shared": inventory.n_shared, "recipe": recipe}
        own |= {"has_pairs": inventory.n_groups > 0, "one_label_per_row": not names}
        vars(rich).update(vars(chain) | own, inventory=inventory, component_names=names)
        return rich

    def fitted(self, summaries: Sequence[Any], options: Options) -> Any:
        return Chain(self.order, self.share).fitted(summaries, options)

    @property
    def states(self) -> list[Any]:
        """The whole tags, and then the components."""
        columns = [*self.classes[: self.inventory.n_whole], *self.component_names]
        return columns if self.n_states == 1 else super().states

    @property
    def shared_shape(self) -> tuple[int, int]:
        return int(self.n_shared > 0), self.n_shared

    @property
    def shared_names(self) -> tuple[list[Any], list[Any]]:
        """A group goes by its first tag."""
        inventory, tags = self.inventory, self.classes
        groups = dict(zip(inventory.listing.groups[::-1].tolist(), tags[::-1], strict=False))
        heads = [groups.get(g) for g in range(inventory.n_groups)]
        names: list[Any] = [((a,), (b,)) for a in heads for b in heads]
        names += self._pair_names[: inventory.first_triple - inventory.first_pair]
        return [None] * (self.n_shared > 0), [*names, *self._triple_names]

    @cached_property
    def _pair_names(self) -> list[Any]:
        pairs = zip(self.inventory.previous.tolist(), self.inventory.current.tolist(), strict=True)
        return [(self._classes[a], self._classes[b]) for a, b in pairs]

    @property
    def _triple_names(self) -> list[Any]:
        codes = (divmod(code, len(self._classes)) for code in self.inventory.listing.triples)
        return [(*self._pair_names[pair], self._classes[tag]) for pair, tag in codes]

    def label_pairs(self, shared: Floats) -> tuple[list[Any], Floats] | None:
        if not self.has_pairs:
            return None
        return self.classes, self.decoder(shared).transitions[: len(self._classes)]

    def longer_transitions(self, shared: Floats) -> dict[Any, float]:
        weights = shared.ravel()[self.inventory.first_triple :].tolist()
        return {name: w for name, w in zip(self._triple_names, weights, strict=True) if w}

    @property
    def blocks(self) -> Sequence[Block]:
        return () if self.recipe is None else (Block("pairs", self._pair_names, self.recipe),)

    def block_sizes(self, inputs: Inputs) -> Sequence[Ints]:
        return [np.diff(inputs.offsets) for _ in self.blocks]

    def block_rows(self, inputs: Inputs) -> Sequence[Any]:
        """As in CRF++, a pair has the attributes of its second token."""
        tokens = np.arange(inputs.offsets[-1])[None]
        return [AnchoredRows(list(inputs.items), inputs.offsets, tokens) for _ in self.blocks]

    def capacities(self, inputs: Inputs) -> Ints:
        own, lengths = self.inventory, np.diff(inputs.offsets)
        per_token = (own.n_whole > 0) + own.listing.components.shape[1]
        sizes = (
            own.n_groups,
            own.n_edges,
            own.first_triple - own.first_pair,
            own.listing.triples.size,
        )
        return np.asarray(
            lengths * per_token + np.maximum(lengths - 1, 0) * np.count_nonzero(sizes)
        )

    def parts_of_labels(self, labels: Ints, offsets: Ints) -> Outputs:
        starts = offsets_from_lengths(self.capacities(Inputs((), offsets)))
        outputs = Outputs(starts, np.full(starts[-1], NO_PART, np.int32))
        list_outputs(self.inventory, labels, offsets, np.zeros(self.n_shared, np.int64), outputs)
        return outputs

    def targets(self, inputs: Inputs, truth: Truth, weights: Floats, options: Options) -> Targets:
        by_tag = self._with(n_labels=len(self._classes))
        targets = Chain.targets(by_tag, inputs, truth, weights, options)
        sightings = [self._seen_columns(*targets.sightings[0])]
        sightings += [self._seen_pairs(*targets.sightings[0], inputs.offsets) for _ in self.blocks]
        padding = (0, 0), (0, len(self.component_names))
        costs, allowed = (
            [each._replace(values=np.pad(each.values, padding)) for each in given]
            for given in (targets.costs, targets.allowed)
        )
        return targets._replace(sightings=sightings, costs=costs, allowed=allowed)

    def _seen_columns(self, rows: Ints, tags: Ints) -> tuple[Ints, Ints]:
        whole, components = self._has_features[tags], self.inventory.listing.components[tags]
        which, k = np.nonzero(components >= 0)
        columns = np.append(tags[whole], self.inventory.n_whole + components[which, k])
        return np.append(rows[whole], rows[which]), columns

    def _seen_pairs(self, rows: Ints, tags: Ints, offsets: Ints) -> tuple[Ints, Ints]:
        follows = (np.diff(rows) == 1) & ~np.isin(rows[1:], offsets)
        codes = tags[:-1].astype(np.int64) * self.inventory.n_tags + tags[1:]
        return rows[1:][follows], self.inventory.listing.pairs.searchsorted(codes[follows])

    def oracle(self, inputs: Inputs, dtype: DTypeLike) -> Any:
        return adapted(RichOracle.of(self.inventory, inputs.offsets, dtype), self.numbering(inputs))

    def decoder(self, shared: Floats) -> RichDecoder:
        return RichDecoder(self, shared)

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        own = {"components": self.component_names, "has_whole": self.inventory.n_whole > 0}
        listed = self.inventory.listing._asdict().items()
        arrays = {f"listed_{name}": narrowed(array) for name, array in listed}
        return super().state()[0] | own | {"pair_recipe": self.recipe}, arrays

    @classmethod
    def read_state(cls, chain: Chain, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        names, has_whole = list(map(str, header["components"])), bool(header["has_whole"])
        listing = Listing(*(arrays[f"listed_{name}"] for name in Listing._fields))
        listing, recipe = listing.checked(chain.n_labels, len(names)), header["pair_recipe"]
        if not (names or has_whole) or (names and chain.n_states > 1):
            raise ValueError("the labels and their components disagree")
        if recipe is not None and not len(listing.pairs):
            raise ValueError("there are features of pairs, but no pairs")
        return cls._from(chain, listing, names, has_whole, recipe)


def _need_features(components: list[list[str]], census: Census) -> Bools:
    """The tags that get weights as wholes: frequent ones, and those with another's components."""
    twins, is_frequent = Counter(map(frozenset, components)), np.zeros(len(components), bool)
    is_frequent[census.frequent(census.totals(), *_TAGS)] = True
    has_twin = np.array([twins[frozenset(own)] > 1 for own in components])
    return np.asarray(has_twin | (is_frequent & [len(own) > 1 for own in components]))


def _frequent_bundles(census: Census) -> list[list[str]]:
    """Each tag's."""
    bundles, totals = list(map(bundles_of, census.classes)), defaultdict[str, float](float)
    for own, total in zip(bundles, census.totals().tolist(), strict=True):
        for name in own:
            totals[name] += total
    names = list(totals)
    kept = {names[i] for i in census.frequent(np.array([*totals.values()]), *_BUNDLES)}
    return [[name for name in own if name in kept] for own in bundles]


def _numbered(components: list[list[str]]) -> tuple[list[str], Ints]:
    """The names of all components, and each tag's as `Listing` has them."""
    ids = {name: i for i, name in enumerate(sorted(set().union(*components)))}
    numbers = np.full((len(components), max(map(len, components))), -1)
    for row, own in zip(numbers, map(set, components), strict=True):
        row[: len(own)] = sorted(ids[name] for name in own)
    return list(ids), numbers
