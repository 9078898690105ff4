"""What every result can do: show itself, and write its table."""

import inspect
import warnings
from pathlib import Path

import pandas as pd

from ..core.arrays import Array
from ..core.blend import ESTIMATORS
from ..errors import FailedReplicatesWarning, InputError
from ..inputs.names import choose
from ..report import tables
from ..report.summary import Summary


class Result:
    """Tables are built anew each time, so changing one never changes the result."""

    @property
    def table(self) -> pd.DataFrame:
        raise NotImplementedError

    def summary(self) -> Summary:
        raise NotImplementedError

    def _glance(self) -> Summary:
        return self.summary()

    def __repr__(self) -> str:
        return str(self._glance())

    def _repr_html_(self) -> str:
        return self._glance().markup

    def to_csv(self) -> str:
        """The table as CSV text."""
        return tables.to_csv(self.table)

    def to_markdown(self) -> str:
        """The table as Markdown."""
        return tables.to_markdown(self.table)

    def to_latex(self) -> str:
        """The table as a booktabs tabular."""
        return tables.to_latex(self.table)


def estimator_position(name: str, keyword: str = "estimator") -> int:
    return ESTIMATORS.index(choose(keyword, name, ESTIMATORS))


def term_index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names, name="term")


def by_estimator(columns: dict[str, Array]) -> pd.DataFrame:
    return pd.DataFrame(columns, pd.Index(ESTIMATORS, name="estimator"))


def terms_by_estimator(values: Array, names: tuple[str, ...]) -> pd.DataFrame:
    """From (8, p)."""
    return pd.DataFrame(values.T, term_index(names), list(ESTIMATORS), copy=True)


def warn(message: str, category: type[Warning]) -> None:
    """Blame the user's own line, however deep in the package we are."""
    package, frame, depth = str(Path(__file__).parents[1]), inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)


def failure_notes(failed: int, total: int, what: str) -> list[str]:
    text = (
        f"{failed:,} of {total:,} {what} could not be fitted (separation, collinear columns or too "
        "few rows) and are left out of the averages."
    )
    return [text] * bool(failed)


def report_failures(failed: int, total: int, what: str) -> None:
    for note in failure_notes(failed, total, what):
        if total - failed < 2:
            raise InputError(f"{note} Too few are left: use fewer columns or more data.")
        warn(note, FailedReplicatesWarning)
