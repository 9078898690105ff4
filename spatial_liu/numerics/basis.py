"""Orthonormal coordinates for a design whose columns may be nearly collinear."""

from dataclasses import dataclass

import numpy as np

from .batch import Array, diagonal, times


class Collinear(ArithmeticError):
    """The last of these columns is, to rounding error, a combination of the others."""

    def __init__(self, columns: list[int]) -> None:
        self.columns = columns


@dataclass(frozen=True)
class Basis:
    """X = U·root with U orthonormal; the coefficients of X are origin + to_coef · (those of U)."""

    root: Array  # (D, m, m), upper triangular
    to_coef: Array  # (D, p, m)
    origin: Array  # (p,)
    intercept: bool

    def restricted(self, null: Array, origin: Array) -> tuple["Basis", Array, Array]:
        """For coefficients origin + null·g: their basis, and null and origin in this one."""
        mixing, root = np.linalg.qr(self.root @ null)
        basis = Basis(root, null @ np.linalg.inv(root), origin, self.intercept)
        return basis, mixing, times(self.root, origin)[:, None]

    def coordinates(self, coef: Array) -> Array:
        """The coefficients of U, (D, R, m), from those of X."""
        return (coef - self.origin) @ np.linalg.pinv(self.to_coef, 0).mT

    def cross_products(self, information: Array, centred: bool) -> Array:
        """C = X'QX from U'QU (D, R, p, p); ``centred``, it is Cij - Ci0 C0j / C00."""
        root = self.root[:, None]
        if centred and self.intercept:
            # Row 0 of root holds the column means, which would only cancel here.
            first = information[..., 1:, :1]
            information = information[..., 1:, 1:] - first * (first.mT / information[..., :1, :1])
            root = root[..., 1:, :]
        return root.mT @ (information @ root)


def _triangular_root(columns: Array) -> Array:
    """R of the QR decomposition, by Cholesky where that loses no accuracy that matters."""
    gram = columns.mT @ columns
    try:
        root = np.linalg.cholesky(gram).mT
        if (diagonal(root) ** 2 > 1e-6 * diagonal(gram)).all():
            return root
    except np.linalg.LinAlgError:
        pass
    root = np.asarray(np.linalg.qr(columns, mode="r"))
    floor = 1e-17 * np.sqrt(diagonal(gram)) + 1e-150
    diagonal(root)[...] = np.where(np.abs(diagonal(root)) > floor, diagonal(root), floor)
    return root


def orthogonalise(X: Array, intercept: bool) -> tuple[Array, Basis]:
    """U (D, n, p) and its basis. An intercept is column 0, and stays so."""
    designs, n, p = X.shape
    means = np.zeros((designs, p))
    if intercept:
        means[:, 1:] = (np.ones(n) @ X)[:, 1:] / n
        X = X - means[:, None]
    root = _triangular_root(X)
    to_coef = np.linalg.inv(root)
    lengths = np.sqrt((root**2).sum(axis=1) + n * means**2)
    U = X @ to_coef
    root = root.copy()
    root[:, 0] += root[:, 0, :1] * means
    to_coef[:, 0] -= (means[:, None] @ to_coef)[:, 0]
    _refuse_collinear(np.abs(to_coef) * np.where(lengths > 1e-140, lengths, 0)[..., None])
    return U, Basis(root, to_coef, np.zeros(p), intercept)


def _refuse_collinear(magnification: Array) -> None:
    """Entry (i, j) is how much rounding in column i of X is magnified in column j of U."""
    collinear = ~(magnification.sum(axis=1) < 1e13) | (diagonal(magnification) == 0)
    if collinear.any():
        design, column = np.argwhere(collinear)[0]
        shares = magnification[design, :column, column]
        involved = np.flatnonzero(shares > 1e-7 * magnification[design, column, column])
        raise Collinear([*involved.tolist(), int(column)])
