"""The twisted-mass operator, its site term and that term's inverse."""

import numpy as np

from ..ledger import term
from .wilson import dslash


def twist(psi, diagonal, imaginary):
    out = np.zeros_like(psi)
    for spin in range(2):
        out[..., spin, :] = (diagonal + 1j * imaginary) * psi[..., spin, :]
        out[..., spin + 2, :] = (diagonal - 1j * imaginary) * psi[..., spin + 2, :]
    return out


def twisted_mass(links, psi, *, mass, mu, form, dagger, boundary):
    diagonal = 4.0 + mass
    imaginary = -mu if dagger else mu
    if form == "diagonal_inverse":
        norm = diagonal * diagonal + imaginary * imaginary
        return term(twist(psi, diagonal / norm, -imaginary / norm))
    out = term(twist(psi, diagonal, imaginary))
    out -= 0.5 * dslash(links, psi, None, dagger, boundary)
    return out
