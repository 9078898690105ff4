"""Efficiency over ml, as geometric mean / worst cell, on seven designs and six deltas."""

import numpy as np
import pandas as pd
from common import show

import spatial_liu as sl

DESIGNS = [  # side, p2, rho_x, rho
    (7, 10, 0.9, 0.9),
    (7, 30, 0.9, 0.9),
    (7, 20, 0.3, 0.9),
    (10, 10, 0.3, 0.9),
    (10, 20, 0.9, 0.9),
    (10, 30, 0.6, 0.9),
    (20, 20, 0.9, 0.5),
]
DELTAS = [0, 0.1, 0.25, 0.5, 1, 2]
KEPT = {"all 1": 1.0, "all 0.1": 0.1, "alternating": [1, -1, 1, -1, 1]}


def cells(designs: list[tuple], **options: object) -> pd.DataFrame:
    runs = [
        sl.simulate(side, 5, p2, rho, rho_x, DELTAS, reps=1200, seed=1, n_jobs=2, **options)
        for side, p2, rho_x, rho in designs
    ]
    return pd.concat(run.table for run in runs).query("estimator != 'ml'")


def scores(table: pd.DataFrame, column: str) -> dict[str, str]:
    groups = table.groupby("estimator", sort=False)[column]
    return {name: f"{np.exp(np.log(x).mean()):.2f} / {x.min():.2f}" for name, x in groups}


if __name__ == "__main__":
    for convention in ("default", "paper"):
        tables = {
            name: cells(DESIGNS, beta1=beta1, convention=convention) for name, beta1 in KEPT.items()
        }
        tables["trend"] = cells(DESIGNS[-1:], trend=True, convention=convention)
        print(convention)
        show(
            [
                {"kept": name, "scored on": scope, **scores(table, column)}
                for scope, column in (("kept", "efficiency"), ("all", "efficiency_all"))
                for name, table in tables.items()
            ]
        )
