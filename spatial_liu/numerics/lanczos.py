"""A cheap picture of a large symmetric operator's spectrum."""

from collections.abc import Callable

import numpy as np

from .batch import Array, weighted_sum


def probe(n: int) -> Array:
    """A start vector of mixed signs. It is the same on every run, and so is every fit."""
    return np.random.default_rng(0).uniform(0.9, 1.1, n) * (
        2 * np.random.default_rng(1).integers(2, size=n, dtype=np.int8) - 1
    )


def _tridiagonal(
    apply: Callable[[Array], Array], start: Array, steps: int, basis: list[Array] | None = None
) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of Lanczos's matrix. ``basis`` collects its vectors."""
    previous, current = np.zeros_like(start), start / np.linalg.norm(start)
    centre: list[float] = []
    beside = [0.0]
    for _ in range(steps):
        if basis is not None:
            basis.append(current.copy())
        following = apply(current)
        previous *= beside[-1]
        following -= previous
        centre.append(following @ current)
        following -= np.multiply(current, centre[-1], out=previous)
        length = float(np.sqrt(following @ following))
        if length <= 1e-9 * (abs(centre[-1]) + beside[-1]):
            break
        beside.append(length)
        following *= 1 / length
        previous, current = current, following
    return np.linalg.eigh(np.diag(centre) + np.diag(beside[1 : len(centre)], -1))


def quadrature(apply: Callable[[Array], Array], start: Array, steps: int) -> tuple[Array, Array]:
    """Ascending Ritz values and their weights, which sum to 1, for the spectrum seen from start."""
    values, vectors = _tridiagonal(apply, start, steps)
    return values, vectors[0] ** 2


def square_root(apply: Callable[[Array], Array], start: Array, steps: int = 120) -> Array:
    """A positive operator's root times ``start``. Its length is right after the first step."""
    basis: list[Array] = []
    values, vectors = _tridiagonal(apply, start, steps, basis)
    loads = np.linalg.norm(start) * vectors @ (np.sqrt(np.maximum(values, 0)) * vectors[0])
    return weighted_sum(loads, basis)


def _noise(weights: Array) -> Array:
    """The scale of a probe's error in each node's count of eigenvalues. It may miss a lone one."""
    return np.sqrt(np.abs(weights) + 1)[:, None]


def match_traces(weights: Array, functions: Array, traces: Array) -> Array:
    """Tilt the weights, as little as can be, to give the known traces of (nodes, k) functions."""
    noise = _noise(weights)
    tilt = np.linalg.lstsq((noise * functions).T, traces - weights @ functions, rcond=1e-13)[0]
    return weights + noise[:, 0] * tilt


def trace_errors(weights: Array, known: Array, wanted: Array) -> Array:
    """The standard errors of the ``wanted`` functions' traces, given those of the ``known``."""
    known, wanted = (_noise(weights) * functions for functions in (known, wanted))
    rest = wanted - known @ np.linalg.lstsq(known, wanted, rcond=1e-13)[0]
    return np.sqrt(2) * np.linalg.norm(rest, axis=0)
