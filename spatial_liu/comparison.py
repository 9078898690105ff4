"""Compare fits of one response: by information criteria, and by likelihood-ratio tests."""

import numpy as np
import pandas as pd

from .errors import InputError
from .inputs.names import listed
from .results.fit import Fit
from .results.likelihood_ratio import LikelihoodRatio


def _by_ml(fits: list[Fit]) -> list[Fit]:
    """REML likelihoods depend on the columns' units, so such fits are made again by ML."""
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise InputError("Pass fits, as model.fit() returns them.")
    responses = [np.sort(fit._data.sample.seen(fit._data.design.y)) for fit in fits]
    if len({fit._data.family for fit in fits}) > 1 or not all(
        np.array_equal(y, responses[0]) for y in responses
    ):
        raise InputError(
            "Likelihoods compare only on the same response at the same observed sites. "
            "Fit every model to the same rows, with the same transformation of the response."
        )
    return [fit if fit.method == "ml" else Fit.of(fit._data, "ml") for fit in fits]


def compare(*fits: Fit, **named: Fit) -> pd.DataFrame:
    """One row for each fit, all by ML, with AIC and BIC counting beta, rho and sigma²."""
    every = _by_ml([*fits, *named.values()])
    titles = [fit._data.title for fit in fits]
    labels = [
        f"{title} {k + 1}" if titles.count(title) > 1 else title for k, title in enumerate(titles)
    ]
    columns = ["n", "n_parameters", "rho", "loglik", "aic", "bic"]
    rows = [[getattr(fit, column) for column in columns] for fit in every]
    table = pd.DataFrame(rows, pd.Index([*labels, *named], name="model"), columns).astype(
        {"rho": float}
    )
    return table.assign(
        delta_aic=table["aic"] - table["aic"].min(), delta_bic=table["bic"] - table["bic"].min()
    )


def _same_errors(small: Fit, large: Fit) -> bool:
    """Whether the smaller model's covariance is the larger one's, or that at rho = 0."""
    inner, outer = small._data.precision, large._data.precision
    if inner is None or outer is None:
        return np.array_equal(small._data.design.case_weights, large._data.design.case_weights)  # type: ignore[arg-type]
    unit = outer.diagonal(0.0)[0] / inner.diagonal(0.0)[0]
    gaps = (
        unit * inner.matrix(rho) - outer.matrix(rho)
        for rho in ((0.0,) if small.rho is None else (0.0, 0.1))
    )
    return all(abs(gap).max() <= 1e-9 * outer.diagonal(0.0).max() for gap in gaps)


def lr_test(first: Fit, second: Fit) -> LikelihoodRatio:
    """The likelihood-ratio test, by ML, of the smaller of two nested fits against the larger."""
    small, large = sorted(_by_ml([first, second]), key=lambda fit: fit.n_parameters)
    inner, outer = small._data.sample, large._data.sample
    if not np.array_equal(inner.y, outer.y, equal_nan=True):
        raise InputError("The two fits have their rows in different orders. Sort the data alike.")
    if not _same_errors(small, large):
        raise InputError(
            "The fits are not nested: their models, weights or case weights differ (a row-style "
            "CAR model at rho = 0 is not OLS). Use compare, or fit.lr_test() for rho = 0."
        )
    U = outer.coordinates[0][0]
    columns = np.column_stack([inner.coordinates[0][0], inner.seen(inner.offset - outer.offset)])
    outside = np.linalg.norm(columns - U @ (U.T @ columns), axis=0) > 1e-6 * np.linalg.norm(
        columns, axis=0
    )
    if outside.any() or small.n_parameters == large.n_parameters:
        raise InputError(
            "The fits are not nested: one must have all the other's columns and more. Use compare."
        )
    absent = [name for name in large.params.index if name not in small.params.index]
    absent += ["rho"] * (small.rho is None and large.rho is not None)
    statistic = max(2 * (large.loglik - small.loglik), 0.0)
    return LikelihoodRatio(
        f"no {listed(absent)}", statistic, large.n_parameters - small.n_parameters
    )
