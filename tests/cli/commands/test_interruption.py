import errno
import itertools
import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

import latticework as lw
from latticework import cli
from latticework.models import checkpoint
from latticework.optim.interruption import on_interrupt
from latticework.optim.objective import Objective
from latticework.progress import training
from tests.cli.files import CASES, FILES

CONVEX = "crf", "svm", "classifier", "regressor"


@pytest.fixture(autouse=True)
def _usual_handler():
    """A test runner in the background ignores Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def after_report(monkeypatch):
    """Sends signals when a fit shows an objective for the first, or `number`th, time."""

    def send(*signals, number=1):
        shown = itertools.count(1)

        def show(record):
            for each in signals if "objective" in record and next(shown) == number else ():
                signal.raise_signal(each)

        monkeypatch.setattr(training, "_lines", lambda: nullcontext(show))

    return send


@pytest.fixture
def interrupt(monkeypatch):
    """Presses Ctrl-C in the third pass of the next fit."""
    spend_pass, presses = Objective.spend_pass, [signal.SIGINT]

    def spend(objective):
        spend_pass(objective)
        if objective.passes == 3 and presses:
            signal.raise_signal(presses.pop())

    return lambda: monkeypatch.setattr(Objective, "spend_pass", spend)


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


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("n_presses", [1, 2])
def test_every_kind_keeps_its_weights(run, write, after_report, name, n_presses):
    kind, file, flags, _ = CASES[name]
    flags = [*flags, *(["--tol", 1e-12] if kind in CONVEX else [])]
    after_report(*[signal.SIGINT] * n_presses)
    result = run("train", kind, write(file, FILES[file]), "-o", "new.lw", *flags)
    assert result.status == 130
    assert run("evaluate", "new.lw", file).status == 0
    if kind not in ("regressor", "latent-svm"):  # whose first report can be the last
        assert "best weights so far to new.lw" in result.err
        assert not lw.load("new.lw").converged_
    assert ("--warm-start" in result.err) <= hasattr(lw.load("new.lw"), "warm_start")


@pytest.mark.parametrize(
    "estimator", [lambda: lw.SearchTagger(), lambda: lw.nn.NeuralTagger(hidden_size=4)]
)
def test_the_pass_that_is_best_on_dev_is_kept(after_report, estimator):
    X = [["a", "b"], ["b", "b", "a"]] * 8
    y = [[word.upper() for word in words] for words in X]
    dev = X, [["A" if label == "B" else "B" for label in labels] for labels in y]
    model = estimator().set_params(verbose=True, max_passes=9)
    after_report(signal.SIGINT, number=3)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, dev=dev)
    assert model.n_passes_ in (3, 4)
    assert model.score(*dev) == max(record["dev_accuracy"] for record in model.history_)


def test_the_way_on_that_is_advised_works(train, interrupt):
    interrupt()
    assert "--warm-start model.lw, and another file for -o" in train("--tol", "1e-9").err
    assert train("--warm-start", "model.lw", "--json", output="next.lw").json()["converged"]


def test_a_checkpoint_is_advised_only_if_it_was_written(train, interrupt):
    interrupt()
    advice = train("--tol", "1e-9", "--checkpoint", "kept.lw").err
    assert "The same command goes on from the checkpoint" in advice
    assert train("--tol", "1e-9", "--checkpoint", "kept.lw", "--json").json()["converged"]


def test_a_warm_start_is_advised_if_the_checkpoint_failed(train, interrupt, monkeypatch):
    def fill_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write = checkpoint.CheckpointFile.write
    monkeypatch.setattr(checkpoint.CheckpointFile, "write", lambda file, _: write(file, fill_disk))
    interrupt()
    assert "--warm-start model.lw" in train("--tol", "1e-9", "--checkpoint", "kept.lw").err


@pytest.mark.parametrize("moment", ["os.fsync", "latticework.models.fitting.warn_if_short"])
@pytest.mark.parametrize("flags", [[], ["--checkpoint", "kept.lw"]])
def test_signals_after_the_fit_wait_for_the_save(train, model, monkeypatch, moment, flags):
    def press(*_, **__):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(checkpoint.Checkpoint, "write_if_due", lambda *_: None)
    monkeypatch.setattr(moment, press)
    result = train("--l2", 2, *flags)
    assert (result.status, result.out.endswith("wrote model.lw\n")) == (130, True)
    assert (lw.load(model).l2, lw.load(model).converged_) == (2, True)


ENDLESS = "train crf train.conll -o m.lw --solver subgradient --tol 0 --max-passes 999999999"


@pytest.mark.skipif(os.name != "posix", reason="needs SIGHUP")
@pytest.mark.parametrize(
    ("ignored", "sent"), [("SIGINT", ["SIGHUP", "SIGTERM", "SIGHUP"]), ("SIGHUP", ["SIGTERM"])]
)
def test_a_background_job_that_loses_its_terminal_keeps_its_weights(run, ignored, sent):
    with subprocess.Popen(
        ["sh", "-c", f'trap "" {ignored[3:]}; exec "$0" -m latticework {ENDLESS}', sys.executable],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert any(line.startswith("pass ") for line in process.stderr)
            process.stderr.close()
            for name in sent:
                process.send_signal(getattr(signal, name))
            assert process.wait(300) == 130
        finally:
            process.kill()
    assert lw.load("m.lw").n_passes_ > 0


@pytest.mark.skipif(os.name != "posix", reason="needs SIGHUP")
def test_nohup_is_respected():
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN), signal.getsignal(signal.SIGTERM)
    try:
        cli._stop_as_for_ctrl_c()
        with on_interrupt() as received:
            signal.raise_signal(signal.SIGHUP)
        assert not received
    finally:
        signal.signal(signal.SIGHUP, usual[0])
        signal.signal(signal.SIGTERM, usual[1])
