"""What changes, for identities and solves, in a kernel that has open or SF boundaries."""

import numpy as np

from refqcd_backends import Array, lattice_extents

from ..gauge.fields import random_gauge_transformation
from ..lattice.time_boundary import OPEN, TimeBoundary
from .entry import Call
from .roles import Role


def within_boundaries(call: Call, psi: Array) -> Array:
    """Set a fermion field on the host to zero on the call's boundaries, if it has any."""
    ends = call.value(Role.TIME_BOUNDARY)
    return psi if ends is None else psi * TimeBoundary(ends).interior(psi)[:, None, None, None, None, None]


def symmetry_of(call: Call) -> Array:
    """Draw a gauge transformation that leaves the call's SF boundaries alone, if it has any."""
    g = np.array(random_gauge_transformation(lattice_extents(call.inputs[0]), seed=2))
    if call.value(Role.TIME_BOUNDARY, OPEN) != OPEN:
        g[0] = np.eye(3)
    return g
