"""Batches of counts on a CAR field, fitted one by one by Laplace's method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import scipy

from ..numerics.averaging import reach_prior
from ..numerics.basis import Basis
from ..numerics.batch import Array, diagonal, dot, inverse_root, ratio, times
from ..numerics.cholesky import NotPositiveDefinite
from ..numerics.estimate import Estimate, Projection
from ..numerics.latent_field import LatentField
from ..numerics.mixtures import NormalMixture
from ..numerics.quantiles import critical_value
from .conventions import DEFAULT, PAPER, Presets
from .count_laws import CountLaw
from .count_posterior import Posterior
from .count_stepper import Screening
from .glm import GLMProblem
from .laplace import Counts, Mode
from .laplace_search import Summit, maximum
from .problem import CovType, Inference, Problem, Refittable, Test


@dataclass(frozen=True, kw_only=True)
class CountEstimate(Estimate):
    sigma2: Array
    linear: Array  # (D, R, sites): the mode
    information: Array  # (D, R, m, m), in the coordinates in which it was fitted
    summit: Summit | None  # of a batch of one


@dataclass(frozen=True, eq=False)
class CountProblem(Refittable):
    presets: ClassVar[Presets] = {"default": DEFAULT, "paper": PAPER}

    law: CountLaw
    field: LatentField
    observed: Array  # (sites,) bool
    glm: GLMProblem  # the observed sites without the field; its repeats are the trials

    @property
    def basis(self) -> Basis:  # type: ignore[override]
        return self.glm.basis

    @property
    def n(self) -> int:
        return self.glm.U.shape[1]

    @property
    def working_size(self) -> int:
        return self.glm.working_size

    @property
    def other_parameters(self) -> tuple[str, ...]:
        return "sigma2", "rho"

    def on_map(self, values: Array) -> Array:
        """From the observed sites to all, with zeros at the others."""
        if self.n == self.field.n:
            return values
        every = np.zeros((self.field.n, *values.shape[1:]))
        every[self.observed] = values
        return every

    def counts(self, design: int = 0, response: int = 0) -> Counts:
        glm = self.glm
        assert glm.repeats is not None
        y, offset = (x[design % len(x), response % x.shape[1]] for x in (glm.y, glm.offset))
        columns = y, glm.repeats, offset, glm.U[design]
        return Counts(self.law, self.field, *map(self.on_map, columns))

    def fit(self, after: Estimate | None = None) -> CountEstimate:
        """``failed`` marks separation, by the columns or by the field."""
        if after is None:
            return self.estimate
        if "estimate" not in vars(self):
            vars(self)["estimate"] = self._fitted(after)
        return self.estimate

    @cached_property
    def estimate(self) -> CountEstimate:
        return self._fitted(None)

    def _fitted(self, after: Estimate | None) -> CountEstimate:
        plain, basis = self.glm.fit(), self.basis
        shape, m = plain.failed.shape, self.glm.U.shape[2]
        theta = basis.coordinates(plain.coef)
        information, failed = np.tile(np.eye(m), (*shape, 1, 1)), np.ones(shape, dtype=bool)
        (sigma2, rho), loglik, summit = np.zeros((2, *shape)), np.full(shape, np.nan), None
        linear = np.zeros((*shape, self.field.n))
        for at in map(tuple, np.argwhere(~plain.failed)):
            warm = None
            if isinstance(after, CountEstimate):
                warm = tuple(np.broadcast_to(x, shape)[at] for x in (after.sigma2, after.rho))
            try:
                summit = maximum(self.counts(*at), theta[at], warm)
                np.linalg.cholesky(summit.information)
            except (NotPositiveDefinite, np.linalg.LinAlgError):
                continue
            theta[at], information[at], failed[at] = summit.theta, summit.information, summit.failed
            sigma2[at], rho[at], loglik[at] = summit.sigma2, summit.rho, summit.loglik
            linear[at] = summit.linear
        coef = basis.origin + theta @ basis.to_coef.mT
        root = basis.to_coef[:, None] @ inverse_root(information)[0]
        return CountEstimate(
            *(coef, root, np.ones((1, 1)), loglik, rho, failed),
            sigma2=sigma2,
            linear=linear,
            information=information,
            summit=summit if failed.size == 1 else None,
        )

    def basis_information(self, estimate: Estimate) -> Array:
        assert isinstance(estimate, CountEstimate)
        if estimate.information.shape[-1] == self.glm.U.shape[2]:
            return estimate.information
        information = self.estimate.information.copy()
        for at, mode in self._modes(estimate):
            information[at] = mode.information
        return information

    def _modes(self, estimate: Estimate, first: int = 0) -> Iterator[tuple[tuple, Mode]]:
        """With all the columns, at a sub-model's fits to the responses from ``first`` on."""
        assert isinstance(estimate, CountEstimate)
        theta = estimate.coef @ self.basis.root.mT
        with self.field.lock:
            for at in map(tuple, np.argwhere(~estimate.failed)):
                counts = self.counts(at[0], first + at[1])
                known = estimate.sigma2[at], estimate.rho[at], estimate.linear[at]
                yield at, Mode(counts, theta[at], *known)

    def restricted(self, null: Array, origin: Array) -> "CountProblem":
        return replace(self, glm=self.glm.restricted(null, origin))

    def some(self, responses: Array) -> "CountProblem":
        return replace(self, glm=self.glm.some(responses))

    def sigma2(self, estimate: Estimate) -> float:
        assert isinstance(estimate, CountEstimate)
        return estimate.sigma2.item()

    @property
    def summit(self) -> Summit:
        assert self.estimate.summit is not None
        return self.estimate.summit

    @cached_property
    def _averaged(self) -> Posterior:
        return Posterior.of(self.counts(), self.summit)

    @cached_property
    def _for_coefficients(self) -> Posterior:
        flat = self._averaged
        weights = flat.weights * reach_prior(flat.stacked("rho") / self.field.high)
        return Posterior(flat.nodes, weights / weights.sum())

    def posterior(self, cov_type: CovType) -> Posterior:
        """For a batch of one."""
        if cov_type == "asymptotic":
            return Posterior.plug_in(self.counts(), self.summit)
        return self._averaged

    def inference(self, estimate: Estimate, cov_type: CovType) -> Inference:
        if cov_type == "asymptotic":
            return super().inference(estimate, cov_type)
        posterior, to_coef = self._for_coefficients, self.basis.to_coef[0]
        weights, roots = posterior.weights, to_coef @ posterior.stacked("root")
        shifts = (posterior.stacked("theta") - self.summit.theta) @ to_coef.T
        covariance = np.tensordot(weights, roots @ roots.mT, 1) + (shifts.T * weights) @ shifts
        # The average has long tails: as rho nears 1 the intercept's variance has no bound. So
        # each error is the one whose 95% interval holds 95% of the average.
        free = diagonal(covariance) > 0
        law = NormalMixture(weights, shifts[:, free], dot(roots, roots)[:, free] + 1e-300)
        scale = np.ones(len(free))
        scale[free] = law.reach(0 * scale[free], 0.05) / np.sqrt(diagonal(covariance)[free])
        scale /= critical_value(0.05)
        note = "Standard errors allow for the uncertainty of sigma2 and rho, by averaging."
        return Inference(covariance * np.outer(scale, scale), None, note)

    def typical(self) -> CountEstimate:
        """The fit at the average sigma and rho."""
        (sigma2, rho), summit, one = self._averaged.typical, self.summit, np.ones((1, 1))
        with self.field.lock:
            mode = Mode(self.counts(), summit.theta, sigma2, rho, summit.linear, joint=True)
            root = self.basis.to_coef[:, None] @ mode.root
        coef = self.basis.origin + mode.theta @ self.basis.to_coef.mT
        fit = replace(self.estimate, coef=coef[None], root=root, linear=mode.linear[None, None])
        return replace(fit, sigma2=sigma2 * one, rho=rho * one)

    def nested_test(self, projection: Projection, smaller: Problem, sub: Estimate) -> Test:
        """F on the sub-model's working response, guarded by Wald's test averaged over the field.

        The guard counts at a fifth of its level. It acts where the field absorbs a dropped trend.
        """
        assert isinstance(smaller, CountProblem)
        posterior, q = self._for_coefficients, projection.restriction.q
        to_coef, df = self.basis.to_coef[0], self.n - self.glm.U.shape[2]
        means = self.basis.origin + posterior.stacked("theta") @ to_coef.T
        roots, one = to_coef @ posterior.stacked("root"), np.ones(len(means))
        nodes = Estimate(means, roots, one, one, one, one < 0)
        wald = Projection.of(nodes, projection.restriction).wald
        guard = np.clip(5 * posterior.weights @ scipy.special.fdtrc(q, df, wald / q), 1e-100, 1)
        at_sub = self._statistic(sub)
        if not posterior.is_narrow:
            # ML's rho is too low where the truth is high, and the average too high where it is 0.
            at_sub = (at_sub + self._statistic(smaller.typical())) / 2
        return Test("guarded", np.maximum(at_sub, q / scipy.special.fdtri(df, q, guard)), q, df)

    def _statistic(self, sub: Estimate) -> Array:
        """The Gaussian models' L, on the working response of a sub-model's fit.

        Its scale is estimated even where sigma² is 0. Otherwise that bound would make the test
        reject far too seldom.
        """
        df, (explained, total) = self.n - self.glm.U.shape[2], np.zeros((2, *sub.failed.shape))
        score = np.zeros((*sub.failed.shape, self.glm.U.shape[2]))
        for at, mode in self._modes(sub):
            score[at] = mode.residuals @ mode.counts.U
            explained[at] = np.square(score[at] @ mode.root).sum()
            total[at] = mode.residuals @ (mode.residuals / (mode.weights + 1e-300) + mode.u)
        kept = times(sub.root.mT, score @ self.basis.root)
        return df * ratio(explained - dot(kept, kept), total - explained)

    def guarded_test(self, projection: Projection, smaller: Problem, sub: Estimate) -> Test:
        df = self.n - self.glm.U.shape[2]
        # One more factor than for a Gaussian model, since this Wald statistic has ML's sigma².
        statistic = np.maximum(self._statistic(sub), (df / self.n) ** 3 * projection.wald)
        return Test("guarded", statistic, projection.restriction.q, df)

    def stepper(self, start: Array, fall: float, adding: bool) -> Screening:
        def refit(response: int, columns: Array, after: Estimate | None) -> Estimate:
            null = np.eye(len(columns))[:, columns]
            return self.some(np.array([response])).restricted(null, 0.0 * columns).fit(after)

        def expand(response: int, fit: Estimate) -> tuple[Array, Array]:
            root = self.basis.root[0]
            with self.field.lock:
                ((_, mode),) = self._modes(fit, response)
                return mode.residuals @ mode.counts.U @ root, root.T @ mode.information @ root

        return Screening(refit, expand, (self.glm.y.shape[1], len(start)), fall / len(start))
