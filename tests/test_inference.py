"""The default tests and intervals: against dense formulas, and their levels on small maps."""

import numpy as np
import pytest
from helpers import Dense, collinear_columns, grid, small_problem, with_ones
from numpy.testing import assert_allclose
from scipy import optimize, stats

import spatial_liu as sl

pytestmark = pytest.mark.filterwarnings("ignore::spatial_liu.BoundaryWarning")
MODELS = {"car": sl.CAR, "error": sl.SpatialError}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("side", "p", "rho"), [(7, 30, 0.9), (17, 4, 0.95), (24, 4, 0.3)])
def test_covariance_and_rho_against_dense_reml(model, side, p, rho):
    y, Z, links = small_problem(side=side, p=p, rho=rho)
    fit, dense, X = MODELS[model](y, Z, links).fit(), Dense(links, model), with_ones(Z)
    nodes = np.linspace(*fit.rho_conf_int(1e-6), 2 * (200 if side < 20 else 20) + 1)[1::2]
    fits, b = [dense.at(each, y, X, reml=True) for each in nodes], fit.params.to_numpy()
    weights = np.exp([at["loglik"] - fits[len(fits) // 2]["loglik"] for at in fits])
    weights /= 1.02 - nodes
    terms = [at["s2"] * np.linalg.inv(at["C"]) + np.outer(at["b"] - b, at["b"] - b) for at in fits]
    expected = np.average(terms, 0, weights)[1:, 1:]
    scales = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    assert_allclose(fit.covariance.iloc[1:, 1:] / scales, expected / scales, atol=5e-3)
    assert_allclose(fit.pvalues, 2 * stats.t.sf(abs(b / fit.std_errors), len(y) - p - 1))
    assert_allclose(fit.conf_int(0.1).upper, b + stats.t.isf(0.05, len(y) - p - 1) * fit.std_errors)

    def loss(rho):
        return -dense.at(rho, y, X, reml=True)["loglik"]

    top = optimize.minimize_scalar(loss, bounds=(nodes[0], 1 - 1e-6), options={"xatol": 1e-8})
    assert fit.lr_test().statistic == pytest.approx(2 * (loss(0) - top.fun), abs=1e-3)
    assert 2 * (loss(fit.rho_conf_int()[0]) - top.fun) == pytest.approx(3.8415, abs=1e-3)
    asymptotic = fit.model.fit(cov_type="asymptotic")
    assert fit.params.equals(asymptotic.params)
    assert "rho by REML" in fit.summary()
    assert "REML" not in asymptotic.summary()


@pytest.mark.parametrize("model", MODELS)
def test_levels_with_35_columns_on_49_sites(model):
    rng, links, outcomes = np.random.default_rng(0), grid(7), []
    X, dense = collinear_columns(rng, 49, 35, 0.9), Dense(links, model)
    for _ in range(120):
        y = dense.draw(0.9, rng)
        fit, small = (MODELS[model](y, Z, links).fit() for Z in (X, X[:, :5]))
        (low, high), wrong = fit.rho_conf_int(), fit.pvalues < 0.05
        outcomes.append(
            [
                wrong[1:].mean(),
                not low <= 0.9 <= high,
                sl.lr_test(small, fit).pvalue < 0.05,
                wrong.iloc[0],
            ]
        )
    # The asymptotic ones err in a third of the samples or more.
    assert (np.mean(outcomes, axis=0) < 0.11).all()


def test_the_test_of_smooth_columns_holds_where_the_guarded_one_does_not():
    rng, links, pvalues = np.random.default_rng(0), grid(7), []
    north, east = np.indices((7, 7)).reshape(2, -1) - 3
    X, dense = (
        np.c_[rng.normal(size=49), north, east, north * east, north**2],
        Dense(links, "error"),
    )
    for _ in range(150):
        est = (
            sl.SpatialError(dense.draw(0.9, rng), X, links).fit().shrink(keep="x1", estimators="ml")
        )
        pvalues.append([est.test.pvalue, est.pvalue])
    printed, guarded = (np.array(pvalues) < 0.05).mean(axis=0)
    assert printed < 0.11 < 0.2 < guarded


def test_nested_ols_fits_get_the_exact_f_test():
    y, X, links = small_problem()
    small, large = sl.OLS(y, X[:, :2] + X[:, 2:4], offset=X[:, 5]).fit(), sl.OLS(y, X).fit()
    F = (small.sigma2 * 61 - large.sigma2 * 57) / 4 / large.sigma2
    assert sl.lr_test(large, small).pvalue == pytest.approx(stats.f.sf(F, 4, 57))
    error = sl.SpatialError(y, X, links).fit()
    both = stats.combine_pvalues([stats.f.sf(F, 4, 57), error.lr_test().pvalue]).pvalue
    assert sl.lr_test(small, error).pvalue == pytest.approx(both)


def test_aicc():
    y, X, links = small_problem(side=5, p=10)
    fit = sl.CAR(y, X, links).fit()
    table = sl.compare(fit, sl.CAR(y, X[:, :2], links).fit())
    assert table.aicc.iloc[0] == pytest.approx(-2 * fit.loglik + 2 * 13 * 25 / (25 - 13 - 1))
    assert_allclose(table.delta_aicc, table.aicc - table.aicc.min())


def test_residual_tests_hold_their_size_with_smooth_columns():
    rng, links, rejected = np.random.default_rng(0), grid(7), []
    X = np.column_stack([Dense(links, "error").draw(0.9, rng) for _ in range(12)])
    weights = rng.uniform(1, 9, 49)
    for _ in range(200):
        e = rng.normal(size=49)
        weighted = sl.OLS(e / weights**0.5, X, case_weights=weights).fit().diagnostics(links).moran
        tests = sl.OLS(X[:, 0] + e, X).fit().diagnostics(links).lm_tests
        rejected.append([weighted.pvalue["whitened"], *tests.pvalue])
    assert_allclose((np.array(rejected) < 0.1).mean(axis=0), 0.1, atol=0.06)
    assert weighted.pvalue[["trend", "conditional"]].isna().all()


def test_lagrange_p_values_tend_to_spregs():
    y, X, links = small_problem(side=40, rho=0.1)
    ours, theirs = (
        sl.OLS(y, X).fit(cov_type=kind).diagnostics(links).lm_tests
        for kind in ("small-sample", "asymptotic")
    )
    assert ours.statistic.equals(theirs.statistic)
    assert_allclose(ours.pvalue, theirs.pvalue, atol=0.04)


def test_a_spatial_models_residuals_get_no_p_value():
    checks = sl.CAR(*small_problem()).fit().diagnostics()
    assert checks.moran.pvalue.isna().all()
    assert "no valid test" in checks.summary()


def test_the_guarded_tests_second_term_decides_when_rho_absorbs_a_trend():
    rng, links, north = np.random.default_rng(2), grid(12), np.arange(144) // 12
    X = np.c_[rng.normal(size=144), north]
    y = X @ [1, 1] + rng.normal(size=144)
    fit = sl.CAR(y, X, links).fit()
    at = Dense(links, "car").at(fit.rho, y, with_ones(X))
    wald = at["b"][2] ** 2 / (at["s2"] * np.linalg.inv(at["C"])[2, 2])
    assert fit.shrink(drop="x2").statistic == pytest.approx((141 / 144) ** 2 * wald)


def test_rho_and_columns_together_are_tested_by_fishers_method():
    y, X, links = small_problem(rho=0.3)
    small, large = sl.OLS(y, X[:, :2]).fit(), sl.SpatialError(y, X, links).fit()
    parts = [large.lr_test().pvalue, sl.lr_test(small, sl.OLS(y, X).fit()).pvalue]
    assert sl.lr_test(small, large).pvalue == pytest.approx(stats.combine_pvalues(parts).pvalue)


@pytest.mark.parametrize("kind", MODELS)
def test_the_mean_levels_interval_holds_95_percent_of_its_law(kind):
    y, Z, links = small_problem(side=7, p=6, rho=0.8)
    Z = Z - Z.mean(axis=0)
    fit, dense = MODELS[kind](y, Z, links).fit(), Dense(links, kind)
    nodes = np.linspace(*fit.rho_bounds, 2001)[1::2]
    fits = [dense.at(each, y, with_ones(Z), reml=True) for each in nodes]
    weights = np.exp([at["loglik"] - fit.loglik for at in fits]) / (1.02 - nodes)
    laws = stats.norm(
        [at["b"][0] - fit.params.iloc[0] for at in fits],
        [np.sqrt(at["s2"] * np.linalg.inv(at["C"])[0, 0]) for at in fits],
    )
    half = 1.96 * fit.std_errors.iloc[0]
    assert np.average(laws.cdf(half) - laws.cdf(-half), 0, weights) == pytest.approx(0.95, abs=2e-3)


def test_ordinary_sites_are_seldom_outliers_among_many_columns():
    rng, links = np.random.default_rng(0), grid(7)
    X = collinear_columns(rng, 49, 35, 0.9)
    fits = [sl.SpatialError(rng.normal(size=49), X, links).fit() for _ in range(100)]
    # At ML's rho, a quarter of these maps have one.
    assert np.mean([len(fit.diagnostics().outliers) > 0 for fit in fits]) < 0.11


@pytest.mark.parametrize("wild", [False, True])
def test_a_bootstraps_interval_allows_for_the_doubt_about_rho(wild):
    links, rng = grid(7), np.random.default_rng(3)
    X = np.c_[np.indices((7, 7)).reshape(2, -1).T, rng.normal(size=49)]
    model = sl.SpatialError(Dense(links, "error").draw(0.8, rng), X, links)
    fits = [model.fit(cov_type=kind) for kind in ("small-sample", "asymptotic")]
    studies = [fit.shrink(estimators="ml").bootstrap(400, seed=1, wild=wild) for fit in fits]
    own, ours, plain = (x.conf_int().diff(axis=1).upper[["x1", "x2"]] for x in (fits[0], *studies))
    share = studies[0].std_errors["ml"] / fits[1].std_errors * np.sqrt(45 / 49) if wild else 1
    assert_allclose(ours, (own * np.minimum(share, 1)).dropna())
    assert (plain < 0.8 * own).all()


def test_the_summary_names_the_columns_that_doubt_about_rho_widens():
    rng, links = np.random.default_rng(0), grid(7)
    X = np.c_[rng.normal(size=49), np.arange(49) // 7]
    fit = sl.CAR(rng.normal(size=49), X, links, style="leroux").fit()
    assert "makes the errors of x2 up to" in " ".join(fit.summary().split())
    assert "Doubt" not in fit.model.fit(cov_type="asymptotic").summary()
