"""The conventions: one frozen record, with a preset for each paper and kind of model."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Settings:
    convention: str = "default"
    penalty: Literal["standardised", "identity on kept", "identity"] = "standardised"
    test: Literal["guarded", "wald"] = "guarded"
    refit: bool = True  # otherwise the sub-model is the projection of the full fit
    own_operator: bool = True  # otherwise the sub-model takes the full model's Liu matrix
    calibrated: bool = True  # the bootstrap's default
    d: float | str = "opt"
    alpha: float = 0.05
    order: int = 1


_DEFAULT = Settings()
_PAPER = Settings("paper", "identity on kept", "wald", calibrated=False)

CONVENTIONS = ("default", "paper")
PRESETS = {
    ("gaussian", "default"): _DEFAULT,
    ("gaussian", "paper"): _PAPER,
    ("logistic", "default"): replace(_DEFAULT, test="wald"),
    ("logistic", "paper"): replace(_PAPER, penalty="identity", refit=False, own_operator=False),
    ("outside", "default"): replace(_DEFAULT, test="wald", refit=False),
    ("outside", "paper"): replace(_PAPER, refit=False),
}
