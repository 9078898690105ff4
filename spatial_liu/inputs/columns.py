"""What a column holds: numbers, numbers stored as text, or categories."""

import re
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from spatial_liu.errors import InputError
from spatial_liu.inputs.names import listed

# Compared in lower case. The last ones are how spreadsheets show a failed formula.
MISSING_MARKS = frozenset(
    {"", ".", "..", "-", "--", "–", "—", "na", "n/a", "n.a.", "nan", "null", "<na>"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)

_CODE = re.compile(r"0\d+")
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)", re.I | re.A)
_NEARLY_A_NUMBER = re.compile(r"[-+−(<>$€£¥\s]*\d[\d.,'\s]*[-%$€£)*]*")


def is_text(column: pd.Series) -> bool:
    """Whether the column has one of the dtypes that may hold strings."""
    return pd.api.types.is_string_dtype(column.dtype)


def is_geometry(column: pd.Series) -> bool:
    """Whether the column holds shapes. Asking by name spares importing geopandas."""
    return column.dtype.name == "geometry"


def geometry_of(data: Any) -> Any:
    """A copy of a GeoDataFrame's active geometry, or None."""
    geometry = getattr(data, "geometry", None)
    return geometry.copy() if isinstance(geometry, pd.Series) and is_geometry(geometry) else None


def as_categories(column: pd.Series) -> pd.Series:
    """The column as labels: text loses its padding, and blank text is missing."""
    if not is_text(column):
        return column
    codes, labels = _distinct(column)
    stripped = [(normalize("NFC", x.strip()) or None) if isinstance(x, str) else x for x in labels]
    return pd.Series(np.array([*stripped, None], dtype=object)[codes], column.index, dtype=object)


def as_numbers(column: pd.Series, name: str, *, codes_too: bool = True) -> np.ndarray | None:
    """The column as floats, or None if it holds categories.

    With `codes_too=False`, whole numbers with leading zeros ("01001") are categories.
    """
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    if column.dtype.kind in "mMc" or is_geometry(column):
        raise InputError(f"{name} holds {column.dtype} values. Turn them into real numbers first.")

    codes, labels = _distinct(column)
    texts = [str(int(x) if isinstance(x, bool | np.bool_) else x).strip() for x in labels]
    present = [text for text in texts if text.lower() not in MISSING_MARKS]
    if others := [text for text in present if not _NUMBER.fullmatch(text)]:
        _refuse_spoilt_numbers(present, others, name)
        return None
    if not codes_too and any(_CODE.fullmatch(text) for text in present):
        return None
    numbers = [np.nan if text.lower() in MISSING_MARKS else float(text) for text in texts]
    return np.array([*numbers, np.nan])[codes]


def require_numbers(column: pd.Series, name: str, fix: str) -> np.ndarray:
    """The column as floats; `fix` says what to do if it holds categories."""
    numbers = as_numbers(column, name)
    if numbers is None:
        examples = listed(column.dropna().unique())
        raise InputError(f"{name} holds categories ({examples}), not numbers. {fix}")
    return numbers


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    try:
        codes, labels = pd.factorize(column)
    except TypeError as error:
        raise InputError(f"{column.name} must hold one number or label in each row.") from error
    return codes, labels.tolist()


def _refuse_spoilt_numbers(present: list[str], others: list[str], name: str) -> None:
    """A few stray words must not turn a measurement into one dummy for each value."""
    numeric = [x for x in present if _NUMBER.fullmatch(x) or _NEARLY_A_NUMBER.fullmatch(x)]
    measured = len(numeric) > 10 or any(re.search(r"\d[.,]\d", text) for text in numeric)
    if measured and 2 * len(numeric) > len(present):
        raise InputError(
            f"{name} looks numeric, but these are not numbers: {listed(map(repr, others))}. "
            f"Correct them, or write C({name}) in a formula if they are categories."
        )
