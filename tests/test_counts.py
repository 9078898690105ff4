"""The Poisson and binomial CAR models, against reference values and dense formulas."""

import json
import pickle
from dataclasses import replace
from functools import partial

import geopandas
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import REFERENCE, Dense, archipelago, chain, delaunay, grid, with_hubs, with_ones
from libpysal import examples
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special, stats

import spatial_liu as sl
from spatial_liu.cli import main
from spatial_liu.families import count_posterior
from spatial_liu.families.count_problem import CountProblem
from spatial_liu.numerics import latent_field
from spatial_liu.numerics.mixtures import NormalMixture
from spatial_liu.numerics.triangular import TriangularFactor

SIDS = "SID74 ~ I(NWBIR74 / BIR74) + offset(log(BIR74))"
FAMILIES = ["poisson", "binomial"]


@pytest.fixture(scope="module")
def counties():
    return sl.read_data(examples.get_path("sids2.shp"))


@pytest.fixture(scope="module")
def sids(counties):
    return sl.PoissonCAR.from_formula(SIDS, counties).fit()


class Case:
    """Seeded counts with three gaps, and Laplace's method written out with dense matrices."""

    def __init__(self, family, links, style="leroux", size=10, sigma2=0.3, seed=0, p=2):
        rng, n = np.random.default_rng(seed), links.shape[0]
        self.links, self.style, self.is_poisson = links, style, family == "poisson"
        self.dense, self.X = Dense(links, style=style), rng.normal(size=(n, p))
        self.high = 1 / np.linalg.eigvalsh(self.dense.A).max() if style == "raw" else 1.0
        root = np.linalg.cholesky(np.linalg.inv(self.Q(0.8 * self.high)))
        linear = 0.3 * self.X[:, 0] + np.sqrt(sigma2) * root @ rng.normal(size=n)
        self.sizes = np.ceil(rng.gamma(4, size / 4, n)) + 1
        y = rng.poisson(self.mean(linear)) if self.is_poisson else None
        y = rng.binomial(self.sizes.astype(int), special.expit(linear)) if y is None else y
        self.seen = ~np.isin(np.arange(n), [3, 17, n - 1])
        self.y = np.where(self.seen, y, np.nan)

    def model(self, y=None, X=None, order=slice(None)):
        y, X = (self.y if y is None else y)[order], (self.X if X is None else X)[order]
        links, sizes = self.links[order][:, order], self.sizes[order]
        if self.is_poisson:
            return sl.PoissonCAR(y, X, links, offset=np.log(sizes), style=self.style)
        return sl.BinomialCAR(y, X, links, trials=sizes, style=self.style)

    def Q(self, rho):
        return np.diag(self.dense.m) - rho * self.dense.A

    def risk(self, linear):
        return np.exp(linear) if self.is_poisson else special.expit(linear)

    def mean(self, linear):
        return self.sizes * self.risk(linear)

    def mode(self, loads, prior, known):
        """Of z, with this prior precision and the linear predictor known + loads · z."""
        z = np.zeros(len(prior))
        for _ in range(100):
            linear = known + loads @ z
            mean = self.mean(linear)
            W = self.seen * (mean if self.is_poisson else mean * (1 - mean / self.sizes))
            H = prior + loads.T * W @ loads
            step = np.linalg.solve(H, np.nan_to_num(self.y - mean) @ loads - prior @ z)
            if np.abs(step).max() < 1e-10:
                break
            z += step / max(1, np.abs(step).max())
        law = stats.poisson(mean) if self.is_poisson else stats.binom(self.sizes, self.risk(linear))
        value = law.logpmf(self.y)[self.seen].sum() - (z @ prior @ z + np.linalg.slogdet(H)[1]) / 2
        return value, linear, W, H

    def laplace(self, beta, sigma2, rho):
        K = self.Q(rho) / sigma2
        value, linear, W, H = self.mode(np.eye(len(K)), K, with_ones(self.X) @ beta)
        return value + np.linalg.slogdet(K)[1] / 2, linear, W, H


@pytest.mark.parametrize("family", FAMILIES)
def test_reference_values(counties, sids, family):
    wanted = json.loads((REFERENCE / "counts.json").read_text())[family]
    fit = sids
    if family == "binomial":
        fit = sl.BinomialCAR.from_formula("NWBIR74 ~ log(BIR74)", counties, trials="BIR74").fit()
    assert fit.loglik == pytest.approx(wanted["loglik"], abs=1e-5)
    assert_allclose(fit.params, wanted["params"], atol=2e-5)
    assert_allclose([fit.sigma2, fit.rho], [wanted["sigma2"], wanted["rho"]], atol=1e-4)
    assert (fit.n_parameters, fit.rho_bounds, fit.at_bound) == (4, (0, 1), False)


@pytest.mark.parametrize(
    ("family", "links", "style"),
    [
        ("poisson", archipelago(60), "leroux"),
        ("binomial", archipelago(60), "row"),
        ("binomial", with_hubs(70), "raw"),
        ("poisson", archipelago(260), "leroux"),
    ],
    ids=["leroux", "row", "raw", "without eigenvalues"],
)
def test_the_fit_is_the_maximum_of_the_dense_formula(family, links, style):
    case = Case(family, links, style, size=30)
    fit = case.model().fit(cov_type="asymptotic")
    assert 0 < fit.rho < case.high
    assert fit.rho_bounds[1] == pytest.approx(case.high)
    value, _, W, H = case.laplace(fit.params.to_numpy(), fit.sigma2, fit.rho)
    assert fit.loglik == pytest.approx(value, abs=1e-6)
    top = np.r_[fit.params, fit.sigma2, fit.rho]
    for step in 1e-5 * np.eye(5):
        ahead, behind = (case.laplace(x[:3], *x[3:])[0] for x in (top + step, top - step))
        assert abs(ahead - behind) / 2e-5 < 5e-3
    X = with_ones(case.X)
    information = X.T * W @ X - (X.T * W) @ np.linalg.solve(H, (X.T * W).T)
    assert_allclose(fit.covariance, np.linalg.inv(information), rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("links", [delaunay(400), archipelago(300), chain(400), with_hubs(300)])
@pytest.mark.parametrize("backend", ["", "superlu"])
def test_the_diagonal_of_the_inverse(links, backend, monkeypatch):
    monkeypatch.setenv("SPATIAL_LIU_CHOLESKY", backend)
    n, rng = links.shape[0], np.random.default_rng(0)
    field, added = sl.PoissonCAR(rng.poisson(3, n), None, links).sample.field, rng.random(n)
    for rho in (0.0, 0.9):
        field.factor(rho, added)
        M = field.precision.matrix(rho).toarray() + np.diag(added)
        assert_allclose(field.variances(), np.diag(np.linalg.inv(M)), rtol=1e-10)


@pytest.mark.parametrize("family", FAMILIES)
def test_smoothed_risks_and_errors_against_a_fine_dense_grid(family):
    case = Case(family, archipelago(40), size=12)
    n, X, nodes = 40, with_ones(case.X), []
    loads = np.c_[X, np.eye(n)]
    for sigma in np.arange(0.04, 1.6, 0.08):
        for rest in np.arange(1 / 16, 1, 1 / 8):
            K = case.Q(1 - rest**2) / sigma**2
            value, linear, W, H = case.mode(loads, np.pad(K, (3, 0)), 0.0)
            V = loads @ np.linalg.solve(H, loads.T)
            third = W if case.is_poisson else W * (1 - 2 * special.expit(linear))
            weight = np.exp(value + np.linalg.slogdet(K)[1] / 2) * rest
            nodes.append((weight, linear - V @ (third * np.diag(V)) / 2, np.diag(V) ** 0.5))
    weights, means, errors = map(np.array, zip(*nodes, strict=True))
    weights /= weights.sum()
    table = case.model().fit().smoothed(0.6, alpha=0.2)
    link = np.log if case.is_poisson else special.logit

    def above(risks):
        return weights @ stats.norm.sf(link(np.asarray(risks)), means, errors)

    assert_allclose(table.exceedance, above(0.6), atol=0.005)
    assert_allclose([above(table.lower), 1 - above(table.upper)], 0.9, atol=0.005)
    points = means[..., None] + errors[..., None] * stats.norm.ppf(np.arange(0.001, 1, 0.002))
    assert_allclose(table.estimate, weights @ case.risk(points).mean(axis=-1), rtol=0.01)


def test_one_node_will_do_where_sigma_and_rho_are_pinned_down(monkeypatch):
    links, rng = grid(70, rook=True), np.random.default_rng(0)
    x, field = rng.normal(size=(2, 4900))
    model = partial(sl.PoissonCAR, rng.poisson(40 * np.exp(0.2 * x + 0.3 * field)), x, links)
    quick = model().fit()
    assert len(quick.problem.posterior(quick.cov_type).nodes) == 1
    monkeypatch.setattr(count_posterior, "KNOWN", 0.0)
    full = model().fit()
    assert len(full.problem.posterior(full.cov_type).nodes) > 4
    assert_allclose(quick.std_errors, full.std_errors, rtol=0.02)
    assert_allclose(quick.smoothed(), full.smoothed(), atol=0.005, rtol=0.01)


def test_dense_and_sparse_factors_give_one_fit(monkeypatch):
    rng, links = np.random.default_rng(0), delaunay(60)
    x = rng.normal(size=60)
    model = partial(
        sl.PoissonCAR, rng.poisson(9 * np.exp(x / 3 + rng.normal(size=60) / 3)), x, links
    )
    dense = model().fit().smoothed()
    monkeypatch.setattr(latent_field, "DENSE_BELOW", 0)
    assert_allclose(dense, model().fit().smoothed(), rtol=1e-7)


def test_four_nodes_on_a_large_map_agree_with_the_grid(monkeypatch):
    links, rng = grid(30, rook=True), np.random.default_rng(0)
    Q = sparse.csr_array(sparse.diags_array(links.sum(axis=1) + 1) - links)
    x, field = rng.normal(size=900), TriangularFactor(Q).colour(rng.normal(size=(900, 1)))[:, 0]
    model = partial(sl.PoissonCAR, rng.poisson(40 * np.exp(0.2 * x + field)), x, links)
    quick = model().fit()
    assert len(quick.problem.posterior(quick.cov_type).nodes) == 4
    monkeypatch.setattr(count_posterior, "NEARLY_NORMAL", 0.0)
    full = model().fit()
    assert len(full.problem.posterior(full.cov_type).nodes) > 12
    assert_allclose(quick.std_errors, full.std_errors, rtol=0.05)
    assert_allclose(quick.smoothed(), full.smoothed(), atol=0.005, rtol=0.01)


def test_quantiles_of_a_lopsided_mixture():
    law = NormalMixture(np.array([0.9, 0.1]), np.array([[0.0], [30]]), np.array([[1e-4], [25]]))
    for share in (1e-6, 0.5, 0.95):
        assert law.above(law.quantile(share)) == pytest.approx(1 - share, abs=1e-7)


def test_no_extra_variation_gives_the_glm_without_a_warning():
    rng = np.random.default_rng(0)
    X, offset = rng.normal(size=(49, 2)), np.log(rng.uniform(5, 20, 49))
    y = np.round(np.exp(offset + 0.2 * X[:, 0]))
    fit = sl.PoissonCAR(y, X, grid(7), offset=offset).fit(cov_type="asymptotic")
    peer = sm.GLM(y, with_ones(X), sm.families.Poisson(), offset=offset).fit(tol=1e-12)
    assert (fit.sigma2, fit.rho, fit.rho_se) == (0, 0, None)
    assert_allclose([*fit.params, *fit.std_errors], [*peer.params, *peer.bse], atol=1e-7)
    assert fit.loglik == pytest.approx(peer.llf)
    assert_allclose(fit.predict(), peer.predict())
    assert "sigma2 is 0" in fit.summary()
    averaged = fit.model.fit()
    assert (averaged.std_errors > fit.std_errors).all()
    assert (averaged.smoothed().upper > fit.smoothed().upper).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_faint_field_is_found_at_any_rho(seed):
    case = Case("poisson", grid(6), size=5, sigma2=0.1, seed=seed)
    fit = case.model().fit()
    for rho in (0.0, 0.6, 0.95):
        best = optimize.minimize_scalar(
            lambda sigma, rho=rho: -case.laplace(fit.params.to_numpy(), sigma**2, rho)[0],
            bounds=(1e-3, 1),
            options={"xatol": 0.01},
        )
        assert -best.fun < fit.loglik + 1e-6


@pytest.mark.parametrize("family", FAMILIES)
def test_units_and_the_order_of_rows_change_nothing(family):
    case, order = Case(family, archipelago(60)), np.random.default_rng(1).permutation(60)
    fit, other = case.model().fit(), case.model(X=case.X * [1e6, 1e-4] + [0, 7], order=order).fit()
    assert other.loglik == pytest.approx(fit.loglik, abs=1e-7)
    assert_allclose(other.table.iloc[1:, :2].T * [1e6, 1e-4], fit.table.iloc[1:, :2].T, rtol=1e-4)
    assert_allclose(other.smoothed(), fit.smoothed().iloc[order], atol=1e-4)
    assert_allclose(other.predict_interval(), fit.predict_interval().iloc[order], rtol=1e-4)


def test_the_offsets_unit_sets_the_scale_of_risks_and_the_default_threshold(counties, sids):
    rate = counties.SID74.sum() / counties.BIR74.sum()
    data = counties.assign(logged=np.log(rate * counties.BIR74))
    fit = sl.PoissonCAR.from_formula("SID74 ~ I(NWBIR74 / BIR74)", data, offset="logged").fit()
    relative, rates = fit.smoothed(), sids.smoothed()
    assert [relative.attrs["threshold"], rates.attrs["threshold"]] == pytest.approx([1, rate])
    assert_allclose(relative * [rate, rate, rate, 1], rates, rtol=1e-4)
    assert (sids.smoothed(1.0).exceedance < 1e-9).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_prediction_does_not_use_its_own_count(family):
    case = Case(family, archipelago(60), size=30)
    fit = case.model().fit()
    for site in (5, 17, 49):  # on the mainland, unobserved, and an island
        seen, case.seen = case.seen, case.seen & (np.arange(60) != site)
        y, case.y = case.y, np.where(case.seen, case.y, np.nan)
        _, linear, _, H = case.laplace(fit.params.to_numpy(), fit.sigma2, fit.rho)
        law = stats.norm(linear[site], np.linalg.inv(H)[site, site] ** 0.5)
        wanted = case.sizes[site] * case.risk(law.ppf(np.arange(0.00005, 1, 0.0001))).mean()
        assert fit.predict()[site] == pytest.approx(wanted, rel=0.01)
        case.seen, case.y = seen, y
    trend = with_ones(case.X) @ fit.params.to_numpy()
    assert_allclose(fit.predict(kind="trend"), case.mean(trend))
    assert 0.6 < fit.residuals("whitened").std() < 1.3
    # Without a count of its own, a site's smoothed risk and its prediction are one thing.
    band, risks = fit.predict_interval()[~case.seen], fit.smoothed()[~case.seen]
    ends = ["lower", "upper"]
    assert_allclose(band[ends], risks[ends] * case.sizes[~case.seen, None], rtol=0.06)


def test_what_if_and_new_rows(counties, sids):
    doubled = counties.assign(BIR74=2 * counties.BIR74, NWBIR74=2 * counties.NWBIR74)
    assert_allclose(sids.predict_interval(doubled), 2 * sids.predict_interval(), rtol=1e-6)
    new = sids.predict_interval(pd.DataFrame({"BIR74": [1000], "NWBIR74": [500]})).iloc[0]
    assert new.prediction == pytest.approx(1000 * np.exp(sids.params @ [1, 0.5]))
    assert 1.7 < new.upper / new.prediction < 2.3


def test_shrunken_risks_move_with_the_trend():
    case = Case("poisson", archipelago(60), size=3, sigma2=0.05)
    fit = case.model().fit()
    est = fit.shrink(drop="x1", estimators=["ml", "sub"], d=1)
    assert est.smoothed(estimator="ml").equals(fit.smoothed())
    moved = np.log(est.smoothed(estimator="sub").estimate / fit.smoothed().estimate)
    change = with_ones(case.X) @ (est.params["sub"] - fit.params).to_numpy()
    assert np.corrcoef(moved, change)[0, 1] > 0.9
    assert 0.3 < moved.std() / change.std() < 1
    assert moved[59] == pytest.approx(change[59])  # an unobserved island has only its trend


def test_new_areas_borrow_from_their_neighbours(counties):
    hidden, rest = counties.assign(SID74=changed(counties.SID74, np.nan)), counties.drop(index=4)
    wanted = sl.PoissonCAR.from_formula(SIDS, hidden).fit().predict()[4]
    found = sl.PoissonCAR.from_formula(SIDS, rest).fit().predict(counties[4:5], kind="conditional")
    assert found[4] == pytest.approx(wanted, rel=0.01)
    fit = sl.BinomialCAR.from_formula("SID74 ~ AREA", rest, trials="BIR74").fit()
    with pytest.raises(sl.InputError, match="trials"):
        fit.predict(counties[4:5], kind="conditional")


def test_a_field_that_is_level_on_each_piece_of_the_map():
    case = Case("poisson", archipelago(60), size=3, sigma2=0.05)
    fit = case.model().fit()
    assert fit.rho > 0.9999
    assert fit.loglik == pytest.approx(case.laplace(fit.params, fit.sigma2, fit.rho)[0], abs=1e-5)


def test_ratios(counties, sids):
    wanted = np.exp(sids.table[["estimate", "lower", "upper"]][1:])
    assert_allclose(sids.ratios(), wanted)
    assert "rate ratio" in sids.summary()
    est = sids.shrink()
    assert_allclose(est.ratios().estimate, np.exp(est.params[est.default][1:]))
    logit = sl.Logit.from_formula("I(SID74 > 4) ~ log(BIR74)", counties).fit()
    assert logit.ratios(0.1).index.name == "odds ratio"
    assert_allclose(logit.ratios(0.1)[["lower", "upper"]], np.exp(logit.conf_int(0.1)[1:]))


@pytest.mark.parametrize("direction", ["backward", "forward", "both"])
def test_screened_selection_is_that_of_refitting_every_candidate(direction, monkeypatch):
    case = Case("poisson", grid(7), p=5, seed=3)
    fit = case.model(X=case.X + 0.7 * np.roll(case.X, 1, axis=1)).fit()
    screened = fit.select("aic", direction=direction)
    monkeypatch.setattr(CountProblem, "stepper", lambda *_: None)
    assert 0 < len(screened.kept) < 5
    pd.testing.assert_frame_equal(screened.table, fit.select("aic", direction=direction).table)


def test_the_sub_model_test_holds_its_size_without_a_field():
    case = Case("poisson", grid(6), p=12, sigma2=1e-6)
    fit = case.model().fit()
    est, truth = fit.shrink(keep="x1", estimators="ml"), np.r_[0, 0.3, np.zeros(11)]
    generator = fit.model.sample.generator(fit.estimate, "drawn")
    problem = generator.problem(generator.noise(np.random.default_rng(0), 80), truth)
    assert stats.kstest(est._procedure(None).run(problem, 80).pvalues, "uniform").pvalue > 0.05
    assert fit.shrink(drop="x1").test.pvalue < 0.01


@pytest.mark.parametrize("family", FAMILIES)
def test_studies_are_scored_by_deviance_on_any_number_of_threads(family):
    case = Case(family, grid(6), p=3)
    est = pickle.loads(pickle.dumps(case.model().fit().shrink(select="bic", estimators="balanced")))
    validation = est.cross_validate(3, repeats=1, seed=1, n_jobs=2)
    y, mean, sizes = (
        np.array(x)[case.seen] for x in (case.y, validation.predictions.ml, case.sizes)
    )
    deviance = sm.families.Poisson().deviance(y, mean)
    if family == "binomial":
        deviance = sm.families.Binomial().deviance(y / sizes, mean / sizes, sizes)
    assert validation.table.root_deviance["ml"] == pytest.approx(np.sqrt(deviance / len(y)))
    assert validation.table.equals(est.cross_validate(3, repeats=1, seed=1).table)
    for options in ({}, {"calibrated": False, "predictor": "trend", "columns": "kept"}):
        bootstrap = est.bootstrap(4, seed=1, **options)
        assert 0.8 < bootstrap.table.root_deviance["ml"] < 2.5
        assert "rmspe" not in bootstrap.summary().lower()


def test_comparisons(counties, sids):
    null = sl.PoissonCAR.from_formula("SID74 ~ offset(log(BIR74))", counties).fit()
    assert sl.compare(null=null, race=sids).aicc.idxmin() == "race"
    assert sl.lr_test(null, sids).pvalue < 0.001
    row = sl.PoissonCAR.from_formula(SIDS, counties, style="row").fit()
    with pytest.raises(sl.InputError, match="not nested"):
        sl.lr_test(null, row)
    with pytest.raises(sl.InputError, match="same response"):
        sl.compare(sids, sl.CAR.from_formula("SID74 ~ AREA", counties).fit())


def changed(values, value):
    return np.where(np.arange(len(values)) == 4, value, values)


Y, FIVES, LINKS = np.arange(25) % 4, np.full(25, 5), grid(5)
X = np.random.default_rng(0).normal(size=25)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sl.PoissonCAR(changed(Y, -1), X, LINKS), "negative counts, at ids 4"),
        (lambda: sl.PoissonCAR(changed(Y, 0.5), X, LINKS), "not whole numbers, at ids 4"),
        (lambda: sl.PoissonCAR(0 * Y, X, LINKS), "constant"),
        (lambda: sl.PoissonCAR(Y, X, LINKS, offset=changed(X, -np.inf)), "ids 4.*of zero"),
        (lambda: sl.PoissonCAR(Y, X, LINKS, offset=changed(X, 900)), "too large to be a log"),
        (lambda: sl.PoissonCAR(Y, X, LINKS, case_weights=FIVES), "case_weights="),
        (lambda: sl.PoissonCAR(Y, 1.0 * (Y == 0), LINKS).fit(), "separation: .*x1"),
        (lambda: sl.PoissonCAR(Y, X, LINKS).fit("reml"), "method"),
        (lambda: sl.PoissonCAR(Y, X, LINKS).fit().smoothed(0), "threshold=0"),
        (lambda: sl.PoissonCAR(Y, X, LINKS).fit().smoothed("high"), "threshold="),
        (lambda: sl.PoissonCAR(Y, X, LINKS).fit().rho_conf_int(), "no test or interval"),
        (lambda: sl.BinomialCAR(Y, X, LINKS), "Pass trials="),
        (lambda: sl.BinomialCAR(changed(Y, 6), X, LINKS, trials=5), "above its trials, at ids 4"),
        (lambda: sl.BinomialCAR(Y, X, LINKS, trials=changed(FIVES, 0)), "1 or more, at ids 4"),
        (lambda: sl.BinomialCAR(Y, X, LINKS, trials=changed(FIVES, np.nan)), "at ids 4"),
        (lambda: sl.BinomialCAR(Y + 5, X, LINKS, trials=Y + 5), "equals its trials"),
        (lambda: sl.BinomialCAR(Y % 2, X, LINKS, trials=1), "sl.Logit"),
        (lambda: sl.BinomialCAR(Y, X, LINKS, trials=5).fit().smoothed(1), "not a probability"),
        (lambda: sl.CAR(Y, X, LINKS).fit().smoothed(), "PoissonCAR"),
        (lambda: sl.CAR(Y, X, LINKS).fit().ratios(), "not logs of ratios"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sl.InputError, match=message):
        call()


def test_a_site_without_a_population_still_gets_a_risk(counties):
    data = counties.assign(births=changed(counties.BIR74, 0))
    with pytest.raises(sl.InputError, match=r"ids 4.*population of zero"):
        sl.PoissonCAR.from_formula("SID74 ~ offset(log(births))", data)
    fit = sl.PoissonCAR.from_formula("SID74 ~ offset(log(births))", data, missing="drop").fit()
    assert fit.n == 99
    assert 0.001 < fit.smoothed().estimate[4] < 0.005
    with pytest.raises(sl.InputError, match=r"sl\.PoissonCAR"):
        sl.CAR.from_formula(SIDS, counties)


def test_the_command_line_writes_risks_to_the_report_and_the_map(counties, tmp_path, capsys):
    words = ["fit", examples.get_path("sids2.shp"), "--formula", "SID74 ~ I(NWBIR74 / BIR74)"]
    options = ["--cv", "3", "--repeats", "1", "--out", str(tmp_path)]
    assert main([*words, "--model", "binomial", "--trials", "BIR74", *options]) == 0
    assert "Smoothed risks" in capsys.readouterr().out
    fit = sl.BinomialCAR.from_formula(words[3], counties, trials=counties.BIR74[::-1]).fit()
    written = geopandas.read_file(tmp_path / "predictions.gpkg")
    columns = ["smoothed", "smoothed_lower", "smoothed_upper", "exceedance"]
    assert_allclose(written[columns], fit.shrink().smoothed())
    assert_allclose(written.raw, counties.SID74 / counties.BIR74)
    assert "chance of lying above" in (tmp_path / "report.html").read_text("utf-8")
    assert fit.plot_map("exceedance", threshold=0.003).get_title().endswith("above 0.003")
    assert main([*words, "--model", "poisson", "--trials", "BIR74"]) == 2
    assert "takes no --trials" in capsys.readouterr().err


def test_an_expected_count_without_its_log_is_refused(counties):
    data = counties.assign(E=counties.BIR74 * counties.SID74.sum() / counties.BIR74.sum())
    with pytest.raises(sl.InputError, match="Pass its log"):
        sl.PoissonCAR.from_formula("SID74 ~ 1", data, offset="E")
    # The log of the births also adds up to about the cases, and is right.
    assert sl.PoissonCAR.from_formula("SID74 ~ offset(log(BIR74))", data).n == 100


def test_a_true_sub_model_survives_smooth_columns_on_a_smooth_field():
    rng, links, pvalues = np.random.default_rng(0), grid(7), []
    north, east = np.indices((7, 7)).reshape(2, -1) - 3
    X, laplacian = np.c_[rng.normal(size=49), north, east], np.diag(links.sum(1)) - links
    colour = np.linalg.cholesky(0.4 * np.linalg.inv(0.9 * laplacian + 0.1 * np.eye(49)))
    for _ in range(120):
        y = rng.poisson(7 * np.exp(colour @ rng.normal(size=49)))
        est = sl.PoissonCAR(y, X, links).fit().shrink(keep="x1", estimators="ml")
        pvalues.append([est.test.pvalue, est.pvalue])
    printed, pretest = (np.array(pvalues) < 0.05).mean(axis=0)
    assert printed < 0.11 < 0.2 < pretest


def test_a_binomial_what_if_takes_its_trials_from_the_rows(counties):
    fit = sl.BinomialCAR.from_formula("SID74 ~ AREA", counties, trials="BIR74").fit()
    doubled = counties.assign(BIR74=2 * counties["BIR74"])[::-1]
    assert_allclose(fit.predict(doubled)[::-1], 2 * fit.predict())
    assert_allclose(fit.predict_interval(doubled)[::-1], 2 * fit.predict_interval())
    assert_allclose(fit.predict(doubled[-3:]), 2 * fit.predict(kind="trend")[2::-1])
    with pytest.raises(sl.InputError, match="negative"):
        fit.predict(counties.assign(BIR74=-3))
    assert_allclose(fit.predict(doubled.drop(columns="BIR74"))[::-1], fit.predict())


def test_the_guard_finds_a_trend_that_the_sub_models_field_absorbs():
    rng, north = np.random.default_rng(0), np.arange(144) // 12
    X = np.c_[rng.normal(size=144), north]
    fit = sl.PoissonCAR(rng.poisson(30 * np.exp(0.3 * north)), X, grid(12)).fit()
    fits = fit.shrink(drop="x2", estimators="ml").fits
    blind = replace(fits.projection, distance=0 * fits.projection.distance)
    at_sub = fits.problem.guarded_test(blind, *fits.sub_model)
    assert fits.nested_test.pvalue < 1e-3 * at_sub.pvalue


def test_errors_give_high_rho_the_weight_of_its_reach(sids):
    posterior, to_coef = sids.problem.posterior("small-sample"), sids.problem.basis.to_coef[0]
    weights = posterior.weights / (1.02 - posterior.stacked("rho"))
    centres = posterior.stacked("theta") @ to_coef.T - sids.params.to_numpy()
    laws = stats.norm(centres, np.linalg.norm(to_coef @ posterior.stacked("root"), axis=-1))
    half = 1.959964 * sids.std_errors.to_numpy()
    assert_allclose(np.average(laws.cdf(half) - laws.cdf(-half), 0, weights), 0.95, atol=1e-5)
