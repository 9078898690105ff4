"""The Gaussian approximation to (beta, u), averaged over sigma and rho under flat priors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from ..numerics.batch import Array, diagonal
from ..numerics.mixtures import NormalMixture
from .laplace import Counts, Mode
from .laplace_search import LARGEST_VARIANCE, Summit

NEGLIGIBLE = 5.0  # a fall in log weight
SPACING = 1.5  # in standard errors; the midpoint rule then errs by under 1e-3
FEWEST_RHOS = 6
NEARLY_NORMAL = 0.3  # the standard errors of a and t below which four nodes will do
KNOWN = 0.1  # the standard error of t below which averaging moves no error by half a percent


@dataclass(frozen=True)
class Node:
    """The law of theta and of the linear predictor at one sigma² and rho."""

    sigma2: float
    rho: float
    log_weight: float
    mode: tuple[Array, Array]  # theta and the linear predictor
    theta: Array
    root: Array
    linear: Array
    variances: Array

    @classmethod
    def at(
        cls, counts: Counts, sigma2: float, rho: float, start: tuple[Array, Array], log_prior: float
    ) -> "Node":
        mode = Mode(counts, start[0], sigma2, rho, start[1], joint=True, tolerance=0.03)
        variances = mode.total_variances()
        skew = mode.skew_score(variances)
        # The factor is from just short of the mode; its slope makes up for that.
        value = mode.loglik + np.log(diagonal(mode.root)).sum()
        value += skew @ (mode.linear - mode.factored_at)
        # With few cases the law is skewed, and its mean lies this far from its mode.
        move = mode.root @ (skew @ mode.loads @ mode.root)
        linear = mode.linear + sigma2 * counts.field.solve(skew) + mode.loads @ move
        own = mode.theta, mode.linear
        return cls(
            sigma2, rho, value + log_prior, own, mode.theta + move, mode.root, linear, variances
        )

    def again(self, counts: Counts) -> Mode:
        theta, linear = self.mode
        return Mode(counts, theta, self.sigma2, self.rho, linear, joint=True, tolerance=0.03)


def _outward(first: int, stop: float, is_high: Callable[[int, int | None], bool]) -> None:
    """Visit the cells of [0, stop) each way from ``first``, each with the one before it."""
    is_high(first, None)
    for side in (1, -1):
        for cell in count(first + side, side):
            if not (0 <= cell < stop and is_high(cell, cell - side)):
                break


class _Grid:
    """Midpoints of cells in x, with rho = high (1 - (1 - x)²), and in z, with a = 2 log cosh z.

    z is like sigma near 0, where the weight is even in it, and like log sigma far from it.
    """

    def __init__(self, counts: Counts, summit: Summit, errors: Array) -> None:
        self.counts, self.summit, self.top = counts, summit, -np.inf
        field, (a, _), scales = counts.field, summit.place, summit.scales
        floor = np.sqrt(2 / (counts.observations - len(summit.theta)))
        error = np.clip(max(summit.curvature[0, 0], 1e-12) ** -0.5, floor, 3 * floor)
        z, ahead = np.arccosh(np.exp(np.array([a, a + SPACING * error]) / 2))
        self.step = min(ahead - z, 0.6 * np.sqrt(error))
        self.last = np.arcsinh(np.sqrt(LARGEST_VARIANCE / scales.noise)) / self.step
        rest = np.sqrt(1 - summit.rho / field.high)
        slope = scales.jacobian(summit.place)[1, 1] / field.high / (2 * rest)
        # The curvature at rho = 0 overstates how fast the weight falls further on.
        error = max(slope * errors[1], rest * floor / 2)
        self.rows = max(min(int(1 / (SPACING * error)), field.n), FEWEST_RHOS)
        self.nodes: dict[int, dict[int, Node]] = {}
        self.first = int(z / self.step)
        _outward(min(int((1 - rest) * self.rows), self.rows - 1), self.rows, self._row)

    def _best(self, row: int) -> int:
        return max(self.nodes[row], key=lambda cell: self.nodes[row][cell].log_weight)

    def _row(self, row: int, beside: int | None) -> bool:
        field, scales = self.counts.field, self.summit.scales
        rest, nodes = 1 - (row + 0.5) / self.rows, self.nodes.setdefault(row, {})
        rho, first = field.high * (1 - rest**2), self.first
        origin = self.summit.theta, self.summit.linear
        if beside is not None:
            origin = self.nodes[beside][first := self._best(beside)].mode
        unit = scales.noise * field.mean_diagonal(rho)

        def is_high(cell: int, before: int | None) -> bool:
            z, start = (cell + 0.5) * self.step, origin if before is None else nodes[before].mode
            if before is not None and (earlier := nodes.get(2 * before - cell)):
                start = 2 * start[0] - earlier.mode[0], 2 * start[1] - earlier.mode[1]
            prior = np.log(rest * np.sqrt(unit) * np.cosh(z))
            nodes[cell] = node = Node.at(self.counts, unit * np.sinh(z) ** 2, rho, start, prior)
            self.top = max(self.top, node.log_weight)
            rising = before is None or node.log_weight > nodes[before].log_weight
            return rising or node.log_weight > self.top - NEGLIGIBLE

        _outward(first, self.last, is_high)
        return nodes[self._best(row)].log_weight > self.top - NEGLIGIBLE


def _around(counts: Counts, summit: Summit, root: Array) -> Iterator[Node]:
    """Four nodes with the mean and covariance of the normal law at the summit, reweighted."""
    for place in summit.place + np.sqrt(2) * np.r_[root.T, -root.T]:
        sigma2, rho = summit.scales.parameters(place)
        prior = np.log(np.linalg.det(summit.scales.jacobian(place)) / np.sqrt(sigma2))
        yield Node.at(counts, sigma2, rho, (summit.theta, summit.linear), prior)


@dataclass(frozen=True)
class Posterior:
    nodes: list[Node]
    weights: Array

    @classmethod
    def of(cls, counts: Counts, summit: Summit) -> "Posterior":
        values, axes = np.linalg.eigh(summit.curvature)
        root = axes / np.sqrt(values.clip(1e-12))
        errors = np.linalg.norm(root, axis=1)
        # Many columns would put the weight well away from the maximum likelihood estimate.
        is_large = counts.observations > 20 * len(summit.theta) ** 2
        with counts.field.lock:
            if is_large and (errors < [summit.place[0] / 20, KNOWN]).all():
                return cls.plug_in(counts, summit)
            if is_large and (errors < np.minimum(summit.place / 4, NEARLY_NORMAL)).all():
                nodes = list(_around(counts, summit, np.linalg.cholesky(root @ root.T)))
            else:
                rows = _Grid(counts, summit, errors).nodes.values()
                nodes = [node for row in rows for node in row.values()]
        weights = np.array([node.log_weight for node in nodes])
        weights = np.exp(weights - weights.max())
        kept = np.flatnonzero(weights > 1e-4)
        return cls([nodes[k] for k in kept], weights[kept] / weights[kept].sum())

    @classmethod
    def plug_in(cls, counts: Counts, summit: Summit) -> "Posterior":
        """With sigma² and rho taken as known."""
        with counts.field.lock:
            node = Node.at(counts, summit.sigma2, summit.rho, (summit.theta, summit.linear), 0.0)
        return cls([node], np.ones(1))

    @property
    def is_narrow(self) -> bool:
        """Whether sigma and rho are so well determined that no grid was needed."""
        return len(self.nodes) <= 4

    def stacked(self, name: str) -> Array:
        return np.array([getattr(node, name) for node in self.nodes])

    @property
    def typical(self) -> tuple[float, float]:
        """sigma² and rho, from the means of sigma and rho."""
        sigma = self.weights @ np.sqrt(self.stacked("sigma2"))
        return float(sigma**2), float(self.weights @ self.stacked("rho"))

    def linear(self, shift: Array) -> NormalMixture:
        return NormalMixture(
            self.weights, self.stacked("linear") + shift, self.stacked("variances")
        )
