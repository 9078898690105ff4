"""Sparse factorisations of many matrices that share one pattern.

qdldl is the default. On large graphs CHOLMOD takes over, through cvxopt, if it is installed.
SciPy's SuperLU serves the very largest otherwise, and all where qdldl has no wheel. The
environment variable SPATIAL_LIU_CHOLESKY=qdldl|cholmod|superlu forces the choice.
"""

import os
import threading
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from ..errors import InputError
from .batch import Array
from .fill import refuse_dense_factor

CHOLMOD_FROM_SITES = 5_000
SUPERLU_FROM_SITES = 300_000


class NotPositiveDefinite(ArithmeticError):
    """The matrix has no Cholesky factor."""


class Backend(Protocol):
    def __init__(self, pattern: sparse.csr_array) -> None: ...

    def factor(self, values: Array) -> float:
        """Factor the matrix with these values on the pattern; return its log-determinant."""

    def solve(self, columns: Array) -> Array:
        """Solve with the latest factor, for (n, k) columns."""


class Qdldl:
    """LDL' from the lower triangle."""

    def __init__(self, pattern: sparse.csr_array) -> None:
        # A lower triangle by rows is the upper triangle by columns that qdldl wants.
        self.upper = sparse.csc_matrix(pattern.T)
        self.solver: Any = None

    def factor(self, values: Array) -> float:
        import qdldl

        self.upper.data = values
        if self.solver is None:
            try:
                self.solver = qdldl.Solver(self.upper, upper=True)
            except RuntimeError as error:
                raise NotPositiveDefinite from error
        else:
            self.solver.update(self.upper, upper=True)
        # qdldl accepts indefinite matrices, and update() reports no failure at all.
        pivots = self.solver.factors()[1]
        if not (pivots > 0).all():
            raise NotPositiveDefinite
        return float(np.log(pivots).sum())

    def solve(self, columns: Array) -> Array:
        return np.array([self.solver.solve(column) for column in columns.T]).T

    def factors(self) -> tuple[sparse.csc_array, Array, Array]:
        """L below its unit diagonal, the pivots, and the order of the rows."""
        return self.solver.factors()


class Cholmod:
    """Supernodal LL' from the lower triangle."""

    def __init__(self, pattern: sparse.csr_array) -> None:
        from cvxopt import cholmod, matrix, spmatrix

        self.cholmod, self.dense = cholmod, matrix
        entries = pattern.tocoo()
        rows, columns = (matrix(index.astype(np.intp)) for index in (entries.col, entries.row))
        self.upper = spmatrix(1.0, rows, columns, pattern.shape)
        self.factors = cholmod.symbolic(self.upper, uplo="U")

    def factor(self, values: Array) -> float:
        self.upper.V = self.dense(values)
        try:
            self.cholmod.numeric(self.upper, self.factors)
        except ArithmeticError as error:
            raise NotPositiveDefinite from error
        return 2 * float(np.log(np.asarray(self.cholmod.diag(self.factors))).sum())

    def solve(self, columns: Array) -> Array:
        solution = self.dense(np.asfortranarray(columns))
        self.cholmod.solve(self.factors, solution)
        return np.array(solution)


class SparseLU:
    """LU of a whole matrix that is not symmetric. The first factorisation finds the order."""

    def __init__(self, pattern: sparse.csr_array) -> None:
        # Its entries say where each of the values goes.
        self.places = sparse.csc_array(self.whole(pattern))
        self.order: Array | None = None
        self.lu: Any = None

    def whole(self, pattern: sparse.csr_array) -> sparse.csr_array:
        numbers = np.arange(1, pattern.nnz + 1, dtype=np.int32)
        return sparse.csr_array((numbers, pattern.indices, pattern.indptr), pattern.shape)

    def _pivots(self, values: Array) -> Array:
        from scipy.sparse.linalg import splu

        if self.order is None and self.lu is not None:
            self.order = np.argsort(self.lu.perm_c)
            self.places = sparse.csc_array(self.places[self.order][:, self.order])
            self.places.sort_indices()
        places, self.lu = self.places, None  # the next factor needs the room
        matrix = sparse.csc_array(
            (values[places.data - 1], places.indices, places.indptr), places.shape
        )
        # Inside the interval of rho this is an H-matrix, which needs no pivoting.
        ordering = "MMD_AT_PLUS_A" if self.order is None else "NATURAL"
        self.lu = splu(matrix, ordering, diag_pivot_thresh=0, options={"SymmetricMode": True})
        return self.lu.U.diagonal()

    def factor(self, values: Array) -> float:
        return float(np.log(np.abs(self._pivots(values))).sum())

    def solve(self, columns: Array) -> Array:
        if self.order is None:
            return self.lu.solve(columns)
        solution = np.empty(columns.shape)
        solution[self.order] = self.lu.solve(columns[self.order])
        return solution


class SymmetricLU(SparseLU):
    """From the lower triangle. It does twice LDL's work, but in dense blocks."""

    def whole(self, pattern: sparse.csr_array) -> sparse.csr_array:
        lower = super().whole(pattern)
        return sparse.csr_array(lower.maximum(lower.T))

    def factor(self, values: Array) -> float:
        try:
            self.pivots = self._pivots(values)
        except RuntimeError as error:
            raise NotPositiveDefinite from error
        if not (self.pivots > 0).all() or (self.lu.perm_r != self.lu.perm_c).any():
            raise NotPositiveDefinite
        return float(np.log(self.pivots).sum())

    def factors(self) -> tuple[sparse.csc_array, Array, Array]:
        """Of a first factorisation, as qdldl gives them."""
        return sparse.tril(self.lu.L, -1, format="csc"), self.pivots, np.argsort(self.lu.perm_c)


_BACKENDS: dict[str, tuple[type[Backend], str]] = {
    "cholmod": (Cholmod, "cvxopt"),
    "qdldl": (Qdldl, "qdldl"),
    "superlu": (SymmetricLU, "scipy"),
}


@cache
def _installed(name: str) -> bool:
    return name in _BACKENDS and find_spec(_BACKENDS[name][1]) is not None


def plain_backend() -> type[Qdldl | SymmetricLU]:
    """One that gives out its factor."""
    wanted = os.environ.get("SPATIAL_LIU_CHOLESKY") != "superlu"
    return Qdldl if wanted and _installed("qdldl") else SymmetricLU


def symmetric_backend(sites: int) -> type[Backend]:
    forced = os.environ.get("SPATIAL_LIU_CHOLESKY")
    if not forced:
        if sites >= CHOLMOD_FROM_SITES and _installed("cholmod"):
            return Cholmod
        return SymmetricLU if sites >= SUPERLU_FROM_SITES else plain_backend()
    if not _installed(forced):
        raise InputError(
            f"SPATIAL_LIU_CHOLESKY={forced} is not available. Unset it, or set it to one of "
            f"{', '.join(filter(_installed, _BACKENDS))}; cholmod needs the extra [cholmod]."
        )
    return _BACKENDS[forced][0]


def lower_triangle(matrix: sparse.csr_array) -> sparse.csr_array:
    """The entries on and below the diagonal, stored zeros included."""
    matrix.sort_indices()
    kept = np.flatnonzero(matrix.indices <= entry_rows(matrix))
    starts = np.searchsorted(kept, matrix.indptr).astype(matrix.indices.dtype)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)


def entry_rows(matrix: sparse.csr_array) -> Array:
    return np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))


class Factoriser:
    """One symbolic analysis for every matrix on ``pattern``. Hold ``lock`` from factor to solve.

    ``pattern`` has the whole diagonal, and only the lower triangle if ``symmetric``.
    """

    def __init__(self, pattern: sparse.csr_array, symmetric: bool = True) -> None:
        self.pattern, self.symmetric = pattern, symmetric
        self.lock = threading.RLock()
        self.backend: Backend | None = None
        self._latest = np.nan, np.nan  # what is factorised, and its log-determinant

    def __reduce__(self) -> tuple:
        return type(self), (self.pattern, self.symmetric)

    def factor_once(self, key: float, values: Callable[[], Array]) -> float:
        """Unless the latest factor is this key's already."""
        with self.lock:
            if self._latest[0] != key:
                self._latest = key, self.factor(values())
            return self._latest[1]

    def factor(self, values: Array) -> float:
        with self.lock:
            self._latest = np.nan, np.nan
            if self.backend is None:
                refuse_dense_factor(self.pattern)
                n = self.pattern.shape[0]
                # Scattered gaps have no dense blocks, on which alone the larger solvers gain.
                linked = n if self.pattern.nnz > 2.5 * n else 0
                kind = symmetric_backend(linked) if self.symmetric else SparseLU
                self.backend = kind(self.pattern)
            return self.backend.factor(values)

    def solve(self, columns: Array) -> Array:
        assert self.backend is not None
        return self.backend.solve(columns)
