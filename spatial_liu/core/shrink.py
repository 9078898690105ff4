"""From a fit and a restriction to the test and all eight estimators."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import scipy

from .arrays import Array, dot
from .blend import WEIGHTS, Evidence, blend, weights
from .estimate import Estimate, Problem, Projection, Refittable
from .gaussian import Gaussian
from .liu import Liu
from .restriction import Restriction
from .settings import Settings


@dataclass(frozen=True)
class Test:
    statistic: Array
    pvalue: Array
    wald: Array
    wald_pvalue: Array


@dataclass(frozen=True)
class Shrunk:
    """Leading axes are (D, R). With q = 0 the sub-model is the full model: plain Liu."""

    projection: Projection
    sub_fit: Estimate
    liu: Liu
    sub_liu: Liu
    penalty: Array  # (..., p): the diagonal of the full model's P
    loss: Array  # the same, but over all slopes if P is all zero
    test: Test
    phi: Array  # (..., 7)
    coefs: Array  # (..., 8, p), in the order of ESTIMATORS

    @property
    def fit(self) -> Estimate:
        return self.projection.source

    @property
    def restriction(self) -> Restriction:
        return self.projection.restriction

    @property
    def rhos(self) -> Array:
        """(..., 8): the rho with which each estimator predicts."""
        phi = np.concatenate([np.zeros_like(self.phi[..., :1]), self.phi.clip(0, 1)], axis=-1)
        return blend(self.fit.rho[..., None], self.sub_fit.rho[..., None], phi)

    @property
    def failed(self) -> Array:
        return self.fit.failed | self.sub_fit.failed | ~np.isfinite(self.coefs).all((-1, -2))


def penalty(problem: Problem, estimate: Estimate, kept: Array, settings: Settings) -> Array:
    """The diagonal of P, (..., p)."""
    if settings.penalty == "standardised":
        return problem.spread(estimate) / problem.n * (kept & problem.slopes)
    return 1.0 * (problem.penalisable & (kept | (settings.penalty == "identity")))[None, None]


def loss_weights(problem: Problem, estimate: Estimate, P: Array, settings: Settings) -> Array:
    return P if P.any() else penalty(problem, estimate, problem.penalisable, settings)


def sub_model(
    problem: Problem, projection: Projection, settings: Settings
) -> tuple[Problem, Estimate]:
    """The restricted problem (the full one if nothing is refitted) and its estimate."""
    restriction = projection.restriction
    if not restriction.q:
        return problem, projection.source
    if not settings.refit:
        return problem, projection.estimate
    smaller = cast(Refittable, problem).restricted(restriction.null, restriction.origin)
    return smaller, smaller.fit(projection.source)


def _test(
    problem: Problem, smaller: Problem, sub: Estimate, projection: Projection, kind: str
) -> Test:
    q, wald = projection.restriction.q, projection.wald
    if not q:
        return Test(wald, wald + 1, wald, wald + 1)
    wald_pvalue = scipy.special.chdtrc(q, wald)
    if kind == "wald":
        return Test(wald, wald_pvalue, wald, wald_pvalue)
    assert isinstance(problem, Gaussian)
    assert isinstance(smaller, Gaussian)
    # At one rho, Wald's quadratic form is the rise in the sum of squares.
    df, rise = problem.residual_df, smaller.sse(sub.rho) / problem.sse(sub.rho) - 1
    statistic = np.maximum(np.where(rise > 1e-13, df * rise, 0), (df / problem.n) ** 2 * wald)
    return Test(statistic, scipy.special.fdtrc(q, df, statistic / q), wald, wald_pvalue)


def removed_noise(projection: Projection, loss: Array) -> Array:
    """tr(P Xi)."""
    return projection.source.scale * dot(loss, dot(projection.lost, projection.lost))


def shrink(problem: Problem, fit: Estimate, restriction: Restriction, settings: Settings) -> Shrunk:
    q, kept = restriction.q, restriction.kept
    P = penalty(problem, fit, kept, settings)
    liu = sub_liu = Liu.of(fit, P, settings.d, settings.order)
    projection = Projection.of(fit, restriction)
    smaller, sub_fit = sub_model(problem, projection, settings)
    if q and settings.own_operator:
        sub_P = penalty(problem, sub_fit, kept, settings) if settings.refit else P
        sub_liu = Liu.of(sub_fit, sub_P, settings.d, settings.order)

    test = _test(problem, smaller, sub_fit, projection, settings.test)
    loss = loss_weights(problem, fit, P, settings)
    distance = dot(loss, (fit.coef - sub_fit.coef) ** 2)
    # Below this, L is rounding error, and dividing by it would magnify only that.
    statistic = np.where(test.statistic > 1e-18, test.statistic, 0)
    rejected = test.pvalue < settings.alpha
    phi = weights(Evidence(q, statistic, rejected, removed_noise(projection, loss), distance))
    if not q:
        phi = np.zeros((*phi.shape[:-1], len(WEIGHTS)))

    full, sub = liu(fit.coef)[..., None, :], sub_liu(sub_fit.coef)[..., None, :]
    coefs = np.concatenate([fit.coef[..., None, :], blend(full, sub, phi[..., None])], axis=-2)
    return Shrunk(projection, sub_fit, liu, sub_liu, P, loss, test, phi, coefs)
