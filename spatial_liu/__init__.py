"""CAR and other regressions with Liu-type, pretest and Stein shrinkage."""

from .comparison import compare, lr_test
from .core.blend import ESTIMATORS
from .datasets import BOSTON_FORMULA, load_dataset
from .errors import (
    BoundaryWarning,
    CoverageWarning,
    FailedReplicatesWarning,
    InputError,
    LowRankWarning,
    SeparationError,
)
from .export import format_table, write_report
from .inputs import files as _files
from .models import CAR, OLS, Logit, SpatialError
from .options import strict as _strict
from .outside import combine, risk, shrink
from .results.bootstrap import Bootstrap
from .results.combination import Combination
from .results.cross_validation import CrossValidation
from .results.diagnostics import Diagnostics
from .results.fit import Fit
from .results.risk import Risk
from .results.selection import Selection
from .results.shrinkage import Shrinkage
from .results.simulation import Simulation
from .simulation import simulate, simulate_combining, simulate_logistic

__version__ = "0.1.0"

read_data = _strict(_files.read_data)

__all__ = [
    "BOSTON_FORMULA",
    "CAR",
    "ESTIMATORS",
    "OLS",
    "Bootstrap",
    "BoundaryWarning",
    "Combination",
    "CoverageWarning",
    "CrossValidation",
    "Diagnostics",
    "FailedReplicatesWarning",
    "Fit",
    "InputError",
    "Logit",
    "LowRankWarning",
    "Risk",
    "Selection",
    "SeparationError",
    "Shrinkage",
    "Simulation",
    "SpatialError",
    "combine",
    "compare",
    "format_table",
    "load_dataset",
    "lr_test",
    "read_data",
    "risk",
    "shrink",
    "simulate",
    "simulate_combining",
    "simulate_logistic",
    "write_report",
]
