"""What to do with each replicate or fold: choose the sub-model, fit and shrink."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.estimate import Refittable
from ..core.restriction import Restriction
from ..core.settings import Settings
from ..core.shrink import shrink
from .selection import Search


class Refits(NamedTuple):
    """One row for each response."""

    coefs: Array  # (R, 8, p)
    rhos: Array  # (R, 8)
    kept: Array  # (R, p)
    std_errors: Array  # (R, p), of the maximum likelihood fit
    pvalues: Array
    failed: Array

    @classmethod
    def joined(cls, parts: list["Refits"]) -> "Refits":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rows(self, which: Array) -> "Refits":
        return Refits(*(field[which] for field in self))


@dataclass(frozen=True)
class Plan:
    """With a ``search``, each response gets its own sub-model in place of ``restriction``."""

    restriction: Restriction
    settings: Settings
    search: Search | None = None

    def run(self, problem: Refittable, responses: int) -> Refits:
        if self.search is None:
            return self._refit(problem, self.restriction)
        groups = defaultdict(list)
        for response, path in enumerate(self.search.paths(problem, responses)):
            groups[path[-1][0]].append(response)
        parts = [
            self._refit(
                problem.some(np.array(members)), Restriction.keeping(self.search.kept(model))
            )
            for model, members in groups.items()
        ]
        return Refits.joined(parts).rows(np.argsort(np.concatenate(list(groups.values()))))

    def _refit(self, problem: Refittable, restriction: Restriction) -> Refits:
        shrunk = shrink(problem, problem.fit(), restriction, self.settings)
        coefs = shrunk.coefs[0]
        return Refits(
            coefs,
            np.broadcast_to(shrunk.rhos[0], coefs.shape[:2]),
            np.broadcast_to(restriction.kept, coefs[:, 0].shape),
            shrunk.fit.std_errors[0],
            shrunk.test.pvalue[0],
            shrunk.failed[0],
        )
