"""Asymptotic bias and risk against Delta²."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, dot
from ..core.estimate import Projection
from ..core.liu import Liu
from ..core.risk import Theory
from ..core.settings import Settings
from ..errors import InputError
from ..options import numbers, strict
from ..report import plots
from ..report.summary import Summary
from .base import Result, by_estimator, terms_by_estimator


@dataclass(frozen=True, eq=False, repr=False)
class Risk(Result):
    """``delta2`` is the fit's own Delta², estimated by max(L - q, 0)."""

    delta2: float
    _names: tuple[str, ...]
    _theory: Theory
    _grid: tuple[float, ...]

    def _evaluate(self, delta2: float | None) -> tuple[Array, Array]:
        return self._theory.at(self.delta2 if delta2 is None else numbers("delta2", [delta2], 0)[0])

    @strict
    def at(self, delta2: float | None = None) -> pd.DataFrame:
        """Risk, quadratic bias and efficiency over ``ml`` at one Delta²; by default the fit's."""
        bias, risk = self._evaluate(delta2)
        quadratic = dot(bias @ self._theory.loss, bias)
        with np.errstate(divide="ignore"):
            return by_estimator(
                {"risk": risk, "quadratic_bias": quadratic, "efficiency": risk[0] / risk}
            )

    @strict
    def bias(self, delta2: float | None = None) -> pd.DataFrame:
        """Terms by estimators."""
        return terms_by_estimator(self._evaluate(delta2)[0], self._names)

    @cached_property
    def _curves(self) -> pd.DataFrame:
        return pd.concat({x: self.at(x) for x in self._grid}, names=["delta2"]).reset_index()

    @property
    def table(self) -> pd.DataFrame:
        """One row for each Delta² and estimator."""
        return self._curves.copy()

    def summary(self) -> Summary:
        table = self.at()
        notes = [
            "The theory takes rho, sigma2 and d as known, and the estimates as the truth. spsl "
            "and balanced come from Gaussian draws."
        ]
        if np.isinf(table["risk"]).any():
            notes.append(
                "With q < 5 the Stein weight has no variance, so stein's risk is infinite. "
                "positive's is not."
            )
        return Summary.of(
            "Asymptotic risk", {"Delta2": self.delta2, "q": self._theory.q}, [table], notes
        )

    @strict
    def plot(self, ax: Any = None) -> Any:
        """Efficiency against Delta², with the fit's own marked."""
        return plots.risk_curves(self.table, self.delta2, ax)


def risk_of(
    names: tuple[str, ...],
    projection: Projection,
    penalty: Array,
    spsl_penalty: Array,
    settings: Settings,
    d_sub: float | None,
    loss: Array,
    delta2: Any,
    marked: float,
) -> Risk:
    """Without ``d_sub``, the sub-model takes the full model's Liu matrix."""
    if not loss.any():
        raise InputError("The model has no slopes to score. Pass loss= as a matrix.")
    full = sub = Liu.of(projection.source, penalty, settings.d, settings.order).matrix()
    if d_sub is not None:
        sub = Liu.of(projection.estimate, penalty, d_sub, settings.order).matrix()
    theory = Theory(projection, full, sub, spsl_penalty[0, 0], settings.alpha, loss)
    if delta2 is None:
        reach = max(4 * theory.q + 20, 1.5 * marked)
        delta2 = np.unique(np.r_[reach * np.linspace(0, 1, 21) ** 2, marked])
    return Risk(marked, names, theory, numbers("delta2", delta2, 0))
