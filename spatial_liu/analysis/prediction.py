"""Predictions, their intervals, residuals and maps, for any set of coefficients."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ..display import plots
from ..errors import InputError
from ..families.sample import Rows, Sample
from ..model import Model
from ..numerics.batch import Array
from ..options import MapSubject, Predictor, ResidualKind, level, one_of
from ..results.coefficients import Coefficients
from .adjoining import joined
from .risks import risk_layer, risks_of, smoothed_table
from .same_sites import own_sites

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _Request(NamedTuple):
    sample: Sample
    rows: Rows
    conditional: bool
    places: pd.Series  # by label, where each answer lies among the rows


@dataclass(frozen=True)
class Predictions:
    """Intervals take their width from the maximum likelihood ``fit``."""

    model: Model
    fit: Coefficients
    coef: Array
    rho: float

    def _request(self, new: Any, kind: Predictor | None, offset: Any) -> _Request:
        design, spatial = self.model.design, self.fit.rho is not None
        if isinstance(new, str):
            raise InputError(f"The first argument is for new rows. Name the keyword for {new!r}.")
        conditional = one_of("kind", kind or "conditional", Predictor) == "conditional"
        sample = self.model.sample
        if new is None:
            if offset is not None:
                raise InputError("offset= is for new rows. Pass them too, or leave it out.")
            places = pd.Series(range(len(design.y)), design.index)
            return _Request(sample, sample.rows, conditional, places)
        X, offset, index = design.encode(new, offset)
        offset = np.zeros(len(X)) if offset is None else offset
        lags, needs_map = self.model.spillovers, self.model.has_spillovers
        trials = self.model.trials_of(new)
        sites = own_sites(design, new, X, index, kind if spatial or needs_map else "trend")
        if sites is not None:
            order = np.argsort(sites)
            X = X[order] if lags is None else lags.applied(X[order])
            rows = Rows(X, offset[order], True, None if trials is None else trials[order])
            return _Request(sample, rows, conditional, pd.Series(sites, index))
        places = pd.Series(range(len(X)), index)
        if not needs_map and not (kind == "conditional" and spatial):
            return _Request(sample, Rows(X, offset, False, trials), False, places)
        sample = joined(self.model, new, X, offset).sample
        if not sample.allows(self.rho):
            raise InputError(
                "With the new areas' links, this rho is outside its interval. Add them to the data "
                "with a missing response, and refit."
            )
        return _Request(sample, sample.rows, kind == "conditional", places + len(design.y))

    def predict(
        self, new: Any = None, kind: Predictor | None = None, offset: Any = None
    ) -> pd.Series:
        sample, rows, conditional, places = self._request(new, kind, offset)
        values = sample.predict(rows, self.coef, self.rho, conditional)
        name = f"{'conditional' if conditional else 'trend'} prediction"
        name += " for one trial" * (not (rows.on_map or sample.extends) and rows.trials is None)
        return pd.Series(values[places], places.index, name=name)

    def interval(self, new: Any, kind: Predictor | None, offset: Any, alpha: float) -> pd.DataFrame:
        (sample, rows, conditional, places), fit = self._request(new, kind, offset), self.fit
        # On a larger map the widths are those of that map's own fit.
        is_own = sample is self.model.sample
        band = sample.band(
            *(rows, self.coef, self.rho, conditional),
            fit=fit.estimate if is_own else sample.problem.configured(fit.method).fit(),
            method=fit.method,
            cov_type=fit.cov_type,
            alpha=level("alpha", alpha),
        )
        return pd.DataFrame(np.transpose(band)[places], places.index, list(band._fields))

    def residuals(self, kind: ResidualKind) -> pd.Series:
        design = self.model.design
        one_of("kind", kind, ResidualKind)
        if kind == "whitened":
            values = np.full(len(design.y), np.nan)
            values[design.observed] = self.model.sample.whitened(self.coef, self.rho)
        else:
            values = design.y - self.predict(kind=kind).to_numpy()
        return pd.Series(values, design.index, name=f"{kind} residual")

    def smoothed(self, threshold: float | None, alpha: float) -> pd.DataFrame:
        return smoothed_table(
            self.model, risks_of(self.model, self.fit, self.coef, threshold, alpha)
        )

    def map(
        self, what: MapSubject, kind: Any, threshold: float | None, ax: "Axes | None"
    ) -> "Axes":
        points, geometry = self.model.centroids, self.model.design.geometry
        if one_of("what", what, MapSubject) in ("raw", "smoothed", "exceedance"):
            risks = risks_of(self.model, self.fit, self.coef, threshold, 0.05)
            return plots.choropleth(geometry, points, *risk_layer(risks, what), ax)
        if threshold is not None:
            raise InputError(
                f"threshold= is for the maps of risks, not for {what!r}. Leave it out."
            )
        if what == "graph":
            if self.model.neighbours is None:
                raise InputError(f"The {self.model.title} model has no neighbour graph to draw.")
            return plots.neighbour_graph(geometry, points, self.model.neighbours.matrix, ax)
        if what == "residuals":
            values = self.residuals(kind)
            reach = values.abs().max() or 1.0
            return plots.choropleth(geometry, points, values, (-reach, 0.0, reach), ax)
        observed, fitted = self.model.y, self.predict(kind=kind)
        limits = min(observed.min(), fitted.min()), max(observed.max(), fitted.max())
        values = observed if what == "observed" else fitted
        return plots.choropleth(geometry, points, values, limits, ax)

    @property
    def r_squared(self) -> float:
        seen = self.model.design.observed
        y, trend = self.model.design.y[seen], self.predict(kind="trend").to_numpy()[seen]
        return float(np.corrcoef(y, trend)[0, 1] ** 2) if np.ptp(trend) > 1e-12 * np.ptp(y) else 0.0
