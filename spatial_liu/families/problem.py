"""A batch of data that is ready to be fitted: the half of a family that estimators see."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Protocol, Self

import numpy as np
import scipy

from ..numerics.basis import Basis
from ..numerics.batch import Array, diagonal
from ..numerics.estimate import Estimate, Projection
from ..numerics.optimise import Profile
from ..numerics.rho_nodes import RhoNodes
from .conventions import Presets

Method = Literal["ml", "reml"]
CovType = Literal["small-sample", "asymptotic"]


@dataclass(frozen=True)
class Test:
    """A statistic referred to chi²(df) or, over df, to F(df, residual_df). Arrays are (D, R)."""

    name: str
    statistic: Array
    df: int
    residual_df: float | None = None

    @property
    def pvalue(self) -> Array:
        if not self.df:
            return np.ones_like(self.statistic)
        if self.residual_df is None:
            return scipy.special.chdtrc(self.df, self.statistic)
        return scipy.special.fdtrc(self.df, self.residual_df, self.statistic / self.df)


@dataclass(frozen=True)
class Inference:
    """What is said about one fit's coefficients. Without ``df`` the law is the normal."""

    covariance: Array  # (p, p)
    df: float | None = None
    note: str = "Standard errors are asymptotic."


@dataclass(frozen=True)
class Mixture:
    """What one fit says of (rho, beta): at each of K values of rho, a t or a normal law."""

    weights: Array  # (K,)
    rho: Array  # (K,)
    coefs: Array  # (K, p)
    roots: Array  # (K, p, m) or (1, p, m), of the covariances
    df: float | None


class Problem(ABC):
    """Leading axes are (D, R): D designs, each with R responses."""

    presets: ClassVar[Presets]

    @property
    @abstractmethod
    def n(self) -> float:
        """The number of observations."""

    @property
    @abstractmethod
    def slopes(self) -> Array:
        """(p,) bool: the coefficients that an estimator may shrink."""

    @property
    @abstractmethod
    def penalisable(self) -> Array:
        """(p,) bool: the slopes and the intercept."""

    @abstractmethod
    def information(self, estimate: Estimate, centred: bool = False) -> Array:
        """C at this estimate, (..., p, p); ``centred``, with the intercept taken out of it."""

    def centred_diagonal(self, estimate: Estimate) -> Array:
        """Cjj - C0j²/C00 for every column."""
        return diagonal(self.information(estimate, centred=True))

    @property
    def other_parameters(self) -> tuple[str, ...]:
        """Those beside beta, which AIC and BIC count."""
        return ()

    @property
    def least_d(self) -> float:
        """The weight that the adaptive estimator always leaves on b."""
        return 0.0

    @property
    def scale_df(self) -> float:
        """The degrees of freedom of s²; infinite if the scale is known."""
        return np.inf

    def rho_nodes(self, estimate: Estimate) -> RhoNodes | None:
        """The fits over which an estimator may average; None if the fit's own rho will do."""
        return None

    def sigma2(self, estimate: Estimate) -> float | None:
        return None

    def inference(self, estimate: Estimate, cov_type: CovType) -> Inference:
        return Inference(estimate.covariance[0, 0])

    def for_residuals(self, estimate: Estimate, cov_type: CovType) -> Estimate:
        """The fit by which single sites are judged."""
        return estimate

    def mixture(self, estimate: Estimate, cov_type: CovType) -> Mixture:
        """For functions of beta, and of rho where that is in the mean."""
        inference = self.inference(estimate, cov_type)
        scales = np.sqrt(diagonal(inference.covariance)) + 1e-300
        values, vectors = np.linalg.eigh(inference.covariance / scales / scales[:, None])
        root = scales[:, None] * vectors * np.sqrt(np.maximum(values, 0))
        return Mixture(np.ones(1), estimate.rho[0], estimate.coef[0], root[None], inference.df)

    def multipliers(
        self, rho: Array, centre: float, estimate: Estimate
    ) -> tuple[Array, Array] | None:
        """If y feeds back on itself, the means of the diagonal and row sums of (I - rho W)⁻¹W."""
        return None

    def rho_error(self, estimate: Estimate) -> float | None:
        """From the curvature of the profile likelihood; None at the bound."""
        peak = estimate.peak
        if peak is None or peak.at_bound.item() or peak.curvature.item() <= 0:
            return None
        return peak.curvature.item() ** -0.5

    def rho_profile(self, estimate: Estimate, cov_type: CovType) -> Profile | None:
        """The likelihood of rho from which its test and interval come."""
        return None

    def sub_model(self, projection: Projection, refit: bool) -> tuple["Problem", Estimate]:
        """The restricted problem and its estimate."""
        return self, projection.estimate

    def guarded_test(
        self, projection: Projection, smaller: "Problem", sub: Estimate
    ) -> Test | None:
        """For a batch: the pretest of the conventions whose test is "guarded"."""
        return None

    def nested_test(self, projection: Projection, smaller: "Problem", sub: Estimate) -> Test | None:
        """For one fit: a test of the restriction that holds its size in small samples, if any."""
        return None


class Stepper(Protocol):
    """The current model of each of R responses, during a stepwise search. All start full."""

    def current(self) -> Array:
        """(R,): their log-likelihoods."""

    def neighbours(self, terms: Sequence[Sequence[int]], allowed: Array) -> Array:
        """(R, terms): those with each term's columns dropped or added, where that is allowed."""

    def keep(self, responses: Array) -> None:
        """Forget all but the marked responses."""

    def toggle(self, columns: Array) -> None:
        """Drop or add the marked columns, (R, p)."""


class Refittable(Problem):
    """A problem that holds its data, in the orthonormal coordinates U of ``basis``."""

    basis: Basis

    @abstractmethod
    def fit(self, after: Estimate | None = None) -> Estimate:
        """``after`` is a related fit, or one for each response, from which to start."""

    @abstractmethod
    def restricted(self, null: Array, origin: Array) -> Self:
        """The same data with coefficients origin + null · g; null is (D, p, m) or (p, m)."""

    @abstractmethod
    def some(self, responses: Array) -> Self:
        """The batch of these responses alone."""

    @abstractmethod
    def basis_information(self, estimate: Estimate) -> Array:
        """U'QU, or its like, at this estimate."""

    @property
    @abstractmethod
    def working_size(self) -> int:
        """Roughly how many numbers a fit of one design holds at once."""

    def configured(self, method: Method, repeated: bool = False) -> Self:
        """To be fitted by ``method``; if ``repeated``, as one of many fits on the same graph."""
        return self

    def stepper(self, start: Array, fall: float, adding: bool) -> Stepper | None:
        """A quicker way through a search than refitting, if the family has one.

        The search begins with the columns ``start``, and accepts no model whose log-likelihood
        is more than ``fall`` below that one's. Unless it is ``adding``, it only drops columns.
        """
        return None

    @property
    def penalisable(self) -> Array:
        return np.ones(len(self.basis.origin), dtype=bool)

    @property
    def slopes(self) -> Array:
        return np.arange(len(self.basis.origin)) >= self.basis.intercept

    def information(self, estimate: Estimate, centred: bool = False) -> Array:
        return self.basis.cross_products(self.basis_information(estimate), centred)

    def sub_model(self, projection: Projection, refit: bool) -> tuple[Problem, Estimate]:
        if not refit:
            return super().sub_model(projection, refit)
        smaller = self.restricted(projection.restriction.null, projection.restriction.origin)
        return smaller, smaller.fit(replace(projection.source, coef=projection.coef))
