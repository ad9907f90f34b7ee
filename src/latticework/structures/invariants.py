"""The laws that every structure must keep, checked on a few small examples."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import logsumexp

from latticework._jit import kernel
from latticework.arrays import Floats, Ints, aligned_zeros, offsets_from_lengths
from latticework.structures.base import Structure
from latticework.structures.decoder import Rules, Scored
from latticework.structures.names import as_structure
from latticework.structures.oracles import Oracle
from latticework.structures.parts import Inputs, Options, Outputs

_MOST_OUTPUTS = 20_000  # that are enumerated
_DRAWS = 50  # of random scores, whose best outputs stand in for an enumeration
_SCALES = 0.1, 1.0, 30.0  # of the random scores
_FREE = Rules(tag_constraints=False, constrain_ends=False)


def check(
    structure: Structure | str, examples: Iterable[tuple[Any, Any]], random_state: int = 0
) -> None:
    """Test a structure on small examples, under random scores.

    It checks that outputs survive encoding and decoding, that only the true one costs nothing,
    that `argmax`, the log-partition, the marginals and the k best agree with enumeration, that the
    marginals are the log-partition's gradient, and that a batch gives what its examples give alone.
    Without `all_outputs`, or where they are too many, the outputs that `argmax` can be led to stand
    in for the enumeration, which checks less.

    Args:
        structure: The structure, or a built-in one's name.
        examples: Pairs (x, y).
        random_state: The seed of the scores.

    Raises:
        AssertionError: It names the first law that is broken, and the example.
    """
    pairs = list(examples)
    if not pairs or any(not isinstance(pair, tuple | list) or len(pair) != 2 for pair in pairs):
        raise ValueError(
            "check needs at least one example, as pairs (x, y) such as zip(X, y) gives"
        )
    X, y = map(list, zip(*pairs, strict=True))
    structure, rng = as_structure(structure).suited_to(y), np.random.default_rng(random_state)
    inputs, options = _inputs(structure, X), Options("hamming")
    summary = structure.summarise(inputs, structure.read(inputs, y), np.ones(len(X)), options)
    structure = structure.fitted([summary], options)
    cases = [_Case(structure, inputs.take(np.array([i])), each, rng) for i, each in enumerate(y)]
    for case in cases:
        case.check_gold()
        for scale in _SCALES:
            case.check_inference(rng.normal(0, scale, case.n_parts))
    _check_batch(cases, inputs, rng)


def _inputs(structure: Structure, X: list[Any]) -> Inputs:
    lengths = [1 if structure.takes == "row" else structure.n_rows(x) for x in X]
    return Inputs(X, offsets_from_lengths(np.array(lengths, np.int64)))


def _scored(structure: Structure, inputs: Inputs, local: Floats) -> Scored:
    numbering, blocks = structure.numbering(inputs), []
    for block, n_padded in enumerate(numbering.widths - numbering.n_labels):
        scores = numbering.block_of(block, local)
        blocks.append(np.pad(scores, ((0, 0), (0, n_padded)), constant_values=-np.inf))
    return Scored(blocks[0], inputs, blocks[1:])


def _ask(structure: Structure, scored: Scored, shared: Floats, method: str, *arguments: Any) -> Any:
    decoder = structure.decoder(shared.reshape(structure.shared_shape))
    (batch,) = decoder.batches([scored], scored.inputs.offsets, None, _FREE)
    return getattr(decoder, method)(batch, *arguments)


class _Case:
    """One example. An output stands as its count of each part."""

    def __init__(self, structure: Structure, inputs: Inputs, y: Any, rng: np.random.Generator):
        self.structure, self.inputs, self.y, self.rng = structure, inputs, y, rng
        x = inputs.items[0]
        self.numbering = structure.numbering(self.inputs)
        self.n_local = int(self.numbering.local_starts[1])
        self.n_parts = self.n_local + self.numbering.n_shared
        self.oracle = structure.oracle(self.inputs, np.float64)
        every = Outputs(np.array([0, self.n_parts]), np.arange(self.n_parts, dtype=np.int32))
        self.places = self.numbering.places(every).parts

        is_listed = structure.defines("all_outputs")
        outputs = list(islice(structure.all_outputs(x), _MOST_OUTPUTS + 1)) if is_listed else []
        self.is_complete = 0 < len(outputs) <= _MOST_OUTPUTS
        if not self.is_complete:
            outputs = [
                y,
                *(self.ask(rng.normal(size=self.n_parts), "outputs") for _ in range(_DRAWS)),
            ]
        self.counts = self.count(outputs)
        distinct = np.unique(self.counts, axis=0)
        n_local = len(np.unique(distinct[:, : self.n_local], axis=0))
        self.require(
            not self.is_complete or n_local == len(outputs), "two outputs have the same local parts"
        )
        self.counts = distinct

    def require(self, holds: Any, fault: str) -> None:
        if not holds:
            raise AssertionError(f"example {self.inputs.number(0)}: {fault}")

    def require_close(self, found: Any, wanted: Any, fault: str, tolerance: float = 1e-7) -> None:
        holds = np.shape(found) == np.shape(wanted) and np.allclose(
            found, wanted, tolerance, tolerance
        )
        self.require(holds, f"{fault}: {np.round(found, 6)}, and not {np.round(wanted, 6)}")

    def count(self, outputs: list[Any]) -> Floats:
        inputs = self.inputs.take(np.zeros(len(outputs), int))
        found = self.structure.parts_of(inputs, self.structure.read(inputs, outputs))
        counts = np.zeros((len(outputs), self.n_parts + 1))  # The last takes what is no part.
        np.add.at(counts, (found.owners, found.parts), 1)
        return counts[:, :-1]

    def ask(self, scores: Floats, method: str, *arguments: Any) -> Any:
        """As prediction does."""
        scored = _scored(self.structure, self.inputs, scores[: self.n_local])
        return _ask(self.structure, scored, scores[self.n_local :], method, *arguments)[0]

    def _padded(self, scores: Floats) -> Floats:
        padded = aligned_zeros(self.numbering.most_places, np.float64)
        padded[self.numbering.first_local :], padded[self.places] = -np.inf, scores
        return padded

    def best_counts(self, scores: Floats) -> Floats:
        """As training does, here and in `infer`."""
        found = np.empty(self.structure.capacities(self.inputs)[0], np.int32)
        _argmax(self.oracle, self._padded(scores), found)
        return np.asarray((found[:, None] == self.places).sum(axis=0), np.float64)

    def infer(self, scores: Floats) -> tuple[float, Floats]:
        return _marginals(self.oracle, padded := self._padded(scores)), padded[self.places]

    def check_gold(self) -> None:
        (gold,) = self.count([self.y])
        self.require((self.counts == gold).all(axis=1).any(), "all_outputs lacks the true output")
        if self.structure.exact:
            favoured = np.append(2 * gold[: self.n_local] - 1, 0 * gold[self.n_local :])
            decoded = self.count([self.ask(favoured, "outputs")])[0]
            self.require(
                (decoded == gold).all(), "argmax does not find y when only its parts score"
            )
        truth = self.structure.read(self.inputs, [self.y])
        try:
            rows = self.structure.targets(self.inputs, truth, np.ones(1), Options("hamming")).costs
        except ValueError as error:  # as for an output that costs less than the true one
            raise AssertionError(str(error)) from error
        each = np.concatenate([own.values[own.choices] for own in rows], axis=None)
        costs = (self.counts - gold)[:, : len(each)] @ each
        self.require(costs.min() > -1e-9, "an output costs less than the true one")

    def check_inference(self, scores: Floats) -> None:
        totals, best = self.counts @ scores, self.best_counts(scores)
        predicted = self.count([self.ask(scores, "outputs")])[0]
        self.require_close(predicted @ scores, best @ scores, "prediction and training disagree")
        is_known = (self.counts == best).all(axis=1).any()
        self.require(
            is_known or not self.is_complete, "argmax gave an output that is not in all_outputs"
        )
        if not self.structure.exact:
            return
        self.require(
            best @ scores > totals.max() - 1e-7, "argmax missed an output that scores higher"
        )
        if not self.structure.has_marginals(self.inputs):
            return
        log_partition, marginals = self.infer(scores)
        self.require(log_partition > logsumexp(totals) - 1e-7, "the log-partition is too low")
        step = 1e-5 * self.rng.normal(size=len(scores))
        rise = (self.infer(scores + step)[0] - self.infer(scores - step)[0]) / 2e-5
        fault = "the marginals are not the log-partition's gradient. Along a line, they give"
        self.require_close(marginals @ step / 1e-5, rise, fault, 1e-4)
        if self.is_complete:
            self.require_close(log_partition, logsumexp(totals), "the log-partition is")
            logs = totals - log_partition
            self.require_close(marginals, np.exp(logs) @ self.counts, "the marginals are")
            listed, reported = zip(*self.ask(scores, "kbest", 4), strict=True)
            self.require_close(reported, np.sort(logs)[::-1][:4], "the k best have")
            own = self.count(list(listed)) @ scores - log_partition
            self.require_close(own, reported, "the outputs among the k best score")


def _check_batch(cases: list[_Case], inputs: Inputs, rng: np.random.Generator) -> None:
    structure, local = cases[0].structure, [rng.normal(size=case.n_local) for case in cases]
    shared = rng.normal(size=cases[0].n_parts - cases[0].n_local)
    found = _ask(structure, _scored(structure, inputs, np.concatenate(local)), shared, "outputs")
    for case, own, output in zip(cases, local, found, strict=True):
        both = case.count([output, case.ask(np.append(own, shared), "outputs")])
        case.require((both[0] == both[1]).all(), "it gets another output in a batch than alone")


@kernel
def _argmax(oracle: Oracle, scores: Floats, places: Ints) -> None:
    oracle.argmax(0, scores, places)


@kernel
def _marginals(oracle: Oracle, scores: Floats) -> float:
    return oracle.marginals(0, scores)
