"""Which of a file's rows are the header, the data, and titles or notes.

A row is skipped only if it cannot be data, and each one skipped is reported. Where there is doubt
the file is refused, with the value of ``skiprows`` that settles it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Integral
from textwrap import shorten
from typing import Any

from spatial_liu.errors import InputError
from spatial_liu.inputs.columns import is_number
from spatial_liu.inputs.names import folded, listed
from spatial_liu.inputs.table_files import RawTable, Row

SkipRows = int | Iterable[int] | Callable[[int], bool] | None

_SAMPLE = 200
_YEAR = re.compile(r"(?:1[6-9]|2[01])\d\d")
_LABELLED_NOTE = re.compile(
    r"(?:data )?(?:source|(?:foot)?note|generated|exported|printed)s?\b[^:]*:", re.I
)
_NOTE = re.compile(r"^[#*©†](?!\d)|^[-=_`]{3}| .* [a-z]\w+\.$")
# A long name looks like this too.
_PROSE = re.compile(r":(?: |$)| .*\w{3}\.$|(?: \S+){6}|^\(?\w\) |^[¹²³⁴]")
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?", re.I)


@dataclass
class Layout:
    """A file's rows, sorted out. `skipped` is the user's skiprows; `notes` says what we skipped."""

    raw: RawTable
    skipped: list[int]
    header: list[str] = field(default_factory=list)
    body: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def skip(self, rows: list[Row], where: str) -> None:
        """Record that `rows` were left out."""
        if rows:
            lines = f"line{'s' * (len(rows) > 1)} {listed([i + 1 for i, _ in rows])}"
            text = shorten(" ".join(map(str, _filled(rows[0]))), 60, placeholder=" ...")
            self.notes.append(f"{self.raw.name}: skipped {lines} ({text}) {where}")

    def refusal(self, rows: list[Row], cause: str, fix: str) -> InputError:
        """An error about `rows`. In `fix`, {} stands for the skiprows that leaves them out."""
        keyword = f"skiprows={sorted({*self.skipped, *(i for i, _ in rows)})}"
        return InputError(
            f"{self.raw.name}, line {rows[0][0] + 1}: {cause}. {fix.replace('{}', keyword)}"
        )


def find_layout(raw: RawTable, id: str | None, skiprows: SkipRows) -> Layout:
    """Find the header and the data, and see that no row has slipped against the header."""
    name, skipped = raw.name, _skipped(skiprows, len(raw.rows))
    layout = Layout(raw, sorted(skipped))
    rows = [row for row in raw.rows if row[1].count("") < len(row[1])]
    after_gap = {i for (before, _), (i, _) in pairwise(rows) if i > before + 1}
    rows = [row for row in rows if row[0] not in skipped]
    start = _header_position(rows[:_SAMPLE], id, after_gap, layout, skiprows) if rows else 0
    if all(row[1] == rows[start][1] for row in rows[start:]):
        raise InputError(f"{name} has no table: it needs a header and rows below it.")
    header, body = rows[start], rows[start + 1 :]
    layout.skip(rows[:start], "above the header")
    layout.skip([row for row in body if row[1] == header[1]], "repeating the header")
    body = [row for row in body if row[1] != header[1]]
    width = max(j + 1 for j, title in enumerate(header[1]) if title != "")
    end = _end_of_data(body, width, after_gap, layout)
    layout.skip(body[end:], "below the table")
    layout.body = body[:end]
    layout.header = [" ".join(str(title).split()) for title in header[1]]
    if raw.separator is not None:
        _fit_header(layout, header, width)
    _refuse_totals(layout)
    return layout


def _skipped(skiprows: Any, count: int) -> set[int]:
    if callable(skiprows):
        return set(filter(skiprows, range(count)))
    is_list = isinstance(skiprows, Iterable)
    numbers = list(skiprows) if is_list else [0 if skiprows is None else skiprows]
    if not all(isinstance(i, Integral) and int(i) >= 0 for i in numbers):
        raise InputError(
            f"skiprows must be a count of lines, or a list of lines from 0, not {skiprows!r}."
        )
    return set(map(int, numbers if is_list else range(min(numbers[0], count))))


def _filled(row: Row) -> list[Any]:
    return [cell for cell in row[1] if cell != ""]


def _has_data(row: Row) -> bool:
    """Whether it has a number that is no heading. Years, and pandas' 0, 1, 2, may be headings."""
    numbers = [str(x) for x in row[1] if is_number(x) and not _YEAR.fullmatch(str(x))]
    return bool(numbers) and numbers != [str(j) for j in range(max(3, len(numbers)))]


def _header_position(
    rows: list[Row], id: str | None, after_gap: set[int], layout: Layout, skiprows: SkipRows
) -> int:
    """The first row that spans the table: a title does not. Its first cell may be blank."""
    wide = [row for row in rows if len(_filled(row)) > 1]
    counts = Counter(j for _, cells in wide for j, cell in enumerate(cells) if cell != "")
    used = sorted(j for j, count in counts.items() if 2 * count > len(wide))
    spanning = [
        k
        for k, row in enumerate(rows)
        if {j for j, cell in enumerate(row[1]) if cell != ""} >= set(used[1:])
        and (len(used) > 1 or row in wide)
    ]
    first = spanning[0] if spanning else 0
    for k in spanning:
        if id is not None and folded(id) in map(folded, rows[k][1]):
            return k
        if _has_data(rows[k]):
            break
        # A title with commas may span the table, but the rows have the header's length.
        fits = k + 1 < len(rows) and len(rows[first][1]) != len(rows[k][1]) == len(rows[k + 1][1])
        if fits and layout.raw.separator and rows[k][0] in after_gap:
            first = k
    is_data = _has_data(rows[first])
    while is_data and first and _has_data(rows[first - 1]):
        first -= 1
    if first and 2 * len(_filled(rows[first - 1])) > max(2, len(used)):
        # The row above is a header that lacks a heading, unless this one is clearly the header.
        shorter_by = len(rows[first][1]) - len(rows[first - 1][1])
        is_from_r = shorter_by == 1 and layout.raw.quoted
        is_title = shorter_by > 0 and not is_from_r and any(map(_has_data, rows[first + 1 :]))
        if is_data or not (is_title or rows[first][0] in after_gap):
            return first - 1
    if is_data and (first or skiprows is None):
        lines = sorted({*layout.skipped, *range(rows[first][0])})
        raise InputError(
            f"{layout.raw.name}, line {rows[first][0] + 1}: expected a header, not "
            f"{listed(_filled(rows[first]))}. Add a line that names the columns, or pass "
            f"skiprows={lines or 0} if these are their names."
        )
    return first


def _end_of_data(body: list[Row], width: int, after_gap: set[int], layout: Layout) -> int:
    """Where the notes begin. A lone name may be a site with no data, so a note must show itself."""
    end = len(body)
    doubtful: list[Row] = []
    for k in range(len(body) - 1, 0, -1):
        line, cells = body[k]
        text, *others = map(str, _filled(body[k]))
        is_short = layout.raw.separator is not None and len(cells) < width
        is_apart = line in after_gap
        is_labelled = bool(_LABELLED_NOTE.match(text + ":" * (is_apart and " " not in text)))
        # A note of several cells needs two of these three signs.
        if others and is_short + is_labelled + (not _has_data(body[k])) < 2:
            break
        is_prose = bool(_PROSE.search(text))
        is_phrase = " " in text and not is_number(text)
        is_under_number = any(
            is_number(x) and y != "" for x, y in zip(body[0][1], cells, strict=False)
        )
        is_unlike_data = (is_under_number and not others) or (is_short and (is_apart or is_prose))
        if (
            is_labelled
            or _NOTE.search(text)
            or (is_apart and is_prose)
            or (is_phrase and is_unlike_data)
        ):
            end, doubtful = k, []
        elif is_prose or (is_apart and is_phrase):
            doubtful = body[k:end]
    if doubtful:
        raise layout.refusal(
            doubtful,
            f"{_filled(doubtful[0])[0]!r} may be a note or a site with no data",
            "Pass {} if it is a note; if it is a site, write NA beside it.",
        )
    return end


def _fit_header(layout: Layout, header: Row, width: int) -> None:
    body, cells = layout.body, len(layout.header)
    if all(len(row) == cells + 1 for _, row in body) and any(row[-1] for _, row in body):
        # R's write.table gives its row names no heading. A stray comma in each row looks the same.
        numbered = {row[0] for _, row in body} == {str(i + 1) for i in range(len(body))}
        if layout.raw.quoted or (numbered and layout.raw.separator != ","):
            layout.header.insert(0, "")
            return
        raise layout.refusal(
            [header],
            "the header is one cell shorter than every row",
            "Add the missing heading (for row names, put a separator first), quote cells that "
            "contain the separator, or pass {} if this line is a title.",
        )
    if wrong := [row for row in body if len(row[1]) < width or any(row[1][cells:])]:
        raise layout.refusal(
            [header] if 2 * len(wrong) > len(body) else wrong[:20],
            f"the header has {width} cells and line {wrong[0][0] + 1} has {len(wrong[0][1])}",
            "Give each row one cell a column, and quote cells that contain the separator; "
            "or pass {} to skip what is not part of the table.",
        )


def _refuse_totals(layout: Layout) -> None:
    for row in (layout.body[-1], layout.body[0]):
        for j, cell in enumerate(row[1]):
            # A word that other rows have too is a category, such as both sexes.
            if (
                _TOTAL.fullmatch(str(cell))
                and sum(x[j : j + 1] == [cell] for _, x in layout.body) == 1
            ):
                raise layout.refusal([row], "a row of totals is not a site", "Pass {} to skip it.")
