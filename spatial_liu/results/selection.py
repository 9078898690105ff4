"""The outcome of stepwise selection."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from ..core.restriction import Restriction
from ..inputs.names import choose
from ..inputs.restrictions import resolve_terms
from ..report.summary import Summary
from ..studies.selection import CRITERIA, DIRECTIONS, Search, Terms
from .base import Result
from .data import ModelData


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Result):
    _search: Search
    _path: list[tuple[Terms, float]]

    @property
    def kept(self) -> list[str]:
        return [term for term in self._search.terms if term in self._path[-1][0]]

    @property
    def dropped(self) -> list[str]:
        return [term for term in self._search.terms if term not in self._path[-1][0]]

    @property
    def value(self) -> float:
        """The criterion of the chosen model."""
        return self._path[-1][1]

    @property
    def _restriction(self) -> Restriction:
        return Restriction.keeping(self._search.kept(self._path[-1][0]))

    @property
    def table(self) -> pd.DataFrame:
        """The steps taken."""
        models, values = zip(*self._path, strict=True)
        moves = [
            f"{'add' if new > old else 'drop'} {min(new ^ old)}" for old, new in pairwise(models)
        ]
        return pd.DataFrame(
            {self._search.criterion: values}, pd.Index(["start", *moves], name="step")
        )

    def describe(self) -> str:
        direction = self._search.direction.replace("both", "both-ways")
        return f"{direction} selection by {self._search.criterion.upper()}"

    def summary(self) -> Summary:
        facts = {
            "kept": ", ".join(self.kept) or "none",
            "dropped": ", ".join(self.dropped) or "none",
        }
        return Summary.of(f"Terms after {self.describe()}", facts, [self.table])


def select_terms(data: ModelData, criterion: str, direction: str, keep: Any) -> Selection:
    design = data.design
    search = Search(
        choose("select", criterion, CRITERIA),
        choose("direction", direction, DIRECTIONS),
        design.terms,
        design.requires,
        frozenset(() if keep is None else resolve_terms(keep, design)),
        len(design.names),
        data.other_parameters,
    )
    return Selection(search, search.paths(data.sample.problem, 1)[0])
