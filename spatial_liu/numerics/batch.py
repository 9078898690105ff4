"""Small helpers for stacks of matrices.

A batch has two leading axes, (D, R): D designs, each with R responses.
One fit is (1, 1), a bootstrap (1, replicates), a lattice study (replicates, values of delta)
and a selection step (candidates, 1). What does not vary along an axis has length 1 there.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

Array = np.ndarray
BLOCK_ROWS = 2048


def row_blocks(rows: int) -> list[slice]:
    """Short enough that several steps on one stay inside the cache."""
    return [slice(start, start + BLOCK_ROWS) for start in range(0, rows, BLOCK_ROWS)]


def dot(left: Array, right: Array) -> Array:
    """Inner product along the last axis, broadcast over the others."""
    return np.einsum("...i,...i->...", left, right)


def times(matrix: Array, vector: Array) -> Array:
    """(..., m, k) times (..., k)."""
    return (matrix @ vector[..., None])[..., 0]


def diagonal(matrix: Array) -> Array:
    return np.einsum("...ii->...i", matrix)


def ratio(top: Array | float, bottom: Array) -> Array:
    """top / bottom, and 0 where bottom is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)


def weighted_sum(weights: Iterable[float], parts: Iterable[Any]) -> Any:
    """Of dense or sparse arrays; weights beyond the last part are not used."""
    return reduce(add, (weight * part for weight, part in zip(weights, parts, strict=False)))


def inverse_root(matrix: Array) -> tuple[Array, Array]:
    """Upper triangular F with F F' = matrix⁻¹, and log|matrix|, for positive definite input."""
    lower = np.linalg.cholesky(matrix)
    return np.linalg.inv(lower.mT), 2 * np.log(diagonal(lower)).sum(-1)


def on_sites(operator: sparse.sparray | None, columns: Array) -> Array:
    """Apply a sparse (m, n) operator, or None for the identity, to (D, n, k) columns."""
    if operator is None:
        return columns
    designs, n, k = columns.shape
    result = operator @ columns.swapaxes(0, 1).reshape(n, designs * k)
    return result.reshape(len(result), designs, k).swapaxes(0, 1)


@dataclass(frozen=True)
class Members:
    """Some members of a batch, or all of them. A shared design is never copied."""

    design: Array | None = None
    response: Array | None = None

    def designs(self, values: Array) -> Array:
        """From an array shaped (D, ...)."""
        return values if self.design is None or len(values) == 1 else values[self.design]

    def responses(self, values: Array) -> Array:
        """From an array shaped (D, R, ...)."""
        if self.response is None:
            return values
        return self.with_batch_axes(
            values[0 if self.design is None or len(values) == 1 else self.design, self.response]
        )

    def with_batch_axes(self, flat: Array) -> Array:
        """Give one value for each picked member its two batch axes."""
        return flat[None] if self.design is None else flat[:, None]


EVERY = Members()


class Memo(dict):
    """A function's values, each computed when first looked up. Unlike a closure, it pickles."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __missing__(self, key: Any) -> Any:
        self[key] = self.function(key)
        return self[key]


def scaled(matrix: sparse.csr_array, rows: Array, columns: Array | None = None) -> sparse.csr_array:
    """diag(rows) · matrix · diag(columns)."""
    data = np.repeat(rows, np.diff(matrix.indptr))
    data *= matrix.data
    if columns is not None:
        data *= columns[matrix.indices]
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def row_standardised(links: sparse.csr_array) -> sparse.csr_array:
    """An island's row stays empty."""
    return scaled(links, 1 / np.maximum(links.sum(axis=1), 1e-300))
