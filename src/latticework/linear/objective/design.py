"""A linear model's examples, dense or sparse, behind one set of products. Sums are in float64."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property, reduce
from operator import iadd
from typing import Any

import numpy as np
from scipy import sparse

from latticework.arrays import Floats, Ints
from latticework.linear.columns import KeptColumns
from latticework.linear.kernels import rows as kernels
from latticework.linear.kernels.rows import Rows, rows_of
from latticework.optim.finite_sum import Touched
from latticework.threads import even_parts, in_threads

_FEWEST_ENTRIES = 200_000  # that are worth a thread
_CHUNK = 1 << 17  # entries of a dense matrix that are converted or scaled at a time
_BLAS_GAIN = 12  # how much quicker a matrix product multiplies than a sparse loop does
_DENSE_COLUMN = 0.3  # a column this full is stored whole
_NO_INDICES = np.zeros(0, np.int32)


class Design(ABC):
    """The matrix X, of shape (examples, features). It is never written to."""

    shape: tuple[int, int]
    size: int  # the stored entries
    rows: Rows
    is_sparse: bool

    @cached_property
    def norms(self) -> Floats:
        """Each row's squared norm."""
        norms = np.empty(self.shape[0])
        kernels.squared_norms(self.rows, norms)
        return norms

    def row(self, i: int) -> tuple[Ints, Floats]:
        """Its columns, and their values."""
        indptr, indices, values, _ = self.rows
        part = slice(indptr[i], indptr[i + 1])
        return indices[part] if len(indices) else np.arange(part.stop - part.start), values[part]

    def used_columns(self) -> Ints:
        """Those with a stored entry, in rising order."""
        return np.arange(self.shape[1])

    @abstractmethod
    def times(self, table: Floats) -> Floats:
        """X table: (features, outputs) to (examples, outputs)."""

    @abstractmethod
    def transposed_times(self, factors: Floats) -> Floats:
        """X' factors: (examples, outputs) to (features, outputs)."""

    @abstractmethod
    def squares(self, factors: Floats) -> Floats:
        """The diagonal of `gram`."""

    @abstractmethod
    def gram(self, factors: Floats) -> Floats:
        """X' diag(factors) X, for factors that are not negative."""

    @abstractmethod
    def gram_work(self, features: Ints | None = None) -> float:
        """About how many sparse multiplications `gram` is worth, on these features or on all."""

    @abstractmethod
    def row_gram(self) -> Floats:
        """X X'"""

    @abstractmethod
    def row_gram_work(self) -> float: ...

    @abstractmethod
    def select(self, features: Ints) -> "Design":
        """These columns alone. They are in rising order."""

    @abstractmethod
    def counts(self, features: Ints) -> Ints:
        """The stored entries of these columns."""

    def column_lengths(self, features: Ints) -> Ints:
        """Their entries as `copy_columns` gives them."""
        counts = self.counts(features)
        return np.where(counts > _DENSE_COLUMN * self.shape[0], self.shape[0], counts)

    @abstractmethod
    def copy_columns(self, features: Ints, starts: Ints, indices: Ints, values: Floats) -> None:
        """Write these columns as `Rows` whose indptr is `starts`, over values that are zero."""

    @abstractmethod
    def touched(self, n_outputs: int, intercept: bool) -> Touched: ...


class DenseDesign(Design):
    is_sparse = False

    def __init__(self, matrix: Floats) -> None:
        is_strided = not (matrix.flags.c_contiguous or matrix.flags.f_contiguous)
        self._matrix = np.ascontiguousarray(matrix) if is_strided else matrix
        self.shape, self.size = (matrix.shape[0], matrix.shape[1]), matrix.size

    @cached_property
    def rows(self) -> Rows:  # type: ignore[override]
        n, width = self.shape
        return rows_of(np.arange(n + 1) * width, _NO_INDICES, self._matrix, width)

    def _chunks(self, whole: bool = False) -> Iterator[tuple[slice, Floats]]:
        n, width = self.shape
        step = n if whole and self._matrix.dtype == np.float64 else _CHUNK // (width or 1) + 1
        step = max(step, min(width, 256, n // 8))  # a thin chunk would slow `gram`
        for start in range(0, n, step):
            part = slice(start, start + step)
            yield part, self._matrix[part].astype(np.float64, copy=False)

    def times(self, table: Floats) -> Floats:
        out = np.empty((self.shape[0], table.shape[1]))
        for part, chunk in self._chunks(whole=True):
            np.matmul(chunk, table, out=out[part])
        return out

    def transposed_times(self, factors: Floats) -> Floats:
        out = np.zeros((factors.shape[1], self.shape[1]))
        for part, chunk in self._chunks(whole=True):
            out += factors[part].T @ chunk
        return out.T

    def squares(self, factors: Floats) -> Floats:
        out = np.zeros(self.shape[1])
        for part, chunk in self._chunks():
            out += factors[part] @ np.square(chunk)
        return out

    def gram(self, factors: Floats) -> Floats:
        out, roots = np.zeros((self.shape[1],) * 2), np.sqrt(factors)[:, None]
        for part, chunk in self._chunks():
            scaled = chunk * roots[part]
            out += scaled.T @ scaled
        return out

    def gram_work(self, features: Ints | None = None) -> float:
        width = self.shape[1] if features is None else len(features)
        return self.shape[0] * width * (1 + width / _BLAS_GAIN / 2)

    def row_gram(self) -> Floats:
        return DenseDesign(self._matrix.T).gram(np.ones(self.shape[1]))

    def row_gram_work(self) -> float:
        return DenseDesign(self._matrix.T).gram_work()

    def select(self, features: Ints) -> Design:
        return self if len(features) == self.shape[1] else DenseDesign(self._matrix[:, features])

    def counts(self, features: Ints) -> Ints:
        return np.full(len(features), self.shape[0])

    def copy_columns(self, features: Ints, starts: Ints, indices: Ints, values: Floats) -> None:
        out = values[starts[0] : starts[-1]].reshape(len(features), -1)
        for part, chunk in self._chunks():
            out[:, part] = chunk[:, features].T

    def touched(self, n_outputs: int, intercept: bool) -> Touched:
        n, width = self.shape
        starts = n_outputs * np.array([0, width, width + 1][: 2 + intercept])
        blocks = np.tile(np.arange(1 + intercept, dtype=np.int32), n)
        return Touched(np.arange(n + 1) * (1 + intercept), blocks, 0, starts)


class SparseDesign(Design):
    is_sparse = True

    def __init__(self, matrix: Any, n_threads: int = 1) -> None:
        """From CSR. Entries may be in any order, and duplicates add up, as in SciPy."""
        self.shape, self._matrix, self._n_threads = matrix.shape, matrix, n_threads
        if matrix.shape[1] >= 2**31:
            raise ValueError(f"X has {matrix.shape[1]:,} features, and the limit is {2**31 - 1:,}")
        self.rows = _sparse_rows(matrix)
        state = kernels.check_indices(self.rows)
        if state == kernels.BROKEN:
            raise ValueError(f"X has sparse indices that lie outside its shape {matrix.shape}")
        if state == kernels.UNSORTED:
            self._matrix = matrix.copy()
            self._matrix.has_sorted_indices = self._matrix.has_canonical_format = False
            self._matrix.sum_duplicates()
            self.rows = _sparse_rows(self._matrix)
        self.size, indptr = len(self.rows.values), self.rows.indptr
        self._parts = [
            (slice(first, last), self.rows._replace(indptr=indptr[first : last + 1]))
            for first, last in even_parts(indptr, n_threads, _FEWEST_ENTRIES)
        ]

    def times(self, table: Floats) -> Floats:
        out, flat = np.empty((self.shape[0], table.shape[1])), table.ravel()
        in_threads(lambda part: kernels.times(part[1], flat, out[part[0]]), self._parts)
        return out

    def transposed_times(self, factors: Floats) -> Floats:
        def product(part: tuple[slice, Rows]) -> Floats:
            out = np.zeros((self.shape[1], factors.shape[1]))
            kernels.add_transposed(part[1], np.ascontiguousarray(factors[part[0]]), out.reshape(-1))
            return out

        return reduce(iadd, in_threads(product, self._parts))

    def squares(self, factors: Floats) -> Floats:
        out = np.zeros(self.shape[1])
        kernels.add_squares(self.rows, np.ascontiguousarray(factors), out)
        return out

    def gram(self, factors: Floats) -> Floats:
        out = np.zeros((self.shape[1],) * 2)
        kernels.add_gram(self.rows, np.ascontiguousarray(factors), out)
        out += np.tril(out, -1).T
        return out

    @cached_property
    def _entry_pairs(self) -> float:
        lengths = np.diff(self.rows.indptr).astype(np.float64)
        return float(lengths @ lengths) / 2

    def gram_work(self, features: Ints | None = None) -> float:
        fraction = 1.0 if features is None else self.counts(features).sum() / (self.size or 1)
        return self.size * (1 if features is None else 4) + fraction**2 * self._entry_pairs

    def row_gram(self) -> Floats:
        return SparseDesign(self._matrix.T.tocsr()).gram(np.ones(self.shape[1]))

    def row_gram_work(self) -> float:
        return 5 * self.size + float(np.square(self._counts, dtype=np.float64).sum()) / 2

    def select(self, features: Ints) -> Design:
        if len(features) == self.shape[1]:
            return self
        return SparseDesign(KeptColumns(features, self.shape[1]).of(self._matrix), self._n_threads)

    def used_columns(self) -> Ints:
        if self.shape[1] > self.size:  # then a count for each column would cost more than X
            return np.unique(self.rows.indices).astype(np.int64)
        return np.flatnonzero(self._counts)

    @cached_property
    def _counts(self) -> Ints:
        counts = np.zeros(self.shape[1], np.int64)
        kernels.count_columns(self.rows, counts)
        return counts

    def counts(self, features: Ints) -> Ints:
        return self._counts[features]

    def copy_columns(self, features: Ints, starts: Ints, indices: Ints, values: Floats) -> None:
        places = np.full(self.shape[1], -1, np.int32)
        places[features] = np.arange(len(features))
        dense, found = (np.diff(starts) == self.shape[0]).view(np.int8), np.empty_like(starts)
        kernels.fill_columns(self.rows, places, starts.copy(), dense, found, indices, values)

    def touched(self, n_outputs: int, intercept: bool) -> Touched:
        indptr, indices, _, width = self.rows
        blocks = np.insert(indices, indptr[1:], width) if intercept else indices.copy()
        starts = np.zeros(0, np.int64)
        return Touched(indptr + intercept * np.arange(len(indptr)), blocks, n_outputs, starts)


def _sparse_rows(matrix: Any) -> Rows:
    size = matrix.indptr[-1]
    return rows_of(matrix.indptr, matrix.indices[:size], matrix.data[:size], matrix.shape[1])


def design_of(matrix: Any, n_threads: int = 1) -> Design:
    """From an array or a CSR matrix, of float32 or float64."""
    return SparseDesign(matrix, n_threads) if sparse.issparse(matrix) else DenseDesign(matrix)
