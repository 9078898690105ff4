"""A DataFrame as text, CSV, Markdown, LaTeX or HTML. Names and ids stay text in each."""

import csv
import html
import re
from collections.abc import Callable
from numbers import Integral, Real

import pandas as pd

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    # After a line break, LaTeX would read these as the break's own options.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
}


def number(value: object) -> str:
    """Five significant digits; nothing for a value that does not exist."""
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(value) + 0.0:#.5g}".rstrip(".") if value else "0"
    return " ".join(str(value).split())


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With the index as the first column, unless it is only a row count."""
    unnamed = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    return table.reset_index(drop=unnamed, allow_duplicates=True)


def _cells(table: pd.DataFrame, escape: Callable[[str], str]) -> tuple[list[list[str]], list[bool]]:
    """The header and rows as text, and which columns hold numbers."""
    flat = _flat(table)
    rows = [flat.columns, *flat.itertuples(index=False, name=None)]
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in flat.dtypes]
    return [[escape(number(cell)) for cell in row] for row in rows], numeric


def _padded(rows: list[list[str]], numeric: list[bool]) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = [
        f"{'>' if right else '<'}{width}" for right, width in zip(numeric, widths, strict=True)
    ]
    return [list(map(format, row, layout)) for row in rows]


def to_text(table: pd.DataFrame) -> str:
    printable = _cells(table, lambda text: "".join(filter(str.isprintable, text)))
    return "\n".join("  ".join(row).rstrip() for row in _padded(*printable))


def to_markdown(table: pd.DataFrame) -> str:
    rows, numeric = _cells(table, lambda text: re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text))
    rows.insert(1, ["---:" if right else ":---" for right in numeric])
    return "".join(f"| {' | '.join(row)} |\n" for row in _padded(rows, numeric))


def to_latex(table: pd.DataFrame) -> str:
    """A tabular for the booktabs package."""
    rows, numeric = _cells(table, lambda text: text.translate(str.maketrans(_LATEX)))
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    begin = rf"\begin{{tabular}}{{{''.join('r' if right else 'l' for right in numeric)}}}"
    lines = [begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def to_html(table: pd.DataFrame) -> str:
    (header, *body), numeric = _cells(table, html.escape)

    def line(row: list[str], tag: str) -> str:
        sides = ("right" if right else "left" for right in numeric)
        cells = zip(row, sides, strict=True)
        return "".join(f'<{tag} style="text-align:{side}">{text}</{tag}>' for text, side in cells)

    lines = "".join(f"<tr>{line(row, 'td')}</tr>" for row in body)
    return f"<table><thead><tr>{line(header, 'th')}</tr></thead><tbody>{lines}</tbody></table>"


def _defused(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value


def to_csv(table: pd.DataFrame) -> str:
    """At full precision, with text in quotes."""
    flat = _flat(table).rename(columns=_defused)
    for place, dtype in enumerate(flat.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            flat.isetitem(place, flat.iloc[:, place].astype(object).map(_defused))
    return flat.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


FORMATS = {"csv": to_csv, "md": to_markdown, "tex": to_latex}
