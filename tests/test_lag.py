"""The spatial lag and Durbin models, lags of covariates, and impacts."""

import numpy as np
import pandas as pd
import pytest
import spreg
from helpers import Dense, archipelago, grid, nearest_neighbours, small_problem, with_ones
from libpysal import examples
from libpysal.graph import Graph
from libpysal.weights import W as LegacyW
from numpy.testing import assert_allclose
from scipy import linalg, optimize, stats
from scipy.interpolate import CubicSpline

import spatial_liu as sl

KINDS = ["direct", "indirect", "total"]


@pytest.fixture(scope="module")
def columbus():
    frame = sl.read_data(examples.get_path("columbus.shp"))
    return frame.assign(
        zone=np.array(["core", "ring", "edge"])[np.digitize(frame.DISCBD, [2, 3.5])]
    )


class DenseLag:
    """By the law of y itself: mean A⁻¹(Xb + offset), covariance A⁻¹ diag(1/c) A⁻ᵀ."""

    def __init__(self, links, style="row", weights=None, seed=0, rho=0.5, hidden=0):
        rng, self.errors = np.random.default_rng(seed), Dense(links, "error", style, weights)
        self.W, n = self.errors.A / self.errors.m[:, None], links.shape[0]
        self.Z, self.offset = rng.normal(size=(n, 2)), rng.normal(size=n)
        self.X, rho = np.c_[with_ones(self.Z), self.W @ self.Z], rho * self.errors.bounds[1]
        self.y = self.spread(rho) @ (self.X @ [3, 1, -1, 0.5, 0] + self.offset)
        self.y += self.errors.draw(rho, rng)
        self.y[rng.choice(n, hidden, replace=False)] = np.nan
        self.seen = ~np.isnan(self.y)
        self.model = sl.SpatialLag(
            self.y,
            self.Z,
            links,
            durbin=True,
            style=style,
            case_weights=weights,
            offset=self.offset,
        )

    def spread(self, rho):
        return np.linalg.inv(np.eye(len(self.W)) - rho * self.W)

    def at(self, rho):
        S = self.spread(rho)
        return self.errors.at(rho, self.y - S @ self.offset, S @ self.X)

    def impacts(self, rho, b):
        effects = [
            self.spread(rho) @ (b[j] * np.eye(len(self.W)) + b[j + 2] * self.W) for j in (1, 2)
        ]
        direct, total = np.array([[np.trace(S), S.sum()] for S in effects]).T / len(self.W)
        return np.c_[direct, total - direct, total]


@pytest.mark.parametrize(
    ("durbin", "rho", "error", "loglik", "impacts"),
    [
        (False, 0.423325, 0.11951, -182.673972, [[-1.100895, -0.717683], [-0.279583, -0.182263]]),
        (True, 0.403463, 0.16133, -181.639254, [[-1.024988, -1.495926], [-0.281967, 0.215844]]),
    ],
)
def test_columbus_against_spatialreg(columbus, durbin, rho, error, loglik, impacts):
    fit = sl.SpatialLag.from_formula("CRIME ~ INC + HOVAL", columbus, durbin=durbin).fit()
    assert (fit.rho, fit.loglik) == pytest.approx((rho, loglik), abs=1e-6)
    assert fit.rho_se == pytest.approx(error, abs=1e-5)
    assert_allclose(fit.impacts()[KINDS[:2]], impacts, atol=2e-6)


@pytest.mark.filterwarnings("ignore::RuntimeWarning:spreg", "ignore:The weights matrix is not")
@pytest.mark.parametrize("weights", ["queen", "knn:6"])
def test_boston_against_spreg(tracts, weights):
    model = sl.SpatialLag.from_formula(sl.BOSTON_FORMULA, tracts, weights)
    fit, w = model.fit(cov_type="asymptotic"), LegacyW.from_sparse(model.neighbours.matrix)
    w.transform = "r"
    y, X = model.y.to_numpy()[:, None], model.X.to_numpy()[:, 1:]
    peer = spreg.ML_Lag(y, X, w, epsilon=1e-10, spat_impacts=None)
    assert_allclose([*fit.params, fit.rho], peer.betas.ravel(), rtol=1e-5, atol=1e-7)
    assert_allclose([*fit.std_errors, fit.rho_se], peer.std_err, rtol=1e-4)
    assert fit.loglik == pytest.approx(float(peer.logll), abs=1e-6)
    assert_allclose(fit.predict(kind="trend"), peer.predy_e.ravel(), rtol=1e-5)
    assert_allclose(fit.residuals("whitened"), peer.u.ravel(), atol=1e-6)


@pytest.mark.parametrize(
    ("links", "style", "weighted", "hidden"),
    [
        (archipelago(60), "row", True, 0),
        (archipelago(60), "raw", False, 9),
        (nearest_neighbours(70), "row", True, 9),
        (grid(17), "raw", False, 0),
        (grid(17), "row", False, 60),
        (nearest_neighbours(280), "row", False, 0),
    ],
)
def test_against_the_dense_law(links, style, weighted, hidden):
    weights = np.geomspace(1, 100, links.shape[0]) if weighted else None
    dense = DenseLag(links, style, weights, hidden=hidden)
    fit, reach = dense.model.fit(), 0.1 * dense.errors.bounds[1]
    rho = optimize.minimize_scalar(
        lambda rho: -dense.at(rho)["loglik"],
        bounds=(fit.rho - reach, fit.rho + reach),
        options={"xatol": 1e-8},
    ).x
    at = dense.at(rho)
    assert fit.rho == pytest.approx(rho, abs=1e-6)
    assert fit.loglik == pytest.approx(at["loglik"], abs=1e-5)
    assert_allclose(fit.params, at["b"], atol=1e-4)
    assert_allclose(fit.impacts()[KINDS], dense.impacts(fit.rho, fit.params.to_numpy()), atol=1e-6)

    mean, V = (
        dense.spread(rho) @ (dense.X @ at["b"] + dense.offset),
        np.linalg.inv(dense.errors.precision(rho)),
    )
    for site in (0, *np.flatnonzero(~dense.seen)[:2]):
        given = dense.seen & (np.arange(len(V)) != site)
        gain = np.linalg.solve(V[np.ix_(given, given)], V[given, site])
        assert fit.predict()[site] == pytest.approx(
            mean[site] + gain @ (dense.y - mean)[given], abs=1e-4
        )

    est = fit.shrink(drop=fit.model.lags)
    own = dense.impacts(est.sub.rho, est.params["sub"].to_numpy())
    assert_allclose(est.impacts("sub")[KINDS], own, atol=1e-6)
    assert est.impacts("sub").iloc[:, 3:].equals(fit.impacts().iloc[:, 3:])


@pytest.mark.parametrize("links", [grid(7), nearest_neighbours(50), grid(18)])
def test_intervals_average_over_the_adjusted_likelihood(links):
    dense = DenseLag(links, rho=0.3)
    fit, n, X = dense.model.fit(), len(dense.y), dense.X
    M, C = np.eye(n) - X @ np.linalg.pinv(X), X.T @ X
    low, high = fit.rho_conf_int(1e-7)
    rho = np.linspace(low, high, 402)[1:-1]
    filtered = dense.y - dense.offset - np.outer(rho, dense.W @ dense.y)
    b, sse = filtered @ np.linalg.pinv(X).T, (filtered @ M * filtered).sum(1)
    # The adjusted score is the profile score less its mean, tr(M W A⁻¹).
    coarse = np.linspace(rho[0], rho[-1], 12 if n > 100 else 60)
    slopes = [np.trace(M @ dense.W @ dense.spread(each)) for each in coarse]
    loglik = -(n - 5) / 2 * np.log(sse) - CubicSpline(coarse, slopes).antiderivative()(rho)
    inside = rho[loglik > loglik.max() - stats.chi2.ppf(0.95, 1) / 2]
    assert_allclose(fit.rho_conf_int(), inside[[0, -1]], atol=1.5 * (rho[1] - rho[0]))
    weights = np.exp(loglik - loglik.max())
    variances = (
        np.outer(sse / (n - 5), np.diag(np.linalg.inv(C))) + (b - fit.params.to_numpy()) ** 2
    )
    assert_allclose(fit.std_errors, np.average(variances, 0, weights) ** 0.5, rtol=5e-3)

    rng = np.random.default_rng(0)
    k = rng.choice(len(rho), 200_000, p=weights / weights.sum())
    noise = rng.normal(size=(len(k), 5)) @ linalg.cholesky(np.linalg.inv(C))
    draws = b[k] + noise * np.sqrt(sse[k] / rng.chisquare(n - 5, len(k)))[:, None]
    total, table = (draws[:, 1] + draws[:, 3]) / (1 - rho[k]), fit.impacts().iloc[0]
    assert np.mean(total < table.total_lower) == pytest.approx(0.025, abs=0.002)
    assert np.mean(total > table.total_upper) == pytest.approx(0.025, abs=0.002)
    assert np.mean(
        abs(total - table.total) < stats.t.ppf(0.975, n - 5) * table.total_se
    ) == pytest.approx(0.95, abs=0.003)


@pytest.mark.parametrize("hidden", [0, 8])
def test_the_bootstraps_scores_are_those_of_refits(hidden):
    dense = DenseLag(grid(8), hidden=hidden)
    fit = dense.model.fit()
    generator, beta = dense.model.sample.generator(fit.estimate, "drawn"), fit.params.to_numpy()
    noise = generator.noise(np.random.default_rng(0), 3)
    est = fit.shrink(drop=fit.model.lags, estimators=["ml", "sub"])
    batch = est._procedure(None).run(generator.problem(noise, beta), 3)
    y = dense.y.copy()
    y[dense.seen] = generator.responses(noise, beta)[:, 1]
    alone = sl.SpatialLag(y, dense.Z, grid(8), durbin=True, offset=dense.offset).fit()
    alone = alone.shrink(drop=fit.model.lags, estimators=["ml", "sub"])
    for kind in ("conditional", "trend"):
        losses = generator.mean_loss(noise, beta, batch.coefs, batch.rhos, kind == "conditional")
        squares = [(alone.residuals(kind, estimator=name) ** 2).mean() for name in ("ml", "sub")]
        assert_allclose(losses[1], squares, rtol=1e-5)


def test_the_guarded_test_allows_for_what_the_lags_share_with_rho():
    """At known rho, Wald's statistic for the lags is far too large on a large map."""
    rng, links, rejected = np.random.default_rng(0), grid(15), 0
    dense = Dense(links, "error")
    spread = np.linalg.inv(np.eye(225) - 0.6 * dense.A / dense.m[:, None])
    for _ in range(150):
        X = rng.normal(size=(225, 2))
        fit = sl.SpatialLag(
            spread @ (5 * X[:, 0] + rng.normal(size=225)), X, links, durbin=True
        ).fit()
        rejected += fit.shrink(drop=fit.model.lags, estimators="ml").test.pvalue < 0.05
    assert 2 <= rejected <= 14


@pytest.mark.parametrize("model", [sl.OLS, sl.CAR, sl.SpatialError, sl.SpatialLag])
def test_lag_terms_are_the_lagged_columns(columbus, model):
    W = Graph.build_contiguity(columbus, rook=False).transform("r")
    by_hand = columbus.assign(
        a=W.lag(columbus.INC**2),
        b=W.lag(1.0 * (columbus.zone == "edge")),
        c=W.lag(1.0 * (columbus.zone == "ring")),
    )
    expected = model.from_formula("CRIME ~ INC^2 + zone + a + b + c", by_hand).fit()
    shuffled = columbus.sample(frac=1, random_state=0)
    for built in (
        model.from_formula("CRIME ~ INC^2 + zone + lag(INC^2) + lag(zone)", shuffled, w="queen"),
        model.from_formula("CRIME ~ INC^2 + zone", shuffled, durbin=True),
    ):
        fit = built.fit()
        assert_allclose(fit.params, expected.params, rtol=1e-6)
        assert built.lags[1] == "lag(zone)"
        assert fit.shrink(drop=built.lags).dropped[1:] == ["lag(zone)[T.edge]", "lag(zone)[T.ring]"]
        assert fit.impacts().index.tolist() == ["I(INC ** 2)", "zone[T.edge]", "zone[T.ring]"]
        assert_allclose(fit.predict(columbus), fit.predict().sort_index())


def test_impacts_without_feedback_are_the_coefficients(columbus):
    fit = sl.OLS.from_formula("CRIME ~ INC + lag(INC) + lag(HOVAL) + OPEN", columbus).fit()
    table, b, V = fit.impacts(0.1), fit.params, fit.covariance
    assert_allclose(
        table.loc[["INC", "HOVAL", "OPEN"], KINDS[:2]],
        [b.iloc[1:3], [0, b.iloc[3]], [b.OPEN, 0]],
        atol=1e-12,
    )
    assert table.total_se["INC"] ** 2 == pytest.approx(V.iloc[1:3, 1:3].sum().sum())
    assert_allclose(
        table.loc["INC", ["indirect_lower", "indirect_upper"]], fit.conf_int(0.1).loc["lag(INC)"]
    )
    ends = fit.plot_impacts().collections[1].get_segments()[0][:, 0]
    assert_allclose(ends, fit.conf_int().loc["lag(INC)"] * columbus.INC.std(ddof=0))


@pytest.mark.parametrize("kind", ["conditional", "trend"])
def test_a_what_if_spreads_to_the_neighbours(columbus, kind):
    est = (
        sl.SpatialLag.from_formula("CRIME ~ INC + HOVAL + lag(INC)", columbus)
        .fit()
        .shrink(drop="HOVAL")
    )
    fit, W = est.fit, est.fit.model.graph.transform("r").sparse.toarray()
    raised = columbus.assign(INC=columbus.INC + (columbus.index == 7))
    S = np.linalg.solve(
        np.eye(49) - fit.rho * W, fit.params["INC"] * np.eye(49) + fit.params["lag(INC)"] * W
    )
    assert_allclose(fit.predict(raised, kind=kind) - fit.predict(kind=kind), S[:, 7], atol=1e-9)
    everywhere = est.predict(columbus.assign(INC=columbus.INC + 1), kind=kind) - est.predict(
        kind=kind
    )
    assert everywhere.mean() == pytest.approx(est.impacts().total["INC"])
    with pytest.raises(sl.InputError, match="all of the map's own sites"):
        fit.predict(columbus.head())


def test_lag_and_error_models_compare_but_do_not_nest():
    y, X, links = small_problem()
    lag, error = sl.SpatialLag(y, X, links).fit(), sl.SpatialError(y, X[:, :2], links).fit()
    assert sl.compare(lag, error).n_parameters.tolist() == [9, 5]
    with pytest.raises(sl.InputError, match="not nested"):
        sl.lr_test(lag, error)
    assert sl.lr_test(sl.OLS(y, X).fit(), lag).pvalue == pytest.approx(lag.lr_test().pvalue)
    durbin = sl.SpatialLag(y, X, links, durbin=["x1", "x3"]).fit()
    assert durbin.model.lags == ["lag(x1)", "lag(x3)"]
    assert sl.lr_test(lag, durbin).pvalue == pytest.approx(
        durbin.shrink(drop=durbin.model.lags).pvalue
    )


@pytest.mark.parametrize("as_points", [False, True])
def test_weights_by_distance(columbus, as_points):
    points = columbus.centroid
    data = (columbus.set_geometry(points) if as_points else columbus).sample(frac=1, random_state=0)
    distances = pd.DataFrame({i: points.distance(point) for i, point in points.items()}).loc[
        data.index, data.index
    ]
    wanted = {
        "knn:4": distances.rank(axis=1).isin([2, 3, 4, 5]),
        "band:0.4": (distances > 0) & (distances <= 0.4),
    }
    for rule, links in wanted.items():
        model = sl.SpatialLag.from_formula("CRIME ~ INC", data, rule)
        assert_allclose(model.graph.sparse.toarray(), links)


def test_distances_on_longitude_and_latitude_are_in_metres(tracts):
    projected = tracts.to_crs(tracts.estimate_utm_crs())
    for rule in ("knn:5", "band:3000"):
        ours, theirs = (
            sl.OLS.from_formula("CMEDV ~ RM", x, rule).neighbours.matrix
            for x in (tracts, projected)
        )
        assert (ours != theirs).nnz < 0.005 * theirs.nnz


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("CRIME ~ INC + lag(INC)", {"durbin": True}, "either with lag"),
        (
            "CRIME ~ lag(gappy)",
            {"missing": "drop"},
            r"lag\(gappy\) needs its covariate at every site",
        ),
        ("CRIME ~ gappy", {"missing": "drop"}, "missing at ids 3"),
        ("lag(CRIME) ~ INC", {}, "a term of its own"),
        ("CRIME ~ INC + lag(CRIME)", {}, "SpatialLag"),
        ("CRIME ~ INC", {"w": "knn:0"}, "from 1 to 47"),
        ("CRIME ~ INC", {"w": "band:far"}, "positive distance"),
        ("CRIME ~ INC", {"w": "band:0.001"}, "no links"),
    ],
)
def test_refusals(columbus, formula, options, message):
    data = columbus.assign(gappy=columbus.INC.mask(columbus.index == 3))
    with pytest.raises(sl.InputError, match=message):
        sl.SpatialLag.from_formula(formula, data, **options)


@pytest.mark.parametrize("hidden", [0, 5, 50])
def test_a_strong_trend_and_far_origin_cost_no_digits(hidden):
    dense = DenseLag(grid(12), hidden=hidden)
    fit = dense.model.fit()
    # The model is the same after adding A⁻¹ times a constant, and in other units.
    moved = sl.SpatialLag(
        1e3 * (dense.y + 1e6), dense.Z, grid(12), durbin=True, offset=1e3 * dense.offset
    ).fit()
    assert moved.rho == pytest.approx(fit.rho, abs=1e-6)
    assert_allclose(moved.impacts() / 1e3, fit.impacts(), rtol=1e-3)
    ours, theirs = (x.shrink(drop=fit.model.lags).params.iloc[1:] for x in (moved, fit))
    assert_allclose(ours / 1e3, theirs, atol=1e-5)
