"""One map of counts: predictions, smoothed risks, residuals and new responses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..errors import InputError, SeparationError
from ..numerics.batch import Array, dot
from ..numerics.estimate import Estimate
from ..numerics.latent_field import LatentField
from ..numerics.mixtures import NormalMixture, normal_average
from ..numerics.triangular import TriangularFactor
from .count_laws import CountLaw
from .count_posterior import Node
from .count_problem import CountProblem
from .glm_sample import GLMSample
from .laplace import Counts, Mode
from .laplace_search import variance_at
from .problem import CovType, Method
from .sample import Band, Generator, Noise, Risks, Rows, Sample, distinct_estimates

NO_COLUMNS = np.empty(0)


@dataclass(frozen=True, eq=False)
class CountSample(Sample):
    score: ClassVar[str] = "root_deviance"

    law: CountLaw
    field: LatentField
    trials: Array  # (n,)
    exposure_in_offset: bool  # whether a risk leaves the offset out

    @cached_property
    def _without_field(self) -> GLMSample:
        shares = self.y / np.where(self.observed, self.trials, 1)
        rows = shares, self.X, self.offset, self.observed, self.intercept
        return GLMSample(*rows, self.law, self.trials)

    @cached_property
    def problem(self) -> CountProblem:
        return CountProblem(self.law, self.field, self.observed, self._without_field.problem)

    @property
    def measure(self) -> str:
        return f"{type(self.law).__name__} counts in {self.seen(self.trials).sum():.0f} trials"

    @property
    def rho_range(self) -> tuple[float, float]:
        return 0.0, self.field.high

    def allows(self, rho: float) -> bool:
        return rho < self.field.high

    @property
    def extends(self) -> bool:
        return self.exposure_in_offset

    @property
    def ratio(self) -> str | None:
        return self.law.ratio

    def given(self, counts: Counts, coef: Array) -> Counts:
        """With these coefficients' trend for their offset, and no columns."""
        trend = self.problem.on_map(self.seen(self.X @ coef + self.offset))
        return replace(counts, offset=trend, U=counts.U[:, :0])

    def _field_from_others(self, coef: Array, rho: float) -> tuple[Array, Array]:
        """Its mean and variance at each site, under the sigma² that suits these estimates."""
        counts, summit = self.given(self.problem.counts(), coef), self.problem.summit
        if rho != summit.rho or not np.array_equal(coef, self.problem.estimate.coef[0, 0]):
            summit = variance_at(counts, rho, summit)
        with self.field.lock:
            means, variances = Mode(
                counts, NO_COLUMNS, summit.sigma2, rho, summit.linear
            ).from_others()
        return means - counts.offset, variances

    def _sizes(self, rows: Rows) -> Array | float:
        if rows.trials is not None:
            return rows.trials
        return self.trials if rows.on_map else 1.0

    def predict(self, rows: Rows, coef: Array, rho: float, conditional: bool) -> Array:
        """A row that is not on the map has one trial, unless it brings its own."""
        trend = rows.X @ coef + rows.offset
        if not conditional:
            return self._sizes(rows) * self.law.mean(trend)
        field, variances = self._field_from_others(coef, rho)
        return self._sizes(rows) * normal_average(self.law.mean, trend + field, variances)

    def _law_at(self, node: Node, rows: Rows, conditional: bool) -> tuple[Array, Array]:
        """The mean and variance of each row's linear predictor, at one sigma² and rho."""
        problem, to_coef = self.problem, self.problem.basis.to_coef[0]
        counts, U = problem.counts(), rows.X @ to_coef
        trend, spread = U @ node.theta + rows.offset, U @ node.root
        mode = node.again(counts)
        if not conditional:
            field = node.sigma2 * self.field.prior_variances(node.rho)
            if not rows.on_map:
                return trend, field.mean() + dot(spread, spread)
            # The error of beta holds the part of the field that looks like X.
            shared = (counts.U - mode.loads) @ node.root
            return trend, field + dot(spread, spread - 2 * shared)
        # The field is estimated on the fitted rows, so that changed rows move the trend alone.
        means, variances = mode.from_others(node.variances)
        own, added = mode.loads @ node.root, spread - counts.U @ node.root
        means += node.linear - mode.linear + trend - counts.trend(node.theta)
        return means, variances + dot(added, added + 2 * own)

    def band(
        self,
        rows: Rows,
        coef: Array,
        rho: float,
        conditional: bool,
        *,
        fit: Estimate,
        method: Method,
        cov_type: CovType,
        alpha: float,
    ) -> Band:
        """For a site's own mean, which its count scatters about."""

        def centre(coef: Array, rho: float) -> Array:
            field = self._field_from_others(coef, rho)[0] if conditional else 0.0
            return rows.X @ coef + rows.offset + field

        posterior, law, sizes = self.problem.posterior(cov_type), self.law, self._sizes(rows)
        with self.field.lock:
            laws = [self._law_at(node, rows, conditional) for node in posterior.nodes]
        means, variances = np.swapaxes(laws, 0, 1)
        linear, own = centre(coef, rho), centre(fit.coef[0, 0], fit.rho.item())
        mixture = NormalMixture(posterior.weights, means - own + linear, variances.clip(1e-300))
        half, mean = mixture.reach(linear, alpha), mixture.average(law.mean)
        error = np.sqrt((mixture.average(lambda x: law.mean(x) ** 2) - mean**2).clip(0))
        ends = (sizes * law.mean(linear + side * half) for side in (-1, 1))
        return Band(self.predict(rows, coef, rho, conditional), sizes * error, *ends)

    @property
    def _exposure(self) -> Array:
        exposure = self.trials * (np.exp(self.offset) if self.exposure_in_offset else 1.0)
        return np.where(self.observed, exposure, np.nan)

    @property
    def raw_risks(self) -> Array:
        return self.y / self._exposure

    def risks(self, coef: Array, cov_type: CovType, threshold: float | None, alpha: float) -> Risks:
        problem, law = self.problem, self.law
        posterior, own = problem.posterior(cov_type), problem.estimate.coef[0, 0]
        if threshold is None:
            overall = self.seen(self.y).sum() / self.seen(self._exposure).sum()
            # An offset of expected counts makes risks relative ones; any other makes them rates.
            is_relative = self.exposure_in_offset and self.offset.any() and 0.8 < overall < 1.25
            threshold = 1.0 if is_relative else float(overall)
        with np.errstate(all="ignore"):
            limit = law.link(np.array(threshold))
        if not np.isfinite(limit):
            raise InputError(
                f"threshold={threshold:g} is not a {law.risk} that a site can lie on either side "
                "of. Pass another, or leave it out for the map's overall level."
            )
        counts, blind = problem.counts(), ~self.observed
        shift = np.zeros(len(self.y))
        if not np.array_equal(coef, own):
            with self.field.lock:
                known = NO_COLUMNS, *posterior.typical, problem.summit.linear
                shift = np.subtract(
                    *(Mode(self.given(counts, x), *known).linear for x in (coef, own))
                )
        shift[blind] += self.X[blind] @ (coef - own)
        # The modes hold the offset at the observed sites only.
        shift += -counts.offset if self.exposure_in_offset else self.offset - counts.offset
        mixture = posterior.linear(shift)
        if blind.any():
            # An unobserved site has no row in the fit: add its trend, and the doubt about that.
            with self.field.lock:
                for k, node in enumerate(posterior.nodes):
                    U, loads = self.X[blind] @ problem.basis.to_coef[0], node.again(counts).loads
                    spread, shared = U @ node.root, loads[blind] @ node.root
                    mixture.means[k, blind] += U @ node.theta
                    mixture.variances[k, blind] += dot(spread, spread + 2 * shared)
        lower, upper = (law.mean(mixture.quantile(share)) for share in (alpha / 2, 1 - alpha / 2))
        estimate, exceedance = mixture.average(law.mean), mixture.above(limit)
        return Risks(law.risk, threshold, self.raw_risks, estimate, lower, upper, exceedance)

    def whitened(self, coef: Array, rho: float) -> Array:
        """Each count less its prediction from the others, over the standard error of that."""
        field, variances = self._field_from_others(coef, rho)
        law, trials = self.law, self.seen(self.trials)
        given = self.seen(self.X @ coef + self.offset + field), self.seen(variances)
        mean = normal_average(law.mean, *given)
        within = normal_average(lambda x: law.variance(law.mean(x)), *given)
        between = (normal_average(lambda x: law.mean(x) ** 2, *given) - mean**2).clip(0)
        return (self.seen(self.y) / trials - mean) / np.sqrt(within / trials + between + 1e-300)

    def loss(self, predicted: Array) -> Array:
        return self.law.deviance(self.y[:, None], predicted, self.trials[:, None])

    def generator(self, fit: Estimate, noise: Noise, df: float | None = None) -> Generator:
        if df is not None:
            raise InputError("This model's field is drawn from the normal law. Leave out df=.")
        # Maximum likelihood makes sigma² too small where there are many columns.
        known = self.problem.sigma2(fit), fit.rho.item()
        sigma2, rho = (
            self.problem.posterior("small-sample").typical if noise == "calibrated" else known
        )
        return CountGenerator(self, TriangularFactor(self.field.precision.matrix(rho)), sigma2, rho)

    def contains_errors_of(self, other: Sample) -> bool:
        if not isinstance(other, CountSample):
            return False
        mine, theirs = (each.field.precision.matrix(0.1) for each in (self, other))
        same_trials = np.array_equal(self.seen(self.trials), other.seen(other.trials))
        return same_trials and abs(mine - theirs).max() <= 1e-9 * self.field.unit

    def no_maximum(self, fit: Estimate, names: tuple[str, ...], response: str) -> InputError:
        plain = self.problem.glm.fit()
        if plain.failed.any():
            return self._without_field.no_maximum(plain, names, response)
        return SeparationError(
            f"The likelihood has no maximum: sigma2 grows without end, as when nearly all of "
            f"{response} is zero or equal to its trials. Merge areas or periods for larger counts."
        )


@dataclass(frozen=True)
class CountGenerator(Generator):
    """The noise is a field and uniform numbers, so that one draw serves any coefficients."""

    sample: CountSample
    factor: TriangularFactor
    sigma2: float
    rho: float

    def noise(self, rng: np.random.Generator, size: int) -> Array:
        shape = len(self.sample.y), size
        field = np.sqrt(self.sigma2) * self.factor.colour(rng.standard_normal(shape))
        return np.stack([self.sample.seen(field), self.sample.seen(rng.random(shape))])

    def responses(self, noise: Array, beta: Array) -> Array:
        sample = self.sample
        means = sample.law.mean(sample.seen(sample.linear(beta[None])) + noise[0])
        trials = sample.seen(sample.trials)[:, None]
        return np.round(trials * sample.law.draw(noise[1], means, trials))

    def problem(self, noise: Array, beta: Array) -> CountProblem:
        own = self.sample.problem
        y = np.ascontiguousarray(self.responses(noise, beta).T / own.glm.repeats)
        return replace(own, glm=replace(own.glm, y=y[None]))

    def mean_loss(
        self, target: Array | None, beta: Array, coefs: Array, rhos: Array, conditional: bool
    ) -> Array:
        """The mean deviance."""
        problem = self.sample.problem if target is None else self.problem(target, beta)
        losses = np.empty(coefs.shape[:2])
        for replicate, (own, rho) in enumerate(zip(coefs, rhos, strict=True)):
            distinct, back = distinct_estimates(own, rho)
            found = self._deviances(problem.counts(0, replicate), distinct, conditional)
            losses[replicate] = np.array(list(found))[back]
        return losses

    def _deviances(self, counts: Counts, estimates: Array, conditional: bool) -> Iterator[float]:
        """For rows of coefficients and rho. Each is told a site's variance given its neighbours."""
        sample, field, near = self.sample, self.sample.field, None
        trials, variance = sample.seen(sample.trials), self.sigma2 / field.mean_diagonal(self.rho)
        for *coef, rho in estimates:
            given = sample.given(counts, np.array(coef))
            linear, variances = given.offset, np.zeros(field.n)
            if conditional:
                known = variance * field.mean_diagonal(rho), rho, linear if near is None else near
                with field.lock:
                    mode = Mode(given, NO_COLUMNS, *known, tolerance=1e-4)
                    (linear, variances), near = mode.from_others(), mode.linear
            predicted = trials * sample.seen(normal_average(sample.law.mean, linear, variances))
            observed = np.round(trials * sample.seen(counts.y))
            yield sample.law.deviance(observed, predicted, trials).mean()

    @property
    def working_size(self) -> int:
        # Each replicate is a fit of its own, so small chunks cost nothing and spread better.
        n, p = self.sample.X.shape
        return max(n * (12 + p) + 16 * p * p, 60_000)
