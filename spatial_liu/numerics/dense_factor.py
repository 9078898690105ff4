"""`InverseDiagonal` for a matrix so small that a sparse library's overhead would outweigh it."""

import numpy as np
import scipy
from scipy import sparse

from .batch import Array
from .cholesky import NotPositiveDefinite, entry_rows

DENSE_BELOW = 128  # sites


class DenseFactor:
    def __init__(self, pattern: sparse.csr_array) -> None:
        self.pattern, self.n = pattern, pattern.shape[0]
        self.places = entry_rows(pattern) + self.n * pattern.indices

    def twin(self) -> "DenseFactor":
        return DenseFactor(self.pattern)

    def factor(self, values: Array) -> float:
        by_columns = np.zeros(self.n**2)
        by_columns[self.places] = values
        matrix = by_columns.reshape(self.n, self.n).T
        self.lower, trouble = scipy.linalg.lapack.dpotrf(matrix, lower=1, clean=0, overwrite_a=1)
        logdet = np.nan if trouble else 2 * np.log(self.lower.diagonal()).sum()
        if np.isnan(logdet):
            raise NotPositiveDefinite
        return float(logdet)

    def solve(self, columns: Array) -> Array:
        return scipy.linalg.lapack.dpotrs(self.lower, columns, 1)[0] if columns.size else columns

    def inverse_diagonal(self) -> Array:
        inverse = scipy.linalg.lapack.dtrtri(self.lower, lower=1)[0]
        return np.einsum("ij,ij->j", inverse, inverse)
