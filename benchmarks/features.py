"""Seconds for every public feature, through arrays, formulas and the command line.

    python benchmarks/features.py [SITES ...]

The map is a Voronoi tessellation of random points. A step's time includes whatever the steps
above it have not yet computed; command-line times include starting Python and reading the file.
"""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import geopandas
import matplotlib
import numpy as np
import pandas as pd
import shapely
from common import car_data, links_of, seconds, show
from matplotlib import pyplot

import spatial_liu as sl

NAMES = [f"x{j}" for j in range(1, 15)]
TERMS, KEEP = " + ".join(NAMES), NAMES[:5]
SUB = ["--keep", ",".join(KEEP)]
REPLICATES = 200
COMMANDS = {
    "CAR": [],
    "spatial error": ["--model", "error"],
    "spatial lag": ["--model", "lag"],
    "Poisson CAR": ["--model", "poisson", "--formula", f"cases ~ {TERMS}"],
    "OLS": ["--model", "ols"],
    "logit": ["--model", "logit", "--formula", f"high ~ {TERMS}"],
    "CAR, REML": ["--method", "reml"],
    "CAR, a tenth missing": ["--formula", f"gappy ~ {TERMS}"],
    "select": ["--select", "bic"],
    f"bootstrap, {REPLICATES}": [*SUB, "--bootstrap", str(REPLICATES)],
    "cross-validate, 10 folds": [*SUB, "--cv", "10"],
    "cross-validate, blocks": [*SUB, "--blocks"],
    "report": [*SUB, "--out", "out"],
}


def voronoi(n: int) -> tuple[geopandas.GeoDataFrame, object]:
    points = shapely.multipoints(np.random.default_rng(n).random((n, 2)))
    cells = shapely.get_parts(shapely.voronoi_polygons(points, ordered=True))
    links = links_of("delaunay", n)
    y, X = car_data(links, 0.9)
    rng = np.random.default_rng(1)
    extra = {
        "high": y + 5 * rng.logistic(size=n) > 1,
        "cases": rng.poisson(7 * np.exp((y - y.mean()) / (3 * y.std()) + rng.normal(0, 0.2, n))),
        "gappy": np.where(rng.random(n) < 0.1, np.nan, y),
    }
    shapes = shapely.transform(shapely.clip_by_rect(cells, 0, 0, 1, 1), lambda xy: 1e5 * xy)
    frame = pd.DataFrame(X, columns=NAMES).assign(y=y, **extra)
    return geopandas.GeoDataFrame(frame, geometry=shapes, crs=32619), links


def drawn(plot: Callable) -> None:
    plot().figure.savefig(io.BytesIO())
    pyplot.close("all")


def in_python(build: Callable, new: object, folder: Path, has_map: bool) -> dict[str, float]:
    times = {}

    def step(name: str, work: Callable) -> object:
        outcome = []
        times[name] = seconds(lambda: outcome.append(work()), 1)
        return outcome[0]

    fit = step("CAR", lambda: build(sl.CAR, "y").fit())
    error = step("spatial error", lambda: build(sl.SpatialError, "y").fit())
    lag = step("spatial lag", lambda: build(sl.SpatialLag, "y").fit())
    counts = step("Poisson CAR", lambda: build(sl.PoissonCAR, "cases").fit())
    ols = step("OLS", lambda: build(sl.OLS, "y").fit())
    logit = step("logit", lambda: build(sl.Logit, "high").fit())
    step("CAR, REML", lambda: build(sl.CAR, "y").fit("reml"))
    gappy = step("CAR, a tenth missing", lambda: build(sl.CAR, "gappy").fit())
    step("summary", fit.summary)
    est = step("shrink", partial(fit.shrink, keep=KEEP))
    step("ridge and lasso", partial(fit.shrink, estimators=["ridge", "lasso"]))
    step("adaptive's intervals", est.conf_int)
    step("impacts", lag.impacts)
    step("smoothed risks", counts.smoothed)
    step("select", fit.select)
    for name, each in {
        "": fit,
        ", spatial error": error,
        ", logit": logit,
        ", missing": gappy,
    }.items():
        step(
            f"bootstrap{name}, {REPLICATES}",
            partial(each.shrink(keep=KEEP).bootstrap, REPLICATES, seed=1),
        )
    step(f"bootstrap, wild, {REPLICATES}", partial(est.bootstrap, REPLICATES, seed=1, wild=True))
    step("bootstrap, Poisson, 4", partial(counts.shrink(keep=KEEP).bootstrap, 4, seed=1))
    step("cross-validate, 10 folds", partial(est.cross_validate, seed=1))
    step("cross-validate, blocks", partial(est.cross_validate, blocks=True))
    step("predict, new rows too", lambda: (est.predict(), est.predict(new)))
    step("prediction intervals, missing", gappy.predict_interval)
    step("trend intervals", partial(fit.predict_interval, kind="trend"))
    step("diagnostics", fit.diagnostics)
    step("compare, combine", lambda: (sl.compare(fit, error, ols), fit.combine()))
    step("side by side", partial(sl.side_by_side, fit, est, ols))
    step("risk curves", lambda: est.risk().table)
    step(f"simulate, 7 x {REPLICATES}", partial(est.simulate, reps=REPLICATES, seed=1))
    step("profile plot", partial(drawn, fit.plot))
    if has_map:
        step("map", partial(drawn, est.plot_map))
    step("report", partial(sl.write_report, est, folder / "report"))
    return times


def measure(n: int, folder: Path, commands: dict[str, list[str]]) -> pd.DataFrame:
    frame, links = voronoi(n)
    frame.to_file(folder / "map.gpkg")
    X = frame[NAMES].to_numpy()

    def from_arrays(model: type, y: str) -> object:
        return model(frame[y].to_numpy(), X, *[links] * (model not in (sl.OLS, sl.Logit)))

    def from_formula(model: type, y: str) -> object:
        return model.from_formula(f"{y} ~ {TERMS}", frame)

    command = [sys.executable, "-m", "spatial_liu", "fit", "map.gpkg", "--formula", f"y ~ {TERMS}"]
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    columns = {
        "arrays": in_python(from_arrays, X, folder, has_map=False),
        "formula": in_python(from_formula, frame, folder, has_map=True),
        "command": {
            name: seconds(partial(run, command + words), 1) for name, words in commands.items()
        },
    }
    return pd.DataFrame(columns).add_prefix(f"{n:,} ")


if __name__ == "__main__":
    matplotlib.use("Agg")
    with tempfile.TemporaryDirectory() as scratch:
        measure(120, Path(scratch), {})  # so that no step is charged for an import
        tables = [
            measure(int(n), Path(scratch), COMMANDS) for n in sys.argv[1:] or (100, 3_000, 100_000)
        ]
    show(pd.concat(tables, axis=1).rename_axis("feature").reset_index())
