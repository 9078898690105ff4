"""What holding the level costs: the default standard errors over the slopes' true spread.

    python benchmarks/widths.py [SAMPLES]

The designs are those of levels.py. An entry is the median error over the estimates' standard
deviation, for a design's typical slope / its worst.
"""

import sys
import warnings

import numpy as np
from common import show
from count_data import World
from joblib import Parallel, delayed
from levels import MODELS, Design, designs


def cell(model: str, design: Design, samples: int) -> str:
    warnings.simplefilter("ignore")
    rng, (kind, options, *_), n = np.random.default_rng(1), MODELS[model], len(design.X)
    if kind is None:
        world = World("poisson", design.links, rng.gamma(4, 7 / 4, n), 0.15, 0.0)
        models = (world.model(world.draw(np.zeros(n), rng)[0], design.X) for _ in range(samples))
    else:
        sample = kind(rng.normal(size=n), design.X, design.links, **options).sample
        responses = sample.precision.root(0.0).colour(rng.normal(size=(n, samples)))
        models = (kind(y, design.X, design.links, **options) for y in responses.T)
    tables = np.array([each.fit().table.iloc[1:, :2] for each in models])
    factors = np.median(tables[..., 1], axis=0) / tables[..., 0].std(axis=0)
    return f"{np.median(factors):.1f} / {factors.max():.1f}"


if __name__ == "__main__":
    samples, rows = int(sys.argv[1]) if sys.argv[1:] else 300, []
    models = ["CAR", "CAR, leroux", "spatial error", "Poisson CAR"]
    for name, design in designs().items():
        cells = Parallel(-1)(delayed(cell)(model, design, samples) for model in models)
        rows.append({"design, at rho = 0": name, **dict(zip(models, cells, strict=True))})
    show(rows)
