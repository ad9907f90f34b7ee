import io
import math
import sys
from contextlib import nullcontext
from itertools import pairwise

import pytest

from latticework import optim
from latticework.progress import training, training_progress
from latticework.progress.training import describe, fraction_done
from tests.optim.least_squares import LeastSquares


def record(passes=3, seconds=1.0, gap=2.0, **more):
    return {"passes": passes, "seconds": seconds, "objective": 200.0, "gap": gap, **more}


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_description_has_only_what_is_known():
    assert describe(record(gap=None)) == "pass 3  objective 200  1.0 s"
    assert describe(record(dev_accuracy=0.9, dev_f1=0.8)) == (
        "pass 3  objective 200  rel. gap 1.0e-02  dev F1 80.00%  1.0 s"
    )
    assert "dev acc. 90.00%" in describe(record(dev_accuracy=0.9))


def test_a_gap_that_proves_nothing_yet_is_left_out():
    assert describe(record(gap=200.0)) == "pass 3  objective 200  1.0 s"


@pytest.mark.parametrize(
    ("gap", "tol", "expected"),
    [
        (2.0, 1e-4, 0.5),
        (0.0, 1e-4, 1.0),
        (math.inf, 1e-4, 0.0),
        (math.nan, 1e-4, 0.0),
        (None, 1e-4, 0.0),
        (2.0, 0.0, None),
    ],
)
def test_the_bar_fills_on_a_log_scale(gap, tol, expected):
    assert fraction_done(record(passes=0, gap=gap), tol) == pytest.approx(expected)


def test_the_bar_moves_with_every_pass_of_a_solver_that_seldom_measures(monkeypatch):
    shown = []
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(training, "_bar", lambda tol: nullcontext(shown.append))
    problem, settings = LeastSquares(spread=10), {"floor": 0, "tol": 1e-3}
    settings |= {"penalty": optim.SquaredL2(0.1), "solver": optim.SAGA(check_every=10)}
    with training_progress(True, 1e-3) as show:
        result = optim.minimize(problem, problem.start, callback=lambda r, _: show(r), **settings)
    by_pass = {each["passes"]: fraction_done(each, 1e-3) for each in shown}
    assert result.history[0]["passes"] > 10
    assert list(by_pass) == list(range(1, result.passes + 1))
    assert all(a < b for a, b in pairwise([0.025, *by_pass.values()]))  # half a cell at once
    assert by_pass[result.passes] == 1


def test_a_log_gets_the_first_line_the_last_and_a_few_between(capsys):
    with training_progress(True, 1e-4) as show:
        for passes in range(1, 11):
            show(record(passes, seconds=passes / 2))
    out, err = capsys.readouterr()
    assert out == ""
    assert [line.split()[1] for line in err.splitlines()] == ["1", "5", "9", "10"]


def test_a_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    with training_progress(True, 1e-4) as show:
        show(record(gap=None))
        show(record(passes=4))
    assert "pass 4  objective 200  rel. gap 1.0e-02" in terminal.getvalue()
    assert "\x1b[" in terminal.getvalue()


def test_disabled_progress_is_silent(capsys):
    with training_progress(False, 1e-4) as show:
        show(record())
    assert capsys.readouterr() == ("", "")
