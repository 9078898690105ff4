"""The values of rho that a likelihood supports, and a rule for averaging over them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .batch import Array
from .interval import REACH, SPACING, Interval
from .lanczos import quadrature
from .optimise import PLATEAU, Likelihood, Peak, logdet_near

NEGLIGIBLE = 10.0  # a fall in log weight
LARGEST_RATIO = 10.0


def reach_prior(share: Array) -> Array:
    """The density of rho over its upper bound, for tests and intervals of the coefficients.

    It is nearly flat in the log of the distance to the bound, as the reach of the dependence is.
    A uniform one understates the errors of smooth columns when rho is high.
    """
    return 1 / (1.02 - share)


def support(
    curve: Callable[[Array], Array], nodes: Array, step: float, fall: float, reach: float = REACH
) -> tuple[Array, Array]:
    """Extend evenly spaced t until every curve, (R, K), lies ``fall`` below its highest value."""
    values = curve(nodes)
    while True:
        is_high = (values > values.max(axis=1, keepdims=True) - fall).any(axis=0)
        ahead = step * np.arange(1, 2 + len(nodes) // 8)
        below, above = (nodes[0] - ahead[::-1])[: len(ahead) * is_high[0]], nodes[-1] + ahead
        below, above = below[below >= -reach], above[(above <= reach) & is_high[-1]]
        if not len(below) + len(above):
            return nodes, values
        new = curve(np.r_[below, above])
        nodes = np.r_[below, nodes, above]
        values = np.hstack([new[:, : len(below)], values, new[:, len(below) :]])


@dataclass(frozen=True)
class RhoAverage:
    """Nodes in t, and weights that sum to 1."""

    interval: Interval
    t: Array
    weights: Array

    @classmethod
    def of(cls, likelihood: Likelihood, peak: Peak, scan: bool, uniform: bool) -> "RhoAverage":
        """In proportion to the likelihood, times `reach_prior` unless the prior is ``uniform``.

        ``peak`` is that of a fit. Where the interval is cheap to ``scan``, no peak is missed.
        """
        error, logdet = peak.error_in_t, logdet_near(likelihood.logdet, peak, peak.rho.item())
        interval = peak.interval if peak.is_narrow else likelihood.logdet.interval()
        top = float(np.clip(interval.t(peak.rho.item()), -PLATEAU, PLATEAU))
        # The trapezoidal rule is exact to many digits with one node to a standard error.
        step = min(error, SPACING if scan else 1.0)
        if step >= SPACING:
            step = SPACING * (step // SPACING)
            top = step * round(top / step)

        def log_weight(t: Array) -> Array:
            rho = interval.rho(t)
            prior = 1 if uniform else reach_prior(rho / interval.high)
            return likelihood(rho[None, None], logdet)[0] + np.log(prior * interval.slope(t))

        nodes = top + step * (np.arange(-48, 49) if scan else np.arange(-3, 4))
        t, (values,) = support(log_weight, nodes[np.abs(nodes) <= REACH], step, NEGLIGIBLE)
        weights = np.exp(values - values.max())
        kept = weights > np.exp(-2 * NEGLIGIBLE)
        return cls(interval, t[kept], weights[kept] / weights[kept].sum())

    @property
    def spread(self) -> float:
        """The standard deviation of t."""
        return float(np.sqrt(self.weights @ (self.t - self.weights @ self.t) ** 2))

    @property
    def rho(self) -> Array:
        return self.interval.rho(self.t)

    def away(self, deviations: Array) -> Array:
        """The rho that lie so many standard deviations from the mean of t."""
        return self.interval.rho((self.weights @ self.t + deviations * self.spread).clip(-16, 16))

    def root_of(self, roots: Array) -> Array:
        """A root (m, K·m) of the average of the covariances with these roots, (K, m, m).

        At the bound an intercept has infinite variance while REML's likelihood stays finite, so
        the plain average would diverge. In no direction does a node count for more than
        LARGEST_RATIO times the variance at the median; a slope's seldom comes near that.
        """
        median = roots[np.searchsorted(np.cumsum(self.weights), 0.5)]
        relative = np.linalg.inv(median) @ roots
        excess = relative @ relative.mT - np.eye(len(median))
        if (wide := np.linalg.norm(excess, axis=(1, 2)) > LARGEST_RATIO - 1).any():
            axes, lengths, _ = np.linalg.svd(relative[wide])
            relative[wide] = axes * np.minimum(lengths, np.sqrt(LARGEST_RATIO))[:, None]
        return median @ np.hstack(list(relative * np.sqrt(self.weights)[:, None, None]))

    def refined(self) -> "RhoAverage":
        """With the mass of each node spread between nodes, for quantiles of functions of rho."""
        logs, places = np.log(self.weights), np.arange(len(self.t))
        fine = np.linspace(0, places[-1], max(len(places), 64))
        left, share = np.minimum(fine.astype(int), places[-1] - 1), fine % 1
        bend = np.pad(np.diff(logs, 2), 1, mode="edge") if len(logs) > 2 else 0 * logs
        curved = (
            np.interp(fine, places, logs)
            - np.interp(left + 0.5, places, bend) * share * (1 - share) / 2
        )
        weights = np.exp(curved)
        kept = weights > 1e-5 * weights.max()
        return RhoAverage(
            self.interval,
            np.interp(fine, places, self.t)[kept],
            weights[kept] / weights[kept].sum(),
        )

    def reduced(self) -> "RhoAverage":
        """A Gauss rule with a few nodes, for averaging what costs a pass over the map."""
        centre = self.weights @ self.t
        count = 1 if self.spread < 0.1 else 2 if self.spread < 0.25 else 4
        shifts, weights = quadrature((self.t - centre).__mul__, np.sqrt(self.weights), count)
        return RhoAverage(self.interval, centre + shifts, weights)
