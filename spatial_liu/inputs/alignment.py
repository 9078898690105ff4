"""Which site of a graph each row of the data is.

Real ids are simply matched. Row numbers used as ids are the danger: they match after a sort or a
filter has changed their meaning, so they are accepted only where one reading is possible.
"""

import numpy as np
import pandas as pd

from spatial_liu.errors import InputError
from spatial_liu.inputs.columns import is_text
from spatial_liu.inputs.design import Design
from spatial_liu.inputs.graphs import RawGraph
from spatial_liu.inputs.ids import check_ids, first_row_number, locate
from spatial_liu.inputs.names import folded, listed

_FILES = ("gal", "gwt")
# On a smaller map, any two areas are near each other.
_ENOUGH_TO_JUDGE = 30


def site_of_each_row(graph: RawGraph, design: Design) -> np.ndarray:
    """Each row's position in the graph; -1 for an island that a GWT file has no line for."""
    n, sites = len(design.y), graph.matrix.shape[0] + graph.unlisted
    if graph.ids is None or not design.labelled:
        if n != sites:
            raise InputError(
                f"The weights are for {sites:,} sites but the data have {n:,} rows. Without ids "
                "they are matched by position, so they must be the same size."
            )
        if graph.ids is not None and graph.kind in _FILES:
            return _file_in_row_order(graph, graph.ids)
        return np.arange(n)

    declared = _declared_ids(graph, design)
    if declared is None:
        positions = _by_default_index(graph, graph.ids, design)
        _refuse_renumbered(graph, graph.ids, positions, design)
        return positions
    check_ids(declared, "the data")
    positions = locate(declared, graph.ids)
    if _covers(graph, positions):
        _refuse_second_reading(graph, graph.ids, declared, positions, design.index)
        return positions

    # The id may be there for a join or for messages, while the graph was built on the index.
    if declared is not design.index and _key_column(graph, design) is None:
        first = _numbered_from(graph, graph.ids)
        unrelated = first == 0 or first_row_number(declared) == 0 or (positions < 0).all()
        if first is not None and unrelated and _counts_rows(design.index, sites):
            by_index = _by_default_index(graph, graph.ids, design)
            if not _links_are_long(graph, by_index, design):
                return by_index
        if first is None and graph.kind not in _FILES and design.index.is_unique:
            by_index = locate(design.index, graph.ids)
            if _covers(graph, by_index):
                return by_index
    raise _unmatched(graph, declared, positions, design)


def _refuse_renumbered(
    graph: RawGraph, ids: pd.Index, positions: np.ndarray, design: Design
) -> None:
    """A sort followed by reset_index leaves no trace in the ids, but the map still shows it."""
    # Where most pairs are linked, links are long in any order.
    is_sparse = graph.matrix.nnz < len(ids) ** 2 / 5
    if (
        is_sparse
        and _numbered_from(graph, ids) is not None
        and _links_are_long(graph, positions, design)
    ):
        raise InputError(
            "Matched by row number, linked areas lie far apart, as after a sort and reset_index. "
            "Rebuild the weights; or, if such links are meant, pass w.sparse or match by an id."
        )


def _refuse_second_reading(
    graph: RawGraph, ids: pd.Index, declared: pd.Index, positions: np.ndarray, index: pd.Index
) -> None:
    """After a filter, ids 1 to n can all be found among the row numbers 0 to n - 1 by chance."""
    filtered = len(index) < len(ids) and not index.equals(pd.RangeIndex(len(index)))
    numbered = filtered and _counts_rows(index, len(ids)) and _numbered_from(graph, ids) == 0
    if numbered and not np.array_equal(locate(index, ids), positions):
        raise InputError(
            f"The weights' ids 0 to {len(ids) - 1} are ambiguous: they match both {declared.name} "
            f"and the index. Leave out id=, or use data.set_index({declared.name!r})."
        )


def _declared_ids(graph: RawGraph, design: Design) -> pd.Index | None:
    """The ids that the user or the file named; None if there is only pandas' row count."""
    if design.ids.name is not None:
        return design.ids
    if (key := _key_column(graph, design)) is not None:
        return key
    return None if design.index.dtype.kind in "iu" else design.index


def _key_column(graph: RawGraph, design: Design) -> pd.Index | None:
    if graph.key is not None and design.source is not None:
        for name, column in design.source.items():
            if folded(name) == folded(graph.key):
                return pd.Index(column)
    return None


def _by_default_index(graph: RawGraph, ids: pd.Index, design: Design) -> np.ndarray:
    index = design.index
    check_ids(index, "the data's index")
    n, sites = len(index), len(ids) + graph.unlisted
    first = _numbered_from(graph, ids)
    # libpysal leaves the ids of a W that it read from a file as text.
    is_file = graph.kind in _FILES or (graph.kind == "legacy" and ids.dtype.kind == "O")
    untouched = index.equals(pd.RangeIndex(n))
    shift = int(first == 1 and is_file and index.min() == 0)
    positions = locate(index + shift, ids)
    if not _covers(graph, positions):
        raise _unmatched(graph, index, positions, design)
    if first is None:
        return positions

    if is_file and graph.unlisted and not _numbering_is_certain(ids, sites):
        raise InputError(
            f"It is ambiguous whether the file counts from 0 or 1. {_how_to_name_ids(design)}."
        )
    if first == 1 and not shift and index.max() < sites:
        raise InputError(
            f"The weights' ids 1 to {sites} are ambiguous against a filtered index, which may "
            f"count from 0. {_how_to_name_ids(design)}."
        )
    in_own_order = first == 0 and np.array_equal(locate(pd.RangeIndex(sites), ids), range(sites))
    if graph.kind == "legacy" and in_own_order and not index.is_monotonic_increasing:
        raise InputError(
            f"The W's ids 0 to {sites - 1} are ambiguous against a shuffled integer index: they "
            "may be labels or positions. For labels pass Graph.from_W(w); for positions, w.sparse."
        )
    if untouched and n < sites and not _links_touch(graph, positions, design):
        raise InputError(
            f"The weights are for {sites:,} sites but the data have {n:,} rows, numbered from 0 as "
            f"after reset_index, so the match is ambiguous. "
            f"{_how_to_name_ids(design)}, or rebuild the weights."
        )
    if is_file and untouched and design.ids.name is None:
        rivals = _matching_columns(graph, ids, design)
        agreed = any(np.array_equal(positions, other) for other in rivals.values())
        if rivals and not agreed and not _links_touch(graph, positions, design):
            raise InputError(
                "The file's ids are ambiguous: they may be row numbers or the values of "
                f"{listed(rivals)}. {_how_to_name_ids(design)}."
            )
    return positions


def _file_in_row_order(graph: RawGraph, ids: pd.Index) -> np.ndarray:
    sites = len(ids) + graph.unlisted
    first = _numbered_from(graph, ids)
    if first is not None and _numbering_is_certain(ids, sites):
        return locate(pd.RangeIndex(first, first + sites), ids)
    if graph.kind == "gal":
        return np.arange(sites)
    raise InputError(
        f"The GWT file's ids ({listed(ids)}) do not say which row is which. "
        "Pass y and X as pandas objects indexed by those ids."
    )


def _numbered_from(graph: RawGraph, ids: pd.Index) -> int | None:
    """0 or 1 if the graph's ids are row numbers, allowing for the gaps that islands leave."""
    if not graph.unlisted:
        return first_row_number(ids)
    sites = len(ids) + graph.unlisted
    for first in (1, 0):
        if (locate(ids, pd.RangeIndex(first, first + sites)) >= 0).all():
            return first
    return None


def _numbering_is_certain(ids: pd.Index, sites: int) -> bool:
    return bool((locate(pd.Index([0, sites]), ids) >= 0).any())


def _counts_rows(index: pd.Index, sites: int) -> bool:
    """Whether the index could be pandas' own count of the graph's sites."""
    unnamed_integers = index.name is None and index.dtype.kind in "iu" and index.is_unique
    return unnamed_integers and index.min() >= 0 and index.max() < sites


def _covers(graph: RawGraph, positions: np.ndarray) -> bool:
    return bool((positions < 0).sum() <= graph.unlisted and (positions >= 0).any())


def _links_on_map(
    graph: RawGraph, positions: np.ndarray, design: Design
) -> tuple[np.ndarray, np.ndarray]:
    """The bounding boxes at the two ends of each link."""
    rows = np.flatnonzero(positions >= 0)
    left, right = graph.matrix[positions[rows]][:, positions[rows]].nonzero()
    bounds = design.geometry.bounds.to_numpy()[rows]
    return bounds[left], bounds[right]


def _links_touch(graph: RawGraph, positions: np.ndarray, design: Design) -> bool:
    """Whether the map confirms an alignment: the bounding boxes of all linked rows meet."""
    if design.geometry is None:
        return False
    left, right = _links_on_map(graph, positions, design)
    slack = 1e-3 * (left[:, 2:] - left[:, :2])
    return bool((right[:, :2] <= left[:, 2:] + slack).all())


def _links_are_long(graph: RawGraph, positions: np.ndarray, design: Design) -> bool:
    """Whether the map belies an alignment: linked rows are about as far apart as any two."""
    if design.geometry is None or len(positions) < _ENOUGH_TO_JUDGE:
        return False
    left, right = _links_on_map(graph, positions, design)
    linked = np.square(left - right).sum()
    at_random = 2 * len(left) * left.var(axis=0).sum() if len(left) else 0
    return bool(linked > at_random / 2) and not _links_touch(graph, positions, design)


def _how_to_name_ids(design: Design) -> str:
    if design.source is None:
        return "Give y and X a named index of the weights' ids"
    return "Name the column that holds the weights' ids with id= (--id)"


def _matching_columns(graph: RawGraph, ids: pd.Index, design: Design) -> dict[str, np.ndarray]:
    """The data's columns that could hold the graph's ids, with the alignment that each gives."""
    matches = {}
    for name, column in () if design.source is None else design.source.items():
        if (column.dtype.kind in "iuf" or is_text(column)) and column.astype(str).is_unique:
            positions = locate(pd.Index(column), ids)
            if _covers(graph, positions):
                matches[str(name)] = positions
    return matches


def _unmatched(graph: RawGraph, ids: pd.Index, positions: np.ndarray, design: Design) -> InputError:
    assert graph.ids is not None
    spare = np.setdiff1d(np.arange(len(graph.ids)), positions)
    instead = f" (they have {listed(graph.ids[spare])})" if len(spare) else ""
    if candidates := _matching_columns(graph, graph.ids, design):
        fix = f"{_how_to_name_ids(design)}: {listed(candidates)} would match."
    elif graph.kind in _FILES:
        fix = f"{_how_to_name_ids(design)}."
    else:
        fix = f"{_how_to_name_ids(design)}, or pass w.sparse if its rows are in the data's order."
    return InputError(
        f"The weights lack the data's ids {listed(ids[positions < 0])}{instead}. {fix}"
    )
