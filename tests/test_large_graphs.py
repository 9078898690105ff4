"""The sparse path, on both factorisation back ends, against eigenvalues."""

import tracemalloc
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import (
    Dense,
    archipelago,
    chain,
    delaunay,
    from_pairs,
    grid,
    nearest_neighbours,
    with_hubs,
    with_ones,
)
from numpy.testing import assert_allclose
from scipy import linalg, sparse

import spatial_liu as sl
from spatial_liu.numerics import logdet, schur
from spatial_liu.numerics.triangular import TriangularFactor

GRAPHS = {
    "rook": grid(20, rook=True),
    "delaunay": delaunay(400),
    "chain": chain(400),
    "hubs": with_hubs(400),
    "archipelago": archipelago(400),
}


@pytest.fixture(params=["qdldl", "cholmod", "superlu"])
def backend(request, monkeypatch):
    if not find_spec({"cholmod": "cvxopt", "superlu": "scipy"}.get(request.param, request.param)):
        pytest.skip(f"{request.param} is not installed")
    monkeypatch.setenv("SPATIAL_LIU_CHOLESKY", request.param)


def response(links, rho, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(links.shape[0], 4))
    degrees = sparse.diags_array(np.maximum(links.sum(1), 1))
    factor = TriangularFactor(sparse.csr_array(degrees - rho * links))
    return X[:, 0] + factor.colour(rng.normal(size=(len(X), 1)))[:, 0], X


@pytest.mark.usefixtures("backend")
@pytest.mark.filterwarnings("ignore::spatial_liu.BoundaryWarning")
@pytest.mark.parametrize("style", ["row", "raw"])
@pytest.mark.parametrize("name", GRAPHS)
def test_sparse_and_eigenvalue_paths_agree(name, style, monkeypatch):
    rng, links = np.random.default_rng(0), GRAPHS[name]
    dense, X = Dense(links, style=style), rng.normal(size=(400, 3))
    low, high = dense.bounds
    for rho in (0.999 * low, 0.5 * high, 0.9999 * high):
        y = X.sum(1) + dense.draw(rho, rng)
        models = {limit: sl.CAR(y, X, links, style=style) for limit in (0, 400)}
        for method in ("ml", "reml"):
            fits = []
            for limit, model in models.items():
                monkeypatch.setattr(logdet, "EIGENVALUES_UP_TO", limit)
                fits.append(model.fit(method))
            ours, exact = fits
            assert (ours.rho, ours.loglik) == pytest.approx((exact.rho, exact.loglik), abs=1e-6)
            assert ours.rho_se == pytest.approx(exact.rho_se, rel=0.01)
            assert_allclose(ours.rho_conf_int(), exact.rho_conf_int(), atol=1e-5)
            assert_allclose(ours.rho_bounds, dense.bounds, rtol=1e-11)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("rho", [-1.5, 0.5, 0.9, 0.9995])
def test_ten_thousand_sites_against_known_eigenvalues(rho):
    """A queen lattice's binary weights have eigenvalues in closed form."""
    side, links = 100, grid(100)
    waves = 1 + 2 * np.cos(np.pi * np.arange(1, side + 1) / (side + 1))
    values = np.outer(waves, waves).ravel() - 1
    y, X = response(links, rho)
    fit, Z = sl.CAR(y, X, links, style="raw").fit(), np.c_[with_ones(X), y]

    def loglik(rho):
        sse = 1 / np.linalg.inv(Z.T @ (Z - rho * (links @ Z)))[-1, -1]
        return (np.log1p(-rho * values).sum() - len(y) * (np.log(2 * np.pi * sse / len(y)) + 1)) / 2

    assert fit.loglik == pytest.approx(loglik(fit.rho), abs=1e-4)
    assert loglik(fit.rho) > max(loglik(fit.rho - 2e-7), loglik(fit.rho + 2e-7))
    assert_allclose(fit.rho_bounds, [1 / values.min(), 1 / values.max()], rtol=1e-11)


@pytest.mark.parametrize("style", ["row", "raw"])
def test_asymmetric_weights_with_unequal_rows(style):
    rng, links = np.random.default_rng(0), nearest_neighbours(300)
    links.data = rng.uniform(0.5, 2, links.nnz)
    dense, X = Dense(links, "error", style), rng.normal(size=(300, 2))
    y = X.sum(1) + dense.draw(0.8 * dense.bounds[1], rng)
    fit, exact = (
        sl.SpatialError(y, X, links, style=style).fit(),
        dense.fit(y, with_ones(X), points=9, reach=4),
    )
    assert (fit.rho, fit.loglik) == pytest.approx((exact["rho"], exact["loglik"]), abs=1e-6)
    assert_allclose(fit.rho_bounds, dense.bounds)


def test_one_symbolic_factorisation_and_few_numeric_ones(monkeypatch):
    qdldl = pytest.importorskip("qdldl")
    y, X = response(links := grid(60), 0.8)
    analysed, solver = [], qdldl.Solver
    monkeypatch.setenv("SPATIAL_LIU_CHOLESKY", "qdldl")
    monkeypatch.setattr(qdldl, "Solver", lambda *a, **k: analysed.append(1) or solver(*a, **k))
    model = sl.CAR(y, X, links)
    fit = model.fit()
    assert len(model.sample.precision.logdet.exact) <= 5
    fit.shrink(select="bic").summary(), fit.summary()
    assert len(analysed) == 1
    # What was computed in between does not change a later fit.
    assert model.fit().rho == fit.rho == sl.CAR(y, X, links).fit().rho


def test_nothing_is_n_by_n():
    y, X = response(links := grid(90), 0.9)
    y[::10] = np.nan
    tracemalloc.start()
    fit = sl.CAR(y, X, links).fit()
    est = fit.shrink(keep="x1")
    fit.summary(), est.predict_interval(), est.cross_validate(2, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y) ** 2 * 8 / 10


@pytest.mark.usefixtures("backend")
def test_triangular_factor_against_dense_algebra():
    dense = Dense(archipelago(120))
    Q = dense.precision(0.9)
    factor, V = TriangularFactor(sparse.csr_array(Q)), np.linalg.inv(Q)
    root, x = factor.colour(np.eye(120)), np.arange(120.0)
    assert_allclose(root @ root.T, V, atol=1e-12)
    assert_allclose(root @ factor.whiten(x), x, atol=1e-10)
    assert_allclose(factor.solve(np.eye(120)), V, atol=1e-12)
    assert_allclose(factor.selected_inverse().toarray()[Q != 0], V[Q != 0])


def test_limits_are_refused_quickly(boston_bic):
    with pytest.raises(sl.InputError, match="limit"):
        boston_bic.bootstrap(10**9)
    with pytest.raises(sl.InputError, match="limit"):
        sl.simulate(side=100_000)


def test_a_hub_takes_linear_memory_or_is_refused():
    n = 6400
    links = grid(80) + from_pairs([(0, site) for site in range(100, n)], n)
    y, X = response(links, 0.8)
    tracemalloc.start()
    error = sl.SpatialError(y, X, links).fit()
    assert sl.CAR(y, X, links).fit().diagnostics().lm_tests.notna().all(axis=None)
    assert error.predict_interval().notna().all(axis=None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n**2 * 8 / 10
    with pytest.raises(sl.InputError, match="6,303 neighbours"):
        error.shrink().cross_validate(2, seed=1)


def test_a_dense_factor_is_foreseen():
    rng, n = np.random.default_rng(0), 30_000
    ends = rng.integers(n, size=(4 * n, 2))
    with pytest.raises(sl.InputError, match="long links"):
        sl.CAR(rng.normal(size=n), None, from_pairs(ends[ends[:, 0] != ends[:, 1]], n)).fit()
    # A tree is as far from a map, but its factor is as sparse as it is itself.
    tree = from_pairs([(site // 3, site + 1) for site in range(n - 1)], n)
    assert abs(sl.CAR(rng.normal(size=n), None, tree).fit().rho) < 0.1


@pytest.mark.parametrize("model", ["car", "error"])
def test_a_long_border_is_whitened_by_the_symmetric_root(model, monkeypatch):
    rng, dense = np.random.default_rng(0), Dense(links := grid(16), model)
    y, seen = dense.draw(0.9, rng), rng.random(256) > 0.3
    fit = (sl.CAR if model == "car" else sl.SpatialError)(
        np.where(seen, y, np.nan), None, links
    ).fit()
    monkeypatch.setattr(schur, "LONGEST_BORDER", 1)
    scales = np.sqrt(np.diag(dense.precision(fit.rho)))[seen]
    root = linalg.sqrtm(dense.precision(fit.rho, seen) / np.outer(scales, scales)) * scales
    assert_allclose(fit.residuals("whitened")[seen], root @ fit.residuals("trend")[seen], atol=1e-6)


@pytest.mark.parametrize("style", ["row", "raw"])
@pytest.mark.parametrize("maker", [delaunay, with_hubs, archipelago, chain])
def test_two_factorisations_are_trusted_only_where_they_suffice(maker, style):
    links = maker(4_000)
    data = [response(links, rho) for rho in (-0.6, 0.0, 0.05, 0.6, 0.9)]
    fits = [sl.SpatialError(y, X, links, style=style).fit() for y, X in data]
    assert min(len(fit.estimate.peak.anchors) for fit in fits) <= 2
    for fit in fits:
        exact = fit.problem.configured("ml", repeated=True).fit()
        assert fit.rho == pytest.approx(exact.rho.item(), abs=4e-7)
        assert fit.loglik == pytest.approx(exact.loglik.item(), abs=3e-5)
        assert fit.rho_se == pytest.approx(fit.problem.rho_error(exact), rel=0.01)


def test_a_refit_near_a_sharp_peak_finds_a_distant_one():
    links = delaunay(3_000)
    near, far = (sl.CAR(*response(links, rho), links).fit() for rho in (0.8, -0.9))
    assert len(near.estimate.peak.scan) < 12
    refit = far.problem.configured("ml", repeated=True).fit(near.estimate)
    assert refit.rho.item() == pytest.approx(far.rho, abs=1e-6)


@pytest.mark.parametrize("direction", ["backward", "both"])
def test_a_wide_selection_has_the_criteria_of_its_refits(direction):
    rng, links = np.random.default_rng(0), delaunay(300)
    X = rng.normal(size=(300, 70)) + rng.normal(size=(300, 1))
    fit = sl.CAR(response(links, 0.8)[0] + X[:, :5].sum(axis=1), X, links).fit()
    terms, bic = fit.select(direction=direction).path[40]
    left = [j for j in range(70) if f"x{j + 1}" in terms]
    assert bic == pytest.approx(sl.CAR(fit.model.y, X[:, left], links).fit().bic, abs=1e-3)
