"""Checks of a fit: what is left in its residuals, and how collinear its design is."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ..display import plots
from ..display.summary import Summary
from ..errors import InputError
from ..inputs.names import listed
from ..numerics.quantiles import critical_value
from .base import Result
from .hypothesis import HypothesisTest

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(Result):
    """Spatial dependence in the residuals, and collinearity of the whitened design.

    Attributes
    ----------
    moran : pandas.DataFrame or None
        Moran's I of each kind of residual, with a test where one is valid; None without weights.
    lm_tests : pandas.DataFrame or None
        Tests on the unweighted OLS fit; None without weights, and for a model that is not Gaussian.
    breusch_pagan : HypothesisTest or None
        Of equal variances against ones that change with the covariates; for the Gaussian models.
    sites : pandas.DataFrame or None
        By id, from leaving the site out at a fixed rho: its ``studentised`` residual,
        ``leverage``, ``cooks_distance``, and the ``largest_shift`` of a slope in standard errors.
    outliers, influential : pandas.DataFrame or None
        The rows of ``sites``, worst first, that a Gaussian model gives under 5% of maps by chance;
        and those that shift a slope by over a standard error.
    vif : pandas.Series
        Each slope's variance inflation.
    condition_number, condition_number_uncentred : float
        With columns of unit length: of the centred slopes, and of all columns as they are.
    correlations : pandas.DataFrame
        Of the response and the covariates, at the observed sites.
    """

    condition_number: float
    condition_number_uncentred: float
    breusch_pagan: HypothesisTest | None
    _df: int | None  # of s²
    _sites: pd.DataFrame | None
    _vif: pd.Series
    _correlations: pd.DataFrame
    _moran: pd.DataFrame | None
    _lm_tests: pd.DataFrame | None

    @property
    def vif(self) -> pd.Series:
        return self._vif.copy()

    @property
    def table(self) -> pd.DataFrame:
        return self.vif.to_frame()

    @property
    def sites(self) -> pd.DataFrame | None:
        return None if self._sites is None else self._sites.copy()

    def _worst(self, column: str, limit: float) -> pd.DataFrame | None:
        if self._sites is None:
            return None
        beyond = self._sites[self._sites[column].abs() > limit]
        return beyond.sort_values(column, key=abs, ascending=False)

    @property
    def outliers(self) -> pd.DataFrame | None:
        if self._sites is None or self._df is None:
            return None
        return self._worst("studentised", critical_value(0.05 / len(self._sites), self._df - 1))

    @property
    def influential(self) -> pd.DataFrame | None:
        return self._worst("largest_shift", 1.0)

    @property
    def moran(self) -> pd.DataFrame | None:
        return None if self._moran is None else self._moran.copy()

    @property
    def lm_tests(self) -> pd.DataFrame | None:
        return None if self._lm_tests is None else self._lm_tests.copy()

    @property
    def correlations(self) -> pd.DataFrame:
        return self._correlations.copy()

    def summary(self) -> Summary:
        facts: dict[str, object] = {
            "condition number, centred": self.condition_number,
            "condition number, uncentred": self.condition_number_uncentred,
            "equal variances": self.breusch_pagan and self.breusch_pagan.description,
        } | {
            name: listed(rows.index) or "none"
            for name, rows in {"outliers": self.outliers, "influential": self.influential}.items()
            if rows is not None
        }
        notes = ["Condition numbers and variance inflation (vif) are those of the whitened design."]
        moran = None if self._moran is None else self._moran.dropna(axis=1, how="all")
        if moran is None:
            notes.append("Pass w= for Moran's I and the LM tests.")
        elif "pvalue" not in moran:
            notes.append(
                "Only the whitened residuals should look independent: under the model, trend "
                "residuals are correlated, and conditional ones with the opposite sign. Fitting "
                "rho pulls the whitened ones' I to zero, so it has no valid test."
            )
        if self._lm_tests is not None:
            notes.append(
                "Unless the fit is asymptotic, the LM tests' p-values are not chi-squared ones."
            )
        tables = [table for table in (moran, self._lm_tests, self.table) if table is not None]
        return Summary.of("Diagnostics", facts, tables, notes)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot ``correlations`` as a heat map.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plots.correlations(self.correlations, ax)

    def plot_qq(self, ax: "Axes | None" = None) -> "Axes":
        """Plot a Gaussian model's studentised residuals against the quantiles of their law.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        if self._sites is None or self._df is None:
            raise InputError("Only a Gaussian model's residuals have quantiles to compare with.")
        return plots.quantiles(self._sites["studentised"].dropna().to_numpy(), self._df - 1, ax)
