"""One data set under the spatial lag model, whose mean is A⁻¹(X·beta + offset)."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..numerics.batch import Array, Memo, dot, times
from ..numerics.estimate import Estimate
from ..numerics.moments import Columns, Moments, Products
from ..numerics.precision import independent
from ..numerics.schur import filled
from .gaussian_generator import GaussianGenerator
from .gaussian_sample import GaussianSample
from .lag import LagProblem
from .lag_filter import LagFilter
from .problem import Method
from .sample import Generator, Noise


@dataclass(frozen=True, eq=False)
class LagSample(GaussianSample):
    """Its precision is the spatial error model's."""

    methods: ClassVar[tuple[Method, ...]] = ("ml",)
    feeds_back: ClassVar[bool] = True

    @cached_property
    def filter(self) -> LagFilter:
        return LagFilter(self.precision)

    def reduced(self, rho: float, columns: Array) -> Array:
        return self.filter.logdet.solve(rho, columns)

    @cached_property
    def every_row(self) -> Array:
        """U, extended to the unobserved sites."""
        U, basis = self.coordinates
        return U[0] if self.observed.all() else self.X @ basis.to_coef[0]

    @cached_property
    def problem(self) -> LagProblem:
        return self.problem_of(self.seen(self.y)[:, None])

    @cached_property
    def sides(self) -> tuple[list[Columns], list[Columns]]:
        sides = self._filtered(self.seen(self.y)[:, None])[1]
        return sides, sides

    def _filtered(self, responses: Array) -> tuple[Array, list[Columns]]:
        """Rough coefficients of U and what they leave, each as the terms of a polynomial in rho.

        Without the regression of Wy, a strong trend would swamp the residuals' digits.
        """
        U = self.coordinates[0][0]
        y = filled((U[None, :, :0], responses[None]), self.observed)[1][0]
        root, (constant, slope) = self.filter.root_weights[:, None], self.precision.right
        filtered, design = [constant @ y, slope @ y], root * self.every_row
        filtered[0] -= root * self.offset[:, None]
        starts = np.array([(U / self.seen(root)).T @ self.seen(each) for each in filtered])
        for each, start in zip(filtered, starts, strict=True):
            each -= design @ start
        designs = design[None], np.zeros((1, *design.shape))
        return starts.mT[:, None], [(x, r[None]) for x, r in zip(designs, filtered, strict=True)]

    def problem_of(self, responses: Array) -> LagProblem:
        """For (observed sites, R) responses."""
        ((U,), basis), ((start, drift), sides) = self.coordinates, self._filtered(responses)
        moments = self.seen_precision.moments_of(sides, sides)
        fields = basis, len(U), self.seen_precision, moments, start
        return LagProblem(*fields, drift=drift, filter=self.filter, X=self.X, offset=self.offset)

    def independent(self) -> GaussianSample:
        rows = self.y, self.X, self.offset, self.observed, self.intercept
        return GaussianSample(*rows, independent(self.precision.diagonal(0.0)))

    def generator(self, fit: Estimate, noise: Noise, df: float | None = None) -> Generator:
        errors = super().generator(fit, noise, df)
        assert isinstance(errors, GaussianGenerator)
        return LagGenerator(errors, self, fit.rho.item())


@dataclass(frozen=True)
class LagGenerator(Generator):
    errors: GaussianGenerator
    sample: LagSample
    rho: float
    _solved: dict[tuple, Array] = field(default_factory=dict)  # the same in every batch

    @property
    def working_size(self) -> int:
        return self.errors.working_size

    def noise(self, rng: np.random.Generator, size: int) -> Array:
        return self.errors.noise(rng, size)

    def _mean(self, beta: Array) -> Array:
        if (key := tuple(beta)) not in self._solved:
            self._solved[key] = self.sample.reduced(self.rho, self.sample.linear(beta[None]))
        return self._solved[key]

    def responses(self, noise: Array, beta: Array) -> Array:
        return self.sample.seen(self._mean(beta)) + noise

    def problem(self, noise: Array, beta: Array) -> LagProblem:
        return self.sample.problem_of(self.responses(noise, beta))

    def mean_loss(
        self, target: Array | None, beta: Array, coefs: Array, rhos: Array, conditional: bool
    ) -> Array:
        sample, mean = self.sample, self._mean(beta)
        (U,), basis = sample.coordinates
        if target is None:
            target = sample.seen(sample.y[:, None] - mean)
        # As rho moves, the best coefficients drift. Errors measured from those stay small.
        lagged = sample.filter.W @ mean
        drift = U.T @ sample.seen(lagged)
        columns = np.hstack([sample.every_row, lagged - sample.every_row @ drift])
        table, identity = sample.seen_precision.error_table(rhos, self.rho), np.eye(len(beta) + 1)
        from_target = sample.seen_precision.conditional_errors(target) if conditional else None

        def term(node: float) -> Products:
            rho = float(table.interval.rho(node))
            if (key := (node, conditional, *beta)) not in self._solved:
                own = sample.seen(sample.reduced(rho, columns))
                self._solved[key] = (
                    sample.seen_precision.conditional_errors(own)(rho) if conditional else own
                )
            errors, own = target if from_target is None else from_target(rho), self._solved[key]
            # The last column goes with the responses, in proportion to the change in rho.
            both, shift = (own[None], errors[None]), (self.rho - rho) * identity[-1]
            return Products.of(both, both).substituted(identity[:, :-1], shift[None, None])

        xx, xy, yy = Moments(Memo(term), table).at(rhos[None])
        miss = (beta - coefs) @ basis.root[0].T + (self.rho - rhos)[..., None] * drift[:, 0]
        return (yy + dot(miss, 2 * xy + times(xx, miss)))[0] / len(U)
