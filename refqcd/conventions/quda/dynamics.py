"""QUDA's gauge force, link update and momentum action."""

import numpy as np

from ...parameters import Flag, Real
from ..translation import Adapter, Shapes, Translation


def _gauge_force(shapes: Shapes, *, dt: Real, plaquette_coeff: Real, rectangle_coeff: Real = 0.0) -> Translation:
    """QUDA's coefficients weigh the traces themselves, and it starts from zero if it is given no momentum."""
    weights = {"plaquette": 3 * plaquette_coeff, "rectangle": 3 * rectangle_coeff}
    return Translation("gauge_kick", {"step": dt, **weights, "add": len(shapes) > 1})


def _update_gauge(_: Shapes, *, dt: Real, exact: Flag = True, conj_mom: Flag = False) -> Translation:
    return Translation("update_links", {"step": -dt if conj_mom else dt, "cutoff": None if exact else 8})


def _momentum_action(_: Shapes) -> Translation:
    """The result is an array of length 1."""
    return Translation("momentum_action", {"less": 4}, factors={"out": np.ones(1)})


KERNELS: dict[str, Adapter] = {
    "gauge_force": _gauge_force,
    "update_gauge": _update_gauge,
    "momentum_action": _momentum_action,
}
