"""The likelihoods of all models one term away, for stepwise selection without a refit.

At each of a few rho, whitening makes a model a subspace. Each column then has one direction that
leaves or joins the subspace with it, and a step is a rank-one update of all those directions.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from .batch import Array, dot, ratio, times
from .interval import LAGRANGE, STENCIL


def highest(values: Array) -> Array:
    """The maximum of smooth curves on evenly spaced nodes, (..., G), between the end stencils."""
    if values.shape[-1] == 1:
        return values[..., 0]
    best = values[..., -STENCIL[0] : -STENCIL[-1]].argmax(-1)[..., None] - STENCIL[0]
    powers = np.moveaxis(np.take_along_axis(values, best + STENCIL, -1) @ LAGRANGE.T, -1, 0)
    first = np.polynomial.polynomial.polyder(powers)
    second, x = np.polynomial.polynomial.polyder(first), np.zeros(values.shape[:-1])
    for _ in range(3):
        slope, bend = (
            np.polynomial.polynomial.polyval(x, c, tensor=False) for c in (first, second)
        )
        x = (x + slope / np.maximum(-bend, np.abs(slope) + 1e-300)).clip(-1, 1)
    return np.maximum(np.polynomial.polynomial.polyval(x, powers, tensor=False), powers[0])


def _changes(directions: Array, loads: Array) -> Array:
    """In the sum of squares, as each direction (..., p, p) leaves or joins."""
    return ratio(times(directions, loads) ** 2, np.vecdot(directions, directions))


def _add_outer(matrices: Array, left: Array, right: Array) -> None:
    """In place, for (R, p, p) and two (R, p). BLAS needs no second copy of a large matrix."""
    if matrices.shape[-1] < 64:
        matrices += left[..., None] * right[:, None]
        return
    for matrix, column, row in zip(matrices, left, right, strict=True):
        scipy.linalg.blas.dger(1.0, row, column, a=matrix.T, overwrite_a=True)


class Subsets:
    """R responses, each with its own current model, at G values of rho. All start full."""

    def __init__(
        self, root: Array, columns: Array | None, loads: Array, sse: Array, loglik: Array, n: int
    ) -> None:
        """Row j of ``root`` and of ``columns``, (G, p, p), belongs to coefficient j.

        root root' is C⁻¹, columns is the inverse of root', and root · ``loads`` (R, G, p) is b.
        Without ``columns``, a dropped column cannot come back.
        """
        self.root, self.columns, self.loads, self.n = root, columns, loads, n
        self.sse, self.rest = sse.copy(), loglik + n / 2 * np.log(sse)
        self.directions = np.repeat(root[None], len(loads), axis=0)
        self.inside = np.ones((len(loads), root.shape[1]), dtype=bool)
        self.changes = _changes(self.directions, loads)

    def _loglik(self, sse: Array) -> Array:
        """From (R, models, G)."""
        return highest(self.rest[:, None] - self.n / 2 * np.log(np.maximum(sse, 1e-300)))

    def current(self) -> Array:
        return self._loglik(self.sse[:, None])[:, 0]

    def neighbours(self, terms: Sequence[Sequence[int]], allowed: Array) -> Array:
        """(R, terms): the log-likelihood with each term dropped, or added if it is out."""
        firsts = [columns[0] for columns in terms]
        changes = self.changes[..., firsts]
        for k, columns in enumerate(terms):
            if len(columns) > 1 and allowed[:, k].any():
                axes = np.linalg.qr(self.directions[:, :, columns].mT)[0]
                changes[..., k] = (times(axes.mT, self.loads) ** 2).sum(-1)
        signs = np.where(self.inside[:, firsts], 1, -1)[..., None]
        return self._loglik(self.sse[:, None] + signs * changes.mT)

    def keep(self, responses: Array) -> None:
        """Forget the others."""
        if not responses.all():
            for name in ("directions", "changes", "inside", "loads", "sse", "rest"):
                setattr(self, name, getattr(self, name)[responses])

    def toggle(self, columns: Array) -> None:
        """Drop or add the columns that are marked for each response, (R, p)."""
        every, columns = np.arange(len(columns)), columns.copy()
        while columns.any():
            moving = columns.sum(axis=1) > 0
            column = columns.argmax(axis=1)
            columns[every, column] = False
            unit = self.directions[every, :, column]
            unit *= ratio(moving[:, None], np.sqrt(dot(unit, unit)))[..., None]
            drops = self.inside[every, column]
            self.sse += np.where(drops, 1, -1)[:, None] * dot(unit, self.loads) ** 2
            self.inside[every, column] ^= moving
            self.directions[every[moving], :, column[moving]] = 0
            # Directions on the side that loses ``unit`` shed it, and those on the other gain it.
            by_node = unit.swapaxes(0, 1)
            gained = np.zeros_like(unit)
            if self.columns is not None and drops.any():
                gained = (by_node @ self.columns.mT).swapaxes(0, 1)
            if not drops.all():
                gained[~drops] = (by_node[:, ~drops] @ self.root.mT).swapaxes(0, 1)
            sheds = self.inside == drops[:, None]
            # One node at a time, so that a wide model's passes over it stay inside the cache.
            for node, (own, axis) in enumerate(
                zip(self.directions.swapaxes(0, 1), by_node, strict=True)
            ):
                shares = np.where(sheds, -times(own, axis), gained[:, node])
                _add_outer(own, shares, axis)
                self.changes[:, node] = _changes(own, self.loads[:, node])
