"""A model's validated data, as every result sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.precision import Precision
from ..core.sample import GaussianSample, Sample
from ..errors import InputError
from ..inputs.design import Design
from ..inputs.weights import Neighbours


@dataclass(frozen=True, eq=False)
class ModelData:
    title: str
    design: Design
    sample: Sample
    neighbours: Neighbours | None = None
    style: str | None = None

    @property
    def precision(self) -> Precision | None:
        return self.sample.precision if isinstance(self.sample, GaussianSample) else None

    @property
    def family(self) -> str:
        return "logistic" if self.precision is None else "gaussian"

    @property
    def n(self) -> int:
        """Observed sites."""
        return self.sample.problem.n

    @property
    def other_parameters(self) -> int:
        """Those beside beta that AIC and BIC count: sigma² and rho."""
        return (self.precision is not None) + (self.neighbours is not None)

    def series(self, values: Array, name: str) -> pd.Series:
        """On the data's index, from values for every site or for the observed ones."""
        if len(values) < len(self.design.y):
            seen, values = values, np.full(len(self.design.y), np.nan)
            values[self.design.observed] = seen
        return pd.Series(values, self.design.index, name=name)

    @cached_property
    def points(self) -> Array:
        """(n, 2), the centre of each site."""
        import shapely

        if self.design.geometry is None:
            raise InputError("A map needs geometry. Build the model from a GeoDataFrame.")
        centres = shapely.centroid(np.asarray(self.design.geometry.array))
        centres[shapely.is_empty(centres)] = None
        return np.column_stack([shapely.get_x(centres), shapely.get_y(centres)])
