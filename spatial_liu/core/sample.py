"""One data set: its rows, which of them are observed, and predictions for all of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .arrays import Array, dot
from .basis import Basis, orthogonalise
from .estimate import Estimate
from .gaussian import Gaussian
from .logistic import Logistic, probability
from .observed import Observed, Unobserved, observe
from .precision import Precision
from .triangular import TriangularFactor


@dataclass(frozen=True, eq=False)
class _Rows:
    y: Array  # (n,)
    X: Array  # (n, p)
    offset: Array  # (n,)
    observed: Array  # (n,) bool
    intercept: bool

    def seen(self, values: Array) -> Array:
        return values if self.observed.all() else values[self.observed]

    def without(self, sites: Array) -> Self:
        """The same map with these sites (a mask) unobserved too."""
        return replace(self, observed=self.observed & ~sites)

    @cached_property
    def coordinates(self) -> tuple[Array, Basis]:
        return orthogonalise(self.seen(self.X)[None], self.intercept)

    def linear(self, coefs: Array) -> Array:
        """(n, k) for coefficients (k, p)."""
        return self.X @ coefs.T + self.offset[:, None]


@dataclass(frozen=True, eq=False)
class GaussianSample(_Rows):
    precision: Precision  # of every site

    @cached_property
    def seen_precision(self) -> Precision | Observed:
        return observe(self.precision, self.observed)

    @cached_property
    def _unobserved(self) -> Unobserved:
        seen = self.seen_precision
        return (
            seen.unobserved
            if isinstance(seen, Observed)
            else Unobserved(self.precision, self.observed)
        )

    @cached_property
    def least_squares(self) -> tuple[Array, Array]:
        """Ordinary least squares on U: coefficients (p,) and residuals."""
        U, y = self.coordinates[0][0], self.seen(self.y - self.offset)
        start = y @ U
        residuals = y - U @ start
        # U is orthonormal to fewer digits than a response far from zero needs.
        rest = residuals @ U
        return start + rest, residuals - U @ rest

    @property
    def fits_perfectly(self) -> bool:
        """Whether the residuals are no larger than the rounding error of forming them."""
        (start, residuals), basis = self.least_squares, self.coordinates[1]
        summands = np.abs(basis.to_coef[0] @ start) @ np.linalg.norm(basis.root[0], axis=0)
        rounding = summands + np.linalg.norm(self.seen(self.offset))
        return bool(np.linalg.norm(residuals) <= 1e-14 * rounding)

    @cached_property
    def problem(self) -> Gaussian:
        start, residuals = self.least_squares
        U, basis = self.coordinates
        if U.size > 5_000_000:
            # The factorisation needs the room; a bootstrap will orthogonalise again.
            del self.__dict__["coordinates"]
        return Gaussian.of(
            U, basis, self.seen_precision, start[None, None], residuals[None, :, None]
        )

    def trend(self, coefs: Array) -> Array:
        return self.linear(coefs)

    def residuals(self, coef: Array) -> Array:
        """From the trend, at the observed sites."""
        return self.seen(self.y - self.linear(coef[None])[:, 0])

    def whitened(self, coef: Array, rho: float) -> Array:
        precision, residuals = self.seen_precision, self.residuals(coef)
        if isinstance(precision, Precision) and precision.left is precision.right:
            return precision.filter(rho) @ residuals
        return TriangularFactor(precision.matrix(rho)).whiten(residuals)

    def _from_others(self, rho: float, values: Array) -> Array:
        """Each site's part of (n, k) zero-mean values that the other observed sites predict."""
        seen, predicted = self.seen(values), np.empty_like(values)
        predicted[self.observed] = seen - self.seen_precision.conditional_errors(seen)(rho)
        if not self.observed.all():
            predicted[~self.observed] = self._unobserved.expected(rho, seen)
        return predicted

    def conditional(self, coef: Array, rho: float) -> Array:
        mean = self.linear(coef[None])
        return (mean + self._from_others(rho, self.y[:, None] - mean))[:, 0]

    def at_unobserved(self, coefs: Array, rhos: Array) -> Array:
        """Conditional predictions (m, k), each set of coefficients with its own rho."""
        mean = self.linear(coefs)
        residuals, predicted = self.seen(self.y[:, None] - mean), mean[~self.observed]
        for rho in np.unique(rhos):
            predicted[:, rhos == rho] += self._unobserved.expected(rho, residuals[:, rhos == rho])
        return predicted

    def variances(self, fit: Estimate, conditional: bool) -> tuple[Array, Array]:
        """Of each site's prediction error, in units of s²: from the field, and from beta."""
        rho, loads = fit.rho.item(), self.X @ fit.root[0, 0]
        if self.precision.logdet is None:
            field = 1 / self.precision.diagonal(rho)
        elif conditional:
            loads = loads - self._from_others(rho, loads)
            field = np.empty(len(self.y))
            field[self.observed] = 1 / self.seen_precision.diagonal(rho)
            if not self.observed.all():
                field[~self.observed] = self._unobserved.covariance(rho).diagonal()
        else:
            field = TriangularFactor(self.precision.matrix(rho)).selected_inverse().diagonal()
        return field, dot(loads, loads)


@dataclass(frozen=True, eq=False)
class LogisticSample(_Rows):
    case_weights: Array | None

    @cached_property
    def problem(self) -> Logistic:
        U, basis = self.coordinates
        y, offset = (self.seen(values)[None, None] for values in (self.y > 0, self.offset))
        weights = None if self.case_weights is None else self.seen(self.case_weights)
        return Logistic(basis, U, y, offset, weights)

    def trend(self, coefs: Array) -> Array:
        return probability(self.linear(coefs))

    def at_unobserved(self, coefs: Array, rhos: Array) -> Array:
        return self.trend(coefs)[~self.observed]

    def whitened(self, coef: Array, rho: float) -> Array:
        """Pearson residuals."""
        sign, weights = 2 * self.y - 1, 1 if self.case_weights is None else self.case_weights
        return self.seen(
            sign * np.sqrt(weights) * np.exp(-sign * self.linear(coef[None])[:, 0] / 2)
        )


Sample = GaussianSample | LogisticSample
