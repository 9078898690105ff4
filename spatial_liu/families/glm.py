"""Generalised linear models by batched, iteratively reweighted least squares."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..numerics.basis import Basis
from ..numerics.batch import BLOCK_ROWS, Array, diagonal, dot, inverse_root, row_blocks
from ..numerics.estimate import Estimate, Projection
from .conventions import DEFAULT, PAPER, Presets
from .distributions import Distribution
from .problem import CovType, Inference, Problem, Refittable, Test

MAX_ITERATIONS = 60
SAFE_ROWS = 50  # for each column; with fewer, a related fit may lie far out toward separation


@dataclass(frozen=True, eq=False)
class GLMProblem(Refittable):
    presets: ClassVar[Presets] = {
        "default": replace(DEFAULT, test="wald"),
        "paper": replace(PAPER, penalty="identity", refit=False, own_operator=False),
    }

    distribution: Distribution
    basis: Basis
    U: Array  # (D, rows, m)
    y: Array  # (D, R, rows)
    offset: Array  # broadcasts against y
    repeats: Array | None = None  # (rows,): how many observations each row stands for

    @property
    def n(self) -> float:
        return self.U.shape[1] if self.repeats is None else float(self.repeats.sum())

    @property
    def working_size(self) -> int:
        return self.U.shape[1] * self.y.shape[1] * (6 + self.U.shape[2])

    def weighted(self, values: Array) -> Array:
        return values if self.repeats is None else values * self.repeats

    def gram(self, weights: Array) -> Array:
        """U' diag(weights) U for weights (D, R, rows)."""
        (designs, rows, m), total = self.U.shape, np.zeros(1)
        if weights.shape[1] >= m / 2 and rows <= BLOCK_ROWS:
            return (weights @ self._pairs).reshape(designs, -1, m, m)
        for block in row_blocks(rows):
            columns = self._columns[:, None, :, block] * weights[:, :, None, block]
            total = total + columns.reshape(len(columns), -1, columns.shape[-1]) @ self.U[:, block]
        return total.reshape(len(total), weights.shape[1], m, m)

    @cached_property
    def _columns(self) -> Array:
        return np.ascontiguousarray(self.U.mT)

    @cached_property
    def _pairs(self) -> Array:
        pairs = self._columns[:, :, None] * self._columns[:, None]
        return pairs.reshape(len(pairs), -1, pairs.shape[-1]).mT

    def fit(self, after: Estimate | None = None) -> Estimate:
        """``failed`` marks separation, where the steps never shrink and the information dies."""
        law, rows = self.distribution, self.U.shape[1]
        floor = 1e-14 * (1.0 if self.repeats is None else self.repeats.min())
        if after is not None and (after.failed.any() or self.n < SAFE_ROWS * self.U.shape[2]):
            after = None
        if after is not None:
            # Responses that share a start share the work of the first step.
            theta = self.basis.coordinates(after.coef)
        else:
            share = (self.weighted(self.y).sum(-1, keepdims=True) + 0.5) / (self.n + 1)
            theta = (law.link(share) * self.basis.intercept - self.offset + np.zeros(rows)) @ self.U
        linear = theta @ self._columns + self.offset
        step, gain = np.zeros_like(theta), np.full(theta.shape[:2], np.inf)
        for iteration in range(MAX_ITERATIONS):
            # The cap keeps a wild step finite, so that it can be taken back.
            mean = law.mean(np.minimum(linear, 200))
            information = self.gram(self.weighted(law.variance(mean)))
            diagonal(information)[...] += floor + 1e-15 * diagonal(information).max(-1)[..., None]
            score = self.weighted(self.y - mean) @ self.U
            # A step that ends far downhill has overshot: take half of it back.
            overshot = dot(score, step) < -0.5 * gain - 1e-12
            newton = np.linalg.solve(information, score[..., None])[..., 0]
            if not iteration and after is None:
                newton *= np.asarray(law.first_step(dot(score, newton) / self.n))[..., None]
            gain = np.where(overshot, gain / 2, dot(score, newton))
            move = np.where(overshot[..., None], -step / 2, newton)
            step = np.where(overshot[..., None], step / 2, newton)
            theta = theta + move
            settled = ~overshot & (dot(move, move) < 1e-14 * rows)
            if settled.all():
                break
            linear = theta @ self._columns
            linear += self.offset
        root = inverse_root(information)[0]
        failed = ~settled | ((root**2).sum((-1, -2)) * floor > 1e-4)
        if after is not None and failed.any():
            return self.fit()
        # The last step was too small to change the likelihood.
        loglik = self.weighted(law.log_density(self.y, np.minimum(linear, 200))).sum(-1)
        to_coef, one = self.basis.to_coef, np.ones((1, 1))
        coef = self.basis.origin + theta @ to_coef.mT
        return Estimate(coef, to_coef[:, None] @ root, one, loglik, 0 * one, failed)

    def linear(self, estimate: Estimate) -> Array:
        """(D, R, rows), for a problem that is not restricted."""
        return estimate.coef @ self.basis.root.mT @ self.U.mT + self.offset

    def basis_information(self, estimate: Estimate) -> Array:
        if estimate.root.shape[-1] == self.U.shape[2] and not np.isnan(estimate.loglik).any():
            lower = np.linalg.inv(self.basis.root[:, None] @ estimate.root)  # of our own fit
            return lower.mT @ lower
        mean = self.distribution.mean(np.minimum(self.linear(estimate), 200))
        return self.gram(self.weighted(self.distribution.variance(mean) + 1e-300))

    def restricted(self, null: Array, origin: Array) -> "GLMProblem":
        basis, mixing, anchor = self.basis.restricted(null, origin)
        offset = self.offset + anchor @ self.U.mT
        return replace(self, basis=basis, U=self.U @ mixing, offset=offset)

    def some(self, responses: Array) -> "GLMProblem":
        return replace(self, y=self.y[:, responses])

    def inference(self, estimate: Estimate, cov_type: CovType) -> Inference:
        if cov_type == "asymptotic":
            return super().inference(estimate, cov_type)
        # As in least squares, a fit looks too sure of itself by its share of the observations.
        # Each event of a count is one of those. Wald's own caution pays for the first few columns.
        observations, m = max(self.n, self.weighted(self.y).sum()), self.U.shape[2]
        inflation, unpaid = observations / max(observations - max(m - 4, 0), 1), max(1 - 4 / m, 0)
        bias = unpaid * self._bias(estimate)
        note = f"Variances are the asymptotic ones times {inflation:.3g}, for the columns fitted"
        note += ", plus the squared bias of maximum likelihood." if bias.any() else "."
        return Inference(estimate.covariance[0, 0] * inflation + np.outer(bias, bias), None, note)

    def _bias(self, estimate: Estimate) -> Array:
        """To first order, which inflates strong slopes; less the share that is only their noise."""
        law, basis = self.distribution, self.basis
        inverse = np.linalg.pinv(basis.to_coef[0], 0)
        theta, root = inverse @ (estimate.coef[0, 0] - basis.origin), inverse @ estimate.root[0, 0]
        linear, loads = self.U[0] @ theta + self.offset[0, 0], self.U[0] @ root
        before, after = (law.variance(law.mean(linear + h)) for h in (-1e-4, 1e-4))
        pull = self.weighted(dot(loads, loads) * (before - after) / 4e-4) @ loads
        slopes = slice(basis.intercept, None)
        wald = np.square(np.linalg.lstsq(root[slopes], theta[slopes])[0]).sum()
        return estimate.root[0, 0] @ pull * np.sqrt(max(1 - len(theta) / max(wald, 1), 0))

    def nested_test(self, projection: Projection, smaller: Problem, sub: Estimate) -> Test:
        """Rao's score test. The likelihood ratio rejects too often, and Wald's test too seldom."""
        residuals = self.y - self.distribution.mean(self.linear(sub))
        score = self.weighted(residuals) @ self.U
        step = np.linalg.solve(self.basis_information(sub), score[..., None])[..., 0]
        return Test("score", dot(score, step), projection.restriction.q)
