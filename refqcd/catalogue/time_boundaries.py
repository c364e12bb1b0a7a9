"""What changes, for identities, solves and windows, in a kernel that has open or SF boundaries."""

import numpy as np

from refqcd_backends import Array, lattice_extents

from ..gauge.fields import random_gauge_transformation
from ..lattice.time_boundary import OPEN, TimeBoundary
from .entry import Call, Entry, Params
from .roles import Role

BOUNDARY_DEPTH = 2
"""So many slices at each end have weights or values of their own."""


def angles_over_extents(entry: Entry, params: Params) -> list[str]:
    """Name the parameters that SF boundaries divide by the spatial extents, as far as they matter."""
    has_sf = entry.value(params, Role.TIME_BOUNDARY, OPEN) != OPEN
    return [name for name in ("phi", "phi_prime") if has_sf and np.any(params.get(name, 0))]


def within_boundaries(call: Call, psi: Array) -> Array:
    """Set a fermion field on the host to zero on the call's boundaries, if it has any."""
    ends = call.value(Role.TIME_BOUNDARY)
    return psi if ends is None else psi * TimeBoundary(ends).interior(psi)[:, None, None, None, None, None]


def symmetry_of(call: Call) -> Array:
    """Draw a gauge transformation that leaves the call's SF boundaries alone, if it has any."""
    g = np.array(random_gauge_transformation(lattice_extents(call.inputs[0]), seed=2, colours=call.entry.group.colours))
    if call.value(Role.TIME_BOUNDARY, OPEN) != OPEN:
        g[0] = np.eye(g.shape[-1])
    return g
