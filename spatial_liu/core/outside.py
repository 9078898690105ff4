"""A fit that is known only through its coefficients and their covariance."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, dot
from .estimate import Estimate


@dataclass(frozen=True)
class Outside:
    """C = V⁻¹ and s² = 1."""

    n: int
    penalisable: Array
    intercept: int | None

    @property
    def slopes(self) -> Array:
        return self.penalisable & (np.arange(len(self.penalisable)) != self.intercept)

    def spread(self, estimate: Estimate) -> Array:
        columns = np.linalg.inv(estimate.root).mT
        if self.intercept is not None:
            ones = columns[..., self.intercept, None, :]
            columns = columns - ones * (dot(columns, ones) / dot(ones, ones))[..., None]
        return dot(columns, columns)


def known_estimate(coef: Array, covariance: Array) -> Estimate:
    """Raises LinAlgError unless the covariance is positive definite."""
    root = np.linalg.cholesky((covariance + covariance.T) / 2)
    one = np.ones((1, 1))
    return Estimate(coef[None, None], root[None, None], one, np.nan * one, 0 * one, one < 0)
