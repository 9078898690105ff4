"""The count models against glmmTMB, mgcv and a sparse TMB model, in seconds of CPU time.

    python benchmarks/count_speed.py [small] [large] [memory]

Set RSCRIPT if Rscript is not on the path. Each map is a Delaunay triangulation with Poisson
counts, 7 expected cases a site and five covariates. Our time includes building the model from
the links; R's leaves out building its matrices and compiling the TMB model.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import links_of, peak_megabytes, seconds, show
from count_data import World
from scipy import sparse

import spatial_liu as sl

HERE = Path(__file__).parent


def problem(n: int) -> tuple[World, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(n)
    world = World("poisson", links_of("delaunay", n), rng.gamma(4, 7 / 4, n), 0.4, 0.8)
    X = rng.standard_normal((n, 5))
    return world, world.draw(X @ np.linspace(0.2, -0.1, 5), rng)[0], X


cpu_seconds = partial(seconds, clock=time.process_time)


def peer(name: str, world: World, y: np.ndarray, X: np.ndarray, rho: float, folder: str) -> dict:
    start, end = sparse.triu(world.links).nonzero()
    arrays = {"y": y, "X": X.T, "expected": world.expected, "from": start + 1, "to": end + 1}
    for key, values in arrays.items():
        np.asarray(values, dtype=float).tofile(Path(folder, key))
    script = [os.environ.get("RSCRIPT", "Rscript"), HERE / "count_peers.R"]
    done = subprocess.run([*script, folder, name, str(rho), HERE], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def small(n: int, folder: str) -> dict:
    world, y, X = problem(n)
    fit = world.model(y, X).fit()
    ours = cpu_seconds(lambda: world.model(y, X).fit(), 15)
    with_errors = cpu_seconds(lambda: world.model(y, X).fit().std_errors, 15)
    peers = {name: peer(name, world, y, X, fit.rho, folder) for name in ("glmmTMB", "mgcv")}
    faster = min(each["seconds"] for each in peers.values())
    return {
        "sites": n,
        "fit": ours,
        "with default errors": with_errors,
        **{name: each["seconds"] for name, each in peers.items()},
        "ratio": faster / ours,
        "ratio, with errors": faster / with_errors,
        "loglik less glmmTMB's": fit.loglik - peers["glmmTMB"]["loglik"],
    }


def large(n: int, folder: str) -> dict:
    world, y, X = problem(n)
    fits: list[sl.Fit] = []

    def work() -> None:
        fits.append(world.model(y, X).fit())
        fits[-1].smoothed()

    ours, theirs = cpu_seconds(work, 3 if n < 10_000 else 1), peer("TMB", world, y, X, 0, folder)
    return {
        "sites": n,
        "fit and smoothed risks": ours,
        "TMB and sdreport": theirs["seconds"],
        "ratio": theirs["seconds"] / ours,
        "loglik less TMB's": fits[0].loglik - theirs["loglik"],
    }


def memory(n: int) -> dict:
    world, y, X = problem(n)
    seconds = cpu_seconds(lambda: world.model(y, X).fit().smoothed(), 1)
    return {"sites": n, "fit and smoothed risks": seconds, "peak MB": peak_megabytes()}


if __name__ == "__main__":
    parts = sys.argv[1:] or ["small", "large", "memory"]
    with tempfile.TemporaryDirectory() as scratch:
        if "small" in parts:
            show([small(n, scratch) for n in (100, 200, 300)])
        if "large" in parts:
            show([large(n, scratch) for n in (3_000, 25_000)])
    if "memory" in parts:
        show([memory(100_000)])
