"""A user's mistakes in a structure of parts."""

import signal
import threading
from typing import NamedTuple

import numpy as np
import pytest

import latticework as lw
from tests.structures.cases import CASES
from tests.structures.own import Choice, Subset

X, Y = CASES["own-subset"].X, CASES["own-subset"].y
MARGIN = [lw.StructuredSVM, lw.StructuredPerceptron, lw.LatentSVM]
LEARNERS = [lw.CRF, *MARGIN]


def subset_with(**attributes):
    return type("Faulty", (Subset,), attributes)()


def raising(method, error):
    """Example 2 is the one with a single row."""

    def faulty(self, x, *arguments):
        if len(x) == 1:
            raise error
        return getattr(Subset, method)(self, x, *arguments)

    return subset_with(**{method: faulty})


@pytest.mark.parametrize(
    ("learner", "method"),
    [(lw.CRF, "marginals"), (lw.CRF, "parts"), (lw.CRF, "features"), (lw.StructuredSVM, "costs")]
    + [(learner, "argmax") for learner in MARGIN],
)
def test_an_exception_arrives_with_the_method_and_the_example(learner, method):
    with pytest.raises(KeyError) as caught:
        learner(structure=raising(method, error := KeyError("mine"))).fit(X, Y)
    assert caught.value is error
    assert error.__notes__ == [f"in the structure's {method}, on example 2"]


def test_the_note_counts_examples_of_weight_zero():
    with pytest.raises(KeyError, match="argmax, on example 2"):
        lw.StructuredSVM(structure=raising("argmax", KeyError())).fit(X, Y, [0, 1, 1, 1])


def test_an_exception_in_prediction_has_its_note():
    model = lw.CRF(structure=raising("argmax", KeyError())).fit(X, Y)
    with pytest.raises(KeyError, match="argmax, on example 2"):
        model.predict(X)


@pytest.mark.parametrize(("learner", "method"), [(lw.CRF, "marginals"), (MARGIN[0], "argmax")])
def test_an_exception_arrives_from_another_thread(learner, method, monkeypatch):
    monkeypatch.setattr("latticework.losses.problem.FEWEST_TOKENS", 1)

    def faulty(self, x, scores):
        if threading.current_thread() is not threading.main_thread():
            raise KeyError("mine")
        return getattr(Subset, method)(self, x, scores)

    model = learner(structure=subset_with(**{method: faulty}), solver="subgradient", n_jobs=3)
    with pytest.raises(KeyError, match=rf"in the structure's {method}, on example \d"):
        model.fit(X, Y)


@pytest.mark.parametrize("learner", LEARNERS)
def test_ctrl_c_inside_inference_keeps_the_best_weights_so_far(learner):
    method, calls = "marginals" if learner is lw.CRF else "argmax", []

    def interrupting(self, x, scores):
        calls.append(x)
        if len(calls) == stop:
            signal.raise_signal(signal.SIGINT)
        return getattr(Subset, method)(self, x, scores)

    stop, structure = None, subset_with(**{method: interrupting})
    settings = {} if learner is lw.StructuredPerceptron else {"l2": 0.01, "tol": 1e-9}
    whole = learner(structure=structure, **settings).fit(X, Y)
    stop, model = len(calls) + len(calls) // 2, learner(structure=structure, **settings)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert model.n_passes_ < whole.n_passes_
    assert not model.converged_
    assert model.state_features_
    assert len(model.predict(X)) == len(X)


@pytest.mark.parametrize(
    ("learner", "attributes", "message"),
    [
        (lw.CRF, {"features": lambda self, x: x[0]}, "example 0: the structure's features gave"),
        (lw.CRF, {"parts": lambda self, x, y: [len(x)]}, "example 0: .* from 0 to 2"),
        (lw.CRF, {"parts": lambda self, x, y: [-1]}, "example 0: .* from 0 to 2"),
        (lw.CRF, {"parts": lambda self, x, y: [0.5]}, "whole numbers"),
        (lw.CRF, {"parts": lambda self, x, y: [[0]]}, "a list of whole numbers"),
        (lw.CRF, {"parts": lambda self, x, y: [0, 0]}, "part 0 occurs twice"),
        (lw.CRF, {"most_parts": lambda self, x: 2}, "example 3: .* most_parts allows 2"),
        (lw.CRF, {"marginals": lambda self, x, s: s}, r"must return \(log-partition, marginals\)"),
        (lw.CRF, {"marginals": lambda self, x, s: (0.0, s[1:])}, "gave 2 numbers, not 3"),
        (lw.CRF, {"marginals": lambda self, x, s: (np.inf, s)}, "Use logsumexp"),
        (lw.CRF, {"marginals": lambda self, x, s: (0.0, s + np.nan)}, "not finite"),
        (lw.CRF, {"marginals": lw.structures.Structure.marginals}, "a CRF needs marginals"),
        (lw.CRF, {"n_labels": 0}, "n_labels"),
        (lw.CRF, {"n_shared": -1}, "n_shared"),
        (lw.StructuredSVM, {"compiled": lambda self, inputs: None}, "must return a named tuple"),
        (lw.StructuredSVM, {"argmax": lambda self, x, s: [7]}, "whole numbers from 0 to"),
        (lw.StructuredSVM, {"argmax": lw.structures.Structure.argmax}, "Faulty lacks argmax"),
        (lw.StructuredSVM, {"parts": lw.structures.Structure.parts}, "Faulty lacks parts"),
        (lw.StructuredSVM, {"costs": lambda self, x, y: [1.0]}, "costs gave 1 numbers, not 3"),
    ],
)
def test_a_wrong_answer_is_refused_in_words(learner, attributes, message):
    with pytest.raises(ValueError, match=message):
        learner(structure=subset_with(**attributes)).fit(X, Y)


class PastTheEnd(NamedTuple):
    step: int

    def argmax(self, i, scores, parts):
        parts[0] = self.step * len(scores)


class Overreaching(Choice):
    def compiled(self, inputs):
        return PastTheEnd(1)


def test_a_compiled_argmax_cannot_leave_the_parts():
    case = CASES["own-compiled"]
    with pytest.raises(ValueError, match="the compiled argmax wrote a number that is no part"):
        lw.StructuredPerceptron(structure=Overreaching()).fit(case.X, case.y)
    with pytest.raises(ValueError, match="a CRF needs marginals"):
        lw.CRF(structure=Overreaching()).fit(case.X, case.y)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_class_in_place_of_an_object_is_refused(learner):
    with pytest.raises(ValueError, match=r"not a class. Give Subset\(\)"):
        learner(structure=Subset).fit(X, Y)


def test_without_marginals_the_hinge_refuses_smooth_solvers_and_names_the_others():
    structure = subset_with(marginals=lw.structures.Structure.marginals)
    with pytest.raises(ValueError, match=r"the solver lbfgs needs .* These can run: ") as caught:
        lw.StructuredSVM(structure=structure, solver="lbfgs").fit(X, Y)
    for solver in str(caught.value).partition("These can run: ")[2].split(", "):
        assert lw.StructuredSVM(structure=structure, solver=solver, tol=0.1).fit(X, Y).converged_


def _contrary_on_the_first_row(self, x, scores):
    return [row for row, score in enumerate(scores) if (score > 0) != (row == 0)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["auto", "sgd", "subgradient"])
def test_an_argmax_that_is_not_exact_gives_a_warning_and_no_gap(solver):
    structure = subset_with(argmax=_contrary_on_the_first_row)
    model = lw.StructuredSVM(structure=structure, solver=solver, l2=0.01, max_passes=50)
    with pytest.warns(RuntimeWarning, match=r"example \d: argmax .* is not exact") as caught:
        model.fit(X, Y)
    assert sum(each.category is RuntimeWarning for each in caught) == 1
    assert {model.gap_, *(record["gap"] for record in model.history_)} == {None}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("learner", [lw.CRF, lw.StructuredSVM])
def test_a_structure_that_says_it_is_not_exact_gives_no_warning_and_no_gap(learner):
    structure = subset_with(argmax=_contrary_on_the_first_row, exact=False)
    assert learner(structure=structure, max_passes=50).fit(X, Y).gap_ is None
