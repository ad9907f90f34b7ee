from pathlib import Path

import pytest

import latticework as lw


def test_the_command_fits_what_the_estimator_fits(train):
    result = train("--json").json()
    corpus = lw.read_corpus("train.conll")
    crf = lw.CRF().fit(corpus.tokens, corpus.labels)
    assert result.pop("seconds") > 0
    assert result == {
        "objective": crf.objective_,
        "gap": crf.gap_,
        "passes": crf.n_passes_,
        "converged": True,
    }
    assert lw.load("model.lw").get_params() == crf.get_params()


def test_flags_reach_the_model(train):
    flags = "--l1 0.01 --l2 0.5 --all-pairs --min-count 2 --no-tag-constraints --no-constrain-ends"
    more = '--solver lbfgs --tol 0.01 --max-passes 99 --seed 7 --class-weight {"O":0.5}'
    assert train(*flags.split(), *more.split()).status == 0
    expected = {
        **{"l1": 0.01, "l2": 0.5, "all_pairs": True, "min_count": 2, "tag_constraints": False},
        **{"constrain_ends": False, "solver": "lbfgs", "tol": 0.01, "max_passes": 99},
        **{"random_state": 7, "class_weight": {"O": 0.5}},
    }
    settings = lw.load("model.lw").get_params()
    assert {key: settings[key] for key in expected} == expected


def test_progress_goes_to_standard_error_unless_quiet(train):
    result = train("--dev", "train.conll")
    assert "read train.conll: 9 sequences, 30 tokens, 4 labels (B-LOC, B-PER, I-PER" in result.err
    assert "dev F1 100.00%" in result.err
    assert "certified gap" in result.out
    assert train("--quiet").err == ""


def test_stopping_short_is_a_warning(train):
    result = train("--max-passes", 2, "--tol", 1e-9, "--quiet", "--json")
    assert result.json()["converged"] is False
    assert result.err.startswith("warning: ")
    assert result.err.count("\n") == 1


def test_unlabelled_tokens_give_no_gap(train, write):
    file = write("partial", "a X\nb ?\nc Y\n")
    assert train("--unlabelled", "?", "--json", file=file).json()["gap"] is None
    assert list(lw.load("model.lw").classes_) == ["X", "Y"]


def test_the_model_keeps_its_template(run, train, write):
    assert train("--template", write("template", "U0:%x[0,0]\nB\n")).status == 0
    Path("template").unlink()
    assert run("evaluate", "model.lw", "train.conll", "--json").json()["f1"] == 1


def test_a_warm_start_keeps_the_settings_that_are_not_given(train):
    cold = train("--l2", 0.7, "--solver", "lbfgs", "--json").json()
    warm = train("--warm-start", "model.lw", "--seed", 3, "--json", output="warm.lw").json()
    assert warm["passes"] < cold["passes"]
    assert warm["objective"] == pytest.approx(cold["objective"], rel=2e-4)
    assert (lw.load("warm.lw").l2, lw.load("warm.lw").random_state) == (0.7, 3)


def test_class_weights_find_integer_labels(train, write):
    file = write("a.jsonl", '{"tokens": ["a", "b"], "labels": [0, 1]}')
    assert train("--class-weight", '{"1": 3}', file=file).status == 0
    assert lw.load("model.lw").class_weight == {1: 3}


@pytest.mark.parametrize(
    ("output", "message"),
    [("missing/m.lw", "missing/m.lw: No such file"), (".", "Is a directory"), ("-", "file name")],
)
def test_an_unwritable_output_is_reported_before_reading(train, output, message):
    assert message in train(file="also-missing", output=output).error()


def test_an_input_is_never_the_output(train, model):
    Path("link").symlink_to("train.conll")
    assert "also an input" in train(output="link").error()
    assert "also an input" in train("--warm-start", model, output=model).error()


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("", [], "bad: there are no tokens"),
        ("a O\nb\n", [], "bad, line 2: the row has 1 column"),
        ("a O\né O\n", ["--encoding", "ascii"], "bad, line 2: byte 0xc3"),
        ("a O\n", ["--dev", "train.conll"], "train.conll, line 1: the row has 3 columns"),
        ("a O\n", ["--l2", "-1"], "l2"),
        ("a O\n", ["--solver", "magic"], "magic"),
        ("a O\n", ["--class-weight", "O=2"], "--class-weight is balanced or"),
        ("a O\n", ["--template", "missing"], "missing"),
        ("a O\n", ["--warm-start", "train.conll"], "not a latticework model"),
    ],
)
def test_a_mistake_leaves_the_old_model(train, model, write, content, flags, message):
    before = Path(model).read_bytes()
    assert message in train(*flags, file=write("bad", content)).error()
    assert Path(model).read_bytes() == before


@pytest.mark.parametrize("moment", ["latticework.CRF.fit", "os.fsync"])
def test_an_interrupt_leaves_the_old_model(train, model, monkeypatch, moment):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    before = Path(model).read_bytes()
    monkeypatch.setattr(moment, interrupt)
    assert train("--quiet") == (130, "", "interrupted\n")
    assert Path(model).read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["model.lw", "train.conll"]
