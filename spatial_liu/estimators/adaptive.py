"""The adaptive estimator: d·b + (1 - d)·(ridge estimators, averaged as the data weigh them)."""

from dataclasses import dataclass

import numpy as np

from ..families.problem import Inference
from ..numerics.batch import Array, diagonal, dot, ratio, times
from ..numerics.estimate import Estimate
from ..numerics.quantiles import critical_value
from .adaptive_prior import Hypothesis, Prior
from .fits import Fits
from .propagation import Posterior, propagate
from .protocol import Estimator, Shrunk
from .standardised import Standardised

# Liu's C_L rule has 1. Stein's estimator keeps its guarantee with up to 2.
TOLERANCE = 1.25
WORST_LEVEL = 1.5  # times alpha: an interval contains b's own at that level


@dataclass(frozen=True)
class AdaptiveFit:
    """What the estimator did. Arrays begin with the batch's axes, written ``...`` here.

    Attributes
    ----------
    gls : Estimate
        b, at the rho with which the estimator predicts.
    ridge : ndarray, (..., p)
        The averaged ridge estimator, which is a posterior mean.
    posterior_sd : ndarray, (..., p)
    d : ndarray, (...)
        The weight on b. It is 0 unless ``ridge`` moved further than noise explains.
    insistence : ndarray, (..., p)
        For a suspect column, the share of the effect that the data give it, with the other
        columns shrunk, that survives its own shrinkage; above ½ the data insist on it. It is 0
        if the effect is within two posterior standard deviations of 0, and NaN for other columns.
    trusted : ndarray of bool, (p,)
        The slopes that a sub-model leaves free.
    """

    gls: Estimate
    ridge: Array
    posterior_sd: Array
    d: Array
    insistence: Array
    trusted: Array

    @classmethod
    def of(cls, fits: Fits) -> "AdaptiveFit":
        hypothesis, nodes = Hypothesis.of(fits.restriction, fits.slopes), fits.rho_nodes
        gls, rows, df = fits.at_mean_rho, hypothesis.rows, fits.problem.scale_df
        suspect = (hypothesis.H @ rows).any(axis=0)
        trusted, insistence = fits.slopes & ~suspect, np.full(gls.coef.shape, np.nan)
        if not len(rows):
            return cls(
                gls, gls.coef, gls.std_errors, np.ones(gls.coef.shape[:-1]), insistence, trusted
            )

        fit, prior, posterior = _averaged(gls, hypothesis, fits.n, df)
        if nodes is not None:
            # The shrunken model has more degrees of freedom left, and so knows rho better.
            gls = nodes.fit(nodes.log_weight_under(rows, *_normal_prior(fit, prior, posterior)))
            fit, prior, posterior = _averaged(gls, hypothesis, fits.n, df)

        moved = dot(posterior.residual, posterior.residual) / posterior.sigma2
        d = 1 - TOLERANCE * ratio(diagonal(posterior.removed).sum(-1), moved)
        d = np.clip(d, fits.problem.least_d, 1)
        variance = dot(gls.root, gls.root) - dot(fit.to_beta @ posterior.removed, fit.to_beta)
        sd = fit.s * np.sqrt(posterior.sigma2[..., None] * np.maximum(variance, 0))
        q = len(hypothesis.h)
        loadings = (rows**2).T @ prior.directions[..., -q:] ** 2
        shares = ratio(times(loadings, posterior.retained[..., -q:]), loadings.sum(-1))
        ridge = fit.beta(posterior.residual)
        insistence[..., suspect] = (shares * (np.abs(ridge) > 2 * sd))[..., suspect]
        return cls(gls, ridge, sd, d, insistence, trusted)

    @property
    def coef(self) -> Array:
        return self.ridge + self.d[..., None] * (self.gls.coef - self.ridge)

    def interval(self, alpha: float, b: Array, inference: Inference) -> tuple[Array, Array]:
        """For one fit: b's own interval or, for a trusted slope, that of the point halfway to b.

        The posterior's interval is shorter, but holds its level only on average over the prior.
        """
        variance, at_rho = diagonal(inference.covariance), self.gls.std_errors**2
        # The error of b is the posterior mean's, plus a part that is independent of it.
        halfway = self.posterior_sd**2 + (at_rho - self.posterior_sd**2) / 4
        halfway += np.maximum(variance - at_rho, 0)  # from not knowing rho
        centre = np.where(self.trusted, (self.coef + self.gls.coef) / 2, b)
        spread = np.sqrt(np.where(self.trusted, halfway, variance))
        half = critical_value(alpha, inference.df) * spread
        # A kept slope with a near copy among the suspects can be biased by more than that allows.
        least = critical_value(min(WORST_LEVEL * alpha, 1), inference.df) * np.sqrt(variance)
        return np.minimum(centre - half, b - least), np.maximum(centre + half, b + least)


def _averaged(
    gls: Estimate, hypothesis: Hypothesis, n: float, df: float
) -> tuple[Standardised, Prior, Posterior]:
    fit = Standardised.of(gls, hypothesis.rows, hypothesis.levels)
    prior = Prior.of(fit, hypothesis, n)
    y = times(fit.columns, fit.coef - prior.centre) / fit.s
    return fit, prior, propagate(y, fit.columns @ prior.directions, prior.blocks, prior.start, df)


def _normal_prior(
    fit: Standardised, prior: Prior, posterior: Posterior
) -> tuple[Array, Array, Array]:
    """The mean, the covariance over sigma² and the surplus of the sites, for rows·beta."""
    back = np.linalg.inv(fit.metric)
    directions = back @ prior.directions
    mean = times(back, prior.centre) + fit.s * times(directions, posterior.site_mean)
    covariance = (directions * posterior.site_variance[..., None, :]) @ directions.mT
    return mean, covariance, fit.s[..., 0] ** 2 * posterior.surplus


def _estimate(fits: Fits) -> Shrunk:
    fit = fits.shared(AdaptiveFit.of)
    return Shrunk(fit.coef, fit.gls.rho)


def _interval(fits: Fits, alpha: float) -> tuple[Array, Array]:
    inference = fits.problem.inference(fits.full, "small-sample")
    return fits.shared(AdaptiveFit.of).interval(alpha, fits.coef, inference)


ADAPTIVE = Estimator(
    "adaptive",
    _estimate,
    "Liu's estimator with the penalties that the data favour",
    interval=_interval,
    version=1,
)
