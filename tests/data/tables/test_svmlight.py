import gzip

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from latticework import read_table
from latticework.data.tables import svmlight
from latticework.data.tables.schema import Request
from latticework.errors import InputError

CLEAN = "+1 1:0.5 3:2\n-1 2:1e-3\n1.0\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n").replace(" ", "\t"),
        "# by hand\n+1 3:2 1:0.5 # unsorted\n-1 qid:99999999999999999999 2:.001 3:0\n1#",
    ],
)
def test_spellings_of_one_file(file_with, text):
    table = read_table(file_with(gzip.compress(text.encode(), mtime=0), "a.svm.gz"))
    assert table.X.toarray().tolist() == [[0.5, 0, 2], [0, 0.001, 0], [0, 0, 0]]
    assert table.X.has_canonical_format
    assert (table.y.tolist(), table.y.dtype) == ([1, -1, 1], np.int64)


@pytest.mark.parametrize("zero_based", [False, True])
def test_it_reads_what_scikit_learn_writes(tmp_path, monkeypatch, zero_based):
    monkeypatch.setattr(svmlight, "_PAIRS_AT_ONCE", 7)
    rng, path = np.random.default_rng(0), str(tmp_path / "a")
    X, y = sparse.csr_matrix(rng.normal(size=(40, 9)) * (rng.random((40, 9)) < 0.3)), rng.random(40)
    dump_svmlight_file(X, y, path, zero_based=zero_based)
    table = read_table(path)
    np.testing.assert_allclose(table.X.toarray(), X.toarray(), rtol=1e-14)
    np.testing.assert_allclose(table.y, y, rtol=1e-14)


def test_a_test_file_keeps_the_base_and_width_of_training(file_with):
    train = read_table(file_with("1 0:1 3:1\n", "train"))
    assert read_table(file_with("1 1:5\n", "test"), like=train).X.toarray().tolist() == [
        [0, 5, 0, 0]
    ]


@pytest.mark.parametrize("index", [0, 4])
def test_an_unseen_feature_is_left_out_with_a_warning(file_with, index):
    train = read_table(file_with(CLEAN, "train"))
    with pytest.warns(UserWarning, match=f"test, line 2: the index {index} is outside"):
        test = read_table(file_with(f"1 1:1\n1 2:5 {index}:7\n", "test"), like=train)
    assert test.X.toarray().tolist() == [[1, 0, 0], [0, 5, 0]]


def test_the_first_index_can_be_given(file_with):
    assert read_table(file_with("1 1:5\n", "a"), first_index=0).X.toarray().tolist() == [[0, 5]]


def test_labels_may_be_names_or_absent(file_with):
    assert read_table(file_with("spam 1:1\n7 1:1\n", "a")).y.tolist() == ["spam", "7"]
    assert read_table(file_with("1:1\n2:1\n", "a")).y is None


@pytest.mark.parametrize(
    ("row", "message"),
    [
        *((f"1 {pair}", "is not a pair") for pair in ("2", "2:", "a:1", "1.5:1", "2:1:3", "2:1,5")),
        ("1 2:nan", "not finite"),
        ("1 -2:1", "an index is not from 0"),
        ("1 9999999999:1", "an index is not from 0"),
        ("1 2:1 1:1 2:3", "the index 2 occurs twice"),
        ("1;2 2:1", "not one label"),
        ("2:1", "no label"),
        ("nan 2:1", "not a finite number"),
    ],
)
def test_a_fault_has_its_line(file_with, monkeypatch, row, message):
    monkeypatch.setattr(svmlight, "_PAIRS_AT_ONCE", 3)
    with pytest.raises(InputError, match=f"a, line 6: .*{message}"):
        read_table(file_with(f"{CLEAN}\n1 1:1\n{row}\n1\n", "a"))


def test_predictions_replace_the_labels(file_with):
    path = file_with("# head\r\n+1 2:1.50 1:1 # id 7\r\n\r\n3:1\n-1", "a")
    reader = svmlight.Svmlight(path, "utf-8", Request(has_labels=False, keep_text=True))
    reader.read()
    assert reader.annotate([4, 5, 6]) == "# head\r\n4 2:1.50 1:1 # id 7\r\n\r\n5 3:1\n6"
    reader = svmlight.Svmlight(path, "utf-8", Request(has_labels=False, keep_text=True))
    reader.read()
    assert reader.annotate([4, 5, 6], [0.5] * 3).endswith("\n6 # confidence=0.5000")


SETS = "0,2 1:0.5 3:1\n1 2:1\n 1:0.1 2:0.2\n0,1,2 1:1 2:1 3:1\n"


def test_sets_of_labels(file_with):
    train = read_table(file_with(SETS, "a.svm"))
    assert (train.X.shape, train.label_names) == ((4, 3), ["0", "1", "2"])
    assert train.y.tolist() == [[1, 0, 1], [0, 1, 0], [0, 0, 0], [1, 1, 1]]
    with pytest.warns(UserWarning, match="line 2: the training file had no label '7'"):
        test = read_table(file_with("2.0 1:1\n7 1:1\n", "b.svm"), like=train)
    assert test.y.tolist() == [[0, 0, 1], [0, 0, 0]]
    assert read_table(file_with("1:1\n", "b.svm"), like=train).y is None


def test_it_reads_the_sets_that_scikit_learn_writes(tmp_path):
    rng, path = np.random.default_rng(0), str(tmp_path / "a")
    X, y = rng.integers(1, 9, size=(60, 3)), 1 * (rng.random((60, 12)) < 0.2)
    dump_svmlight_file(X, y, path, multilabel=True)
    table = read_table(path)
    assert (table.X.toarray().tolist(), table.y.tolist()) == (X.tolist(), y.tolist())


def test_a9a_is_as_scikit_learn_reads_it(data_file):
    table, (X, y) = read_table(data_file("a9a/a9a.t")), load_svmlight_file(data_file("a9a/a9a.t"))
    assert (table.X != X).nnz == 0
    assert np.array_equal(table.y, y)
