"""Checks of the keywords that public calls take."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .core.liu import RULES
from .core.settings import CONVENTIONS, PRESETS, Settings
from .errors import InputError
from .inputs.names import choose, refuse_unknown
from .limits import MAX_REPLICATES
from .studies.replicate import Runner

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def strict(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Answer an unknown keyword with the nearest known one."""
    known = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]

    @wraps(function)
    def checked(*args: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        refuse_unknown(keywords, known)
        return function(*args, **keywords)

    return checked


def whole(name: str, value: Any, low: int, high: float = np.inf) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    allowed = f"of {low} or more" if high == np.inf else f"from {low} to the limit of {high:,}"
    raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")


def real(name: str, value: Any, low: float = -np.inf, high: float = np.inf) -> float:
    """A number strictly between low and high."""
    if isinstance(value, Real) and not isinstance(value, bool) and low < float(value) < high:
        return float(value)
    limits = [f" above {low:g}"] * (low > -np.inf) + [f" below {high:g}"] * (high < np.inf)
    raise InputError(f"{name} must be a finite number{' and'.join(limits)}, not {value!r}.")


def numbers(name: str, values: Any, least: float = -np.inf) -> tuple[float, ...]:
    """A number or several, none below ``least``."""
    checked = tuple(real(name, value) for value in several(name, values))
    if min(checked) < least:
        raise InputError(f"{name} must be {least:g} or more, not {min(checked):g}.")
    return checked


def several(name: str, values: Any) -> list:
    """One value, or a list of them."""
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    if not listed:
        raise InputError(f"{name} is empty. Give at least one value.")
    return listed


def finite_array(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"{name} must be finite numbers in the shape {shape}.")
    return array


def loss_matrix(name: str, values: Any, p: int) -> np.ndarray:
    """A (p, p) matrix for a quadratic form, or its diagonal."""
    matrix = (
        np.diag(finite_array(name, values, (p,)))
        if np.ndim(values) == 1
        else finite_array(name, values, (p, p))
    )
    matrix = (matrix + matrix.T) / 2
    if not matrix.any() or np.linalg.eigvalsh(matrix)[0] < -1e-10 * np.abs(matrix).max():
        raise InputError(f"{name} must be positive semi-definite and not all zero.")
    return matrix


def level(name: str, value: Any) -> float:
    return real(name, value, 0, 1)


def replicate_count(name: str, value: Any) -> int:
    return whole(name, value, 2, MAX_REPLICATES)


def liu_parameter(name: str, d: Any) -> float | str:
    if isinstance(d, str):
        return choose(name, d, RULES)
    if real(name, d) > 1:
        raise InputError(f"{name} must be 1 or less, or one of {', '.join(RULES)}; it is {d}.")
    return float(d)


def settings_for(
    family: str, convention: str, d: Any = "opt", alpha: Any = 0.05, almost_unbiased: bool = False
) -> Settings:
    preset = PRESETS[family, choose("convention", convention, CONVENTIONS)]
    order = 2 if choose("almost_unbiased", almost_unbiased, (False, True)) else 1
    return replace(preset, d=liu_parameter("d", d), alpha=level("alpha", alpha), order=order)


def runner_for(seed: Any, n_jobs: Any, progress: bool, backend: str | None) -> Runner:
    """Without a seed, one is drawn; the result reports it."""
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else whole("seed", seed, 0)
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of cores, or -1 for all, not {n_jobs!r}.")
    return Runner(seed, None if n_jobs is None else int(n_jobs), bool(progress), backend)
