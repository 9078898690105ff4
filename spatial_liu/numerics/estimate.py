"""Coefficients with their covariance, and their projection on a restriction."""

from dataclasses import dataclass, replace

import numpy as np

from .batch import Array, dot, times
from .optimise import Peak
from .restriction import Restriction


@dataclass(frozen=True)
class Estimate:
    """Coefficients with covariance scale · root root'. Leading axes are (D, R)."""

    coef: Array  # (..., p)
    root: Array  # (..., p, m): root root' is C⁻¹, or N(N'CN)⁻¹N' under a restriction
    scale: Array  # s²
    loglik: Array
    rho: Array  # 0 for a model without one
    failed: Array
    peak: Peak | None = None

    @property
    def covariance(self) -> Array:
        return self.scale[..., None, None] * (self.root @ self.root.mT)

    @property
    def std_errors(self) -> Array:
        return np.sqrt(self.scale[..., None] * dot(self.root, self.root))


@dataclass(frozen=True)
class Projection:
    """An estimate moved onto a restriction along its own covariance."""

    source: Estimate
    restriction: Restriction
    removed_cov_root: Array  # (..., p, q): of the covariance that the restriction removes
    axes: Array  # (..., m, q), orthonormal, with removed_cov_root = root · axes
    distance: Array  # (..., q), so that the move is -removed_cov_root · distance

    @classmethod
    def of(cls, source: Estimate, restriction: Restriction) -> "Projection":
        axes, triangle = np.linalg.qr((restriction.H @ source.root).mT)
        violation = source.coef @ restriction.H.T - restriction.h
        distance = times(np.linalg.inv(triangle).mT, violation)
        return cls(source, restriction, source.root @ axes, axes, distance)

    @property
    def wald(self) -> Array:
        return dot(self.distance, self.distance) / self.source.scale

    @property
    def coef(self) -> Array:
        moved = self.source.coef - times(self.removed_cov_root, self.distance)
        return np.where(self.restriction.kept, moved, 0.0)

    @property
    def estimate(self) -> Estimate:
        kept, coef = self.restriction.kept, self.coef
        root = (self.source.root - self.removed_cov_root @ self.axes.mT) * kept[:, None]
        return replace(
            self.source, coef=coef, root=root, loglik=np.nan * self.source.loglik, peak=None
        )
