"""A table's cells as typed columns: numbers with either decimal mark, booleans, or text."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from spatial_liu.errors import InputError
from spatial_liu.inputs.columns import MISSING_MARKS, is_geometry, is_number
from spatial_liu.inputs.ids import ROW_NAMES
from spatial_liu.inputs.names import folded, listed
from spatial_liu.inputs.table_layout import Layout

NaValues = str | float | Sequence[str | float] | Mapping[str, Any] | None

_OTHER_MARK = {".": ",", ",": "."}
_SPACE = "[ \u202f]"
_GROUP_SPACE = "[ \u202f'’]"


def typed_table(
    layout: Layout, id: str | None, decimal: str | None, na_values: NaValues
) -> pd.DataFrame:
    """The table, each column typed from all its rows. Row names become the index."""
    cells = zip_longest(layout.header, *(row for _, row in layout.body), fillvalue="")
    # A column with neither a heading nor a value is a margin.
    kept = [(j, x[0], x[1:]) for j, x in enumerate(cells) if x.count("") < len(x)]
    names = [title or (ROW_NAMES if j == kept[0][0] else f"Unnamed: {j}") for j, title, _ in kept]
    labels = {ROW_NAMES} if id is None else {ROW_NAMES, folded(id)}
    values = [pd.Series(column, dtype=object) for *_, column in kept]
    written = {
        j: _Written(values[j], _marks(na_values, name))
        for j, name in enumerate(names)
        if folded(name) not in labels
    }
    _refuse_second_header(layout, list(written.values()))
    proven = {column.marks[0] for column in written.values() if len(column.marks) == 1}

    for j, name in enumerate(names):
        if j not in written:
            # Ids stay as they were written: NA is Namibia, and 01001 is not 1001.
            values[j] = pd.Series([str(cell).removeprefix("'") or None for cell in values[j]])
            continue
        if decimal is None and (row := written[j].doubt(proven, layout.raw.separator)) is not None:
            raise InputError(
                f"{layout.raw.name}, line {layout.body[row][0] + 1}: {values[j][row]} in {name} is "
                "ambiguous, since its mark may be for decimals or thousands. "
                "Say which mark is the decimal one with decimal=',' or decimal='.'."
            )
        typed = written[j].typed([decimal] if decimal else [*proven, ".", ","])
        _refuse_dashes_for_zero(layout, name, values[j], typed, _marks(na_values, name))
        values[j] = typed
    # Two columns may share a name; that is an error only if a model uses it.
    table = pd.concat(values, axis=1).set_axis(names, axis=1)
    if kept[0][1] or ROW_NAMES in names[1:]:
        return table
    counts = ([str(first + i) for i in range(len(table))] for first in (0, 1))
    if id != ROW_NAMES and values[0].tolist() in counts:
        return table.drop(columns=ROW_NAMES)
    return table.set_index(ROW_NAMES)


def blank_codes(data: pd.DataFrame, na_values: NaValues, id: str | None) -> None:
    """Make missing, in place, the values that `na_values` names. -999 is "-999" and -999.0 too."""
    for j, (name, column) in enumerate(list(data.items())):
        marks = _marks(na_values, name)
        if not marks or is_geometry(column) or (id is not None and folded(name) == folded(id)):
            continue
        if column.dtype.kind in "iuf":
            codes = pd.to_numeric(pd.Series(marks), errors="coerce").to_numpy(dtype=float)
            numbers = column.to_numpy(dtype=float, na_value=np.nan)[:, None]
            # The largest floats, and any code in single precision, are seldom written in full.
            rounding = np.where((np.abs(codes) > 1e30) | (column.dtype == "float32"), 1e-6, 1e-15)
            with np.errstate(over="ignore", invalid="ignore"):
                found = np.isclose(numbers, codes, rtol=rounding, atol=0).any(axis=1)
        else:
            found = column.astype(str).str.strip().isin(marks).to_numpy()
        if found.any():
            data.isetitem(j, column.mask(found).array)


def _marks(na_values: Any, column: Any) -> list[str]:
    if isinstance(na_values, Mapping):
        na_values = {folded(name): x for name, x in na_values.items()}.get(folded(column))
    marks = na_values if pd.api.types.is_list_like(na_values) else [na_values]
    texts = [str(mark).strip() for mark in marks if mark is not None]
    return texts + [text[:-2] for text in texts if text.endswith(".0")]


def _refuse_dashes_for_zero(
    layout: Layout, name: str, cells: pd.Series, typed: pd.Series, marks: list[str]
) -> None:
    """Official tables write a count of zero as a dash, and then their least count is 1."""
    if typed.dtype.kind != "f" or typed.min() != 1 or (typed.dropna() % 1).any():
        return
    if len(dashes := cells[cells.isin({"-", "–", "—"} - set(marks))]):
        raise InputError(
            f"{layout.raw.name}, line {layout.body[dashes.index[0]][0] + 1}: {name} has counts and "
            f"dashes but no zeros, so a dash may mean zero. Write 0 for it, or pass "
            f"na_values={dashes.iloc[0]!r} if it stands for no data."
        )


def _refuse_second_header(layout: Layout, columns: list["_Written"]) -> None:
    """Labels or units under the header would turn each column of numbers into text."""
    if not "".join(map(str, layout.body[0][1])).strip("-–—"):
        fix = "Pass {} if it is a rule or a row of units; if it is a site, write NA."
        raise layout.refusal(layout.body[:1], "the row holds only dashes", fix)
    numeric = [x.text for x in columns if x.has_numbers_below_first_row()]
    words = [text[0] for text in numeric if 0 in text.index and not is_number(text[0], marked=True)]
    # A site with a mark for no data has a name too, and the mark is the same in each column.
    present = sum(str(cell).lower() not in MISSING_MARKS for cell in layout.body[0][1])
    is_unnamed = len(words) == present > 0
    if is_unnamed or (len(set(words)) > 1 and 2 * len(words) > len(numeric)):
        raise layout.refusal(
            layout.body[:1],
            f"columns of numbers begin with {listed(words)}",
            "Pass {} if these are labels or units, "
            f"skiprows={layout.body[0][0]} if they are the header, "
            f"or na_values={sorted(set(words))[:5]} if they stand for no data.",
        )


def _number_pattern(decimal: str) -> str:
    groups = "|".join(
        rf"(?:{mark}[0-9]{{3}})+" for mark in (f"[{_OTHER_MARK[decimal]}]", _GROUP_SPACE)
    )
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{groups})"
    digits = rf"(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return rf"(?:[-+]?(?:{digits}|[iI]nf))"


class _Written:
    """A column's cells, by row, less the missing ones.

    `stored` has those that a spreadsheet typed and `text` the others. `bare` is the text without
    currency signs, and `marks` are the decimal marks with which all of it is numbers.
    """

    def __init__(self, cells: pd.Series, na_values: list[str]) -> None:
        is_text = np.ones(len(cells), dtype=bool)
        if pd.api.types.infer_dtype(cells) != "string":
            is_text[:] = [isinstance(cell, str) for cell in cells]
        self.rows, self.stored = cells.index, cells[~is_text]
        text = cells[is_text].astype("string[pyarrow]")
        bare = text = text[~(text.str.lower().isin(MISSING_MARKS) | text.isin(na_values))]
        is_code = text.str.match(r"0\d+$|\d{16,}$").any() and text.str.isdigit().all()
        if text.str.contains(r"[^-+\d.,eE]").any():
            bare = bare.str.replace("[−–]", "-", regex=True)
            # Only one currency's sign is removed, so a column that mixes them stays text.
            sign = next((x for x in "€£¥" if text.str.contains(x, regex=False).any()), "$")
            signs = rf"^([-+]?)[{sign}]{_SPACE}?|{_SPACE}?[{sign}]$|{_SPACE}(%)$"
            bare = bare.str.replace(signs, r"\1\2", regex=True)
        self.text, self.bare = text, bare
        self.percent = "%" * (len(text) > 0 and text.iloc[0].endswith("%"))
        fits = (x for x in ".," if bare.str.fullmatch(_number_pattern(x) + self.percent).all())
        self.marks = () if is_code else tuple(fits)

    def first(self, pattern: str) -> int | None:
        rows = self.bare.index[self.bare.str.contains(pattern)]
        return int(rows[0]) if len(rows) else None

    def has_numbers_below_first_row(self) -> bool:
        below = [*self.stored.loc[1:20], *self.text.loc[1:20]]
        return bool(below) and all(map(is_number, below))

    def doubt(self, proven: set[str], separator: str | None) -> int | None:
        """A row whose number has two readings, given the marks that other columns prove."""
        if self.marks in ((), (".",)):
            return None
        point, comma = self.first(r"^[^,]*\.\d{3}%?$"), self.first(r"^[^.]*,\d{3}%?$")
        if self.marks == (",",):
            # 1.234 may be a stray decimal point, unless the column also has the likes of 1.234,5.
            return point if self.first(r"\..*[.,]") is None else None
        if point is None:
            return None if len(proven) == 1 else comma
        if "," in proven or comma is not None:
            return point
        # Counts with thousands points look like 987 and 1.234; decimals seldom do.
        like_counts = separator != "," and self.first(r"^-?[1-9]\d*$") is not None
        return point if not proven and (separator == ";" or like_counts) else None

    def typed(self, preferred_marks: list[str]) -> pd.Series:
        rows = self.rows
        decimal = next((mark for mark in preferred_marks if mark in self.marks), None)
        stored = pd.api.types.infer_dtype(self.stored)
        if decimal and stored in ("empty", "integer", "floating", "mixed-integer-float"):
            others = rf"[{_OTHER_MARK[decimal]}%]|{_GROUP_SPACE}|^\+"
            digits = self.bare.str.replace(others, "", regex=True).str.replace(",", ".")
            numbers = np.full(len(rows), np.nan)
            numbers[self.stored.index] = self.stored
            numbers[digits.index] = digits.astype("float64[pyarrow]") / (100 if self.percent else 1)
            is_whole = (np.abs(numbers) < 2**53).all() and (numbers == np.rint(numbers)).all()
            return pd.Series(numbers.astype(np.int64) if is_whole else numbers)
        if self.text.empty and stored != "boolean":
            return self.stored.reindex(rows).infer_objects()
        text = pd.Series(
            [*map(str, self.stored), *self.text], [*self.stored.index, *self.text.index]
        )
        if text.str.lower().isin(["true", "false"]).all():
            truth = text.str.lower() == "true"
            return (truth if len(truth) == len(rows) else truth.astype("boolean")).reindex(rows)
        return text.reindex(rows)
