"""The Wilson hop with half spinors, and the Wilson operator."""

import numpy as np

from ..ledger import term
from .geometry import apply_boundary, checkerboard, extents_of, load_links, neighbour_table
from .su3 import adj_mat_vec, mat_vec


def gamma_row(mu, spin):
    """Return the column and the value of the one element in an upper row of γ_μ."""
    columns = ((3, 2), (3, 2), (2, 3), (2, 3))
    values = ((1j, 1j), (-1.0, 1.0), (1j, -1j), (1.0, 1.0))
    return columns[mu][spin], complex(values[mu][spin])


def project(spinor, mu, sign):
    half = np.zeros_like(spinor[..., :2, :])
    for spin in range(2):
        partner, phase = gamma_row(mu, spin)
        half[..., spin, :] = spinor[..., spin, :] + sign * phase * spinor[..., partner, :]
    return half


def reconstruct(half, mu, sign):
    spinor = np.zeros((*half.shape[:-2], 4, 3), complex)
    for spin in range(2):
        partner, phase = gamma_row(mu, spin)
        spinor[..., spin, :] = half[..., spin, :]
        spinor[..., partner, :] = sign * phase.conjugate() * half[..., spin, :]
    return spinor


def dslash(links, psi, parity, dagger, boundary):
    dims = extents_of(links)
    u = load_links(links)
    apply_boundary(u, dims, boundary, 1)
    table = neighbour_table(dims, 1)
    sites, place = checkerboard(dims, parity)
    source = psi.reshape(-1, 4, 3)
    result = np.zeros_like(source)
    sign = -1.0 if dagger else 1.0
    for mu in range(4):
        ahead = table[mu, sites]
        behind = table[mu + 4, sites]
        half = project(source[place[ahead]], mu, -sign)
        moved = mat_vec(u[mu, sites], half)
        result += term(reconstruct(moved, mu, -sign), "m", m=mu)
        half = project(source[place[behind]], mu, sign)
        moved = adj_mat_vec(u[mu, behind], half)
        result += term(reconstruct(moved, mu, sign), "M", m=mu)
    return result.reshape(psi.shape)


def wilson_hop(links, psi, x=None, *, parity, dagger, xpay, a, boundary):
    out = a * dslash(links, psi, parity, dagger, boundary)
    if xpay:
        out = x + out
    return out


def wilson(links, psi, *, mass, dagger, boundary):
    hopped = dslash(links, psi, None, dagger, boundary)
    return term((4.0 + mass) * psi) - 0.5 * hopped
