"""Examples that are rows of a dense or sparse matrix, and the first layer that reads them."""

from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array
from torch import Tensor, nn
from torch.nn import functional

from latticework.nn.layers.elementwise import Dropout, Standardise

Matrix: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix

_SPARSE_BELOW = 0.25  # the share of the values that are not zero


def checked_rows(X: Any, name: str) -> Any:
    """A float32 array or CSR matrix of finite values."""
    with np.errstate(over="ignore"):
        return check_array(
            X, "csr", dtype=np.float32, allow_nd=True, ensure_min_samples=0, input_name=name
        )


def is_mostly_zero(X: Any) -> bool:
    """The values decide, not their storage, so that equal matrices give equal models."""
    count = np.count_nonzero(X if isinstance(X, np.ndarray) else X.data)
    return bool(count < _SPARSE_BELOW * X.shape[0] * X.shape[1])


class RowLayer(nn.Module):
    """Scaling, dropout and a linear map. Sparse rows are not centred, and so stay sparse."""

    def __init__(self, n_features: int, size: int, is_sparse: bool, dropout: float) -> None:
        super().__init__()
        self.is_sparse = is_sparse
        self.standardise, self.dropout = Standardise(n_features), Dropout(dropout)
        bound = n_features**-0.5
        self.weight = nn.Parameter(torch.empty(n_features, size).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(size))

    def calibrate(self, X: Any) -> None:
        if self.is_sparse:
            peaks = torch.from_numpy(abs(sparse.csr_array(X)).max(axis=0).toarray().ravel())
            self.standardise.scale.copy_(peaks.where(peaks > 0, 1))
        else:
            self.standardise.calibrate(dense(X))

    def forward(self, X: Any) -> Tensor:
        device = self.weight.device
        if not self.is_sparse:
            values = self.dropout(self.standardise(dense(X).to(device)))
            return torch.addmm(self.bias, values, self.weight)
        rows = sparse.csr_array(X)
        columns = torch.tensor(rows.indices, dtype=torch.int64, device=device)
        starts = torch.tensor(rows.indptr[:-1], dtype=torch.int64, device=device)
        values = torch.tensor(rows.data, device=device) / self.standardise.scale[columns]
        return self.bias + functional.embedding_bag(
            columns, self.weight, starts, mode="sum", per_sample_weights=self.dropout(values)
        )


def dense(X: Any) -> Tensor:
    return torch.tensor(X if isinstance(X, np.ndarray) else X.toarray())
