"""The outcome of cross-validation."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.blend import DEFAULT_ESTIMATOR, ESTIMATORS
from ..errors import InputError
from ..inputs.arrays import as_series, in_row_order, is_pandas
from ..inputs.names import choose, find_column, listed
from ..options import strict, whole
from ..report import plots
from ..report.summary import Summary
from ..studies.cross_validation import (
    HoldingOut,
    across_graph,
    along_longer_side,
    block_folds,
    random_folds,
)
from ..studies.plan import Plan
from ..studies.replicate import Runner
from ..studies.tally import Tally
from .base import Result, by_estimator, estimator_position, failure_notes, report_failures
from .data import ModelData
from .prediction import PREDICTORS, critical_value

if TYPE_CHECKING:
    from .fit import Fit


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Result):
    """Standard errors treat the folds as independent."""

    scheme: str
    seed: int
    predictor: str
    reselect: bool
    _data: ModelData
    _folds: Array  # (n,), -1 where unobserved
    _predictions: Array  # (n, 8)
    _fitted: pd.DataFrame

    @property
    def folds(self) -> pd.Series:
        """Each site's fold; -1 where it has no response."""
        return self._data.series(self._folds.copy(), "fold")

    @property
    def failed(self) -> int:
        """The number of folds whose training set could not be fitted."""
        return int(self._folds.max()) + 1 - len(self._fitted)

    @property
    def fits(self) -> pd.DataFrame:
        """By fold: the sub-model's p-value, and the columns that it drops."""
        return self._fitted.copy()

    @property
    def predictions(self) -> pd.DataFrame:
        """Each site's prediction while it was held out."""
        return pd.DataFrame(self._predictions, self._data.design.index, list(ESTIMATORS), copy=True)

    @strict
    def against(self, baseline: str = "ml") -> pd.DataFrame:
        """RMSPE, and its ratio to and difference from a baseline's, with standard errors."""
        k = estimator_position(baseline, "baseline")
        scored = np.isin(self._folds, self._fitted.index)
        squares = pd.DataFrame((self._data.design.y[:, None] - self._predictions)[scored] ** 2)
        sums = squares.groupby(self._folds[scored]).sum().to_numpy()
        tally = Tally.of(sums * len(sums) / scored.sum())
        rmspe, (ratio, ratio_se) = np.sqrt(tally.mean), tally.efficiency(k)
        return by_estimator(
            {
                "rmspe": rmspe,
                "efficiency": np.sqrt(ratio),
                "efficiency_se": ratio_se / (2 * np.sqrt(ratio)),
                "difference": rmspe - rmspe[k],
                "difference_se": tally.standard_error(k, rmspe / rmspe[k]) / (2 * rmspe),
            }
        )

    @property
    def table(self) -> pd.DataFrame:
        return self.against("ml").assign(reselected=self.reselect)

    def reading(self) -> list[str]:
        """In plain words: which estimator, how large the gain, and whether it is within noise."""
        table, noise = self.table, critical_value(0.05, len(self._fitted) - 1)

        def gain(name: str) -> tuple[float, float]:
            ratio, error = table.loc[name, ["efficiency", "efficiency_se"]]
            return 100 * (1 - 1 / ratio), 100 * error / ratio**2

        size, error = gain(DEFAULT_ESTIMATOR)
        if abs(size) <= noise * error:
            verdict = (
                "That is within noise: these data do not show that shrinking helps prediction, so "
                "ml serves as well."
            )
        elif size > 0:
            verdict = f"That is more than noise: shrinking helped, so use {DEFAULT_ESTIMATOR}."
        else:
            verdict = "That is more than noise: shrinking hurt, so use ml."
        sentences = [
            f"In cross-validation, the default estimator ({DEFAULT_ESTIMATOR}) predicts held-out "
            f"sites with an error {abs(size):.2f}% {'smaller' if size > 0 else 'larger'} than "
            f"maximum likelihood's (standard error {error:.2f}%). {verdict}"
        ]
        best = str(table["rmspe"].idxmin())
        if best not in ("ml", DEFAULT_ESTIMATOR) and gain(best)[0] > size + 0.005:
            size, error = gain(best)
            sentences.append(
                f"The smallest error is that of {best}, {size:.2f}% below ml (standard error "
                f"{error:.2f}%), but the best of eight is flattered by having been picked."
            )
        return sentences

    def summary(self) -> Summary:
        count = len(self._fitted) + self.failed
        facts = {
            "folds": f"{count} {self.scheme}" + f", seed {self.seed}" * (self.scheme == "random"),
            "prediction": self.predictor,
            "sub-model": "selected again in each fold"
            if self.reselect
            else "the same in every fold",
        }
        notes = [*self.reading(), *failure_notes(self.failed, count, "folds")]
        return Summary.of("Cross-validation", facts, [self.against("ml")], notes)

    @strict
    def plot(self, ax: Any = None) -> Any:
        """Each estimator's efficiency."""
        return plots.efficiencies(self.table, ax)


def _given_groups(data: ModelData, groups: Any) -> Array:
    design = data.design
    if isinstance(groups, str):
        if design.source is None:
            raise InputError(f"The model holds no column {groups!r}. Pass the groups' values.")
        groups = design.source[find_column(groups, design.source.columns, "The data frame")]
    labelled = design.labelled and is_pandas(groups)
    labels = in_row_order(as_series(groups, "groups"), "groups", design.index, labelled=labelled)
    folds = pd.factorize(labels[design.observed])[0]
    if (folds < 0).any():
        raise InputError(
            f"groups is missing at ids {listed(design.ids[design.observed][folds < 0])}. Give "
            "every site a group."
        )
    if not folds.any():
        raise InputError("groups has only one value. Cross-validation needs two groups or more.")
    return folds


def _spatial_blocks(data: ModelData, count: int) -> Array:
    seen = data.design.observed
    if data.design.geometry is not None and np.isfinite(data.points[seen]).all():
        return block_folds(data.n, count, partial(along_longer_side, data.points[seen]))
    if data.neighbours is None:
        raise InputError("Spatial blocks need geometry or a graph. Pass groups= instead.")
    return block_folds(data.n, count, partial(across_graph, data.neighbours.matrix[seen][:, seen]))


def run_cross_validation(
    fit: "Fit", plan: Plan, count: int, groups: Any, blocks: bool, predictor: str, runner: Runner
) -> CrossValidation:
    data, names = fit._data, np.array(fit._data.design.names)
    conditional = choose("predictor", predictor, PREDICTORS) == "conditional"
    if groups is not None and blocks:
        raise InputError("Pass either groups or blocks=True, not both.")
    if groups is not None:
        scheme, assigned = "given groups", _given_groups(data, groups)
    elif choose("blocks", blocks, (False, True)):
        scheme, assigned = "spatial blocks", _spatial_blocks(data, whole("folds", count, 2, data.n))
    else:
        scheme, assigned = (
            "random",
            random_folds(data.n, whole("folds", count, 2, data.n), runner.seed),
        )
    folds = np.full(len(data.design.y), -1)
    folds[data.design.observed] = assigned

    task = HoldingOut(data.sample, fit.method == "reml", plan, folds, conditional)
    outcomes = runner.map(task, [range(k, k + 1) for k in range(assigned.max() + 1)])
    predictions, fitted = np.full((len(folds), len(ESTIMATORS)), np.nan), {}
    for fold, outcome in enumerate(outcomes):
        if outcome is not None:
            refit, predictions[folds == fold] = outcome
            fitted[fold] = refit.pvalues[0], names[~refit.kept[0]].tolist()
    report_failures(len(outcomes) - len(fitted), len(outcomes), "folds")
    fits = pd.DataFrame(list(fitted.values()), pd.Index(fitted, name="fold"), ["pvalue", "dropped"])
    return CrossValidation(
        scheme, runner.seed, predictor, plan.search is not None, data, folds, predictions, fits
    )
