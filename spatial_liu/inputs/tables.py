"""CSV, TSV and xlsx tables, as people and spreadsheets save them."""

import csv
import io
import re
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from spatial_liu.errors import InputError
from spatial_liu.inputs.cells import typed_columns
from spatial_liu.inputs.columns import MISSING_MARKS
from spatial_liu.inputs.names import first_line, folded, listed, suggestion
from spatial_liu.inputs.text import read_text

# A line's number and its cells: stripped text, or what a spreadsheet typed. Blank is "".
Row = tuple[int, list[Any]]

# A comma comes last because it may be a decimal mark in every row.
_SEPARATORS = "\t;|,"
_HEADER_WITHIN = 50
_NOTE = re.compile(r"[#*©]|(?:data )?(?:source|note|generated|exported|printed)s?\b", re.I)
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.I)


def read_delimited(
    path: Path, id: str | None, *, encoding: str | None, separator: str | None, decimal: str | None
) -> pd.DataFrame:
    """Read a CSV or TSV file."""
    return parse_delimited(read_text(path, encoding), path.name, id, separator, decimal)


def parse_delimited(
    text: str, name: str, id: str | None, separator: str | None, decimal: str | None
) -> pd.DataFrame:
    """The table in a delimited text."""
    text = text.removesuffix("\x1a")
    separator = {"\\t": "\t", "tab": "\t"}.get(separator or "", separator) or _sniff(text, name)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"separator must be one character, such as ';', not {separator!r}.")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, list(map(str.strip, cells))) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{name}, line {reader.line_num}: {error}. Check its quotes.") from error
    return _table(rows, name, id, decimal, separator)


def read_workbook(
    path: Path, id: str | None, *, sheet: str | None, decimal: str | None
) -> pd.DataFrame:
    """Read the named sheet of an xlsx file, or the only one that holds such a table."""
    sheets = _sheets(path, formulas=False)
    if sheet is None:
        tables = [title for title, rows in sheets.items() if _holds_table(rows, None)]
        tables = [title for title in tables if _holds_table(sheets[title], id)] or tables
        if len(tables) > 1:
            raise InputError(
                f"{path.name} has several sheets: {listed(tables)}. Pick one with sheet= (--sheet)."
            )
        sheet = [*tables, *sheets][0]
    if sheet not in sheets:
        raise InputError(f"{path.name} has no sheet {sheet!r}. {suggestion(sheet, sheets)}")
    table = _table(sheets[sheet], path.name, id, decimal, None)
    if table.isna().any(axis=None):
        _refuse_uncalculated(path, sheet, sheets[sheet])
    return table


def _sniff(text: str, name: str) -> str:
    lines = [line for line in text[:200_000].splitlines() if re.search(r"\w", line)]
    if len(lines) < 2:
        raise InputError(f"{name} has no table: it needs a header and rows below it.")
    # The middle of the file is free of titles and footnotes.
    middle = lines[len(lines) // 3 : len(lines) - len(lines) // 4][:40]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff("\n".join(middle), _SEPARATORS).delimiter
    except csv.Error as error:
        raise InputError(
            f"Cannot tell what separates the columns of {name}. Check that its rows are equally "
            "long, or name the character with separator= (--separator)."
        ) from error


def _sheets(path: Path, *, formulas: bool) -> dict[str, list[Row]]:
    import openpyxl

    sheets = {}
    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            # It warns of styles and extensions that it would lose in saving, which we never do.
            warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=not formulas):
                sheet.reset_dimensions()  # Some programs declare too few rows.
                rows = enumerate(sheet.iter_rows(values_only=True), start=1)
                sheets[sheet.title] = [(line, list(map(_cell, cells))) for line, cells in rows]
    except Exception as error:  # A damaged file fails in zipfile, the XML parser or openpyxl.
        raise InputError(
            f"Cannot read {path.name} as a workbook: {first_line(error)}. Save it as .xlsx or CSV."
        ) from error
    return sheets


def _cell(value: Any) -> Any:
    return "" if value is None else value.strip() if isinstance(value, str) else value


def _refuse_uncalculated(path: Path, sheet: str, rows: list[Row]) -> None:
    """A workbook that a script wrote has formulas without values, which would pass for missing."""
    formulas = _sheets(path, formulas=True)[sheet]
    found = [
        (line, value)
        for (line, values), (_, sources) in zip(rows, formulas, strict=True)
        for value, source in zip(values, sources, strict=False)
        if str(source).startswith("=") and '""' not in source
    ]
    if lines := [line for line, value in found if value == ""]:
        raise InputError(
            f"{path.name} has formulas that were never calculated, in rows {listed(lines)}. "
            "Open it in a spreadsheet and save it."
        )


def _filled(cells: list[Any]) -> int:
    return len(cells) - cells.count("")


def _holds_table(rows: list[Row], id: str | None) -> bool:
    wide = [cells for _, cells in rows[:_HEADER_WITHIN] if _filled(cells) > 1]
    return len(wide) > 1 and (id is None or any(folded(id) in map(folded, row) for row in wide))


def _header_position(rows: list[Row], id: str | None) -> int:
    """The first row with the most words: a title has fewer cells, and data have numbers."""

    def score(position: int) -> tuple[bool, int]:
        cells = [folded(cell) for cell in rows[position][1] if isinstance(cell, str)]
        words = [x for x in cells if x not in MISSING_MARKS and re.search(r"[^\W\de]|^e", x)]
        return id is not None and folded(id) in cells and _filled(rows[position][1]) > 1, len(words)

    return max(range(min(len(rows), _HEADER_WITHIN)), key=score)


def _table(
    rows: list[Row], name: str, id: str | None, decimal: str | None, separator: str | None
) -> pd.DataFrame:
    rows = [row for row in rows if _filled(row[1])]
    position = _header_position(rows, id) if rows else 0
    body = _without_notes(rows[position + 1 :])
    if not body:
        raise InputError(f"{name} has no table: it needs a header and rows below it.")
    header = rows[position][1]
    _check_header(rows[: position + 1], name)
    body = [row for row in body if row[1] != header]  # repeated at page breaks or by pasting
    if separator is not None:
        header = _fitted_header(header, body, name)
    for line, cells in body[-1:]:
        if _TOTAL.fullmatch(str(next(cell for cell in cells if cell != ""))):
            raise InputError(f"{name}, line {line}: a row of totals is not a site. Remove it.")

    width = max(len(header), max((len(cells) for _, cells in body), default=0))
    padded = (cells + [""] * (width - len(cells)) for cells in [header, *(row[1] for row in body)])
    columns = [(" ".join(str(title).split()), cells) for title, *cells in zip(*padded, strict=True)]
    # A column without a name is a margin, or the row numbers that R and pandas write.
    columns = [(title, cells) for title, cells in columns if title]
    is_id = [id is not None and folded(title) == folded(id) for title, _ in columns]
    others = [column for column, skip in zip(columns, is_id, strict=True) if not skip]
    lines = [line for line, _ in body]
    typed = iter(typed_columns(others, lines, name, decimal=decimal, separator=separator))
    series = [_ids(cells) if is_id[j] else next(typed) for j, (_, cells) in enumerate(columns)]
    # Two columns may share a name; that is an error only if a model uses it.
    return pd.concat(series, axis=1).set_axis([title for title, _ in columns], axis=1)


def _ids(cells: list[Any]) -> pd.Series:
    """Ids stay as they were written: NA is Namibia, and 01001 is not 1001."""
    return pd.Series([None if cell == "" else str(cell).removeprefix("'") for cell in cells])


def _without_notes(body: list[Row]) -> list[Row]:
    """The rows above any footnotes: lone cells after a gap, or that begin as notes do."""
    end = len(body)
    for position in range(len(body) - 1, 0, -1):
        line, cells = body[position]
        text = str(next(cell for cell in cells if cell != ""))
        after_gap = _filled(cells) == 1 and line > body[position - 1][0] + 1
        begins_as_note = _NOTE.match(text) and _filled(cells) < _filled(body[0][1])
        if " " in text and (after_gap or begins_as_note):
            end = position
        elif _filled(cells) > max(1, _filled(body[0][1]) // 4):
            break
    return body[:end]


def _check_header(top: list[Row], name: str) -> None:
    """Refuse to take rows of data for a title, as happens when there is no header."""
    *titles, (_, header) = top
    for line, cells in titles:
        numbers = sum(bool(re.fullmatch(r"[-+]?[\d.,]+", str(cell))) for cell in cells)
        if numbers > 1 and _filled(cells) >= _filled(header):
            raise InputError(f"{name}, line {line}: expected a header. Name each column there.")


def _fitted_header(header: list[str], body: list[Row], name: str) -> list[str]:
    """The header, once no row is seen to have slipped against it."""
    if all(len(cells) == len(header) + 1 and cells[-1] for _, cells in body) and (
        [cells[0] for _, cells in body] == [str(i + 1) for i in range(len(body))]
    ):
        return ["", *header]  # R's write.table leaves its row numbers without a heading.
    named = max(j + 1 for j, title in enumerate(header) if title)
    for line, cells in body:
        if len(cells) < named or any(cells[len(header) :]):
            raise InputError(
                f"{name}, line {line}: the header has {named} cells and this row {len(cells)}. "
                "Give each row one cell a column, and quote cells that contain the separator."
            )
    return header
