"""Queen and rook contiguity of polygons, tolerant of hairline gaps, overlaps and T-junctions.

Shared vertices (queen) or edges (rook) give the links that libpysal finds, here by hashing.
Only the other pairs whose bounding boxes meet need a geometric test; those that pass are `snapped`.
"""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from spatial_liu.errors import InputError
from spatial_liu.inputs.graph_size import check_graph_size
from spatial_liu.inputs.names import listed
from spatial_liu.limits import MAX_LINKS

_SNAP_METRES = 0.01
_SNAP_WITHOUT_CRS = 1.5e-8
_EARTH_RADIUS_METRES = 6_378_137


def contiguity(
    geometry: Any, ids: pd.Index, *, rook: bool, snap: float | None
) -> tuple[sparse.csr_array, int]:
    """The binary contiguity matrix of a GeoSeries, and how many of its links snapping added."""
    if snap is None:
        snap = default_snap(geometry.crs)
    elif isinstance(snap, bool) or not isinstance(snap, Real) or not 0 <= snap < np.inf:
        raise InputError(f"snap must be a distance of 0 or more in the map's units, not {snap!r}.")
    shapes = np.array(geometry.array, dtype=object)
    polygons, owners = _polygons(shapes, ids)
    bounds = shapely.bounds(shapes)
    left, right = _nearby_pairs(bounds, snap)

    exact = np.zeros(len(left), dtype=bool)
    if len(left):
        exact = _sharing(polygons, owners, len(shapes), rook=rook)[left, right] > 0
    doubtful = ~exact
    if rook:
        # Boxes that meet at a corner only leave no room for a shared edge.
        overlap = np.minimum(bounds[left, 2:], bounds[right, 2:])
        overlap -= np.maximum(bounds[left, :2], bounds[right, :2])
        doubtful &= overlap.max(axis=1) > snap
    added = np.flatnonzero(doubtful)
    added = added[shapely.dwithin(shapes[left[added]], shapes[right[added]], snap)]
    if rook:
        added = added[_share_an_edge(shapes[left[added]], shapes[right[added]], snap)]

    linked = np.concatenate([np.flatnonzero(exact), added])
    upper = sparse.csr_array(
        (np.ones(len(linked)), (left[linked], right[linked])), shape=(len(shapes),) * 2
    )
    return upper + upper.T, len(added)


def default_snap(crs: Any) -> float:
    """One centimetre in the units of the CRS."""
    if crs is None or not crs.axis_info:
        return _SNAP_WITHOUT_CRS
    # The factor gives metres, or for angles radians.
    unit = crs.axis_info[0].unit_conversion_factor
    return _SNAP_METRES / (unit * _EARTH_RADIUS_METRES if crs.is_geographic else unit)


def _polygons(shapes: np.ndarray, ids: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """The single polygons that make up the shapes, and the row of each."""
    absent = ~np.isfinite(shapely.bounds(shapes)).all(axis=1)
    if absent.any():
        raise InputError(
            f"The geometry is missing or empty at ids {listed(ids[absent])}. "
            "Repair or remove those rows."
        )
    parts, owners = shapes, np.arange(len(shapes))
    while (nested := shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        inner, outer = shapely.get_parts(parts[nested], return_index=True)
        parts = np.concatenate([parts[~nested], inner])
        owners = np.concatenate([owners[~nested], owners[nested][outer]])
    is_polygon = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    without_area = np.bincount(owners[is_polygon], minlength=len(shapes)) == 0
    if without_area.any():
        raise InputError(
            f"Contiguity needs polygons, but there are points or lines at ids "
            f"{listed(ids[without_area])}. Pass a Graph, such as "
            "w=libpysal.graph.Graph.build_triangulation(data), or a GAL or GWT file."
        )
    return parts[is_polygon], owners[is_polygon]


def _nearby_pairs(bounds: np.ndarray, snap: float) -> tuple[np.ndarray, np.ndarray]:
    """The pairs i < j whose bounding boxes are within `snap` of each other."""
    n = len(bounds)
    boxes = shapely.box(*(bounds + snap * np.array([-1, -1, 1, 1])).T)
    tree = shapely.STRtree(boxes)
    pairs, entries = [], 0
    # In chunks, so that stacked polygons or a huge snap are refused before they fill the memory.
    step = max(1, MAX_LINKS // n)
    for start in range(0, n, step):
        found = tree.query(boxes[start : start + step])
        found[0] += start
        pairs.append(found[:, found[0] < found[1]])
        entries += 2 * pairs[-1].shape[1]
        check_graph_size(n, entries, "Lower snap, or remove polygons that lie on top of others.")
    left, right = np.concatenate(pairs, axis=1)
    return left, right


def _sharing(polygons: np.ndarray, owners: np.ndarray, n: int, *, rook: bool) -> sparse.csr_array:
    """Positive for each pair of rows with a vertex, or for rook an edge, in common."""
    if rook:
        polygons, polygon_of_ring = shapely.get_rings(polygons, return_index=True)
        owners = owners[polygon_of_ring]
    coordinates, part = shapely.get_coordinates(polygons, return_index=True)
    x, y = (pd.factorize(axis + 0.0)[0] for axis in coordinates.T)  # + 0.0 makes -0.0 zero
    keys = pd.factorize(x * len(y) + y)[0]
    if rook:
        start, end = keys[:-1], keys[1:]
        is_edge = (part[:-1] == part[1:]) & (start != end)
        edges = np.minimum(start, end) * len(keys) + np.maximum(start, end)
        keys, part = pd.factorize(edges[is_edge])[0], part[:-1][is_edge]
    incidence = sparse.csr_array(
        (np.ones(len(keys), dtype=np.float32), (owners[part], keys)), shape=(n, len(coordinates))
    )
    return incidence @ incidence.T


def _share_an_edge(first: np.ndarray, second: np.ndarray, snap: float) -> np.ndarray:
    """Whether each pair, snapped together, has more than points in common."""
    first = shapely.snap(first, second, snap)
    second = shapely.snap(second, first, snap)
    common = shapely.intersection(shapely.make_valid(first), shapely.make_valid(second))
    return shapely.length(common) > 2 * snap
