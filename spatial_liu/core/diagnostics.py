"""Spatial autocorrelation of residuals, and collinearity of the whitened design."""

import numpy as np
import scipy
from scipy import sparse

from .arrays import Array, diagonal, dot
from .estimate import Estimate
from .gaussian import Gaussian
from .logistic import Logistic


def paired_squares(W: sparse.csr_array) -> float:
    """Cliff and Ord's S1."""
    return (W + W.T).power(2).sum() / 2


def moran(values: Array, W: sparse.csr_array) -> tuple[float, float, float]:
    """Moran's I, with its z score and two-sided p-value for independent normal values."""
    n, total, centred = len(values), W.sum(), values - values.mean()
    statistic = n / total * (centred @ (W @ centred)) / (centred @ centred)
    pairs, margins = paired_squares(W), ((W.sum(axis=0) + W.sum(axis=1)) ** 2).sum()
    expected = -1 / (n - 1)
    second = (n**2 * pairs - n * margins + 3 * total**2) / ((n**2 - 1) * total**2)
    z = (statistic - expected) / np.sqrt(max(second - expected**2, 1e-300))
    return float(statistic), float(z), float(2 * scipy.special.ndtr(-abs(z)))


def collinearity(problem: Gaussian | Logistic, fit: Estimate) -> tuple[Array, float, float]:
    """Variance inflation of the slopes; condition numbers with and without centring."""
    information, root = problem.information(fit), fit.root[0, 0]

    def standardised(centred: bool) -> Array:
        lengths = np.sqrt(diagonal(problem.basis.cross_products(information, centred))[0, 0])
        return lengths[:, None] * root

    slopes = standardised(centred=True)[problem.slopes]
    centred = np.linalg.cond(slopes) if len(slopes) else np.nan
    return dot(slopes, slopes), float(centred), float(np.linalg.cond(standardised(centred=False)))
