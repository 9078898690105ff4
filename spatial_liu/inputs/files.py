"""A map or a table from disk, and a table joined to a map by id."""

from os import PathLike
from pathlib import Path
from typing import Literal

import pandas as pd

from spatial_liu.calls import call_text
from spatial_liu.errors import InputError
from spatial_liu.inputs.cell_values import NaValues, blank_codes, typed_table
from spatial_liu.inputs.columns import is_geometry
from spatial_liu.inputs.file_text import existing_path, read_text
from spatial_liu.inputs.ids import check_ids, locate
from spatial_liu.inputs.map_files import read_map
from spatial_liu.inputs.names import choose, find_column, folded, listed, suggestion
from spatial_liu.inputs.table_files import parse_delimited, read_workbook
from spatial_liu.inputs.table_layout import SkipRows, find_layout

_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".dat")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SIDECARS = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx", ".shp.xml")


def read_data(
    map_path: str | PathLike[str],
    table: str | PathLike[str] | None = None,
    id: str | None = None,
    *,
    table_id: str | None = None,
    unmatched: Literal["raise", "allow"] = "raise",
    na_values: NaValues = None,
    skiprows: SkipRows = None,
    layer: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a map or a table, and join a table to it by id.

    Parameters
    ----------
    map_path : str or path
        A shapefile (also zipped), GeoPackage, GeoJSON or GeoParquet file; or a plain table.
    table : str or path, optional
        A CSV, TSV or xlsx file with one row for each area.
    id : str, optional
        The column that identifies an area. A join needs it.
    table_id : str, optional
        The table's name for that column, if it has another.
    unmatched : {"raise", "allow"}, default "raise"
        With "allow", areas that the table lacks get missing values, and rows of the table that
        the map lacks are left out.
    na_values : str, number, list or dict, optional
        More marks for no data, such as ``["Suppressed", -999]``, or a dict of them by column.
        They apply to the map and the table, but not to the id.
    skiprows : int, list of int or callable, optional
        Lines of the table to leave out, as in pandas: how many at the top, or their numbers
        counted from 0, or a test of each number.
    layer : str, optional
        The map's layer, if it has several.
    sheet : str, optional
        The workbook's sheet, if several hold a table.
    decimal : {".", ","}, optional
        The table's decimal mark, if its numbers leave that in doubt.
    separator : str, optional
        The character between a table's cells, if it is not a comma, semicolon, tab, bar or space.
    encoding : str, optional
        The table's encoding, or with no table the map's.

    Returns
    -------
    GeoDataFrame, or DataFrame for a plain table
        In the map's row order. Where both files have a column, the table's takes the name and the
        map's gains the suffix ``_map``. ``attrs["notes"]`` is a tuple of sentences that say what
        was left out, such as titles and footnotes.

    Raises
    ------
    InputError
        If a file can be read in two ways, or its ids are missing, repeated or unmatched.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import spatial_liu as sl
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "deaths.csv")
    ...     _ = path.write_text("Table 3\\nfips;rate\\n01001;7,5\\n01003;Suppressed\\n")
    ...     data = sl.read_data(path, id="fips", na_values=["Suppressed"])
    >>> data
        fips  rate
    0  01001   7.5
    1  01003   NaN
    >>> data.attrs["notes"]
    ('deaths.csv: skipped line 1 (Table 3) above the header',)
    """
    call = call_text("sl.read_data", read_data, locals())
    choose("unmatched", unmatched, ("raise", "allow"))
    choose("decimal", decimal, (None, ".", ","))
    if table is not None and id is None:
        raise InputError("To join a table, name the column that both files share with id=.")
    notes: list[str] = []

    def read(path: Path, id: str | None, *, is_map: bool, is_last: bool) -> pd.DataFrame:
        suffix, skip = path.suffix.lower(), skiprows if is_last else None
        if suffix in _DELIMITED + _WORKBOOKS:
            if suffix in _WORKBOOKS:
                raw = read_workbook(path, sheet)
            else:
                raw = parse_delimited(read_text(path, encoding), path.name, separator)
            layout = find_layout(raw, id, skip)
            data = typed_table(layout, id, decimal, na_values)
            notes.extend(layout.notes)
        elif skip is not None:
            raise InputError(f"skiprows= is for CSV, TSV and xlsx tables, not for {path.name}.")
        else:
            data = read_map(
                path, layer=layer if is_map else None, encoding=encoding if is_last else None
            )
        if id is not None and id in data.index.names and id not in data.columns:
            data = data.reset_index(id)
        blank_codes(data, na_values, id)
        return data

    first = existing_path(map_path)
    second = None if table is None else existing_path(table)
    data = read(first, id, is_map=True, is_last=second is None)
    area_ids = None if id is None else _ids(data, id, first)
    if second is not None and area_ids is not None:
        key = table_id or str(id)
        rows = read(second, key, is_map=False, is_last=True)
        if table_id is None and folded(key) not in map(folded, rows.columns):
            raise InputError(
                f"{second.name} has no column {key!r}. {suggestion(key, rows.columns)} "
                "If it has another name for the id, pass table_id=."
            )
        row_ids = _ids(rows, key, second)
        positions = locate(area_ids, row_ids)
        lacking, spare = area_ids[positions < 0], row_ids.delete(positions[positions >= 0])
        sides = [(first, lacking), (second, spare)]
        only = "; ".join(f"only in {path.name}: {listed(ids)}" for path, ids in sides if len(ids))
        if len(lacking) == len(data):
            raise InputError(f"Unmatched ids, {only}. None match, so check id= and table_id=.")
        if only and unmatched == "raise":
            raise InputError(
                f"Unmatched ids, {only}. Correct them, or pass unmatched='allow' to keep the "
                "map's areas as they are."
            )
        if only:
            notes.append(f"{second.name}: joined despite unmatched ids, {only}")
        unwanted = [name for name, column in rows.items() if is_geometry(column)]
        rows = pd.DataFrame(rows).drop(columns=[row_ids.name, *unwanted])
        rows = rows.reset_index(drop=True).reindex(positions).set_axis(data.index)
        data = _joined(data, rows, area_ids.name)
    files = tuple(path.name for path in (first, second) if path is not None)
    data.attrs |= {"notes": tuple(notes), "files": files, "call": call}
    return data


def input_files(path: str | PathLike[str]) -> list[Path]:
    """The path and, for a shapefile, the files that belong to it: none may be overwritten."""
    path = Path(path).expanduser()
    if path.is_dir():
        return [path, *sorted(path.iterdir())]
    if path.suffix.lower() not in _SIDECARS or not path.parent.is_dir():
        return [path]
    names = {(path.stem + suffix).lower() for suffix in _SIDECARS}
    others = (file for file in path.parent.iterdir() if file.name.lower() in names)
    return [path, *sorted(file for file in others if file.name != path.name)]


def _ids(data: pd.DataFrame, id: str, path: Path) -> pd.Index:
    ids = pd.Index(data[find_column(id, data.columns, path.name)])
    check_ids(ids, f"{ids.name} of {path.name}")
    return ids


def _joined(areas: pd.DataFrame, attributes: pd.DataFrame, id: object) -> pd.DataFrame:
    # The map's id and geometry keep their names; of other namesakes, the table's does.
    own = {folded(name) for name, column in areas.items() if name == id or is_geometry(column)}
    attributes = attributes.rename(columns=lambda x: f"{x}_table" if folded(x) in own else x)
    taken = set(map(folded, attributes.columns))
    areas = areas.rename(columns=lambda x: f"{x}_map" if folded(x) in taken else x)
    return pd.concat([areas, attributes], axis=1)
