"""The outcome of a bootstrap."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.blend import ESTIMATORS
from ..core.shrink import Shrunk
from ..errors import CoverageWarning, InputError
from ..inputs.names import choose
from ..limits import MAX_DESIGN_CELLS
from ..options import level, replicate_count, strict
from ..report import plots
from ..report.summary import Summary
from ..studies.bootstrap import Resampling, calibrated_truth
from ..studies.plan import Plan, Refits
from ..studies.replicate import Runner
from ..studies.tally import Tally
from ..studies.worlds import fitted_world
from .base import (
    Result,
    by_estimator,
    estimator_position,
    failure_notes,
    report_failures,
    term_index,
    terms_by_estimator,
    warn,
)
from .prediction import PREDICTORS

if TYPE_CHECKING:
    from .fit import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Result):
    """``failed`` of the ``replicates`` could not be fitted; the rest make the tables."""

    replicates: int
    failed: int
    seed: int
    calibrated: bool
    columns: str
    predictor: str
    reselect: bool
    _names: tuple[str, ...]
    _shrunk: Shrunk
    _truth: Array
    _refits: Refits
    _rmspe: Array

    @property
    def table(self) -> pd.DataFrame:
        """Mean RMSPE, and efficiency over ``ml``, with their Monte Carlo errors."""
        tally = Tally.of(self._rmspe)
        efficiency, error = tally.efficiency()
        columns = {"rmspe": tally.mean, "efficiency": efficiency, "efficiency_se": error}
        return by_estimator(columns).assign(
            rmspe_se=tally.standard_error(), reselected=self.reselect
        )

    @property
    def std_errors(self) -> pd.DataFrame:
        """Terms by estimators. They measure spread only: a shrunken estimator is also biased."""
        return terms_by_estimator(self._refits.coefs.std(axis=0, ddof=1), self._names)

    @strict
    def draws(self, estimator: str = "ml") -> pd.DataFrame:
        """An estimator's coefficients in each replicate."""
        coefs = self._refits.coefs[:, estimator_position(estimator)]
        return pd.DataFrame(coefs, columns=term_index(self._names), copy=True)

    @strict
    def conf_int(self, alpha: float = 0.05, *, estimator: str = "ml") -> pd.DataFrame:
        """Studentised bootstrap intervals of the coefficients.

        Only those around ``ml`` hold their level whether or not the sub-model is right.
        """
        k, tail = estimator_position(estimator), level("alpha", alpha) / 2
        if k:
            warn(
                f"Intervals around {estimator} cover less often than their level when the "
                "sub-model is wrong or shrinkage is strong. Report those around ml.",
                CoverageWarning,
            )
        pivots = (self._refits.coefs[:, k] - self._truth) / self._refits.std_errors
        reach = np.quantile(pivots, [1 - tail, tail], axis=0) * self._shrunk.fit.std_errors[0, 0]
        bounds = self._shrunk.coefs[0, 0, k] - reach
        return pd.DataFrame(bounds.T, term_index(self._names), ["lower", "upper"])

    def summary(self) -> Summary:
        facts = {
            "replicates": f"{self.replicates:,} ({self.failed:,} failed), seed {self.seed}",
            "scored on": "new responses (calibrated)"
            if self.calibrated
            else "the observed response (in-sample)",
            "prediction": f"{self.predictor}, from {self.columns} columns",
            "sub-model": "selected again in each replicate"
            if self.reselect
            else "the same in every replicate",
        }
        errors = pd.concat([self.std_errors, self.conf_int()], axis=1).rename_axis("standard error")
        notes = [
            "Efficiency is the mean RMSPE of ml over the estimator's: above 1 is a gain. Its error "
            "is Monte Carlo error alone; cross-validation tells whether a gain is within noise.",
            "lower and upper are the ends of 95% studentised intervals around ml. Intervals around "
            "estimators that lean on the sub-model do not hold their level, and are not shown.",
            *failure_notes(self.failed, self.replicates, "replicates"),
        ]
        if not self.calibrated:
            notes.append(
                "The in-sample bootstrap takes the full fit's noise for truth, and can rank the "
                "estimators backwards."
            )
        errors = errors[["ml", "full", "sub", "positive", "balanced", "lower", "upper"]]
        return Summary.of(
            "Bootstrap", facts, [self.table.drop(columns="reselected"), errors], notes
        )

    @strict
    def plot(self, ax: Any = None) -> Any:
        """Each estimator's efficiency."""
        return plots.efficiencies(self.table, ax)


def run_bootstrap(
    fit: "Fit",
    shrunk: Shrunk,
    plan: Plan,
    replicates: int,
    runner: Runner,
    *,
    calibrated: bool,
    columns: str,
    predictor: str,
) -> Bootstrap:
    names, replicates = fit._data.design.names, replicate_count("replicates", replicates)
    if replicates > (most := MAX_DESIGN_CELLS // (len(ESTIMATORS) * len(names))):
        raise InputError(f"With {len(names)} columns the limit is {most:,} replicates. Use fewer.")
    kept_only = choose("columns", columns, ("all", "kept")) == "kept"
    conditional = choose("predictor", predictor, PREDICTORS) == "conditional"
    noise = "calibrated" if choose("calibrated", calibrated, (False, True)) else "residuals"
    world = fitted_world(fit._data.sample, shrunk.fit, fit.method == "reml", noise)
    truth = calibrated_truth(shrunk) if calibrated else shrunk.fit.coef[0, 0]
    refits, rmspe = Resampling(world, truth, plan, calibrated, kept_only, conditional).run(
        replicates, runner
    )
    usable = ~refits.failed & np.isfinite(rmspe).all(axis=1)
    failed = replicates - int(usable.sum())
    report_failures(failed, replicates, "replicates")
    return Bootstrap(
        *(replicates, failed, runner.seed, calibrated, columns, predictor, plan.search is not None),
        *(names, shrunk, truth, refits.rows(usable), rmspe[usable]),
    )
