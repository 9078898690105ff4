"""The precision matrix Q(rho) of each Gaussian model, as a polynomial in rho."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..limits import MAX_LINKS, MAX_SITES_WHEN_DENSE
from .batch import EVERY, Array, Members, Memo, on_sites, scaled, weighted_sum
from .interval import Interval, Span, Table
from .logdet import LogDet, Perron
from .moments import Columns, Moments, Powers, Products
from .triangular import TriangularFactor

Style = Literal["row", "raw", "leroux"]
Operators = tuple[sparse.csr_array | None, ...]


def joined(sides: list[Columns]) -> Array:
    """[U r] of one design, under each operator."""
    return np.block([[[U[0], r[0]]] for U, r in sides])


def images(operators: Operators, columns: Columns) -> list[Columns]:
    return [(on_sites(each, columns[0]), on_sites(each, columns[1])) for each in operators]


@dataclass(frozen=True, eq=False)
class Precision:
    """Q = (sum of left[i] u^i)' (sum of right[j] u^j) with u = origin - rho.

    Either left is right, or it is the identity alone, written (None,).

    log|Q| = constant + degree · log|I - rho W|.
    """

    left: Operators
    right: tuple[sparse.csr_array, ...]
    constant: float
    logdet: LogDet | None = None
    origin: float = 0.0
    is_smooth: bool = True  # whether all functions of rho are resolved by the graph's table

    @property
    def powers(self) -> Powers:
        return Powers(len(self.left) + len(self.right) - 2, self.origin)

    @cached_property
    def terms(self) -> list[sparse.csr_array]:
        if self.powers.degree > 1:
            assert self.logdet is not None
            counts = np.diff(self.logdet.links.indptr).astype(float)
            if counts @ counts > 10 * MAX_LINKS or counts.max() > MAX_SITES_WHEN_DENSE:
                raise InputError(
                    f"A site has {counts.max():,.0f} neighbours. This model ties all of them to "
                    "each other, too many for missing responses, cross-validation or variances. "
                    "Use CAR, or weights without such hubs."
                )
        terms: dict[int, sparse.csr_array] = {}
        for i, left in enumerate(self.left):
            for j, right in enumerate(self.right):
                product = sparse.csr_array(right if left is None else left.T @ right)
                terms[i + j] = terms[i + j] + product if i + j in terms else product
        if self.powers.degree > 1:
            # Q is a square, and so singular to rounding error well before the end of the interval.
            terms[0] = terms[0] + _diagonal(1e-13 * terms[0].diagonal())
        return list(terms.values())

    def weights(self, rho: float) -> Array:
        return self.powers.interpolation(np.array(rho))[1]

    def matrix(self, rho: float) -> sparse.csr_array:
        return weighted_sum(self.weights(rho), self.terms)

    def root(self, rho: float) -> "TriangularFactor | Filter":
        """A factor of Q, which whitens errors and colours white noise."""
        return Filter(self, rho) if self.left is self.right else TriangularFactor(self.matrix(rho))

    def filter(self, rho: float) -> sparse.csr_array:
        """The right-hand factor of Q; for the spatial error model, √c (I - rho W)."""
        return weighted_sum(self.weights(rho), self.right)

    def sides(self, columns: Columns) -> tuple[list[Columns], list[Columns]]:
        """The columns under each of the left and the right operators."""
        left = images(self.left, columns)
        return left, left if self.right is self.left else images(self.right, columns)

    def moments(self, columns: Columns) -> Moments:
        return self.moments_of(*self.sides(columns))

    def moments_of(self, left: list[Columns], right: list[Columns]) -> Moments:
        """From columns that have been through the operators."""
        return Moments.polynomial(left, right, self.origin)

    def images_of(self, right: Array, sites: Array | None = None) -> Array:
        """(K, sites, k): the terms of Q Z, from Z under each right operator, (J, n, k)."""
        if self.left is not self.right:
            return right if sites is None else right[:, sites]
        (_, n, k), terms, rows = right.shape, self.powers.degree + 1, self._left_transposed
        if sites is not None:
            rows = rows[(n * np.arange(terms)[:, None] + sites).ravel()]
        return (rows @ right.reshape(-1, k)).reshape(terms, -1, k)

    @cached_property
    def _left_transposed(self) -> sparse.csr_array:
        """Multiplies by a polynomial whose terms are stacked."""
        left = dict(enumerate(each.T for each in self.right))
        blocks = [[left.get(k - j) for j in left] for k in range(self.powers.degree + 1)]
        return sparse.block_array(blocks, format="csr")

    @cached_property
    def _right_stacked(self) -> sparse.csr_array:
        return sparse.vstack(self.right, format="csr")

    def other_logdet(self, rho: Array, members: Members = EVERY) -> Array | float:
        """The part of log|Q| that is not the graph's."""
        return self.constant

    def conditional_errors(self, residuals: Array) -> Callable[[float], Array]:
        """As a function of rho: (n, k) residuals less their prediction from the other sites."""
        images = self.images_of((self._right_stacked @ residuals).reshape(-1, *residuals.shape))

        def errors(rho: float) -> Array:
            image = np.tensordot(self.weights(rho), images, 1)
            image /= self.diagonal(rho)[:, None]
            return image

        return errors

    def diagonal(self, rho: float) -> Array:
        return self.weights(rho) @ self._diagonals

    @cached_property
    def _diagonals(self) -> Array:
        diagonals = np.zeros((self.powers.degree + 1, self.right[0].shape[0]))
        for i, left in enumerate(self.left):
            for j, right in enumerate(self.right):
                diagonals[i + j] += (
                    right.diagonal() if left is None else left.multiply(right).sum(0)
                )
        return diagonals

    def error_table(self, rho: Array, centre: float) -> Table | Span:
        """Nodes for functions of the conditional errors, at these rho near ``centre``."""
        assert self.logdet is not None
        return error_table(self, self.logdet.interval(), rho, centre)

    def error_moments(self, columns: Columns, rho: Array, centre: float, known: dict) -> Moments:
        """Cross-products of these columns' conditional errors, at these rho near ``centre``."""
        if self.logdet is not None and self._diagonals[1:].any():
            return tabulated_errors(self, self.error_table(rho, centre), columns, known)
        errors = [columns, *images(self._error_slopes, columns)]
        return Moments.polynomial(errors, errors, self.origin)

    @cached_property
    def _error_slopes(self) -> Operators:
        return tuple(scaled(term, 1 / self.diagonal(0.0)) for term in self.terms[1:])


@dataclass(frozen=True)
class Filter:
    """√c (I - rho W), which is a sparser root of Q than its Cholesky factor."""

    precision: Precision
    rho: float

    def whiten(self, residuals: Array) -> Array:
        return self.precision.filter(self.rho) @ residuals

    @cached_property
    def _factor(self) -> TriangularFactor | None:
        """Of D (I - rho W), where that is symmetric."""
        logdet = self.precision.logdet
        assert logdet is not None
        if not logdet.symmetric:
            return None
        return TriangularFactor(
            sparse.csr_array(_diagonal(logdet.degrees) - self.rho * logdet.links)
        )

    def colour(self, white: Array) -> Array:
        logdet, root = self.precision.logdet, self.precision.filter(0.0).diagonal()
        assert logdet is not None
        if self._factor is None:
            return logdet.solve(self.rho, white / root[:, None])
        return self._factor.solve(white * (logdet.degrees / root)[:, None])


class _Conditioning(Protocol):
    @property
    def is_smooth(self) -> bool: ...

    def conditional_errors(self, residuals: Array) -> Callable[[float], Array]: ...

    def diagonal(self, rho: float) -> Array: ...


def error_table(
    precision: _Conditioning, interval: Interval, rho: Array, centre: float
) -> Table | Span:
    witness = Memo(lambda node: np.log(precision.diagonal(float(interval.rho(node)))))
    return (precision.is_smooth and Span.over(interval, rho, centre)) or Table(interval, witness)


def tabulated_errors(
    precision: _Conditioning, table: Table | Span, columns: Columns, known: dict[float, Array]
) -> Moments:
    """Cross-products of conditional errors that are not a polynomial in rho.

    ``known`` keeps the design's errors at each node, for other responses on the same design.
    """
    errors = precision.conditional_errors(columns[1][0])

    def term(node: float) -> Products:
        rho = float(table.interval.rho(node))
        if node not in known:
            known[node] = precision.conditional_errors(columns[0][0])(rho)
        both = known[node][None], errors(rho)[None]
        return Products.of(both, both)

    return Moments(Memo(term), table)


def _diagonal(values: Array) -> sparse.csr_array:
    sites = np.arange(len(values) + 1, dtype=np.int32)
    return sparse.csr_array((values, sites[:-1], sites), (len(values),) * 2)


@dataclass(frozen=True)
class Adjacency:
    """Neighbour weights A, the component of each site, and the style of the model."""

    links: sparse.csr_array
    labels: Array
    style: Style = "row"
    symmetric: bool = True

    def degrees_and_logdet(self) -> tuple[Array, LogDet]:
        """m, such that W = diag(m)⁻¹A, and the log-determinant of I - rho W."""
        if self.style == "raw":
            ones = np.ones(len(self.labels))
            return ones, LogDet(self.links, ones, self.symmetric)
        sums = self.links @ np.ones(len(self.labels))
        if self.style == "leroux":
            # I - rho (I - M + A), in which an island keeps its unit precision.
            ones, linked = np.ones(len(sums)), 1.0 * (sums > 0)
            links = sparse.csr_array(self.links + _diagonal(linked - sums))
            return ones, LogDet(links, ones, True, Perron(linked, self.labels))
        degrees = np.where(sums > 0, sums, self.links.data.mean())
        perron = Perron(np.sqrt(sums), self.labels) if self.symmetric else None
        return degrees, LogDet(self.links, degrees, self.symmetric, perron)


def independent(case_weights: Array) -> Precision:
    return Precision((None,), (_diagonal(case_weights),), np.log(case_weights).sum())


def car(graph: Adjacency, case_weights: Array | None = None) -> Precision:
    degrees, logdet = graph.degrees_and_logdet()
    links = logdet.links
    if case_weights is not None:
        root = np.sqrt(case_weights)
        degrees, links = degrees * case_weights, scaled(links, root, root)
    return Precision((None,), (_diagonal(degrees), links), np.log(degrees).sum(), logdet)


def spatial_error(graph: Adjacency, case_weights: Array | None = None) -> Precision:
    degrees, logdet = graph.degrees_and_logdet()
    root = np.ones(len(degrees)) if case_weights is None else np.sqrt(case_weights)
    slope = scaled(graph.links, root / degrees)
    # About this origin the intercept's entry, (1 - rho)², is computed without cancellation.
    origin = 1 / float((graph.links.sum(axis=1) / degrees).max())
    filters = (_diagonal(root) - origin * slope, slope)
    return Precision(filters, filters, 2 * np.log(root).sum(), logdet, origin, np.ptp(root) == 0)
