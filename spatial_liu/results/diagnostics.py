"""Checks of a fit: what is left in its residuals, and how collinear its design is."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..core.arrays import scaled
from ..core.diagnostics import collinearity, moran, paired_squares
from ..core.gaussian import Gaussian
from ..core.logistic import Logistic
from ..core.sample import GaussianSample
from ..inputs.weights import read_weights
from ..options import strict
from ..report import plots
from ..report.summary import Summary
from .base import Result, term_index
from .data import ModelData
from .prediction import RESIDUALS, Predictor

_LM_TESTS = {
    "lme": "LM error",
    "rlme": "robust LM error",
    "lml": "LM lag",
    "rlml": "robust LM lag",
    "sarma": "LM SARMA",
}


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(Result):
    """Condition numbers are of the whitened design with columns of unit length."""

    condition_number: float  # of the centred slopes
    condition_number_uncentred: float
    _data: ModelData
    _vif: pd.Series
    _moran: pd.DataFrame | None
    _lm_tests: pd.DataFrame | None

    @property
    def vif(self) -> pd.Series:
        """Variance inflation of each slope in the whitened design."""
        return self._vif.copy()

    @property
    def table(self) -> pd.DataFrame:
        return self.vif.to_frame()

    @property
    def moran(self) -> pd.DataFrame | None:
        """Moran's I of each kind of residual; None without weights."""
        return None if self._moran is None else self._moran.copy()

    @property
    def lm_tests(self) -> pd.DataFrame | None:
        """spreg's tests on the unweighted OLS fit; None without weights, and for Logit."""
        return None if self._lm_tests is None else self._lm_tests.copy()

    @property
    def correlations(self) -> pd.DataFrame:
        """Of the response and the covariates, at the observed sites."""
        design, first = self._data.design, int(self._data.design.intercept)
        names = [design.response, *design.names[first:]]
        columns = np.column_stack([design.y, design.X[:, first:]])[design.observed]
        with np.errstate(invalid="ignore"):
            return pd.DataFrame(np.atleast_2d(np.corrcoef(columns.T)), names, names)

    def summary(self) -> Summary:
        facts = {
            "condition number, centred": self.condition_number,
            "condition number, uncentred": self.condition_number_uncentred,
        }
        notes = ["Condition numbers and variance inflation (vif) are those of the whitened design."]
        if self._moran is None:
            notes.append("Pass w= for Moran's I and the LM tests.")
        elif self._data.neighbours is not None:
            notes.append(
                "Only the whitened residuals should look independent: under the model, trend "
                "residuals are correlated, and conditional ones with the opposite sign."
            )
        tables = [table for table in (self._moran, self._lm_tests, self.table) if table is not None]
        return Summary.of("Diagnostics", facts, tables, notes)

    @strict
    def plot(self, ax: Any = None) -> Any:
        """The heat map of ``correlations``."""
        return plots.correlations(self.correlations, ax)


def _lm_tests(sample: GaussianSample, W: sparse.csr_array) -> pd.DataFrame:
    from spreg import BaseOLS, LMtests, MoranRes

    ols = BaseOLS(sample.seen(sample.y - sample.offset)[:, None], sample.coordinates[0][0])
    # These are all that spreg reads of a W, which would take longer to build than the tests run.
    weights = SimpleNamespace(
        sparse=sparse.csr_matrix(W), n=W.shape[0], s0=W.sum(), s1=paired_squares(W)
    )
    # With only an intercept, the robust tests divide by zero: they do not exist.
    with np.errstate(divide="ignore", invalid="ignore"):
        tests, residual = LMtests(ols, weights, list(_LM_TESTS)), MoranRes(ols, weights, z=True)
    rows = {title: getattr(tests, name) for name, title in _LM_TESTS.items()}
    rows["Moran z"] = residual.zI, residual.p_norm
    return pd.DataFrame(
        list(rows.values()), pd.Index(rows, name="test on OLS"), ["statistic", "pvalue"]
    )


def diagnose(predictor: Predictor, problem: Gaussian | Logistic, w: Any) -> Diagnostics:
    data, seen = predictor.data, predictor.data.design.observed
    inflation, centred, uncentred = collinearity(problem, predictor.fit)
    vif = pd.Series(inflation, term_index(data.design.names)[problem.slopes], name="vif")
    neighbours = (
        data.neighbours if w is None else read_weights(w, data.design, require_symmetric=False)
    )
    links = None if neighbours is None else neighbours.matrix[seen][:, seen]
    if links is None or not links.nnz:
        return Diagnostics(centred, uncentred, data, vif, None, None)
    W = scaled(links, 1 / np.maximum(links.sum(axis=1), 1e-300))
    rows = [moran(predictor.residuals(kind).to_numpy()[seen], W) for kind in RESIDUALS]
    autocorrelation = pd.DataFrame(
        rows, pd.Index(RESIDUALS, name="residuals"), ["Moran's I", "z", "pvalue"]
    )
    tests = _lm_tests(data.sample, W) if isinstance(data.sample, GaussianSample) else None
    return Diagnostics(centred, uncentred, data, vif, autocorrelation, tests)
