"""Shrinkage, combination and risk for estimates that were made elsewhere."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .core import shrink as engine
from .core.arrays import Array
from .core.combine import Pair
from .core.estimate import Estimate, Projection
from .core.outside import Outside, known_estimate
from .errors import InputError
from .inputs.outside import OutsideFit, bare_fit, coefficient_names, in_order, read_result
from .inputs.terms import as_names
from .options import finite_array, loss_matrix, numbers, settings_for, strict
from .results.combination import Combination, combination
from .results.fit import Fit
from .results.risk import Risk, risk_of
from .results.shrinkage import Shrinkage, as_restriction


def _problem(fit: OutsideFit) -> tuple[Outside, Estimate]:
    penalisable = np.arange(len(fit.names)) < len(fit.names) - fit.has_lag
    scales = np.sqrt(np.abs(np.diag(fit.covariance)))
    try:
        if not np.allclose(
            fit.covariance, fit.covariance.T, rtol=0, atol=1e-3 * np.outer(scales, scales)
        ):
            raise np.linalg.LinAlgError
        return Outside(fit.n, penalisable, fit.intercept_at), known_estimate(
            fit.coef, fit.covariance
        )
    except np.linalg.LinAlgError:
        raise InputError(
            "The covariance of the coefficients is not symmetric positive definite. Check it, "
            "or remove collinear columns and refit."
        ) from None


@strict
def shrink(
    result: Any,
    drop: Any = None,
    *,
    keep: Any = None,
    restrict: Any = None,
    select: str | None = None,
    d: float | str = "opt",
    alpha: float = 0.05,
    almost_unbiased: bool = False,
    convention: str = "default",
) -> Shrinkage:
    """Shrink a spreg or statsmodels fit from its coefficients and their covariance.

    The keywords are those of Fit.shrink. The sub-model is a projection and the test is Wald's.
    A lag model's rho is not penalised but moves with the projection; an error model's lambda
    stays as it is, and is not in ``params``.
    """
    options: dict[str, Any] = {
        "d": d,
        "alpha": alpha,
        "almost_unbiased": almost_unbiased,
        "convention": convention,
    }
    if isinstance(result, Fit):
        return result.shrink(drop, keep=keep, restrict=restrict, select=select, **options)
    fit, settings = read_result(result), settings_for("outside", **options)
    if select is not None:
        raise InputError(
            f"Selection needs to refit the model, and a {fit.title} result cannot be refitted. "
            "Name the sub-model with drop, keep or restrict."
        )
    if fit.has_lag and keep is not None:
        keep = [*as_names(keep, fit), fit.names[-1]]
    (problem, estimate), restriction = _problem(fit), as_restriction(fit, drop, keep, restrict)
    shrunk = engine.shrink(problem, estimate, restriction, settings)
    return Shrinkage(None, None, settings, fit.title, fit.names, problem, shrunk)


def _given(draws: Pair, *_: object) -> Pair:
    return draws


@strict
def combine(
    base: Any,
    competitor: Any,
    covariance: Any = None,
    cross_covariance: Any = None,
    *,
    competitor_covariance: Any = None,
    draws: tuple[Any, Any] | None = None,
    h: Any = None,
    c: float | str | None = None,
    loss: Any = None,
    positive: bool = False,
    convention: str = "default",
) -> Combination:
    """The Stein rule b - c·h·(b - t) for any base b and competitor t.

    Parameters
    ----------
    covariance, cross_covariance : cov(b) and cov(b, t).
    competitor_covariance : cov(t), for the check that cov(b - t) has rank 3 or more.
    draws : bootstrap replicates of b and of t, each (replicates, p). They stand in for any
        covariance that is not given, and allow ``c="bootstrap"``.
    h, c, loss, positive, convention : as in Fit.combine. A coefficient named "Intercept" or
        "const" is left out of the default loss.
    """
    names = coefficient_names(base)
    p, settings = len(names), settings_for("outside", convention)

    def read(name: str, values: Any, shape: tuple[int, ...]) -> Array:
        return finite_array(name, in_order(values, base), shape)

    given = {
        "covariance": covariance,
        "cross_covariance": cross_covariance,
        "competitor_covariance": competitor_covariance,
    }
    blocks = {name: read(name, x, (p, p)) for name, x in given.items() if x is not None}
    if draws is not None:
        if len(draws) != 2 or len(draws[0]) <= p:
            raise InputError(f"draws must be two arrays, each with more than {p} replicates.")
        replicates = [read("draws", each, (len(draws[0]), p)) for each in draws]
        joint = np.cov(np.hstack(replicates).T)
        blocks = (
            dict(zip(given, (joint[:p, :p], joint[:p, p:], joint[p:, p:]), strict=True)) | blocks
        )
    if not {"covariance", "cross_covariance"} <= blocks.keys():
        raise InputError("Pass covariance and cross_covariance, or draws of both estimators.")

    fit = bare_fit(names, read("base", base, (p,)), blocks["covariance"])
    (problem, estimate), noise = _problem(fit), fit.covariance - blocks["cross_covariance"]
    pair = Pair(fit.coef, read("competitor", competitor, (p,)), noise)
    if "competitor_covariance" in blocks:
        whiten = np.linalg.inv(estimate.root[0, 0])
        gap = (
            whiten @ (noise + noise.T - fit.covariance + blocks["competitor_covariance"]) @ whiten.T
        )
        pair = replace(pair, rank=int(np.linalg.matrix_rank(gap, tol=1e-8)))
    loss = (
        engine.penalty(problem, estimate, problem.penalisable, settings)[0, 0]
        if loss is None
        else loss
    )
    resample = None if draws is None else partial(_given, Pair(replicates[0], replicates[1], noise))
    return combination(names, pair, loss_matrix("loss", loss, p), resample, h, c, positive, 0)


@strict
def risk(
    beta: Any,
    covariance: Any,
    drop: Any = None,
    *,
    keep: Any = None,
    restrict: Any = None,
    d: float = 1.0,
    d_sub: float | None = None,
    penalty: Any = None,
    loss: Any = None,
    alpha: float = 0.05,
    almost_unbiased: bool = False,
    delta2: Any = None,
) -> Risk:
    """Bias and risk of every estimator when b ~ N(beta, covariance), with C = covariance⁻¹.

    ``penalty`` is the diagonal of P, by default 1 on the kept coefficients; ``loss`` is by
    default P. The result's ``delta2`` is that of beta; its curves move beta along that line.
    """
    names = coefficient_names(beta)
    p, (d, d_sub) = len(names), numbers("d", [d, d if d_sub is None else d_sub])
    settings = settings_for("outside", "paper", d, alpha, almost_unbiased)
    fit = bare_fit(
        names,
        finite_array("beta", beta, (p,)),
        finite_array("covariance", in_order(covariance, beta), (p, p)),
    )
    restriction = as_restriction(fit, drop, keep, restrict)
    if not restriction.q:
        raise InputError("Risk needs a sub-model. Pass drop, keep or restrict.")
    P = (
        1.0 * restriction.kept
        if penalty is None
        else finite_array("penalty", numbers("penalty", penalty, 0), (p,))
    )
    projection = Projection.of(_problem(fit)[1], restriction)
    loss, P = loss_matrix("loss", P if loss is None else loss, p), P[None, None]
    return risk_of(names, projection, P, P, settings, d_sub, loss, delta2, projection.wald.item())
