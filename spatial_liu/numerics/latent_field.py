"""The sparse algebra of a CAR field that is not observed: Q(rho), alone and plus a diagonal."""

import threading

import numpy as np
from scipy import sparse

from .batch import Array
from .cholesky import entry_rows, lower_triangle
from .dense_factor import DENSE_BELOW, DenseFactor
from .precision import Precision
from .supernodes import InverseDiagonal


class LatentField:
    """Q = diag(degrees) - rho · links, for rho in [0, high). Hold ``lock`` from factor to solve."""

    def __init__(self, precision: Precision) -> None:
        assert precision.logdet is not None
        self.precision, self.lock = precision, threading.RLock()
        self.degrees, self.links = precision.terms[0].diagonal(), precision.terms[1]
        self.n, self.own_links = len(self.degrees), self.links.diagonal()
        self.high, self.spectrum = precision.logdet.ends[1], precision.logdet.spectrum
        # Q's mean diagonal is unit · (1 + growth · rho / high).
        self.unit = float(self.degrees.mean())
        self.growth = -float(self.own_links.mean()) * self.high / self.unit
        pattern = lower_triangle(self.links + sparse.diags_array(1 - self.own_links, format="csr"))
        self._on_diagonal = np.flatnonzero(pattern.indices == entry_rows(pattern))
        self._lower = pattern.data.copy()
        self._lower[self._on_diagonal] = self.own_links
        generic = self._values(self.high * (1 - 1e-6), 0.0)
        self._sum = (
            DenseFactor(pattern) if self.n < DENSE_BELOW else InverseDiagonal(pattern, generic)
        )
        self._prior = self._sum.twin()
        self._prior_at: tuple[float, float] | None = None

    def __reduce__(self) -> tuple:
        return type(self), (self.precision,)

    def mean_diagonal(self, rho: float) -> float:
        return self.unit * (1 + self.growth * rho / self.high)

    def times(self, rho: float, vector: Array) -> Array:
        return self.degrees * vector - rho * (self.links @ vector)

    def _values(self, rho: float, added: Array | float) -> Array:
        values = -rho * self._lower
        values[self._on_diagonal] += self.degrees + added
        return values

    def factor(self, rho: float, added: Array) -> float:
        """Factor M = Q + diag(added), and give log|M|."""
        return self._sum.factor(self._values(rho, added))

    def solve(self, columns: Array) -> Array:
        """With the latest M, for (n,) or (n, k)."""
        return self._sum.solve(columns)

    def variances(self) -> Array:
        """The diagonal of the latest M's inverse."""
        return self._sum.inverse_diagonal()

    def link_trace(self, rho: float, added: Array | float, variances: Array) -> float:
        """tr(M⁻¹ links), from tr(M⁻¹M) = n."""
        if rho < 1e-8 * self.high:
            return float(variances @ self.own_links)
        return float((variances * (self.degrees + added) - 1).sum() / rho)

    def _factor_prior(self, rho: float) -> float:
        if self._prior_at is None or self._prior_at[0] != rho:
            self._prior_at = rho, self._prior.factor(self._values(rho, 0.0))
        return self._prior_at[1]

    def prior_logdet(self, rho: float) -> float:
        if self.spectrum is None:
            return self._factor_prior(rho)
        return self.precision.constant + float(self.spectrum(np.array(rho)))

    def prior_solve(self, rho: float, vector: Array) -> Array:
        self._factor_prior(rho)
        return self._prior.solve(vector)

    def prior_variances(self, rho: float) -> Array:
        self._factor_prior(rho)
        return self._prior.inverse_diagonal()

    def prior_link_trace(self, rho: float) -> float:
        """tr(Q⁻¹ links), which is minus the slope of log|Q|."""
        if self.spectrum is None:
            return self.link_trace(rho, 0.0, self.prior_variances(rho))
        return float((self.spectrum.values / (1 - rho * self.spectrum.values)).sum())
