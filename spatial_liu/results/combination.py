"""A Stein-rule combination of two estimators."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, dot
from ..core.combine import Pair, Rule, diagonal_pair, restricted_pair
from ..core.estimate import Estimate
from ..core.gaussian import Gaussian
from ..core.logistic import Logistic
from ..core.restriction import Restriction
from ..core.settings import Settings
from ..core.shrink import loss_weights, penalty
from ..errors import InputError, LowRankWarning
from ..inputs.names import choose
from ..options import loss_matrix, real, replicate_count, runner_for, strict
from ..report.summary import Summary
from ..studies.replicate import Runner, split
from ..studies.tally import Tally
from ..studies.worlds import World, fitted_world, replicate_cells
from .base import Result, report_failures, term_index, warn

if TYPE_CHECKING:
    from .fit import Fit

Resampler = Callable[[int, Runner], Pair]
LOW_RANK = "cov(base - competitor) has rank {}, below 3, so no c is guaranteed to beat the base."


@dataclass(frozen=True, eq=False, repr=False)
class Combination(Result):
    """base - weight · (base - competitor), where weight = c·h."""

    _names: tuple[str, ...]
    _pair: Pair
    _rule: Rule
    _loss: Array
    _resample: Resampler | None

    @property
    def table(self) -> pd.DataFrame:
        pair = self._pair
        columns = {
            "base": pair.base,
            "competitor": pair.competitor,
            "combined": self._rule(pair, self._loss),
        }
        return pd.DataFrame({k: v.ravel() for k, v in columns.items()}, term_index(self._names))

    @property
    def params(self) -> pd.Series:
        return self.table["combined"]

    @property
    def c(self) -> float:
        return self._pair.default_c(self._loss).item() if self._rule.c is None else self._rule.c

    @property
    def weight(self) -> float:
        return self._rule.weight(self._pair, self._loss).item()

    @property
    def rank(self) -> int | None:
        """Of cov(base - competitor), if known. From 3 up, some c beats the base."""
        return self._pair.rank

    def summary(self) -> Summary:
        facts = {
            "c": self.c,
            "weight on the competitor": self.weight,
            "rank of cov(base - competitor)": self.rank,
        }
        notes = ["The rank is 3 or more, so some c beats the base; this c need not."]
        if self.rank is None:
            notes = ["Pass competitor_covariance to check that the rank is 3 or more."]
        elif self.rank < 3:
            notes = [LOW_RANK.format(self.rank)]
        return Summary.of("Stein-rule combination", facts, [self.table], notes)

    def _draws(self, replicates: int, runner: Runner) -> tuple[Pair, float]:
        if self._resample is None:
            raise InputError(
                "The bootstrap needs the estimators' joint law. Pass draws= to combine."
            )
        draws = self._resample(replicate_count("replicates", replicates), runner)
        return draws, self._rule.best_c(draws, self._pair.base.ravel(), self._loss)

    @strict
    def bootstrap(
        self,
        replicates: int = 2000,
        *,
        seed: int | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """Mean loss of the base, the competitor, this rule, and the rule with the best c.

        The base estimate is taken for the truth. The best c is scored on the draws that chose it.
        """
        draws, best = self._draws(replicates, runner_for(seed, n_jobs, progress, None))
        rules = self._rule, replace(self._rule, c=best)
        coefs = [draws.base, draws.competitor, *(rule(draws, self._loss) for rule in rules)]
        errors = np.stack(coefs, 1) - self._pair.base.ravel()
        tally = Tally.of(dot(errors @ self._loss, errors))
        efficiency, error = tally.efficiency()
        columns = {
            "c": [np.nan, np.nan, self.c, best],
            "mse": tally.mean,
            "efficiency": efficiency,
            "efficiency_se": error,
        }
        return pd.DataFrame(
            columns, pd.Index(["base", "competitor", "combined", "best_c"], name="estimator")
        )


def combination(
    names: tuple[str, ...],
    pair: Pair,
    loss: Array,
    resample: Resampler | None,
    h: Any,
    c: Any,
    positive: bool,
    seed: int | None,
) -> Combination:
    if not loss.any():
        raise InputError("There are no slopes to combine. Pass loss= as a matrix.")
    rule = Rule(
        h if h is None or callable(h) else real("h", h),
        None,
        choose("positive", positive, (False, True)),
    )
    result = Combination(names, pair, rule, loss, resample)
    if isinstance(c, str):
        choose("c", c, ("bootstrap",))
        c = result._draws(2000, runner_for(seed, None, False, None))[1]
    result = replace(result, _rule=replace(rule, c=None if c is None else real("c", c)))
    if not np.isfinite(result.weight):
        raise InputError("h(b, t) is not a finite number at these estimates. Check the function.")
    if pair.rank is not None and pair.rank < 3:
        warn(LOW_RANK.format(pair.rank), LowRankWarning)
    return result


def _pair(
    restriction: Restriction, settings: Settings, problem: Gaussian | Logistic, fit: Estimate
) -> Pair:
    if restriction.q:
        return restricted_pair(problem, fit, restriction, settings)
    return diagonal_pair(problem, fit, centred=settings.penalty == "standardised")


def _draw_pairs(
    world: World, truth: Array, pair_of: Callable, rng: np.random.Generator, members: range
) -> list[Array]:
    problem = world.problem(world.noise(rng, len(members)), truth)
    fit = problem.fit()
    pair = pair_of(problem, fit)
    return [field[0][~fit.failed[0]] for field in (pair.base, pair.competitor, pair.noise)]


def _resample(fit: "Fit", pair_of: Callable, replicates: int, runner: Runner) -> Pair:
    world = fitted_world(fit._data.sample, fit._estimate, fit.method == "reml", "calibrated")
    task = partial(_draw_pairs, world, fit._estimate.coef[0, 0], pair_of)
    chunks = runner.map(task, split(replicates, replicate_cells(world)))
    base, competitor, noise = map(np.concatenate, zip(*chunks, strict=True))
    report_failures(replicates - len(base), replicates, "replicates")
    return Pair(base, competitor, noise)


def combine_fit(
    fit: "Fit",
    restriction: Restriction,
    settings: Settings,
    h: Any,
    c: Any,
    loss: Any,
    positive: bool,
    seed: int | None,
) -> Combination:
    problem, estimate, names = fit._problem, fit._estimate, fit._data.design.names
    if loss is not None:
        loss = loss_matrix("loss", loss, len(names))
    elif settings.penalty == "standardised":
        P = penalty(problem, estimate, restriction.kept, settings)
        loss = np.diag(loss_weights(problem, estimate, P, settings)[0, 0])
    else:
        loss = np.eye(len(names))
    pair_of = partial(_pair, restriction, settings)
    resample = partial(_resample, fit, pair_of)
    return combination(names, pair_of(problem, estimate), loss, resample, h, c, positive, seed)
