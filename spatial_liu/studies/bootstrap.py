"""The Cholesky-residual bootstrap, and its Bernoulli twin for the logistic model."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.blend import blend
from ..core.shrink import Shrunk
from .plan import Plan, Refits
from .replicate import Runner, split
from .worlds import World, replicate_cells


def calibrated_truth(shrunk: Shrunk) -> Array:
    """b, moved toward the sub-model until the expected test statistic is the observed one."""
    q, statistic = shrunk.restriction.q, shrunk.test.statistic.item()
    share = np.sqrt(1 - q / statistic) if statistic > q else 0.0
    return blend(shrunk.sub_fit.coef[0, 0], shrunk.fit.coef[0, 0], np.array(share))


@dataclass(frozen=True)
class Resampling:
    world: World
    truth: Array
    plan: Plan
    independent_target: bool
    kept_only: bool
    conditional: bool

    def __call__(self, rng: np.random.Generator, members: range) -> tuple[Refits, Array]:
        noise = self.world.noise(rng, len(members))
        refits = self.plan.run(self.world.problem(noise, self.truth), len(members))
        coefs = refits.coefs * refits.kept[:, None] if self.kept_only else refits.coefs
        # Each replicate predicts the next one's response, which is independent of its own.
        target = np.roll(noise, 1, axis=1) if self.independent_target else None
        errors = self.world.squared_error(target, self.truth, coefs, refits.rhos, self.conditional)
        return refits, np.sqrt(np.maximum(errors, 0))

    def run(self, replicates: int, runner: Runner) -> tuple[Refits, Array]:
        """Every replicate's refit, and its RMSPE (replicates, 8)."""
        outcomes = runner.map(self, split(replicates, replicate_cells(self.world)))
        refits, errors = zip(*outcomes, strict=True)
        return Refits.joined(list(refits)), np.concatenate(errors)
