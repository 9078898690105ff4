"""The Schur complement for a few unobserved sites: dense, exact at any rho, and batched.

Each of D designs may lack its own sites, so all the folds of a cross-validation are one batch.
"""

from dataclasses import dataclass, replace

import numpy as np

from .batch import EVERY, Array, Members, dot, inverse_root
from .moments import Columns, Moments, Products
from .precision import Precision, joined


def is_small(full: Precision, sites: int) -> bool:
    """Beyond these sizes, a table of sparse solves is quicker."""
    return sites <= (128 if full.powers.degree < 2 else 40)


class SmallGaps:
    """Stands in for a Precision in a fit, with the sites ``hidden`` (D, m) unobserved."""

    def __init__(self, full: Precision, hidden: Array) -> None:
        self.full, self.hidden = full, hidden
        self.logdet, self.powers, self.is_smooth = full.logdet, full.powers, full.is_smooth
        rows, columns = np.broadcast_arrays(hidden[:, :, None], hidden[:, None])
        blocks = [term[rows.ravel(), columns.ravel()].reshape(rows.shape) for term in full.terms]
        self.blocks, self.rotation = np.stack(blocks, axis=1), None  # (D, K, m, m)
        if len(blocks) < 3:
            # A linear Qmm is diagonal at every rho in the same coordinates.
            root, self._constant = inverse_root(blocks[0])
            values, vectors = np.linalg.eigh(root.mT @ blocks[-1] @ root)
            self.rotation = root @ vectors
            self.blocks = np.stack([np.ones_like(values), values][: len(blocks)], axis=1)

    def polynomial(self, terms: Array, rho: Array) -> Array:
        """(D, R, G, ...) from the terms (D, K, ...) of a polynomial, at rho (D, R, G)."""
        weights = self.powers.interpolation(rho)[1]
        flat = weights.reshape(len(rho), -1, terms.shape[1]) @ terms.reshape(*terms.shape[:2], -1)
        return flat.reshape(len(flat), *rho.shape[1:], *terms.shape[2:])

    def inverse_root(self, rho: Array, members: Members) -> Array:
        """F with F F' = Qmm⁻¹; only its diagonal, as a column, in the rotated coordinates."""
        block = self.polynomial(members.designs(self.blocks), rho)
        if self.rotation is None:
            return inverse_root(block)[0]
        return np.maximum(block, 1e-14)[..., None] ** -0.5

    def other_logdet(self, rho: Array, members: Members = EVERY) -> Array:
        block = self.polynomial(members.designs(self.blocks), rho)
        if self.rotation is None:
            return self.full.constant - np.linalg.slogdet(block)[1]
        constant = self.full.constant - members.designs(self._constant)[:, None, None]
        return constant - np.log(np.maximum(block, 1e-14)).sum(-1)

    def moments_of(self, left: list[Columns], right: list[Columns]) -> "GapMoments":
        """From columns on every site that have been through the operators."""
        images = self.full.images_of(joined(right))[:, self.hidden].swapaxes(0, 1)
        if self.rotation is not None:
            images = self.rotation.mT[:, None] @ images
        p = right[0][0].shape[-1]
        return GapMoments(self, self.full.moments_of(left, right), images[..., :p], images[..., p:])


@dataclass(frozen=True)
class GapMoments:
    """Those of all sites, less what the hidden ones take: Z'QZ - (QZ)ₘ' Qmm⁻¹ (QZ)ₘ."""

    gaps: SmallGaps
    whole: Moments
    x: Array  # (D, K, m, p): the terms of (QU)ₘ
    y: Array  # (D, K, m, R)
    is_linear, cheapest = False, 0.0

    def substituted(self, mixing: Array, shift: Array) -> "GapMoments":
        x, y = self.x @ mixing[:, None], self.y + self.x @ shift.mT[:, None]
        return replace(self, whole=self.whole.substituted(mixing, shift), x=x, y=y)

    def some(self, responses: Array) -> "GapMoments":
        return replace(self, whole=self.whole.some(responses), y=self.y[..., responses])

    def _whitened(self, rho: Array, members: Members) -> tuple[Array, Array, Array]:
        """F, and F' times the images: (D, R, G, m, p) and (D, R, G, m, 1)."""
        gaps, weights = self.gaps, self.gaps.powers.interpolation(rho)[1]
        root, x = gaps.inverse_root(rho, members), gaps.polynomial(members.designs(self.x), rho)
        y = (weights @ members.responses(np.moveaxis(self.y, -1, 1)))[..., None]
        if gaps.rotation is None:
            return root, root.mT @ x, root.mT @ y
        return root, root * x, root * y

    def at(self, rho: Array, members: Members = EVERY) -> Products:
        (xx, xy, yy), (_, x, y) = self.whole.at(rho, members), self._whitened(rho, members)
        return Products(xx - x.mT @ x, xy - (y.mT @ x)[..., 0, :], yy - dot(y[..., 0], y[..., 0]))

    def surprises(self, rho: Array, change: Array) -> Array:
        """For one response, each hidden value less its prediction from the observed ones.

        rho is (D, E), the coefficients are start + ``change`` (D, E, p), and the result (D, E, m).
        """
        root, x, y = (part[:, 0] for part in self._whitened(rho[:, None], EVERY))
        white = y - x @ change[..., None]
        if self.gaps.rotation is None:
            return (root @ white)[..., 0]
        return (self.gaps.rotation[:, None] @ (root * white))[..., 0]
