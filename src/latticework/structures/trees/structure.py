"""Labelled dependency trees with one root, scored arc by arc. `oracle` lists their parts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, product
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from latticework import metrics
from latticework.arrays import Floats, Ints, offsets_of, split
from latticework.data.corpora.trees import tree_fault
from latticework.features.anchored import AnchoredRows
from latticework.limits import LABELS, check_memory, check_tree_length
from latticework.structures.base import Structure
from latticework.structures.costs import cost_matrix
from latticework.structures.labels import Label, distinct_labels, restored_labels
from latticework.structures.one_label import Truth
from latticework.structures.parts import (
    NO_PART,
    Block,
    Inputs,
    Options,
    Outputs,
    RowValues,
    Targets,
)
from latticework.structures.trees import arcs, sentences
from latticework.structures.trees.decoder import TreeDecoder
from latticework.structures.trees.lifting import lift_arcs
from latticework.structures.trees.oracle import WAYS, TreeOracle, arc_part, context_of, tree_oracle
from latticework.structures.trees.sentences import Arc
from latticework.structures.trees.tag_roles import TagRoles, tag_usage

_MOST_TAGS = 64  # that a relation tells apart in its head. Rarer ones stand together
_BYTES_PER_PAIR = 600  # the least that a fit takes


class Trees(NamedTuple):
    """Of all words, end to end."""

    heads: Ints  # int32, as in y
    relations: Truth


class DependencyTree(Structure):
    """What the two kinds of tree share, which is all but their inference."""

    takes, task = "tokens", "trees"
    l2_factor = 5.0  # chosen on English and Hungarian development data
    is_projective: ClassVar[bool]
    _permits = np.zeros((2, 0), bool)
    _tags = TagRoles([], [], [])
    _blocks: Sequence[Block] = ()

    def read(self, inputs: Inputs, y: Any, name: str = "y") -> Trees:
        _checked_tags(inputs)
        heads, relations = sentences.read_trees(y, inputs.offsets, name)
        if self.is_projective:
            lift_arcs(inputs.offsets, heads)
        return Trees(heads, Truth.of(relations, inputs.offsets))

    def admit(self, inputs: Inputs) -> None:
        counts = sentences.tag_counts(*_checked_tags(inputs))
        sentences.warn_of_unseen_tags(counts, self._tags.names)

    def summarise(self, inputs: Inputs, truth: Trees, weights: Floats, options: Options) -> Any:
        """Each relation with whether a root has it, and how the tags are used."""
        n_pairs = int(arcs.n_pairs(inputs.offsets).sum())
        subject = f"the features of {n_pairs:,} pairs of words"
        remedy = "Train on fewer or shorter sentences, or with `train parser`"
        check_memory(_BYTES_PER_PAIR * n_pairs, subject, remedy)
        words, heads = _positions(inputs.offsets, truth.heads)
        (classes, ids), word_weights = truth.relations.counted(inputs.offsets, weights)
        pairs = zip(ids.tolist(), (heads == words).tolist(), strict=True)
        seen = {(classes[relation], is_root) for relation, is_root in pairs if relation >= 0}
        return seen, tag_usage(*_checked_tags(inputs), heads - words, word_weights)

    def fitted(self, summaries: Sequence[Any], options: Options) -> Self:
        seen = [pair for own, _ in summaries for pair in own]
        relations = distinct_labels([relation for relation, _ in seen])
        LABELS.check(len(relations) * options.n_states, "there are {} states", "Lower n_states")
        ids, are_roots = np.array([(relations.index(label), is_root) for label, is_root in seen]).T
        permits = sentences.permitted_relations(1 - are_roots, ids, len(relations))
        tags = TagRoles.of(sum((usage for _, usage in summaries), Counter()))
        return Structure.fitted(self._knowing(relations, permits, tags), summaries, options)

    def _knowing(self, relations: Sequence[Label], permits: Any, tags: TagRoles) -> Self:
        known = self._with(_classes=relations, _permits=permits, _tags=tags)
        n_shared = len(known._contexts) * len(relations)
        blocks = (Block("arcs", WAYS, arcs.pair_recipe(tags)),)
        return known._with(n_labels=len(relations), n_shared=n_shared, _blocks=blocks)

    def targets(self, inputs: Inputs, truth: Trees, weights: Floats, options: Options) -> Targets:
        return super().targets(inputs, truth, weights * (np.diff(inputs.offsets) > 0), options)

    # The parts.

    @property
    def blocks(self) -> Sequence[Block]:
        return self._blocks

    def block_sizes(self, inputs: Inputs) -> Sequence[Ints]:
        return [arcs.n_pairs(inputs.offsets)]

    def block_rows(self, inputs: Inputs) -> Sequence[AnchoredRows]:
        return [arcs.pair_rows(list(inputs.items), inputs.offsets, self._tags)]

    @property
    def _contexts(self) -> list[Any]:
        """In the order of `context_of`. None stands for the rare and the unknown tags."""
        return ["root", *product([*self._tags.names[:_MOST_TAGS], None], WAYS[:2])]

    def _head_tags(self, inputs: Inputs) -> Ints:
        return np.minimum(self._tags.ids(inputs.items), _MOST_TAGS)

    @property
    def shared_shape(self) -> tuple[int, int]:
        return self.n_shared // self.n_labels, self.n_labels

    @property
    def shared_names(self) -> tuple[list[Any], list[Any]]:
        return self._contexts, self.classes

    def capacities(self, inputs: Inputs) -> Ints:
        return 3 * np.diff(inputs.offsets)

    def parts_of(self, inputs: Inputs, truth: Trees) -> Outputs:
        """A relation that its word cannot have gets no parts."""
        offsets, lengths, n_labels = inputs.offsets, np.diff(inputs.offsets), self.n_labels
        words, heads = _positions(offsets, truth.heads)
        relations = truth.relations.among(self._classes)
        first_arc, n_pairs = np.repeat([lengths * n_labels, arcs.n_pairs(offsets)], lengths, axis=1)
        tags = self._head_tags(inputs)[heads - words + np.arange(len(words))]
        first_shared = first_arc + len(WAYS) * n_pairs + context_of(heads, words, tags) * n_labels
        parts = np.column_stack([words * n_labels, first_arc, first_shared])
        parts += np.column_stack([relations, arc_part(heads, words), relations])
        parts[(relations < 0) | ~self._permits[1 * (heads == words), relations], ::2] = NO_PART
        order = np.lexsort((parts.ravel(), np.repeat(np.arange(len(lengths)), 3 * lengths)))
        return Outputs(3 * offsets, parts.ravel()[order].astype(np.int32))

    def outputs_of(self, inputs: Inputs, outputs: Outputs) -> list[list[Arc]]:
        numbering, n_words = self.numbering(inputs), inputs.offsets[-1]
        _, words, ids = numbering.in_block(0, outputs)
        relations, heads = np.empty(n_words, object), np.zeros(n_words, np.int64)
        relations[words] = np.array(self._classes, object)[ids]
        _, rows, ways = numbering.in_block(1, outputs)
        pairs = np.array(arcs.pairs(inputs.offsets))[:, rows]
        firsts = np.repeat(inputs.offsets[:-1], np.diff(inputs.offsets))
        for way in 0, 1:
            head, dependent = pairs[way, ways == way], pairs[1 - way, ways == way]
            heads[dependent] = head - firsts[head] + 1
        return split(list(zip(heads.tolist(), relations.tolist(), strict=True)), inputs.offsets)

    def is_permitted(self, one: Inputs, best: Outputs) -> bool:
        """Whether each word can have its relation. It fails only where scores forbid it all."""
        shared = best.parts[2 * one.offsets[1] :] - self.numbering(one).local_starts[1]
        contexts, relations = np.divmod(shared, self.n_labels)
        return bool(self._permits[1 * (contexts == 0), relations].all())

    def costs_of(self, inputs: Inputs, truth: Trees, cost: Any) -> list[RowValues]:
        """A wrong head costs 1, and a wrong relation what `cost` says."""
        words, heads = _positions(inputs.offsets, truth.heads)
        starts = self.numbering(inputs).offsets[1]
        rows, ways = np.divmod(arc_part(heads, words), len(WAYS))
        choices = np.full(starts[-1], len(WAYS))
        choices[rows + np.repeat(starts[:-1], np.diff(inputs.offsets))] = ways
        return [
            RowValues(truth.relations.among(self._classes), cost_matrix(cost, self._classes)),
            RowValues(choices, 1 - np.eye(len(WAYS) + 1, len(WAYS))),
        ]

    # Inference.

    def compiled(self, inputs: Inputs) -> TreeOracle:
        tags, n_contexts = self._head_tags(inputs), self.shared_shape[0]
        return tree_oracle(self.is_projective, inputs.offsets, tags, self._permits, n_contexts)

    def decoder(self, shared: Floats) -> TreeDecoder:
        return TreeDecoder(self, shared)

    def all_outputs(self, x: Any) -> Iterable[list[Arc]]:
        for heads in product(range(len(x) + 1), repeat=len(x)):
            if tree_fault(heads):
                continue
            lifted = np.array(heads, np.int32)
            if self.is_projective:
                lift_arcs(offsets_of([x]), lifted)
            if tuple(lifted) == heads:
                permitted = (compress(self._classes, self._permits[int(h == 0)]) for h in heads)
                yield from (list(zip(heads, each, strict=True)) for each in product(*permitted))

    def evaluate(self, X: Any, y: Any, predicted: Any) -> dict[str, float]:
        scores = metrics.attachment_scores(y, predicted)
        return {name: scores[name] for name in ("uas", "las")}

    def score(self, X: Any, y: Any, predicted: Any) -> float:
        return self.evaluate(X, y, predicted)["las"]

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        header = super().state()[0] | {"tags": self._tags._asdict()}
        return header, {"permits": self._permits}

    def restored(self, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        relations, permits = restored_labels(header["classes"]), arrays["permits"] != 0
        tags = TagRoles.restored(header["tags"])
        if permits.shape != (2, len(relations)) or not permits.any(axis=1).all():
            raise ValueError("the relations and their limits disagree")
        return super().restored(header, arrays)._knowing(relations, permits, tags)


@dataclass
class ProjectiveTree(DependencyTree):
    """The structure "projective": dependency trees in which no arcs cross.

    A token is (word, tag), and its label is (head, relation). Heads count from 1, and the root's is
    0. A training tree with crossing arcs has them lifted.
    """

    is_projective = True


@dataclass
class SpanningTree(DependencyTree):
    """The structure "spanning-tree": as `ProjectiveTree`, but arcs may cross."""

    is_projective = False


def _checked_tags(inputs: Inputs) -> tuple[Ints, list[str]]:
    lengths = np.diff(inputs.offsets)
    if not lengths.any():
        return np.zeros(0, np.int32), []
    check_tree_length(int(lengths.max()), f"sequence {lengths.argmax()}")
    return sentences.read_tagged(list(inputs.items))[1:]


def _positions(offsets: Ints, heads: Ints) -> tuple[Ints, Ints]:
    """Of each word and its head in their sentence, from 0. A root is its own head."""
    words = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    return words, np.where(heads == 0, words, heads - 1)
