"""The spatial lag model y = rho W y + X·beta + e, on the Gaussian engine."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ..numerics.batch import Array, Members, dot, times
from ..numerics.estimate import Estimate, Projection
from ..numerics.moments import Powers, Substituted
from ..numerics.precision import Precision
from .gaussian import GaussianProblem
from .lag_filter import Adjustment, LagFilter
from .problem import CovType, Inference, Mixture, Problem, Test


@dataclass(frozen=True, eq=False)
class LagProblem(GaussianProblem):
    """The response (I - rho W) y is linear in rho, and the design does not depend on it.

    REML does not exist here. Its place in tests and intervals goes to the adjusted likelihood.
    """

    restricted_name: ClassVar[str] = "adjusted ML"
    # So it is no rival of smooth columns, and gives the mean level no long tail.
    rho_in_mean: ClassVar[bool] = True

    drift: Array = field(kw_only=True)  # the slope of ``start`` in u = origin - rho
    filter: LagFilter = field(kw_only=True)
    X: Array = field(kw_only=True)  # (n, p), of every site
    offset: Array = field(kw_only=True)

    @cached_property
    def _adjustment(self) -> Adjustment:
        logdet = self.filter.logdet
        return self.filter.adjustment(
            self.X @ self.basis.to_coef[0], logdet.interval(logdet.known_ends)
        )

    @property
    def least_d(self) -> float:
        """An indirect impact is one magnified direction, which a bound on all the loss misses."""
        return 0.3

    def rho_nodes(self, estimate: Estimate) -> None:
        """Impacts go as 1 / (1 - rho), so the higher rho of an average would cost them dearly."""
        return None

    def start_at(self, rho: Array) -> Array:
        u = self.precision.powers.origin - rho
        return self.start[:, :, None] + u[..., None] * self.drift[:, :, None]

    def restricted(self, null: Array, origin: Array) -> Self:
        basis, mixing, anchor = self.basis.restricted(null, origin)
        terms = np.stack(np.broadcast_arrays(self.start - anchor, self.drift), axis=2)
        kept = terms @ mixing[:, None]
        shifts = terms - kept @ mixing[:, None].mT
        moments = Substituted(self.moments, mixing, shifts, Powers(1, self.precision.powers.origin))
        return replace(self, basis=basis, moments=moments, start=kept[:, :, 0], drift=kept[:, :, 1])

    def some(self, responses: Array) -> Self:
        return replace(super().some(responses), drift=self.drift[:, responses])

    def restricted_penalty(self, rho: Array, logdet: Array, members: Members) -> Array:
        return 2 * self._adjustment(rho)

    def _slope(self, estimate: Estimate) -> Array:
        """The slope of b in rho, (D, R, p)."""
        assert estimate.peak is not None
        interval = estimate.peak.interval
        h = 1e-4 * interval.slope(interval.t(estimate.rho))
        before, after = (self.at(estimate.rho + side * h).coef for side in (-1, 1))
        return (after - before) / (2 * h[..., None])

    def wald(self, projection: Projection) -> Array:
        """With the covariance that b owes to rho, which WX's coefficients owe most of theirs."""
        fit, H = projection.source, projection.restriction.H
        assert fit.peak is not None
        slope = np.linalg.solve(
            H @ projection.removed_cov_root, times(H, self._slope(fit))[..., None]
        )[..., 0]
        spread = fit.scale * np.maximum(fit.peak.curvature, 0) + dot(slope, slope)
        return projection.wald - dot(slope, projection.distance) ** 2 / (fit.scale * spread)

    def nested_test(self, projection: Projection, smaller: Problem, sub: Estimate) -> Test:
        """Its second term allows for rho already."""
        return self.guarded_test(projection, smaller, sub)

    def rho_error(self, estimate: Estimate) -> float | None:
        """From the expected information, as in R and spreg; with gaps, from the observed."""
        assert estimate.peak is not None
        if not isinstance(self.precision, Precision) or estimate.peak.at_bound.any():
            return super().rho_error(estimate)
        unexplained = self._expected_lag(estimate)[1]
        information = self.filter.expected_information(estimate.rho.item(), estimate.peak)
        return (information + unexplained / self.sigma2(estimate)) ** -0.5

    def _expected_lag(self, estimate: Estimate) -> tuple[Array, float]:
        """The mean of Wy regressed on X: its coefficients, and its residual sum of squares."""
        lag, root = self.filter, self.filter.root_weights
        linear = self.X @ estimate.coef[0, 0] + self.offset
        lagged = root * (lag.W @ lag.logdet.solve(estimate.rho.item(), linear[:, None])[:, 0])
        columns = root[:, None] * (self.X @ estimate.root[0, 0])
        loads = lagged @ columns
        return estimate.root[0, 0] @ loads, float(((lagged - columns @ loads) ** 2).sum())

    def _asymptotic(self, estimate: Estimate) -> tuple[Array, Array, float]:
        """The covariance of b at known rho, its slope in rho, and rho's standard error."""
        complete = isinstance(self.precision, Precision)
        slope = -self._expected_lag(estimate)[0] if complete else self._slope(estimate)[0, 0]
        given = super().inference(estimate, "asymptotic").covariance
        return given, slope, self.rho_error(estimate) or 0.0

    def inference(self, estimate: Estimate, cov_type: CovType) -> Inference:
        if cov_type != "asymptotic" or estimate.peak is None:
            return super().inference(estimate, cov_type)
        given, slope, error = self._asymptotic(estimate)
        return Inference(given + error**2 * np.outer(slope, slope))

    def mixture(self, estimate: Estimate, cov_type: CovType) -> Mixture:
        assert estimate.peak is not None
        if cov_type != "asymptotic":
            average = self.rho_average(estimate).refined()
            at = self.at(average.rho[None])
            roots = at.root[0] * np.sqrt(at.scale[0])[:, None, None]
            return Mixture(average.weights, average.rho, at.coef[0], roots, self.residual_df)
        (_, slope, error), interval = self._asymptotic(estimate), estimate.peak.interval
        z = np.linspace(-4.5, 4.5, 91)
        rho = estimate.rho.item() + error * z
        inside = (interval.low < rho) & (rho < interval.high)
        weights = np.exp(-(z[inside] ** 2) / 2)
        coefs = estimate.coef[0, 0] + np.outer(error * z[inside], slope)
        root = estimate.root[0] * np.sqrt(self.sigma2(estimate))
        return Mixture(weights / weights.sum(), rho[inside], coefs, root, None)

    def multipliers(self, rho: Array, centre: float, estimate: Estimate) -> tuple[Array, Array]:
        assert estimate.peak is not None
        return self.filter.multipliers(rho, centre, estimate.peak)
