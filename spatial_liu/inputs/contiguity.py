"""Queen and rook contiguity of polygons, tolerant of hairline gaps, overlaps and T-junctions.

libpysal links polygons that share a vertex (queen) or an edge (rook). The other pairs whose
bounding boxes meet get a geometric test, and those that pass are counted as `snapped`.
"""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from spatial_liu.errors import InputError
from spatial_liu.inputs.names import listed
from spatial_liu.inputs.raw_graph import as_raw_graph, check_graph_size
from spatial_liu.inputs.snapping import default_snap, touching
from spatial_liu.limits import MAX_LINKS

# libpysal visits each vertex in Python, so past this many its rule is applied to whole arrays.
MAX_VERTICES_FOR_LIBPYSAL = 50_000


def contiguity(
    geometry: Any, ids: pd.Index, *, rook: bool, snap: float | None
) -> tuple[sparse.csr_array, int]:
    """The binary contiguity matrix of a geometry column, and how many links snapping added."""
    if snap is None:
        snap = default_snap(geometry.array.crs)
    elif isinstance(snap, bool) or not isinstance(snap, Real) or not 0 <= snap < np.inf:
        raise InputError(f"snap must be a distance of 0 or more in the map's units, not {snap!r}.")
    shapes = np.array(geometry.array, dtype=object)
    bounds = shapely.bounds(shapes)
    if (absent := ~np.isfinite(bounds).all(axis=1)).any():
        raise InputError(
            f"The geometry is missing or empty at ids {listed(ids[absent])}. "
            "Repair or remove those rows."
        )
    if (without_area := shapely.get_dimensions(shapes) < 2).any():
        raise InputError(
            f"Contiguity needs polygons, but there are points or lines at ids "
            f"{listed(ids[without_area])}. Pass w='knn:6' or w='band:DISTANCE', a libpysal Graph, "
            "or a GAL or GWT file."
        )
    # A collection has no outline until it loses its points and lines.
    polygons = shapes.copy()
    is_mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    polygons[is_mixed] = shapely.buffer(shapes[is_mixed], 0)
    left, right = _nearby_pairs(bounds, snap)
    same_box = np.flatnonzero((bounds[left] == bounds[right]).all(axis=1))
    _refuse_copies(shapes, ids, left[same_box], right[same_box])

    exact = np.zeros(len(left), dtype=bool)
    if len(left):
        is_small = shapely.get_num_coordinates(polygons).sum() <= MAX_VERTICES_FOR_LIBPYSAL
        share = _shared_by_libpysal if is_small else _shared_by_hashing
        exact = share(polygons, rook=rook)[left, right] > 0
    added = np.flatnonzero(~exact)
    added = added[touching(shapes, left[added], right[added], snap, rook=rook)]

    linked = np.concatenate([np.flatnonzero(exact), added])
    upper = sparse.csr_array(
        (np.ones(len(linked)), (left[linked], right[linked])), shape=(len(shapes),) * 2
    )
    return upper + upper.T, len(added)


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
        check_graph_size(n, entries, "Lower snap=, or remove polygons that lie on top of others.")
    left, right = np.concatenate(pairs, axis=1)
    return left, right


def _refuse_copies(shapes: np.ndarray, ids: pd.Index, left: np.ndarray, right: np.ndarray) -> None:
    """In a stacked panel, contiguity would link each area to itself in every other period."""
    first, second = (shapely.make_valid(shapes[end]) for end in (left, right))
    same = shapely.equals(first, second)
    if same.any():
        pairs = sorted(zip(left[same], right[same], strict=True))
        raise InputError(
            "The same polygon appears twice, at ids "
            f"{listed(f'{ids[i]} = {ids[j]}' for i, j in pairs)}. Keep one row for each area; "
            "or, if distinct sites share an outline, pass a GAL file or a Graph as w. "
            "A panel needs block-diagonal weights: sort it by period and then by area, and pass "
            f"w=scipy.sparse.block_diag([A] * {np.bincount(left[same]).max() + 1}), where "
            "A = libpysal.graph.Graph.build_contiguity(one_period, rook=False).sparse."
        )


def _shared_by_libpysal(polygons: np.ndarray, *, rook: bool) -> Any:
    """Positive for each pair of rows with a vertex, or for rook an edge, in common."""
    from geopandas import GeoSeries
    from libpysal.graph import Graph

    # Given polygons, it takes a repeated vertex, or the jump from a shell to a hole, for an edge.
    outlines = GeoSeries(shapely.remove_repeated_points(shapely.boundary(polygons)))
    graph = as_raw_graph(Graph.build_contiguity(outlines, rook=rook))
    places = np.argsort(graph.ids)
    return graph.matrix[places][:, places]


def _shared_by_hashing(polygons: np.ndarray, *, rook: bool) -> Any:
    """The same pairs as `_shared_by_libpysal`."""
    rows, owners = len(polygons), np.arange(len(polygons))
    if rook:
        if (shapely.get_type_id(polygons) != shapely.GeometryType.POLYGON).any():
            polygons, owners = shapely.get_parts(polygons, return_index=True)
        polygons, polygon_of_ring = shapely.get_rings(polygons, return_index=True)
        owners = owners[polygon_of_ring]
    coordinates, part = shapely.get_coordinates(polygons, return_index=True)
    keys = _hashed(*(coordinates + 0.0).T)  # + 0.0 makes -0.0 zero
    if rook:
        start, end = keys[:-1], keys[1:]
        is_edge = (part[:-1] == part[1:]) & (start != end)
        keys = _hashed(np.minimum(start, end), np.maximum(start, end))[is_edge]
        part = part[:-1][is_edge]
    labels = np.unique(keys, return_inverse=True)[1]
    starts = owners[part].searchsorted(np.arange(rows + 1))
    incidence = sparse.csr_array(
        (np.ones(len(keys), np.float32), labels, starts), (rows, len(keys))
    )
    return incidence @ incidence.T


def _hashed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In 64 bits. Only two polygons whose boxes meet could be linked by a collision."""
    return pd.util.hash_array(pd.util.hash_array(first)) ^ pd.util.hash_array(second)
