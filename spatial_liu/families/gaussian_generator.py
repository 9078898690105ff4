"""New Gaussian responses: the Cholesky-residual bootstrap, and draws from the fitted law."""

from dataclasses import dataclass, field

import numpy as np

from ..numerics.batch import Array, dot, times
from ..numerics.moments import Moments
from ..numerics.precision import Filter, Precision
from ..numerics.schur import SchurComplement
from ..numerics.triangular import TriangularFactor
from .gaussian import GaussianProblem
from .sample import Generator, Sample


def white_noise(rng: np.random.Generator, n: int, size: int, df: float | None) -> Array:
    """(n, size) of unit variance. With ``df``, each column is multivariate t."""
    noise = rng.standard_normal((n, size))
    return noise if df is None else noise * np.sqrt((df - 2) / rng.chisquare(df, size))


@dataclass(frozen=True)
class GaussianGenerator(Generator):
    """Errors are coloured white noise: resampled from ``pool``, or else drawn with ``scale``."""

    sample: Sample
    precision: Precision | SchurComplement  # of the observed sites
    factor: TriangularFactor | Filter  # of every site's precision
    rho: float
    pool: Array | None
    wild: bool  # whether each of the pool stays at its site, with a random sign
    scale: float
    df: float | None
    _design_errors: dict[float, Array] = field(default_factory=dict)  # the same in every batch

    def noise(self, rng: np.random.Generator, size: int) -> Array:
        # The field is drawn on the whole map, and the unobserved sites are then left out.
        n = len(self.sample.y)
        if self.pool is None:
            white = self.scale * white_noise(rng, n, size, self.df)
        else:
            white = self.pool.take(rng.integers(len(self.pool), size=(n, size), dtype=np.uint32))
        if self.wild:
            assert self.pool is not None
            white[self.sample.observed] = self.pool[:, None] * rng.choice(
                [-1, 1], (len(self.pool), size)
            )
        return self.sample.seen(self.factor.colour(white))

    def _mean(self, beta: Array) -> Array:
        return self.sample.seen(self.sample.linear(beta[None]))

    def responses(self, noise: Array, beta: Array) -> Array:
        return self._mean(beta) + noise

    def problem(self, noise: Array, beta: Array) -> GaussianProblem:
        U, basis = self.sample.coordinates
        start = np.broadcast_to(basis.root[0] @ beta, (1, noise.shape[1], len(beta)))
        # Near rho's bound the noise is mostly a level, whose square would swamp the rest.
        if basis.intercept and np.abs(noise[0]).max() > 100 * np.abs(noise[0] - noise[-1]).max():
            level = U[0, :, 0] @ noise
            noise = noise - np.outer(U[0, :, 0], level)
            start = start + np.outer(level, np.eye(len(beta))[0])
        return GaussianProblem.of(U, basis, self.precision, start, noise[None])

    def mean_loss(
        self, target: Array | None, beta: Array, coefs: Array, rhos: Array, conditional: bool
    ) -> Array:
        U, basis = self.sample.coordinates
        if target is None:
            target = self.sample.seen(self.sample.y)[:, None] - self._mean(beta)
        columns = U, target[None]
        if conditional:
            moments = self.precision.error_moments(columns, rhos, self.rho, self._design_errors)
        else:
            moments = Moments.polynomial([columns], [columns], 0.0)
        xx, xy, yy = moments.at(rhos[None])
        miss = (beta - coefs) @ basis.root[0].T
        return (yy + dot(miss, 2 * xy + times(xx, miss)))[0] / U.shape[1]

    @property
    def working_size(self) -> int:
        _, n, p = self.sample.coordinates[0].shape
        return 4 * n + 16 * p * p + 100 * p
