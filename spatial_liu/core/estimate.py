"""What shrinkage needs from a fit, whatever model made it."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from .arrays import Array, dot, times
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


class Problem(Protocol):
    """A batch of data, ready to be fitted."""

    @property
    def n(self) -> int: ...

    @property
    def slopes(self) -> Array:
        """(p,) bool: the coefficients that the default penalty may shrink."""

    @property
    def penalisable(self) -> Array:
        """(p,) bool: the slopes and the intercept."""

    def spread(self, estimate: Estimate) -> Array:
        """Cjj - C0j²/C00 for every column, with C taken at this estimate."""


class Refittable(Problem, Protocol):
    def fit(self, after: Estimate | None = None) -> Estimate:
        """``after`` is a related fit, whose work may be reused."""

    def restricted(self, null: Array, origin: Array) -> Self:
        """The same data with coefficients origin + null · g; null is (D, p, m) or (p, m)."""

    def some(self, responses: Array) -> Self: ...

    def for_comparison(self) -> Self:
        """Set up for many fits whose likelihoods can be compared."""

    @property
    def cells(self) -> int:
        """Roughly how many numbers a fit of one design holds at once."""


@dataclass(frozen=True)
class Projection:
    """An estimate moved onto a restriction along its own covariance."""

    source: Estimate
    restriction: Restriction
    lost: Array  # (..., p, q): scale · lost lost' is the covariance that the restriction removes
    axes: Array  # (..., m, q), orthonormal, with lost = root · axes
    distance: Array  # (..., q), so that the move is -lost · distance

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
    def estimate(self) -> Estimate:
        kept = self.restriction.kept
        coef = np.where(kept, self.source.coef - times(self.lost, self.distance), 0.0)
        root = (self.source.root - self.lost @ self.axes.mT) * kept[:, None]
        return replace(
            self.source, coef=coef, root=root, loglik=np.nan * self.source.loglik, peak=None
        )
