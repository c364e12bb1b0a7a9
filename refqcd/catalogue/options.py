"""Parameters that many kernels share, with the values that expose faults."""

import numpy as np

from ..lattice.boundary import ANTIPERIODIC_TIME, PERIODIC
from .roles import Role

_TWISTED = (complex(np.exp(0.7j)), 1.0, 0.0, -1.0)
"""A complex phase, a periodic face, an open one and an antiperiodic one."""
_ALL_PHASES = (1j, -1, complex(np.exp(0.4j)), complex(np.exp(-2.1j)))

BOUNDARY = {"boundary": Role.BOUNDARY(ANTIPERIODIC_TIME, PERIODIC, _ALL_PHASES, _TWISTED)}
TWISTED_BOUNDARY = {
    "boundary": Role.BOUNDARY((1j, -1, 1, complex(np.exp(-2.1j))), ANTIPERIODIC_TIME, PERIODIC, _ALL_PHASES, _TWISTED)
}
"""For kernels that may leave the time direction out."""
WILSON_MASS = {"mass": Role.MASS(0.1, -0.35)}
PARITY = {"parity": Role.PARITY(None, 0, 1)}
DAGGER = {"dagger": Role.DAGGER(False, True)}
ADDEND = {"xpay": Role.ADDEND(False, True)}
SCALE = {"scale": Role.SCALE(1.0, 0.4, -1.7)}
PREPARED_HOP_OPTIONS = {**PARITY, **DAGGER, **ADDEND, "a": Role.FACTOR(1.0, -0.37, 0.62)}
"""For links that already hold the boundary phases."""
HOP_OPTIONS = {**PREPARED_HOP_OPTIONS, **BOUNDARY}
ANISOTROPY = {"xi_0": Role.ANISOTROPY(1.0, 2.4, 0.7), "nu": Role.SPEED_OF_LIGHT(1.0, 1.15, 0.85)}
