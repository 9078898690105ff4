"""The bootstrap: draw responses around a fit, refit, and score the predictions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import InputError
from ..estimators.fits import Fits
from ..estimators.protocol import Estimates, names_of
from ..estimators.stein import blend
from ..families.problem import Inference
from ..families.sample import Generator, Noise
from ..limits import MAX_DESIGN_CELLS
from ..model import Model
from ..numerics.batch import Array
from ..options import Predictor, flag, one_of, replicate_count
from ..results.bootstrap import Bootstrap, Replicates
from .procedure import Procedure, Refits, report_failures
from .runner import Runner, split

Columns = Literal["all", "kept"]


def calibrated_truth(fits: Fits) -> Array:
    """b, moved toward the sub-model until the expected test statistic is the observed one."""
    statistic = fits.statistic.item()
    share = np.sqrt(1 - fits.q / statistic) if statistic > fits.q else 0.0
    return blend(fits.sub_coef[0, 0], fits.coef[0, 0], np.array(share))


@dataclass(frozen=True)
class Resampling:
    generator: Generator
    truth: Array
    procedure: Procedure
    independent_target: bool
    kept_only: bool
    conditional: bool

    def __call__(self, rng: np.random.Generator, members: range) -> tuple[Refits, Array]:
        """The replicates' refits, and their RMSPE (R, E)."""
        noise = self.generator.noise(rng, len(members))
        refits = self.procedure.run(self.generator.problem(noise, self.truth), len(members))
        coefs = refits.coefs * refits.kept[:, None] if self.kept_only else refits.coefs
        # Each replicate predicts the next one's response, which is independent of its own.
        target = np.roll(noise, 1, axis=-1) if self.independent_target else None
        losses = self.generator.mean_loss(target, self.truth, coefs, refits.rhos, self.conditional)
        return refits, np.sqrt(np.maximum(losses, 0))


def run_bootstrap(
    model: Model,
    fits: Fits,
    inference: Inference | None,
    procedure: Procedure,
    runner: Runner,
    *,
    replicates: int,
    calibrated: bool,
    wild: bool,
    columns: Columns,
    predictor: Predictor,
) -> Bootstrap:
    names, replicates = model.design.names, replicate_count("replicates", replicates)
    if replicates > (most := MAX_DESIGN_CELLS // (len(procedure.estimators) * len(names))):
        raise InputError(f"With {len(names)} columns the limit is {most:,} replicates. Use fewer.")
    kept_only = one_of("columns", columns, Columns) == "kept"
    conditional = one_of("predictor", predictor, Predictor) == "conditional"
    calibrated = flag("calibrated", calibrated)
    noise: Noise = "wild" if flag("wild", wild) else "calibrated" if calibrated else "residuals"
    if wild and model.sample.innovations(fits.full) is None:
        raise InputError(
            "wild=True is for the Gaussian models, whose variance is free. Leave it out."
        )
    generator = model.sample.generator(fits.full, noise)
    truth = calibrated_truth(fits) if calibrated else fits.coef[0, 0]

    task = Resampling(generator, truth, procedure, calibrated, kept_only, conditional)
    parts, errors = zip(*runner.map(task, split(replicates, generator.working_size)), strict=True)
    refits, rmspe = Refits.joined(list(parts)), np.concatenate(errors)
    usable = ~refits.failed & np.isfinite(rmspe).all(axis=1)
    failed = replicates - int(usable.sum())
    report_failures(failed, replicates, "replicates")

    fitted = Estimates.of(fits, procedure.estimators).coefs[0, 0], fits.std_errors[0, 0]
    draws = Replicates(
        refits.coefs[usable],
        refits.std_errors[usable],
        rmspe[usable],
        truth,
        *fitted,
        model.n - len(names),
        inference,
    )
    return Bootstrap(
        *(replicates, failed, runner.seed, calibrated, wild, columns, predictor),
        *(procedure.search is not None, names_of(procedure.estimators), names, draws),
        model.sample.score,
    )
