"""Shrunken estimates, and the studies and predictions that start from them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..calls import call_text
from ..display import plots
from ..errors import InputError
from ..estimators.registry import Estimators, resolve, with_baseline
from ..evaluation.asymptotics import risk_of
from ..evaluation.hold_out import run_cross_validation
from ..evaluation.monte_carlo import run_study
from ..evaluation.procedure import Procedure
from ..evaluation.resample import Columns, run_bootstrap
from ..evaluation.runner import Runner
from ..evaluation.scenarios import OwnCell
from ..evaluation.stepwise import Search
from ..model import Model
from ..numerics.batch import Array
from ..options import (
    MapSubject,
    Numbers,
    Predictor,
    ResidualKind,
    Table,
    error_df,
    flag,
    loss_matrix,
    numbers,
    one_of,
)
from ..results.base import position
from ..results.bootstrap import Bootstrap
from ..results.cross_validation import CrossValidation
from ..results.risk import Risk
from ..results.simulation import Simulation
from .fitted import FittedModel
from .impacts import impacts_of, per_deviation
from .prediction import Predictions
from .risks import ratio_table
from .shrunken import ShrunkenEstimates

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Scored = Literal["kept", "all"]


def _repeatable(runner: Runner) -> dict[str, object]:
    """No result depends on who runs it, but each does on its seed."""
    return {"seed": runner.seed, "n_jobs": None, "progress": False, "backend": None}


@dataclass(frozen=True, eq=False, repr=False)
class Shrinkage(ShrunkenEstimates):
    """The estimators of one fit and one sub-model.

    Attributes
    ----------
    params : pandas.DataFrame
        Terms by estimators.
    table : pandas.DataFrame
        By term: ``ml`` with its error, p-value and 95% interval, beside the default estimator.
    rhos, r_squared : pandas.Series
        By estimator.
    estimators : tuple of str
    default : str
        The estimator that predicts unless another is named.
    fit : Fit or None
        None for a fit from spreg or statsmodels.
    sub : Coefficients
        The sub-model's own fit, at full length and before any shrinkage.
    dropped : list of str
        The columns that the sub-model leaves out.
    insisted : list of str
        The dropped columns whose effect stays clear under "adaptive".
    selection : Selection or None
    q : int
        The number of restrictions.
    test : HypothesisTest or None
        Of the sub-model, where one holds its size: not after selection, nor without a refit.
    statistic, pvalue : float
        L and its nominal p-value, on which the papers' weights rest; NaN without a sub-model.
    phi : pandas.Series
        The weight on the sub-model of each of the papers' estimators.
    d, d_sub : float
        Their Liu parameters.
    stein_dominates : bool
        Whether this design meets the condition under which Stein is proved to beat ``ml``.
    """

    search: Search | None
    call: str = ""  # the code that made it

    @property
    def fit(self) -> FittedModel[Model] | None:
        return self.full if isinstance(self.full, FittedModel) else None

    @property
    def r_squared(self) -> pd.Series:
        values = {name: self._predictions(name).r_squared for name in self.estimators}
        return pd.Series(values, name="r_squared")

    def _model(self, action: str) -> Model:
        if self.fit is None:
            raise InputError(
                f"{action} needs to refit the model or use its data, and a {self.title} result "
                "gives only coefficients and their covariance. Fit it with spatial_liu instead."
            )
        return self.fit.model

    def _predictions(self, estimator: str | None) -> Predictions:
        k = position(self.default if estimator is None else estimator, self.estimators)
        coef, rho = self.estimates.coefs[0, 0, k], float(self.estimates.rhos[0, 0, k])
        return Predictions(self._model("Prediction"), self.full, coef, rho)

    def _procedure(self, reselect: bool | None, estimators: Estimators | None = None) -> Procedure:
        if reselect is not None and flag("reselect", reselect) and self.search is None:
            raise InputError("reselect=True needs a selected sub-model. Shrink with select=.")
        chosen = with_baseline(self.definitions if estimators is None else resolve(estimators))
        search = None if reselect is False else self.search
        fits, method = self.fits, self.full.method
        return Procedure(fits.restriction, self.settings, chosen, method, search, fits.full)

    def predict(
        self,
        new: Table | None = None,
        *,
        estimator: str | None = None,
        kind: Predictor | None = None,
        offset: ArrayLike | str | None = None,
    ) -> pd.Series:
        """Predict with an estimator's coefficients and rho.

        Parameters
        ----------
        new, kind, offset
            As in `Fit.predict`.
        estimator : str, optional
            By default ``default``.

        Returns
        -------
        pandas.Series
        """
        return self._predictions(estimator).predict(new, kind, offset)

    def predict_interval(
        self,
        new: Table | None = None,
        *,
        estimator: str | None = None,
        kind: Predictor | None = None,
        offset: ArrayLike | str | None = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Give intervals as wide as the full fit's, around an estimator's predictions.

        Where shrinking helps, they cover more often than their level.

        Parameters
        ----------
        new, kind, offset, alpha
            As in `Fit.predict_interval`.
        estimator : str, optional
            By default ``default``.

        Returns
        -------
        pandas.DataFrame
        """
        return self._predictions(estimator).interval(new, kind, offset, alpha)

    def smoothed(
        self, threshold: float | None = None, *, estimator: str | None = None, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Smooth the risks around an estimator's trend, with intervals as wide as the full fit's.

        Parameters
        ----------
        threshold, alpha
            As in `Fit.smoothed`.
        estimator : str, optional
            By default ``default``.

        Returns
        -------
        pandas.DataFrame
            By site: ``estimate``, ``lower``, ``upper`` and ``exceedance``.
        """
        return self._predictions(estimator).smoothed(threshold, alpha)

    def ratios(self, estimator: str | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """Give an estimator's rate or odds ratios.

        The intervals are those of `Fit.ratios`, which hold whether or not the sub-model is right.

        Parameters
        ----------
        estimator : str, optional
            By default ``default``.
        alpha : float
            One less the level of the intervals.

        Returns
        -------
        pandas.DataFrame
            For one unit of each covariate: ``estimate``, ``lower`` and ``upper``.
        """
        own = self._predictions(estimator)
        return ratio_table(own.model, self.full, own.coef, self.full.conf_int(alpha))

    def residuals(
        self, kind: ResidualKind = "conditional", *, estimator: str | None = None
    ) -> pd.Series:
        """Give an estimator's residuals.

        Parameters
        ----------
        kind : {"conditional", "trend", "whitened"}
        estimator : str, optional
            By default ``default``.

        Returns
        -------
        pandas.Series
        """
        return self._predictions(estimator).residuals(kind)

    def impacts(self, estimator: str | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """Give an estimator's impacts, at its own rho.

        The errors and intervals are those of `Fit.impacts`, which hold whether or not the
        sub-model is right. Narrower ones around a shrunken impact would not.

        Parameters
        ----------
        estimator : str, optional
            By default ``default``.
        alpha : float
            One less the level of the intervals.

        Returns
        -------
        pandas.DataFrame
            By covariate: ``direct``, ``indirect`` and ``total``, each also with ``_se``,
            ``_lower`` and ``_upper``.
        """
        own = self._predictions(estimator)
        return impacts_of(own.model, self.full, own.coef, own.rho, alpha)

    def plot_impacts(self, estimator: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Plot an estimator's impacts beside those of ml, as in `Fit.plot_impacts`.

        Parameters
        ----------
        estimator : str, optional
            By default ``default``.
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        model, name = self._model("Impacts"), estimator or self.default
        assert self.fit is not None
        full, shrunk = (per_deviation(model, x) for x in (self.fit.impacts(), self.impacts(name)))
        return plots.impacts(full, (name, shrunk), ax)

    def plot_map(
        self,
        what: MapSubject = "residuals",
        *,
        estimator: str | None = None,
        kind: ResidualKind = "conditional",
        threshold: float | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw a map for an estimator.

        Parameters
        ----------
        what, kind, threshold, ax
            As in `Fit.plot_map`.
        estimator : str, optional
            By default ``default``.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return self._predictions(estimator).map(what, kind, threshold, ax)

    def bootstrap(
        self,
        replicates: int = 2000,
        *,
        seed: int | None = None,
        calibrated: bool | None = None,
        wild: bool = False,
        columns: Columns = "all",
        predictor: Predictor = "conditional",
        reselect: bool | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
        backend: str | None = None,
    ) -> Bootstrap:
        """Resample whitened residuals, refit everything in each replicate, and score predictions.

        Parameters
        ----------
        replicates : int
        seed : int, optional
            Without one, a seed is drawn, and the result reports it.
        calibrated : bool, optional
            True scores on new responses; False is the paper's in-sample bootstrap. The convention
            sets the default.
        wild : bool
            Keep each whitened residual at its own site, with a random sign. Use it where the
            variances differ from site to site.
        columns : {"all", "kept"}
            Those with which each estimator predicts.
        predictor : {"conditional", "trend"}
        reselect : bool, optional
            Whether a selected sub-model is selected again in each replicate, as it is by default.
        n_jobs : int, optional
            The number of cores; -1 for all.
        progress : bool
        backend : str, optional
            Of joblib, such as "loky" or "dask".

        Returns
        -------
        Bootstrap

        Examples
        --------
        >>> import spatial_liu as sl
        >>> fit = sl.CAR.from_formula(sl.BOSTON_FORMULA, sl.load_dataset("boston")).fit()
        >>> fit.shrink(drop=["ZN", "INDUS", "CHAS"]).bootstrap(200, seed=1).draws("ml").shape
        (200, 14)
        """
        runner = Runner.of(seed, n_jobs, progress, backend)
        call = call_text("est.bootstrap", self.bootstrap, locals() | _repeatable(runner))
        study = run_bootstrap(
            self._model("The bootstrap"),
            self.fits,
            None if self.full.cov_type == "asymptotic" else self.full.inference,
            self._procedure(reselect),
            runner,
            replicates=replicates,
            calibrated=self.settings.calibrated if calibrated is None else calibrated,
            wild=wild,
            columns=columns,
            predictor=predictor,
        )
        return replace(study, call=call)

    def cross_validate(
        self,
        folds: int = 10,
        *,
        repeats: int | None = None,
        seed: int | None = None,
        groups: ArrayLike | str | None = None,
        blocks: bool = False,
        predictor: Predictor = "conditional",
        estimators: Estimators | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
        backend: str | None = None,
    ) -> CrossValidation:
        """Predict held-out sites, which stay in the graph. Each fold repeats any selection.

        Parameters
        ----------
        folds : int
        repeats : int, optional
            Passes over random folds. By default they go on until the verdict has settled: from 5
            to 50 on a small map, down to one on a map of over 3,000 sites.
        seed : int, optional
        groups : array or str, optional
            Each site's fold, or the column that holds it. One pass is made.
        blocks : bool
            Hold out compact regions, in one pass.
        predictor : {"conditional", "trend"}
        estimators : list of str, callable or Estimator, optional
            By default those that were shrunk.
        n_jobs, progress, backend
            As in `bootstrap`.

        Returns
        -------
        CrossValidation

        Examples
        --------
        >>> import spatial_liu as sl
        >>> fit = sl.CAR.from_formula("CMEDV ~ RM + LSTAT + ZN", sl.load_dataset("boston")).fit()
        >>> result = fit.shrink(drop="ZN").cross_validate(5, repeats=2, seed=1)
        >>> "within noise" in result.reading()[0]
        True
        """
        runner = Runner.of(seed, n_jobs, progress, backend)
        call = call_text("est.cross_validate", self.cross_validate, locals() | _repeatable(runner))
        study = run_cross_validation(
            self._model("Cross-validation"),
            self._procedure(None, estimators),
            runner,
            folds=folds,
            repeats=repeats,
            groups=groups,
            blocks=blocks,
            predictor=predictor,
        )
        return replace(study, call=call)

    def _loss(self, action: str, loss: Scored | ArrayLike) -> Array:
        if not self.q:
            raise InputError(f"{action} needs a sub-model. Shrink with drop=, keep= or restrict=.")
        if not isinstance(loss, str):
            return loss_matrix("loss", loss, len(self.full.names))
        kept = one_of("loss", loss, Scored) == "kept"
        return np.diag((self.fits.loss if kept else self.fits.penalty_on_all)[0, 0])

    def risk(
        self,
        delta2: Numbers | None = None,
        *,
        loss: Scored | ArrayLike = "kept",
        estimators: Estimators | None = None,
    ) -> Risk:
        """Give asymptotic bias and risk on this design, as the sub-model goes from right to wrong.

        Parameters
        ----------
        delta2 : float or list of float, optional
            The noncentralities of the curves.
        loss : {"kept", "all"} or array
            Which coefficients are scored, weighted as the penalty is; or a matrix.
        estimators : list of str, callable or Estimator, optional
            By default those that were shrunk.

        Returns
        -------
        Risk
        """
        return risk_of(
            self.full.names,
            self.fits,
            self.definitions if estimators is None else resolve(estimators),
            loss=self._loss("Risk", loss),
            penalty=self.fits.penalty,
            spsl_penalty=self.fits.loss,
            d=self.d,
            d_sub=self.d_sub if self.settings.own_operator else None,
            delta2=delta2,
            marked=max(self.statistic - self.q, 0.0),
        )

    def simulate(
        self,
        delta: Numbers = (0, 0.25, 0.5, 1, 1.5, 2, 3),
        *,
        reps: int = 2000,
        seed: int | None = None,
        df: float | None = None,
        reselect: bool | None = None,
        estimators: Estimators | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
        backend: str | None = None,
    ) -> Simulation:
        """Simulate on this graph and X, refitting everything in each replicate.

        Parameters
        ----------
        delta : float or list of float
            The truth: 0 is the sub-model's fit, and 1 the full model's.
        reps : int
        df : float, optional
            Makes the errors multivariate t.
        estimators : list of str, callable or Estimator, optional
            By default those that were shrunk.
        seed, reselect, n_jobs, progress, backend
            As in `bootstrap`.

        Returns
        -------
        Simulation
        """
        sample, fits = self._model("Simulation").sample, self.fits
        cell = OwnCell(
            sample.generator(fits.full, "drawn", error_df(df)),
            self._procedure(reselect, estimators),
            fits.sub_coef[0, 0],
            fits.coef[0, 0],
            np.diag(self._loss("Simulation", "kept")),
            np.diag(self._loss("Simulation", "all")),
            numbers("delta", delta),
        )
        runner = Runner.of(seed, n_jobs, progress, backend)
        return run_study("Simulation on your design", "truth / estimate", [cell], reps, runner)
