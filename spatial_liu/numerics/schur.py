"""The precision of the observed sites when other sites of the graph have no response.

It is the Schur complement S = Qoo - Qom Qmm⁻¹ Qmo. That is no polynomial in rho, so its
cross-products are computed at the nodes of a table and interpolated, unless the gaps are small.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from .batch import EVERY, Array, Members, Memo, dot, weighted_sum
from .cholesky import Factoriser, entry_rows, lower_triangle
from .interval import Span, Table
from .lanczos import probe, square_root
from .moments import Columns, Moments, Products
from .precision import Precision, error_table, independent, joined, tabulated_errors
from .small_gaps import GapMoments, SmallGaps, is_small
from .triangular import TriangularFactor

LONGEST_BORDER = 500


def _values_on(pattern: sparse.csr_array, terms: list[sparse.csr_array]) -> Array:
    rows = entry_rows(pattern)
    return np.array([term[rows, pattern.indices] for term in terms])


class Unobserved:
    """The blocks Qmm and Qmo of the sites m without a response."""

    def __init__(self, full: Precision, observed: Array) -> None:
        self.full = full
        rows = [term[~observed] for term in full.terms]
        self.inner = [block[:, ~observed] for block in rows]
        self.outer = [block[:, observed] for block in rows]
        self.pattern = sum(map(abs, self.inner[1:]), abs(self.inner[0]))
        self.factoriser = Factoriser(lower_triangle(self.pattern))
        self.values = _values_on(self.factoriser.pattern, self.inner)

    def coupling(self, rho: float) -> sparse.csr_array:
        """Qmo."""
        return weighted_sum(self.full.weights(rho), self.outer)

    def solve(self, rho: float, columns: Array) -> tuple[Array, float]:
        """Qmm⁻¹ times (m, k) columns, and log|Qmm|."""
        with self.factoriser.lock:
            logdet = self.logdet(rho)
            return self.factoriser.solve(columns), logdet

    def logdet(self, rho: float) -> float:
        return self.factoriser.factor_once(rho, lambda: self.full.weights(rho) @ self.values)

    def expected(self, rho: float, residuals: Array) -> Array:
        """The mean (m, k) at the unobserved sites, given (o, k) at the observed ones."""
        return -self.solve(rho, self.coupling(rho) @ residuals)[0]

    def covariance(self, rho: float, wanted: sparse.sparray | None = None) -> sparse.csr_array:
        """Qmm⁻¹, at least on its own pattern and on that of ``wanted``."""
        pattern = sparse.csr_array(self.pattern if wanted is None else self.pattern + wanted)
        values = self.full.weights(rho) @ _values_on(pattern, self.inner)
        padded = sparse.csr_array((values, pattern.indices, pattern.indptr), pattern.shape)
        return TriangularFactor(padded).selected_inverse()

    def border_covariance(self, rho: float, longest: int) -> sparse.csr_array | None:
        """Qmm⁻¹ among the sites that touch observed ones: a dense block for each connected gap.

        None if a gap has more than ``longest`` of them.
        """
        count, gaps = sparse.csgraph.connected_components(self.pattern, directed=False)
        border = np.flatnonzero(abs(self.coupling(rho)).sum(axis=1))
        border = border[np.argsort(gaps[border], kind="stable")]
        sizes = np.bincount(gaps[border], minlength=count)
        if sizes.max() > longest:
            return None
        # Gaps are independent, so one solve serves the k-th border site of every gap.
        rank = np.arange(len(border)) - (np.cumsum(sizes) - sizes)[gaps[border]]
        slots = sparse.csc_array((np.ones(len(border)), (border, rank)), (len(gaps), len(gaps)))
        solved = [
            self.solve(rho, slots[:, start : start + 256].toarray())[0][border]
            for start in range(0, max(sizes.max(), 1), 256)
        ]
        member = sparse.csr_array(
            (np.ones(len(border)), gaps[border], np.arange(len(border) + 1)), (len(border), count)
        )
        i, j = (member @ member.T).nonzero()
        entries = np.hstack(solved)[i, rank[j]]
        return sparse.csr_array((entries, (border[i], border[j])), self.pattern.shape)


class SchurComplement:
    """Stands in for a Precision, with every array on the observed sites alone."""

    def __init__(self, full: Precision, observed: Array) -> None:
        assert full.logdet is not None
        self.full, self.observed = full, observed
        self.logdet, self.powers = full.logdet, full.powers
        self.interval = full.logdet.interval()
        hidden = np.flatnonzero(~observed)
        self._small = SmallGaps(full, hidden[None]) if is_small(full, len(hidden)) else None
        self._hidden_logdets = Memo(self._hidden_logdet)
        self._diagonals = Memo(self._diagonal)
        self.is_smooth = full.is_smooth
        # Where Q is linear in rho, Qmm is singular only on the real line, outside the interval.
        self.table = Table(self.interval, Memo(self._witness) if self.powers.degree > 1 else None)

    @cached_property
    def unobserved(self) -> Unobserved:
        return Unobserved(self.full, self.observed)

    @cached_property
    def _own_terms(self) -> list[sparse.csr_array]:
        return [term[self.observed][:, self.observed] for term in self.full.terms]

    def _own(self, rho: float) -> sparse.csr_array:
        return weighted_sum(self.full.weights(rho), self._own_terms)

    def whiten(self, rho: float, residuals: Array) -> Array:
        """By a Cholesky factor of S or, if a long border makes that dense, its symmetric root."""
        coupling, own = self.unobserved.coupling(rho), self._own(rho)
        covariance = self.unobserved.border_covariance(rho, LONGEST_BORDER)
        if covariance is not None:
            matrix = sparse.csr_array(own - coupling.T @ covariance @ coupling)
            return TriangularFactor(matrix).whiten(residuals)
        scales = np.sqrt(own.diagonal())

        def apply(values: Array) -> Array:
            filling = self.unobserved.expected(rho, (values / scales)[:, None])[:, 0]
            return (own @ (values / scales) + coupling.T @ filling) / scales

        return square_root(apply, scales * residuals)

    def moments(self, columns: Columns) -> Moments | GapMoments:
        return self.moments_of(*self.full.sides(filled(columns, self.observed)))

    def moments_of(self, *sides: list[Columns]) -> Moments | GapMoments:
        """From columns on every site that have been through the left and the right operators."""
        if self._small is not None and sides[0][0][1].shape[-1] == 1:
            return self._small.moments_of(*sides)
        images = self.full.images_of(joined(sides[1]), np.flatnonzero(~self.observed))
        term = partial(self._products, self.full.moments_of(*sides), images)
        terms = Memo(term)
        if self.table.witness is None:
            return Moments(terms, self.table)
        return Moments(terms, Table(self.interval, Memo(partial(self._fit_witness, terms))))

    def _fit_witness(self, terms: Memo, node: float) -> Array:
        """With the sums of squares: a sharp dip in one magnifies the error of interpolation."""
        assert self.table.witness is not None
        xx, xy, yy = (field[0] for field in terms[node])
        sse = yy - dot(xy, np.linalg.lstsq(xx, xy.T)[0].T)
        return np.r_[self.table.witness[node], 1e12 * sse / np.maximum(terms[0.0].yy[0], 1e-300)]

    def _products(self, whole: Moments, images: Array, node: float) -> Products:
        rho = float(self.interval.rho(node))
        weights, p = self.full.weights(rho), whole.terms[0].xx.shape[-1]
        image = np.tensordot(weights, images, 1)
        solved, self._hidden_logdets[node] = self.unobserved.solve(rho, image)
        hidden = Products.of(*((x[None, :, :p], x[None, :, p:]) for x in (image, solved)))
        terms = [whole.terms[k] for k in range(len(weights))]
        return Products.total([*terms, hidden], [*weights, -1])

    def _witness(self, node: float) -> Array:
        """What the gaps would be filled with, for arbitrary values around them."""
        rho, values = float(self.interval.rho(node)), probe(self.observed.sum())[:, None]
        filled, self._hidden_logdets[node] = self.unobserved.solve(
            rho, self.unobserved.coupling(rho) @ values
        )
        return filled[:, 0]

    def _hidden_logdet(self, node: float) -> float:
        return self.unobserved.logdet(float(self.interval.rho(node)))

    def other_logdet(self, rho: Array, members: Members = EVERY) -> Array:
        if self._small is not None and (self._small.rotation is not None or rho.size < 200):
            return self._small.other_logdet(rho)
        nodes, weights = self.table.interpolation(rho)
        return self.full.constant - weights @ np.array([self._hidden_logdets[k] for k in nodes])

    def conditional_errors(self, residuals: Array) -> Callable[[float], Array]:
        images = (sparse.vstack(self._own_terms) @ residuals).reshape(-1, *residuals.shape)
        hidden = np.array([term @ residuals for term in self.unobserved.outer])

        def errors(rho: float) -> Array:
            weights, coupling = self.full.weights(rho), self.unobserved.coupling(rho)
            image = np.tensordot(weights, images, 1)
            image -= coupling.T @ self.unobserved.solve(rho, np.tensordot(weights, hidden, 1))[0]
            image /= self.diagonal(rho)[:, None]
            return image

        return errors

    def diagonal(self, rho: float) -> Array:
        return self._diagonals[rho]

    def _diagonal(self, rho: float) -> Array:
        coupling = self.unobserved.coupling(rho)
        covariance = self.unobserved.border_covariance(rho, 64)
        if covariance is None:
            covariance = self.unobserved.covariance(rho, abs(coupling) @ abs(coupling).T)
        return self._own(rho).diagonal() - (covariance @ coupling).multiply(coupling).sum(axis=0)

    def error_table(self, rho: Array, centre: float) -> Table | Span:
        return error_table(self, self.interval, rho, centre)

    def error_moments(self, columns: Columns, rho: Array, centre: float, known: dict) -> Moments:
        return tabulated_errors(self, self.error_table(rho, centre), columns, known)


def filled(columns: Columns, observed: Array) -> Columns:
    """On every site. S does not see the filling; means keep the intercept constant."""

    def fill(values: Array) -> Array:
        every = np.empty((1, len(observed), values.shape[2]))
        every[:, observed], every[:, ~observed] = values, values.mean(1)
        return every

    return columns if observed.all() else (fill(columns[0]), fill(columns[1]))


def observe(full: Precision, observed: Array) -> Precision | SchurComplement:
    if observed.all():
        return full
    if full.logdet is None:
        return independent(full.diagonal(0.0)[observed])
    return SchurComplement(full, observed)
