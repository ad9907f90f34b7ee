import numpy as np
import pytest

from latticework.arrays import split


@pytest.fixture(scope="session")
def named_rows():
    """Gives a matrix as a {name: value} dict per token, after checking its arrays."""

    def convert(encoder, matrix):
        assert [array.dtype for array in matrix[:4]] == [np.int64, np.int64, np.int32, np.float64]
        assert all(array.flags.c_contiguous and array.flags.writeable for array in matrix)
        assert len(matrix.indptr) - 1 == matrix.offsets[-1] == len(matrix.dense)
        assert len(matrix.indices) == matrix.indptr[-1]
        assert matrix.dense.shape[1] == len(encoder.dense_names)
        names = dict(enumerate(encoder.attribute_names()))
        values = matrix.values if len(matrix.values) else np.ones(len(matrix.indices))
        rows = []
        for entries in split(list(zip(matrix.indices, values, strict=True)), matrix.indptr):
            rows.append({})
            for index, value in entries:
                rows[-1][names[index]] = rows[-1].get(names[index], 0) + value
        return split(rows, matrix.offsets)

    return convert
