"""One data set under a generalised linear model: predictions, residuals and new responses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import InputError, SeparationError
from ..inputs.names import listed
from ..numerics.batch import Array, dot, row_blocks
from ..numerics.estimate import Estimate
from ..numerics.quantiles import critical_value
from .distributions import Distribution
from .glm import GLMProblem
from .problem import CovType, Method
from .sample import Band, Generator, Noise, Rows, Sample


@dataclass(frozen=True, eq=False)
class GLMSample(Sample):
    distribution: Distribution
    repeats: Array | None  # how many observations each row stands for

    @cached_property
    def problem(self) -> GLMProblem:
        U, basis = self.coordinates
        y, offset = (self.seen(values)[None, None] for values in (self.y, self.offset))
        repeats = None if self.repeats is None else self.seen(self.repeats)
        return GLMProblem(self.distribution, basis, U, y, offset, repeats)

    @property
    def measure(self) -> str:
        return type(self.distribution).__name__

    @property
    def ratio(self) -> str | None:
        return self.distribution.ratio

    def predict(self, rows: Rows, coef: Array, rho: float, conditional: bool) -> Array:
        return self.distribution.mean(rows.X @ coef + rows.offset)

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
        """For the mean, not for a response."""
        law, linear = self.distribution, rows.X @ coef + rows.offset
        covariance = self.problem.inference(fit, cov_type).covariance
        error = np.sqrt(dot(rows.X @ covariance, rows.X))
        mean, half = law.mean(linear), critical_value(alpha) * error
        ends = law.mean(linear - half), law.mean(linear + half)
        return Band(mean, law.variance(mean) * error, *ends)

    def _means_and_variances(self, coef: Array) -> tuple[Array, Array]:
        mean = self.seen(self.predict(self.rows, coef, 0.0, False))
        return mean, np.maximum(self.distribution.variance(mean), 1e-300)

    def whitened(self, coef: Array, rho: float) -> Array:
        """Pearson's residuals."""
        mean, variance = self._means_and_variances(coef)
        return (self.seen(self.y) - mean) * np.sqrt(self.problem.weighted(1 / variance))

    def independent_design(self, fit: Estimate) -> Array:
        variance = self._means_and_variances(fit.coef[0, 0])[1]
        return self.coordinates[0][0] * np.sqrt(self.problem.weighted(variance))[:, None]

    def loss(self, predicted: Array) -> Array:
        squares = super().loss(predicted)
        if self.repeats is None:
            return squares
        return squares * (self.repeats / self.seen(self.repeats).mean())[:, None]

    def generator(self, fit: Estimate, noise: Noise, df: float | None = None) -> Generator:
        if df is not None:
            raise InputError("This model has no errors to draw from a t law. Leave out df=.")
        return GLMGenerator(self)

    def contains_errors_of(self, other: Sample) -> bool:
        if not isinstance(other, GLMSample):
            return False
        mine, theirs = (1.0 if each.repeats is None else each.repeats for each in (self, other))
        return bool(np.all(mine == theirs))

    def no_maximum(self, fit: Estimate, names: tuple[str, ...], response: str) -> InputError:
        # Along a separating direction the information dies, so its columns' errors explode.
        blur = fit.std_errors[0, 0] * self.seen(self.X).std(axis=0)
        culprits = listed(np.array(names)[blur >= 0.1 * blur.max()])
        return SeparationError(
            f"The fit did not converge because of separation: {culprits} can predict "
            f"{response} perfectly for some rows. Remove such columns, or merge rare levels."
        )


@dataclass(frozen=True)
class GLMGenerator(Generator):
    """The noise is uniform, so that one draw serves any coefficients."""

    sample: GLMSample

    def noise(self, rng: np.random.Generator, size: int) -> Array:
        return rng.random((self.sample.observed.sum(), size))

    def _means(self, coefs: Array) -> Array:
        return self.sample.distribution.mean(self.sample.seen(self.sample.linear(coefs)))

    def responses(self, noise: Array, beta: Array) -> Array:
        repeats = self.sample.problem.repeats
        whole = None if repeats is None else np.maximum(repeats.round(), 1)[:, None]
        return self.sample.distribution.draw(noise, self._means(beta[None]), whole)

    def problem(self, noise: Array, beta: Array) -> GLMProblem:
        y = np.ascontiguousarray(self.responses(noise, beta).T, dtype=float)
        return replace(self.sample.problem, y=y[None])

    def mean_loss(
        self, target: Array | None, beta: Array, coefs: Array, rhos: Array, conditional: bool
    ) -> Array:
        """Squared error, which for two levels is the Brier loss."""
        own = self.sample.problem
        y = own.y[0].T if target is None else self.responses(target, beta)
        X, offset = (self.sample.seen(x) for x in (self.sample.X, self.sample.offset))
        weights, total = own.weighted(np.full(len(X), 1 / own.n)), np.zeros(coefs.shape[:2])
        for rows in row_blocks(len(X)):
            for k, each in enumerate(coefs.swapaxes(0, 1)):
                means = own.distribution.mean(each @ X[rows].T + offset[rows])
                total[:, k] += (y[rows].T - means) ** 2 @ weights[rows]
        return total

    @property
    def working_size(self) -> int:
        _, n, p = self.sample.coordinates[0].shape
        return 8 * n + 16 * p * p + 100 * p
