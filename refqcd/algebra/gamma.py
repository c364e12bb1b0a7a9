"""Euclidean gamma matrices in the DeGrand-Rossi basis."""

import functools
from typing import Any

import numpy as np

from refqcd_backends import Array, kernel

from ..lattice.fields import check_spinor

GAMMA = np.array(
    [
        [[0, 0, 0, 1j], [0, 0, 1j, 0], [0, -1j, 0, 0], [-1j, 0, 0, 0]],
        [[0, 0, 0, -1], [0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0]],
        [[0, 0, 1j, 0], [0, 0, 0, -1j], [-1j, 0, 0, 0], [0, 1j, 0, 0]],
        [[0, 0, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 1, 0, 0]],
    ]
)
"""γx, γy, γz and γt."""
GAMMA5 = GAMMA[0] @ GAMMA[1] @ GAMMA[2] @ GAMMA[3]
"""γx γy γz γt = diag(1, 1, −1, −1), so P₊ = (1 + γ5)/2 keeps the spins 0 and 1."""
GAMMA.flags.writeable = GAMMA5.flags.writeable = False


@functools.cache
def half_spin_factors(mu: int, sign: int) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
    """Factorise 1 + sign·γ_μ, which has rank 2, into a 4×2 matrix times a 2×4 matrix."""
    projector = np.eye(4) + sign * GAMMA[mu]
    projector.flags.writeable = False
    return projector[:, :2], projector[:2, :]


def spin_multiply(matrix: Any, psi: Array) -> Array:
    """Apply a 4×4 matrix to the spin index of `[..., t, z, y, x, 4, colour]`."""
    check_spinor(psi)
    return _spin_multiply(np.asarray(matrix, complex), psi)


@kernel
def _spin_multiply(matrix: Array, psi: Array) -> Array:
    return matrix @ psi
