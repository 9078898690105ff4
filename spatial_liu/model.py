"""A model as every result sees it: labelled data, and the family that they are fitted under."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from .errors import InputError
from .families.sample import Sample
from .inputs.design import Design
from .inputs.lags import Lags
from .inputs.names import listed
from .inputs.weights import Neighbours
from .numerics.batch import Array

if TYPE_CHECKING:
    from libpysal.graph import Graph


class Model:
    """Checked data, ready to be fitted.

    Attributes
    ----------
    y : pandas.Series
        The response, missing at unobserved sites.
    X : pandas.DataFrame
        The design matrix, with the intercept if there is one.
    graph : libpysal.graph.Graph or None
        The neighbour weights on the data's ids, before any row-standardising.
    lags : list of str
        The terms that are spatial lags of covariates.
    style : str or None
        How the weights enter the model.
    """

    title: ClassVar[str]

    design: Design
    sample: Sample
    neighbours: Neighbours | None = None
    style: str | None = None
    spillovers: Lags | None = None
    call = ""  # the code that built it
    weights_rule: dict[str, Any] | None = None  # how to build the weights for more areas

    def __repr__(self) -> str:
        design = self.design
        return (
            f"<{self.title} model of {design.response} on {listed(design.names)}; "
            f"{len(design.y):,} sites>"
        )

    @property
    def y(self) -> pd.Series:
        return pd.Series(self.design.y, self.design.index, name=self.design.response, copy=True)

    @property
    def X(self) -> pd.DataFrame:
        return pd.DataFrame(self.design.X, self.design.index, list(self.design.names), copy=True)

    @property
    def graph(self) -> "Graph | None":
        return None if self.neighbours is None else self.neighbours.as_graph(self.design.ids)

    @property
    def lags(self) -> list[str]:
        return list(self.design.lag_terms)

    @property
    def has_spillovers(self) -> bool:
        """Whether a site's covariates reach other sites."""
        return self.spillovers is not None or self.sample.feeds_back

    @property
    def has_risks(self) -> bool:
        """Whether its fits have smoothed risks."""
        return self.sample.raw_risks is not None

    @property
    def n(self) -> int:
        """The number of observed sites."""
        return int(self.design.observed.sum())

    @property
    def label(self) -> str:
        return (
            self.title if self.style in (None, "row") else f"{str(self.style).title()} {self.title}"
        )

    def rivals(self) -> "list[Callable[[], Model]]":
        """Makers of other models of the same data and weights, whose likelihoods compare."""
        return []

    def trials_of(self, new: Any) -> Array | None:
        """Those that rows given for prediction bring, in a model that has any."""
        return None

    def rebuilt(self, design: Design) -> Self:
        """In place: for other rows, with weights by ``weights_rule``."""
        raise NotImplementedError

    @cached_property
    def centroids(self) -> Array:
        """(sites, 2), missing where a site has no shape."""
        import shapely

        if self.design.geometry is None:
            raise InputError("A map needs geometry. Build the model from a GeoDataFrame.")
        centres = shapely.centroid(np.asarray(self.design.geometry.array))
        centres[shapely.is_empty(centres)] = None
        return np.column_stack([shapely.get_x(centres), shapely.get_y(centres)])
