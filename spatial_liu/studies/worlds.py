"""Draw new responses on a sample's own design and graph, and score predictions of them."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array, dot, times
from ..core.estimate import Estimate
from ..core.gaussian import Gaussian
from ..core.logistic import Logistic
from ..core.moments import Moments
from ..core.sample import GaussianSample, LogisticSample, Sample
from ..core.triangular import TriangularFactor


def white_noise(rng: np.random.Generator, n: int, size: int, df: float | None) -> Array:
    """(n, size) of unit variance. With ``df``, each column is multivariate t."""
    noise = rng.standard_normal((n, size))
    return noise if df is None else noise * np.sqrt((df - 2) / rng.chisquare(df, size))


@dataclass(frozen=True)
class GaussianWorld:
    """Errors are coloured white noise: resampled from ``pool``, or else drawn with ``scale``."""

    sample: GaussianSample
    reml: bool
    factor: TriangularFactor
    pool: Array | None
    scale: float
    df: float | None

    def noise(self, rng: np.random.Generator, size: int) -> Array:
        n = len(self.factor.order)
        if self.pool is None:
            return self.factor.colour(self.scale * white_noise(rng, n, size, self.df))
        return self.factor.colour(self.pool.take(rng.integers(n, size=(n, size), dtype=np.uint32)))

    def problem(self, noise: Array, beta: Array) -> Gaussian:
        U, basis = self.sample.coordinates
        start = np.broadcast_to(basis.root[0] @ beta, (1, noise.shape[1], len(beta)))
        problem = Gaussian.of(U, basis, self.sample.seen_precision, start, noise[None])
        return replace(problem, reml=self.reml, many=True)

    def squared_error(
        self, target: Array | None, beta: Array, coefs: Array, rhos: Array, conditional: bool
    ) -> Array:
        """Mean over sites, (R, 8). The target is X·beta + noise, or for None the observed y."""
        U, basis = self.sample.coordinates
        columns = U, (self.sample.residuals(beta)[:, None] if target is None else target)[None]
        if conditional:
            moments = self.sample.seen_precision.error_moments(columns)
        else:
            moments = Moments.polynomial([columns], [columns], 0.0)
        xx, xy, yy = moments.at(rhos[None])
        miss = (beta - coefs) @ basis.root[0].T
        return (yy + dot(miss, 2 * xy + times(xx, miss)))[0] / U.shape[1]


@dataclass(frozen=True)
class BernoulliWorld:
    """The noise is uniform, so that one draw serves any coefficients."""

    sample: LogisticSample

    def noise(self, rng: np.random.Generator, size: int) -> Array:
        return rng.random((self.sample.problem.n, size))

    def _chances(self, coefs: Array) -> Array:
        return self.sample.seen(self.sample.trend(coefs))

    def problem(self, noise: Array, beta: Array) -> Logistic:
        return replace(self.sample.problem, y=(noise < self._chances(beta[None])).T[None])

    def squared_error(
        self, target: Array | None, beta: Array, coefs: Array, rhos: Array, conditional: bool
    ) -> Array:
        """The Brier loss."""
        y = (self.sample.problem if target is None else self.problem(target, beta)).y[0].T
        return np.stack(
            [((y - self._chances(each)) ** 2).mean(0) for each in coefs.swapaxes(0, 1)], 1
        )


World = GaussianWorld | BernoulliWorld


def fitted_world(
    sample: Sample, fit: Estimate, reml: bool, noise: str, df: float | None = None
) -> World:
    """``noise`` is "drawn", "residuals", or "calibrated": residuals at the true errors' size."""
    if isinstance(sample, LogisticSample):
        return BernoulliWorld(sample)
    factor, pool = TriangularFactor(sample.seen_precision.matrix(fit.rho.item())), None
    if noise != "drawn":
        pool = factor.whiten(sample.residuals(fit.coef[0, 0]))
        pool -= pool.mean()
        if noise == "calibrated":
            pool *= np.sqrt(len(pool) / sample.problem.residual_df)
    return GaussianWorld(sample, reml, factor, pool, np.sqrt(fit.scale.item()), df)


def replicate_cells(world: World) -> int:
    """Roughly how many numbers one replicate holds at once."""
    _, n, p = world.sample.coordinates[0].shape
    return (4 if isinstance(world, GaussianWorld) else 8) * n + 16 * p * p + 100 * p
