"""The package's exceptions and warnings."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the fix."""


class SeparationError(InputError):
    """The logistic likelihood has no maximum: the covariates separate the two outcomes."""


class BoundaryWarning(UserWarning):
    """The estimate of rho sits on the end of its interval."""


class FailedReplicatesWarning(UserWarning):
    """Some replicates could not be fitted. They are counted in the result."""


class LowRankWarning(UserWarning):
    """Two estimators differ in fewer than three directions, so no Stein rule need gain."""


class CoverageWarning(UserWarning):
    """An interval was asked for that covers less often than its level says."""
