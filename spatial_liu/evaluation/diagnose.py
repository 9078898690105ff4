"""Checks of a fit: what is left in its residuals, and how collinear its design is."""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from ..families.problem import Problem
from ..inputs.design import Design
from ..inputs.weights import read_weights
from ..model import Model
from ..numerics.autocorrelation import moran, moran_score
from ..numerics.batch import Array, diagonal, dot, row_standardised
from ..numerics.estimate import Estimate
from ..numerics.quantiles import two_sided
from ..options import ResidualKind
from ..results.base import term_index
from ..results.coefficients import Coefficients
from ..results.diagnostics import Diagnostics
from .site_checks import breusch_pagan, site_table

Residuals = Callable[[ResidualKind], pd.Series]


def _collinearity(problem: Problem, fit: Estimate) -> tuple[Array, float, float]:
    """Variance inflation of the slopes; condition numbers with and without centring."""

    def standardised(centred: bool) -> Array:
        return np.sqrt(diagonal(problem.information(fit, centred))[0, 0])[:, None] * fit.root[0, 0]

    slopes = standardised(centred=True)[problem.slopes]
    centred = np.linalg.cond(slopes) if len(slopes) else np.nan
    return dot(slopes, slopes), float(centred), float(np.linalg.cond(standardised(centred=False)))


def _correlations(design: Design) -> pd.DataFrame:
    first = int(design.intercept)
    names = [design.response, *design.names[first:]]
    columns = np.column_stack([design.y, design.X[:, first:]])[design.observed]
    with np.errstate(invalid="ignore"):
        return pd.DataFrame(np.atleast_2d(np.corrcoef(columns.T)), names, names)


def _moran(model: Model, fit: Estimate, residuals: Residuals, W: sparse.csr_array) -> pd.DataFrame:
    """Only residuals that are independent but for the regression have known moments."""
    values = {
        kind: model.sample.seen(residuals(kind).to_numpy()) for kind in get_args(ResidualKind)
    }
    white, columns, z = values["whitened"], model.sample.independent_design(fit), np.nan
    if columns is not None:
        z = moran_score(white, np.linalg.qr(columns)[0], W)
    scores = np.array([z if np.array_equal(each, white) else np.nan for each in values.values()])
    table = {"Moran's I": [moran(each, W) for each in values.values()], "z": scores}
    return pd.DataFrame(table | {"pvalue": two_sided(scores)}, pd.Index(values, name="residuals"))


def diagnose(model: Model, fit: Coefficients, residuals: Residuals, w: Any) -> Diagnostics:
    design, seen = model.design, model.design.observed
    inflation, centred, uncentred = _collinearity(fit.problem, fit.estimate)
    vif = pd.Series(inflation, term_index(design.names)[fit.problem.slopes], name="vif")
    sample, sites, equal = model.sample, None, None
    judge = fit.problem.for_residuals(fit.estimate, fit.cov_type)
    deletion, innovations = sample.deletion(judge), sample.innovations(judge)
    if deletion is not None:
        sites = site_table(model, fit, judge, deletion)
    if sites is not None and innovations is not None:
        small_sample, U = fit.cov_type != "asymptotic", sample.coordinates[0][0]
        equal = breusch_pagan(innovations, sites["leverage"].to_numpy(), U, small_sample)
    collinearity = (
        centred,
        uncentred,
        equal,
        None if deletion is None else deletion.df,
        sites,
        vif,
        _correlations(design),
    )
    neighbours = model.neighbours if w is None else read_weights(w, design, require_symmetric=False)
    links = None if neighbours is None else neighbours.matrix[seen][:, seen]
    if links is None or not links.nnz:
        return Diagnostics(*collinearity, None, None)
    W = row_standardised(links)
    rows, tests = model.sample.lagrange_tests(W, fit.cov_type), None
    if rows is not None:
        index = pd.Index(rows, name="test on OLS")
        tests = pd.DataFrame(list(rows.values()), index, ["statistic", "pvalue"])
    return Diagnostics(*collinearity, _moran(model, fit.estimate, residuals, W), tests)
