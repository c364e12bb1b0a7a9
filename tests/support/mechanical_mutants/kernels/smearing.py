"""Stout and APE smearing."""

from ..ledger import term
from .geometry import extents_of, load_links, neighbour_table
from .staples import staple_sum
from .su3 import exponential, mult_na, mult_nn, project_su3, traceless_antihermitian


def stout(links, *, rho, steps, directions):
    u = load_links(links)
    table = neighbour_table(extents_of(links), 1)
    for _ in range(steps):
        smeared = u.copy()
        for mu in directions:
            staples = rho * staple_sum(u, table, mu, directions)
            generator = traceless_antihermitian(mult_na(staples, u[mu]))
            smeared[mu] = mult_nn(exponential(generator), u[mu])
        u = smeared
    return u.reshape(links.shape)


def ape(links, *, alpha, steps, directions):
    u = load_links(links)
    table = neighbour_table(extents_of(links), 1)
    weight = alpha / (2.0 * (len(directions) - 1))
    for _ in range(steps):
        smeared = u.copy()
        for mu in directions:
            mixed = term((1.0 - alpha) * u[mu], "m", m=mu)
            mixed += weight * staple_sum(u, table, mu, directions)
            smeared[mu] = project_su3(mixed)
        u = smeared
    return u.reshape(links.shape)
