"""Everything that a report tells of, each part computed once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import pandas as pd

from ..analysis.fit import Fit, fit_model
from ..analysis.fitted import FittedModel
from ..analysis.shrinkage import Shrinkage
from ..comparison import compare
from ..errors import InputError
from ..estimators.registry import BUILT_IN, PEERS
from ..model import Model
from ..results.bootstrap import Bootstrap
from ..results.cross_validation import CrossValidation
from ..results.diagnostics import Diagnostics

LEVEL = 0.05
REFITS_UP_TO = 30_000  # sites; beyond this, other models and the wild bootstrap are not run unasked
WILD_REPLICATES = 2000


def validated(est: Shrinkage, **options: Any) -> CrossValidation:
    """A report's cross-validation. Referees ask for ridge and the lasso."""
    own = [x.name if x.name in BUILT_IN else x for x in est.definitions]
    estimators = [*own, *(name for name in PEERS if name not in est.estimators)]
    options.setdefault("folds", min(10, est.full.n))
    return est.cross_validate(**options, estimators=estimators)


@dataclass(frozen=True)
class Findings:
    fit: FittedModel[Model]
    est: Shrinkage | None = None
    bootstrap: Bootstrap | None = None
    validation: CrossValidation | None = None
    seed: int = 1
    files: tuple[str, ...] = ()
    command: str | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not self.fit.model.has_risks:
            raise InputError("threshold= is for the risks of a model of counts. Leave it out.")

    @property
    def result(self) -> FittedModel | Shrinkage:
        """That which predicts."""
        return self.est or self.fit

    @cached_property
    def smoothed(self) -> pd.DataFrame:
        return self.result.smoothed(self.threshold)

    @cached_property
    def impacts(self) -> pd.DataFrame:
        return self.fit.impacts()

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return self.fit.diagnostics()

    @property
    def unequal_variances(self) -> bool:
        test = self.diagnostics.breusch_pagan
        return test is not None and test.pvalue < LEVEL

    @cached_property
    def wild(self) -> pd.DataFrame | None:
        """Intervals for ml that do not need equal variances, where that check failed."""
        if not self.unequal_variances or self.fit.n > REFITS_UP_TO:
            return None
        plain = cast(Fit, self.fit).shrink(estimators="ml")
        return plain.bootstrap(WILD_REPLICATES, seed=self.seed, wild=True).conf_int()

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        table = self.result.table
        return table if self.wild is None else table.join(self.wild.add_prefix("wild_"))

    @cached_property
    def comparison(self) -> pd.DataFrame | None:
        """This fit first, and then the same columns under the other models of the errors."""
        model, fits = self.fit.model, {}
        for build in model.rivals() if self.fit.n <= REFITS_UP_TO else ():
            try:
                rival = build()
                fits[rival.label] = fit_model(rival, "ml", self.fit.cov_type)
            except InputError:
                continue  # such as CAR on asymmetric weights
        return compare(**{model.label: self.fit}, **fits) if fits else None

    def named(self, sites: pd.Index) -> list[str]:
        """Ids, each with the area's name if the data have a column of names."""
        design = self.fit.model.design
        headings = [] if design.source is None else list(design.source.columns)
        found = [x for x in headings if "name" in str(x).lower() and x != design.ids.name]
        if design.source is None or not found or not design.ids.is_unique:
            return [str(site) for site in sites]
        # Of STATE_NAME and NAME, the one that tells the areas apart.
        column = design.source[max(found, key=design.source[found].nunique().__getitem__)]
        names = column.iloc[design.ids.get_indexer(sites)]
        return [f"{name} ({site})" for name, site in zip(names, sites, strict=True)]
