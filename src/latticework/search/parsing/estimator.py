"""The dependency parser."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from latticework import metrics
from latticework._jit import clock
from latticework.arrays import Bools, Floats, Ints, split
from latticework.optim.driver import Record
from latticework.search.base import Judge, SearchEstimator, example_weights
from latticework.search.engine.algorithms import ALGORITHMS, Algorithm
from latticework.search.engine.linear import TableShape, policy_arrays, stored_policy
from latticework.search.engine.running import predict
from latticework.search.engine.training import train
from latticework.search.parsing import templates
from latticework.search.parsing.moves import REFERENCES
from latticework.search.parsing.setup import (
    Sentences,
    moves_workload,
    read_sentences,
    relations_workload,
)
from latticework.search.policy_model import PolicyModel, stored_classes
from latticework.settings import check_choice
from latticework.structures.labels import Label, distinct_labels, label_ids
from latticework.structures.trees.sentences import (
    Arc,
    permitted_relations,
    read_trees,
    warn_of_unseen_tags,
)

Tagged: TypeAlias = Iterable[Sequence[Sequence[str]]]  # sentences of (word, tag)
Trees: TypeAlias = Iterable[Sequence[Arc]]

_NAMING = Algorithm(ALGORITHMS["online"]._replace(roll_in="reference"), max_passes=5)
_ROWS_PER_WORD, _MIN_BITS, _MAX_BITS = 32, 14, 23


@dataclass(frozen=True, eq=False, repr=False)
class ParserModel(PolicyModel):
    relations: list[Label]
    permits: Bools  # (2, relations): those seen on other words, and on roots
    bits: int
    move_text: str
    relation_text: str
    tags: list[str]  # of the training data
    namer: Any = None
    policy: Any = None

    @property
    def move_shape(self) -> TableShape:
        return TableShape(self.bits, 4, 3)

    @property
    def relation_shape(self) -> TableShape:
        return TableShape(self.bits, 1, len(self.relations))

    @cached_property
    def move_templates(self) -> Ints:
        return templates.parse_templates(self.move_text, templates.MOVE_ATOMS)

    @cached_property
    def relation_templates(self) -> Ints:
        return templates.parse_templates(self.relation_text, templates.RELATION_ATOMS)

    def parse(self, sentences: Sentences, beam_size: int) -> list[list[Arc]]:
        moves = moves_workload(sentences, self.move_templates, beam_size=beam_size)
        predict(moves, self.policy, beam_size)
        heads = moves.task.output
        names = relations_workload(sentences, self.relation_templates, heads, self.permits)
        predict(names, self.namer, 1)
        relations = np.array(self.relations, object)[names.task.output]
        return split(list(zip(heads.tolist(), relations.tolist(), strict=True)), sentences.offsets)

    def with_namer(
        self, sentences: Sentences, heads: Ints, gold: Ints, weights: Floats, rng: Any
    ) -> Self:
        """Learn the relations. No move depends on one, so the gold trees serve for that."""
        load = relations_workload(sentences, self.relation_templates, heads, self.permits, gold)
        *_, (_, namer) = train(load, self.relation_shape, _NAMING, weights, rng)
        return replace(self, namer=namer())

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        names = "relations", "bits", "move_text", "relation_text", "tags"
        arrays = policy_arrays(self.policy, "move") | policy_arrays(self.namer, "relation")
        return {name: getattr(self, name) for name in names}, arrays | {"permits": self.permits}

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        relations, permits = stored_classes(header["relations"]), arrays["permits"] != 0
        texts = header["move_text"], header["relation_text"]
        model = cls(relations, permits, header["bits"], *texts, list(header["tags"]))
        if permits.shape != (2, len(relations)):
            raise ValueError("the relations and their limits disagree")
        model = replace(
            model,
            namer=stored_policy(arrays, "relation", model.relation_shape),
            policy=stored_policy(arrays, "move", model.move_shape),
        )
        _ = model.move_templates, model.relation_templates  # refuses an atom that it does not know
        return model


@dataclass(eq=False, repr=False, kw_only=True)
class DependencyParser(SearchEstimator[ParserModel]):
    """A labelled arc-hybrid parser. Tokens are (word, tag), and labels are (head, relation).

    Heads count from 1, and the root's is 0. Every prediction is one projective tree. The
    arguments govern the moves, whose loss is the number of wrong heads, and a linear classifier
    then names each arc. The attributes are those of `SearchLearner`.

    Args:
        reference: "optimal" is the dynamic oracle. "suboptimal" follows it only where one move
            alone is best, and otherwise moves at random, as "bad" always does.
        algorithm, roll_in, roll_out, beta: As for `SearchLearner`.
        horizon, state_fraction, max_actions, regressor: As for `SearchLearner`.
        beam_size, max_passes, random_state, verbose: As for `SearchLearner`.

    Examples:
        >>> import latticework as lw
        >>> X, y = [[("Ada", "PROPN"), ("left", "VERB")]], [[(2, "nsubj"), (0, "root")]]
        >>> lw.DependencyParser().fit(X, y).predict([[("Bo", "PROPN"), ("ran", "VERB")]])
        [[(2, 'nsubj'), (0, 'root')]]
    """

    _model_type = ParserModel

    reference: str = "optimal"
    max_passes: int = 10

    @property
    def classes_(self) -> list[Label]:
        """The relations of the training data, sorted."""
        return list(self._fitted.relations)

    @property
    def n_columns_(self) -> int:
        """The columns of a token: the word and its tag."""
        return 2

    def fit(
        self,
        X: Tagged,
        y: Trees,
        sample_weight: ArrayLike | None = None,
        dev: tuple[Tagged, Trees] | None = None,
    ) -> Self:
        """Learn from tagged sentences and their trees, which need not be projective.

        Args:
            X: Sentences, each a list of (word, tag).
            y: For each sentence, every word's (head, relation).
            sample_weight: A weight for each sentence.
            dev: A pair (X, y). The pass with the best LAS on it is kept.

        Returns:
            The estimator.

        Raises:
            ValueError: For a bad setting, or a sentence whose heads form no tree.
        """
        algorithm, rng = self._setup(dev)
        reference = check_choice("reference", self.reference, REFERENCES)
        sentences = read_sentences(X)
        offsets = sentences.offsets
        if not offsets[-1]:
            raise ValueError("there is nothing to learn from: X has no tokens")
        heads, labels = read_trees(y, offsets, "y")
        relations = distinct_labels(labels)
        weights = example_weights(sample_weight, len(offsets) - 1)
        gold = label_ids(labels, relations, offsets, "y")
        judge = None if dev is None else self._judge(*dev)

        started = clock()
        bits = min(max((_ROWS_PER_WORD * len(heads)).bit_length(), _MIN_BITS), _MAX_BITS)
        texts = templates.MOVE_TEMPLATES, templates.RELATION_TEMPLATES
        permits = permitted_relations(heads, gold, len(relations))
        model = ParserModel(relations, permits, bits, *texts, sorted(sentences.tags))
        model = model.with_namer(sentences, heads, gold, weights, rng)
        load = moves_workload(sentences, model.move_templates, heads, reference)
        passes = train(load, model.move_shape, algorithm, weights, rng)
        self._run(passes, lambda policy: replace(model, policy=policy), judge, started)
        return self

    def predict(self, X: Tagged) -> list[list[Arc]]:
        """Parse sentences.

        Args:
            X: Lists of (word, tag), with tags of the set that training had.

        Returns:
            For each sentence, every word's (head, relation).
        """
        model, sentences = self._fitted, read_sentences(X)
        warn_of_unseen_tags(sentences.tags, model.tags)
        return model.parse(sentences, self._beam_size)

    def score(self, X: Tagged, y: Trees) -> float:
        """How many words get both the right head and the right relation.

        Args:
            X, y: Sentences and their trees, as for `fit`.

        Returns:
            The labelled attachment score, which ignores subtypes as the UD scorer does.
        """
        return float(metrics.attachment_scores(y, self.predict(X))["las"])

    @property
    def _has_exact_costs(self) -> bool:
        return self.reference == "optimal"

    def _judge(self, X: Any, y: Any) -> Judge[ParserModel]:
        sentences = read_sentences(X)
        heads, labels = read_trees(y, sentences.offsets, "dev's y")
        gold = split(list(zip(heads.tolist(), labels, strict=True)), sentences.offsets)

        def judge(model: ParserModel) -> tuple[float, Record]:
            scores = metrics.attachment_scores(gold, model.parse(sentences, self._beam_size))
            return scores["las"], {"dev_uas": scores["uas"], "dev_las": scores["las"]}

        return judge
