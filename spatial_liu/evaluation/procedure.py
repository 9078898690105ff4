"""What to do with each replicate or fold: choose the sub-model, fit and shrink."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import FailedReplicatesWarning, InputError, warn
from ..estimators.fits import Fits
from ..estimators.protocol import Estimates, Estimator
from ..families.conventions import Settings
from ..families.problem import Method, Refittable
from ..numerics.batch import Array
from ..numerics.estimate import Estimate
from ..numerics.restriction import Restriction
from ..results.base import failure_notes
from .stepwise import Search, groups_of


class Refits(NamedTuple):
    """One row for each member of a batch."""

    coefs: Array  # (R, E, p)
    rhos: Array  # (R, E)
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
class Procedure:
    """With a ``search``, each response gets its own sub-model in place of ``restriction``."""

    restriction: Restriction
    settings: Settings
    estimators: tuple[Estimator, ...]
    method: Method = "ml"
    search: Search | None = None
    origin: Estimate | None = None  # the fit near which the refits will lie

    def run(self, problem: Refittable, responses: int) -> Refits:
        problem = problem.configured(self.method, repeated=True)
        if self.search is None:
            return self._refit(problem, self.restriction)
        choices = self.search.choices(problem, responses)
        groups = groups_of(choices)
        parts = [self._refit(problem.some(g), Restriction.keeping(choices[g[0]])) for g in groups]
        return Refits.joined(parts).rows(np.argsort(np.concatenate(groups)))

    def _refit(self, problem: Refittable, restriction: Restriction) -> Refits:
        fits = Fits(problem, problem.fit(self.origin), restriction, self.settings)
        (coefs, rhos, failed), batch = Estimates.of(fits, self.estimators), fits.scale.shape
        kept, pvalues = np.broadcast_to(fits.kept, fits.coef.shape), fits.pretest.pvalue
        fields = coefs, rhos, kept, fits.std_errors, np.broadcast_to(pvalues, batch), failed
        return Refits(*(field.reshape(-1, *field.shape[2:]) for field in fields))


def report_failures(failed: int, total: int, what: str, causes: str = "") -> None:
    for note in failure_notes(failed, total, what, causes):
        if total - failed < 2:
            raise InputError(f"{note} Too few are left: use fewer columns or more data.")
        warn(note, FailedReplicatesWarning)
