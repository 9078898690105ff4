"""Which site of a graph each row of the data is.

Real ids are simply matched. Row numbers still match after a sort or a filter has changed their
meaning, so they are accepted only if they have no second reading and the map does not belie them.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from spatial_liu.errors import InputError
from spatial_liu.inputs.columns import is_text
from spatial_liu.inputs.design import Design
from spatial_liu.inputs.ids import ROW_NAMES, check_ids, locate
from spatial_liu.inputs.names import folded, listed
from spatial_liu.inputs.raw_graph import RawGraph

Verdict = Literal["touching", "near", "far"] | None

# On a smaller map, any two areas are near each other.
_ENOUGH_TO_JUDGE = 30
# Squared length of links, as a share of that of random pairs. A sort on one coordinate gives 1/2.
_LONG = 1 / 3


def site_of_each_row(graph: RawGraph, design: Design) -> np.ndarray:
    """Each row's position in the graph; -1 for an island that a GWT file has no line for."""
    n = len(design.y)
    if graph.kind == "matrix" or not design.labelled:
        return _by_position(graph, n)
    if design.source is not None and design.ids.name == design.index.name == ROW_NAMES:
        # A table's row names may date from before or after the weights, so they are no sure id.
        source = design.source.reset_index(allow_duplicates=True)
        design = replace(design, source=source, index=source.index, ids=source.index)

    columns = () if design.source is None or graph.key is None else design.source.items()
    key = [column for name, column in columns if folded(name) == folded(graph.key)]
    ids = pd.Index(key[0]) if key and design.ids.name is None else design.ids
    check_ids(ids, "the data")
    positions = _match(ids, graph)
    if not _covers(graph, positions):
        # The id may be there for a join, and spdep writes row numbers under any column's name.
        by_index = _match(design.index, graph) if design.index.is_unique else positions
        is_unrelated = not key and (positions < 0).all() and _is_count(design.index)
        enough = ("touching", "near") if graph.first_number == 0 and not key else ("touching",)
        is_confirmed = _verdict_of_map(graph, by_index, design) in enough
        if not (_covers(graph, by_index) and (is_unrelated or is_confirmed)):
            raise _unmatched(graph, ids, positions, design)
        ids, positions = design.index, by_index
    if graph.first_number is None:
        return positions

    verdict = _verdict_of_map(graph, positions, design)
    second_reading = _doubt_of_count if _is_count(ids) else _doubt_of_column
    if doubt := second_reading(graph, ids, positions, design, verdict):
        raise InputError(doubt)
    if verdict == "far":
        raise InputError(
            "The weights' ids may be row numbers, and by them linked areas lie far apart, as after "
            "a sort and reset_index. Rebuild the weights. If such links are meant, pass them as a "
            "matrix in the data's row order (w.sparse), or on ids that are not row numbers."
        )
    return positions


def _by_position(graph: RawGraph, n: int) -> np.ndarray:
    if n != graph.sites:
        raise InputError(
            f"The weights are for {graph.sites:,} sites but the data have {n:,} rows. Without ids "
            "they are matched by position, so they must be the same size."
        )
    if graph.kind in ("gal", "gwt") and graph.first_number is not None and _has_an_end(graph):
        return locate(pd.RangeIndex(n) + graph.first_number, graph.ids)
    if graph.kind == "gwt":
        raise InputError(
            f"The GWT file's ids ({listed(graph.ids)}) do not say which row is which. "
            "Pass y and X as pandas objects indexed by those ids."
        )
    return np.arange(n)


def _match(ids: pd.Index, graph: RawGraph) -> np.ndarray:
    """A file may count from 1 the rows that pandas counts from 0."""
    is_shifted = graph.is_file and graph.first_number == 1 and _is_count(ids) and ids.min() == 0
    return locate(ids + 1 if is_shifted else ids, graph.ids)


def _doubt_of_column(
    graph: RawGraph, ids: pd.Index, positions: np.ndarray, design: Design, verdict: Verdict
) -> str:
    """Why a graph's row numbers may mean the rows, although a column matches them; or ""."""
    index, count = design.index, pd.RangeIndex(len(ids))
    # After a filter, ids 1 to n can all be found among the row numbers 0 to n - 1 by chance.
    is_filtered = len(ids) < graph.sites and _is_count(index) and index.is_unique
    is_settled = verdict == "touching" or (verdict is None and index.equals(count))
    if is_filtered and graph.first_number == 0 and not is_settled:
        by_index = locate(index, graph.ids)
        if _covers(graph, by_index) and not np.array_equal(by_index, positions):
            return (
                f"The weights' ids are ambiguous: they match both {ids.name} and the index. "
                f"Leave out id=, or use data.set_index({ids.name!r})."
            )
    is_from_header = design.ids.name is None and ids.name is not None and len(ids) == graph.sites
    if is_from_header and verdict is None and not np.array_equal(positions, _match(count, graph)):
        return _rivals([ids.name], design)
    return ""


def _doubt_of_count(
    graph: RawGraph, index: pd.Index, positions: np.ndarray, design: Design, verdict: Verdict
) -> str:
    """Why pandas' count of the rows may not be the graph's, although they match; or ""."""
    n, sites, first, fix = len(index), graph.sites, graph.first_number, _how_to_name_ids(design)
    if graph.unlisted and not _has_an_end(graph):
        return f"It is ambiguous whether the file counts from 0 or 1. {fix}."
    if first == 1 and index.min() > 0 and index.max() < sites:
        return f"Ids from 1 are ambiguous against a filtered index, which may count from 0. {fix}."
    is_positional = graph.kind == "legacy" and first == 0 and np.array_equal(positions, index)
    if is_positional and not index.is_monotonic_increasing:
        return (
            f"The W's ids 0 to {sites - 1} are ambiguous against a shuffled integer index: they "
            "may be labels or positions. For labels pass Graph.from_W(w); for positions, w.sparse."
        )
    has_row_names = design.source is not None and ROW_NAMES in design.source
    may_be_column = design.ids.name is None and (graph.is_file or has_row_names)
    is_doubtful = index.equals(pd.RangeIndex(n)) and (n < sites or may_be_column)
    if verdict == "touching" or not is_doubtful:
        return ""
    if n < sites:
        return (
            f"The weights are for {sites:,} sites but the data have {n:,} rows, numbered from 0 as "
            f"after reset_index, so the match is ambiguous. {fix}, or rebuild the weights."
        )
    rivals = _matching_columns(graph, design)
    is_agreed = not rivals or any(np.array_equal(positions, other) for other in rivals.values())
    return "" if is_agreed else _rivals(list(rivals), design)


def _rivals(columns: list, design: Design) -> str:
    return (
        f"The weights' ids are ambiguous: they may be row numbers or the values of "
        f"{listed(columns)}. {_how_to_name_ids(design)}."
    )


def _verdict_of_map(graph: RawGraph, positions: np.ndarray, design: Design) -> Verdict:
    """Whether linked rows are all "touching", "near" or as "far" as any two; None if unknown."""
    if design.geometry is None:
        return None
    bounds = design.geometry.array.bounds
    rows = np.flatnonzero((positions >= 0) & np.isfinite(bounds).all(axis=1))
    left, right = graph.matrix[positions[rows]][:, positions[rows]].nonzero()
    low, high = bounds[rows, :2], bounds[rows, 2:]
    if len(left) and (low[right] <= (high + 1e-3 * (high - low))[left]).all():
        return "touching"
    # Where most pairs are linked, links are long in any order.
    if len(rows) < _ENOUGH_TO_JUDGE or not 0 < len(left) < len(rows) ** 2 / 5:
        return None
    # A few remote areas would swamp the rest, so the longest tenth of the pairs is left out.
    centres = (low + high) @ [1, 1j]
    linked, at_random = (
        np.sort(np.abs(centres[left] - centres[ends]) ** 2)[: 1 + 9 * len(left) // 10].sum()
        for ends in (right, np.random.default_rng(0).permutation(right))
    )
    return "far" if linked > _LONG * at_random else "near"


def _is_count(ids: pd.Index) -> bool:
    """Whether the ids could be pandas' own count of the rows."""
    return ids.name is None and ids.dtype.kind in "iu"


def _has_an_end(graph: RawGraph) -> bool:
    """Without a site 0 or a site n, a file that omits its islands may count from 0 or from 1."""
    return bool((locate(pd.Index([0, graph.sites]), graph.ids) >= 0).any())


def _covers(graph: RawGraph, positions: np.ndarray) -> bool:
    return bool((positions < 0).sum() <= graph.unlisted and (positions >= 0).any())


def _how_to_name_ids(design: Design) -> str:
    if design.source is None:
        return "Give y and X a named index of the weights' ids"
    where = ", in read_data and in the model" if ROW_NAMES in design.source else ""
    return f"Name the column that holds the weights' ids or row numbers with id={where}"


def _matching_columns(graph: RawGraph, design: Design) -> dict[str, np.ndarray]:
    """The data's columns that could hold the graph's ids, with the alignment that each gives."""
    columns = () if design.source is None else design.source.items()
    found = {
        str(name): locate(pd.Index(column), graph.ids)
        for name, column in columns
        if (column.dtype.kind in "iuf" or is_text(column)) and column.astype(str).is_unique
    }
    return {name: positions for name, positions in found.items() if _covers(graph, positions)}


def _unmatched(graph: RawGraph, ids: pd.Index, positions: np.ndarray, design: Design) -> InputError:
    spare = graph.ids.delete(positions[positions >= 0])
    instead = f" (they have {listed(spare)})" if len(spare) else ""
    other_fix = "" if graph.is_file else ", or pass w.sparse if its rows are in the data's order"
    if ids.name is not None and graph.first_number is not None:
        other_fix = ", or leave out id= if they number the data's rows"
        if design.source is not None and len(design.source.attrs.get("files", ())) > 1:
            other_fix = f", or rebuild the weights on {ids.name}: a join reorders a table's rows"
    if candidates := _matching_columns(graph, design):
        other_fix = f": {listed(candidates)} would match"
    return InputError(
        f"The weights lack the data's ids {listed(ids[positions < 0])}{instead}. "
        f"{_how_to_name_ids(design)}{other_fix}."
    )
