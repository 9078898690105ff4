"""A file's bytes, and its text."""

from pathlib import Path

from spatial_liu.errors import InputError


def existing_file(path: str | Path) -> Path:
    """The path, if there is something at it."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    return path


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a file."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(existing_file(path).read_bytes(), ["utf-8", "cp1252"]).unicode_markup or ""
