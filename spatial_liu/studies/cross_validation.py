"""Cross-validation in which held-out sites stay in the graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..core.arrays import Array
from ..core.basis import Collinear
from ..core.gaussian import Gaussian
from ..core.sample import Sample
from .plan import Plan, Refits


def random_folds(n: int, count: int, seed: int) -> Array:
    return np.random.default_rng(seed).permutation(n) % count


def block_folds(n: int, count: int, lined_up: Callable[[Array], Array]) -> Array:
    """Blocks of equal size, by halving again and again; ``lined_up`` orders a block's sites."""
    folds, blocks = np.empty(n, dtype=int), [(np.arange(n), 0, count)]
    while blocks:
        sites, first, parts = blocks.pop()
        if parts == 1:
            folds[sites] = first
            continue
        half = parts // 2
        left, right = np.split(sites[lined_up(sites)], [len(sites) * half // parts])
        blocks += [(left, first, half), (right, first + half, parts - half)]
    return folds


def along_longer_side(points: Array, sites: Array) -> Array:
    block = points[sites]
    return np.argsort(block[:, block.std(axis=0).argmax()], kind="stable")


def across_graph(links: sparse.csr_array, sites: Array) -> Array:
    return sparse.csgraph.reverse_cuthill_mckee(sparse.csr_matrix(links[sites][:, sites]))


@dataclass(frozen=True)
class HoldingOut:
    sample: Sample
    reml: bool
    plan: Plan
    folds: Array  # (n,) each site's fold; -1 where it is unobserved
    conditional: bool

    def __call__(self, rng: np.random.Generator, members: range) -> tuple[Refits, Array] | None:
        """A fold's refit and predictions (held out, 8); None if the rest cannot be fitted."""
        held_out = self.folds == members[0]
        training = self.sample.without(held_out)
        if training.observed.sum() <= training.X.shape[1] + 2:
            return None
        try:
            problem = training.problem
        except Collinear:
            return None
        if isinstance(problem, Gaussian):
            problem = replace(problem, reml=self.reml, many=True)
        refits = self.plan.run(problem, 1)
        if refits.failed[0]:
            return None
        if not self.conditional:
            return refits, training.trend(refits.coefs[0])[held_out]
        predicted = training.at_unobserved(refits.coefs[0], refits.rhos[0])
        return refits, predicted[held_out[~training.observed]]
