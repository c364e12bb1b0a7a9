"""What codes normalise differently: operators, with the hopping parameter κ, and the quantities of the gauge field."""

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


class Quantity(enum.Enum):
    """What an input or an output is, where its kind does not tell which of a convention's factors it takes."""

    CHARGE = "the topological charge, or its density"
    PLAQUETTE = "a mean of Re tr/3 of plaquettes or rectangles"
    POLYAKOV_LOOP = "a mean of tr/3 of Polyakov lines"
    GAUGE_ACTION = "the action of plaquettes and rectangles"
    FORCE = "the derivative of an action"
    MOMENTUM = "the momentum of the links"
    ONE_LINK = "links that hold boundary phases, and lead to the next site"
    TWO_LINK = "the same, over two sites"
    THREE_LINK = "the same, over three sites"
    CHARGED_LINKS = "input links of a result that changes with the choice of those that carry the boundary phases"


LINK_LENGTHS = {Quantity.ONE_LINK: 1, Quantity.TWO_LINK: 2, Quantity.THREE_LINK: 3}
USUAL_FACTORS = (1, -1, 2, -2, 0.5, -0.5, 4, -4, 0.25, -0.25)
"""Codes' forces and momenta differ in the sign, in the norm of the generators, and in the kinetic term."""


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


def beta_of_action(plaquette_weight: float, c1: float) -> float:
    """Return the β for which the plaquette has this weight, β(1 − 8c₁)."""
    if 8 * c1 == 1:
        raise ParameterError("with c1 = 1/8 the plaquette has no weight, so beta cannot state it; set beta_of=action")
    return plaquette_weight / (1 - 8 * c1)


def staggered_factors(operator: str) -> tuple[float, float]:
    """Return the factors of the whole and of the hop that turn m + D/2 into a convention's `staggered` operator."""
    return {"m+D/2": (1.0, 1.0), "2m+D": (2.0, 1.0), "2m-D": (2.0, -1.0)}[operator]
