import numpy as np
import pytest
from scipy import sparse

from latticework.features.encoder import FeatureEncoder

ROWS = np.array([[0, 0, 2.0], [-1, 0, 3], [0, 0, 0]])


@pytest.mark.parametrize(("given", "kept"), [("f4", "f4"), ("f8", "f8"), ("i2", "f8"), ("?", "f8")])
def test_arrays_become_dense_columns(named_rows, given, kept):
    rows = np.asfortranarray(ROWS.astype(given))
    rows.flags.writeable = False
    encoder, matrix = FeatureEncoder.fit([[], rows, rows[:0]])
    assert named_rows(encoder, matrix) == [[], [{}] * 3, []]
    assert matrix.dense.dtype == kept
    assert np.array_equal(matrix.dense, rows)
    assert encoder.dense_names == ["x[0]", "x[1]", "x[2]"]


def test_a_3d_array_is_a_list_of_sequences():
    _, matrix = FeatureEncoder.fit(np.ones((2, 4, 3)))
    assert matrix.offsets.tolist() == [0, 4, 8]


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_columns_become_attributes(named_rows, form):
    encoder, matrix = FeatureEncoder.fit([form(ROWS), [], form(ROWS[:1])])
    assert encoder.attribute_names() == ["2", "0"]
    assert named_rows(encoder, matrix) == [[{"2": 2}, {"0": -1, "2": 3}, {}], [], [{"2": 2}]]
    assert named_rows(encoder, encoder.transform([form([[4, 5, 0]])])) == [[{"0": 4}]]


@pytest.mark.parametrize(("dtype", "last"), [(np.int32, 7), (np.int64, 2**40)])
def test_untidy_read_only_sparse_input(named_rows, dtype, last):
    rows = sparse.csr_array(([1.0, 0, 2, 4], [last, 1, 0, last], [0, 4]), (1, last + 1))
    rows.indices, rows.indptr = rows.indices.astype(dtype), rows.indptr.astype(dtype)
    for array in (rows.data, rows.indices, rows.indptr):
        array.flags.writeable = False
    assert named_rows(*FeatureEncoder.fit([rows])) == [[{"0": 2, str(last): 5}]]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_bad_arrays_are_reported_with_their_place(form):
    with pytest.raises(ValueError, match="sequence 1, token 1, column 2: the value is inf"):
        FeatureEncoder.fit([form(ROWS), form(np.where(ROWS == 3, np.inf, ROWS))])
    with pytest.raises(ValueError, match="sequence 1 has 2 column"):
        FeatureEncoder.fit([form(ROWS), form(ROWS[:, :2])])
    with pytest.raises(ValueError, match="not of real numbers"):
        FeatureEncoder.fit([form(ROWS * 1j)])
    with pytest.raises(ValueError, match=r"3 column.*these have 2"):
        FeatureEncoder.fit([form(ROWS)])[0].transform([form(ROWS[:, :2])])
