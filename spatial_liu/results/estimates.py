"""Coefficients with their errors and likelihood: what a fit and a sub-model have in common."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from ..core.arrays import Array
from ..core.estimate import Estimate
from ..options import strict
from ..report.summary import Summary
from ..studies.selection import price
from .base import Result, term_index
from .prediction import critical_value


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Result):
    """``n`` counts the observed sites. A sub-model that was only projected has a NaN likelihood."""

    method: str
    n: int
    _names: tuple[str, ...]
    _free: int  # coefficients that no restriction fixes
    _has_sigma2: bool
    _estimate: Estimate

    def _by_term(self, values: Array, name: str) -> pd.Series:
        return pd.Series(values[0, 0], term_index(self._names), name=name, copy=True)

    @property
    def params(self) -> pd.Series:
        return self._by_term(self._estimate.coef, "estimate")

    @property
    def _ml_share(self) -> float:
        """sigma² / s². Only a spatial model's ML fit divides by n."""
        return 1 - self._free / self.n if self.rho is not None and self.method == "ml" else 1.0

    @property
    def std_errors(self) -> pd.Series:
        return self._by_term(self._estimate.std_errors * np.sqrt(self._ml_share), "std_error")

    @property
    def covariance(self) -> pd.DataFrame:
        terms = term_index(self._names)
        return pd.DataFrame(self._estimate.covariance[0, 0] * self._ml_share, terms, terms)

    @property
    def sigma2(self) -> float | None:
        return self._estimate.scale.item() * self._ml_share if self._has_sigma2 else None

    @property
    def loglik(self) -> float:
        return self._estimate.loglik.item()

    @property
    def n_parameters(self) -> int:
        """The coefficients, rho and sigma²."""
        return self._free + self._has_sigma2 + (self.rho is not None)

    @property
    def aic(self) -> float:
        return price("aic", self.n) * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        return price("bic", self.n) * self.n_parameters - 2 * self.loglik

    @property
    def rho(self) -> float | None:
        return None if self._estimate.peak is None else self._estimate.rho.item()

    @property
    def at_bound(self) -> bool:
        """Whether rho is on the end of its interval."""
        return self._estimate.peak is not None and self._estimate.peak.at_bound.item()

    @property
    def rho_se(self) -> float | None:
        """From the curvature of the profile likelihood; None at the bound."""
        peak = self._estimate.peak
        if peak is None or self.at_bound or peak.curvature.item() <= 0:
            return None
        return peak.curvature.item() ** -0.5

    @property
    def _df(self) -> int | None:
        """OLS has exact t tests; the other models use the normal distribution."""
        return self.n - self._free if self._has_sigma2 and self.rho is None else None

    @property
    def _scores(self) -> pd.Series:
        errors = self.std_errors
        return (self.params / errors.where(errors > 0)).rename("z" if self._df is None else "t")

    @property
    def pvalues(self) -> pd.Series:
        scores, df = -self._scores.abs(), self._df
        tail = scipy.special.ndtr(scores) if df is None else scipy.special.stdtr(df, scores)
        return (2 * tail).rename("pvalue")

    @strict
    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals of the coefficients."""
        half = critical_value(alpha, self._df) * self.std_errors
        return pd.DataFrame({"lower": self.params - half, "upper": self.params + half})

    @property
    def table(self) -> pd.DataFrame:
        columns = [self.params, self.std_errors, self._scores, self.pvalues, self.conf_int()]
        return pd.concat(columns, axis=1)

    def _likelihood_facts(self) -> dict[str, object]:
        if np.isnan(self.loglik):
            return {}
        return {
            "sigma2": self.sigma2,
            "log-likelihood": f"{self.loglik:.3f}",
            "AIC, BIC": f"{self.aic:.3f}, {self.bic:.3f} ({self.n_parameters} parameters)",
        }

    def summary(self) -> Summary:
        facts = {"rho": self.rho, **self._likelihood_facts()}
        note = "These errors and intervals hold only if the sub-model is right."
        return Summary.of("The sub-model, before Liu shrinkage", facts, [self.table], [note])
