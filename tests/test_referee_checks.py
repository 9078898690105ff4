"""Contrasts, pseudo-R², influence, equal variances, the wild bootstrap and adjoining areas."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import Dense, small_problem, with_ones
from libpysal import examples
from numpy.testing import assert_allclose
from statsmodels.stats.diagnostic import het_breuschpagan

import spatial_liu as sl

GEORGIA = "PctBach ~ PctRural + PctEld + PctFB + PctPov + PctBlack"


@pytest.fixture(scope="module")
def georgia():
    return sl.read_data(examples.get_path("G_utm.shp"))


def test_ols_checks_against_statsmodels(georgia):
    model = sl.OLS.from_formula(GEORGIA, georgia, id="AreaKey")
    fit, peer = model.fit(cov_type="asymptotic"), sm.OLS(model.y, model.X).fit()
    checks, influence = fit.diagnostics(), peer.get_influence()
    expected = (
        influence.resid_studentized_external,
        influence.hat_matrix_diag,
        influence.cooks_distance[0],
    )
    assert_allclose(checks.sites.iloc[:, :3].T, expected)
    assert_allclose(
        checks.sites.largest_shift, abs(influence.dfbeta / peer.bse.to_numpy())[:, 1:].max(1)
    )
    outliers = peer.outlier_test().query("`bonf(p)` < 0.05").index
    assert set(checks.outliers.index) == set(georgia.AreaKey[outliers]) != set()
    assert (
        (checks.influential.largest_shift > 1).sum() == (checks.sites.largest_shift > 1).sum() > 0
    )
    test = checks.breusch_pagan
    assert (test.statistic, test.pvalue) == pytest.approx(het_breuschpagan(peer.resid, model.X)[:2])
    assert fit.r_squared == pytest.approx(peer.rsquared)
    assert_allclose(checks.plot_qq().lines[0].get_ydata(), np.sort(expected[0]))

    contrasts, wanted = (
        fit.contrast(["PctFB - 2 * PctEld", "PctPov + PctBlack = -1"], 0.1),
        peer.t_test("PctFB - 2 * PctEld, PctPov + PctBlack = -1"),
    )
    assert_allclose(
        contrasts[["std_error", "t", "pvalue"]].T, [wanted.sd, wanted.tvalue, wanted.pvalue]
    )
    assert_allclose(contrasts[["lower", "upper"]], wanted.conf_int(0.1) + np.array([[0], [1]]))
    assert_allclose(fit.contrast("-PctFB").estimate, -fit.params["PctFB"])
    with pytest.raises(sl.InputError, match="not one combination"):
        fit.contrast("PctFB = PctEld = 0")


@pytest.mark.parametrize("model", ["car", "error"])
def test_influence_is_that_of_hiding_the_site(model):
    y, X, links = small_problem()
    y[[3, 4]] = np.nan
    fit, dense = (
        (sl.CAR if model == "car" else sl.SpatialError)(y, X, links).fit(),
        Dense(links, model),
    )
    rho = fit.model.fit("reml").rho
    whole = dense.at(rho, y, with_ones(X))
    without = dense.at(rho, np.where(np.arange(64) == 12, np.nan, y), with_ones(X))
    site = fit.diagnostics().sites.loc[12]
    assert site.largest_shift == pytest.approx(
        abs((whole["b"] - without["b"]) / fit.std_errors)[1:].max()
    )
    assert site.studentised**2 == pytest.approx(55 * whole["s2"] / without["s2"] - 54)


def test_the_wild_bootstrap_gives_robust_errors(georgia):
    model = sl.OLS.from_formula(GEORGIA, georgia)
    fit, robust = model.fit(), sm.OLS(model.y, model.X).fit(cov_type="HC3").bse
    wild = fit.shrink(estimators="ml").bootstrap(4000, seed=1, wild=True)
    assert_allclose(wild.std_errors["ml"], robust * np.sqrt(1 - 6 / 159), rtol=0.04)
    assert (wild.std_errors["ml"] / fit.std_errors).max() > 1.6
    assert_allclose(wild.conf_int().upper, fit.params + 1.9756 * wild.std_errors["ml"], rtol=1e-3)
    assert fit.diagnostics().breusch_pagan.pvalue < 0.001
    with pytest.raises(sl.InputError, match="Gaussian models"):
        sl.Logit(model.y > 10, model.X.iloc[:, 1:3]).fit().shrink().bootstrap(9, wild=True)


@pytest.mark.parametrize(
    ("name", "ours"), [("bse", "std_errors"), ("resid", "residuals"), ("nobs", "n")]
)
def test_statsmodels_names_point_to_ours(boston, name, ours):
    with pytest.raises(AttributeError, match=f"Use {ours}"):
        getattr(boston, name)
    assert hasattr(boston, ours)


@pytest.mark.parametrize(
    ("model", "durbin"), [(sl.CAR, False), (sl.SpatialLag, "CRIM"), (sl.OLS, "CRIM")]
)
def test_new_polygons_borrow_from_their_neighbours(tracts, model, durbin):
    new, truth = tracts.index % 5 == 0, np.log(tracts.CMEDV)
    fit = model.from_formula(sl.BOSTON_FORMULA, tracts[~new], durbin=durbin).fit()
    found = fit.predict_interval(tracts[new].to_crs(3857).to_crs(tracts.crs), kind="conditional")
    whole = model.from_formula(
        sl.BOSTON_FORMULA, tracts.assign(CMEDV=tracts.CMEDV.mask(new)), durbin=durbin
    )
    expected = whole.sample.predict(whole.sample.rows, fit.params.to_numpy(), fit.rho or 0.0, True)
    assert_allclose(found.prediction, expected[new])
    assert found.index.equals(tracts.index[new])
    assert_allclose(found.std_error, whole.fit().predict_interval().std_error[new], rtol=1e-4)
    if model is sl.CAR:
        assert (
            (found.prediction - truth).std()
            < 0.15
            < 0.19
            < (fit.predict(tracts[new]) - truth).std()
        )
        with pytest.raises(sl.InputError, match="lie on the map's own"):
            fit.predict(tracts.head(4), kind="conditional")


def test_digits(boston):
    assert "| -0.00726 |" in " ".join(boston.to_markdown(digits=3).split())
    assert "-0.0073," in boston.to_csv(digits=2)
    assert r"& 0.023 & $-11$ & $1.5 \times 10^{-26}$" in boston.to_latex(digits=2)
    assert "e-" not in boston.to_latex()
    with pytest.raises(sl.InputError, match="digits"):
        boston.to_latex(digits=0)
