"""The designs that we simulate. A cell draws replicates and scores them at every delta."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from ..core.arrays import Array
from ..core.basis import orthogonalise
from ..core.blend import ESTIMATORS, blend
from ..core.combine import Rule, diagonal_pair
from ..core.estimate import Refittable
from ..core.gaussian import Gaussian
from ..core.logistic import Logistic, probability
from ..core.precision import Graph, Precision, car, independent
from ..core.restriction import Restriction
from ..core.settings import Settings
from ..core.shrink import shrink
from ..core.triangular import TriangularFactor
from .plan import Plan
from .tally import Tally
from .worlds import World, replicate_cells, white_noise


class Scores(NamedTuple):
    """Tallies over replicates, each with one row for each delta."""

    kept: Tally
    every: Tally
    rejections: Tally

    @classmethod
    def of(
        cls, errors: Array, kept: Array, every: Array, rejected: Array, failed: Array
    ) -> "Scores":
        """From errors (replicates, deltas, estimators, p) and the two losses' weights (p,)."""
        squares = errors**2
        losses = squares @ kept, squares @ every, 1.0 * rejected[..., None]
        return cls(*(Tally.of(loss, ~failed) for loss in losses))

    def plus(self, other: "Scores") -> "Scores":
        return Scores(*(mine.plus(theirs) for mine, theirs in zip(self, other, strict=True)))


def lattice(rows: int, columns: int, contiguity: str = "queen") -> sparse.csr_array:
    """Binary weights of a grid, numbered row by row."""
    down, across = (sparse.eye_array(k, k=1) + sparse.eye_array(k, k=-1) for k in (rows, columns))
    links = sparse.kronsum(across, down, format="csr")
    if contiguity == "queen":
        links = links + sparse.kron(down, across, format="csr")
    return sparse.csr_array(links)


def correlated_rows(rng: np.random.Generator, size: int, n: int, correlation: Array) -> Array:
    return rng.standard_normal((size, n, len(correlation))) @ np.linalg.cholesky(correlation).T


def autoregressive(rho: float, p: int) -> Array:
    return rho ** np.abs(np.subtract.outer(np.arange(p), np.arange(p)))


def _first_dropped(kept: tuple[float, ...], dropped: int, values: Array) -> Array:
    """Coefficients (values, p): the kept ones, then each value, then zeros."""
    return np.array([[*kept, value, *[0.0] * (dropped - 1)] for value in values])


def gaussian_problem(
    X: Array, intercept: bool, precision: Precision, betas: Array, noise: Array
) -> Gaussian:
    """Each design has one column of noise, which every beta shares."""
    U, basis = orthogonalise(X, intercept)
    problem = Gaussian.of(U, basis, precision, betas @ basis.root.mT, noise.T[..., None])
    return replace(problem, many=True)


def _score(problem: Refittable, betas: Array, kept_count: int, settings: Settings) -> Scores:
    kept = np.arange(betas.shape[1]) < kept_count
    shrunk = shrink(problem, problem.fit(), Restriction.keeping(kept), settings)
    errors, rejected = shrunk.coefs - betas[:, None], shrunk.test.pvalue < settings.alpha
    return Scores.of(errors, 1.0 * kept, np.ones(len(kept)), rejected, shrunk.failed)


@dataclass(frozen=True)
class LatticeCell:
    """Row-style CAR errors on a grid; X is drawn anew in each replicate."""

    estimators: ClassVar = ESTIMATORS
    baseline: ClassVar = "ml"

    shape: tuple[int, int]
    contiguity: str
    beta1: tuple[float, ...]
    p2: int
    rho: float
    rho_x: float
    deltas: tuple[float, ...]
    df: float | None
    trend: bool
    settings: Settings

    @property
    def labels(self) -> dict[str, object]:
        rows, columns = self.shape
        side = rows if rows == columns else f"{rows}x{columns}"
        return {
            "side": side,
            "p1": len(self.beta1),
            "p2": self.p2,
            "rho": self.rho,
            "rho_x": self.rho_x,
        }

    @property
    def replicate_cells(self) -> int:
        p = len(self.beta1) + self.p2
        return 4 * self.shape[0] * self.shape[1] * p + 24 * p * p

    @cached_property
    def precision(self) -> Precision:
        links = lattice(*self.shape, self.contiguity)
        return car(Graph(links, np.zeros(links.shape[0], dtype=int)))

    @cached_property
    def _factor(self) -> TriangularFactor:
        return TriangularFactor(self.precision.matrix(self.rho))

    def draw(self, rng: np.random.Generator, size: int) -> tuple[Array, Array, Array]:
        """X (size, n, p), the coefficients at each delta, and errors (n, size)."""
        n, p1 = self.shape[0] * self.shape[1], len(self.beta1)
        X = correlated_rows(rng, size, n, autoregressive(self.rho_x, p1 + self.p2))
        if self.trend:
            northing = np.arange(n) // self.shape[1]
            X[:, :, p1] = (northing - northing.mean()) / northing.std()
        betas = _first_dropped(self.beta1, self.p2, np.array(self.deltas))
        return X, betas, self._factor.colour(white_noise(rng, n, size, self.df))

    def __call__(self, rng: np.random.Generator, members: range) -> Scores:
        X, betas, noise = self.draw(rng, len(members))
        problem = gaussian_problem(X, False, self.precision, betas, noise)
        return _score(problem, betas, len(self.beta1), self.settings)


@dataclass(frozen=True)
class LogisticCell:
    """Delta is the squared length of the dropped coefficients."""

    estimators: ClassVar = ESTIMATORS
    baseline: ClassVar = "full"

    n: int
    beta1: tuple[float, ...]
    q: int
    rho_x: float
    deltas: tuple[float, ...]
    settings: Settings

    @property
    def labels(self) -> dict[str, object]:
        settings = {"d": self.settings.d, "alpha": self.settings.alpha}
        return {"n": self.n, "q": self.q, "rho_x": self.rho_x, **settings}

    @property
    def replicate_cells(self) -> int:
        return self.n * ((len(self.beta1) + self.q) ** 2 + 1000)

    def draw(self, rng: np.random.Generator, size: int) -> tuple[Array, Array, Array]:
        """X (size, n, p), the coefficients at each delta, and y (size, deltas, n)."""
        X = correlated_rows(rng, size, self.n, autoregressive(self.rho_x, len(self.beta1) + self.q))
        betas = _first_dropped(self.beta1, self.q, np.sqrt(self.deltas))
        return X, betas, rng.random((size, 1, self.n)) < probability(betas @ X.mT)

    def __call__(self, rng: np.random.Generator, members: range) -> Scores:
        X, betas, y = self.draw(rng, len(members))
        U, basis = orthogonalise(X, intercept=False)
        return _score(
            Logistic(basis, U, y, np.zeros((1, 1, 1))), betas, len(self.beta1), self.settings
        )


@dataclass(frozen=True)
class CombiningCell:
    """Least squares against its diagonal competitor. Delta is beta'beta, with equal entries."""

    estimators: ClassVar = ("ml", "diagonal", "spsl", "positive")
    baseline: ClassVar = "ml"

    n: int
    k: int
    sigma: float
    rho_x: float
    deltas: tuple[float, ...]
    df: float | None

    @property
    def labels(self) -> dict[str, object]:
        return {"n": self.n, "k": self.k, "sigma": self.sigma, "rho_x": self.rho_x}

    @property
    def replicate_cells(self) -> int:
        return 4 * self.n * self.k + 200 * self.k**2

    def __call__(self, rng: np.random.Generator, members: range) -> Scores:
        size, k, loss = len(members), self.k, np.eye(self.k)
        X = np.ones((size, self.n, k))
        X[..., 1:] += correlated_rows(rng, size, self.n, np.where(loss[1:, 1:], 1, self.rho_x))
        betas = np.sqrt(np.array(self.deltas)[:, None] / k) * np.ones(k)
        noise = self.sigma * white_noise(rng, self.n, size, self.df)
        problem = gaussian_problem(X, True, independent(np.ones(self.n)), betas, noise)
        fit = problem.fit()
        pair = diagonal_pair(problem, fit, centred=False)
        coefs = [pair.base, pair.competitor, Rule()(pair, loss), Rule(positive=True)(pair, loss)]
        errors, untested = np.stack(coefs, 2) - betas[:, None], np.full((size, len(betas)), np.nan)
        return Scores.of(errors, np.ones(k), np.ones(k), untested, fit.failed)


@dataclass(frozen=True)
class OwnCell:
    """The user's design and graph. Delta runs from the sub-model (0) through the full fit (1)."""

    estimators: ClassVar = ESTIMATORS
    baseline: ClassVar = "ml"
    labels: ClassVar[dict[str, object]] = {}

    world: World
    plan: Plan
    sub: Array
    full: Array
    kept_loss: Array
    every_loss: Array
    deltas: tuple[float, ...]

    @property
    def replicate_cells(self) -> int:
        return replicate_cells(self.world)

    def __call__(self, rng: np.random.Generator, members: range) -> Scores:
        noise = self.world.noise(rng, len(members))
        betas = blend(self.sub, self.full, np.array(self.deltas)[:, None])
        refits = [self.plan.run(self.world.problem(noise, beta), len(members)) for beta in betas]
        coefs, pvalues, failed = (
            np.stack(field, 1)
            for field in zip(*((r.coefs, r.pvalues, r.failed) for r in refits), strict=True)
        )
        rejected = pvalues < self.plan.settings.alpha
        return Scores.of(coefs - betas[:, None], self.kept_loss, self.every_loss, rejected, failed)


Cell = LatticeCell | LogisticCell | CombiningCell | OwnCell
