"""The reader's five questions, answered in plain words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..analysis.impacts import KINDS, per_deviation
from ..display.formats import number
from ..inputs.names import listed
from .findings import LEVEL, REFITS_UP_TO, Findings

CLEARLY_BETTER = 2.0  # points of AICc
COLLINEAR = 10.0  # variance inflation
OTHER_RHO = 0.5  # of its upper bound
SPELLED_OUT = 4  # effects; any others are only named


def _fitted(found: Findings) -> Iterator[str]:
    model = found.fit.model
    design, rule = model.design, (model.weights_rule or {}).get("w")
    formula = design.formula or f"{design.response} on {listed(design.names)}"
    if design.formula and model.lags and "lag(" not in formula:
        formula += f", with {listed(model.lags)}"
    if design.offset_argument:
        named = design.offset_argument
        formula += f", with the offset {named}" if isinstance(named, str) else ", with an offset"
    source = f" of {' and '.join(found.files)}" * bool(found.files)
    yield f"{model.title} model of {formula}, on {found.fit.n:,} sites{source}."
    if model.neighbours is not None:
        kind, _, size = (rule or "").lower().partition(":")
        neighbours = {
            "queen": "areas that share a border or a corner (queen contiguity)",
            "rook": "areas that share a border (rook contiguity)",
            "knn": f"the {size} nearest sites",
            "band": f"the sites within a distance of {size}",
        }.get(kind, "those of the weights given")
        mutual = (model.weights_rule or {}).get("symmetrize") and kind == "knn"
        yield f"Neighbours are {neighbours}{', made symmetric' * bool(mutual)}."


def _effects(found: Findings) -> pd.DataFrame:
    """By covariate and kind: the ``estimate`` of one step, with its ``lower`` and ``upper``."""
    fit, X, ends = found.fit, found.fit.model.X, ["estimate", "lower", "upper"]
    if fit.model.has_spillovers:
        impacts = found.impacts
        steps = per_deviation(fit.model, impacts.assign(step=1.0))["step"]
        tables = {f" ({x})": impacts[[x, f"{x}_lower", f"{x}_upper"]] for x in KINDS}
    else:
        bounds = fit.conf_int() if found.wild is None else found.wild
        tables = {"": bounds.assign(estimate=fit.params).loc[fit.problem.slopes, ends]}
        steps = X[tables[""].index].std(ddof=0)
    named = {kind: table.set_axis(ends, axis=1) for kind, table in tables.items()}
    effects = pd.concat(named, names=["kind", "covariate"]).reset_index()
    spreads = effects["covariate"].map(steps).astype(float)
    is_indicator = effects["covariate"].isin(X.columns[(X.isin([0, 1]) | X.isna()).all()])
    order = np.argsort(-(effects["estimate"] * spreads).abs(), kind="stable")
    effects[ends] = effects[ends].mul(spreads.mask(is_indicator, 1.0), axis=0)
    return effects.assign(clear=(effects["lower"] > 0) | (effects["upper"] < 0)).iloc[order]


def _covariates(found: Findings) -> Iterator[str]:
    model, effects = found.fit.model, _effects(found)
    if effects.empty:
        yield "The model has no covariates."
    clear = effects[effects["clear"]]
    names, ratio, phrases = clear["covariate"] + clear["kind"], model.sample.ratio, []
    for name, values in zip(names, clear.iloc[:SPELLED_OUT, 2:5].to_numpy(), strict=False):
        size, low, high = (number(x, 3) for x in (np.exp(values) if ratio else values))
        phrases.append(f"{name}, {size} ({low} to {high})")
    if phrases:
        what = ratio or f"change in {model.design.response}"
        wild = "wild bootstrap " * (found.wild is not None and not model.has_spillovers)
        yield (
            f"By maximum likelihood, the {what} for one standard deviation (of "
            f"an indicator, from 0 to 1), with its 95% {wild}interval: {'; '.join(phrases)}."
        )
        if found.unequal_variances and not wild:
            yield "These intervals assume equal variances, which the data do not have."
    if len(clear) > SPELLED_OUT:
        yield f"Also clear: {listed(names[SPELLED_OUT:])}."
    if len(unclear := effects["covariate"][~effects["covariate"].isin(clear["covariate"])]):
        yield f"No clear effect, given the others: {listed(unclear.sort_index().unique())}."


def _map(found: Findings) -> Iterator[str]:
    fit, moran = found.fit, found.diagnostics.moran
    if fit.has_profile:
        test, (low, high) = fit.lr_test(), fit.rho_conf_int()
        verdict = "Yes, there is" if test.pvalue < LEVEL else "Under this model, there may be no"
        yield (
            f"{verdict} spatial dependence beyond the covariates. rho is {fit.rho:.3g} "
            f"(95% interval {low:.3g} to {high:.3g}; {test.p_text})."
        )
    elif fit.sigma2 == 0:
        yield "No: beyond the covariates, the counts vary no more than chance."
    elif fit.rho is not None and fit.sigma2 is not None:
        yield (
            f"Beyond the covariates and chance, areas differ with a variance of {fit.sigma2:.3g}, "
            f"and rho, which ties neighbours, is {fit.rho:.3g}. This model has no test of either."
        )
    elif moran is None or moran["pvalue"].isna().all():
        yield "This model ignores the map. Give it weights, or fit a spatial model, to find out."
    else:
        pvalue = moran["pvalue"].min()
        verdict = "Yes: they are" if pvalue < LEVEL else "Not clearly: they may not be"
        yield (
            f"This model takes its errors to be independent. {verdict} correlated between "
            f"neighbours (Moran's I, p = {pvalue:.2g})."
        )
    if found.comparison is not None:
        aicc = found.comparison["aicc"]
        gains = (aicc.iloc[0] - aicc.iloc[1:]).sort_values(ascending=False)
        if len(better := gains[gains > CLEARLY_BETTER]):
            rivals = ", ".join(f"{name} (by {gain:.1f})" for name, gain in better.items())
            yield f"By AICc, these fit better than this model: {rivals}."
        else:
            yield "By AICc, neither OLS nor another spatial model fits clearly better."


def _shrinking(found: Findings) -> Iterator[str]:
    est = found.est
    if est is None or est.default == "ml":
        yield "Nothing was shrunk: these are the maximum likelihood estimates."
        return
    if found.validation is None:
        yield "That was not checked. Cross-validate (--cv 10) to find out."
    else:
        yield from found.validation.verdict()
    own, rho = est.rhos[est.default], found.fit.rho
    if (
        rho is not None
        and own != rho
        and abs(own - rho) > OTHER_RHO * (found.fit.rho_bounds or (0, 1))[1]
    ):
        yield (
            f"{est.default} also estimates rho afresh, as {own:.2g}, and that may be much of the "
            "difference."
        )
    if est.insisted:
        clear = _effects(found).query("clear")["covariate"].tolist()
        if insisted := [name for name in est.insisted if name in clear]:
            yield f"The sub-model drops {listed(insisted)}, but the data show a clear effect."


def _worries(found: Findings) -> Iterator[str]:
    fit, checks, est = found.fit, found.diagnostics, found.est
    if found.unequal_variances:
        assert checks.breusch_pagan is not None
        advice = "Go by the wild bootstrap's intervals for the coefficients."
        if found.wild is None:
            advice = f"Over {REFITS_UP_TO:,} areas, run bootstrap(wild=True) for the intervals."
        yield f"The variances are unequal (Breusch-Pagan, {checks.breusch_pagan.p_text}). {advice}"
    if checks.outliers is not None and len(checks.outliers):
        worst = abs(checks.outliers["studentised"].iloc[0])
        names = listed(found.named(checks.outliers.index))
        yield f"Outlying sites, by up to {worst:.1f} standard deviations, are {names}."
    if checks.influential is not None and len(checks.influential):
        names = listed(found.named(checks.influential.index))
        yield f"Sites that each move a slope by over a standard error are {names}."
    if len(inflated := checks.vif[checks.vif > COLLINEAR].sort_values(ascending=False)):
        yield f"Collinear, so that their own effects are hard to tell: {listed(inflated.index)}."
    if fit.has_profile and not fit.at_bound and fit.rho is not None:
        low, high = fit.rho_conf_int()
        if not low <= fit.rho <= high:
            fix = "; fit by REML" * ("reml" in fit.model.sample.methods)
            yield f"rho lies outside its own interval: with so few sites ML is biased{fix}."
    if fit.at_bound and fit.has_profile:
        yield "rho is on the end of its interval, so another model of the map may suit better."
    if fit.model.neighbours is not None and fit.model.neighbours.islands:
        yield f"Sites without a neighbour: {fit.model.neighbours.islands:,}."
    if unobserved := len(fit.model.design.y) - fit.n:
        yield (
            f"Sites with a missing value, which stay in the map: {unobserved:,}. If responses are "
            "missing because of their size, as suppressed counts are, the results are biased."
        )
    if est is not None and est.test is not None and est.test.pvalue < LEVEL:
        yield f"The data reject the sub-model ({est.test.p_text})."
    if found.validation is not None and found.validation.failed:
        yield f"Folds that could not be fitted, and are left out: {found.validation.failed:,}."


def reading(found: Findings) -> dict[str, str]:
    answers = {
        "What was fitted?": _fitted,
        "Which covariates matter?": _covariates,
        "Does the map matter?": _map,
        "Did shrinking help?": _shrinking,
        "What to worry about?": _worries,
    }
    return {
        question: " ".join(answer(found)) or "None of the checks found a problem."
        for question, answer in answers.items()
    }
