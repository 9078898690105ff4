"""The package's exceptions and warnings."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the fix."""


class SeparationError(InputError):
    """The logistic likelihood has no maximum: the covariates separate the two outcomes."""


class BoundaryWarning(UserWarning):
    """The estimate of rho sits on the end of its interval."""


class FailedReplicatesWarning(UserWarning):
    """Some replicates could not be fitted. They are counted in the result."""
