"""Weights and choices of d that are not in the package, on the scorecard's designs.

Seed 1 is the scorecard's own; seed 2 checks that a winner was not fitted to its noise.
"""

from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
from common import show
from scorecard import DELTAS, DESIGNS, KEPT

from spatial_liu.core.arrays import dot, times
from spatial_liu.core.estimate import Estimate
from spatial_liu.core.liu import RULES, Liu
from spatial_liu.core.restriction import Restriction
from spatial_liu.core.settings import Settings
from spatial_liu.core.shrink import removed_noise, shrink
from spatial_liu.studies.cells import LatticeCell, gaussian_problem


def liu_parts(fit: Estimate, liu: Liu) -> SimpleNamespace:
    """B·b, the unclipped tau of the rule opt, and the tau at which a direction reaches zero."""
    squares = dot(liu.pull, liu.pull)
    shares, loads = squares / (1 + squares), times(liu.loads, fit.coef[..., liu.penalised])
    tau = RULES["opt"](squares, shares, loads**2, fit.scale)
    return SimpleNamespace(
        b=fit.coef, step=fit.coef - liu(fit.coef), tau=tau, most=1 / shares.max(-1)
    )


def replicates(design: tuple, beta1: object, seed: int, trend: bool = False) -> SimpleNamespace:
    side, p2, rho_x, rho = design
    kept, settings = np.arange(5 + p2) < 5, Settings(d=0.0)
    beta1 = tuple(np.broadcast_to(beta1, 5))
    cell = LatticeCell((side, side), "queen", beta1, p2, rho, rho_x, DELTAS, None, trend, settings)
    X, betas, noise = cell.draw(np.random.default_rng(seed), 1200)
    problem = gaussian_problem(X, False, cell.precision, betas, noise)
    s = shrink(problem, problem.fit(), Restriction.keeping(kept), settings)
    noise = removed_noise(s.projection, s.loss)
    ratio = noise / dot(s.loss, (s.fit.coef - s.sub_fit.coef) ** 2)
    full, sub = liu_parts(s.fit, s.liu), liu_parts(s.sub_fit, s.sub_liu)
    return SimpleNamespace(betas=betas, q=p2, L=s.test.statistic, ratio=ratio, full=full, sub=sub)


def least(*values: object) -> np.ndarray:
    return np.minimum.reduce(np.broadcast_arrays(*values))


def positive(r: SimpleNamespace) -> np.ndarray:
    return least(1, (r.q - 2) / r.L)


def spsl(r: SimpleNamespace) -> np.ndarray:
    return least(1, 2 * r.q / r.L, r.ratio)


WEIGHTS: dict[str, Callable] = {
    "balanced": lambda r: (positive(r) + spsl(r)) / 2,
    "(positive + 3 spsl) / 4": lambda r: (positive(r) + 3 * spsl(r)) / 4,
    "sqrt(positive spsl)": lambda r: np.sqrt(positive(r) * spsl(r)),
    "min(positive, 2 ratio)": lambda r: least(positive(r), 2 * r.ratio),
}
TAUS: dict[str, Callable] = {
    "opt": lambda part: least(part.tau, 1),
    "0": lambda part: np.ones_like(part.tau),
    "opt, below 0": lambda part: least(part.tau, part.most),
}


def efficiencies(r: SimpleNamespace, weight: Callable, tau: Callable) -> np.ndarray:
    """(2, deltas): on the kept coefficients, and on all."""
    full, sub = (part.b - tau(part)[..., None] * part.step for part in (r.full, r.sub))
    ours = ((full - weight(r)[..., None] * (full - sub) - r.betas) ** 2).mean(0)
    ml = ((r.full.b - r.betas) ** 2).mean(0)
    return np.array([ml[:, :k].sum(-1) / ours[:, :k].sum(-1) for k in (5, None)])


def draw_all(seed: int) -> dict[str, list[SimpleNamespace]]:
    runs = {
        name: [replicates(design, beta1, seed) for design in DESIGNS]
        for name, beta1 in KEPT.items()
    }
    return runs | {"trend": [replicates(DESIGNS[-1], 1.0, seed, trend=True)]}


def score(runs: dict[str, list[SimpleNamespace]], weight: Callable, tau: Callable) -> dict:
    found = {
        name: np.hstack([efficiencies(r, weight, tau) for r in each]) for name, each in runs.items()
    }
    columns = {name: found[name][0] for name in KEPT}
    columns |= {
        "all coefficients": np.hstack([found[name][1] for name in KEPT]),
        "trend": found["trend"][1],
    }
    return {name: f"{np.exp(np.log(x).mean()):.2f} / {x.min():.2f}" for name, x in columns.items()}


if __name__ == "__main__":
    for seed in (1, 2):
        runs = draw_all(seed)
        show(
            [
                {"weight": w, "d": d, **score(runs, WEIGHTS[w], TAUS[d])}
                for d in TAUS
                for w in WEIGHTS
            ]
        )
