import signal
from pathlib import Path

import pytest

import latticework as lw
from latticework.optim.objective import Objective


@pytest.fixture
def interrupt(monkeypatch):
    """Presses Ctrl-C in the third pass of the next fit."""
    spend_pass, presses = Objective.spend_pass, [signal.SIGINT]

    def spend(objective):
        spend_pass(objective)
        if objective.passes == 3 and presses:
            signal.raise_signal(presses.pop())

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: monkeypatch.setattr(Objective, "spend_pass", spend)
    signal.signal(signal.SIGINT, usual)


def test_ctrl_c_keeps_the_best_weights_and_spares_an_existing_model(train, model, interrupt):
    before = Path(model).read_bytes()
    interrupt()
    result = train("--tol", "1e-9")
    assert result.status == 130
    assert "model.interrupted.lw" in result.err
    assert Path(model).read_bytes() == before
    unfinished = lw.load("model.interrupted.lw")
    assert (unfinished.n_passes_, unfinished.converged_) == (3, False)
    assert unfinished.objective_ == min(record["objective"] for record in unfinished.history_)
    assert train("--warm-start", "model.interrupted.lw", "--json").json()["converged"]


@pytest.mark.parametrize("kind", ["svm", "latent-svm"])
def test_ctrl_c_writes_the_output_if_it_is_new(run, interrupt, kind):
    interrupt()
    assert run("train", kind, "train.conll", "-o", "new.lw", "--tol", "1e-9").status == 130
    assert not lw.load("new.lw").converged_


def test_the_same_command_resumes_from_its_checkpoint(train, interrupt):
    flags = "--checkpoint", "kept.lw", "--json", "--tol", "1e-8"
    fresh = train(*flags[2:]).json()
    interrupt()
    assert train(*flags).status == 130
    reached = lw.load("kept.lw").objective_
    assert train(*flags).json()["objective"] == pytest.approx(fresh["objective"])
    assert lw.load("model.lw").history_[0]["objective"] == pytest.approx(reached)


def test_another_file_is_no_checkpoint(train, write):
    assert "no fit can go on" in train("--checkpoint", write("notes", "mine")).error()
    assert Path("notes").read_text() == "mine"
