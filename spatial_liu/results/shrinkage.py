"""The eight estimators of one fit and one sub-model."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.blend import DEFAULT_ESTIMATOR, WEIGHTS
from ..core.estimate import Problem
from ..core.liu import Liu
from ..core.restriction import Restriction
from ..core.risk import stein_ratio
from ..core.settings import Settings
from ..core.shrink import Shrunk, penalty, shrink
from ..errors import BoundaryWarning, InputError
from ..inputs.names import choose
from ..inputs.restrictions import read_restriction
from ..inputs.terms import HasTerms, intercept_column
from ..options import loss_matrix, runner_for, strict
from ..report import plots
from ..report.summary import Summary
from ..studies.plan import Plan
from .base import Result, estimator_position, term_index, terms_by_estimator, warn
from .bootstrap import Bootstrap, run_bootstrap
from .cross_validation import CrossValidation, run_cross_validation
from .estimates import Estimates
from .likelihood_ratio import p_equals
from .prediction import Predictor, critical_value
from .risk import Risk, risk_of
from .selection import Selection
from .simulation import Simulation, simulate_own

if TYPE_CHECKING:
    from .fit import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Shrinkage(Result):
    """Every estimator but ``ml`` is full - phi · (full - sub) of two Liu estimators."""

    fit: "Fit | None"  # None for a fit from spreg or statsmodels
    selection: Selection | None
    settings: Settings
    _title: str
    _names: tuple[str, ...]
    _problem: Problem
    _shrunk: Shrunk

    @property
    def params(self) -> pd.DataFrame:
        """Terms by estimators."""
        return terms_by_estimator(self._shrunk.coefs[0, 0], self._names)

    @property
    def table(self) -> pd.DataFrame:
        return self.params

    @property
    def phi(self) -> pd.Series:
        """Each estimator's weight on the sub-model."""
        return pd.Series(
            self._shrunk.phi[0, 0], pd.Index(WEIGHTS, name="estimator"), name="phi", copy=True
        )

    @property
    def d(self) -> float:
        return self._d(self._shrunk.liu)

    @property
    def d_sub(self) -> float:
        return self._d(self._shrunk.sub_liu)

    def _d(self, liu: Liu) -> float:
        given = self.settings.d
        return liu.d.item() if isinstance(given, str) or not liu.penalised.any() else given

    @property
    def q(self) -> int:
        """The number of restrictions."""
        return self._shrunk.restriction.q

    @property
    def statistic(self) -> float:
        """L, the test of the sub-model; NaN without one."""
        return self._shrunk.test.statistic.item() if self.q else np.nan

    @property
    def pvalue(self) -> float:
        return self._shrunk.test.pvalue.item() if self.q else np.nan

    @property
    def dropped(self) -> list[str]:
        """The columns that the sub-model leaves out."""
        return [
            name
            for name, kept in zip(self._names, self._shrunk.restriction.kept, strict=True)
            if not kept
        ]

    @property
    def sub(self) -> Estimates:
        """The sub-model's own fit, at full length and before any Liu shrinkage."""
        method = "ml" if self.fit is None else self.fit.method
        has_sigma2 = self.fit is not None and self.fit.sigma2 is not None
        free, estimate = len(self._names) - self.q, self._shrunk.sub_fit
        return Estimates(method, self._problem.n, self._names, free, has_sigma2, estimate)

    @property
    def stein_dominates(self) -> bool:
        """Whether this design meets the condition under which Stein is proved to beat ``ml``."""
        return self.q >= 3 and self._stein_ratio() >= (self.q + 2) / 2

    def _stein_ratio(self) -> float:
        return stein_ratio(self._shrunk.projection, self._shrunk.loss)

    def summary(self) -> Summary:
        """The sub-model, its test, the coefficients and weights, and their caveats."""
        settings, test = self.settings, self._shrunk.test
        rule = f" (rule {settings.d})" if isinstance(settings.d, str) else ""
        facts: dict[str, object] = {
            "convention": f"{settings.convention} (penalty: {settings.penalty})",
            "d": f"{self.d:.5g}" + f", sub-model {self.d_sub:.5g}" * bool(self.q) + rule,
            "chosen by": self.selection and self.selection.describe(),
        }
        title = (
            f"{'Almost unbiased ' * (settings.order == 2)}Liu-type estimators, {self._title} model"
        )
        if not self.q:
            note = "There is no sub-model, so every estimator but ml is the plain Liu estimator."
            return Summary.of(title, facts, [self.params[["ml", "full"]]], [note])
        facts["sub-model"] = (
            f"drops {', '.join(self.dropped)}"
            if self.dropped
            else f"{self.q} linear restriction(s)"
        )
        facts["rho of the sub-model"] = None if self.sub.rho is None else f"{self.sub.rho:.7g}"
        if settings.test == "guarded":
            reference = f"F({self.q}, {self._problem.n - len(self._names)})"
            facts["guarded test"] = (
                f"L = {self.statistic:.4f}, L/{self.q} on {reference}, {p_equals(self.pvalue)}"
            )
        facts["Wald test"] = (
            f"L = {test.wald.item():.4f} on chi2({self.q}), {p_equals(test.wald_pvalue.item())}"
        )
        facts["pretest"] = (
            f"{'keeps' if self.phi['pretest'] else 'rejects'} the sub-model at {settings.alpha:g}"
        )
        phi = self.phi.to_frame("phi").T.rename_axis("weight on sub")
        return Summary.of(title, facts, [self.params, phi], self._notes())

    def _notes(self) -> list[str]:
        notes = [f"Where one estimator is needed, the default is {DEFAULT_ESTIMATOR}."]
        if self.selection is not None:
            notes.append(
                "The p-values follow selection on the same data, so they are not valid tests: they "
                "favour the sub-model. Cross-validation repeats the selection in every fold."
            )
        if self.q < 3:
            notes.append(
                f"With q = {self.q} < 3 restrictions Stein has nothing to do: stein and positive "
                "equal full, and no Stein dominance is guaranteed."
            )
        else:
            verdict, sign = (
                ("guaranteed", ">=") if self.stein_dominates else ("not guaranteed", "<")
            )
            notes.append(
                f"Stein dominance on the kept coefficients is {verdict} for this design (at d = 1 "
                f"and known rho): tr/max eigenvalue = {self._stein_ratio():.3g} {sign} (q + 2)/2 = "
                f"{(self.q + 2) / 2:g}."
            )
        return notes

    def _own_fit(self, action: str) -> "Fit":
        if self.fit is None:
            raise InputError(
                f"{action} needs to refit the model or use its data, and a {self._title} result "
                "gives only coefficients and their covariance. Fit it with spatial_liu instead."
            )
        return self.fit

    def _predictor(self, estimator: str) -> Predictor:
        k = estimator_position(estimator)
        coef, rho = self._shrunk.coefs[0, 0, k], self._shrunk.rhos[0, 0, k]
        return replace(self._own_fit("Prediction")._predictor, coef=coef, rho=float(rho))

    def _plan(self, reselect: bool) -> Plan:
        if not reselect:
            return Plan(self._shrunk.restriction, self.settings)
        if self.selection is None:
            raise InputError("reselect=True needs a selected sub-model: use shrink(select=...).")
        return Plan(self._shrunk.restriction, self.settings, self.selection._search)

    @strict
    def predict(
        self,
        new: Any = None,
        *,
        estimator: str = DEFAULT_ESTIMATOR,
        kind: str | None = None,
        offset: Any = None,
    ) -> pd.Series:
        """As Fit.predict, with an estimator's coefficients and rho."""
        return self._predictor(estimator).predict(new, kind, offset)

    @strict
    def predict_interval(
        self,
        new: Any = None,
        *,
        estimator: str = DEFAULT_ESTIMATOR,
        kind: str | None = None,
        offset: Any = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Intervals as wide as the full fit's, around an estimator's predictions."""
        return self._predictor(estimator).interval(new, kind, offset, alpha)

    @strict
    def residuals(
        self, kind: str = "conditional", *, estimator: str = DEFAULT_ESTIMATOR
    ) -> pd.Series:
        """As Fit.residuals, for an estimator."""
        return self._predictor(estimator).residuals(kind)

    @strict
    def bootstrap(
        self,
        replicates: int = 2000,
        *,
        seed: int | None = None,
        calibrated: bool | None = None,
        columns: str = "all",
        predictor: str = "conditional",
        reselect: bool = False,
        n_jobs: int | None = None,
        progress: bool = False,
        backend: str | None = None,
    ) -> Bootstrap:
        """Resample whitened residuals, refit rho and d in each replicate, and score predictions.

        Parameters
        ----------
        calibrated : True scores on new responses; False is the paper's in-sample bootstrap. The
            convention sets the default.
        columns : "all", or "kept" to predict with the kept columns only.
        predictor : "conditional" or "trend".
        reselect : whether to repeat the selection of the sub-model in each replicate.
        """
        return run_bootstrap(
            self._own_fit("The bootstrap"),
            self._shrunk,
            self._plan(reselect),
            replicates,
            runner_for(seed, n_jobs, progress, backend),
            calibrated=self.settings.calibrated if calibrated is None else calibrated,
            columns=columns,
            predictor=predictor,
        )

    @strict
    def cross_validate(
        self,
        folds: int = 10,
        *,
        seed: int | None = None,
        groups: Any = None,
        blocks: bool = False,
        predictor: str = "conditional",
        n_jobs: int | None = None,
        progress: bool = False,
        backend: str | None = None,
    ) -> CrossValidation:
        """Hold out random folds, given ``groups`` (labels or a column), or spatial ``blocks``.

        Held-out sites stay in the graph. A selected sub-model is selected again in each fold.
        """
        fit, plan = self._own_fit("Cross-validation"), self._plan(self.selection is not None)
        runner = runner_for(seed, n_jobs, progress, backend)
        return run_cross_validation(fit, plan, folds, groups, blocks, predictor, runner)

    def _loss(self, loss: Any) -> np.ndarray:
        if not isinstance(loss, str):
            return loss_matrix("loss", loss, len(self._names))
        if choose("loss", loss, ("kept", "all")) == "kept":
            return np.diag(self._shrunk.loss[0, 0])
        every = penalty(self._problem, self._shrunk.fit, self._problem.penalisable, self.settings)
        return np.diag(every[0, 0])

    def _need_sub_model(self, action: str) -> None:
        if not self.q:
            raise InputError(f"{action} needs a sub-model. Shrink with drop, keep or restrict.")

    @strict
    def risk(self, delta2: Any = None, *, loss: Any = "kept") -> Risk:
        """Asymptotic bias and risk on this design, as the sub-model goes from right to wrong.

        ``loss`` is "kept" or "all" coefficients, weighted as the penalty is, or a matrix.
        """
        self._need_sub_model("Risk")
        shrunk = self._shrunk
        d_sub = self.d_sub if self.settings.own_operator else None
        settings, marked = replace(self.settings, d=self.d), max(self.statistic - self.q, 0.0)
        return risk_of(
            self._names,
            shrunk.projection,
            shrunk.penalty,
            shrunk.loss,
            settings,
            d_sub,
            self._loss(loss),
            delta2,
            marked,
        )

    @strict
    def simulate(
        self,
        delta: Any = (0, 0.25, 0.5, 1, 1.5, 2, 3),
        *,
        reps: int = 2000,
        seed: int | None = None,
        df: float | None = None,
        reselect: bool = False,
        n_jobs: int | None = None,
        progress: bool = False,
        backend: str | None = None,
    ) -> Simulation:
        """Simulate on this graph and X, the dropped coefficients at delta times their estimate.

        ``df`` makes the errors multivariate t.
        """
        fit = self._own_fit("Simulation")
        self._need_sub_model("Simulation")
        losses = np.diag(self._loss("kept")), np.diag(self._loss("all"))
        runner = runner_for(seed, n_jobs, progress, backend)
        return simulate_own(
            fit, self._shrunk, self._plan(reselect), losses, delta, df, reps, runner
        )

    def _in_standard_errors(self, coefs: pd.DataFrame) -> pd.DataFrame:
        errors = self._shrunk.fit.std_errors[0, 0] if self.fit is None else self.fit.std_errors
        return coefs.div(errors, axis=0).loc[self._problem.slopes]

    @strict
    def plot(self, ax: Any = None) -> Any:
        """The slopes across estimators."""
        shown = self.params if self.q else self.params[["ml", "full"]]
        return plots.coefficients(self._in_standard_errors(shown), critical_value(0.05), ax)

    @strict
    def plot_trace(self, ax: Any = None) -> Any:
        """The full model's Liu slopes against d."""
        fit, P, order = self._shrunk.fit, self._shrunk.penalty, self.settings.order
        grid = np.linspace(min(self.d, 0), 1, 21)
        paths = {d: Liu.of(fit, P, d, order)(fit.coef)[0, 0] for d in grid}
        return plots.liu_trace(
            self._in_standard_errors(pd.DataFrame(paths, term_index(self._names))).T, self.d, ax
        )

    @strict
    def plot_map(
        self,
        what: str = "residuals",
        *,
        estimator: str = DEFAULT_ESTIMATOR,
        kind: str = "conditional",
        ax: Any = None,
    ) -> Any:
        """As Fit.plot_map, for an estimator."""
        return self._predictor(estimator).map(what, kind, ax)


def as_restriction(columns: HasTerms, drop: Any, keep: Any, restrict: Any) -> Restriction:
    matrices = read_restriction(columns, drop=drop, keep=keep, restrict=restrict)
    if matrices is None:
        return Restriction.keeping(np.ones(len(columns.names), dtype=bool))
    return Restriction.of(*matrices, intercept_column(columns))


def shrink_fit(
    fit: "Fit", restriction: Restriction, settings: Settings, selection: Selection | None
) -> Shrinkage:
    shrunk = shrink(fit._problem, fit._estimate, restriction, settings)
    if shrunk.failed.any():
        raise InputError(
            "The sub-model's likelihood has no maximum. Check the restriction and the weights."
        )
    if shrunk.sub_fit.peak is not None and shrunk.sub_fit.peak.at_bound.any() and not fit.at_bound:
        warn("The sub-model's rho is on the end of its interval.", BoundaryWarning)
    return Shrinkage(
        fit, selection, settings, fit._data.title, fit._data.design.names, fit._problem, shrunk
    )
