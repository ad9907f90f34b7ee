"""Tables through the commands. Where a message gives a remedy, the test follows it."""

import bz2
import lzma
from pathlib import Path

import numpy as np
import pytest

import latticework as lw

RNG = np.random.default_rng(0)
LOANS = "age,income,label\n" + "".join(
    f"{age},{income},{'yes' if 1500 * age + income + RNG.normal(0, 15000) > 150_000 else 'no'}\n"
    for age, income in zip(
        RNG.integers(20, 70, 200), 1000 * RNG.integers(15, 150, 200), strict=True
    )
)
SIZES = "size,label\n" + "1,a\n2,a\n8,b\n9,b\n"
SETS = "0,2 1:1 3:1\n1 2:1\n 4:1\n0,1,2 1:1 2:1 3:1\n" * 5
ATTRIBUTES = "@attribute edible {0,1}\n@attribute climbs {0,1}\n"
MEKA = f"@relation 'plants: -C 2'\n{ATTRIBUTES}@attribute height real\n@attribute soil {{a,b}}\n"
MEKA += "@data\n" + "1,0,0.3,a\n0,1,2.5,b\n1,1,2.4,a\n0,0,0.2,b\n" * 25
MULAN = f"@attribute x real\n{ATTRIBUTES}@data\n" + "1,0,1\n9,1,0\n" * 5
PONDS = "@attribute depth real\n@attribute kind {wild,dug}\n@data\n1,wild\n9,dug\n"
DATED = "@attribute day date\n" + PONDS.replace("\n1,", "\n2020,1,").replace("\n9,", "\n2021,9,")
PRICES = "x,label\n" + "".join(f"{i},{i + 0.5}\n" for i in range(30))


def learned(run, kind, file, *flags):
    """The figures of a model on its own training file."""
    trained = run("train", kind, file, "-o", "m.lw", *flags)
    assert trained.status == 0, trained.err
    again = [flags[i : i + 2] for i, flag in enumerate(flags) if flag == "--encoding"]
    return run("evaluate", "m.lw", file, "--json", *(again[0] if again else ())).json()


@pytest.mark.parametrize("kind", ["svm", "perceptron"])
def test_unscaled_columns_do_as_well_as_with_the_classifier(run, write, kind):
    expected = learned(run, "classifier", write("a.csv", LOANS))["accuracy"]
    assert learned(run, kind, "a.csv")["accuracy"] > expected - 0.02 > 0.8
    assert "(intercept)" in run("inspect", "m.lw").out
    assert learned(run, kind, "a.csv", "--no-standardise", "--max-passes", 20)["accuracy"] < 0.8


@pytest.mark.parametrize(("name", "text"), [("a.svm", SETS), ("a.arff", MEKA)])
def test_a_file_that_declares_sets_needs_no_flag(run, write, name, text):
    figures = learned(run, "svm", write(name, text))
    assert (figures["accuracy"], figures["hamming_loss"]) == (1, 0)
    predicted = write(f"out{Path(name).suffix}", run("predict", "m.lw", name).out)
    assert np.array_equal(lw.read_table(predicted).y, lw.read_table(name).y)


@pytest.mark.parametrize("kind", ["classifier", "svm"])
@pytest.mark.parametrize("labels", [["1.1", "1.10", "1.2", "1.20"], ["0.5", "1.0", "1.5", "2.0"]])
def test_numbers_with_a_point_are_classes_as_written(run, write, kind, labels):
    rows = "".join(f"{x},{label}\n" for x, label in zip("abcd", labels, strict=True))
    assert learned(run, kind, write("a.csv", "x,label\n" + rows * 3))["accuracy"] == 1
    assert [row.split(",")[2] for row in run("predict", "m.lw", "a.csv").out.split()[1:5]] == labels


@pytest.mark.parametrize(("suffix", "pack"), [(".bz2", bz2.compress), (".xz", lzma.compress)])
@pytest.mark.parametrize(("name", "text"), [("a.csv", SIZES), ("a.arff", MEKA), ("a.svm", SETS)])
def test_a_compressed_table_keeps_its_format(run, name, text, suffix, pack):
    Path(name + suffix).write_bytes(pack(text.encode()))
    assert learned(run, "svm", name + suffix)["accuracy"] == 1


@pytest.mark.parametrize("n_files", [1, 2])
def test_a_weight_counts_as_repeated_rows(run, write, n_files):
    other = [write("c.arff", PONDS)] * (n_files - 1)
    weighted, repeated = (
        run("train", "classifier", write("a.arff", PONDS + rows), *other, "-o", "m.lw", "--json")
        for rows in ("7,wild,{3}\n", "7,wild\n" * 3)
    )
    assert weighted.json()["objective"] == pytest.approx(repeated.json()["objective"], rel=1e-5)


def test_a_saved_model_keeps_the_means_for_missing_numbers(run, write):
    learned(run, "classifier", write("a.arff", PONDS + "10,dug\n?,dug\n"))
    assert run("predict", "m.lw", write("b.arff", PONDS + "?,?\n")).out.endswith("\n?,dug\n")


def with_cell(cell):
    return "size,note,label\n" + f"1,{cell},a\n2,2,a\n8,2,b\n9,2,b\n"


# The file's name and text, the flags, a part of the message, and the remedies that it gives.
# A remedy is other flags, or another text. The first flag may be another kind of model.
REFUSALS = [
    ("csv", with_cell(""), [], "Fill it in, delete the row, or name the column in --ignore",
     [with_cell(2), with_cell("").replace("1,,a\n", "") + "1,2,a\n", ["--ignore", "note"]]),
    ("csv", with_cell("$2"), [], "Correct it, or name the column in --categorical or --ignore",
     [with_cell(2), ["--categorical", "note"], ["--ignore", "note"]]),
    ("csv", with_cell("1e999"), [], "not finite. Correct it", [with_cell(2)]),
    ("csv", with_cell("x,y").replace(",2,", ",z,"), [], "in quotes if it holds the separator",
     [with_cell('"x,y"').replace(",2,", ",z,")]),
    ("csv", with_cell('"x"y"').replace(",2,", ",z,"), [], "double one inside a cell",
     [with_cell('"x""y"').replace(",2,", ",z,")]),
    ("csv", "Sizes,,\n" + with_cell(2), [], "Delete what is above the header", [with_cell(2)]),
    ("csv", with_cell(2).replace("note", "size"), [], "Rename all but one", [with_cell(2)]),
    ("csv", SIZES + "5,\n", [], "Give it one, or delete the row", [SIZES + "9,b\n", SIZES]),
    ("csv", SIZES.replace(",", "|"), [], "Check the separator", [SIZES]),
    ("csv", "-1 1:1\n1 1:9\n", [], "or give --format", [["--format", "svmlight"]]),
    ("csv", "size;label\n950;a\n12.000;b\n", [], "--decimal comma", [["--decimal", "comma"]]),
    ("csv", "x;label\n0,5;a\n0,7;a\n9.5;b\n", [], "mark is a comma. Correct it",
     ["x;label\n0,5;a\n0,7;a\n9,5;b\n"]),
    ("csv", "x,label\n1,inf\n9,2\n", [], "Correct it, or check --label-column",
     ["x,label\n1,1\n9,2\n"]),
    ("csv", PRICES, [], "Use `train regressor`", [["regressor", "--l2", "0"]]),
    ("csv", SIZES, ["--first-index", "0"], "Leave it out", [[]]),
    ("csv", SIZES, ["--labels", "1", "--label-column", "1"], "but not both",
     [["--label-column", "1"]]),
    ("csv", "x,a\n1,0\n9,1\n", ["--labels", "1"], "Name a single one with --label-column",
     [["--label-column", "a"]]),
    ("csv", "x,a,b\n1,0,y\n9,1,n\n", ["--labels", "2"], "Write 0 or 1", ["x,a,b\n1,0,1\n9,1,0\n"]),
    ("csv", "x,a,b\n1,0,1\n9,1,0\n", ["--structure", "multilabel"], "Give --labels",
     [["--labels", "2"], ["--labels", "a,b"]]),
    ("csv", "size,label\n", [], "Give labelled examples", [SIZES]),
    ("arff", MULAN, [], "Name them with --labels", [["--labels", "2"], ["--label-column", "1"]]),
    ("arff", MEKA, ["classifier"], "--structure multilabel, or `train energy`, or choose one",
     [["--structure", "multilabel"], ["perceptron", "--structure", "multilabel"],
      ["classifier", "--label-column", "climbs"]]),
    ("arff", DATED, [], "Name it in --ignore", [["--ignore", "day"]]),
    ("arff", PONDS + "2,pool\n", [], "declared values. Correct it", [PONDS + "2,wild\n"]),
    ("arff", PONDS + "2,wild,{x}\n", [], "at least 0. Correct it", [PONDS + "2,wild,{2}\n"]),
    ("arff", PONDS.partition("@data")[0], [], "Give a whole ARFF file", [PONDS]),
    ("svm", SETS, ["classifier"], "with --structure multilabel", [["--structure", "multilabel"]]),
    ("svm", SIZES, [], "give --format csv", [["--format", "csv"]]),
    ("svm", SIZES.replace(",", ";"), [], "give --format csv", [["--format", "csv"]]),
    ("svm", SIZES.replace(",", "\t"), [], "or give --format", [["--format", "csv"]]),
    ("svm", "a 1:1 1:2\nb 1:9\n", [], "Give it one value", ["a 1:1\nb 1:9\n"]),
    ("svm", "a 1:nan\nb 1:9\n", [], "not finite. Correct it", ["a 1:1\nb 1:9\n"]),
    ("svm", "a 1:1\nb 9999999999:9\n", [], "Number the features", ["a 1:1\nb 2:9\n"]),
    ("svm", SETS, ["--labels", "3"], "their names in order", [["--labels", "0,1,2"]]),
]  # fmt: skip


def command(flags):
    has_kind = flags and not flags[0].startswith("-")
    return (flags[0], flags[1:]) if has_kind else ("svm", flags)


@pytest.mark.parametrize(
    ("suffix", "text", "flags", "advice", "remedies"), REFUSALS, ids=[row[3] for row in REFUSALS]
)
def test_the_remedy_for_a_training_file_works(run, write, suffix, text, flags, advice, remedies):
    kind, options = command(flags)
    assert advice in run("train", kind, write(f"a.{suffix}", text), "-o", "m.lw", *options).error()
    for remedy in remedies:
        is_text = isinstance(remedy, str)
        mended, (kind, options) = remedy if is_text else text, command(flags if is_text else remedy)
        trained = run("train", kind, write(f"a.{suffix}", mended), "-o", "m.lw", *options)
        assert trained.status == 0, trained.err
        form = options if "--format" in options else []
        figures = run("evaluate", "m.lw", f"a.{suffix}", "--json", *form).json()
        assert figures["r2" if kind == "regressor" else "accuracy"] == pytest.approx(1)


# The command, the training file, a later file and its flags, the message, and the mended file.
LATER = [
    ("evaluate", ("csv", SIZES), ("csv", "width,label\n1,a\n"), "Give the same columns",
     "size,label\n1,a\n"),
    ("evaluate", ("csv", "1,a\n2,a\n8,b\n9,b\n"), ("csv", "1,5,a\n"), "Give the same columns",
     "1,a\n"),
    ("evaluate", ("svm", "a 1:1\nb 1:9\n"), ("csv", "x,z,label\n1,1,a\n"),
     "Give the columns of the training data", "x,label\n1,a\n"),
    ("evaluate", ("csv", "depth,kind\n1,wild\n9,dug\n"), ("arff", PONDS + "?,dug\n"),
     "Fill it in", PONDS + "8,dug\n"),
    ("predict", ("csv", SIZES), ("csv", "size,predicted\n1,x\n"), "Rename it", "size\n1\n"),
    ("predict", ("arff", PONDS), ("arff", "@attribute depth real\n@data\n1\n"),
     "Declare them, with ? in every row", PONDS.replace("1,wild\n9,dug", "1,?")),
    ("predict", ("arff", PONDS), ("arff", PONDS.replace("wild,", "").replace("1,wild", "1,?")),
     "Declare it", PONDS.replace("1,wild\n9,dug", "1,?")),
]  # fmt: skip


@pytest.mark.parametrize(
    ("verb", "first", "later", "advice", "mended"), LATER, ids=[row[3] for row in LATER]
)
def test_the_remedy_for_a_later_file_works(run, write, verb, first, later, advice, mended):
    learned(run, "classifier", write(f"a.{first[0]}", first[1]))
    assert advice in run(verb, "m.lw", write(f"b.{later[0]}", later[1])).err
    out = run(verb, "m.lw", write(f"b.{later[0]}", mended)).out
    assert "accuracy: 100.00%" in out if verb == "evaluate" else out.endswith(("1,a\n", "1,wild\n"))


def test_measurements_are_classes_if_the_user_says_so(run, write):
    assert "--categorical" in run("train", "svm", write("a.csv", PRICES), "-o", "m.lw").error()
    learned(run, "classifier", "a.csv", "--categorical", "label")
    assert len(lw.load("m.lw").classes_) == 30


def test_a_set_model_from_python_is_told_the_labels_of_svmlight(run, write):
    table = lw.read_table(write("a.svm", SETS))
    lw.StructuredSVM(structure="multilabel").fit(table.X, table.y).save("m.lw")
    assert "Give --labels their names" in run("evaluate", "m.lw", "a.svm").error()
    assert run("evaluate", "m.lw", "a.svm", "--labels", "0,1,2", "--json").json()["accuracy"] == 1


@pytest.mark.parametrize(
    ("name", "content", "advice", "mended", "flags"),
    [
        ("a.csv", SIZES.replace("a\n", "é\n").encode("cp1252"), "cp1252", None, ["cp1252"]),
        ("a.csv", SIZES.encode("utf-16"), "utf-16", None, ["utf-16"]),
        ("a.csv", SIZES.encode("utf-16-le"), "with --encoding", None, ["utf-16-le"]),
        ("a.csv", SIZES.replace("\n", "\r").encode(), "Convert the endings to LF", SIZES, []),
        ("a.csv.xz", SIZES.encode(), "drop .xz if it is plain text", SIZES, []),
    ],
    ids=["cp1252", "utf-16", "no mark", "CR", "not packed"],
)
def test_the_remedy_for_the_bytes_works(run, write, name, content, advice, mended, flags):
    Path(name).write_bytes(content)
    assert advice in run("train", "svm", name, "-o", "m.lw").error()
    name = write("a.csv", mended) if mended else name
    assert learned(run, "svm", name, *(flags and ["--encoding", *flags]))["accuracy"] == 1


def test_the_first_index_mends_a_file_that_counts_from_zero(run, write):
    learned(run, "classifier", write("a.svm", "a 1:1\nb 2:1\n"))
    later = write("b.svm", "a 0:1\nb 1:1\n")
    assert "give --first-index 0" in run("evaluate", "m.lw", later).err
    assert run("evaluate", "m.lw", later, "--first-index", 0, "--json").json()["accuracy"] == 1
