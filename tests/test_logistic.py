import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import (
    EIGHT,
    collinear_columns,
    dense_estimators,
    dense_liu,
    dense_penalty,
    dense_wald,
    with_ones,
)
from numpy.testing import assert_allclose
from scipy import special, stats

import spatial_liu as sl

DROP, H = ["x3", "x4", "x5"], np.eye(6)[3:]


def data(n=200, level=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = collinear_columns(rng, n, 5)
    return 1.0 * (rng.random(n) < special.expit(level + X[:, 0] - X[:, 1])), X


@pytest.mark.parametrize("level", [0, -5])
def test_agrees_with_statsmodels(level):
    y, X = data(2000, level)
    offset, counts = np.linspace(20, 22, 2000), 1 + np.arange(2000) % 3
    fit = sl.Logit(np.where(y, "yes", "no"), X, offset=offset, case_weights=counts).fit(
        cov_type="asymptotic"
    )
    peer = sm.GLM(y, with_ones(X), sm.families.Binomial(), offset=offset, freq_weights=counts).fit(
        start_params=[-21, 0, 0, 0, 0, 0], tol=1e-12
    )
    assert_allclose(fit.params, peer.params, rtol=1e-8)
    assert_allclose(fit.std_errors, peer.bse, rtol=1e-6)
    assert (fit.loglik, fit.aic) == pytest.approx((peer.llf, peer.aic), abs=1e-8)
    assert_allclose(fit.residuals("whitened"), peer.resid_pearson * np.sqrt(counts), rtol=1e-6)
    assert_allclose(
        fit.predict_interval()[["lower", "upper"]],
        peer.get_prediction(with_ones(X), offset=offset).conf_int(),
        rtol=1e-5,
    )


@pytest.mark.parametrize("convention", ["default", "paper"])
def test_almost_unbiased_family_against_dense_formulas(convention):
    y, Z = data()
    X, est = (
        with_ones(Z),
        sl.Logit(y, Z).fit().shrink(drop=DROP, almost_unbiased=True, convention=convention),
    )
    peer = sm.Logit(y, X).fit(disp=0)
    b, V = peer.params, peer.cov_params()
    C, kept = np.linalg.inv(V), np.arange(6) < 3
    P = np.eye(6) if convention == "paper" else dense_penalty(C, 200, kept)
    full, d = dense_liu(b, C, P, 1, np.eye(6), "opt", 2)
    if convention == "paper":
        b_sub = b - V @ H.T @ np.linalg.solve(H @ V @ H.T, H @ b)
        sub = dense_liu(b_sub, C, P, 1, np.eye(6), d, 2)[0]
    else:
        refit = sm.Logit(y, X[:, kept]).fit(disp=0)
        b_sub, C_sub = (
            np.r_[refit.params, 0, 0, 0],
            X.T * refit.predict() * (1 - refit.predict()) @ X,
        )
        sub = dense_liu(
            b_sub, C_sub, dense_penalty(C_sub, 200, kept), 1, np.eye(6)[:, kept], "opt", 2
        )[0]
    L = dense_wald(b, C, 1, H, 0)
    assert_allclose(
        est.params[EIGHT],
        dense_estimators(full, sub, b, b_sub, V, P, H, L, stats.chi2.sf(L, 3)),
        atol=1e-6,
    )


def test_a_general_restriction_is_refitted():
    y, X = data()
    peer = sm.GLM(y, with_ones(X), sm.families.Binomial()).fit_constrained("x1 + x2 = 1")
    assert_allclose(
        sl.Logit(y, X).fit().shrink(restrict="x1 + x2 = 1").sub.params, peer.params, atol=1e-6
    )


def test_separation_names_its_column():
    y, X = data()
    with pytest.raises(sl.SeparationError, match=r"separation: .*x2"):
        sl.Logit(X[:, 1] > 0.3, X).fit()
    with pytest.raises(sl.SeparationError, match="separation: x6 can"):
        sl.Logit(y, np.c_[X, y * (np.arange(200) < 20)]).fit()


def test_a_batch_equals_a_loop():
    y, X = data()
    fit = sl.Logit(y, X).fit()
    generator, beta = (
        fit.model.sample.generator(fit.estimate, "drawn"),
        fit.params.to_numpy(),
    )
    noise = generator.noise(np.random.default_rng(0), 8)
    problem = generator.problem(noise, beta)
    batch = fit.shrink(select="aic")._procedure(True).run(problem, 8)
    brier = generator.mean_loss(noise, beta, batch.coefs, batch.rhos, True)
    for k, drawn in enumerate(problem.y[0]):
        est = sl.Logit(drawn, X).fit().shrink(select="aic")
        assert_allclose(batch.coefs[k].T, est.params, atol=1e-6)
        assert brier[k, -1] == pytest.approx(((drawn - est.predict()) ** 2).mean())


def test_separated_replicates_are_counted_and_reported():
    y, X = data(22, seed=3)
    with pytest.warns(sl.FailedReplicatesWarning):
        boot = sl.Logit(y, X).fit().shrink(drop=DROP).bootstrap(300, seed=1)
    assert 0 < boot.failed == 300 - len(boot.draws())
    assert f"{boot.failed} of 300 replicates" in boot.summary()
    assert np.isfinite(boot.table.rmspe).all()


def test_the_heart_papers_table(extra_data):
    example = runpy.run_path(Path(__file__).parents[1] / "examples" / "heart.py")
    published = [
        [120.1662, 132.2195, 136.0768, 138.0744, 138.3248, 135.6160],
        [114.3332, 127.1294, 131.2303, 133.3549, 133.6213, 130.7096],
        [114.3332, 127.1294, 131.2303, 133.3549, 133.6213, 130.7096],
        [114.3498, 127.1451, 131.2457, 133.3702, 133.6365, 130.7252],
        [114.4550, 127.2421, 131.3400, 133.4631, 133.7292, 130.8204],
        [115.4537, 128.1537, 132.2234, 134.3318, 134.5961, 131.7128],
        [116.7602, 129.2675, 133.2735, 135.3485, 135.6087, 132.7791],
        [116.7241, 129.2121, 133.2118, 135.2836, 135.5434, 132.7184],
    ]
    assert_allclose(
        example["table_one"](pd.read_csv(extra_data / "saheart.csv"), 60), published, atol=0.5
    )


def test_case_weights_are_repeated_rows():
    (y, X), times = data(60), np.random.default_rng(1).integers(1, 20, 60)
    weighted = sl.Logit(y, X, case_weights=times).fit()
    repeated = sl.Logit(y.repeat(times), X.repeat(times, axis=0)).fit()
    assert_allclose(weighted.table, repeated.table, rtol=1e-6)
    assert (weighted.bic, weighted.aicc) == pytest.approx((repeated.bic, repeated.aicc))
    ours, theirs = (fit.shrink(drop=DROP) for fit in (weighted, repeated))
    assert_allclose(ours.params, theirs.params, atol=1e-6)
    assert_allclose(ours.bootstrap(400, seed=1).std_errors["ml"], repeated.std_errors, rtol=0.15)


def test_the_default_test_is_raos_and_errors_pay_for_the_columns():
    y, X = data(80)
    fit, small = sl.Logit(y, X).fit(), sm.GLM(y, with_ones(X[:, :2]), sm.families.Binomial()).fit()
    statistic, pvalue = np.hstack(tuple(small.score_test(exog_extra=X[:, 2:]))[:2])
    test = fit.shrink(drop=DROP).test
    assert (test.statistic, test.pvalue) == pytest.approx((statistic, pvalue), rel=1e-5)
    V, chances = fit.model.fit(cov_type="asymptotic").covariance.to_numpy(), fit.predict()
    hats = chances * (1 - chances) * (with_ones(X) @ V * with_ones(X)).sum(axis=1)
    bias, slopes = V @ with_ones(X).T @ (hats * (chances - 0.5)) / 3, fit.params[1:]
    real = 1 - 6 / (slopes @ np.linalg.solve(V[1:, 1:], slopes))
    assert_allclose(fit.covariance, V * 80 / 78 + real * np.outer(bias, bias), rtol=1e-6)


def test_strong_slopes_among_many_columns_are_covered():
    rng = np.random.default_rng(0)
    X, beta = rng.normal(size=(300, 40)), 1.0 * (np.arange(40) < 5)
    fits = [sl.Logit(rng.random(300) < special.expit(X @ beta), X).fit() for _ in range(150)]
    # Without the bias it is 85%.
    assert np.mean([abs(x.params - 1)[1:6] < 1.96 * x.std_errors[1:6] for x in fits]) > 0.92


def test_weights_a_million_apart_are_not_separation():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, times = rng.lognormal(0, 2, (200, 3)), 10 ** rng.uniform(0, 6, 200)
        y = rng.random(200) < special.expit(X @ [0.5, -0.5, 0.1] + 3 * rng.normal(size=200))
        fit = sl.Logit(y, X, case_weights=times).fit()
        assert_allclose(
            fit.covariance @ ((times * (y - fit.predict())) @ with_ones(X)) / fit.std_errors,
            0,
            atol=1e-4,
        )


def test_refits_from_the_fit_equal_fits_from_scratch_on_many_rows():
    y, X = data(5000)
    est = sl.Logit(y, X).fit().shrink(drop=DROP)
    generator = est.fit.model.sample.generator(est.fit.estimate, "drawn")
    noise, truth = generator.noise(np.random.default_rng(0), 3), est.fit.params.to_numpy()
    batch, responses = generator.problem(noise, truth), generator.responses(noise, truth)
    warm = batch.fit(est.fit.estimate)
    theirs = [sm.Logit(each, with_ones(X)).fit(disp=0) for each in responses.T]
    assert_allclose(warm.coef[0], [fit.params for fit in theirs], atol=1e-8)
    assert_allclose(
        batch.information(warm)[0], [-x.model.hessian(x.params) for x in theirs], atol=1e-3
    )
    losses = generator.mean_loss(None, truth, warm.coef[0][:, None], None, False)
    assert_allclose(losses[:, 0], [np.mean((y - fit.predict()) ** 2) for fit in theirs])
