"""A checkpoint serves its own fit, and harms no other."""

import errno
import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import latticework as lw
from examples.own_structure import Matching, make_data
from latticework.cli.kinds import KINDS, kind_named
from latticework.data.modelfile import container
from tests.cli.conftest import CORPUS
from tests.cli.files import CASES, FILES

SAMPLES = Path(__file__).parents[1] / "checkpoints"
_KINDS = {name for name in KINDS if "checkpoint" in kind_named(name).model_flags}
WITH_CHECKPOINT = [name for name, case in CASES.items() if case[0] in _KINDS]


@pytest.fixture
def case(run, write):
    def case(name, *more, checkpoint="kept.lw", text=str):
        kind, file, flags, _ = CASES[name]
        flags = *flags, *more, "--checkpoint", checkpoint
        return run("train", kind, write(file, text(FILES[file])), "-o", "m.lw", "--json", *flags)

    return case


def doubled(text):
    return text + "".join(text.splitlines(keepends=True)[-8:])


@pytest.mark.parametrize("name", WITH_CHECKPOINT)
def test_every_kind_resumes_its_own_fit_and_no_other(case, name):
    Path("kept.lw").touch()  # as by mktemp
    first = case(name).json()
    assert case(name).json()["objective"] <= first["objective"] * (1 + 1e-9)
    assert lw.load("m.lw").history_[0]["objective"] == pytest.approx(
        container.read_model("kept.lw").header.get("history", [first])[0]["objective"], rel=0.02
    )
    before = Path("kept.lw").read_bytes()
    assert "Give another checkpoint path, or delete" in case(name, text=doubled).error()
    assert Path("kept.lw").read_bytes() == before
    assert case(name, text=doubled, checkpoint="other.lw").status == 0
    Path("kept.lw").unlink()
    assert case(name, text=doubled).status == 0


@pytest.mark.parametrize(
    "sample", sorted(SAMPLES.rglob("*.lw")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_checkpoint_of_a_release_resumes(case, sample):
    header = container.read_model(shutil.copy(sample, "kept.lw")).header
    result = case(sample.stem)
    assert result.json()["converged"]
    if sample.stem != "svm-classes":  # whose objective has gained an intercept
        reached = header["history"][0] if "history" in header else header["fit"]
        assert lw.load("m.lw").history_[0]["objective"] <= reached["objective"] * (1 + 1e-9)
        assert "warning" not in result.err


def test_a_checkpoint_of_the_first_release_is_only_read_by_another_fit(case):
    shutil.copy(SAMPLES / "crf.lw", "kept.lw")
    result = case("crf", text=doubled)
    assert result.json()["converged"]
    assert "leaves it as it is" in result.err
    assert Path("kept.lw").read_bytes() == (SAMPLES / "crf.lw").read_bytes()


@pytest.mark.parametrize("flags", [["--l2", 1], ["--all-pairs"], ["--template", "words.template"]])
def test_other_settings_make_another_fit(case, write, flags):
    write("words.template", "U:%x[0,0]\nB\n")
    case("crf")
    assert f"another {flags[0][2:].replace('-', '_')}." in case("crf", *flags).error()
    for _ in range(2):
        assert case("crf", *flags, checkpoint="other.lw").status == 0


def test_the_way_to_the_optimum_may_change(case):
    assert not case("crf", "--max-passes", 2).json()["converged"]
    reached = lw.load("kept.lw").objective_
    assert case("crf", "--solver", "lbfgs", "--tol", 1e-6, "--seed", 1).json()["converged"]
    assert lw.load("m.lw").history_[0]["objective"] == pytest.approx(reached)


def test_a_saved_model_is_no_checkpoint_even_of_the_same_fit(train, model, write):
    corpus, before = lw.read_corpus("train.conll"), Path(model).read_bytes()
    assert "it is a saved model" in train("--checkpoint", model, output="new.lw").error()
    assert "no fit can go on" in train("--checkpoint", write("notes", "mine")).error()
    assert (Path(model).read_bytes(), Path("notes").read_text()) == (before, "mine")
    lw.CRF().fit(corpus.tokens, corpus.labels).save("start.lw")
    warm = lw.load("start.lw").set_params(warm_start=True, checkpoint="start.lw")
    with pytest.raises(lw.InputError, match="it is a saved model"):
        warm.fit(corpus.tokens, corpus.labels)


def test_a_model_does_not_replace_a_networks_checkpoint(case, train):
    case("energy")
    assert "not a model" in train(output="kept.lw").error()


def test_a_checkpoint_reads_files_as_its_model_does(run, train, write, monkeypatch):
    written, write_model = [], container.write_model

    def spy(path, *content):
        write_model(path, *content)
        written.append(shutil.copy(path, f"{len(written)}.lw"))

    monkeypatch.setattr("latticework.models.base.write_model", spy)
    train("--label-column", "XPOS", "--checkpoint", "kept.lw", file=write("t.conllu", XPOS))
    assert len(written) >= 3  # at the start, at the end, and the model
    assert all(lw.load(path).metadata_ == lw.load("model.lw").metadata_ for path in written)
    assert run("evaluate", "kept.lw", "t.conllu", "--json").json()["accuracy"] == 1
    assert run("predict", "kept.lw", "t.conllu").out == XPOS


XPOS = FILES["trees.conllu"].replace("PROPN\t_", "PROPN\tNNP").replace("VERB\t_", "VERB\tVBD")


@pytest.mark.parametrize("name", ["crf", "latent-svm", "energy"])
def test_a_failed_write_warns_once_and_the_fit_is_saved(case, monkeypatch, name):
    replace = Path.replace

    def fill_disk(temporary, target):
        if target.name == "kept.lw":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(temporary, target)

    monkeypatch.setattr(Path, "replace", fill_disk)
    result = case(name)
    assert result.err.count("warning: kept.lw: the checkpoint was not written (No space") == 1
    assert result.json()["objective"] == lw.load("m.lw").objective_
    assert lw.load("m.lw").converged_


def test_two_fits_that_start_together_do_not_share_a_checkpoint(run, write):
    corpus = lw.read_corpus(write("a.conll", CORPUS))

    def overtaken():
        lw.CRF(l2=5, checkpoint="kept.lw").fit(corpus.tokens, corpus.labels)
        yield from corpus.tokens

    with pytest.warns(UserWarning, match="something else has written this file"):
        assert lw.CRF(checkpoint="kept.lw").fit(overtaken(), corpus.labels).converged_
    assert lw.load("kept.lw").l2 == 5


def test_a_path_and_a_race_take_no_checkpoint(run):
    model, data = lw.LinearRegressor(checkpoint="kept.lw"), ([[0], [1], [3]], [1, 2, 5])
    path = partial(lw.regularisation_path, model, *data, values=2)
    race = partial(lw.compare, model, *data, ["lbfgs"], seeds=1)
    for many_fits in path, race:
        with pytest.raises(ValueError, match="Set it to None"):
            many_fits()
    model.set_params(checkpoint=None)
    assert len(path().models) == 2
    assert race().optimum == pytest.approx(model.fit(*data).objective_)


class Guessing(Matching):
    """The best of a few random matchings."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def loss_augmented_argmax(self, x, y_true, weights):
        def merit(y):
            return self.joint_features(x, y) @ weights + self.cost(y_true, y)

        return max((self.rng.permutation(len(x)) for _ in range(3)), key=merit)


@pytest.mark.filterwarnings("ignore")
def test_a_fit_whose_oracle_is_random_resumes_on_its_own_data_only(run):
    X, y = make_data(8, np.random.default_rng(0), n_points=4)
    svm = lw.StructuredSVM(structure=Guessing(), max_passes=20, checkpoint="kept.lw").fit(X, y)
    assert svm.fit(X, y).objective_ == lw.load("kept.lw", structure=Guessing()).objective_
    before = Path("kept.lw").read_bytes()
    with pytest.raises(lw.InputError, match="a fit on other data"):
        svm.fit(X[1:], y[1:])
    assert Path("kept.lw").read_bytes() == before
