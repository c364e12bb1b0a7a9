"""The staggered hop with its phases, and the improved hop on given fat and long links."""

import numpy as np

from ..ledger import term
from .geometry import apply_boundary, checkerboard, extents_of, load_links, neighbour_table, site_coordinates
from .su3 import adj_mat_vec, mat_vec


def apply_phases(u, dims, phases):
    coords = site_coordinates(dims)
    order = (3, 0, 1, 2) if phases == "milc" else (0, 1, 2, 3)
    for n in range(4):
        count = np.zeros_like(coords[0])
        for k in range(n):
            count += coords[order[k]]
        u[order[n], count % 2 == 1] *= -1.0


def staggered_hop(links, psi, x=None, *, phases, parity, dagger, xpay, a, boundary):
    dims = extents_of(links)
    u = load_links(links)
    apply_phases(u, dims, phases)
    apply_boundary(u, dims, boundary, 1)
    table = neighbour_table(dims, 1)
    sites, place = checkerboard(dims, parity)
    source = psi.reshape(-1, 1, 3)
    result = np.zeros_like(source)
    for mu in range(4):
        ahead = table[mu, sites]
        behind = table[mu + 4, sites]
        result += term(mat_vec(u[mu, sites], source[place[ahead]]), "m", m=mu)
        result -= term(adj_mat_vec(u[mu, behind], source[place[behind]]), "M", m=mu)
    return finish_hop(result.reshape(psi.shape), x, dagger, xpay, a)


def improved_staggered_hop(fat, long, psi, x=None, *, parity, dagger, xpay, a):
    dims = extents_of(fat)
    v = load_links(fat)
    w = load_links(long)
    first = neighbour_table(dims, 1)
    third = neighbour_table(dims, 3)
    sites, place = checkerboard(dims, parity)
    source = psi.reshape(-1, 1, 3)
    result = np.zeros_like(source)
    for mu in range(4):
        result += term(mat_vec(v[mu, sites], source[place[first[mu, sites]]]), "m", m=mu)
        result += term(mat_vec(w[mu, sites], source[place[third[mu, sites]]]), "mmm", m=mu)
        behind = first[mu + 4, sites]
        result -= term(adj_mat_vec(v[mu, behind], source[place[behind]]), "M", m=mu)
        behind = third[mu + 4, sites]
        result -= term(adj_mat_vec(w[mu, behind], source[place[behind]]), "MMM", m=mu)
    return finish_hop(result.reshape(psi.shape), x, dagger, xpay, a)


def finish_hop(hopped, x, dagger, xpay, a):
    out = (-a if dagger else a) * hopped
    if xpay:
        out += x
    return out
