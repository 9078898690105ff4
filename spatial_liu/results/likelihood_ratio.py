"""The outcome of a likelihood-ratio test."""

from dataclasses import dataclass

import pandas as pd
import scipy

from ..report.summary import Summary
from .base import Result


@dataclass(frozen=True, repr=False)
class LikelihoodRatio(Result):
    hypothesis: str
    statistic: float
    df: int

    @property
    def pvalue(self) -> float:
        return float(scipy.special.chdtrc(self.df, self.statistic))

    @property
    def table(self) -> pd.DataFrame:
        values = {"statistic": self.statistic, "df": self.df, "pvalue": self.pvalue}
        return pd.DataFrame(values, pd.Index([self.hypothesis], name="hypothesis"))

    def describe(self) -> str:
        return f"likelihood ratio {self.statistic:.3f} on {self.df} df, {p_equals(self.pvalue)}"

    def summary(self) -> Summary:
        return Summary.of("Likelihood-ratio test", {self.hypothesis: self.describe()})


def p_equals(pvalue: float) -> str:
    return f"p = {pvalue:.3g}" if pvalue > 1e-300 else "p < 1e-300"
