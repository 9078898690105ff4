"""Outlying and influential sites, and the test of equal variances."""

import numpy as np
import pandas as pd
import scipy

from ..families.sample import Deletion
from ..model import Model
from ..numerics.batch import Array, dot
from ..numerics.estimate import Estimate
from ..results.coefficients import Coefficients
from ..results.hypothesis import HypothesisTest

DRAWS, SIMULATED_UP_TO = 2000, 1000  # of the Breusch-Pagan statistic; sites


def site_table(
    model: Model, fit: Coefficients, judge: Estimate, deletion: Deletion
) -> pd.DataFrame:
    """What leaving each observed site out would do, at the rho of ``judge``."""
    loads, errors, df = deletion
    leverage, scale = dot(loads, loads), judge.scale.item()
    # A site with a dummy of its own is fitted exactly, and has no residual to judge.
    rest = np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)
    studentised = errors / np.sqrt(scale * rest)
    cook = studentised**2 * leverage / rest / loads.shape[1]
    if df is not None:
        studentised = studentised * np.sqrt((df - 1) / np.maximum(df - studentised**2, 1e-12))
    moves = (loads * (errors / rest)[:, None]) @ judge.root[0, 0].T
    shifts = np.abs(moves / fit.std_errors.to_numpy())[:, fit.problem.slopes]
    columns = {"studentised": studentised, "leverage": leverage, "cooks_distance": cook}
    columns["largest_shift"] = shifts.max(axis=1, initial=0)
    return pd.DataFrame(columns, model.design.ids[model.design.observed])


def _explained(squares: Array, axes: Array) -> Array:
    """The R² of each row of squares on centred, orthonormal axes."""
    centred = squares - squares.mean(axis=-1, keepdims=True)
    return ((centred @ axes) ** 2).sum(axis=-1) / dot(centred, centred)


def _null_draws(U: Array, axes: Array) -> Array:
    """That R² for normal errors, with the sites in an order that does not depend on the rows'."""
    leverage = dot(U, U)
    order = np.argsort(leverage)
    U, noise = U[order], np.random.default_rng(0).standard_normal((DRAWS, len(U)))
    squares = (noise - noise @ U @ U.T) ** 2 / np.maximum(1 - leverage[order], 1e-9)
    return _explained(squares, axes[order])


def breusch_pagan(
    residuals: Array, leverage: Array, U: Array, small_sample: bool
) -> HypothesisTest | None:
    """Koenker's form: n times the R² of the squared residuals on the columns U.

    In a small sample each square is first freed of its leverage, and the test is by F. Skewed
    columns give the statistic a longer tail than F's, so the p-value is at least the simulated one.
    """
    usable = leverage < 1 - 1e-9
    squares = (residuals**2 / np.where(usable, 1 - leverage, 1) ** small_sample)[usable]
    n, (axes, lengths, _) = len(squares), np.linalg.svd(U[usable] - U[usable].mean(0), False)
    axes = axes[:, lengths > 1e-7]
    q = axes.shape[1]
    if not 0 < q < n - 2 or not np.ptp(squares):
        return None
    explained = float(_explained(squares, axes))
    hypothesis, name = "equal variances", "Breusch-Pagan"
    if not small_sample:
        pvalue = float(scipy.special.chdtrc(q, n * explained))
        return HypothesisTest(hypothesis, name, n * explained, q, None, pvalue)
    statistic = (n - q - 1) * explained / max(1 - explained, 1e-300)
    pvalue = float(scipy.special.fdtrc(q, n - q - 1, statistic / q))
    if n <= SIMULATED_UP_TO:
        pvalue = max(pvalue, float((_null_draws(U[usable], axes) >= explained).mean()))
    return HypothesisTest(hypothesis, name, statistic, q, n - q - 1, pvalue)
