"""The Gaussian engine: CAR, spatial error and OLS by profile likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from .arrays import EVERY, Array, Pick, diagonal
from .basis import Basis, InBasis
from .estimate import Estimate
from .least_squares import ByCholesky, ByPencil, least_squares
from .moments import Moments, Products
from .observed import Observed
from .optimise import GRID, Likelihood, maximise
from .precision import Precision


@dataclass(frozen=True, eq=False)
class Gaussian(InBasis):
    """Responses U·start + r, known only through the cross-products of [U r].

    ``start`` may have more responses than r has. They then share the work of the full fit.
    """

    basis: Basis
    n: int
    precision: Precision | Observed
    moments: Moments
    start: Array  # (D, R, m)
    reml: bool = False
    many: bool = False

    @classmethod
    def of(
        cls, U: Array, basis: Basis, precision: Precision | Observed, start: Array, r: Array
    ) -> "Gaussian":
        """U is (D, n, p) and r is (D, n, R)."""
        return cls(basis, U.shape[1], precision, precision.moments((U, r)), start)

    @cached_property
    def solver(self) -> ByCholesky | ByPencil:
        return least_squares(self.moments)

    @property
    def residual_df(self) -> int:
        return self.n - self.start.shape[-1]

    @property
    def cells(self) -> int:
        p = self.start.shape[-1]
        per_rho = p if self.moments.is_linear else p * p
        return len(GRID) * per_rho + self.start.shape[1] * (len(GRID) * p + 4 * p * p)

    @property
    def likelihood(self) -> Likelihood:
        assert self.precision.logdet is not None
        return Likelihood(self.data_loglik, self.precision.powers.degree / 2, self.precision.logdet)

    def data_loglik(self, rho: Array, pick: Pick) -> Array:
        """The profile log-likelihood, less the graph's log-determinant."""
        sse, logdet = self.solver.criterion(rho, pick)
        k = self.residual_df if self.reml else self.n
        deviance = k * (np.log(sse * (2 * np.pi / k)) + 1) - self.precision.other_logdet(rho)
        if self.reml:
            units = 2 * np.log(np.abs(diagonal(self.basis.root))).sum(-1)
            deviance += logdet + pick.designs(units)[:, None, None]
        return -deviance / 2

    def sse(self, rho: Array) -> Array:
        return self.solver.criterion(rho[..., None])[0][..., 0]

    def fit(self, after: Estimate | None = None) -> Estimate:
        if self.precision.logdet is None:
            peak, rho = None, np.zeros((1, 1))
            loglik = self.data_loglik(rho[..., None], EVERY)[..., 0]
        else:
            peak = maximise(
                self.likelihood,
                many=self.many,
                # Several peaks are common once there are few sites for each column.
                rugged=self.n < 10 * self.start.shape[-1],
                tabulated=isinstance(self.precision, Observed),
                after=None if after is None else after.peak,
            )
            rho, loglik = peak.rho, peak.value
        to_coef = self.basis.to_coef
        change, root = self.solver.solve(rho, to_coef)
        coef = self.basis.origin + self.start @ to_coef.mT + change
        sse = self.sse(rho)
        # A resample of equal residuals, or a perfect fit, leaves nothing to estimate from.
        failed = ~(sse > 1e-250) | ~np.isfinite(coef).all(-1)
        return Estimate(coef, root, sse / self.residual_df, loglik, rho, failed, peak)

    def information(self, estimate: Estimate) -> Array:
        return self.moments.at(estimate.rho[..., None]).xx[:, :, 0]

    def restricted(self, null: Array, origin: Array) -> "Gaussian":
        basis, mixing, anchor = self.basis.restricted(null, origin)
        start = (self.start - anchor) @ mixing
        outside = self.start - anchor - start @ mixing.mT
        change = partial(Products.substituted, mixing=mixing, shift=outside)
        return replace(self, basis=basis, moments=self.moments.mapped(change), start=start)

    def some(self, responses: Array) -> "Gaussian":
        moments = self.moments.mapped(partial(Products.some, responses=responses))
        return replace(self, moments=moments, start=self.start[:, responses])

    def for_comparison(self) -> "Gaussian":
        return replace(self, reml=False, many=True)
