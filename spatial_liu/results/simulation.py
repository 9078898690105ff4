"""The outcome of a Monte Carlo study."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..core.arrays import Array
from ..core.shrink import Shrunk
from ..errors import FailedReplicatesWarning, InputError
from ..inputs.names import choose
from ..options import numbers, real, replicate_count, strict
from ..report import plots
from ..report.summary import Summary
from ..studies.cells import Cell, OwnCell
from ..studies.plan import Plan
from ..studies.replicate import Runner
from ..studies.simulation import run_cells
from ..studies.worlds import fitted_world
from ..writing import refuse_non_folder
from .base import Result, failure_notes, warn

if TYPE_CHECKING:
    from .fit import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Result):
    """Efficiency is the mean squared error of ``baseline`` over an estimator's."""

    title: str
    reps: int
    seed: int
    baseline: str
    delta_means: str
    _table: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """One row for each cell, delta and estimator."""
        return self._table.copy()

    @property
    def _design_columns(self) -> list[str]:
        return list(self._table.columns[: self._table.columns.get_loc("delta")])

    @property
    def _varying(self) -> list[str]:
        return [name for name in self._design_columns if self._table[name].nunique() > 1]

    @property
    def _points(self) -> pd.DataFrame:
        return self._table[self._table["estimator"] == self.baseline]

    @property
    def failed(self) -> int:
        """The number of fits that failed, over all cells and deltas."""
        return int(self._points["failed"].sum())

    def _failure_notes(self) -> list[str]:
        return failure_notes(self.failed, self.reps * len(self._points), "replicates")

    def summary(self) -> Summary:
        varying = self._varying
        wide = self._points[[*varying, "delta"]].map(
            lambda x: f"{x:g}" if isinstance(x, float) else x
        )
        for name, rows in self._table.groupby("estimator", sort=False):
            if name != self.baseline:
                wide[name] = rows["efficiency"].to_numpy()
        wide["rejected"] = self._points["rejection_rate"]
        facts = {
            name: str(self._table[name].iloc[0])
            for name in self._design_columns
            if name not in varying
        }
        facts |= {"delta": self.delta_means, "replicates": f"{self.reps:,}, seed {self.seed}"}
        note = (
            f"Entries are efficiencies over {self.baseline} on the kept coefficients; the full "
            "table has their Monte Carlo errors."
        )
        wide = wide.dropna(axis=1, how="all").reset_index(drop=True)
        return Summary.of(self.title, facts, [wide], [note, *self._failure_notes()])

    @strict
    def plot(self, score: str = "efficiency", *, axes: Any = None) -> Any:
        """A grid of axes: "efficiency" or "efficiency_all" against delta, a panel for each cell."""
        by = self._varying
        if (panels := len(self._table[by].drop_duplicates())) > 120 and by:
            raise InputError(f"{panels} panels are too many for one figure. Simulate fewer cells.")
        score = choose("score", score, ("efficiency", "efficiency_all"))
        return plots.efficiency_panels(self._table, by, score, f"Δ, {self.delta_means}", axes)


def run_study(
    title: str,
    delta_means: str,
    cells: Sequence[Cell],
    reps: int,
    runner: Runner,
    checkpoint: str | PathLike[str] | None = None,
) -> Simulation:
    reps, folder = replicate_count("reps", reps), None if checkpoint is None else Path(checkpoint)
    if folder is not None:
        refuse_non_folder(folder)
    table = pd.DataFrame(run_cells(cells, reps, runner, folder))
    simulation = Simulation(title, reps, runner.seed, cells[0].baseline, delta_means, table)
    for note in simulation._failure_notes():
        warn(note, FailedReplicatesWarning)
    return simulation


def error_df(df: Any) -> float | None:
    """Degrees of freedom of multivariate-t errors, which need a variance."""
    return None if df is None else real("df", df, 2)


def simulate_own(
    fit: "Fit",
    shrunk: Shrunk,
    plan: Plan,
    losses: tuple[Array, Array],
    delta: Any,
    df: Any,
    reps: int,
    runner: Runner,
) -> Simulation:
    if df is not None and fit._data.family == "logistic":
        raise InputError(
            "A logistic model has no errors to draw from a t distribution. Leave out df."
        )
    world = fitted_world(fit._data.sample, shrunk.fit, fit.method == "reml", "drawn", error_df(df))
    ends = shrunk.sub_fit.coef[0, 0], shrunk.fit.coef[0, 0]
    cell = OwnCell(world, plan, *ends, *losses, numbers("delta", delta))
    return run_study("Simulation on your design", "truth / estimate", [cell], reps, runner)
