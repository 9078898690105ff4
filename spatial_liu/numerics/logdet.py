"""log|I - rho W| and the interval of rho. Both belong to the graph, and are computed once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..errors import InputError
from .batch import Array, Memo, scaled
from .cholesky import Factoriser, NotPositiveDefinite, entry_rows, lower_triangle
from .interval import Interval, Table
from .lanczos import match_traces, probe, quadrature

EIGENVALUES_UP_TO = 250
LANCZOS_STEPS = 30
LOW, HIGH = -1, 1
BOTH_ENDS = frozenset({LOW, HIGH})


@dataclass(frozen=True)
class Spectrum:
    """Eigenvalues with multiplicities, or a quadrature rule that stands in for them."""

    values: Array
    weights: Array

    def __call__(self, rho: Array) -> Array:
        return np.log(np.abs(1 - rho[..., None] * self.values)) @ self.weights


@dataclass(frozen=True)
class Perron:
    """The eigenvalue 1 of a row or Leroux style: an eigenvector for each component with links."""

    vector: Array  # all of them added up; zero on islands
    labels: Array

    def remove(self, start: Array) -> tuple[Array, int]:
        """Project these eigenvectors out of start, and count them."""
        lengths = np.bincount(self.labels, self.vector**2)
        loads = np.bincount(self.labels, self.vector * start) / np.where(lengths > 0, lengths, 1)
        return start - self.vector * loads[self.labels], int((lengths > 0).sum())


class _Filter(Factoriser):
    """I - rho W, on a pattern that holds W and the whole diagonal."""

    @cached_property
    def _on_diagonal(self) -> Array:
        return np.flatnonzero(self.pattern.indices == entry_rows(self.pattern))

    def factor_at(self, rho: float) -> float:
        def values() -> Array:
            entries = -rho * self.pattern.data
            entries[self._on_diagonal] += 1.0
            return entries

        return self.factor_once(rho, values)


class LogDet:
    """log|I - rho W| for W = diag(degrees)⁻¹ links, with no negative entry off its diagonal.

    A small graph has its eigenvalues in ``spectrum``. A large one has a Lanczos ``guess``, exact
    values by sparse factorisation in ``exact``, and ``table``, which interpolates exact values
    at fixed nodes. No result depends on what was asked before.
    """

    def __init__(
        self, links: sparse.csr_array, degrees: Array, symmetric: bool, perron: Perron | None = None
    ) -> None:
        self.links, self.degrees, self.symmetric, self.perron = links, degrees, symmetric, perron
        self.n, self._traces = len(degrees), np.empty(0)  # of I, W and W², once it is sketched
        self.exact = Memo(self._factor)
        self.exact[0.0] = 0.0
        self.ends = Memo(self._end)
        if perron is not None:
            self.ends[HIGH] = 1.0
        self.known_ends = frozenset(self.ends) if symmetric else BOTH_ENDS

    def _standardised(self, links: sparse.csr_array) -> sparse.csr_array:
        """W, or if the links are symmetric a symmetric matrix with W's eigenvalues."""
        if self.symmetric:
            return scaled(links, *[self.degrees**-0.5] * 2)
        return scaled(links, 1 / self.degrees)

    @cached_property
    def spectrum(self) -> Spectrum | None:
        if self.n > EIGENVALUES_UP_TO:
            return None
        dense = self._standardised(self.links).toarray()
        values = np.linalg.eigvalsh(dense) if self.symmetric else np.linalg.eigvals(dense)
        if self.perron is not None:
            values[values > 1 - 1e-13] = 1.0
        return Spectrum(values, np.ones(self.n))

    def interval(self, exact_ends: frozenset[int] = BOTH_ENDS) -> Interval:
        """Exact at the ``exact_ends`` ends; at the others a guess that is a little too wide."""
        low, high = (
            self.ends[end] if end in exact_ends else self._rough_end(end) for end in (LOW, HIGH)
        )
        return Interval(low, high)

    def table(self, rho: Array) -> Array:
        """Within about 1e-11 a site of the exact value, at any number of rho."""
        if self.spectrum is not None:
            return self.spectrum(rho)
        interval = self.interval()
        nodes, weights = Table(interval).interpolation(rho)
        return weights @ self.exactly(np.array([interval.rho(node) for node in nodes]))

    def exactly(self, rho: Array) -> Array:
        return np.reshape([self.exact[each] for each in rho.ravel().tolist()], rho.shape)

    def solve(self, rho: float, columns: Array) -> Array:
        """(I - rho W)⁻¹ times (n, k) columns."""
        root = np.sqrt(self.degrees)[:, None] if self.symmetric else 1.0
        with self._factoriser.lock:
            self._factoriser.factor_at(rho)
            return self._factoriser.solve(root * columns) / root

    def guess(self, exact_ends: frozenset[int]) -> Spectrum:
        """Off by about the square root of n, smoothly in rho, on ``interval(exact_ends)``."""
        interval = self.interval(exact_ends)
        values = self._sketch.values.clip(1 / interval.low, 1 / interval.high)
        weights = self._sketch.weights.copy()
        ends = sorted(exact_ends - self.known_ends)
        for end in ends:
            outermost = np.argmax(end * values)
            weights[outermost] = max(weights[outermost] - 1, 0)
        extremes = [1 / self.ends[end] for end in ends]
        return Spectrum(np.append(values, extremes), np.append(weights, np.ones(len(ends))))

    def moments(self, values: Array) -> tuple[Array, Array]:
        """The first three powers of a guess's values, and the true traces of those powers."""
        units = (np.abs(values).max() or 1.0) ** np.arange(3)
        return np.vander(values, 3, increasing=True) / units, self._traces / units

    @cached_property
    def _sketch(self) -> Spectrum:
        W = self._standardised(self.links)
        if not self.symmetric:
            # This stand-in has the same tr(W²) and no larger spectral radius.
            W = W.multiply(W.T).sqrt().tocsr()
        self._traces = np.array([self.n, W.trace(), W.data @ W.data])
        start, ones = probe(self.n), 0
        if self.perron is not None:
            start, ones = self.perron.remove(start)
        values, weights = quadrature(W.__matmul__, start, LANCZOS_STEPS)
        powers, traces = self.moments(np.append(values, 1.0) if ones else values)
        weights = match_traces(
            weights * (self.n - ones), powers[: len(values)], traces - ones * powers[-1]
        )
        if ones:
            values, weights = np.append(values, 1.0), np.append(weights, ones)
        return Spectrum(values, weights)

    @cached_property
    def _factoriser(self) -> "_Filter":
        own = self.links.diagonal()
        pattern = self.links + sparse.diags_array(1 - own, format="csr")
        pattern = self._standardised(lower_triangle(pattern) if self.symmetric else pattern)
        pattern.data[pattern.indices == entry_rows(pattern)] = own / self.degrees
        return _Filter(pattern, self.symmetric)

    def _factor(self, rho: float) -> float:
        return self._factoriser.factor_at(rho)

    def _rough_end(self, end: int) -> float:
        return end / float((end * self._sketch.values).max())

    def _end(self, end: int) -> float:
        if not self.symmetric:
            return end / self._spectral_radius
        if self.spectrum is not None:
            return end / float((end * self.spectrum.values).max())
        return self._close_in(self._rough_end(end))

    def _close_in(self, outside: float) -> float:
        """The end of the interval, by shift-and-invert Lanczos from ever closer inside it."""
        factoriser, start = self._factoriser, probe(self.n)
        inside, share = 0.0, 0.99
        with factoriser.lock:
            while True:
                shift = inside + share * (outside - inside)
                try:
                    factoriser.factor_at(shift)
                except NotPositiveDefinite:
                    outside, share = shift, 0.8
                    if abs(outside - inside) <= 1e-13 * abs(outside):
                        return inside
                    continue
                largest = quadrature(lambda v: factoriser.solve(v[:, None])[:, 0], start, 20)[0][-1]
                estimate = float(shift / (1 - 1 / largest))
                if abs(estimate - outside) <= 1e-13 * abs(estimate):
                    return estimate
                inside, outside, share = shift, estimate, 0.98

    @cached_property
    def _spectral_radius(self) -> float:
        from scipy.sparse.linalg import eigs

        # Only links on a cycle count, and dropping the others leaves the eigenvalues as they are.
        labels = sparse.csgraph.connected_components(self.links, connection="strong")[1]
        cyclic = self._standardised(self.links)
        cyclic.data[labels[entry_rows(cyclic)] != labels[cyclic.indices]] = 0
        sums = cyclic.sum(axis=1)
        if not sums.any():
            raise InputError(
                "No chain of links in the weights returns to its start, so rho has no bounds. "
                "Pass symmetrize= or other weights."
            )
        # A component whose rows all have the largest sum has that sum as its radius.
        short = np.bincount(labels, sums < sums.max() * (1 - 1e-13))
        if not short.all():
            return float(sums.max())
        if self.spectrum is not None:
            return float(np.abs(self.spectrum.values).max())
        return float(eigs(cyclic, 1, which="LR", v0=np.ones(self.n), ncv=40)[0][0].real)
