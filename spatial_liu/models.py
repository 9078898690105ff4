"""The four base models. Building one checks its inputs; ``fit`` does the work."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from .core.basis import Collinear
from .core.precision import Graph, Precision, car, independent, spatial_error
from .core.sample import GaussianSample, LogisticSample
from .errors import BoundaryWarning, InputError, SeparationError
from .inputs.design import Design, design_from_arrays
from .inputs.names import choose, listed
from .inputs.weights import read_weights
from .options import strict
from .results.base import warn
from .results.data import ModelData
from .results.fit import AT_BOUND, Fit


def _rows(design: Design) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, bool]:
    offset = np.zeros(len(design.y)) if design.offset is None else design.offset
    return design.y, design.X, offset, design.observed, design.intercept


def _formula_design(formula: str, data: Any, **options: Any) -> Design:
    from .inputs.formula import design_from_formula

    return design_from_formula(formula, data, **options)


class Model:
    _title: ClassVar[str]
    _data: ModelData

    def _hold(self, data: ModelData) -> Self:
        design, sample = data.design, data.sample
        try:
            sample.coordinates  # noqa: B018
        except Collinear as error:
            *others, last = (design.names[j] for j in error.columns)
            raise InputError(
                f"The columns are collinear: {last} is a linear combination of "
                f"{listed(others) or 'the others'}. Remove one of them."
            ) from None
        if isinstance(sample, GaussianSample) and sample.fits_perfectly:
            raise InputError(
                f"The covariates give a perfect fit of {design.response}, so there is no error "
                "variance to estimate. Remove the covariate that is derived from the response."
            )
        self._data = data
        return self

    def __repr__(self) -> str:
        design = self._data.design
        return (
            f"<{self._title} model of {design.response} on {listed(design.names)}; "
            f"{len(design.y):,} sites>"
        )

    @strict
    def fit(self, method: str = "ml") -> Fit:
        """Fit by maximum likelihood ("ml") or, for a Gaussian model, by "reml"."""
        methods = ("ml", "reml") if self._data.family == "gaussian" else ("ml",)
        fit = Fit.of(self._data, choose("method", method, methods))
        if fit._estimate.failed.any():
            raise self._failure(fit)
        if fit.at_bound:
            warn(AT_BOUND, BoundaryWarning)
        return fit

    def _failure(self, fit: Fit) -> InputError:
        return InputError(
            "The likelihood has no maximum: at an end of rho's interval the fit is perfect, as "
            "when the weights link all pairs alike. Use sparser weights."
        )


class _Spatial(Model):
    _precision: ClassVar[Callable[[Graph, np.ndarray | None], Precision]]
    _needs_symmetry: ClassVar[bool]

    @strict
    def __init__(
        self,
        y: Any,
        X: Any,
        w: Any,
        *,
        style: str = "row",
        intercept: bool = True,
        case_weights: Any = None,
        offset: Any = None,
        missing: str = "raise",
        symmetrize: bool | str = False,
        snap: float | None = None,
        gwt_values: bool = False,
    ) -> None:
        """From arrays or pandas objects.

        Parameters
        ----------
        y : the response. A missing value makes its site unobserved; it stays in the graph.
        X : the covariates, without an intercept unless ``intercept=False``.
        w : a libpysal Graph or W, a sparse matrix, a GAL or GWT file, or with geometry "queen"
            or "rook".
        style : "row" standardises the weights; "raw" takes them as they are.
        case_weights : positive precisions, such as populations.
        offset : a known part of the mean.
        missing : "drop" makes sites with a missing covariate unobserved; "raise" refuses them.
        symmetrize : True, "union", "intersection" or "mean", for asymmetric weights.
        snap : how far apart polygons may be and still touch, in the map's units.
        gwt_values : whether a GWT file's third column holds weights.
        """
        design = design_from_arrays(
            y, X, intercept=intercept, offset=offset, case_weights=case_weights, missing=missing
        )
        self._build(design, w, style, symmetrize=symmetrize, snap=snap, gwt_values=gwt_values)

    @classmethod
    @strict
    def from_formula(
        cls,
        formula: str,
        data: Any,
        w: Any = "queen",
        *,
        id: str | None = None,
        style: str = "row",
        case_weights: Any = None,
        offset: Any = None,
        missing: str = "raise",
        symmetrize: bool | str = False,
        snap: float | None = None,
        gwt_values: bool = False,
    ) -> Self:
        """From a formula and a (Geo)DataFrame, whose column ``id`` matches the weights' ids.

        A formula is Python code: do not run one from a stranger.
        """
        design = _formula_design(
            formula, data, id=id, offset=offset, case_weights=case_weights, missing=missing
        )
        return cls.__new__(cls)._build(
            design, w, style, symmetrize=symmetrize, snap=snap, gwt_values=gwt_values
        )

    def _build(self, design: Design, w: Any, style: str, **reading: Any) -> Self:
        row_style = choose("style", style, ("row", "raw")) == "row"
        neighbours = read_weights(w, design, require_symmetric=self._needs_symmetry, **reading)
        graph = Graph(neighbours.matrix, neighbours.labels, row_style, neighbours.symmetric)
        sample = GaussianSample(*_rows(design), type(self)._precision(graph, design.case_weights))
        return self._hold(ModelData(self._title, design, sample, neighbours, style))


class CAR(_Spatial):
    """The conditional autoregressive model, with precision M - rho A or, "raw", I - rho A."""

    _title, _precision, _needs_symmetry = "CAR", car, True


class SpatialError(_Spatial):
    """The spatial error model, with precision (I - rho W)'(I - rho W). W may be asymmetric."""

    _title, _precision, _needs_symmetry = "Spatial error", spatial_error, False


class _Aspatial(Model):
    _binary: ClassVar[bool]

    @strict
    def __init__(
        self,
        y: Any,
        X: Any,
        *,
        intercept: bool = True,
        case_weights: Any = None,
        offset: Any = None,
        missing: str = "raise",
    ) -> None:
        """From arrays or pandas objects; the keywords are those of CAR."""
        options = {"offset": offset, "case_weights": case_weights, "missing": missing}
        self._build(design_from_arrays(y, X, intercept=intercept, binary=self._binary, **options))

    @classmethod
    @strict
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        id: str | None = None,
        case_weights: Any = None,
        offset: Any = None,
        missing: str = "raise",
    ) -> Self:
        """From a formula and a DataFrame; the keywords are those of CAR."""
        options = {"offset": offset, "case_weights": case_weights, "missing": missing}
        return cls.__new__(cls)._build(
            _formula_design(formula, data, id=id, binary=cls._binary, **options)
        )

    def _build(self, design: Design) -> Self:
        raise NotImplementedError


class OLS(_Aspatial):
    """Ordinary, or with ``case_weights`` weighted, least squares."""

    _title, _binary = "OLS", False

    def _build(self, design: Design) -> Self:
        weights = np.ones(len(design.y)) if design.case_weights is None else design.case_weights
        return self._hold(
            ModelData(self._title, design, GaussianSample(*_rows(design), independent(weights)))
        )


class Logit(_Aspatial):
    """Logistic regression of a response with two levels. ``case_weights`` count repeated rows."""

    _title, _binary = "Logit", True

    def _build(self, design: Design) -> Self:
        return self._hold(
            ModelData(self._title, design, LogisticSample(*_rows(design), design.case_weights))
        )

    def _failure(self, fit: Fit) -> InputError:
        design = self._data.design
        # Along a separating direction the information dies, so its columns' errors explode.
        blur = fit.std_errors * design.X[design.observed].std(axis=0)
        culprits = listed(blur.index[blur >= 0.1 * blur.max()])
        return SeparationError(
            f"The fit did not converge because of separation: {culprits} can predict "
            f"{design.response} perfectly for some rows. Remove such columns, or merge rare levels."
        )
