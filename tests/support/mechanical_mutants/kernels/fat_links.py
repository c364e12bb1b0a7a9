"""Asqtad's fat and long links, from nested staples."""

import numpy as np

from ..ledger import term
from .geometry import apply_boundary, extents_of, load_links, neighbour_table
from .staggered import apply_phases
from .staples import staple
from .su3 import mult_nn


def asqtad_links(links, *, u0, phases, boundary):
    dims = extents_of(links)
    u = load_links(links)
    table = neighbour_table(dims, 1)
    c1 = 5.0 / 8.0
    c3 = 1.0 / (16.0 * u0**2)
    c5 = 1.0 / (64.0 * u0**4)
    c7 = 1.0 / (384.0 * u0**6)
    lepage = -1.0 / (16.0 * u0**4)
    naik = -1.0 / (24.0 * u0**2)
    fat = np.zeros_like(u)
    long = np.zeros_like(u)
    for mu in range(4):
        fat[mu] = term(c1 * u[mu], "m", m=mu)
        for nu in range(8):
            if nu % 4 == mu:
                continue
            three = staple(u, table, u[mu], mu, nu)
            fat[mu] += term(c3 * three, "nmN", m=mu, n=nu)
            fat[mu] += term(lepage * staple(u, table, three, mu, nu), "nnmNN", m=mu, n=nu)
            for rho in range(8):
                if rho % 4 in (mu, nu % 4):
                    continue
                five = staple(u, table, three, mu, rho)
                fat[mu] += term(c5 * five, "rnmNR", m=mu, n=nu, r=rho)
                for sig in range(8):
                    if sig % 4 not in (mu, nu % 4, rho % 4):
                        seven = staple(u, table, five, mu, sig)
                        fat[mu] += term(c7 * seven, "srnmNRS", m=mu, n=nu, r=rho, s=sig)
        ahead = table[mu]
        two = mult_nn(u[mu], u[mu, ahead])
        long[mu] = term(naik * mult_nn(two, u[mu, table[mu, ahead]]), "mmm", m=mu)
    apply_phases(fat, dims, phases)
    apply_phases(long, dims, phases)
    apply_boundary(fat, dims, boundary, 1)
    apply_boundary(long, dims, boundary, 3)
    return {"fat": fat.reshape(links.shape), "long": long.reshape(links.shape)}
