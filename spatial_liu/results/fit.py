"""A fitted model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy

from ..core.gaussian import Gaussian
from ..core.interval import REACH
from ..core.logistic import Logistic
from ..core.optimise import Likelihood, likelihood_interval
from ..errors import InputError
from ..inputs.names import choose
from ..options import level, settings_for, strict
from ..report import plots
from ..report.summary import Summary
from .combination import Combination, combine_fit
from .data import ModelData
from .diagnostics import Diagnostics, diagnose
from .estimates import Estimates
from .likelihood_ratio import LikelihoodRatio
from .prediction import Predictor, critical_value
from .selection import Selection, select_terms
from .shrinkage import Shrinkage, as_restriction, shrink_fit

AT_BOUND = (
    "The estimate of rho is on the end of its interval, so the fit is made just inside it. "
    "rho has no standard error there, and its interval is one-sided."
)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Estimates):
    """The maximum likelihood (or REML) fit of a CAR, spatial error, OLS or logistic model.

    What a model does not have, such as rho for OLS, is None.
    """

    _data: ModelData
    _problem: Gaussian | Logistic

    @classmethod
    def of(cls, data: ModelData, method: str) -> "Fit":
        problem, names = data.sample.problem, data.design.names
        if isinstance(problem, Gaussian) and method == "reml":
            problem = replace(problem, reml=True)
        has_sigma2 = isinstance(problem, Gaussian)
        return cls(method, data.n, names, len(names), has_sigma2, problem.fit(), data, problem)

    @property
    def rho_bounds(self) -> tuple[float, float] | None:
        """The open interval in which the model exists. On a large graph it is found when asked."""
        if self.rho is None:
            return None
        interval = self._likelihood.logdet.interval()
        return interval.low, interval.high

    @property
    def _likelihood(self) -> Likelihood:
        if not isinstance(self._problem, Gaussian) or self.rho is None:
            raise InputError(f"The {self._data.title} model has no rho. Fit CAR or SpatialError.")
        return self._problem.likelihood

    @strict
    def rho_conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """The profile likelihood interval of rho."""
        likelihood, drop = self._likelihood, scipy.special.chdtri(1, level("alpha", alpha)) / 2
        assert self._estimate.peak is not None
        return likelihood_interval(likelihood, self._estimate.peak, drop)

    def lr_test(self) -> LikelihoodRatio:
        """The likelihood-ratio test of rho = 0."""
        at_zero = self._likelihood(np.zeros((1, 1, 1)), np.zeros_like).item()
        return LikelihoodRatio("rho = 0", max(2 * (self.loglik - at_zero), 0.0), 1)

    def summary(self) -> Summary:
        """The data, the graph, rho with its tests and intervals, and the coefficients."""
        return self._summary(with_intervals=True)

    def _glance(self) -> Summary:
        # The intervals of rho cost more factorisations than the fit itself.
        return self._summary(with_intervals=False)

    def _summary(self, with_intervals: bool) -> Summary:
        data, design = self._data, self._data.design
        unobserved = len(design.y) - self.n
        facts: dict[str, object] = {
            "response": design.response
            + (f" ({design.levels[1]} against {design.levels[0]})" if design.levels else ""),
            "sites": f"{self.n:,}" + f" observed, {unobserved:,} unobserved" * bool(unobserved),
            "graph": data.neighbours and f"{data.neighbours.describe()}; style {data.style}",
            "offset": None if design.offset is None else "yes",
            "case weights": None if design.case_weights is None else "yes",
        }
        if self.rho is not None:
            error = "at its bound" if self.rho_se is None else f"standard error {self.rho_se:.3g}"
            facts["rho"] = f"{self.rho:.7g} ({error})"
            if with_intervals:
                facts["95% profile interval"] = "{:.7g} to {:.7g}".format(*self.rho_conf_int())
                facts["bounds of rho"] = "{:.7g} to {:.7g}".format(*self.rho_bounds or ())
            facts["test of rho = 0"] = self.lr_test().describe()
        facts |= self._likelihood_facts()
        notes = ["lower and upper are the ends of 95% Wald intervals.", *[AT_BOUND] * self.at_bound]
        if self.method == "reml":
            notes.append("A REML likelihood cannot compare models with other columns: use compare.")
        if self.rho is not None and self.n < 10 * len(design.names):
            notes.append(
                "With fewer than ten sites a column these intervals are too narrow. "
                "Those of shrink().bootstrap().conf_int() are closer to their level."
            )
        return Summary.of(
            f"{data.title} model, fitted by {self.method.upper()}", facts, [self.table], notes
        )

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(
            self._data, self._estimate, self._estimate.coef[0, 0], self._estimate.rho.item()
        )

    @strict
    def predict(self, new: Any = None, *, kind: str | None = None, offset: Any = None) -> pd.Series:
        """Predict every site, unobserved ones included, or the trend of ``new`` rows.

        ``kind`` is "conditional" (given the other observed sites; the default on the map) or
        "trend" (X·beta alone). A logistic model gives probabilities.
        """
        return self._predictor.predict(new, kind, offset)

    @strict
    def predict_interval(
        self, new: Any = None, *, kind: str | None = None, offset: Any = None, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Predictions with intervals for the response; for a logistic model, for its chance."""
        return self._predictor.interval(new, kind, offset, alpha)

    @strict
    def residuals(self, kind: str = "conditional") -> pd.Series:
        """The "trend", "conditional" or "whitened" residuals; missing at unobserved sites."""
        return self._predictor.residuals(kind)

    @strict
    def diagnostics(self, w: Any = None) -> Diagnostics:
        """Moran's I, LM tests and collinearity. OLS and Logit need ``w`` for the first two."""
        return diagnose(self._predictor, self._problem, w)

    @strict
    def select(
        self, criterion: str = "bic", *, direction: str = "backward", keep: Any = None
    ) -> Selection:
        """Stepwise selection by ML: "backward", "forward" or "both"; ``keep`` is forced in."""
        return select_terms(self._data, criterion, direction, keep)

    @strict
    def shrink(
        self,
        drop: Any = None,
        *,
        keep: Any = None,
        restrict: Any = None,
        select: str | None = None,
        direction: str = "backward",
        d: float | str = "opt",
        alpha: float = 0.05,
        almost_unbiased: bool = False,
        convention: str = "default",
    ) -> Shrinkage:
        """The Liu-type estimators, shrinking toward a sub-model; with none, plain Liu.

        Parameters
        ----------
        drop, keep : names of terms. With ``select``, ``keep`` is forced into the sub-model.
        restrict : text such as "a + b = 1", a list of such texts, or (H, h).
        select : "aic" or "bic", to choose the sub-model stepwise in the given ``direction``.
        d : a number up to 1, or the rule "opt", "mm" or "cl".
        alpha : the level of the pretest.
        almost_unbiased : whether to use the almost unbiased Liu estimator.
        convention : "default", or "paper" for the papers' penalty, test and bootstrap.
        """
        settings = settings_for(self._data.family, convention, d, alpha, almost_unbiased)
        if select is None:
            if direction != "backward":
                raise InputError("direction= applies to a selection. Pass select='bic' or 'aic'.")
            selection, restriction = None, as_restriction(self._data.design, drop, keep, restrict)
        elif drop is not None or restrict is not None:
            raise InputError("select chooses the sub-model, so leave out drop and restrict.")
        else:
            selection = select_terms(self._data, select, direction, keep)
            restriction = selection._restriction
        return shrink_fit(self, restriction, settings, selection)

    @strict
    def combine(
        self,
        competitor: str = "diagonal",
        *,
        drop: Any = None,
        keep: Any = None,
        restrict: Any = None,
        h: Any = None,
        c: float | str | None = None,
        loss: Any = None,
        positive: bool = False,
        convention: str = "default",
        seed: int | None = None,
    ) -> Combination:
        """The Stein rule b - c·h·(b - t) with the "diagonal" or "restricted" competitor t.

        ``h`` is a number or a function of (b, t); ``c`` is a number, or "bootstrap" for the best
        one in 2,000 replicates; ``loss`` is the matrix R. The defaults give the semiparametric
        Stein-like estimator, and ``positive`` its positive part.
        """
        restriction = as_restriction(self._data.design, drop, keep, restrict)
        if (choose("competitor", competitor, ("diagonal", "restricted")) == "restricted") != bool(
            restriction.q
        ):
            raise InputError(
                "The 'restricted' competitor, and only it, takes drop, keep or restrict."
            )
        settings = settings_for(self._data.family, convention)
        return combine_fit(self, restriction, settings, h, c, loss, positive, seed)

    @strict
    def plot(self, ax: Any = None) -> Any:
        """The profile likelihood of rho; for a model without rho, the coefficients."""
        if self.rho is None:
            scaled = self._scores.to_frame("ml")
            return plots.coefficients(
                scaled.loc[self._problem.slopes], critical_value(0.05, self._df), ax
            )
        likelihood = self._likelihood
        interval = likelihood.logdet.interval()
        rho = np.linspace(*self.rho_conf_int(1e-4), 200)
        # The interval may be open at a bound, where the likelihood does not exist.
        reach = min(abs(float(interval.t(self.rho))) + 6, REACH)
        rho = rho.clip(interval.rho(-reach), interval.rho(reach))
        curve = pd.Series(likelihood(rho[None, None], likelihood.logdet.table)[0, 0], rho)
        return plots.profile(curve, self.rho, self.loglik - scipy.special.chdtri(1, 0.05) / 2, ax)

    @strict
    def plot_map(
        self, what: str = "residuals", *, kind: str = "conditional", ax: Any = None
    ) -> Any:
        """A map of the "residuals" or "fitted" values of this ``kind``, or of the "graph"."""
        return self._predictor.map(what, kind, ax)
