"""One data set under its family: the half that prediction and the studies see."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..numerics.basis import Basis, orthogonalise
from ..numerics.batch import Array
from ..numerics.estimate import Estimate
from .problem import CovType, Method, Refittable

# "calibrated" is residuals at the true errors' size. "wild" keeps each at its own site.
Noise = Literal["drawn", "residuals", "calibrated", "wild"]


def distinct_estimates(coefs: Array, rhos: Array) -> tuple[Array, Array]:
    """Rows of coefficients and rho, and each estimator's row. Several estimators often agree."""
    distinct, back = np.unique(np.column_stack([coefs, rhos]), axis=0, return_inverse=True)
    return distinct, back.ravel()


class Generator(ABC):
    """Draws new responses on a sample's own design and graph, and scores predictions of them."""

    @abstractmethod
    def noise(self, rng: np.random.Generator, size: int) -> Array:
        """(..., size): all that is random in ``size`` responses, whatever the coefficients."""

    @abstractmethod
    def responses(self, noise: Array, beta: Array) -> Array:
        """(observed sites, R)."""

    @abstractmethod
    def problem(self, noise: Array, beta: Array) -> Refittable:
        """Those responses, ready to be fitted."""

    @abstractmethod
    def mean_loss(
        self, target: Array | None, beta: Array, coefs: Array, rhos: Array, conditional: bool
    ) -> Array:
        """(R, E), in predicting the responses with the noise ``target``, or else the observed."""

    @property
    @abstractmethod
    def working_size(self) -> int:
        """Roughly how many numbers one replicate holds at once."""


class Folds(ABC):
    """Several training sets of one size, as the designs of one batch."""

    @property
    @abstractmethod
    def problem(self) -> Refittable: ...

    @abstractmethod
    def predict(self, coefs: Array, rhos: Array) -> Array:
        """(D, held out, E), given the training sites, from coefs (D, E, p) and rhos (D, E)."""


class Deletion(NamedTuple):
    """The observed sites as independent rows would be, for the effect of leaving one out."""

    loads: Array  # (n, p), on the axes of the fit's root
    errors: Array  # (n,)
    df: int | None  # of s², if there is one


class Rows(NamedTuple):
    """What to predict: the map's own sites, in their order, or rows that are not in the graph."""

    X: Array
    offset: Array
    on_map: bool
    trials: Array | None = None  # if they are not the fitted ones


class Band(NamedTuple):
    """Predictions with their intervals."""

    prediction: Array
    std_error: Array
    lower: Array
    upper: Array


class Risks(NamedTuple):
    """Each site's risk, given all the responses, its own too."""

    name: str
    threshold: float
    raw: Array
    estimate: Array
    lower: Array
    upper: Array
    exceedance: Array


@dataclass(frozen=True, eq=False)
class Sample(ABC):
    """Every site's row, whether or not its response is observed."""

    methods: ClassVar[tuple[Method, ...]] = ("ml",)
    feeds_back: ClassVar[bool] = False  # whether a site's mean depends on other sites' rows
    score: ClassVar[str] = "rmspe"  # what studies call the root of the mean loss

    y: Array  # (n,)
    X: Array  # (n, p)
    offset: Array  # (n,)
    observed: Array  # (n,) bool
    intercept: bool

    def seen(self, values: Array) -> Array:
        return values if self.observed.all() else values[self.observed]

    def without(self, sites: Array) -> Self:
        """The same map with these sites (a mask) unobserved too."""
        return replace(self, observed=self.observed & ~sites)

    @cached_property
    def coordinates(self) -> tuple[Array, Basis]:
        return orthogonalise(self.seen(self.X)[None], self.intercept)

    @property
    def rows(self) -> Rows:
        return Rows(self.X, self.offset, on_map=True)

    def linear(self, coefs: Array) -> Array:
        """(n, k) for coefficients (k, p)."""
        return self.X @ coefs.T + self.offset[:, None]

    @property
    @abstractmethod
    def problem(self) -> Refittable:
        """The observed sites, as a batch of one."""

    @property
    @abstractmethod
    def measure(self) -> str:
        """Likelihoods compare only between samples that agree in this."""

    @abstractmethod
    def predict(self, rows: Rows, coef: Array, rho: float, conditional: bool) -> Array:
        """The mean response; if ``conditional``, given the other observed sites."""

    @abstractmethod
    def band(
        self,
        rows: Rows,
        coef: Array,
        rho: float,
        conditional: bool,
        *,
        fit: Estimate,
        method: Method,
        cov_type: CovType,
        alpha: float,
    ) -> Band:
        """Intervals around the predictions of ``coef`` and ``rho``, as wide as the fit's own."""

    @abstractmethod
    def whitened(self, coef: Array, rho: float) -> Array:
        """Residuals at the observed sites that are uncorrelated and of one variance."""

    @abstractmethod
    def generator(self, fit: Estimate, noise: Noise, df: float | None = None) -> Generator:
        """With ``df``, errors are multivariate t."""

    @abstractmethod
    def contains_errors_of(self, other: "Sample") -> bool:
        """Whether the other's law is this one's, or this one's at rho = 0, but for the mean."""

    @abstractmethod
    def no_maximum(self, fit: Estimate, names: tuple[str, ...], response: str) -> InputError:
        """Why the fit failed."""

    def check(self, response: str) -> None:  # noqa: B027
        """Refuse data that leave nothing to estimate."""

    def at_unobserved(self, coefs: Array, rhos: Array, conditional: bool) -> Array:
        """Predictions (unobserved sites, k), each set of coefficients with its own rho."""
        distinct, back = distinct_estimates(coefs, rhos)
        predicted = [self.predict(self.rows, x[:-1], x[-1], conditional) for x in distinct]
        return np.column_stack(predicted)[~self.observed][:, back]

    def folds(self, held_out: Array) -> Folds | None:
        """For these sites (D, k): a quicker way than one fit at a time, if the family has one."""
        return None

    def loss(self, predicted: Array) -> Array:
        """Of each site's prediction, (n, k). Studies report the root of its mean."""
        return (self.y[:, None] - predicted) ** 2

    @property
    def rho_range(self) -> tuple[float, float] | None:
        """That of a rho without a profile likelihood."""
        return None

    @property
    def ratio(self) -> str | None:
        """What exp(coefficient) is called, if it means anything."""
        return None

    @property
    def raw_risks(self) -> Array | None:
        """Each site's risk by its own response alone, in a model that can smooth them."""
        return None

    def risks(self, coef: Array, cov_type: CovType, threshold: float | None, alpha: float) -> Risks:
        """Smoothed around these coefficients, with intervals as wide as the fit's own."""
        raise InputError("Only counts have risks to smooth. Fit PoissonCAR or BinomialCAR.")

    def independent(self) -> "Sample":
        """The same data under this model at rho = 0."""
        return self

    def independent_design(self, fit: Estimate) -> Array | None:
        """The columns that ``whitened`` is orthogonal to, if the sites are independent."""
        return None

    def deletion(self, fit: Estimate) -> Deletion | None:
        columns = self.independent_design(fit)
        if columns is None:
            return None
        loads = columns @ (self.coordinates[1].root[0] @ fit.root[0, 0])
        return Deletion(loads, self.whitened(fit.coef[0, 0], 0.0), None)

    def innovations(self, fit: Estimate) -> Array | None:
        """If the variance is free: residuals that are nearly independent, each its own site's."""
        return None

    def allows(self, rho: float) -> bool:
        return True

    @property
    def extends(self) -> bool:
        """Whether a new site needs nothing but its row and its neighbours."""
        return True

    def lagrange_tests(self, W: sparse.csr_array, cov_type: CovType) -> dict[str, Array] | None:
        """By name, the statistic and p-value of tests for spatial dependence."""
        return None
