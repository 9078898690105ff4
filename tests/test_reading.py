"""Each sentence of the report appears on data that call for it, and on no others."""

import re
from functools import cache

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from bs4 import BeautifulSoup
from helpers import Dense, grid
from numpy.testing import assert_allclose

import spatial_liu as sl
from spatial_liu.report import findings
from spatial_liu.report.findings import Findings
from spatial_liu.report.reading import reading

pytestmark = pytest.mark.filterwarnings(
    "ignore::spatial_liu.BoundaryWarning", "ignore::spatial_liu.FailedReplicatesWarning"
)
SIDE, FORMULA, SEED = 10, "y ~ a + b", 5


def areas(rho=0.0, seed=3):
    rng, n = np.random.default_rng(seed), SIDE**2
    north, east = np.divmod(np.arange(n), SIDE)
    data = geopandas.GeoDataFrame(
        rng.normal(size=(n, 12)),
        columns=list("abcdefghijkl"),
        geometry=shapely.box(east, north, east + 1, north + 1),
    )
    noise = Dense(grid(SIDE), "error").draw(rho, rng)
    return data.assign(y=2 * data.a + noise, noise=noise, name=[f"Area{k}" for k in range(n)])


def changed(data, column, row, value):
    data.loc[row, column] = value
    return data


def found(
    data=None,
    formula=FORMULA,
    model=sl.SpatialError,
    *,
    shrink=None,
    cv=None,
    method="ml",
    **options,
):
    fit = model.from_formula(formula, areas() if data is None else data, **options).fit(method)
    est = None if shrink is None else fit.shrink(**shrink)
    return Findings(fit, est, None, cv and est.cross_validate(**{"repeats": 2, "seed": 1} | cv))


def counts(spread):
    data = areas(0.8)
    means = np.exp(3 + 0.3 * data.a + spread * data.noise)
    y = np.random.default_rng(0).poisson(means) if spread else means.round()
    return found(data.assign(y=y), model=sl.PoissonCAR)


def alone_in_a_fold():
    data = areas().assign(rare=lambda x: 1.0 * (x.index < 2), fold=lambda x: x.index // 20)
    return found(data, "y ~ a + rare", shrink={}, cv={"groups": "fold", "repeats": None})


MANY = "y ~ " + " + ".join("abcdefghijkl")
PEERS = {"estimators": ["adaptive", "ridge", "lasso"]}
CASES = {
    "plain": found,
    "dependent": lambda: found(areas(0.8), w="rook"),
    "ols": lambda: found(model=sl.OLS),
    "ols, weights": lambda: found(model=sl.OLS, w="knn:4"),
    "ols, dependent": lambda: found(areas(0.8), model=sl.OLS, w="band:1.5"),
    "matrix": lambda: found(w=grid(SIDE)),
    "mean": lambda: found(formula="y ~ 1"),
    "all matter": lambda: found(areas().eval("y = y + b + c + d + e"), "y ~ a + b + c + d + e"),
    "durbin": lambda: found(model=sl.SpatialLag, durbin=True),
    "unequal": lambda: found(areas().eval("y = a + noise * exp(0.6 * b)")),
    "outlier": lambda: found(changed(areas(), "y", 44, 9.0)),
    "lever": lambda: found(changed(changed(areas(), "b", 7, 12.0), "y", 7, 12.0)),
    "collinear": lambda: found(areas().eval("b = a + 0.1 * b")),
    "bound": lambda: found(
        areas().assign(y=lambda x: x.index // SIDE + 0.1 * x.noise), method="reml"
    ),
    "island": lambda: found(changed(areas(), "geometry", 0, shapely.box(-5, -5, -4, -4))),
    "gap": lambda: found(changed(areas(), "y", 5, np.nan)),
    "even counts": lambda: counts(0.0),
    "counts": lambda: counts(0.4),
    "unchecked": lambda: found(shrink={"drop": "b"}),
    "wrong sub-model": lambda: found(shrink={"drop": "a"}, cv={"folds": 5}),
    "helped": lambda: found(areas()[:20], MANY, sl.OLS, shrink={}, cv=PEERS | {"repeats": 10}),
    "hurt": lambda: found(shrink={"drop": "a", "estimators": "sub"}, cv={"folds": 5}),
    "failed fold": alone_in_a_fold,
    "offset": lambda: found(offset="c", w="knn:4", symmetrize=True),
    "unequal lag": lambda: found(areas().eval("y = a + noise * exp(0.6 * b)"), model=sl.SpatialLag),
    "few sites": lambda: found(areas(0.8, seed=SEED)[:30], MANY, shrink={}),
}
# A sentence, a case that should print it, and one that should not.
SENTENCES = [
    ("Spatial error model of y ~ a + b, on 100 sites", "plain", "gap"),
    ("queen contiguity", "plain", "dependent"),
    ("rook contiguity", "dependent", "plain"),
    ("the 4 nearest sites", "ols, weights", "ols"),
    ("within a distance of 1.5", "ols, dependent", "plain"),
    ("those of the weights given", "matrix", "plain"),
    ("with lag(a), lag(b)", "durbin", "plain"),
    ("has no covariates", "mean", "plain"),
    ("95% interval: a, ", "plain", "mean"),
    ("95% wild bootstrap interval", "unequal", "plain"),
    ("a (direct)", "durbin", "plain"),
    ("the rate ratio for", "counts", "plain"),
    ("Also clear", "all matter", "plain"),
    ("No clear effect, given the others: b.", "plain", "all matter"),
    ("Yes, there is spatial dependence", "dependent", "plain"),
    ("there may be no spatial dependence", "plain", "dependent"),
    ("vary no more than chance", "even counts", "counts"),
    ("areas differ with a variance", "counts", "even counts"),
    ("ignores the map", "ols", "ols, weights"),
    ("Yes: they are correlated", "ols, dependent", "ols, weights"),
    ("they may not be correlated", "ols, weights", "ols, dependent"),
    ("fit better than this model", "ols, dependent", "ols, weights"),
    ("nor another spatial model fits clearly better", "ols, weights", "ols, dependent"),
    ("Nothing was shrunk", "plain", "unchecked"),
    ("That was not checked", "unchecked", "hurt"),
    ("shrinking helped", "helped", "hurt"),
    ("shrinking hurt", "hurt", "helped"),
    ("That is within noise", "wrong sub-model", "helped"),
    ("than ridge's", "helped", "hurt"),
    ("chosen before seeing the data", "hurt", "helped"),
    ("drops a, but the data show", "wrong sub-model", "unchecked"),
    ("The variances are unequal", "unequal", "plain"),
    ("standard deviations, are Area44 (44)", "outlier", "plain"),
    ("over a standard error are Area7 (7)", "lever", "plain"),
    ("Collinear", "collinear", "plain"),
    ("on the end of its interval", "bound", "plain"),
    ("without a neighbour: 1", "island", "plain"),
    ("which stay in the map: 1", "gap", "plain"),
    ("reject the sub-model", "wrong sub-model", "unchecked"),
    ("Folds that could not be fitted, and are left out: 1", "failed fold", "hurt"),
    ("with the offset c", "offset", "plain"),
    ("made symmetric", "offset", "ols, weights"),
    ("assume equal variances", "unequal lag", "unequal"),
    ("outside its own interval: with so few sites ML is biased; fit by", "few sites", "dependent"),
    ("also estimates rho afresh", "few sites", "unchecked"),
    ("None of the checks found a problem", "plain", "gap"),
]


@cache
def text(case):
    return " ".join(reading(CASES[case]()).values())


@pytest.mark.parametrize(("sentence", "present", "absent"), SENTENCES)
def test_a_sentence_appears_only_where_it_is_true(sentence, present, absent):
    assert sentence in text(present)
    assert sentence not in text(absent)


def test_effects_are_for_a_standard_deviation_or_an_indicator():
    data = areas().assign(on=lambda x: 1.0 * (x.b > 0)).eval("y = y + 5 * on\na = 100 * a")
    report = found(data, "y ~ a + on", sl.OLS)
    sizes = dict(re.findall(r"(\w+), ([\d.]+) \(", reading(report)["Which covariates matter?"]))
    wanted = report.fit.params[["on", "a"]] * [1, data.a.std(ddof=0)]
    assert_allclose(pd.Series(sizes).astype(float), wanted, rtol=5e-3)


def test_a_ratio_and_the_wild_intervals_are_those_of_the_fit():
    report = CASES["counts"]()
    ratio = np.exp(report.fit.params["a"] * areas().a.std(ddof=0))
    assert f"a, {ratio:.2f} (" in text("counts")
    report = CASES["unequal"]()
    wild = report.fit.shrink(estimators="ml").bootstrap(2000, seed=1, wild=True).conf_int()
    assert_allclose(report.coefficients[["wild_lower", "wild_upper"]], wild)


def test_a_kept_slope_with_a_near_copy_is_still_covered():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 4))
    X[:, 3] = X[:, 0] + 0.02 * X[:, 3]
    for _ in range(10):
        fit = sl.OLS(12 * (X[:, 0] - X[:, 3]) + rng.normal(size=40), X).fit()
        own, least = fit.shrink(drop="x4").conf_int(), fit.conf_int(0.075)
        assert ((own.lower <= least.lower + 1e-9) & (own.upper >= least.upper - 1e-9)).all()


def test_a_large_map_is_told_how_to_get_the_wild_intervals(monkeypatch):
    monkeypatch.setattr(findings, "REFITS_UP_TO", 50)
    words = " ".join(reading(CASES["unequal"]()).values())
    assert "run bootstrap(wild=True)" in words
    assert "AICc" not in words
    assert "run bootstrap" not in text("unequal")


def test_the_other_models_are_those_that_a_user_would_fit():
    data, options = areas(0.5), {"durbin": ["a"], "case_weights": np.linspace(1, 3, 100)}
    table = found(data, **options).comparison
    for label, model, style in [("OLS", sl.OLS, {}), ("Leroux CAR", sl.CAR, {"style": "leroux"})]:
        fit = model.from_formula(FORMULA, data, **options, **style).fit()
        assert table.loc[label, "aicc"] == pytest.approx(fit.aicc)


def test_the_pages_code_repeats_the_analysis(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    areas().set_crs(3857).to_file("areas.gpkg")
    fit = sl.CAR.from_formula(MANY, sl.read_data("areas.gpkg"), "rook", id="name").fit("reml")
    est = fit.shrink(keep=["a", "b"], estimators=["ml", "adaptive"])
    studies = {"bootstrap": est.bootstrap(20), "cross_validation": est.cross_validate(3, repeats=1)}
    page = BeautifulSoup(sl.write_report(est, "first", **studies).read_text("utf-8"), "html.parser")
    assert "of areas.gpkg" in page.select_one(".reading").text
    exec(page.pre.text, {})
    for path in (tmp_path / "first").glob("*.csv"):
        assert path.read_text() == (tmp_path / "report" / path.name).read_text()
    assert (tmp_path / "first" / "coefficients.tex").read_text().startswith(est.to_latex()[:16])
    table = pd.read_csv("first/coefficients.csv", index_col=0)
    assert_allclose(table[est.table.columns], est.table)


def test_the_table_and_the_intervals_of_a_shrunken_fit():
    fit = sl.CAR.from_formula(MANY, areas().eval("c = a + 0.3 * c")).fit()
    est = fit.shrink(keep=["a", "b"])
    assert_allclose(est.table[["lower", "upper"]], fit.conf_int())
    assert_allclose(est.table[["ml", "adaptive"]], est.params[["ml", "adaptive"]])
    own, ml = (x.upper - x.lower for x in (est.conf_int("adaptive"), est.conf_int("ml")))
    assert 0.9 * ml["a"] < own["a"] < 0.97 * ml["a"]
    assert_allclose(own.drop(["a", "b"]), ml.drop(["a", "b"]))
    assert "adaptive's 95% intervals" in " ".join(est.summary().split())
    for other in (fit.shrink(), fit.shrink(select="bic")):
        assert other.conf_int().equals(fit.conf_int())
        assert "Report ml's intervals" in other.summary()
    with pytest.raises(sl.InputError, match="no interval"):
        est.conf_int("stein")


def test_fits_side_by_side():
    data = areas(0.7)
    ols = sl.OLS.from_formula("y ~ a", data).fit()
    car = sl.CAR.from_formula(FORMULA, data).fit()
    table = sl.side_by_side(ols, car, shrunk=car.shrink(drop="b"))
    assert table.columns.tolist() == ["OLS", "CAR", "shrunk"]
    assert table.loc[("a", "std_error"), "CAR"] == car.std_errors["a"]
    assert np.isnan(table.loc[("b", "estimate"), "OLS"])
    facts = table.xs("", level="statistic")
    assert facts["CAR"][:4].tolist() == [100, car.rho, car.r_squared, car.aic]
    study = car.shrink(estimators="ml").cross_validate(repeats=50, seed=1)
    assert facts.loc["CV error", "CAR"] == pytest.approx(study.table.rmspe["ml"])
    assert facts.loc["CV error", "CAR"] < facts.loc["CV error", "OLS"]
    assert "n &  & 100 & 100 & 100" in sl.format_table(table, "latex", digits=2)
