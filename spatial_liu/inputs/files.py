"""A map or a table from disk, and a table joined to a map by id."""

from os import PathLike
from pathlib import Path

import pandas as pd

from spatial_liu.errors import InputError
from spatial_liu.inputs.columns import is_geometry
from spatial_liu.inputs.ids import check_ids, locate
from spatial_liu.inputs.maps import read_map
from spatial_liu.inputs.names import choose, find_column, folded, listed
from spatial_liu.inputs.text import existing_path

_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".dat")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SIDECARS = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx", ".shp.xml")


def read_data(
    map_path: str | PathLike[str],
    table: str | PathLike[str] | None = None,
    id: str | None = None,
    *,
    table_id: str | None = None,
    unmatched: str = "raise",
    layer: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a map or a table, and join a table to it by id.

    Parameters
    ----------
    map_path : path
        A shapefile (also zipped), GeoPackage, GeoJSON or GeoParquet file; or a plain table.
    table : path, optional
        A CSV, TSV or xlsx file with one row for each area.
    id : str, optional
        The column that identifies an area. A join needs it.
    table_id : str, optional
        The table's name for that column, if it has another.
    unmatched : {"raise", "allow"}
        With "allow", areas that the table lacks get missing values, and rows of the table that
        the map lacks are left out.
    layer, sheet : str, optional
        Which to read, if the file has several.
    decimal : {".", ","}, optional
        The table's decimal mark, if its numbers leave that in doubt.
    separator, encoding : str, optional
        Those of a delimited table, if they are unusual. With no table, `encoding` is the map's.

    Returns
    -------
    GeoDataFrame, or DataFrame for a plain table
        In the map's row order. Where both files have a column, the table's takes the name and the
        map's gains the suffix ``_map``.
    """
    choose("unmatched", unmatched, ("raise", "allow"))
    choose("decimal", decimal, (None, ".", ","))
    if table is not None and id is None:
        raise InputError("To join a table, name the column that both files share with id= (--id).")

    def read(path: Path, id: str | None, *, is_last: bool) -> pd.DataFrame:
        suffix = path.suffix.lower()
        if suffix not in _DELIMITED + _WORKBOOKS:
            return read_map(
                path, layer=layer if path is first else None, encoding=encoding if is_last else None
            )
        from spatial_liu.inputs.tables import read_delimited, read_workbook

        if suffix in _WORKBOOKS:
            return read_workbook(path, id, sheet=sheet, decimal=decimal)
        return read_delimited(path, id, encoding=encoding, separator=separator, decimal=decimal)

    first = existing_path(map_path)
    second = None if table is None else existing_path(table)
    areas = read(first, id, is_last=second is None)
    if id is None:
        return areas
    if id in areas.index.names and id not in areas.columns:
        areas = areas.reset_index(id)
    area_ids = _ids(areas, id, first)
    if second is None:
        return areas

    attributes = read(second, table_id or id, is_last=True)
    row_ids = _ids(attributes, table_id or id, second)
    positions = locate(area_ids, row_ids)
    spare = row_ids.delete(positions[positions >= 0])
    lacking = area_ids[positions < 0]
    if len(lacking) == len(areas) or (unmatched == "raise" and len(lacking) + len(spare)):
        sides = [(first, lacking), (second, spare)]
        only = "; ".join(f"only in {path.name}: {listed(ids)}" for path, ids in sides if len(ids))
        raise InputError(
            f"Unmatched ids, {only}. Correct them, or pass unmatched='allow' "
            "(--unmatched allow) to keep the map's areas as they are."
        )
    unwanted = [name for name, column in attributes.items() if is_geometry(column)]
    attributes = pd.DataFrame(attributes).drop(columns=[row_ids.name, *unwanted])
    aligned = attributes.reset_index(drop=True).reindex(positions).set_axis(areas.index)
    return _joined(areas, aligned, area_ids.name)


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


def _joined(areas: pd.DataFrame, attributes: pd.DataFrame, id: str) -> pd.DataFrame:
    # The map's id and geometry keep their names; of other namesakes, the table's does.
    own = {folded(name) for name, column in areas.items() if name == id or is_geometry(column)}
    attributes = attributes.rename(columns=lambda x: f"{x}_table" if folded(x) in own else x)
    taken = set(map(folded, attributes.columns))
    areas = areas.rename(columns=lambda x: f"{x}_map" if folded(x) in taken else x)
    return pd.concat([areas, attributes], axis=1)
