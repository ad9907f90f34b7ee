"""`check` passes every sound structure, and names the law that a faulty one breaks."""

import numpy as np
import pytest

import latticework as lw
from latticework.structures import BUILT_IN
from tests.structures.cases import CASES
from tests.structures.own import Ring, Subset

ON_WORDS = {"projective", "spanning-tree"}  # A case has numbers for x, so trees/ checks these.
RINGS, SUBSETS = ([*zip(CASES[k].X, CASES[k].y, strict=True)] for k in ("own-ring", "own-subset"))


@pytest.mark.parametrize("name", sorted({*BUILT_IN, *CASES} - ON_WORDS))
def test_a_structure_keeps_the_laws(name):
    assert name in CASES, "give the structure small examples in tests/structures/cases.py"
    case = CASES[name]
    lw.structures.check(case.structure, zip(case.X, case.y, strict=True))


class Unlisted(Subset):
    all_outputs = lw.structures.Structure.all_outputs


class WrongArgmax(Ring):
    def argmax(self, x, scores):
        return scores[:-2].reshape(-1, 3).argmax(axis=1).tolist()  # blind to the shared parts


class TimidArgmax(Subset):
    def argmax(self, x, scores):
        return np.flatnonzero(scores > 0.5).tolist()


class UnlistedTimidArgmax(TimidArgmax, Unlisted):
    pass


class DeclaredTimidArgmax(TimidArgmax):
    exact = False


class BackwardArgmax(Subset):
    def argmax(self, x, scores):
        return super().argmax(x, -scores)


class ShiftedLogPartition(Subset):
    def __init__(self, shift):
        self.shift = shift

    def marginals(self, x, scores):
        log_partition, marginals = super().marginals(x, scores)
        return log_partition + self.shift, marginals


class WrongMarginals(Subset):
    def marginals(self, x, scores):
        log_partition, marginals = super().marginals(x, scores)
        return log_partition, marginals**1.01


class UnlistedWrongMarginals(WrongMarginals, Unlisted):
    pass


class SharedCountedOnce(Ring):
    def marginals(self, x, scores):
        log_partition, marginals = super().marginals(x, scores)
        return log_partition, marginals.clip(0, 1)


class CollidingParts(Ring):
    def parts(self, x, y):
        return super().parts(x, [min(colour, 1) for colour in y])


class NegativeCosts(Subset):
    def costs(self, x, y):
        return -np.ones(len(x))


class ListsNoEmptySet(Subset):
    def all_outputs(self, x):
        return super().all_outputs(x)[1:]

    marginals = lw.structures.Structure.marginals


class CarriesScores(Subset):
    """It adds to a buffer that it never clears."""

    def __init__(self):
        self.buffer = np.zeros(3)

    def argmax(self, x, scores):
        self.buffer[: len(x)] += scores
        return super().argmax(x, self.buffer[: len(x)])

    marginals = lw.structures.Structure.marginals


class MixesUpABatch(Subset):
    def best_outputs(self, inputs, scores, shared):
        return super().best_outputs(inputs, scores if len(inputs.items) != 4 else -scores, shared)

    marginals = lw.structures.Structure.marginals


@pytest.mark.parametrize(
    ("structure", "law"),
    [
        (WrongArgmax(), "argmax missed an output that scores higher"),
        (TimidArgmax(), "argmax missed an output that scores higher"),
        (UnlistedTimidArgmax(), "argmax missed an output that scores higher"),
        (BackwardArgmax(), "argmax does not find y"),
        (ShiftedLogPartition(-1e-4), "the log-partition is too low"),
        (ShiftedLogPartition(1e-4), "the log-partition is: "),
        (WrongMarginals(), "the marginals are not the log-partition's gradient"),
        (UnlistedWrongMarginals(), "the marginals are not the log-partition's gradient"),
        (SharedCountedOnce(), "the marginals are not the log-partition's gradient"),
        (CollidingParts(), "two outputs have the same local parts"),
        (NegativeCosts(), "under costs, another output costs -1"),
        (CarriesScores(), "prediction and training disagree|argmax (missed|does not find y)"),
        (MixesUpABatch(), "it gets another output in a batch than alone"),
    ],
    ids=lambda value: "" if isinstance(value, str) else type(value).__name__,
)
def test_a_planted_fault_is_caught(structure, law):
    examples = RINGS if isinstance(structure, Ring) else SUBSETS
    with pytest.raises(AssertionError, match=rf"^example \d: ({law})"):
        lw.structures.check(structure, examples)


def test_a_true_output_that_is_not_listed_is_caught():
    with pytest.raises(AssertionError, match="example 0: all_outputs lacks the true output"):
        lw.structures.check(ListsNoEmptySet(), SUBSETS[1:])


def test_a_predicted_output_that_is_not_listed_is_caught():
    with pytest.raises(AssertionError, match="argmax gave an output that is not in all_outputs"):
        lw.structures.check(ListsNoEmptySet(), SUBSETS[2:3] * 4)


@pytest.mark.parametrize(
    "structure", [Unlisted(), DeclaredTimidArgmax()], ids=["unlisted", "inexact"]
)
def test_a_structure_need_not_list_its_outputs_nor_be_exact(structure):
    lw.structures.check(structure, SUBSETS)


def test_no_examples_prove_nothing():
    with pytest.raises(ValueError, match="at least one example"):
        lw.structures.check(Subset(), [])
