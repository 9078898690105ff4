"""Generalised least squares at any rho, from cross-products alone."""

import numpy as np

from .batch import EVERY, Array, Members, diagonal, dot, inverse_root, times
from .moments import AnyMoments, Moments, Products

TINY = 1e-300


class ByCholesky:
    """For any moments: one small factorisation for each rho."""

    def __init__(self, moments: AnyMoments) -> None:
        self.moments = moments
        # Next to a bound, rounding can make a nearly singular matrix indefinite. The first
        # column needs no such floor, and as the intercept has a tiny entry that is accurate.
        sizes = diagonal(moments.at(np.full((1, 1, 1), moments.cheapest)).xx)[:, 0, 0]
        self.floor = 1e-13 * sizes * (np.arange(sizes.shape[1]) > 0)

    def factor(self, rho: Array, members: Members = EVERY) -> tuple[Array, Array, Array, Array]:
        """At rho (D, R, G): a root of (U'QU)⁻¹, root'U'Qr, the sum of squares, and log|U'QU|."""
        return self._factored(self._products(rho, members))

    def _products(self, rho: Array, members: Members) -> Products:
        xx, xy, yy = self.moments.at(rho, members)
        diagonal(xx)[...] = np.abs(diagonal(xx)) + members.designs(self.floor)[:, None, None]
        return Products(xx, xy, yy)

    def _factored(self, products: Products) -> tuple[Array, Array, Array, Array]:
        xx, xy, yy = products
        root, logdet = inverse_root(xx)
        loads = times(root.mT, xy)
        return root, loads, np.maximum(yy - dot(loads, loads), TINY), logdet

    def criterion(self, rho: Array, members: Members = EVERY) -> tuple[Array, Array]:
        """The sum of squares and log|U'QU| at rho (D, R, G)."""
        xx, xy, yy = products = self._products(rho, members)
        if xx.shape[:3] != yy.shape:
            return self._factored(products)[2:]
        # Where no factor is shared, bordering it is cheaper than inverting it.
        bordered = np.empty((*yy.shape, *np.add(xx.shape[-2:], 1)))
        bordered[..., :-1, :-1], bordered[..., -1, :-1], bordered[..., -1, -1] = xx, xy, 1 / TINY
        lower = np.linalg.cholesky(bordered)
        loads = lower[..., -1, :-1]
        return np.maximum(yy - dot(loads, loads), TINY), 2 * np.log(diagonal(lower)[..., :-1]).sum(
            -1
        )

    def solve(self, rho: Array, to_coef: Array) -> tuple[Array, Array]:
        """At rho (D, R): coefficients and a root of (U'QU)⁻¹, both mapped by to_coef (D, p, m)."""
        root, loads = (part[:, :, 0] for part in self.factor(rho[..., None], EVERY)[:2])
        root = to_coef[:, None] @ root
        return times(root, loads), root


class ByPencil:
    """For moments that are linear in rho: diagonalise once, and then each rho costs O(p)."""

    def __init__(self, moments: Moments) -> None:
        constant, linear = moments.terms[0], Products.total([moments.terms[1]], [-1])
        root, self.logdet = inverse_root(constant.xx)
        self.values, rotation = np.linalg.eigh(root.mT @ linear.xx @ root)
        self.vectors = root @ rotation
        self.start, score = constant.xy @ self.vectors, linear.xy @ self.vectors
        self.drift = score - self.values[:, None] * self.start
        self.constant = constant.yy - dot(self.start, self.start)
        self.linear = linear.yy - dot(self.start, score + self.drift)

    def _scales(self, rho: Array, members: Members = EVERY) -> Array:
        return np.maximum(1 + rho[..., None] * members.designs(self.values)[:, None, None], 1e-14)

    def criterion(self, rho: Array, members: Members = EVERY) -> tuple[Array, Array]:
        scales = self._scales(rho, members)
        explained = times(1 / scales, members.responses(self.drift) ** 2)
        constant, linear = (members.responses(x)[..., None] for x in (self.constant, self.linear))
        logdet = members.designs(self.logdet)[:, None, None] + np.log(scales).sum(-1)
        return np.maximum(constant + rho * (linear - rho * explained), TINY), logdet

    def solve(self, rho: Array, to_coef: Array) -> tuple[Array, Array]:
        scales, vectors = self._scales(rho[..., None]), to_coef @ self.vectors
        loads = self.start + rho[..., None] * self.drift / scales[:, :, 0]
        return loads @ vectors.mT, vectors[:, None] / np.sqrt(scales)


def least_squares(moments: AnyMoments) -> ByCholesky | ByPencil:
    return (
        ByPencil(moments)
        if isinstance(moments, Moments) and moments.is_linear
        else ByCholesky(moments)
    )
