"""The size of every printed test and the coverage of every printed interval, on small maps.

    python benchmarks/levels.py [SAMPLES [MODEL ...]]

Each entry is the lowest and highest percentage over the designs, at rho = 0 and at 0.9 of its
bound; for the logistic model, with a weak and a strong signal. X is fixed; the first columns have
coefficients, and the others none. Rows that average over many slopes or sites use fewer samples.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count, islice

import numpy as np
import pandas as pd
from common import show
from count_data import World
from joblib import Parallel, delayed
from libpysal import examples
from scipy import sparse, special

import spatial_liu as sl
from spatial_liu.evaluation.scenarios import autoregressive, correlated_rows, lattice
from spatial_liu.numerics.triangular import TriangularFactor


@dataclass
class Design:
    links: sparse.csr_array
    X: np.ndarray
    kept: int

    def __post_init__(self) -> None:
        self.X = (self.X - self.X.mean(axis=0)) / self.X.std(axis=0)
        self.names = [f"x{j + 1}" for j in range(self.kept)]

    def beta(self, signal: float) -> np.ndarray:
        """With the intercept, which is 0."""
        slopes = 1.0 * (np.arange(self.X.shape[1]) < self.kept)
        return np.r_[0, slopes * signal / (self.X @ slopes).std()]


def real(name: str, columns: str, kept: int, with_lags: bool = False) -> Design:
    model = sl.CAR.from_formula(columns, sl.read_data(examples.get_path(name)))
    links, X = model.neighbours.matrix, model.X.to_numpy()[:, 1:]
    return Design(links, np.c_[X, links @ X / links.sum(axis=1)[:, None]] if with_lags else X, kept)


def designs() -> dict[str, Design]:
    rng = np.random.default_rng(0)

    def on_lattice(side: int, p: int, rho_x: float) -> Design:
        X = correlated_rows(rng, 1, side**2, autoregressive(rho_x, p))[0]
        return Design(lattice(side, side), X, 5)

    north, east = np.indices((10, 10)).reshape(2, -1) / 3
    smooth = np.c_[np.sin(north), np.cos(east), north * east / 4] @ rng.normal(size=(3, 16))
    return {
        "lattice 49 x 15": on_lattice(7, 15, 0.9),
        "lattice 49 x 35": on_lattice(7, 35, 0.9),
        "lattice 100 x 25": on_lattice(10, 25, 0.6),
        "smooth 100 x 16": Design(lattice(10, 10), smooth + 0.4 * rng.normal(size=(100, 16)), 4),
        "Columbus 49 x 7": real(
            "columbus.shp", "CRIME ~ INC + HOVAL + OPEN + PLUMB + DISCBD + X + Y", 2
        ),
        "Georgia 159 x 12": real(
            "G_utm.shp",
            "PctBach ~ PctRural + PctEld + PctFB + PctPov + PctBlack + log(TotPop90)",
            6,
            True,
        ),
    }


def covered(bounds: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
    return ((bounds["lower"] <= truth) & (truth <= bounds["upper"])).to_numpy()


def coefficient_rows(
    fit: sl.Fit, small: sl.Fit, design: Design, beta: np.ndarray, number: int
) -> dict:
    inside, kept = covered(fit.conf_int(), beta), slice(1, design.kept + 1)
    rows = {
        "intercept covered": inside[0],
        "slopes covered": inside[kept].mean(),
        "a zero slope rejected": (fit.pvalues.iloc[design.kept + 1 :] < 0.05).mean(),
        "a true sub-model rejected": sl.lr_test(small, fit).pvalue < 0.05,
    }
    if not number % 3:
        shrunk = fit.shrink(keep=design.names, estimators="adaptive").conf_int()
        rows["kept slopes covered by adaptive"] = covered(shrunk, beta)[kept].mean()
    return rows


def bootstrap_rows(fit: sl.Fit, beta: np.ndarray, number: int, kinds: tuple[str, ...]) -> dict:
    plain = fit.shrink(estimators="ml")
    studies = {
        kind: plain.bootstrap(200, seed=number, wild=kind != "bootstrap", predictor="trend")
        for kind in kinds
    }
    return {
        f"slopes covered, {k}": covered(x.conf_int(), beta)[1:].mean() for k, x in studies.items()
    }


def impact_rows(fit: sl.Fit, truths: dict[str, np.ndarray], model: str) -> dict:
    impacts, rows = fit.impacts(), {}
    for kind, truth in truths.items():
        bounds = impacts.rename(columns={f"{kind}_{end}": end for end in ("lower", "upper")})
        rows[f"{kind} impact covered{model}"] = covered(bounds, truth).mean()
    return rows


def gaussian(build: Callable, design: Design, rho: float, rng: np.random.Generator) -> Iterator:
    n, beta = len(design.X), design.beta(2.0)
    sample = build(rng.normal(size=n), design.X).sample
    factor, mean = TriangularFactor(sample.precision.matrix(rho)), design.X @ beta[1:]
    if sample.feeds_back:
        W = design.links / design.links.sum(axis=1)[:, None]
        feedback = np.linalg.inv(np.eye(n) - rho * W)
        mean, direct, total = feedback @ mean, np.trace(feedback) / n, feedback.sum() / n
        truths = {"direct": direct, "indirect": total - direct, "total": total}
        truths = {kind: each * beta[1:] for kind, each in truths.items()}
    for number in count():
        y = mean + factor.colour(rng.standard_normal((n, 1)))[:, 0]
        fit, small = build(y, design.X).fit(), build(y, design.X[:, : design.kept]).fit()
        rows = coefficient_rows(fit, small, design, beta, number)
        if not number % 8:
            rows |= prediction_rows(build, design, y, rng)
            rows |= bootstrap_rows(fit, beta, number, ("bootstrap", "wild bootstrap"))
        if sample.feeds_back and not number % 3:
            durbin = build(y, design.X[:, : design.kept], durbin=True).fit()
            rows |= impact_rows(fit, truths, "")
            rows |= impact_rows(
                durbin, {k: x[: design.kept] for k, x in truths.items()}, ", Durbin"
            )
        checks = fit.diagnostics()
        rows["Breusch-Pagan rejects"] = checks.breusch_pagan.pvalue < 0.05
        rows["an outlier named"] = len(checks.outliers) > 0
        yield rows | (residual_rows(fit, design) if fit.rho is None else rho_rows(fit, design, rho))


def prediction_rows(
    build: Callable, design: Design, y: np.ndarray, rng: np.random.Generator
) -> dict:
    hidden = rng.permutation(len(y)) < len(y) // 10
    fit = build(np.where(hidden, np.nan, y), design.X).fit()
    return {
        f"hidden response covered, {kind}": covered(fit.predict_interval(kind=kind), y)[
            hidden
        ].mean()
        for kind in ("conditional", "trend")[: 1 + (fit.rho is not None)]
    }


def residual_rows(fit: sl.Fit, design: Design) -> dict:
    checks = fit.diagnostics(design.links)
    tests = {"Moran's I": checks.moran["pvalue"]["whitened"]}
    tests |= {} if checks.lm_tests is None else checks.lm_tests["pvalue"][:5].to_dict()
    return {f"{name} rejects": pvalue < 0.05 for name, pvalue in tests.items()}


def rho_rows(fit: sl.Fit, design: Design, rho: float) -> dict:
    low, high = fit.rho_conf_int()
    rows = {"rho covered": low <= rho <= high}
    if not rho:
        rows["rho = 0 rejected"] = fit.lr_test().pvalue < 0.05
        if fit.model.title != "CAR" or fit.model.style != "row":
            ols = sl.OLS(fit.model.y.to_numpy(), design.X[:, : design.kept]).fit()
            rows["rho = 0 and the sub-model rejected"] = sl.lr_test(ols, fit).pvalue < 0.05
    return rows


def logistic(_: Callable, design: Design, signal: float, rng: np.random.Generator) -> Iterator:
    beta = design.beta(signal)
    chances = special.expit(design.X @ beta[1:])
    for number in count():
        y = rng.random(len(chances)) < chances
        try:
            fit, small = sl.Logit(y, design.X).fit(), sl.Logit(y, design.X[:, : design.kept]).fit()
        except sl.SeparationError:
            yield {}
            continue
        rows = coefficient_rows(fit, small, design, beta, number) | residual_rows(fit, design)
        if not number % 8:
            with suppress(sl.InputError):  # all the replicates may be separated
                rows |= bootstrap_rows(fit, beta, number, ("bootstrap",))
        yield rows | {"probability covered": covered(fit.predict_interval(), chances).mean()}


def counts(family: str, _: None, design: Design, rho: float, rng: np.random.Generator) -> Iterator:
    """With 7 expected cases a site, and a field that is about as large as their noise."""
    expected = rng.gamma(4, 7 / 4, len(design.X))
    world = World(family, design.links, expected, 0.15 * (1 + 2 * rho), rho)
    return count_rows(world, design, rng)


def count_rows(world: World, design: Design, rng: np.random.Generator) -> Iterator:
    beta, n = design.beta(0.3), len(design.X)
    beta[0] = world.intercept
    for number in count():
        y, risks = world.draw(design.X @ beta[1:], rng)
        hidden = rng.permutation(n) < n // 10
        try:
            fit, small = (world.model(y, X).fit() for X in (design.X, design.X[:, : design.kept]))
            rows = coefficient_rows(fit, small, design, beta, number)
            rows["smoothed risk covered"] = covered(fit.smoothed(), risks).mean()
            if not number % 8:
                gappy = world.model(np.where(hidden, np.nan, y), design.X).fit()
                for kind in ("conditional", "trend"):
                    inside = covered(gappy.predict_interval(kind=kind), world.means(risks))
                    rows[f"hidden mean covered, {kind}"] = inside[hidden].mean()
        except sl.SeparationError:
            rows = {}
        yield rows


# By name: the constructor and its keywords, its samples' outcomes, and the values of rho or signal.
MODELS = {
    "CAR": (sl.CAR, {}, gaussian, (0, 0.9)),
    "CAR, raw": (sl.CAR, {"style": "raw"}, gaussian, (0, 0.9)),
    "CAR, leroux": (sl.CAR, {"style": "leroux"}, gaussian, (0, 0.9)),
    "spatial error": (sl.SpatialError, {}, gaussian, (0, 0.9)),
    "spatial lag": (sl.SpatialLag, {}, gaussian, (0, 0.9)),
    "OLS": (sl.OLS, None, gaussian, (0,)),
    "logit": (sl.Logit, None, logistic, (1.0, 2.0)),
    "Poisson CAR": (None, None, partial(counts, "poisson"), (0, 0.9)),
    "binomial CAR": (None, None, partial(counts, "binomial"), (0, 0.9)),
}


def cell(model: str, design: Design, share: float, samples: int) -> pd.DataFrame:
    """Each row's percentage, and its Monte Carlo error."""
    warnings.simplefilter("ignore", sl.BoundaryWarning)
    warnings.simplefilter("ignore", sl.FailedReplicatesWarning)
    kind, options, outcomes, _ = MODELS[model]
    build = kind if options is None else partial(kind, w=design.links, **options)
    rng = np.random.default_rng([*model.encode(), *design.X.shape, int(10 * share)])
    rho = share
    if share and options is not None:
        rho *= build(rng.normal(size=len(design.X)), design.X).fit().rho_bounds[1]
    rows = list(filter(None, islice(outcomes(build, design, rho, rng), samples)))
    # Where most samples are separated, the model cannot be fitted at all.
    outcomes = 100 * pd.DataFrame(rows if 2 * len(rows) > samples else []).astype(float)
    return pd.DataFrame({"percent": outcomes.mean(), "error": outcomes.sem()})


def main(samples: int, models: list[str]) -> None:
    maps = designs()
    keys = [(model, name, rho) for model in models for name in maps for rho in MODELS[model][3]]
    cells = Parallel(-1)(
        delayed(cell)(model, maps[name], rho, samples) for model, name, rho in keys
    )
    table = pd.concat(cells, keys=keys, names=["model", "design", "rho", "row"])
    ranges = (
        table["percent"]
        .groupby(["row", "model"], sort=False)
        .agg(lambda x: f"{x.min():.1f}–{x.max():.1f}")
    )
    show(ranges.unstack(sort=False, fill_value="").reset_index())
    inside = table["percent"].between(3, 7.5) | table["percent"].between(92, 97.5)
    print(f"{(~inside).sum()} of {len(table)} entries lie outside 3-7.5 or 92-97.5:")
    print(table[~inside].round(1).to_string())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000, sys.argv[2:] or list(MODELS))
