"""The estimates of one fit and one sub-model: their tables and plots."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..display import plots
from ..display.summary import Summary
from ..errors import InputError
from ..estimators.adaptive import ADAPTIVE, AdaptiveFit
from ..estimators.fits import Fits
from ..estimators.liu import Liu
from ..estimators.protocol import Estimates, Estimator, names_of
from ..estimators.registry import default_among
from ..estimators.risk_theory import stein_ratio
from ..families.conventions import Settings
from ..families.known_covariance import KnownCovariance
from ..inputs.names import listed
from ..numerics.batch import Array
from ..numerics.quantiles import critical_value
from ..results.base import Result, position, term_index, terms_by_estimator
from ..results.coefficients import Coefficients
from ..results.hypothesis import HypothesisTest, labelled
from ..results.selection import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OWN_INTERVALS = (
    "lower and upper are adaptive's 95% intervals, for the slopes that the sub-model keeps. For "
    "the others no interval narrower than ml's holds its level."
)
ML_INTERVALS = (
    "Report ml's intervals: narrower ones hold their level only for the slopes that a sub-model, "
    "named beforehand, keeps."
)


@dataclass(frozen=True, eq=False, repr=False)
class ShrunkenEstimates(Result):
    """All of a `Shrinkage` that needs only the coefficients and their covariance."""

    title: str
    full: Coefficients
    fits: Fits
    definitions: tuple[Estimator, ...]
    selection: Selection | None

    def __post_init__(self) -> None:
        if broken := [name for name, x in self.params.items() if not np.isfinite(x).all()]:
            raise InputError(f"The estimator {broken[0]} gave a coefficient that is not finite.")

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates.of(self.fits, self.definitions)

    @property
    def estimators(self) -> tuple[str, ...]:
        return names_of(self.definitions)

    @property
    def default(self) -> str:
        return default_among(self.estimators)

    @property
    def settings(self) -> Settings:
        return self.fits.settings

    @property
    def params(self) -> pd.DataFrame:
        return terms_by_estimator(self.estimates.coefs[0, 0], self.full.names, self.estimators)

    @property
    def rhos(self) -> pd.Series:
        return pd.Series(self.estimates.rhos[0, 0], list(self.estimators), name="rho", copy=True)

    @property
    def descriptions(self) -> dict[str, str]:
        return {x.name: x.description or "your own estimator" for x in self.definitions}

    @property
    def has_intervals(self) -> bool:
        """Those of a fit made elsewhere are asymptotic, unless it is by least squares."""
        is_external = isinstance(self.fits.problem, KnownCovariance)
        return not is_external or self.full.inference.df is not None

    @property
    def table(self) -> pd.DataFrame:
        table = self.full.table.rename(columns={"estimate": "ml"})
        table = table[["ml", "std_error", *["pvalue", "lower", "upper"] * self.has_intervals]]
        return table.assign(**{self.default: self.params[self.default]})

    def conf_int(self, estimator: str | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """Give an estimator's intervals for the coefficients.

        Those of "adaptive" are up to 9% narrower than ml's for the slopes that a sub-model keeps.
        No narrower one holds its level for any other coefficient, or after selection: there they
        are ml's own.

        Parameters
        ----------
        estimator : str, optional
            By default ``default``. Of ours, "ml" and "adaptive" have intervals.
        alpha : float
            One less the level.

        Returns
        -------
        pandas.DataFrame
            ``lower`` and ``upper``, by term.

        Examples
        --------
        >>> import spatial_liu as sl
        >>> fit = sl.CAR.from_formula("CMEDV ~ RM + LSTAT + ZN", sl.load_dataset("boston")).fit()
        >>> fit.shrink(drop="ZN").conf_int("adaptive").columns.tolist()
        ['lower', 'upper']
        """
        name = self.default if estimator is None else estimator
        bounds = self.full.conf_int(alpha)
        if name == "ml":
            return bounds
        interval = self.definitions[position(name, self.estimators)].interval
        if interval is None:
            raise InputError(
                f"{name} has no interval that holds its level. Use that of 'adaptive' or of 'ml'."
            )
        own = self._own_interval(name)
        bounds.loc[own] = np.stack(interval(self.fits, alpha), axis=-1).reshape(-1, 2)[own]
        return bounds

    def _own_interval(self, name: str) -> Array:
        if name != ADAPTIVE.name:
            return np.ones(len(self.full.names), dtype=bool)
        return self._adaptive.trusted & (self.selection is None)

    @property
    def _adaptive(self) -> AdaptiveFit:
        return self.fits.shared(AdaptiveFit.of)

    @property
    def insisted(self) -> list[str]:
        if ADAPTIVE.name not in self.estimators or not self.q:
            return []
        kept_anyway = (self._adaptive.insistence[0, 0] > 0.5) & ~self.fits.kept
        return np.array(self.full.names)[kept_anyway].tolist()

    @property
    def phi(self) -> pd.Series:
        weights = {name: phi.item() for name, phi in self.fits.phi.items()}
        return pd.Series(weights, name="phi").rename_axis("estimator")

    @property
    def d(self) -> float:
        return self._d(self.fits.liu)

    @property
    def d_sub(self) -> float:
        return self._d(self.fits.sub_liu)

    def _d(self, liu: Liu) -> float:
        given = self.settings.d
        return liu.d.item() if isinstance(given, str) or not liu.penalised.any() else given

    @property
    def q(self) -> int:
        return self.fits.q

    @property
    def statistic(self) -> float:
        return self.fits.statistic.item() if self.q else np.nan

    @property
    def pvalue(self) -> float:
        return self.fits.pretest.pvalue.item() if self.q else np.nan

    @property
    def test(self) -> HypothesisTest | None:
        test = None if self.selection else self.fits.nested_test
        return None if test is None else labelled("the sub-model", test)

    @property
    def dropped(self) -> list[str]:
        return np.array(self.full.names)[~self.fits.kept].tolist()

    @property
    def sub(self) -> Coefficients:
        full, (problem, estimate) = self.full, self.fits.sub_model
        return Coefficients(
            full.method, full.cov_type, full.n, full.names, self.q, problem, estimate
        )

    @property
    def stein_dominates(self) -> bool:
        return self.q >= 3 and self._stein_ratio() >= (self.q + 2) / 2

    def _stein_ratio(self) -> float:
        return stein_ratio(self.fits.projection, self.fits.loss)

    @property
    def distinct(self) -> list[str]:
        """Without a sub-model, the papers' blends all equal full."""
        same = list(self.fits.phi)[1:] if not self.q and "full" in self.estimators else []
        return [name for name in self.estimators if name not in same]

    def summary(self) -> Summary:
        """Give the coefficient table, what the default estimator did, and the other estimators.

        Returns
        -------
        Summary
            A string, which a notebook shows as HTML.
        """
        title = f"Shrinkage estimators, {self.title} model"
        parts = [Summary.of(title, {}, [self.table]), self.moves_summary()]
        has_papers = self.phi.index.isin(self.estimators).any()
        return Summary.joined([*parts, self.papers_summary()] if has_papers else parts)

    def moves_summary(self) -> Summary:
        """Describe the sub-model and its test, and how far the default moved each coefficient.

        Returns
        -------
        Summary
        """
        name, notes = self.default, []
        facts: dict[str, object] = {"default estimator": f"{name}, {self.descriptions[name]}"}
        facts["sub-model"] = "none"
        if self.q:
            facts |= {
                "sub-model": f"drops {', '.join(self.dropped)}"
                if self.dropped
                else f"{self.q} linear restriction(s)",
                "chosen by": self.selection and self.selection.description,
                "test of the sub-model": self.test and self.test.description,
            }
            if self.selection is not None:
                notes.append(
                    "No test is valid after selection on the same data, so none is shown. The "
                    "bootstrap and cross-validation repeat the selection."
                )
            elif self.test is None:
                notes.append("A test that holds in small samples needs a refit, so none is shown.")
        ml, params = self.full.params, self.params
        moved = self._in_standard_errors((params[name] - ml).to_frame("moved"))
        others = [x for x in self.estimators if x not in ("ml", name, *self.phi.index)]
        table = params.assign(ml=ml).loc[self.fits.slopes, list(dict.fromkeys(["ml", name]))]
        table = table.join(moved).join(params[others])
        if len(moved):
            sizes = moved["moved"].abs()
            notes.append(
                f"moved is the change from ml, in its standard errors: {sizes.mean():.2f} on "
                f"average, and the most for {sizes.idxmax()} ({sizes.max():.2f})."
            )
        if self.dropped and name == ADAPTIVE.name:
            notes.append(
                f"The data insist on {listed(self.insisted)}: the sub-model drops it, but its "
                "effect stays clear after shrinking."
                if self.insisted
                else "The data insist on none of the dropped columns."
            )
        if not self.has_intervals:
            notes.append("Intervals that hold in small samples need a refit, so none is shown.")
        elif name == ADAPTIVE.name and len(moved):
            own = self._own_interval(name)
            table = table.join(self.conf_int().loc[own]) if own.any() else table
            notes.append(OWN_INTERVALS if own.any() else ML_INTERVALS)
        return Summary.of("What shrinking did", facts, [table], notes, digits=4)

    def papers_summary(self) -> Summary:
        """Describe the papers' estimators: their definitions, coefficients and weights.

        Returns
        -------
        Summary
        """
        names = [name for name in self.distinct if name in ("ml", *self.phi.index)]
        facts = {name: self.descriptions[name] for name in names} | self._papers_facts()
        weights = self.phi[self.phi.index.isin(names)].to_frame().T.rename_axis("weight on sub")
        tables = [self.params[names], weights] if self.q else [self.params[names]]
        return Summary.of("The papers' estimators", facts, tables, [self._papers_note()])

    def _papers_facts(self) -> dict[str, object]:
        settings = self.settings
        rule = f" (rule {settings.d})" if isinstance(settings.d, str) else ""
        order = ", almost unbiased" * (settings.order == 2)
        verdict = "keeps" if self.phi["pretest"] else "rejects"
        pretest = f"{verdict} the sub-model ({self.fits.pretest.name} L = {self.statistic:.4f})"
        return {
            "convention": f"{settings.convention} (penalty: {settings.penalty}{order})",
            "d": f"{self.d:.5g}" + f", sub-model {self.d_sub:.5g}" * bool(self.q) + rule,
            "pretest's verdict": pretest if self.q else None,
            "rho of the sub-model": self.sub.rho if self.q else None,
        }

    def _papers_note(self) -> str:
        if not self.q:
            return (
                "With no sub-model, the papers' estimators all equal full, the plain Liu estimator."
            )
        if self.q < 3:
            return (
                f"With q = {self.q} < 3 restrictions Stein has nothing to do: stein and positive "
                "equal full, and no Stein dominance is guaranteed."
            )
        verdict, sign = ("guaranteed", ">=") if self.stein_dominates else ("not guaranteed", "<")
        return (
            f"Stein dominance on the kept coefficients is {verdict} for this design (at d = 1 "
            f"and known rho): tr/max eigenvalue = {self._stein_ratio():.3g} {sign} (q + 2)/2 = "
            f"{(self.q + 2) / 2:g}."
        )

    def _in_standard_errors(self, coefs: pd.DataFrame) -> pd.DataFrame:
        return coefs.div(self.full.std_errors, axis=0).loc[self.fits.slopes]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the slopes across estimators, in standard errors of ml.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        shown = self._in_standard_errors(self.params[self.distinct].assign(ml=self.full.params))
        return plots.coefficients(shown, critical_value(0.05, self.full.inference.df), ax)

    def plot_trace(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the full model's Liu slopes against d.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        fit, P, order = self.fits.full, self.fits.penalty, self.settings.order
        grid = np.linspace(min(self.d, 0), 1, 21)
        paths = {d: Liu.of(fit, P, d, order)(fit.coef)[0, 0] for d in grid}
        slopes = self._in_standard_errors(pd.DataFrame(paths, term_index(self.full.names)))
        return plots.liu_trace(slopes.T, self.d, ax)
