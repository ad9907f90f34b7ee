"""A model on rows finds its columns by name, between Python and the commands."""

import pickle

import numpy as np
import pytest

import latticework as lw

RNG = np.random.default_rng(0)
AGE, INCOME = RNG.uniform(0.2, 0.7, 60).round(2), RNG.uniform(0.15, 1.5, 60).round(2)
COLUMNS = {"age": AGE, "income": INCOME, "label": 1 * (INCOME > 0.8), "old": 1 * (AGE > 0.5)}


class Frame:
    """What pandas and Polars have in common."""

    def __init__(self, *columns):
        self.columns = columns

    def __getitem__(self, names):
        return Frame(*names)

    def __array__(self, dtype=None, copy=None):
        return np.column_stack([COLUMNS[name] for name in self.columns]).astype(dtype)


def text(*columns):
    rows = [columns, *zip(*(COLUMNS[name].tolist() for name in columns), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def fitted(kind):
    sets = np.c_[COLUMNS["label"], COLUMNS["old"]]
    makers = {
        "classifier": lambda: (lw.LinearClassifier(), COLUMNS["label"]),
        "regressor": lambda: (lw.LinearRegressor(), COLUMNS["label"]),
        "svm": lambda: (lw.StructuredSVM(structure="multiclass"), COLUMNS["label"]),
        "perceptron": lambda: (lw.StructuredPerceptron(structure="multiclass"), COLUMNS["label"]),
        "latent-svm": lambda: (lw.LatentSVM(structure="multiclass"), COLUMNS["label"]),
        "sets": lambda: (lw.StructuredSVM(structure="multilabel"), sets),
        "energy": lambda: (lw.nn.EnergyNetwork(hidden_size=8, energy_size=0, max_passes=2), sets),
    }
    model, y = makers[kind]()
    return model.fit(Frame("age", "income"), y, dev=(Frame("income", "age"), y)), y


@pytest.mark.parametrize(
    "kind", ["classifier", "regressor", "svm", "perceptron", "latent-svm", "sets", "energy"]
)
def test_a_model_from_a_frame_matches_frames_and_files(run, write, kind):
    model, y = fitted(kind)
    model.save("m.lw")
    expected = model.predict(Frame("age", "income"))
    for copy in model, lw.load("m.lw"), pickle.loads(pickle.dumps(model)):
        assert copy.feature_names_in_.tolist() == ["age", "income"]
        assert np.array_equal(copy.predict(Frame("income", "label", "age")), expected)
        with pytest.raises(ValueError, match=r"X lacks the column 'age'.* or give an array"):
            copy.predict(Frame("income", "old"))
        with pytest.warns(UserWarning, match="X does not have valid feature names"):
            assert np.array_equal(copy.predict(np.c_[AGE, INCOME]), expected)

    labels, flags = (["label", "old"], ["--labels", "label,old"]) if y.ndim > 1 else (["label"], [])
    plain, swapped, lacking = (
        run("evaluate", "m.lw", write("a.csv", text(*inputs, *labels)), "--json", *flags)
        for inputs in (["age", "income"], ["income", "age"], ["income"])
    )
    assert swapped == plain
    assert plain.err == ""
    score = {"regressor": "r2", "energy": "f1"}.get(kind, "accuracy")
    assert plain.json()[score] == pytest.approx(model.score(Frame("age", "income"), y))
    assert "it lacks the column 'age'" in lacking.error()


@pytest.mark.parametrize("kind", ["classifier", "svm"])
def test_a_model_from_a_file_matches_frames_and_tables(run, write, kind):
    run("train", kind, write("a.csv", text("age", "income", "label")), "-o", "m.lw")
    model = lw.load("m.lw")
    expected = model.predict(np.c_[AGE, INCOME])
    assert (expected == COLUMNS["label"]).mean() > 0.9
    assert np.array_equal(model.predict(Frame("income", "age")), expected)
    table = lw.read_table(write("b.csv", text("label", "income", "age")), like=model)
    assert np.array_equal(model.predict(table.X), expected)


@pytest.mark.parametrize("kind", ["classifier", "svm"])
def test_dev_and_a_warm_start_match_by_name(kind):
    model, y = fitted(kind)
    assert model.history_[-1]["dev_accuracy"] == model.score(Frame("age", "income"), y)
    reached = model.objective_
    model.set_params(warm_start=True).fit(Frame("income", "age"), y)
    assert model.history_[0]["objective"] == pytest.approx(reached)
