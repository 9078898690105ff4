import numpy as np
import pytest
from helpers import small_problem
from numpy.testing import assert_allclose
from scipy import stats

import spatial_liu as sl

C = 4 * 0.7 ** np.abs(np.subtract.outer(np.arange(9), np.arange(9)))
V, BETA = np.linalg.inv(C), np.array([1, 1, 1, 0.8, 0, 0, 0, 0, 0])
KEEP = ["x1", "x2", "x3"]


def test_published_check():
    table = sl.risk(BETA, V, keep=KEEP, d=0.4, d_sub=0.7).at()[1:6]
    assert_allclose(table.risk, [1.069308, 1.516833, 1.502150, 1.457855, 1.277186], atol=1e-6)
    assert_allclose(
        table.quadratic_bias, [0.030017, 0.227308, 0.134203, 0.067628, 0.044473], atol=1e-6
    )


@pytest.mark.parametrize("scale", [0, 1, 4])
def test_theory_against_draws_at_known_d(scale):
    rng, H, P = np.random.default_rng(0), np.eye(9)[3:], np.diag([1.0] * 3 + [0] * 6)
    beta, N = np.r_[BETA[:3], scale * BETA[3:]], np.eye(9)[:, :3]
    root = rng.normal(size=(9, 9))
    b, R = rng.multivariate_normal(beta, V, 200_000), root @ root.T
    J = V @ H.T @ np.linalg.inv(H @ V @ H.T)
    gap, L = b @ (J @ H).T, (b[:, 3:] @ np.linalg.inv(H @ V @ H.T) * b[:, 3:]).sum(1)
    full = b - 0.6 * b @ np.linalg.solve(C + P, P).T
    sub = (b - gap) @ (np.eye(9) - 0.3 * N @ np.linalg.solve(N.T @ (C + P) @ N, N.T @ P)).T
    spsl = np.minimum(np.minimum(1, 12 / L), np.trace(P @ J @ H @ V) / (gap[:, :3] ** 2).sum(1))
    positive = np.minimum(1, 4 / L)
    phi = {
        "full": 0 * L,
        "sub": 1 + 0 * L,
        "pretest": stats.chi2.isf(0.05, 6) > L,
        "positive": positive,
        "spsl": spsl,
        "balanced": (spsl + positive) / 2,
    }
    theory = sl.risk(beta, V, keep=KEEP, d=0.4, d_sub=0.7, loss=R)
    for name, weight in phi.items():
        errors = full - weight[:, None] * (full - sub) - beta
        assert theory.at().risk[name] == pytest.approx(
            (errors @ R * errors).sum(1).mean(), rel=0.02
        )
        assert_allclose(theory.bias()[name], errors.mean(0), atol=0.01)


def test_stable_from_zero_to_a_million():
    risk = sl.risk(BETA, V, keep=KEEP, delta2=[0, 1e-12, 1, 1e2, 1e4, 1e6])
    table = risk.table.pivot(index="delta2", columns="estimator", values="risk")
    assert np.isfinite(table).all(axis=None)
    assert_allclose(table.loc[0], table.loc[1e-12], rtol=1e-5)
    assert_allclose(table.loc[1e6].drop("sub"), table.ml[0], rtol=1e-4)
    assert table["sub"][1e6] > 1e4


def test_james_stein_in_closed_form():
    table = sl.risk(np.zeros(7), np.eye(7), keep="x1", loss=np.eye(7)).at()
    assert table.risk["stein"] == pytest.approx(1 + 2, abs=1e-10)


def test_stein_has_infinite_risk_with_few_restrictions_unless_d_is_one():
    assert np.isinf(sl.risk(BETA, V, drop=KEEP, d=0.5).at().risk["stein"])
    assert np.isfinite(sl.risk(BETA, V, drop=KEEP).at().risk).all()


def test_theory_against_simulation_on_a_users_design():
    y, X, _ = small_problem(side=40)
    est = sl.OLS(y + 0.05 * X[:, 2], X).fit().shrink(keep="x1", d=0.5)
    risk, wald = est.risk(), est.statistic
    assert risk.delta2 == wald - 5
    simulated = est.simulate([0, 0.2], reps=4000, seed=1).table.set_index(["delta", "estimator"])
    for delta in (0, 0.2):
        cell = simulated.loc[delta]
        assert (abs(cell.mse - risk.at(wald * delta**2).risk) < 4 * cell.mse_se).all()
    assert any("your" in line.get_label() for line in risk.plot().lines)


def test_a_called_estimators_risk_between_anchors_agrees_with_the_formula():
    def copy(fits):
        kept = fits.statistic < stats.chi2.isf(0.05, fits.q)
        return np.where(kept[..., None], fits.sub_coef, fits.coef)

    y, X, links = small_problem(side=10)
    est = sl.CAR(y, X, links).fit().shrink(keep="x1", d=1, estimators=["pretest", copy])
    for delta2 in (0, 1, 7, 12, 30):
        risks = est.risk(loss="all").at(delta2)["risk"]
        assert risks["copy"] == pytest.approx(risks["pretest"], rel=0.1)
