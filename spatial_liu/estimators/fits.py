"""What every estimator is given: a batch of fits, and the sub-model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..families.conventions import Settings
from ..families.problem import Problem, Test
from ..numerics.batch import Array, dot
from ..numerics.estimate import Estimate, Projection
from ..numerics.restriction import Restriction
from ..numerics.rho_nodes import RhoNodes
from .liu import Liu
from .stein import Evidence, removed_noise, weights

Outcome = TypeVar("Outcome")


@dataclass(frozen=True, eq=False)
class Fits:
    """A batch of maximum likelihood fits, as an estimator sees it.

    Arrays are read-only, and begin with the batch's axes, written ``...`` here: one fit, all of
    a bootstrap's replicates, or a simulation's. Work on the last axes only.

    Attributes
    ----------
    coef : ndarray, (..., p)
        b, the full model's coefficients.
    information : ndarray, (..., p, p)
        C, which is X'QX for a Gaussian model.
    scale : ndarray, (...)
        s², so that ``covariance`` is s² C⁻¹.
    covariance : ndarray, (..., p, p)
    std_errors : ndarray, (..., p)
    sub_coef : ndarray, (..., p)
        The sub-model's coefficients at full length; without a sub-model, ``coef``.
    statistic : ndarray, (...)
        L, the test statistic of the sub-model's ``q`` restrictions.
    slopes, kept : ndarray of bool, (p,)
        All but the intercept; all but the columns that the sub-model drops.
    n : float
        The number of observations.
    """

    problem: Problem
    full: Estimate
    restriction: Restriction
    settings: Settings
    shown: slice = field(default_factory=lambda: slice(None))  # of each batch axis

    def _batched(self, values: Array, axes: int) -> Array:
        own = values.shape[values.ndim - axes :]
        return np.broadcast_to(values, (*self.full.coef.shape[:-1], *own))[self.shown, self.shown]

    @property
    def first(self) -> "Fits":
        """The same batch, with the arrays above cut down to its first member."""
        alone = replace(self, shown=slice(1))
        vars(alone).update(sub_model=self.sub_model, pretest=self.pretest)
        return alone

    @property
    def coef(self) -> Array:
        return self._batched(self.full.coef, 1)

    @cached_property
    def information(self) -> Array:
        return self._batched(self.problem.information(self.full), 2)

    @property
    def scale(self) -> Array:
        return self._batched(self.full.scale, 0)

    @cached_property
    def covariance(self) -> Array:
        return self._batched(self.full.covariance, 2)

    @cached_property
    def std_errors(self) -> Array:
        return self._batched(self.full.std_errors, 1)

    @property
    def sub_coef(self) -> Array:
        return self._batched(self.sub.coef, 1)

    @property
    def statistic(self) -> Array:
        return self._batched(self.pretest.statistic, 0)

    @property
    def slopes(self) -> Array:
        return self.problem.slopes.copy()

    @property
    def kept(self) -> Array:
        return self.restriction.kept.copy()

    @property
    def n(self) -> float:
        return self.problem.n

    @property
    def q(self) -> int:
        return self.restriction.q

    def shared(self, work: Callable[["Fits"], Outcome]) -> Outcome:
        """``work`` on this batch, done once for all who ask."""
        if work not in self._done:
            self._done[work] = work(self)
        return self._done[work]

    @cached_property
    def _done(self) -> dict[Callable, Any]:
        return {}

    @cached_property
    def rho_nodes(self) -> RhoNodes | None:
        return self.problem.rho_nodes(self.full)

    @cached_property
    def at_mean_rho(self) -> Estimate:
        """The full model at rho's posterior mean, which a small map pins down better than ML's."""
        return self.full if self.rho_nodes is None else self.rho_nodes.fit()

    @cached_property
    def projection(self) -> Projection:
        return Projection.of(self.full, self.restriction)

    @cached_property
    def sub_model(self) -> tuple[Problem, Estimate]:
        """The restricted problem (the full one if nothing is refitted) and its estimate."""
        if not self.q:
            return self.problem, self.full
        return self.problem.sub_model(self.projection, self.settings.refit)

    @property
    def sub(self) -> Estimate:
        return self.sub_model[1]

    @property
    def failed(self) -> Array:
        return self.full.failed | self.sub.failed

    @cached_property
    def nested_test(self) -> Test | None:
        """The family's small-sample test of the sub-model, which needs it refitted."""
        if not self.q:
            return None
        own = self.settings.refit
        refitted = self.sub_model if own else self.problem.sub_model(self.projection, refit=True)
        return self.problem.nested_test(self.projection, *refitted)

    @cached_property
    def pretest(self) -> Test:
        """The test on which the papers' weights rest."""
        guarded = None
        if self.q and self.settings.test == "guarded":
            guarded = self.problem.guarded_test(self.projection, *self.sub_model)
        return guarded or Test("Wald", self.projection.wald, self.q)

    def penalty_at(self, estimate: Estimate, kept: Array) -> Array:
        """The diagonal of the Liu penalty P, (..., p)."""
        problem, kind = self.problem, self.settings.penalty
        if kind == "standardised":
            return problem.centred_diagonal(estimate) / problem.n * (kept & problem.slopes)
        return 1.0 * (problem.penalisable & (kept | (kind == "identity")))[None, None]

    @cached_property
    def penalty(self) -> Array:
        return self.penalty_at(self.full, self.restriction.kept)

    @cached_property
    def penalty_on_all(self) -> Array:
        return self.penalty_at(self.full, self.problem.penalisable)

    @property
    def loss(self) -> Array:
        """The weights of the kept coefficients' squared errors; of all, if no slope is kept."""
        return self.penalty if self.penalty.any() else self.penalty_on_all

    @cached_property
    def liu(self) -> Liu:
        return Liu.of(self.full, self.penalty, self.settings.d, self.settings.order)

    @cached_property
    def sub_liu(self) -> Liu:
        settings = self.settings
        if not self.q or not settings.own_operator:
            return self.liu
        P = self.penalty_at(self.sub, self.restriction.kept) if settings.refit else self.penalty
        return Liu.of(self.sub, P, settings.d, settings.order)

    @cached_property
    def liu_coefs(self) -> tuple[Array, Array]:
        """The Liu estimators of the full model and of the sub-model."""
        return self.liu(self.full.coef), self.sub_liu(self.sub.coef)

    @cached_property
    def phi(self) -> dict[str, Array]:
        """Each of the papers' weights on the sub-model; 0 without one."""
        test, noise = self.pretest, removed_noise(self.projection, self.loss)
        distance = dot(self.loss, (self.full.coef - self.sub.coef) ** 2)
        # Below this, L is rounding error, and dividing by it would magnify only that.
        statistic = np.where(test.statistic > 1e-18, test.statistic, 0)
        evidence = Evidence(self.q, statistic, test.pvalue < self.settings.alpha, noise, distance)
        return {name: phi * bool(self.q) for name, phi in weights(evidence).items()}
