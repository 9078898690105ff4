"""Cross-products of [U r] under a matrix that depends on rho."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from .batch import EVERY, Array, Members, Memo, dot, times, weighted_sum
from .interval import Span, Table

Columns = tuple[Array, Array]  # the design (D, n, p) and the responses (D, n, R)


class Products(NamedTuple):
    xx: Array  # (D, p, p)
    xy: Array  # (D, R, p)
    yy: Array  # (D, R)

    @classmethod
    def of(cls, left: Columns, right: Columns) -> "Products":
        yy = np.einsum("dnr,dnr->dr", left[1], right[1])
        return cls(left[0].mT @ right[0], left[1].mT @ right[0], yy)

    @classmethod
    def total(cls, parts: Sequence["Products"], weights: Sequence[float]) -> "Products":
        return cls(*(weighted_sum(weights, field) for field in zip(*parts, strict=True)))

    def substituted(self, mixing: Array, shift: Array) -> "Products":
        """Those of the design U·mixing (D, p, m) and the responses r + U·shift (D, R, p)."""
        xy = self.xy + shift @ self.xx
        yy = self.yy + dot(shift, self.xy + xy)
        return Products(mixing.mT @ self.xx @ mixing, xy @ mixing, yy)

    def some(self, responses: Array) -> "Products":
        return Products(self.xx, self.xy[:, responses], self.yy[:, responses])


@dataclass(frozen=True)
class Powers:
    """The weights of a polynomial in origin - rho."""

    degree: int
    origin: float = 0.0

    def interpolation(self, rho: Array) -> tuple[list[int], Array]:
        powers = np.vander((self.origin - rho).ravel(), self.degree + 1, increasing=True)
        return list(range(self.degree + 1)), powers.reshape(*rho.shape, -1)


@dataclass(frozen=True)
class Moments:
    """A weighted sum of terms: a polynomial's coefficients, or the nodes of a table."""

    terms: Memo
    weights: Powers | Table | Span

    @classmethod
    def polynomial(
        cls, left: Sequence[Columns], right: Sequence[Columns], origin: float
    ) -> "Moments":
        """Of (sum of left[i] u^i)' (sum of right[j] u^j), where u = origin - rho."""
        degree = len(left) + len(right) - 2
        pairs: list[list[Products]] = [[] for _ in range(degree + 1)]
        for i, first in enumerate(left):
            for j, second in enumerate(right):
                pairs[i + j].append(Products.of(first, second))
        terms = [Products.total(parts, [1] * len(parts)) for parts in pairs]
        return cls(Memo(terms.__getitem__), Powers(degree, origin))

    @property
    def is_linear(self) -> bool:
        return self.weights == Powers(1)

    @property
    def cheapest(self) -> float:
        """A rho well inside the interval that needs no interpolation."""
        return 0.0 if isinstance(self.weights, Powers) else float(self.weights.interval.rho(0.0))

    def substituted(self, mixing: Array, shift: Array) -> "Moments":
        return self._mapped(partial(Products.substituted, mixing=mixing, shift=shift))

    def some(self, responses: Array) -> "Moments":
        return self._mapped(partial(Products.some, responses=responses))

    def _mapped(self, change: Callable[[Products], Products]) -> "Moments":
        return Moments(Memo(partial(_changed, self.terms, change)), self.weights)

    def at(self, rho: Array, members: Members = EVERY) -> Products:
        """For rho (D, R, G): xx (D, R, G, p, p), xy (D, R, G, p) and yy (D, R, G)."""
        keys, weights = self.weights.interpolation(rho)
        xx, xy, yy = zip(*(self.terms[key] for key in keys), strict=True)
        p = xy[0].shape[-1]
        squares = members.designs(np.stack(xx, 1)).reshape(-1, len(keys), p * p)
        summed = weights.reshape(len(rho), -1, len(keys)) @ squares
        return Products(
            summed.reshape(len(summed), *rho.shape[1:], p, p),
            weights @ members.responses(np.stack(xy, 2)),
            (weights @ members.responses(np.stack(yy, 2))[..., None])[..., 0],
        )


class AnyMoments(Protocol):
    @property
    def is_linear(self) -> bool: ...

    @property
    def cheapest(self) -> float: ...

    def at(self, rho: Array, members: Members = EVERY) -> Products: ...

    def substituted(self, mixing: Array, shift: Array) -> "AnyMoments": ...

    def some(self, responses: Array) -> "AnyMoments": ...


@dataclass(frozen=True)
class Substituted:
    """Of the design U·mixing and the responses r + U·shift, for a shift that moves with rho."""

    whole: AnyMoments
    mixing: Array  # (D, p, m)
    shifts: Array  # (D, R, K, p), the terms of a polynomial
    powers: Powers
    is_linear = False

    @property
    def cheapest(self) -> float:
        return self.whole.cheapest

    def at(self, rho: Array, members: Members = EVERY) -> Products:
        (xx, xy, yy), mixing = self.whole.at(rho, members), members.designs(self.mixing)
        shift = self.powers.interpolation(rho)[1] @ members.responses(self.shifts)
        moved = xy + times(xx, shift)
        mixed = mixing.mT[:, None, None] @ xx @ mixing[:, None, None]
        return Products(mixed, moved @ mixing[:, None], yy + dot(shift, xy + moved))

    def substituted(self, mixing: Array, shift: Array) -> "Substituted":
        return Substituted(self, mixing, shift[:, :, None], Powers(0))

    def some(self, responses: Array) -> "Substituted":
        return replace(self, whole=self.whole.some(responses), shifts=self.shifts[:, responses])


def _changed(terms: Memo, change: Callable[[Products], Products], key: float) -> Products:
    return change(terms[key])
