"""A faulty task gets an error that names the example and the step."""

import math

import pytest

import latticework as lw
from tests.search.tasks import Tagging

X, y = [["a"], ["b", "c", "odd", "a"]], [[0], [1, 2, 0, 0]]


def faulty(method, result):
    """A task whose method gives `result` at the word "odd", or for the loss after it."""
    task = Tagging()
    healthy = getattr(task, method, lambda state, y: [0, 1, 1])

    def replacement(state, *arguments):
        is_odd = "odd" in state[0] and len(state[1]) == (4 if method == "loss" else 2)
        return result if is_odd else healthy(state, *arguments)

    setattr(task, method, replacement)
    return task


@pytest.mark.parametrize(
    ("method", "result", "problem"),
    [
        ("actions", [], "2: the task allows no action"),
        ("actions", None, "2: actions must return a list"),
        ("actions", "012", "2: actions must return a list"),
        ("actions", [0, 0], "2: an action is listed twice"),
        ("actions", [0, [1]], "2: an action is a string or an integer"),
        ("actions", range(6000), "2: the task has more than 5,000"),
        ("loss", math.nan, "4: the loss is nan.*, not a finite number"),
        ("loss", -math.inf, "4: the loss is -inf.*, not a finite number"),
        ("loss", None, "4: the loss is None"),
        ("loss", 1e300, "4: the loss is 1e.300.* Scale"),
        ("loss", 10**400, "4: the loss is .* Scale"),
        ("features", {"size": math.inf}, "2: the feature 'size' is inf"),
        ("features", [1], "2: a feature's name is a string"),
        ("features", "word", "2: features must return a list"),
        ("reference", 7, "2: the reference chose 7"),
        ("advance", None, "2: advance must return a new state"),
        ("costs", [0, 1], "2: costs must list a number for each of the 3"),
        ("costs", [0, 1, math.nan], "2: a cost is nan"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_answer_is_named(method, result, problem):
    with pytest.raises(ValueError, match=f"example 1, step {problem}"):
        lw.SearchLearner(faulty(method, result), algorithm="online").fit(X, y)


class Endless(Tagging):
    def advance(self, state, action):
        return state if state[0][len(state[1])] == "odd" else super().advance(state, action)


@pytest.mark.parametrize("algorithm", ["lols", "dagger"])
def test_a_task_that_never_ends_is_stopped_in_training_and_in_prediction(algorithm):
    learner = lw.SearchLearner(Endless(), algorithm=algorithm, max_steps=50, beam_size=2)
    for call in lambda: learner.fit(X, y), lambda: learner.fit(X[:1], y[:1]).predict(X):
        with pytest.raises(ValueError, match="example 1, step 50: the task has not ended"):
            call()


def test_the_tasks_own_exception_keeps_its_type_and_gains_the_place():
    with pytest.raises(IndexError) as caught:
        lw.SearchLearner(Tagging(), algorithm="dagger").fit(X, [[0], [1, 2]])
    assert caught.value.__notes__ == ["raised by the task at example 1, step 2"]


@pytest.mark.parametrize(("task", "problem"), [(Tagging, "not a class"), (3, "lacks start, ")])
def test_what_is_not_a_task_is_refused(task, problem):
    with pytest.raises(ValueError, match=problem):
        lw.SearchLearner(task).fit(X, y)
