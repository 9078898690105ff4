"""A table's cells as typed columns, with decimal points or decimal commas."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spatial_liu.errors import InputError
from spatial_liu.inputs.columns import MISSING_MARKS

_OTHER_MARK = {".": ",", ",": "."}
_CURRENCY = "[$€£¥]"
_SPACE = "[ \u00a0\u202f]"
_GROUP_SPACE = "[ \u00a0\u202f'’]"


def _number_pattern(decimal: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{_OTHER_MARK[decimal]}]|{_GROUP_SPACE})\d{{3}})+"
    digits = rf"(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    return rf"^[-+]?(?:{digits}|[iI]nf)%?$"


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class _Written:
    """A column's cells, the `rows` with `text` that is not missing, and the marks that fit it."""

    values: np.ndarray
    is_text: np.ndarray
    rows: np.ndarray
    text: pa.Array
    marks: tuple[str, ...]

    @classmethod
    def of(cls, cells: Sequence[Any]) -> "_Written":
        values = np.array(cells, dtype=object)
        is_text = np.ones(len(values), dtype=bool)
        if pd.api.types.infer_dtype(values) != "string":
            is_text[:] = [isinstance(cell, str) for cell in cells]
        text = pa.array(np.where(is_text, values, ""), pa.string())
        missing = pc.is_in(pc.utf8_lower(text), pa.array(sorted(MISSING_MARKS)))
        rows = np.flatnonzero(~missing.to_numpy(zero_copy_only=False))
        text = text.take(rows)
        if _matches(text, r"[^-+\d.,eE]|-$").any():
            text = pc.replace_substring_regex(text, "[−–]", "-")
            text = pc.replace_substring_regex(text, rf"{_SPACE}?{_CURRENCY}{_SPACE}?|^'", "")
            text = pc.replace_substring_regex(text, rf"{_SPACE}%$", "%")
            text = pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
        marks = tuple(mark for mark in ".," if _matches(text, _number_pattern(mark)).all())
        percent = _matches(text, "%")
        is_code = _matches(text, r"^0\d+$").any() and _matches(text, r"^\d+$").all()
        mixed_units = percent.any() and not percent.all()
        return cls(values, is_text, rows, text, () if is_code or mixed_units else marks)

    def first(self, pattern: str) -> int | None:
        found = np.flatnonzero(_matches(self.text, pattern))
        return int(found[0]) if len(found) else None

    def numbers(self, decimal: str) -> np.ndarray:
        text = pc.replace_substring_regex(
            self.text, rf"[{_OTHER_MARK[decimal]}%]|{_GROUP_SPACE}|^\+", ""
        )
        numbers = pc.replace_substring(text, ",", ".").cast(pa.float64()).to_numpy()
        return numbers / 100 if self.first("%") is not None else numbers


def typed_columns(
    columns: Sequence[tuple[str, Sequence[Any]]],
    lines: Sequence[int],
    where: str,
    *,
    decimal: str | None,
    separator: str | None,
) -> list[pd.Series]:
    """Numbers where every cell of a column is one or is missing; otherwise text.

    A cell is a stripped string, or a value that a spreadsheet typed.
    """
    written = [_Written.of(cells) for _, cells in columns]
    proven = {column.marks[0] for column in written if len(column.marks) == 1}

    typed = []
    for (name, cells), column in zip(columns, written, strict=True):
        marks = [mark for mark in column.marks if decimal in (None, mark)]
        if marks and decimal is None:
            marks, doubt = _decimal_mark(column, proven, separator)
            if doubt is not None:
                row = column.rows[doubt]
                raise InputError(
                    f"{where}, line {lines[row]}: {cells[row]} in {name} is ambiguous, since its "
                    "mark may be for decimals or thousands. Say which mark is the decimal one "
                    "with decimal=',' or decimal='.' (--decimal)."
                )
        typed.append(_series(column, marks[0] if marks else None))
    return typed


def _decimal_mark(
    column: _Written, proven: set[str], separator: str | None
) -> tuple[list[str], int | None]:
    """A numeric column's decimal mark, and a cell that leaves it in doubt, if any does."""
    if column.marks == (".",):
        return ["."], None
    point, comma = column.first(r"^[^,]*\.\d{3}%?$"), column.first(r"^[^.]*,\d{3}%?$")
    if column.marks == (",",):
        # 1.234 may be a stray decimal point, unless the column also has the likes of 1.234,5.
        return [","], point if column.first(r"\..*[.,]") is None else None
    if point is not None:
        doubtful = "," in proven or comma is not None or (separator == ";" and not proven)
        return ["."], point if doubtful else None
    if comma is not None:
        return sorted(proven), None if len(proven) == 1 else comma
    return ["."], None


def _series(column: _Written, decimal: str | None) -> pd.Series:
    values, is_text = column.values, column.is_text
    stored = pd.api.types.infer_dtype(values[~is_text])
    if decimal is None or stored not in ("empty", "integer", "floating", "mixed-integer-float"):
        values = values.copy()
        values[is_text] = None
        values[column.rows] = column.values[column.rows]
        if len(column.rows):
            return pd.Series([None if cell is None else str(cell) for cell in values])
        return pd.Series(values).infer_objects()

    numbers = np.full(len(values), np.nan)
    numbers[~is_text] = values[~is_text]
    numbers[column.rows] = column.numbers(decimal)
    whole = (np.abs(numbers) < 2**53).all() and (numbers == np.rint(numbers)).all()
    if not whole and column.first(r"\D") is None and column.first(r"^\d{16,}$") is not None:
        # Too long for a float, so a code.
        return _series(column, None)
    return pd.Series(numbers.astype(np.int64) if whole else numbers)
