"""Predictions, their intervals and residuals, for any set of coefficients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from ..core.arrays import Array, dot
from ..core.estimate import Estimate
from ..core.logistic import probability
from ..core.sample import GaussianSample
from ..errors import InputError
from ..inputs.names import choose
from ..options import level
from ..report import plots
from .data import ModelData

PREDICTORS = ("conditional", "trend")
RESIDUALS = ("trend", "conditional", "whitened")


def critical_value(alpha: float, df: int | None = None) -> float:
    """Two-sided, of the t distribution or else the normal."""
    tail = level("alpha", alpha) / 2
    return -float(scipy.special.ndtri(tail) if df is None else scipy.special.stdtrit(df, tail))


@dataclass(frozen=True)
class Predictor:
    """Intervals take their width from the maximum likelihood ``fit``."""

    data: ModelData
    fit: Estimate
    coef: Array
    rho: float

    def _kind(self, kind: str | None, new: Any) -> str:
        if isinstance(new, str):
            raise InputError(f"The first argument is for new rows. Name the keyword for {new!r}.")
        if new is None:
            return choose("kind", kind or "conditional", PREDICTORS)
        if choose("kind", kind or "trend", PREDICTORS) != "trend" and self.data.neighbours:
            raise InputError(
                "New rows are not in the graph, so they have only a trend. For conditional "
                "predictions, add them to the data and the weights with a missing response."
            )
        return "trend"

    def _rows(self, new: Any, offset: Any) -> tuple[Array, Array, pd.Index]:
        """X, the linear predictor and the index."""
        if new is None and offset is not None:
            raise InputError("offset= is for new rows. Pass them too, or leave it out.")
        design = self.data.design
        own = design.X, design.offset, design.index
        X, offset, index = own if new is None else design.encode(new, offset)
        return X, X @ self.coef + (0 if offset is None else offset), index

    def predict(self, new: Any = None, kind: str | None = None, offset: Any = None) -> pd.Series:
        kind, (_, linear, index) = self._kind(kind, new), self._rows(new, offset)
        return self._predicted(kind, linear, index)

    def _predicted(self, kind: str, linear: Array, index: pd.Index) -> pd.Series:
        sample, values = self.data.sample, linear
        if not isinstance(sample, GaussianSample):
            values = probability(linear)
        elif kind == "conditional" and self.data.neighbours:
            values = sample.conditional(self.coef, self.rho)
        return pd.Series(values, index, name=f"{kind} prediction")

    def interval(self, new: Any, kind: str | None, offset: Any, alpha: float) -> pd.DataFrame:
        kind, (X, linear, index) = self._kind(kind, new), self._rows(new, offset)
        centre, sample = self._predicted(kind, linear, index), self.data.sample
        loads = X @ self.fit.root[0, 0]
        from_beta = dot(loads, loads)
        if isinstance(sample, GaussianSample):
            field, on_map = sample.variances(self.fit, kind == "conditional")
            # A new row has no place in the graph, so it gets the map's average variance.
            variance = field + on_map if new is None else field.mean() + from_beta
            error = np.sqrt(self.fit.scale.item() * variance)
            half = critical_value(alpha, sample.problem.residual_df) * error
            lower, upper = centre - half, centre + half
        else:
            half = critical_value(alpha) * np.sqrt(from_beta)
            error = centre * (1 - centre) * np.sqrt(from_beta)
            lower, upper = probability(linear - half), probability(linear + half)
        columns = {"prediction": centre, "std_error": error, "lower": lower, "upper": upper}
        return pd.DataFrame({k: np.asarray(v) for k, v in columns.items()}, centre.index)

    def residuals(self, kind: str) -> pd.Series:
        if choose("kind", kind, RESIDUALS) == "whitened":
            values = self.data.sample.whitened(self.coef, self.rho)
        else:
            values = self.data.design.y - self.predict(kind=kind).to_numpy()
        return self.data.series(values, f"{kind} residual")

    def map(self, what: str, kind: str, ax: Any) -> Any:
        points, geometry = self.data.points, self.data.design.geometry
        if choose("what", what, ("residuals", "fitted", "graph")) == "graph":
            if self.data.neighbours is None:
                raise InputError(f"The {self.data.title} model has no neighbour graph to draw.")
            return plots.neighbour_graph(geometry, points, self.data.neighbours.matrix, ax)
        values = self.residuals(kind) if what == "residuals" else self.predict(kind=kind)
        return plots.choropleth(geometry, points, values, what == "residuals", ax)
