"""Names in messages: short lists, spelling hints and keyword checks."""

from collections.abc import Iterable, Sized
from difflib import get_close_matches
from itertools import islice
from typing import Any, TypeVar
from unicodedata import normalize

from spatial_liu.errors import InputError

Option = TypeVar("Option")

_SHOWN = 5


def listed(items: Iterable[Any]) -> str:
    """The first few items, and how many more there are."""
    if not isinstance(items, Sized):
        items = list(items)
    shown = ", ".join(str(item) for item in islice(items, _SHOWN))
    return shown if len(items) <= _SHOWN else f"{shown} and {len(items) - _SHOWN:,} more"


def nearest(name: object, known: Iterable[Any]) -> str:
    """A hint at the known name closest to `name`, or "" if none is close."""
    spellings = {str(option).casefold(): str(option) for option in known}
    close = get_close_matches(str(name).casefold(), spellings, n=1)
    return f"Did you mean {spellings[close[0]]!r}?" if close else ""


def suggestion(name: object, known: Iterable[Any]) -> str:
    """The nearest known name, or else the first few of them."""
    known = list(known)
    return nearest(name, known) or f"There are: {listed(known) or 'none'}."


def choose(name: str, value: Option, options: Iterable[Any]) -> Option:
    """Return `value` if it is one of the options of the keyword `name`."""
    options = list(options)
    if any(isinstance(value, type(option)) and value == option for option in options):
        return value
    allowed = ", ".join(repr(option) for option in options)
    if len(options) == 1:
        raise InputError(f"{name} can only be {allowed} here, not {value!r}.")
    hint = nearest(value, options)
    raise InputError(f"{name} must be one of {allowed}, not {value!r}. {hint}".rstrip())


def find_column(name: Any, columns: Iterable[Any], where: str) -> Any:
    """The column called `name`; letter case and padding matter only to tell two apart."""
    columns = list(columns)
    found = [column for column in columns if column == name] or [
        column for column in columns if folded(column) == folded(name)
    ]
    if not found:
        raise InputError(f"{where} has no column {name!r}. {suggestion(name, columns)}")
    if len(found) > 1:
        raise InputError(f"{where} has {len(found)} columns called {name!r}. Rename all but one.")
    return found[0]


def folded(name: object) -> str:
    """A name without what people vary in typing it: case, padding and how accents are coded."""
    return normalize("NFKC", " ".join(str(name).split())).casefold()


def first_line(error: BaseException) -> str:
    """A library's complaint, short enough to quote in one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")[:200]
