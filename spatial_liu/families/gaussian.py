"""The Gaussian engine: CAR, spatial error and OLS by profile likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ..numerics.averaging import RhoAverage, support
from ..numerics.basis import Basis
from ..numerics.batch import EVERY, Array, Members, diagonal, dot, times
from ..numerics.estimate import Estimate, Projection
from ..numerics.interval import SPACING, STENCIL
from ..numerics.least_squares import ByCholesky, ByPencil, least_squares
from ..numerics.mixtures import NormalMixture
from ..numerics.moments import AnyMoments
from ..numerics.optimise import GRID, Likelihood, Peak, Profile, maximise
from ..numerics.precision import Precision
from ..numerics.quantiles import critical_value
from ..numerics.rho_nodes import RhoNodes, prior_nodes
from ..numerics.schur import SchurComplement
from ..numerics.small_gaps import SmallGaps
from ..numerics.subsets import Subsets
from .conventions import DEFAULT, PAPER, Presets
from .problem import CovType, Inference, Method, Problem, Refittable, Test


@dataclass(frozen=True, eq=False)
class GaussianProblem(Refittable):
    """Responses U·start + r, known only through the cross-products of [U r].

    ``start`` may have more responses than r has. They then share the work of the full fit.
    """

    presets: ClassVar[Presets] = {"default": DEFAULT, "paper": PAPER}
    restricted_name: ClassVar[str] = "REML"
    rho_in_mean: ClassVar[bool] = False

    basis: Basis
    sites: int
    precision: Precision | SchurComplement | SmallGaps
    moments: AnyMoments
    start: Array  # (D, R, m)
    reml: bool = False
    repeated: bool = False

    @classmethod
    def of(
        cls, U: Array, basis: Basis, precision: Precision | SchurComplement, start: Array, r: Array
    ) -> "GaussianProblem":
        """U is (D, n, p) and r is (D, n, R)."""
        return cls(basis, U.shape[1], precision, precision.moments((U, r)), start)

    @cached_property
    def solver(self) -> ByCholesky | ByPencil:
        return least_squares(self.moments)

    @property
    def n(self) -> int:
        return self.sites

    @property
    def residual_df(self) -> int:
        return self.n - self.start.shape[-1]

    @property
    def scale_df(self) -> float:
        return self.residual_df

    @property
    def working_size(self) -> int:
        p = self.start.shape[-1]
        per_rho = p if self.moments.is_linear else p * p
        return len(GRID) * per_rho + self.start.shape[1] * (len(GRID) * p + 4 * p * p)

    @property
    def other_parameters(self) -> tuple[str, ...]:
        return ("sigma2",) if self.precision.logdet is None else ("sigma2", "rho")

    @property
    def likelihood(self) -> Likelihood:
        assert self.precision.logdet is not None
        return Likelihood(self.data_loglik, self.precision.powers.degree / 2, self.precision.logdet)

    @property
    def _multimodal(self) -> bool:
        """Several peaks are common once there are few sites for each column."""
        return self.n < 10 * self.start.shape[-1]

    @property
    def _cheap_to_scan(self) -> bool:
        return self._multimodal or self.likelihood.logdet.spectrum is not None

    def data_loglik(self, rho: Array, members: Members) -> Array:
        """The profile log-likelihood, less the graph's log-determinant."""
        sse, logdet = self.solver.criterion(rho, members)
        k = self.residual_df if self.reml else self.n
        deviance = k * (np.log(sse * (2 * np.pi / k)) + 1) - self.precision.other_logdet(
            rho, members
        )
        if self.reml:
            deviance += self.restricted_penalty(rho, logdet, members)
        return -deviance / 2

    def restricted_penalty(self, rho: Array, logdet: Array, members: Members) -> Array:
        """What REML's deviance pays for beta: log|C|, from log|U'QU|."""
        units = 2 * np.log(np.abs(diagonal(self.basis.root))).sum(-1)
        return logdet + members.designs(units)[:, None, None]

    def wald(self, projection: Projection) -> Array:
        return projection.wald

    def sse(self, rho: Array) -> Array:
        return self.solver.criterion(rho[..., None])[0][..., 0]

    def fit(self, after: Estimate | None = None) -> Estimate:
        if self.precision.logdet is None:
            rho = np.zeros((1, 1))
            return self.at(rho, self.data_loglik(rho[..., None], EVERY)[..., 0])
        peak = maximise(
            self.likelihood,
            repeated=self.repeated,
            multimodal=self._multimodal,
            tabulated=not isinstance(self.precision, Precision),
            after=None if after is None else after.peak,
        )
        estimate = self.at(peak.rho, peak.value, peak)
        return replace(estimate, failed=estimate.failed | self._unbounded(peak))

    def _unbounded(self, peak: Peak) -> Array | bool:
        """Whether the sum of squares vanishes at an end, where ML's likelihood is then infinite."""
        if self.reml or not peak.exact_ends:
            return False
        ends = np.array(sorted(peak.exact_ends))
        sse = self.solver.criterion(peak.interval.rho(np.r_[8 * ends, 16 * ends])[None, None])[0]
        return (sse[..., len(ends) :] < 1e-3 * sse[..., : len(ends)]).any(axis=-1)

    def at(self, rho: Array, loglik: Array | None = None, peak: Peak | None = None) -> Estimate:
        """Generalised least squares at rho, (D, R); or of one response, at R values of rho."""
        loglik = np.nan * rho if loglik is None else loglik
        to_coef = self.basis.to_coef
        change, root = self.solver.solve(rho, to_coef)
        coef = self.basis.origin + self.start_at(rho[..., None])[:, :, 0] @ to_coef.mT + change
        sse = self.sse(rho)
        # A resample of equal residuals, or a perfect fit, leaves nothing to estimate from.
        failed = ~(sse > 1e-250) | ~np.isfinite(coef).all(-1)
        return Estimate(coef, root, sse / self.residual_df, loglik, rho, failed, peak)

    def start_at(self, rho: Array) -> Array:
        """What the moments leave out of U's coefficients: (D, R, G, m), at rho (D, R, G)."""
        return self.start[:, :, None]

    def basis_information(self, estimate: Estimate) -> Array:
        return self.moments.at(estimate.rho[..., None]).xx[:, :, 0]

    def restricted(self, null: Array, origin: Array) -> Self:
        basis, mixing, anchor = self.basis.restricted(null, origin)
        start = (self.start - anchor) @ mixing
        remainder = self.start - anchor - start @ mixing.mT
        return replace(
            self, basis=basis, moments=self.moments.substituted(mixing, remainder), start=start
        )

    def some(self, responses: Array) -> Self:
        moments = self.moments.some(responses)
        return replace(self, moments=moments, start=self.start[:, responses])

    def configured(self, method: Method, repeated: bool = False) -> Self:
        settings = method == "reml", repeated
        if settings == (self.reml, self.repeated):
            return self
        return replace(self, reml=settings[0], repeated=repeated)

    @cached_property
    def _by_reml(self) -> Self:
        return self.configured("reml", self.repeated)

    def _ml_share(self) -> float:
        """sigma² / s². Only a spatial model's ML fit divides by n."""
        spatial_ml = self.precision.logdet is not None and not self.reml
        return self.residual_df / self.n if spatial_ml else 1.0

    def sigma2(self, estimate: Estimate) -> float:
        return estimate.scale.item() * self._ml_share()

    def inference(self, estimate: Estimate, cov_type: CovType) -> Inference:
        if estimate.peak is None:
            return Inference(estimate.covariance[0, 0], self.residual_df, "The t tests are exact.")
        if cov_type == "asymptotic":
            return Inference(estimate.covariance[0, 0] * self._ml_share())
        average = self.rho_average(estimate)
        rho, weights = average.rho[None], average.weights
        (coefs, roots), own = self._in_basis(rho), self._in_basis(estimate.rho)[0]
        shifts, roots = coefs - own, roots * np.sqrt(self.sse(rho).T / self.residual_df)[..., None]
        columns = np.hstack([average.root_of(roots), np.sqrt(weights) * shifts.T])
        if self.basis.intercept and not self.rho_in_mean:
            # The mean level's law has too long a tail for a variance to give its interval.
            law = NormalMixture(weights, shifts[:, :1], dot(roots[:, :1], roots[:, :1]))
            error = law.reach(np.zeros(1), 0.05) / critical_value(0.05)
            columns[0] *= error / np.linalg.norm(columns[0])
        columns = self.basis.to_coef[0] @ columns
        note = f"Standard errors average over rho, by its {self.restricted_name} likelihood."
        return Inference(columns @ columns.T, self.residual_df, note)

    def _in_basis(self, rho: Array) -> tuple[Array, Array]:
        """For one response at rho (1, K): the coefficients of U, and a root of (U'QU)⁻¹."""
        change, root = self.solver.solve(rho, np.eye(self.start.shape[-1])[None])
        return (self.start_at(rho[..., None])[:, :, 0] + change)[0], root[0]

    def for_residuals(self, estimate: Estimate, cov_type: CovType) -> Estimate:
        """By REML where that differs: at ML's rho, many columns make ordinary sites stand out."""
        if estimate.peak is None or cov_type == "asymptotic" or not self._cheap_to_scan:
            return estimate
        return self._by_reml.fit(estimate)

    def rho_average(self, estimate: Estimate) -> RhoAverage:
        """For one fit: rho in proportion to the REML likelihood."""
        assert estimate.peak is not None
        likelihood = self._by_reml.likelihood
        return RhoAverage.of(likelihood, estimate.peak, self._cheap_to_scan, self.rho_in_mean)

    def rho_nodes(self, estimate: Estimate) -> RhoNodes | None:
        if self.precision.logdet is None or not self._cheap_to_scan:
            return None
        nodes, masses = prior_nodes(self.precision.logdet.interval(), self.n)
        rho, to_coef = nodes[None, None], self.basis.to_coef[:, None]
        root, loads, sse, _ = ByCholesky(self.moments).factor(rho)
        coef = self.basis.origin + (self.start_at(rho) + times(root, loads)) @ to_coef.mT
        weights = masses + self._by_reml.likelihood(rho, self.precision.logdet.table)
        root = to_coef[:, None] @ root
        return RhoNodes(nodes, weights, coef, root, sse, self.residual_df, estimate.rho, self.at)

    def rho_profile(self, estimate: Estimate, cov_type: CovType) -> Profile | None:
        if estimate.peak is None:
            return None
        if cov_type == "asymptotic" or self.reml:
            return Profile(
                self.likelihood, estimate.peak, self.restricted_name if self.reml else "ML"
            )
        return self._by_reml.rho_profile(self._by_reml.fit(estimate), cov_type)

    def stepper(self, start: Array, fall: float, adding: bool) -> Subsets | None:
        if self.precision.logdet is None:
            rho = np.zeros((1, 1, 1))
            loglik = self.data_loglik(rho, EVERY)[0]
        elif self.precision.is_smooth:
            rho = self._selection_nodes(start, fall)[None, None]
            loglik = self.likelihood(rho, self.precision.logdet.table)[0]
        else:
            return None
        root, loads, sse, _ = ByCholesky(self.moments).factor(rho)
        whiten = np.linalg.inv(root[0, 0])
        loads = loads[0] + times(whiten, self.start_at(rho)[0])
        columns = (whiten @ self.basis.root[0]).mT if adding else None
        return Subsets(self.basis.to_coef[0] @ root[0, 0], columns, loads, sse[0], loglik, self.n)

    def _selection_nodes(self, start: Array, fall: float) -> Array:
        """Evenly spaced in t, wherever a model that a search accepts can have its peak.

        No sub-model's likelihood is above the full model's at any rho.
        """
        likelihood, reach = self.likelihood, 16.0
        interval = likelihood.logdet.interval()
        step = SPACING * (2 if self.moments.is_linear and self.n <= 5_000 else 1)
        ends = np.array([-reach, reach])
        if not self._cheap_to_scan:
            first = self.restricted(np.eye(len(start))[:, start], self.basis.origin)
            peaks = [interval.t(each.fit().rho) for each in [self, first][: 1 + (not start.all())]]
            ends = np.array([np.min(peaks), np.max(peaks)]) + np.array([-1, 1]) * (not start.all())
        low, high = np.round(ends.clip(-reach, reach) / step)
        t, values = support(
            lambda t: likelihood(interval.rho(t)[None, None], likelihood.logdet.table)[0],
            *(step * np.arange(low, high + 1), step, fall, reach),
        )
        if start.all():
            t = t[(values > values.max(axis=1, keepdims=True) - fall).any(axis=0)]
        return interval.rho(np.arange(t[0] + step * (STENCIL[0] - 1), t[-1] + step * 6.5, step))

    def _statistic(self, smaller: Problem, rho: Array) -> Array:
        """L at this rho. Wald's quadratic form is there the rise in the sum of squares."""
        assert isinstance(smaller, GaussianProblem)
        rise = smaller.sse(rho) / self.sse(rho) - 1
        return np.where(rise > 1e-13, self.residual_df * rise, 0)

    def guarded_test(self, projection: Projection, smaller: Problem, sub: Estimate) -> Test:
        """For OLS it is the exact F test."""
        df, name = self.residual_df, "F" if self.precision.logdet is None else "guarded"
        at_full = (df / self.n) ** 2 * self.wald(projection)
        statistic = np.maximum(self._statistic(smaller, sub.rho), at_full)
        return Test(name, statistic, projection.restriction.q, df)

    def nested_test(self, projection: Projection, smaller: Problem, sub: Estimate) -> Test:
        """The guarded test, whose second term counts only as far as it holds at all likely rho.

        Smooth columns pull the full model's rho down, and at too low a rho they look significant.
        """
        test, at_sub = (
            self.guarded_test(projection, smaller, sub),
            self._statistic(smaller, sub.rho),
        )
        if projection.source.peak is None or test.statistic <= at_sub:
            return test
        ends = self.rho_average(projection.source).away(np.array([[-2.0, 2.0]]))
        least = self._statistic(smaller, ends).min()
        return replace(test, statistic=np.maximum(at_sub, np.minimum(test.statistic, least)))
