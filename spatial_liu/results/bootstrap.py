"""The outcome of a bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ..display import plots
from ..display.summary import Summary
from ..errors import CoverageWarning, warn
from ..estimators.registry import default_among
from ..families.problem import Inference
from ..numerics.batch import Array
from ..numerics.loss_sums import LossSums
from ..numerics.quantiles import critical_value
from ..options import level
from .base import Result, by_estimator, failure_notes, position, term_index, terms_by_estimator

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Replicates(NamedTuple):
    """R replicates of E estimators, and the estimates that they were drawn around."""

    coefs: Array  # (R, E, p)
    std_errors: Array  # (R, p), of ml
    rmspe: Array  # (R, E)
    truth: Array  # (p,)
    fitted_coefs: Array  # (E, p)
    fitted_std_errors: Array  # (p,)
    residual_df: int
    inference: Inference | None  # the fit's own, unless that is asymptotic


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Result):
    """The estimators refitted to resampled responses.

    Attributes
    ----------
    table : pandas.DataFrame
        The mean ``score`` and efficiency over ``ml``, with their Monte Carlo errors.
    score : {"rmspe", "root_deviance"}
        The root of the mean squared error of prediction or, for counts, of the mean deviance.
    std_errors : pandas.DataFrame
        Terms by estimators. They measure spread only: a shrunken estimator is also biased.
    replicates, failed, seed : int
        The replicates that could not be fitted are left out of the tables.
    """

    replicates: int
    failed: int
    seed: int
    calibrated: bool
    wild: bool
    columns: str
    predictor: str
    reselect: bool
    estimators: tuple[str, ...]
    _names: tuple[str, ...]
    _draws: Replicates
    score: str
    call: str = ""  # the code that made it

    @property
    def table(self) -> pd.DataFrame:
        sums = LossSums.of(self._draws.rmspe)
        efficiency, error = sums.efficiency(self.estimators.index("ml"))
        columns = {self.score: sums.mean, "efficiency": efficiency, "efficiency_se": error}
        return by_estimator(columns, self.estimators).assign(
            **{f"{self.score}_se": sums.standard_error()}, reselected=self.reselect
        )

    @property
    def std_errors(self) -> pd.DataFrame:
        spread = self._draws.coefs.std(axis=0, ddof=1)
        return terms_by_estimator(spread, self._names, self.estimators)

    def draws(self, estimator: str = "ml") -> pd.DataFrame:
        """Give an estimator's coefficients in each replicate.

        Parameters
        ----------
        estimator : str

        Returns
        -------
        pandas.DataFrame
            Replicates by terms.
        """
        coefs = self._draws.coefs[:, position(estimator, self.estimators)]
        return pd.DataFrame(coefs, columns=term_index(self._names), copy=True)

    def conf_int(self, alpha: float = 0.05, *, estimator: str = "ml") -> pd.DataFrame:
        """Give studentised intervals or, from a wild bootstrap, t intervals with its errors.

        The replicates are drawn at the estimates, which a small map leaves in doubt. So ml's
        studentised interval always contains the fit's own, and a wild one allows for rho likewise.

        Parameters
        ----------
        alpha : float
            One less the level.
        estimator : str
            Any but "ml" gives a `CoverageWarning`.

        Returns
        -------
        pandas.DataFrame
            ``lower`` and ``upper``, by term.
        """
        k, tail, draws = (
            position(estimator, self.estimators),
            level("alpha", alpha) / 2,
            self._draws,
        )
        if estimator != "ml":
            warn(
                f"Intervals around {estimator} cover less often than their level when the "
                "sub-model is wrong or shrinkage is strong. Report those around ml.",
                CoverageWarning,
            )
        pivots = (draws.coefs[:, k] - draws.truth) / draws.std_errors
        reach = np.quantile(pivots, [1 - tail, tail], axis=0) * draws.fitted_std_errors
        share = 1.0
        if self.wild:
            spread = draws.coefs[:, k].std(axis=0, ddof=1)
            reach = np.outer([1, -1], critical_value(2 * tail, draws.residual_df) * spread)
            share = np.minimum(spread / draws.fitted_std_errors, 1)
        if estimator == "ml" and (own := draws.inference) is not None:
            least = share * critical_value(2 * tail, own.df) * np.sqrt(np.diag(own.covariance))
            reach = np.array([np.maximum(reach[0], least), np.minimum(reach[1], -least)])
        bounds = draws.fitted_coefs[k] - reach
        return pd.DataFrame(bounds.T, term_index(self._names), ["lower", "upper"])

    def summary(self, estimators: Sequence[str] | None = None) -> Summary:
        """Describe the resampling, the efficiencies and the standard errors.

        Parameters
        ----------
        estimators : list of str, optional
            Those to show; by default all.

        Returns
        -------
        Summary
        """
        facts = {
            "replicates": f"{self.replicates:,} ({self.failed:,} failed), seed {self.seed}",
            "residuals": "wild: each stays at its site, with a random sign" if self.wild else None,
            "scored on": "new responses (calibrated)"
            if self.calibrated
            else "the observed response (in-sample)",
            "prediction": f"{self.predictor}, from {self.columns} columns",
            "sub-model": "selected again in each replicate"
            if self.reselect
            else "the same in every replicate",
        }
        notes = [
            f"Efficiency is the mean {self.score} of ml over the estimator's: above 1 is a gain. "
            "Its error is Monte Carlo error alone; cross-validation tells whether a gain is within "
            "noise.",
            "The standard errors show spread only. Shrinking also brings bias, so they give no "
            "intervals.",
            *failure_notes(self.failed, self.replicates, "replicates"),
        ]
        if not self.calibrated:
            notes.append(
                "The in-sample bootstrap takes the full fit's noise for truth, and can rank the "
                "estimators backwards."
            )
        shown = list(dict.fromkeys(["ml", default_among(self.estimators)]))
        errors = self.std_errors[shown].rename_axis("standard error")
        table = self.table.drop(columns="reselected").loc[list(estimators or self.estimators)]
        return Summary.of("Bootstrap", facts, [table, errors], notes)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each estimator's efficiency.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plots.efficiencies(self.table, ax)
