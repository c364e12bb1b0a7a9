"""Laws of momenta and of trajectories."""

import numpy as np

from refqcd_backends import lattice_extents

from ..algebra.colour import adjoint
from ..gauge.fields import random_gauge_transformation
from .entry import Call, Identity
from .identities import Sides, gauge_covariance
from .inputs import Lattice

TINY_LATTICE = Lattice((3, 3, 4, 3))
"""The least on which no loop of the actions meets a link twice, and which can be cut into chunks."""


def _rotated_momenta(call: Call) -> Sides:
    (momenta,) = call.inputs
    g = random_gauge_transformation(lattice_extents(momenta), seed=2, colours=momenta.shape[-1])
    return call.run([g @ momenta @ adjoint(g)])["out"], call.run()["out"], call.magnitudes()["out"]


def _exponential(call: Call) -> Sides:
    """The exact update and the longest series share no code."""
    return call.run(cutoff=None)["out"], call.run(cutoff=32)["out"]


def _reversibility(call: Call) -> Sides:
    end = call.run()
    back = call.run([end["links"], -end["momenta"]])
    return np.stack([back["links"], -back["momenta"]]), np.stack(call.inputs)


COVARIANT_MOMENTA = gauge_covariance(momenta=0, out=0)
ROTATED_MOMENTA = Identity("gauge symmetry", _rotated_momenta)
EXPONENTIAL = Identity("limit of the series", _exponential)
REVERSIBILITY = Identity("reversibility", _reversibility)
