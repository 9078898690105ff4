"""Prediction, cross-validation and the bootstrap's own outputs."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import Dense, grid, small_problem, with_ones
from numpy.testing import assert_allclose

import spatial_liu as sl

MODELS = {"car": sl.CAR, "error": sl.SpatialError}


@pytest.mark.parametrize("model", MODELS)
def test_against_dense_conditioning(model):
    y, Z, links = small_problem()
    y[[0, 1, 2, 9, 10, 30, 45, 47]] = np.nan
    fit, X = MODELS[model](y, Z, links).fit(cov_type="asymptotic"), with_ones(Z)
    at = Dense(links, model).at(fit.rho, y, X)
    V, cov_b = np.linalg.inv(Dense(links, model).precision(fit.rho)), np.linalg.inv(at["C"])
    found = fit.predict_interval()
    for site in range(64):
        given = ~np.isnan(y) & (np.arange(64) != site)
        gain = np.linalg.solve(V[np.ix_(given, given)], V[given, site])
        load = X[site] - gain @ X[given]
        variance = V[site, site] - gain @ V[given, site] + load @ cov_b @ load
        assert found.prediction[site] == pytest.approx(load @ at["b"] + gain @ y[given])
        assert found.std_error[site] ** 2 == pytest.approx(at["s2"] * variance)
    trend = at["s2"] * np.diag(V + X @ cov_b @ X.T)
    assert_allclose(fit.predict_interval(kind="trend").std_error ** 2, trend, rtol=1e-6)
    assert (fit.residuals("whitened") ** 2).sum() == pytest.approx(56 * fit.sigma2)
    assert fit.residuals().isna().tolist() == np.isnan(y).tolist()


def test_ols_intervals_for_new_rows_agree_with_statsmodels():
    y, X, _ = small_problem()
    peer = sm.OLS(y, with_ones(X)).fit().get_prediction(with_ones(2 * X[:5])).conf_int(obs=True)
    assert_allclose(sl.OLS(y, X).fit().predict_interval(2 * X[:5])[["lower", "upper"]], peer)


@pytest.mark.parametrize("model", MODELS)
def test_intervals_cover(model):
    rng, links, covered = np.random.default_rng(0), grid(12), []
    dense = Dense(links, model)
    for _ in range(100):
        X, hidden = rng.normal(size=(144, 5)), rng.random(144) < 0.2
        y = X[:, 0] + 0.1 * X[:, 2] + dense.draw(0.8, rng)
        fit = MODELS[model](np.where(hidden, np.nan, y), X, links).fit()
        intervals = (
            fit.predict_interval(),
            fit.predict_interval(kind="trend"),
            fit.shrink(keep="x1").predict_interval(),
        )
        covered.append(np.column_stack([(x.lower < y) & (y < x.upper) for x in intervals])[hidden])
    assert_allclose(np.vstack(covered).mean(0), 0.95, atol=0.02)


def test_predictions_keep_the_index_and_follow_new_rows(tracts):
    data = tracts.set_index("poltract")
    data.loc["0002", "CRIM"] = np.nan
    est = (
        sl.CAR.from_formula(sl.BOSTON_FORMULA, data, missing="drop", offset="NOX")
        .fit()
        .shrink(drop="ZN")
    )
    assert est.predict().index.equals(data.index)
    assert est.predict().isna().tolist() == (data.index == "0002").tolist()
    assert_allclose(est.predict(data.tail(3)), est.predict(kind="trend").tail(3))
    with pytest.raises(sl.InputError, match="not in the graph"):
        est.predict(data.tail(3), kind="conditional")


@pytest.mark.parametrize("model", [sl.CAR, sl.SpatialError, sl.OLS, sl.Logit])
def test_cross_validation_equals_refitting_with_missing_responses(model):
    y, X, links = small_problem(side=11)
    y = 1.0 * (y + X[::-1, 0] > 2) if model is sl.Logit else y
    y[::9] = np.nan
    graph = [links] * (model in MODELS.values())
    result = model(y, X, *graph).fit().shrink(select="aic").cross_validate(3, repeats=1, seed=1)
    assert result.table.reselected.all()
    for fold in range(3):
        held_out = result.folds == fold
        est = model(np.where(held_out, np.nan, y), X, *graph).fit().shrink(select="aic")
        assert result.fits.dropped[fold] == est.dropped
        for name in ("ml", "sub", "balanced"):
            assert_allclose(
                result.predictions[name][held_out], est.predict(estimator=name)[held_out], atol=1e-6
            )
    squares = result.predictions.sub(y, axis=0) ** 2
    assert_allclose(result.table.rmspe, squares.mean() ** 0.5)
    gaps = (squares["sub"] - squares["ml"]).groupby(result.folds).mean().dropna()
    assert result.table.difference_se["sub"] == pytest.approx(
        gaps.sem() / 2 / result.table.rmspe["ml"], rel=0.3
    )


def test_groups_and_blocks(boston, tracts):
    est, sides = boston.shrink(drop="ZN"), tracts.TOWN.str.len() % 3
    assert est.cross_validate(groups=sides[::-1]).folds.tolist() == pd.factorize(sides)[0].tolist()
    y, X, links = small_problem(side=20)
    for result, graph in [
        (est, boston.model.neighbours.matrix),
        (sl.CAR(y, X, links).fit().shrink(), links),
    ]:
        folds, (i, j) = result.cross_validate(5, blocks=True).folds.to_numpy(), graph.nonzero()
        assert np.ptp(np.bincount(folds)) <= 1
        assert (folds[i] == folds[j]).mean() > 0.75
    with pytest.raises(sl.InputError, match="one value"):
        est.cross_validate(groups=0 * sides)


def test_a_fold_that_cannot_be_fitted_is_reported():
    y, X, links = small_problem()
    est = sl.CAR(y, np.c_[X, np.arange(64) == 5], links).fit().shrink(drop="x6")
    with pytest.warns(sl.FailedReplicatesWarning, match="1 of 4 folds.*x7 is constant"):
        result = est.cross_validate(4, repeats=1, seed=1)
    assert result.failed == 1
    assert result.predictions["ml"].isna().sum() == 16


def test_the_reading_tells_gain_noise_and_loss_apart(boston):
    y, X, links = small_problem(side=7, p=30)
    assert (
        "shrinking helped"
        in sl.CAR(y, X, links).fit().shrink(keep=["x1", "x2"]).cross_validate(seed=1).reading()[0]
    )
    assert "within noise" in boston.shrink(drop="ZN").cross_validate(5, seed=1).reading()[0]
    hurt = sl.CAR(*small_problem()).fit().shrink(d=-20, estimators="full").cross_validate(seed=1)
    assert "shrinking hurt" in hurt.reading()[0]


def test_bootstrap_errors_intervals_and_seeds(boston, boston_bic, capsys):
    boot = boston_bic.bootstrap(1200, reselect=False)
    assert capsys.readouterr() == ("", "")
    assert boot.table.equals(
        boston_bic.bootstrap(1200, seed=boot.seed, n_jobs=2, progress=True, reselect=False).table
    )
    assert "1200" in capsys.readouterr().err
    boot, boston = (
        boston_bic.bootstrap(2000, seed=1, reselect=False),
        boston.model.fit(cov_type="asymptotic"),
    )
    assert_allclose(boot.std_errors["ml"], boston.std_errors, rtol=0.1)
    assert_allclose(
        (boot.conf_int() - boston.conf_int()).div(boston.std_errors, axis=0), 0, atol=0.5
    )
    with pytest.warns(sl.CoverageWarning):
        boot.conf_int(estimator="balanced")


def test_reselection_is_recorded_and_costs_efficiency(boston, boston_bic):
    fixed, again = (boston_bic.bootstrap(100, seed=1, reselect=flag) for flag in (False, True))
    assert again.table.reselected.all()
    assert not fixed.table.reselected.any()
    assert again.table.efficiency["sub"] < fixed.table.efficiency["sub"]
    assert_allclose(again.draws("ml"), fixed.draws("ml"), rtol=1e-5)
    with pytest.raises(sl.InputError, match="select="):
        boston.shrink(drop="ZN").bootstrap(10, reselect=True)


def test_the_bootstrap_selects_again_by_default():
    est = sl.CAR(*small_problem()).fit().shrink(select="bic", estimators=["ml", "sub"])
    default = est.bootstrap(50, seed=1)
    assert default.table.equals(est.bootstrap(50, seed=1, reselect=True).table)
    assert (default.std_errors["sub"] > 0).all()
    assert est.simulate(0, reps=20, seed=1).table.equals(
        est.simulate(0, reps=20, seed=1, reselect=True).table
    )


def test_bootstrap_intervals_are_studentised():
    """With 5 degrees of freedom they are t's, which are a third wider than the percentiles."""
    rng = np.random.default_rng(0)
    fit = sl.OLS(rng.normal(size=30), rng.normal(size=(30, 24))).fit()
    found, exact = fit.shrink(estimators="ml").bootstrap(4000, seed=1).conf_int(), fit.conf_int()
    assert ((found.upper - found.lower) / (exact.upper - exact.lower)).mean() == pytest.approx(
        1, abs=0.05
    )


def test_repeats_average_passes_and_settle_the_verdict():
    y, X, links = small_problem(3, side=7, p=10)
    est = sl.CAR(y, X, links).fit().shrink(keep=["x1", "x2"], estimators=["ml", "positive"])
    rng, squares = np.random.default_rng(3), 0
    for _ in range(3):
        predictions = est.cross_validate(groups=rng.permutation(49) % 10).predictions
        squares += predictions.sub(y, axis=0) ** 2 / 3
    result = est.cross_validate(10, repeats=3, seed=3)
    assert_allclose(result.table.rmspe, squares.mean() ** 0.5)
    roots = squares / (2 * squares.mean() ** 0.5)
    assert result.table.difference_se["positive"] == pytest.approx(
        (roots.positive - roots.ml).sem()
    )
    assert (
        est.cross_validate(groups=np.arange(49) % 5, repeats=9).repeats
        == est.cross_validate(49).repeats
        == 1
    )

    def verdicts(**options):
        return {
            "helped" in est.cross_validate(seed=seed, **options).reading()[0] for seed in range(8)
        }

    assert (verdicts(repeats=1), len(verdicts())) == ({False, True}, 1)
    assert "before seeing the data" in result.reading()[-1]
    selected = est.fit.shrink(select="bic", estimators="positive").cross_validate(
        3, repeats=1, seed=1
    )
    assert "before seeing the data" not in selected.summary()


def test_a_separated_fold_names_its_cause():
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(size=40))
    y = (x > 0) ^ (np.arange(40) == 3)
    with pytest.warns(sl.FailedReplicatesWarning, match="separation: x1"):
        sl.Logit(y, x).fit().shrink(estimators="ml").cross_validate(4, repeats=1, seed=1)


@pytest.mark.parametrize("id", [None, "poltract"])
def test_the_maps_own_sites_give_a_what_if(tracts, id):
    fit = sl.CAR.from_formula("log(CMEDV) ~ RM + log(LSTAT)", tracts, id=id).fit()
    shuffled = tracts.sample(frac=1, random_state=0)
    for new in (tracts, shuffled, shuffled.drop(columns="geometry"), tracts.to_crs(3857)):
        assert_allclose(fit.predict(new), fit.predict()[new.index])
        assert_allclose(fit.predict(new.assign(RM=new.RM + 1)) - fit.predict(), fit.params["RM"])
    assert_allclose(fit.predict(shuffled.reset_index(drop=True)), fit.predict()[shuffled.index])
    assert_allclose(fit.predict_interval(shuffled), fit.predict_interval().loc[shuffled.index])
    elsewhere = tracts.assign(geometry=tracts.translate(1), poltract="x" + tracts.poltract)
    assert_allclose(fit.predict(elsewhere), fit.predict(kind="trend"))


def test_bare_rows_of_the_maps_length_are_its_own_only_on_evidence():
    y, X, links = small_problem()
    fit = sl.CAR(y, X, links).fit()
    assert_allclose(fit.predict(X + np.eye(6)[0]) - fit.predict(), fit.params["x1"])
    with pytest.raises(sl.InputError, match="own sites or new ones"):
        fit.predict(X + 1)
    assert_allclose(fit.predict(X + 1, kind="conditional") - fit.predict(), fit.params[1:].sum())
    assert_allclose(fit.predict(X + 1, kind="trend"), with_ones(X + 1) @ fit.params)


def test_the_maps_own_shapes_are_recognised_without_their_ids():
    tracts = sl.load_dataset("boston")
    tracts = tracts.set_index("t" + tracts.index.astype(str))
    fit = sl.CAR.from_formula("CMEDV ~ RM", tracts).fit()
    assert_allclose(fit.predict(tracts[::-1].reset_index(drop=True)), fit.predict()[::-1])
