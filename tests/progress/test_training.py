import io
import math
import sys

import pytest

from latticework.progress import training_progress
from latticework.progress.training import describe, fraction_done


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


@pytest.mark.parametrize(
    ("gap", "tol", "expected"),
    [
        (2.0, 1e-4, 0.5),
        (0.0, 1e-4, 1.0),
        (math.inf, 1e-4, 0.0),
        (math.nan, 1e-4, None),
        (None, 1e-4, None),
        (2.0, 0.0, None),
    ],
)
def test_the_bar_fills_on_a_log_scale(gap, tol, expected):
    assert fraction_done(record(gap=gap), tol) == pytest.approx(expected)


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
