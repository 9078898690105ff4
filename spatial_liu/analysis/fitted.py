"""A fitted model's own tests, predictions and plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Generic, NoReturn, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..display import plots
from ..display.summary import Summary
from ..errors import InputError
from ..evaluation.diagnose import diagnose
from ..families.problem import Test
from ..inputs.names import listed
from ..inputs.restrictions import read_restriction
from ..model import Model
from ..numerics.batch import dot
from ..numerics.interval import REACH
from ..numerics.optimise import Profile
from ..numerics.quantiles import critical_value
from ..options import MapSubject, Predictor, ResidualKind, Table, Weights, level, several
from ..results.coefficients import Coefficients, inference_table
from ..results.diagnostics import Diagnostics
from ..results.hypothesis import HypothesisTest, labelled
from .impacts import impacts_of, per_deviation
from .prediction import Predictions
from .risks import ratio_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ModelT_co = TypeVar("ModelT_co", bound=Model, covariant=True)

AT_BOUND = (
    "The estimate of rho is on the end of its interval, so the fit is made just inside it. "
    "rho has no standard error there, and its interval is one-sided."
)
NO_PROFILE = (
    "rho has no test or interval in this model: the usual ones fail at rho = 0, the end of its "
    "range, and at sigma2 = 0, where it has no effect."
)


class _Elsewhere:
    """A name that users of statsmodels reach for."""

    def __init__(self, ours: str) -> None:
        self.ours = ours

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> NoReturn:
        raise AttributeError(
            f"A fit has no {self.name}, which is statsmodels' name. Use {self.ours}."
        )


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel(Coefficients, Generic[ModelT_co]):
    """All of a `Fit` but its shrinkage."""

    model: ModelT_co

    bse = _Elsewhere("std_errors")
    cov_params = _Elsewhere("covariance")
    fittedvalues = _Elsewhere("predict()")
    get_prediction = _Elsewhere("predict_interval()")
    llf = _Elsewhere("loglik")
    nobs = _Elsewhere("n")
    resid = _Elsewhere("residuals()")
    rsquared = _Elsewhere("r_squared")
    t_test = _Elsewhere("contrast()")
    tvalues = _Elsewhere("scores")

    @property
    def has_profile(self) -> bool:
        """Whether rho has a test and an interval."""
        return self.estimate.peak is not None

    @cached_property
    def _profile(self) -> Profile:
        profile = self.problem.rho_profile(self.estimate, self.cov_type)
        if profile is None and self.rho is not None:
            raise InputError(f"{NO_PROFILE} The default errors and risks allow for its doubt.")
        if profile is None:
            raise InputError(f"The {self.model.title} model has no rho. Fit a spatial model.")
        return profile

    @property
    def rho_bounds(self) -> tuple[float, float] | None:
        """The open interval in which the model exists. On a large graph it is found when asked."""
        profile = self.problem.rho_profile(self.estimate, "asymptotic")
        return (
            self.model.sample.rho_range
            if profile is None
            else (profile.bounds.low, profile.bounds.high)
        )

    def rho_conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """Give the profile likelihood interval of rho.

        The profile is REML's or, in a lag model, the adjusted likelihood. With
        ``cov_type="asymptotic"`` it is the fit's own.

        Parameters
        ----------
        alpha : float
            One less the level.

        Returns
        -------
        tuple of float
        """
        return self._profile.interval(level("alpha", alpha))

    def contrast(self, combinations: str | Sequence[str], alpha: float = 0.05) -> pd.DataFrame:
        """Estimate and test linear combinations of the coefficients, each on its own.

        Parameters
        ----------
        combinations : str or list of str
            Such as "a - b", or "a + b = 1", which stands for a + b - 1. The test is of zero.
        alpha : float
            One less the level of the intervals.

        Returns
        -------
        pandas.DataFrame
            With the columns of ``table``.

        Examples
        --------
        >>> import spatial_liu as sl
        >>> fit = sl.CAR.from_formula("CMEDV ~ RM + LSTAT", sl.load_dataset("boston")).fit()
        >>> fit.contrast("RM + 10 * LSTAT").columns.tolist()
        ['estimate', 'std_error', 't', 'pvalue', 'lower', 'upper']
        """
        texts, rows = several("combinations", combinations), []
        for text in texts:
            equation = text if not isinstance(text, str) or "=" in text else f"{text} = 0"
            row = read_restriction(self.model.design, restrict=[equation])
            if row is None or len(row[1]) != 1:
                raise InputError(f"{text!r} is not one combination. Give several in a list.")
            rows.append(row)
        H, h = map(np.concatenate, zip(*rows, strict=True))
        estimates = pd.Series(H @ self.params - h, pd.Index(texts, name="combination"))
        errors = np.sqrt(dot(H @ self.inference.covariance, H))
        return inference_table(estimates, errors, self.inference.df, alpha)

    @property
    def r_squared(self) -> float:
        """The squared correlation of the response with its trend: spreg's pseudo-R²."""
        return self._predictions.r_squared

    def lr_test(self) -> HypothesisTest:
        """Test rho = 0 by the likelihood ratio, on the profile of `rho_conf_int`.

        Returns
        -------
        HypothesisTest
        """
        name, statistic = f"{self._profile.method} likelihood ratio", self._profile.ratio_at_zero()
        return labelled("rho = 0", Test(name, np.array(statistic), 1))

    def summary(self) -> Summary:
        """Describe the data, the graph, rho with its test and interval, and the coefficients.

        Returns
        -------
        Summary
            A string, which a notebook shows as HTML.
        """
        return self._summary(with_profile=True)

    def _glance(self) -> Summary:
        # The interval of rho costs more factorisations than the fit itself.
        return self._summary(with_profile=False)

    def model_summary(self) -> Summary:
        """Describe all that `summary` does but the coefficients.

        Returns
        -------
        Summary
        """
        return self._summary(with_profile=True, with_tables=False)

    def _summary(self, with_profile: bool, with_tables: bool = True) -> Summary:
        model, design = self.model, self.model.design
        unobserved = len(design.y) - self.n
        facts: dict[str, object] = {
            "response": design.response
            + (f" ({design.levels[1]} against {design.levels[0]})" if design.levels else ""),
            "sites": f"{self.n:,}" + f" observed, {unobserved:,} unobserved" * bool(unobserved),
            "graph": model.neighbours
            and model.neighbours.describe() + f"; style {model.style}" * bool(model.style),
            "offset": None if design.offset is None else "yes",
            "case weights": None if design.case_weights is None else "yes",
        }
        if self.rho is not None:
            facts["rho"] = f"{self.rho:.7g}" + " (at its bound)" * self.at_bound
            if self.cov_type == "asymptotic" and self.rho_se is not None:
                facts["rho"] = f"{self.rho:.7g} (standard error {self.rho_se:.3g})"
            facts |= self._profile_facts() if with_profile and self.has_profile else {}
        if with_profile:
            facts["pseudo-R2"] = f"{self.r_squared:.3f} (squared correlation of response and trend)"
        notes = [
            "lower and upper are the ends of 95% intervals. " * with_tables + self.inference.note
        ]
        notes += [*[AT_BOUND] * self.at_bound, *design.notes]
        notes += self._widening_notes()
        if model.sample.feeds_back:
            notes.append("A coefficient is not a covariate's whole effect here: see impacts().")
        if self.rho is not None and not self.has_profile:
            notes.append(NO_PROFILE)
        if self.sigma2 == 0:
            notes.append("sigma2 is 0: the counts vary no more than chance, and rho has no effect.")
        if self.method == "reml":
            notes.append("A REML likelihood cannot compare models with other columns: use compare.")
        title = f"{model.title} model, fitted by {self.method.upper()}"
        has_ratios = model.sample.ratio is not None and self.problem.slopes.any()
        tables = [self.table, self.ratios()] if has_ratios else [self.table]
        return Summary.of(title, facts | self.likelihood_facts, tables * with_tables, notes)

    def _widening_notes(self) -> list[str]:
        if self.rho is None or self.model.sample.feeds_back:
            return []
        factors = (self.std_errors / self.estimate.std_errors[0, 0])[self.problem.slopes]
        wide = factors[factors > 1.5].sort_values(ascending=False)
        if wide.empty:
            return []
        return [
            f"Doubt about rho makes the errors of {listed(wide.index)} up to {wide.max():.1f} "
            "times those at the fitted rho. On a small map, a column that varies smoothly is hard "
            "to tell from spatial dependence."
        ]

    def _profile_facts(self) -> dict[str, object]:
        profile = self._profile
        own = profile.method == self.method.upper()
        return {
            f"rho by {profile.method}": None if own else f"{profile.rho:.7g}",
            f"95% {profile.method} interval": "{:.7g} to {:.7g}".format(*self.rho_conf_int()),
            "bounds of rho": f"{profile.bounds.low:.7g} to {profile.bounds.high:.7g}",
            "test of rho = 0": self.lr_test().description,
        }

    @property
    def _predictions(self) -> Predictions:
        return Predictions(self.model, self, self.estimate.coef[0, 0], self.estimate.rho.item())

    def predict(
        self,
        new: Table | None = None,
        *,
        kind: Predictor | None = None,
        offset: ArrayLike | str | None = None,
    ) -> pd.Series:
        """Predict the mean response.

        Parameters
        ----------
        new : DataFrame or array, optional
            By default every site, unobserved ones included. All of the map's own sites with other
            covariates give a what-if. Other rows get the trend; but with ``kind="conditional"``,
            new polygons are joined to the map and borrow from their neighbours.
        kind : {"conditional", "trend"}, optional
            Given the other observed sites (the default on the map), or X·beta alone.
        offset : array or str, optional
            That of the ``new`` rows, if the model was given one.

        Returns
        -------
        pandas.Series

        Examples
        --------
        >>> import spatial_liu as sl
        >>> tracts = sl.load_dataset("boston")
        >>> fit = sl.CAR.from_formula("CMEDV ~ RM + LSTAT", tracts).fit()
        >>> one_more_room = fit.predict(tracts.assign(RM=tracts["RM"] + 1)) - fit.predict()
        >>> print(one_more_room.round(2).unique(), round(fit.params["RM"], 2))
        [5.67] 5.67
        """
        return self._predictions.predict(new, kind, offset)

    def predict_interval(
        self,
        new: Table | None = None,
        *,
        kind: Predictor | None = None,
        offset: ArrayLike | str | None = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Predict with intervals: for a Gaussian response, and otherwise for its mean.

        Parameters
        ----------
        new, kind, offset
            As in `predict`.
        alpha : float
            One less the level.

        Returns
        -------
        pandas.DataFrame
            ``prediction``, ``std_error``, ``lower`` and ``upper``.
        """
        return self._predictions.interval(new, kind, offset, alpha)

    def smoothed(self, threshold: float | None = None, *, alpha: float = 0.05) -> pd.DataFrame:
        """Give each site's risk in a model of counts, given its own count and all the others.

        A Poisson risk is the mean count over exp(offset): a relative risk if the offset is the log
        of an expected count, and a rate if it is that of a population. A binomial risk is the
        probability. Both are averaged over beta, sigma and rho, under flat priors; with
        ``cov_type="asymptotic"``, over beta alone.

        Parameters
        ----------
        threshold : float, optional
            On the scale of the risks. By default the map's overall rate or proportion; but 1 if
            the offset is one of expected counts, whose total is within a quarter of the cases'.
        alpha : float
            One less the level of the intervals.

        Returns
        -------
        pandas.DataFrame
            By site, unobserved ones too: the mean ``estimate``, ``lower``, ``upper``, and
            ``exceedance``, the chance of a risk above ``attrs["threshold"]``.

        Examples
        --------
        >>> import spatial_liu as sl
        >>> from libpysal import examples
        >>> counties = sl.read_data(examples.get_path("sids2.shp"))
        >>> formula = "SID74 ~ offset(log(BIR74 / 1000))"
        >>> risks = sl.PoissonCAR.from_formula(formula, counties, id="NAME").fit().smoothed(3)
        >>> counties["NAME"][risks["exceedance"].idxmax()]
        'Anson'
        """
        return self._predictions.smoothed(threshold, alpha)

    def ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Give a Poisson model's rate ratios, or a binomial or logistic one's odds ratios.

        Parameters
        ----------
        alpha : float
            One less the level of the intervals.

        Returns
        -------
        pandas.DataFrame
            For one unit of each covariate: ``estimate``, ``lower`` and ``upper``.
        """
        return ratio_table(self.model, self, self.estimate.coef[0, 0], self.conf_int(alpha))

    def residuals(self, kind: ResidualKind = "conditional") -> pd.Series:
        """Give the residuals, which are missing at unobserved sites.

        Parameters
        ----------
        kind : {"conditional", "trend", "whitened"}

        Returns
        -------
        pandas.Series
        """
        return self._predictions.residuals(kind)

    def impacts(self, alpha: float = 0.05) -> pd.DataFrame:
        """Give the average effect of raising a covariate by one unit at one site.

        The direct impact is on that site, the indirect one on all the others together. In a model
        with a link function they are on the linear predictor. An impact's law is skewed, so its
        interval is too; its error is that of the normal interval that holds 95% of that law.

        Parameters
        ----------
        alpha : float
            One less the level of the intervals.

        Returns
        -------
        pandas.DataFrame
            By covariate: ``direct``, ``indirect`` and ``total``, each also with ``_se``,
            ``_lower`` and ``_upper``.

        Examples
        --------
        >>> import spatial_liu as sl
        >>> from libpysal import examples
        >>> columbus = sl.read_data(examples.get_path("columbus.shp"))
        >>> fit = sl.SpatialLag.from_formula("CRIME ~ INC + HOVAL", columbus).fit()
        >>> fit.impacts().loc["INC", ["direct", "indirect"]].round(3).tolist()
        [-1.101, -0.718]
        """
        return impacts_of(
            self.model, self, self.estimate.coef[0, 0], self.estimate.rho.item(), alpha
        )

    def plot_impacts(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the direct and indirect impacts of one standard deviation of each covariate.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plots.impacts(per_deviation(self.model, self.impacts()), None, ax)

    def diagnostics(self, w: "Weights | None" = None) -> Diagnostics:
        """Check the residuals for spatial dependence, and the design for collinearity.

        Parameters
        ----------
        w : weights, optional
            By default the model's own. A model without any needs them for the residuals' checks.

        Returns
        -------
        Diagnostics
        """
        return diagnose(self.model, self, self.residuals, w)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the profile likelihood of rho or, for a model without one, the coefficients.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        if not self.has_profile:
            scaled = self.scores.to_frame("ml").loc[self.problem.slopes]
            return plots.coefficients(scaled, critical_value(0.05, self.inference.df), ax)
        profile, bounds = self._profile, self._profile.bounds
        # The interval may be open at a bound, where the likelihood does not exist.
        reach = min(abs(float(bounds.t(profile.rho))) + 6, REACH)
        rho = np.linspace(*profile.interval(1e-4), 200).clip(bounds.rho(-reach), bounds.rho(reach))
        curve = pd.Series(profile(rho), rho, name=profile.method)
        return plots.profile(curve, profile.rho, profile.cutoff(0.05), ax)

    def plot_map(
        self,
        what: MapSubject = "residuals",
        *,
        kind: ResidualKind = "conditional",
        threshold: float | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw a map.

        Parameters
        ----------
        what : {"residuals", "observed", "fitted", "graph", "raw", "smoothed", "exceedance"}
            The last three are the risks of a model of counts.
        kind : {"conditional", "trend", "whitened"}
            Of the residuals, or the first two of the fitted values.
        threshold : float, optional
            Of the risks, as in `smoothed`.
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return self._predictions.map(what, kind, threshold, ax)
