"""The plaquette, the clover field strength, the energy density and the topological charge."""

import numpy as np

from ..ledger import term
from .geometry import extents_of, load_links, neighbour_table
from .su3 import adjoint, mult_an, mult_na, mult_nn, remove_trace, trace


def plane_list(planes):
    first = 3 if planes == "temporal" else 1
    last = 2 if planes == "spatial" else 3
    return [(mu, nu) for nu in range(first, last + 1) for mu in range(nu)]


def plaquette(links, *, planes):
    u = load_links(links)
    table = neighbour_table(extents_of(links), 1)
    pairs = plane_list(planes)
    total = 0.0
    for mu, nu in pairs:
        lower = mult_nn(u[mu], u[nu, table[mu]])
        upper = mult_nn(u[nu], u[mu, table[nu]])
        total += term(trace(mult_na(lower, upper)).real, "mnMN", m=mu, n=nu).sum()
    return total / (3.0 * len(pairs) * len(u[0]))


def clover_field(u, table, mu, nu, traceless):
    right, up, left, down = table[mu], table[nu], table[mu + 4], table[nu + 4]
    leaves = np.zeros_like(u[mu])
    leaf = mult_nn(u[mu], u[nu, right])
    leaf = mult_na(leaf, u[mu, up])
    leaves += term(mult_na(leaf, u[nu]), "mnMN", m=mu, n=nu)
    leaf = mult_na(u[nu], u[mu, up[left]])
    leaf = mult_na(leaf, u[nu, left])
    leaves += term(mult_nn(leaf, u[mu, left]), "nMNm", m=mu, n=nu)
    leaf = mult_nn(u[nu, down[left]], u[mu, left])
    leaf = mult_an(leaf, u[mu, down[left]])
    leaves += term(mult_nn(leaf, u[nu, down]), "MNmn", m=mu, n=nu)
    leaf = mult_an(u[nu, down], u[mu, down])
    leaf = mult_nn(leaf, u[nu, down[right]])
    leaves += term(mult_na(leaf, u[mu]), "NmnM", m=mu, n=nu)
    field = 0.125 * (leaves - adjoint(leaves))
    return remove_trace(field) if traceless else field


def field_strength(links, *, traceless):
    u = load_links(links)
    table = neighbour_table(extents_of(links), 1)
    field = np.zeros((6, *u[0].shape), complex)
    for nu in range(1, 4):
        for mu in range(nu):
            field[nu * (nu - 1) // 2 + mu] = clover_field(u, table, mu, nu, traceless)
    return field.reshape(6, *links.shape[1:])


def energy_density(links, *, traceless, planes):
    u = load_links(links)
    table = neighbour_table(extents_of(links), 1)
    total = 0.0
    for mu, nu in plane_list(planes):
        field = clover_field(u, table, mu, nu, traceless)
        total -= trace(mult_nn(field, field)).real.sum()
    return total / len(u[0])


def topological_charge(links, *, traceless):
    field = field_strength(links, traceless=traceless).reshape(6, -1, 3, 3)
    density = trace(mult_nn(field[0], field[5])).real
    density -= trace(mult_nn(field[1], field[4])).real
    density += trace(mult_nn(field[2], field[3])).real
    density *= -1.0 / (4.0 * np.pi**2)
    return {"out": density.sum(), "density": density.reshape(links.shape[1:5])}
