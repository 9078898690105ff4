"""Counts on a map: the linear predictor is X·beta + offset + u, with u ~ N(0, sigma² Q(rho)⁻¹)."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from ..errors import InputError
from ..families.count_laws import Binomial, Poisson
from ..families.count_sample import CountSample
from ..inputs.design import Design, design_from_arrays, row_values
from ..inputs.lags import Durbin
from ..inputs.names import folded, listed
from ..numerics.batch import Array
from ..numerics.latent_field import LatentField
from ..numerics.precision import Adjacency, Style, car
from ..options import Table, Weights
from .base_model import Missing, callers_names, formula_design, rows_of
from .spatial import SpatialRegression, Symmetrize

LARGEST_LOG_EXPOSURE = 50.0
FEWEST_TRIALS = 2  # at the median site


def _refuse(design: Design, wrong: Array, problem: str, fix: str) -> None:
    if wrong.any():
        raise InputError(f"{problem}, at ids {listed(design.ids[wrong])}. {fix}")


def _check_counts(design: Design) -> None:
    y, name = np.where(design.observed, design.y, 0), design.response
    _refuse(design, y < 0, f"{name} has negative counts", "Make a suppressed count missing.")
    fix = "Pass the counts themselves, not rates or shares."
    _refuse(design, y % 1 != 0, f"{name} has counts that are not whole numbers", fix)
    if design.case_weights is not None:
        raise InputError(
            "A count carries its own weight. Leave out case_weights=, and give the population "
            "in the offset of a Poisson model or the trials of a binomial one."
        )


def _is_expected_count(y: Array, offset: Array) -> bool:
    """Whether the cases are shared out as the offset is, and not as its exponential."""
    if offset.min() <= 0 or not 0.5 * offset.sum() < y.sum() < 2 * offset.sum():
        return False
    return bool(y @ (np.log(offset / offset.sum()) - scipy.special.log_softmax(offset)) > 10)


class PoissonCAR(SpatialRegression):
    """Poisson counts whose log risks are X·beta plus a CAR field, by Laplace's method.

    The offset is the log of each site's expected count or population. The styles are those of
    `CAR`; the default is "leroux", and rho is not negative.

    Examples
    --------
    >>> import spatial_liu as sl
    >>> from libpysal import examples
    >>> counties = sl.read_data(examples.get_path("sids2.shp"))
    >>> formula = "SID74 ~ I(NWBIR74 / BIR74) + offset(log(BIR74))"
    >>> fit = sl.PoissonCAR.from_formula(formula, counties).fit()
    >>> round(fit.sigma2, 3), round(fit.loglik, 2)
    (0.072, -214.16)
    """

    title, styles, needs_symmetry = "Poisson CAR", ("leroux", "row", "raw"), True

    @classmethod
    @contextmanager
    def reading_rows(cls) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not re.match(r"Missing or infinite values in .*(log|offset)", str(error)):
                raise
            raise InputError(
                f"{error} An expected count or a population of zero has no log: such a site can "
                "have no cases, and says nothing about the risk."
            ) from None

    def make_sample(self, design: Design, adjacency: Adjacency) -> CountSample:
        _check_counts(design)
        rows = rows_of(design)
        huge = design.observed & (np.abs(rows[2]) > LARGEST_LOG_EXPOSURE)
        fix = "Pass the log of the expected count or population, as in offset(log(expected))."
        _refuse(design, huge, "The offset is too large to be a log", fix)
        is_logged = any("log(" in term for term in design.offset_terms)
        if not is_logged and _is_expected_count(
            design.y[design.observed], rows[2][design.observed]
        ):
            raise InputError(
                f"The offset looks like an expected count: it adds up to about the total of "
                f"{design.response}, and fits it better than its exponential does. Pass its log, "
                "as in offset(log(expected)). If it is a log already, subtract its mean, which "
                "moves the intercept alone."
            )
        return CountSample(*rows, Poisson(), LatentField(car(adjacency)), np.ones(len(huge)), True)


class BinomialCAR(SpatialRegression):
    """Counts out of ``trials`` whose log odds are X·beta plus a CAR field, by Laplace's method.

    The styles are those of `CAR`; the default is "leroux", and rho is not negative.

    Examples
    --------
    >>> import spatial_liu as sl
    >>> from libpysal import examples
    >>> counties = sl.read_data(examples.get_path("sids2.shp"))
    >>> fit = sl.BinomialCAR.from_formula("NWBIR74 ~ log(BIR74)", counties, trials="BIR74").fit()
    >>> round(fit.rho, 3)
    0.966
    """

    title, styles, needs_symmetry = "Binomial CAR", ("leroux", "row", "raw"), True
    trials_column: str | None = None

    def __init__(
        self,
        y: ArrayLike,
        X: Table | None,
        w: Weights,
        *,
        trials: ArrayLike | None = None,
        style: Style | None = None,
        durbin: Durbin = False,
        intercept: bool = True,
        offset: ArrayLike | None = None,
        missing: Missing = "raise",
        allow_values: Iterable[float] = (),
        symmetrize: Symmetrize = False,
        snap: float | None = None,
        gwt_values: bool = False,
    ) -> None:
        """Build the model from arrays, or from pandas objects, which are aligned by index.

        Parameters
        ----------
        trials : array or int
            The number of trials at each site, or at all of them. It must be given.
        y, X, w, style, durbin, intercept, offset, missing, allow_values, symmetrize, snap
            As for `CAR`.
        gwt_values : bool
            As for `CAR`.
        """
        self.call = self.called(BinomialCAR.__init__, locals())
        options: dict[str, Any] = {"missing": missing, "allow_values": allow_values}
        design = design_from_arrays(y, X, intercept=intercept, offset=offset, **options)
        self.trials = _read_trials(trials, design, None)
        self.build(
            design, w, style, durbin, symmetrize=symmetrize, snap=snap, gwt_values=gwt_values
        )

    @classmethod
    def from_formula(  # type: ignore[override]
        cls,
        formula: str,
        data: pd.DataFrame,
        w: Weights = "queen",
        *,
        trials: ArrayLike | str | None = None,
        id: str | None = None,
        style: Style | None = None,
        durbin: Durbin = False,
        offset: ArrayLike | str | None = None,
        missing: Missing = "raise",
        allow_values: Iterable[float] = (),
        symmetrize: Symmetrize = False,
        snap: float | None = None,
        gwt_values: bool = False,
    ) -> Self:
        """Build the model from a formula, which is Python code: do not run a stranger's.

        Parameters
        ----------
        trials : array, int or str
            The number of trials at each site, or the name of its column. It must be given.
        formula, data, w, id, style, durbin, offset, missing, allow_values, symmetrize, snap
            As for `CAR.from_formula`.
        gwt_values : bool
            As for `CAR.from_formula`.

        Returns
        -------
        Model
        """
        model = cls.__new__(cls)
        model.call = cls.called(cls.from_formula, locals())
        options = {"offset": offset, "missing": missing, "allow_values": allow_values}
        design = formula_design(formula, data, callers_names(), id=id, **options)
        model.trials = _read_trials(trials, design, data)
        if (
            isinstance(trials, pd.Series)
            and trials.name in data
            and trials.equals(data[trials.name])
        ):
            trials = str(trials.name)
        model.trials_column = trials if isinstance(trials, str) else None
        return model.build(
            design, w, style, durbin, symmetrize=symmetrize, snap=snap, gwt_values=gwt_values
        )

    def trials_of(self, new: Any) -> Array | None:
        if self.trials_column is None or not isinstance(new, pd.DataFrame):
            return None
        if folded(self.trials_column) not in map(folded, new.columns):
            return None
        trials = row_values(self.trials_column, "trials", new, new.index, self.design.no_data)
        # An unobserved site may lack them, and then has no prediction.
        if (wrong := (trials < 0) | np.isinf(trials)).any():
            raise InputError(
                f"The trials are negative or infinite at ids {listed(new.index[wrong])}. "
                "Correct them."
            )
        return trials

    def make_sample(self, design: Design, adjacency: Adjacency) -> CountSample:
        _check_counts(design)
        trials, seen, name = self.trials, design.observed, design.response
        with np.errstate(invalid="ignore"):
            whole = (trials >= 0) & (trials % 1 == 0)
        unusable = np.where(seen, ~whole | (trials == 0), ~whole & ~np.isnan(trials))
        fix = "Correct them, or make the count missing at a site without trials."
        _refuse(design, unusable, "The trials are not whole numbers of 1 or more", fix)
        fix = "trials= counts the successes and the failures together."
        _refuse(design, design.y > trials, f"{name} is above its trials", fix)
        if (design.y == trials)[seen].all():
            raise InputError(f"{name} equals its trials at every site: there is nothing to fit.")
        if np.median(trials[seen]) < FEWEST_TRIALS:
            raise InputError(
                "Most sites have one trial, where Laplace's method gives wrong intervals. Fit "
                "sl.Logit (--model logit), or add the trials up within larger areas."
            )
        return CountSample(*rows_of(design), Binomial(), LatentField(car(adjacency)), trials, False)


def _read_trials(trials: Any, design: Design, data: Any) -> Array:
    if trials is None:
        raise InputError("A binomial model needs each site's number of trials. Pass trials=.")
    if np.ndim(trials) == 0 and not isinstance(trials, str):
        trials = np.full(len(design.y), trials)
    if data is None:
        data = pd.DataFrame(index=design.index) if design.labelled else design.y
    return row_values(trials, "trials", data, design.index, design.no_data)
