"""Logistic regression by batched, iteratively reweighted least squares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Array, diagonal, dot, inverse_root
from .basis import Basis, InBasis
from .estimate import Estimate

MAX_ITERATIONS = 40


def probability(linear: Array) -> Array:
    return _against(-linear)


def _against(log_odds: Array) -> Array:
    """The chance of the other outcome, in place. Unlike 1 - p, it keeps its digits when tiny."""
    with np.errstate(over="ignore"):
        np.exp(log_odds, out=log_odds)
    log_odds += 1
    return np.reciprocal(log_odds, out=log_odds)


@dataclass(frozen=True, eq=False)
class Logistic(InBasis):
    basis: Basis
    U: Array  # (D, n, m)
    y: Array  # (D, R, n), true or false
    offset: Array  # broadcasts against y
    case_weights: Array | None = None  # (n,)

    @property
    def n(self) -> int:
        return self.U.shape[1]

    @property
    def cells(self) -> int:
        return self.n * self.y.shape[1] * (6 + self.U.shape[2])

    def _weighted(self, values: Array) -> Array:
        return values if self.case_weights is None else values * self.case_weights

    def _gram(self, weights: Array) -> Array:
        """U' diag(weights) U for weights (D, R, n)."""
        designs, _, m = self.U.shape
        if weights.shape[1] < m / 2:
            return (self.U.mT[:, None] * weights[:, :, None]) @ self.U[:, None]
        return (weights @ self._pairs).reshape(designs, -1, m, m)

    @cached_property
    def _pairs(self) -> Array:
        columns = np.ascontiguousarray(self.U.mT)
        return (columns[:, :, None] * columns[:, None]).reshape(len(columns), -1, self.n).mT

    def fit(self, after: Estimate | None = None) -> Estimate:
        """``failed`` marks separation, where the steps never shrink and the information dies."""
        sign = 2.0 * self.y - 1
        total = self._weighted(np.ones(self.n)).sum()
        floor = 1e-14 * total / self.n
        share = (self._weighted(self.y).sum(-1, keepdims=True) + 0.5) / (total + 1)
        level = np.log(share / (1 - share)) * self.basis.intercept
        theta = (level - self.offset + np.zeros(self.n)) @ self.U
        linear = theta @ self.U.mT + self.offset
        step, gain = np.zeros_like(theta), np.full(theta.shape[:2], np.inf)
        missed, work = np.empty((2, *linear.shape))
        for iteration in range(MAX_ITERATIONS):
            _against(np.multiply(sign, linear, out=missed))
            np.multiply(np.subtract(1, missed, out=work), missed, out=work)
            information = self._gram(self._weighted(work))
            diagonal(information)[...] += floor
            score = self._weighted(np.multiply(sign, missed, out=work)) @ self.U
            # A step that ends far downhill has overshot: take half of it back.
            overshot = dot(score, step) < -0.5 * gain - 1e-12
            newton = np.linalg.solve(information, score[..., None])[..., 0]
            if not iteration:
                # So stretched, the first step is the linear discriminant, which is much closer.
                newton /= np.maximum(1 - dot(score, newton) / total, 0.3)[..., None]
            gain = np.where(overshot, gain / 2, dot(score, newton))
            move = np.where(overshot[..., None], -step / 2, newton)
            step = np.where(overshot[..., None], step / 2, newton)
            theta += move
            settled = ~overshot & (dot(move, move) < 1e-14 * self.n)
            if settled.all():
                break
            linear += np.matmul(move, self.U.mT, out=work)
        root = inverse_root(information)[0]
        failed = ~settled | ((root**2).sum((-1, -2)) * floor > 1e-4)
        # The last step was too small to change the likelihood, so its chances still hold.
        surprise = np.maximum(-sign * linear, 0) - np.log(np.maximum(missed, 1 - missed))
        loglik = -self._weighted(surprise).sum(-1)
        to_coef, one = self.basis.to_coef, np.ones((1, 1))
        coef = self.basis.origin + theta @ to_coef.mT
        return Estimate(coef, to_coef[:, None] @ root, one, loglik, 0 * one, failed)

    def information(self, estimate: Estimate) -> Array:
        fitted = probability(estimate.coef @ self.basis.root.mT @ self.U.mT + self.offset)
        return self._gram(self._weighted(fitted * (1 - fitted) + 1e-300))

    def restricted(self, null: Array, origin: Array) -> "Logistic":
        basis, mixing, anchor = self.basis.restricted(null, origin)
        offset = self.offset + anchor @ self.U.mT
        return replace(self, basis=basis, U=self.U @ mixing, offset=offset)

    def some(self, responses: Array) -> "Logistic":
        return replace(self, y=self.y[:, responses])

    def for_comparison(self) -> "Logistic":
        return self
