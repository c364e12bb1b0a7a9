"""The gauge action of plaquettes and rectangles, and its force."""

import numpy as np

from ..ledger import term
from .geometry import extents_of, load_links, neighbour_table, opposite
from .staples import path_product, rectangle_sum, staple_sum
from .su3 import mult_na, trace, traceless_antihermitian


def link_derivative(u, table, c1):
    c0 = 1.0 - 8.0 * c1
    derivative = np.zeros_like(u)
    for mu in range(4):
        staples = c0 * staple_sum(u, table, mu, range(4))
        if c1:
            staples += c1 * rectangle_sum(u, table, mu)
        derivative[mu] = traceless_antihermitian(mult_na(staples, u[mu]))
    return derivative


def loop_action(u, table, path):
    return 1.0 - trace(path_product(u, table, path)).real / 3.0


def gauge_action(links, *, beta, c1):
    u = load_links(links)
    table = neighbour_table(extents_of(links), 1)
    c0 = 1.0 - 8.0 * c1
    density = np.zeros(len(u[0]))
    for nu in range(1, 4):
        for mu in range(nu):
            left, down = opposite(mu), opposite(nu)
            density += c0 * term(loop_action(u, table, (mu, nu, left, down)), "mnMN", m=mu, n=nu)
            density += c1 * term(loop_action(u, table, (mu, mu, nu, left, left, down)), "mmnMMN", m=mu, n=nu)
            density += c1 * term(loop_action(u, table, (mu, nu, nu, left, down, down)), "mnnMNN", m=mu, n=nu)
    force = -beta / 6.0 * link_derivative(u, table, c1)
    return {"action": beta * density.sum(), "force": force.reshape(links.shape)}
