"""The three papers' Monte Carlo studies. A keyword given as a list is an axis of the grid."""

import re
from itertools import product
from os import PathLike
from typing import Any

import numpy as np

from .errors import InputError
from .inputs.arrays import check_size
from .inputs.names import choose
from .limits import MAX_DELTAS, MAX_DESIGN_CELLS
from .options import numbers, real, runner_for, settings_for, several, strict, whole
from .results.simulation import Simulation, error_df, run_study
from .studies.cells import Cell, CombiningCell, LatticeCell, LogisticCell

Folder = str | PathLike[str] | None


def _shape(side: Any) -> tuple[int, int]:
    if isinstance(side, str) and re.fullmatch(r"\s*[0-9]{1,9}\s*([xX×]\s*[0-9]{1,9}\s*)?", side):
        side = [int(part) for part in re.findall("[0-9]+", side)]
    lengths = [whole("side", length, 1) for length in several("side", side)]
    if len(lengths) > 2:
        raise InputError(f"A side is a number, or a pair such as (5, 8) or '5x8', not {side!r}.")
    return lengths[0], lengths[-1]


def _wholes(name: str, values: Any, least: int = 1) -> list[int]:
    return [whole(name, value, least) for value in several(name, values)]


def _correlations(values: Any, least: float = -1) -> list[float]:
    return [real("rho_x", value, least, 1) for value in several("rho_x", values)]


def _check_design(n: int, p: int) -> None:
    if p >= n - 2:
        raise InputError(f"{p} columns need at least {p + 3} sites, and there are {n}. Use more.")
    # A chunk holds four replicates at the least, each with a few copies of its design.
    check_size(n, p)
    if n * p > (most := MAX_DESIGN_CELLS // 16):
        raise InputError(f"A simulated design is limited to {most:,} cells. Use fewer sites.")


def _deltas(values: Any, least: float = -np.inf) -> tuple[float, ...]:
    if len(deltas := numbers("delta", values, least)) > MAX_DELTAS:
        raise InputError(
            f"The limit is {MAX_DELTAS} values of delta. Split them over runs with one seed."
        )
    return deltas


def _kept_coefficients(beta1: Any, p1: int) -> tuple[float, ...]:
    values = numbers("beta1", beta1)
    if len(values) not in (1, p1):
        raise InputError(f"beta1 has {len(values)} values but p1 is {p1}. Give one, or {p1}.")
    return values * (p1 // len(values))


@strict
def simulate(
    side: Any = 7,
    p1: Any = 5,
    p2: Any = 10,
    rho: Any = 0.9,
    rho_x: Any = 0.9,
    delta: Any = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.25, 1.5, 2),
    *,
    beta1: Any = 1.0,
    contiguity: str = "queen",
    df: float | None = None,
    trend: bool = False,
    d: float | str = "opt",
    alpha: float = 0.05,
    almost_unbiased: bool = False,
    convention: str = "default",
    reps: int = 2000,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    backend: str | None = None,
    checkpoint: Folder = None,
) -> Simulation:
    """The lattice study: row-style CAR errors, no intercept, beta = (beta1, delta, 0, ...).

    Parameters
    ----------
    side : a side, or a list of them; a rectangle is "5x8", or (5, 8) inside the list.
    p1, p2 : the numbers of kept and dropped columns.
    rho, rho_x : the spatial parameter, and the correlation of neighbouring columns.
    delta : the first dropped coefficient. All its values share their random numbers.
    beta1 : the kept coefficients: one number, or p1 of them.
    contiguity : "queen" or "rook".
    df : degrees of freedom for multivariate-t errors; by default they are Gaussian.
    trend : whether the first dropped column is a north-south trend.
    d, alpha, almost_unbiased, convention : as in Fit.shrink.
    checkpoint : a folder that keeps each finished cell, so that a rerun with the same seed resumes.
    """
    settings = settings_for("gaussian", convention, d, alpha, almost_unbiased)
    choose("contiguity", contiguity, ("queen", "rook"))
    shapes, cells = map(_shape, several("side", side)), []
    axes = shapes, _wholes("p1", p1), _wholes("p2", p2), numbers("rho", rho), _correlations(rho_x)
    for shape, kept, dropped, spatial, correlation in product(*axes):
        _check_design(shape[0] * shape[1], kept + dropped)
        if trend and shape[0] == 1:
            raise InputError("A north-south trend needs two rows or more.")
        betas = _kept_coefficients(beta1, kept)
        cell = LatticeCell(
            shape,
            contiguity,
            betas,
            dropped,
            spatial,
            correlation,
            _deltas(delta),
            error_df(df),
            bool(trend),
            settings,
        )
        if abs(spatial) >= 1:
            assert cell.precision.logdet is not None
            real("rho", spatial, cell.precision.logdet.interval().low * (1 - 1e-9), 1)
        cells.append(cell)
    runner = runner_for(seed, n_jobs, progress, backend)
    return run_study("Lattice study", "first dropped coefficient", cells, reps, runner, checkpoint)


@strict
def simulate_logistic(
    n: Any = 250,
    q: Any = (3, 5),
    rho_x: Any = 0.5,
    delta: Any = (0, 0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 15, 20),
    *,
    beta1: Any = (1.5, 2.5),
    d: Any = "opt",
    alpha: Any = 0.05,
    almost_unbiased: bool = True,
    convention: str = "paper",
    reps: int = 2000,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    backend: str | None = None,
    checkpoint: Folder = None,
) -> Simulation:
    """The logistic study: q dropped coefficients of squared length delta, efficiency over ``full``.

    The paper scores every coefficient, which is the column ``efficiency_all``.
    """
    betas, cells = numbers("beta1", beta1), []
    axes = (
        _wholes("n", n),
        _wholes("q", q),
        _correlations(rho_x),
        several("d", d),
        several("alpha", alpha),
    )
    for rows, dropped, correlation, each_d, each_alpha in product(*axes):
        _check_design(rows, len(betas) + dropped)
        settings = settings_for("logistic", convention, each_d, each_alpha, almost_unbiased)
        cells.append(LogisticCell(rows, betas, dropped, correlation, _deltas(delta, 0), settings))
    runner = runner_for(seed, n_jobs, progress, backend)
    return run_study("Logistic study", "squared length of dropped", cells, reps, runner, checkpoint)


@strict
def simulate_combining(
    n: Any = (15, 25),
    k: Any = (3, 4),
    sigma: Any = (0.1, 0.25, 0.5, 1),
    rho_x: Any = (0, 0.5, 0.9),
    delta: Any = (0, 0.1, 0.25, 0.5, 1, 2, 4, 8),
    *,
    df: float | None = None,
    reps: int = 5000,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    backend: str | None = None,
    checkpoint: Folder = None,
) -> Simulation:
    """The combining study: least squares and its diagonal competitor, at beta'beta = delta.

    X is an intercept and k - 1 normal columns with mean 1 and the common correlation ``rho_x``.
    """
    cells: list[Cell] = []
    sigmas = [real("sigma", value, 0) for value in several("sigma", sigma)]
    for rows, columns, scale in product(_wholes("n", n), _wholes("k", k, 2), sigmas):
        _check_design(rows, columns)
        for correlation in _correlations(rho_x, -1 / max(columns - 2, 1)):
            cells.append(
                CombiningCell(rows, columns, scale, correlation, _deltas(delta, 0), error_df(df))
            )
    runner = runner_for(seed, n_jobs, progress, backend)
    return run_study("Combining study", "squared length of beta", cells, reps, runner, checkpoint)
