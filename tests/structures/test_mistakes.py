"""What a newcomer gets wrong in a structure of their own."""

import subprocess
import sys
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import logsumexp

import latticework as lw


class TwoOf(lw.structures.Structure):
    def parts(self, x, y):
        return set(y)

    def argmax(self, x, scores):
        return tuple(sorted(np.argsort(scores)[-2:].tolist()))

    def marginals(self, x, scores):
        pairs = np.array([*combinations(range(len(x)), 2)])
        log_partition = logsumexp(totals := scores[pairs].sum(axis=1))
        return log_partition, np.bincount(pairs.ravel(), np.exp(totals - log_partition).repeat(2))


X = list(np.random.default_rng(0).normal(size=(12, 5, 3)))
Y = [TwoOf().argmax(x, x @ [2, -1, 0]) for x in X]


def test_a_truth_that_is_no_output_gets_no_certificate():
    any_number = [tuple(np.flatnonzero(x @ [2, -1, 0] > 0)) for x in X]
    with pytest.raises(ValueError, match="none of the structure's outputs"):
        lw.CRF(structure=TwoOf()).fit(X, any_number)


def test_costs_of_the_wrong_sign_are_refused():
    class Backwards(TwoOf):
        def costs(self, x, y):
            return -super().costs(x, y)

    with pytest.raises(ValueError, match="example 0: under costs, another output costs -2"):
        lw.StructuredSVM(structure=Backwards()).fit(X, Y)


def test_an_error_names_the_example_by_its_place_in_x():
    class Fails(TwoOf):
        def argmax(self, x, scores):
            assert x is not X[7]
            return super().argmax(x, scores)

    with pytest.raises(AssertionError) as caught:
        lw.StructuredSVM(structure=Fails()).fit(X, Y, sample_weight=np.arange(12) > 2)
    assert caught.value.__notes__ == ["in the structure's argmax, on example 7"]


@pytest.mark.parametrize(
    ("bases", "attributes", "message"),
    [
        (TwoOf, {"n_states": 2}, "uses the name n_states"),
        (TwoOf, {"targets": [1]}, "uses the name targets"),
        (TwoOf, {"compiled": print, "argmax": print}, "argmax would never be called"),
        (lw.structures.Classes, {"costs": lambda self, x, y: 0}, "costs would never be called"),
    ],
)
def test_what_would_be_ignored_is_refused(bases, attributes, message):
    with pytest.raises(ValueError, match=message):
        lw.StructuredSVM(structure=type("Own", (bases,), attributes)()).fit(X, Y)


def test_labels_can_be_named():
    structure = TwoOf()
    structure.classes = ["picked"]
    assert ("x[0]", "picked") in lw.CRF(structure=structure).fit(X, Y).state_features_


@pytest.mark.parametrize(
    ("given", "message"),
    [(TwoOf, r"Give TwoOf\(\)"), (type("Wide", (TwoOf,), {"n_labels": 2})(), "with 1 label")],
)
def test_the_wrong_structure_is_no_damage(given, message, tmp_path):
    lw.CRF(structure=TwoOf()).fit(X, Y).save(tmp_path / "model.lw")
    with pytest.raises(lw.InputError, match=message):
        lw.load(tmp_path / "model.lw", structure=given)


class Allocates(NamedTuple):
    size: int

    def argmax(self, i, scores, parts):
        parts[0] = np.zeros(self.size).argmax()


def test_a_fault_of_compilation_names_the_line():
    class Compiled(lw.structures.Structure):
        parts = TwoOf.parts

        def compiled(self, inputs):
            return Allocates(2)

    line = Allocates.argmax.__code__.co_firstlineno + 1
    with pytest.raises(TypeError, match=rf"test_mistakes.py, line {line}: this cannot be compiled"):
        lw.StructuredPerceptron(structure=Compiled()).fit(X, Y)


PROGRAM = """
import sys, typing, latticework._jit as jit
N = int(sys.argv[1])
class Own(typing.NamedTuple):
    unused: int
    def get(self):
        return N
@jit.kernel
def run(own: Own) -> int:
    return own.get()
print(run(Own(0)))
"""


def test_code_that_reads_a_global_is_not_stored(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    for value in "23":
        assert subprocess.check_output([sys.executable, program, value], text=True).strip() == value
