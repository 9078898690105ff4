"""Maps, data and timing that the benchmarks share."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, spatial

import spatial_liu as sl
from spatial_liu.evaluation.scenarios import autoregressive, correlated_rows, lattice
from spatial_liu.numerics.triangular import TriangularFactor

PAPER_GRID = {
    "side": [7, 10],
    "p2": [10, 20, 30],
    "rho": [-0.9, -0.5, 0, 0.5, 0.9],
    "rho_x": [0.3, 0.6, 0.9],
}


def seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable = time.perf_counter
) -> float:
    """The median time."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return float(np.median(times))


def peak_megabytes() -> float:
    """This process's peak resident memory (Linux)."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def links_of(kind: str, n: int) -> sparse.csr_array:
    """A queen "lattice", or a "delaunay" triangulation of random points in no spatial order."""
    if kind == "lattice":
        return lattice(round(n**0.5), round(n**0.5))
    points = np.random.default_rng(n).random((n, 2))
    starts, others = spatial.Delaunay(points).vertex_neighbor_vertices
    return sparse.csr_array((np.ones(len(others)), others, starts), (n, n)).sorted_indices()


def car_data(links: sparse.csr_array, rho: float, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A row-style CAR response, and 14 collinear columns of which five matter."""
    rng, n = np.random.default_rng(seed), links.shape[0]
    X = correlated_rows(rng, 1, n, autoregressive(0.8, 14))[0]
    precision = sparse.csr_array(sparse.diags_array(links.sum(axis=1)) - rho * links)
    errors = TriangularFactor(precision).colour(rng.standard_normal((n, 1)))[:, 0]
    return 1 + X[:, :5].sum(axis=1) + errors, X


def show(rows: list[dict] | pd.DataFrame) -> None:
    """Print a Markdown table, with three significant digits."""

    def short(value: object) -> object:
        if not isinstance(value, float):
            return value
        return "" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    table = pd.DataFrame(rows).map(short).rename(columns=short)
    print(sl.format_table(table, "markdown"), flush=True)
