"""Whether rows given for prediction are the fitted map's own sites, perhaps with other values."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..inputs.arrays import is_pandas
from ..inputs.columns import geometry_of
from ..inputs.design import Design
from ..inputs.ids import locate


def own_sites(
    design: Design, new: Any, X: np.ndarray, index: pd.Index, kind: str | None
) -> np.ndarray | None:
    """Each row's site, if the rows are all of the map's sites; otherwise None.

    Row numbers match any table of the right length, so they count only where the shapes or a
    column agree too, or where ``kind`` says so.
    """
    n = len(design.y)
    if len(X) != n:
        return None
    ids, own = index, design.index
    if isinstance(new, pd.DataFrame) and design.ids.name in new.columns:
        ids, own = pd.Index(new[design.ids.name]), design.ids
    geometry = geometry_of(new)
    has_shapes = design.geometry is not None and geometry is not None
    if not (design.labelled and is_pandas(new)) or ids.equals(own):
        sites = np.arange(n)
    elif not (ids.is_unique and own.is_unique) or ((sites := locate(ids, own)) < 0).any():
        return _by_shape(design.geometry, geometry, np.arange(n)) if has_shapes else None
    is_row_number = own.name is None and own.dtype.kind in "iu"
    if design.labelled and is_pandas(new) and not is_row_number:
        return sites
    if has_shapes:
        return _by_shape(design.geometry, geometry, sites)
    if kind == "conditional" or _shares_a_column(design, new, X, sites):
        return sites
    if kind is None:
        raise InputError(
            f"These {n:,} rows may be the map's own sites or new ones. Pass kind='conditional' if "
            "they are its own, in its order, or kind='trend' if not."
        )
    return None


def _by_shape(own: Any, given: Any, sites: np.ndarray) -> np.ndarray | None:
    if own.crs and given.crs and own.crs != given.crs:
        return sites if np.allclose(own.bounds.iloc[sites], given.to_crs(own.crs).bounds) else None
    boxes, new_boxes = own.bounds.to_numpy(), given.bounds.to_numpy()
    if not np.array_equal(boxes[sites], new_boxes, equal_nan=True):
        # As after a sort and reset_index.
        sites = np.lexsort(boxes.T)[np.argsort(np.lexsort(new_boxes.T))]
    return sites if np.array_equal(boxes[sites], new_boxes, equal_nan=True) else None


def _shares_a_column(design: Design, new: Any, X: np.ndarray, sites: np.ndarray) -> bool:
    """A dummy or a year may well be the same on another map, so most values must differ."""
    pairs = list(zip(design.X[sites].T, X.T, strict=True))
    if np.array_equal(design.X[sites], X):
        return True
    if design.source is not None and isinstance(new, pd.DataFrame):
        shared = design.source.select_dtypes("number").columns.intersection(new.columns)
        pairs += [(design.source[name].to_numpy()[sites], new[name].to_numpy()) for name in shared]
    return any(np.array_equal(a, b) and 2 * len(np.unique(a)) > len(a) for a, b in pairs)
