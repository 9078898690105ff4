"""Seeded random problems against dense formulas.

They mix models, styles, methods, case weights that span 1e6, gaps, islands, blocks and hubs.
RANDOM_PROBLEMS=600 runs more than the usual few.
"""

import os

import numpy as np
import pytest
from helpers import (
    Dense,
    archipelago,
    chain,
    collinear_columns,
    delaunay,
    grid,
    nearest_neighbours,
    with_hubs,
    with_ones,
)
from numpy.testing import assert_allclose
from scipy import linalg, optimize, sparse, stats

import spatial_liu as sl

pytestmark = pytest.mark.filterwarnings(
    "ignore::spatial_liu.BoundaryWarning", "ignore::spatial_liu.FailedReplicatesWarning"
)


def blocks(n):
    return sparse.csr_array(np.kron(np.eye(n // 5), 1 - np.eye(5)))


def pieces(n):
    return sparse.csr_array(sparse.block_diag([delaunay(n // 2), grid(n // 10, 5, rook=True)]))


GRAPHS = [delaunay, with_hubs, archipelago, chain, blocks, pieces, lambda n: grid(n // 10, 10)]


class Problem:
    def __init__(self, seed, lag=False):
        rng = np.random.default_rng(seed)
        n = rng.choice([40, 60, 100, 260], p=[0.35, 0.35, 0.2, 0.1])
        self.kind, self.lag = rng.choice(["error" if lag else "car", "error"]), lag
        self.style = str(rng.choice(["row", "raw", "leroux"][: 2 + (self.kind == "car")]))
        self.method = str(rng.choice(["ml", "ml", "reml"]))
        makers = GRAPHS + [nearest_neighbours] * (self.kind == "error")
        self.maker = makers[rng.integers(len(makers))]
        self.links = self.maker(n)
        self.weights = (
            10 ** rng.uniform(0, rng.choice([1, 3, 6]), n) if rng.random() < 0.6 else None
        )
        self.dense = Dense(self.links, self.kind, self.style, self.weights)
        low, high = self.dense.bounds
        rho = rng.choice([0.5 * low, 0, 0.3 * high, 0.9 * high, 0.99 * high])
        self.X = collinear_columns(rng, n, rng.choice([2, 4, 7]), rng.choice([0, 0.95]))
        self.y = 3 + self.X[:, 0] + 10 * self.dense.draw(rho, rng)
        self.X = self.X * 10 ** rng.uniform(-3, 3, self.X.shape[1])
        if rng.random() < 0.5:
            scattered, region = rng.random(n) < rng.choice([0.1, 0.4]), np.arange(n) < n // 5
            self.y[scattered if rng.random() < 0.7 else region] = np.nan
        self.seen = ~np.isnan(self.y)

    def model(self, y=None):
        kind = sl.CAR if self.kind == "car" else sl.SpatialLag if self.lag else sl.SpatialError
        y = self.y if y is None else y
        return kind(y, self.X, self.links, style=self.style, case_weights=self.weights)

    def rho(self, t):
        low, high = self.dense.bounds
        return high - (high - low) / (1 + np.exp(t))

    def at(self, rho, reml, columns=None):
        """By least squares on whitened rows, which keeps the digits that normal equations lose."""
        X, order = with_ones(self.X)[:, :columns], np.argsort(self.seen, kind="stable")
        if self.kind == "car":
            root = linalg.cholesky(self.dense.precision(rho)[np.ix_(order, order)])
        else:
            filtered = np.eye(len(X)) - rho * self.dense.A / self.dense.m[:, None]
            root = np.linalg.qr(np.sqrt(self.dense.c)[:, None] * filtered[:, order], mode="r")
            X = np.linalg.solve(filtered, X) if self.lag else X
        n, p = self.seen.sum(), X.shape[1]
        own = root[-n:, -n:]
        R = np.linalg.qr(own @ np.c_[X, self.y][self.seen], mode="r")
        k, sse, inverse = n - reml * p, R[p, p] ** 2, np.linalg.inv(R[:p, :p])
        logdets = np.log(abs(np.diag(own))).sum() - reml * np.log(abs(np.diag(R)[:p])).sum()
        b = inverse @ R[:p, p]
        residuals = (self.y - X @ b)[self.seen]
        predicted = X @ b
        predicted[self.seen] += residuals - own.T @ (own @ residuals) / (own**2).sum(axis=0)
        predicted[~self.seen] -= np.linalg.solve(root[:-n, :-n], root[:-n, -n:] @ residuals)
        return {
            "loglik": logdets - k / 2 * (np.log(2 * np.pi * sse / k) + 1),
            "b": b,
            "variances": sse / (n - p) * (inverse**2).sum(axis=1),
            "predicted": predicted,
        }

    def nodes(self):
        """Even in t, and closer near rho = 0, where unequal weights make sharp peaks."""
        near_zero = np.outer([-1, 1], np.geomspace(1e-5, 0.2, 25)).ravel()
        low, high = self.dense.bounds
        return np.sort(np.r_[np.linspace(-11, 11, 89), np.log(-low / high) + near_zero])

    def highest(self, reml, columns=None):
        def loss(t):
            return -self.at(self.rho(t), reml, columns)["loglik"]

        t = self.nodes()
        k = np.argmin([loss(each) for each in t])
        bracket = t[[max(k - 1, 0), min(k + 1, len(t) - 1)]]
        return -optimize.minimize_scalar(loss, bounds=bracket, options={"xatol": 1e-8}).fun

    def check_peak(self, fit, reml, columns=None):
        assert fit.loglik > self.highest(reml, columns) - 1e-4
        if fit.at_bound:
            return None
        at = self.at(fit.rho, reml, columns)
        assert fit.loglik == pytest.approx(at["loglik"], abs=1e-4)
        assert_allclose((fit.params[:columns] - at["b"]) / at["variances"] ** 0.5, 0, atol=1e-3)
        return at

    def averaged_errors(self, b):
        t = self.nodes()
        logliks = np.array([self.at(self.rho(each), True)["loglik"] for each in t])
        inside = np.flatnonzero(logliks > logliks.max() - 14)
        span = np.arange(max(inside[0] - 1, 0), min(inside[-1] + 2, len(t)))
        rho = self.rho(np.interp(np.linspace(span[0], span[-1], 200), span, t[span]))
        fits = [self.at(each, True) for each in rho]
        weights = np.exp([fit["loglik"] - logliks.max() for fit in fits]) * np.gradient(rho)
        weights /= 1.02 - rho / self.rho(40)
        return np.average([x["variances"] + (x["b"] - b) ** 2 for x in fits], 0, weights) ** 0.5


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_PROBLEMS", 16))))
def test_random_problem(seed):
    problem = Problem(seed)
    reml = problem.method == "reml"
    try:
        check_everything(problem, reml, seed)
    except sl.InputError as error:
        # Within complete blocks, the few that are fully observed may be fitted perfectly.
        assert "no maximum" in str(error)  # noqa: PT017
        assert problem.maker is blocks


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_PROBLEMS", 16)) // 3))
def test_random_lag_problem(seed):
    problem = Problem(seed, lag=True)
    try:
        fit = problem.model().fit()
        est = fit.shrink(keep="x1")
    except sl.InputError as error:
        assert "no maximum" in str(error)  # noqa: PT017
        assert problem.maker is blocks
        return
    if at := problem.check_peak(fit, False):
        assert_allclose(fit.predict(), at["predicted"], atol=1e-4 * np.nanstd(problem.y))
    problem.check_peak(est.sub, False, 2)
    assert np.isfinite(est.impacts()).all(axis=None)
    assert np.isfinite(est.bootstrap(8, seed=seed).table.rmspe).all()


def check_everything(problem, reml, seed):
    fit = problem.model().fit(problem.method)
    if at := problem.check_peak(fit, reml):
        assert_allclose(fit.predict(), at["predicted"], atol=1e-4 * np.nanstd(problem.y))
    assert_allclose(
        fit.std_errors[1:], problem.averaged_errors(fit.params.to_numpy())[1:], rtol=0.03
    )

    top = max(problem.highest(True), problem.model().fit("reml").loglik)
    assert fit.lr_test().statistic == pytest.approx(
        2 * (top - problem.at(0, True)["loglik"]), abs=1e-3
    )
    for end in set(fit.rho_conf_int()) - set(fit.rho_bounds):
        fall = top - problem.at(end, True)["loglik"]
        assert fall == pytest.approx(stats.chi2.ppf(0.95, 1) / 2, abs=2e-3)

    est = fit.shrink(keep="x1")
    problem.check_peak(est.sub, reml, 2)
    validation = est.cross_validate(4, repeats=1, seed=seed)
    for fold in validation.fits.index[:1]:
        held_out = validation.folds == fold
        alone = problem.model(np.where(held_out, np.nan, problem.y)).fit(problem.method)
        gap = (validation.predictions["ml"] - alone.predict())[held_out]
        assert_allclose(gap, 0, atol=1e-3 * np.nanstd(problem.y))

    selection = fit.select("aic")
    assert selection.table["aic"].iloc[0] == pytest.approx(sl.compare(fit).aic.item(), abs=2e-3)
    assert np.isfinite(est.bootstrap(8, seed=seed).table.rmspe).all()
    for kind in ("conditional", "trend"):
        assert (fit.predict_interval(kind=kind).std_error > 0).all()
    assert all(part.summary() for part in (fit, est, fit.diagnostics()))


@pytest.mark.parametrize("model", ["car", "error"])
@pytest.mark.parametrize(("columns", "bounded"), [(6, True), (7, False)])
def test_a_fit_is_refused_exactly_when_its_likelihood_is_unbounded(model, columns, bounded):
    """Eight blocks have eight means, which an intercept and seven columns fit perfectly."""
    rng, links = np.random.default_rng(0), blocks(40)
    X = rng.normal(size=(40, columns))
    y, dense = X[:, 0] + rng.normal(size=40), Dense(links, model)
    near, nearer = (dense.at(-4 + gap, y, with_ones(X))["loglik"] for gap in (1e-4, 1e-5))
    assert (nearer < near) == bounded
    built = (sl.CAR if model == "car" else sl.SpatialError)(y, X, links)
    if bounded:
        assert built.fit().loglik > near
    else:
        with pytest.raises(sl.InputError, match="no maximum"):
            built.fit()
