"""Write files whole or not at all, and never over an input."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


def refuse_overwriting(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    inputs = [path for path in inputs if path.exists()]
    for target in targets:
        if target.is_dir():
            raise InputError(f"{target} is a folder, so no file can be written there. Move it.")
        if target.exists() and any(target.samefile(path) for path in inputs):
            raise InputError(f"Writing {target} would overwrite an input. Choose another folder.")


def refuse_non_folder(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder. Choose another place for the output.")


@contextmanager
def staged(folder: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into ``folder`` only once all of them are written."""
    refuse_non_folder(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as scratch:
            yield Path(scratch)
            names = os.listdir(scratch)
            refuse_overwriting((folder / name for name in names), inputs)
            for name in names:
                Path(scratch, name).replace(folder / name)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def write_text(path: Path, text: str) -> None:
    with staged(path.parent) as scratch:
        (scratch / path.name).write_text(text, encoding="utf-8")
