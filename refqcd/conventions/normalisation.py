"""The hopping parameter κ, and the factors by which codes that use it multiply their operators."""

import enum
from typing import Any

import numpy as np

from refqcd_backends import ParameterError


class Normalisation(enum.Enum):
    """Which of a convention's factors a kernel takes."""

    NONE = "no factor"
    WILSON_HOP = "the `hop_factor` of a bare Wilson hop"
    WILSON_OPERATOR = "2κ, with `kappa` in place of the mass"
    DOMAIN_WALL = "2κb, on each slice"
    STAGGERED = "the factor 2 and the sign of the hop"


def kappa_of(mass: float) -> float:
    """Return κ = 1/(2(4 + m))."""
    return 1 / (2 * (4 + mass))


def wilson_in_kappa(kappa: float) -> tuple[float, float]:
    """Return the mass m and the factor 2κ for which 1 − κD = 2κ (4 + m − D/2)."""
    if kappa == 0:
        raise ParameterError("kappa must not be 0")
    return 1 / (2 * kappa) - 4, 2 * kappa


def kappa_b(height: float, b: Any) -> Any:
    """Return κb = 1/(2(b(4 − M5) + 1)) for a wall of positive height M5, on each slice if b depends on it."""
    denominator = 2 * (np.asarray(b) * (4 - height) + 1)
    if not denominator.all():
        raise ParameterError("the kappa normalisation is infinite where b·(4 − M5) = −1")
    return 1 / denominator


def staggered_factors(operator: str) -> tuple[float, float]:
    """Return the factors of the whole and of the hop that turn m + D/2 into a convention's `staggered` operator."""
    return {"m+D/2": (1.0, 1.0), "2m+D": (2.0, 1.0), "2m-D": (2.0, -1.0)}[operator]
